"""Jobs work in steps and on threads, whose size and number must not change the result."""

from pathlib import Path

import numpy as np
import pytest
import support as s

from atlas_addon.core import threads
from atlas_addon.core.sprites import packing
from atlas_addon.core.sprites.settings import SpriteSettings
from atlas_addon.jobs import sprites
from atlas_addon.jobs.progress import run
from atlas_addon.scene.bake import cycles
from atlas_addon.scene.files.models import start_empty

pytestmark = pytest.mark.usefixtures("blank")


def test_a_sprite_sheet_is_the_same_from_one_thread_in_small_steps(monkeypatch):
    paths = [s.save_pixels(f"in/{seed}.png", s.noise(140, seed=seed, channels=4)) for seed in range(4)]

    def sheet(folder):
        run(sprites.pack_sprites(sprites.SpriteInputs(paths), Path(folder, "sheet").resolve(), SpriteSettings()))
        return Path(folder, "sheet.png").read_bytes()

    usual = sheet("usual")
    for module, name in ((sprites, "_TEXELS_PER_STEP"), (packing, "_TEXELS_PER_STEP"), (threads, "MAX_WORKERS")):
        monkeypatch.setattr(module, name, 1)
    assert sheet("stepped") == usual


def test_bakes_are_the_same_from_a_call_each(monkeypatch):
    def baked():
        start_empty()
        shaders = [s.Shader("Noise"), s.Shader("Gradient")]
        patterns = (shader.node(f"Tex{shader.material.name}", {"Vector": shader.mapping()}) for shader in shaders)
        objects = [s.quad(shader.set(Base_Color=pattern)) for shader, pattern in zip(shaders, patterns)]
        s.merge(bake_density=32, padding=2)
        return [s.texels_under(obj, "basecolor") for obj in objects]

    together = baked()
    monkeypatch.setattr(cycles, "_TEXELS_PER_CALL", 1)
    assert np.ptp(together[0][..., 0]) and np.array_equal(baked(), together)
