"""Each target's files, and what the exporters make of its material."""

from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s
from PIL import Image

from atlas_addon.core.settings import TARGETS

pytestmark = pytest.mark.usefixtures("blank")


def scene():
    shader = s.Shader("Known")
    orm = shader.node("SeparateColor", {"Color": shader.data(s.solid((200, 60, 30), 64))}).node.outputs
    shader.occlusion(orm[0])
    normal = shader.normal_map(s.solid((128, 188, 240), 64))
    obj = s.quad(shader.set(Base_Color=shader.texture(s.waves(64)), Roughness=orm[1], Metallic=orm[2], Normal=normal))
    s.quad(s.textured())
    return obj


ENGINE_FILES = {
    "GLTF": {"orm": [200, 60, 30]},
    "UNITY": {"metallic_smoothness": [30, 200, 0, 195]},
    "UNITY_HDRP": {"mask": [30, 200, 255, 195]},
    "UNREAL": {"ORM": [200, 60, 30], "N": [128, 67, 240]},
    "SEPARATE": {"roughness": 60, "metallic": 30, "occlusion": 200},
    "VRCHAT_PC": {"metallic_smoothness": [30, 200, 0, 195]},
    "VRCHAT_MOBILE": {"metallic_smoothness": [30, 200, 0, 195]},
    "ROBLOX": {"roughness": 60, "metalness": 30, "normal": [128, 188, 240]},
}


@pytest.mark.parametrize("target", TARGETS)
def test_the_engine_gets_its_channels_and_blender_stays_right(target):
    obj = scene()
    s.merge_alike(target=target)
    u, v = s.uvs_of(obj).mean(axis=0)
    for suffix, expected in ENGINE_FILES[target].items():
        pixels = np.array(Image.open(f"atlas/Atlas_{suffix}.png"))[::-1]
        assert pixels[int(v * pixels.shape[0]), int(u * pixels.shape[1])].tolist() == expected
    before = s.remember_look()
    s.export_gltf()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(Path("exported.glb").resolve()))
    s.assert_same_look(before)


@pytest.mark.parametrize("target", ["VRCHAT_MOBILE", "ROBLOX"])
def test_small_targets_get_one_material_on_a_small_page(target):
    for seed in range(3):
        s.quad(s.textured(pixels=s.waves(1024, seed=seed), interpolation="Closest" if seed else "Linear"))
    report = s.analyze(target=target)
    assert (report.after.materials, [(page.width, page.height) for page in report.pages]) == (1, [(1024, 1024)])
