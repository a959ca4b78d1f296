"""The command and the operator."""

import json
import shutil
from pathlib import Path
from unittest.mock import Mock

import bpy
import numpy as np
import pytest
import sheet_readers as r
import support as s

from atlas_addon.core.images import color
from atlas_addon.core.options import options_of
from atlas_addon.core.sprites.settings import SpriteSettings
from atlas_addon.ui import sprites as sidebar_module

pytestmark = pytest.mark.usefixtures("blank")


def named(*names):
    return [{"name": name} for name in names]


def painted(name, pixels, **options):
    image = bpy.data.images.new(name, pixels.shape[1], pixels.shape[0], alpha=True, **options)
    image.pixels.foreach_set(pixels[::-1].astype(np.float32).ravel())


def test_the_command_writes_a_page_and_json_by_default():
    sprites = {"coin": r.draw("coin", margins=(1, 0, 0, 2))}
    done = s.atlas_command("sprites", "art", "-o", "out/items.v2", "--trim", "--padding", 0)
    assert (done.returncode, done.stderr) == (0, "")
    assert "Packed 1 sprite(s)" in done.stdout
    assert sorted(path.name for path in Path("out").glob("[!.]*")) == ["items.v2.json", "items.v2.png"]
    assert r.assert_rebuilds(sprites, prefix="out/items.v2")["coin"].rect == [0, 0, 8, 5]


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("art -o out/s --max-size 8", 1, "coin.png"),
        ("art -o art/coin.png/s", 1, "cannot be written"),
        ("art -o out/s --max-size big", 2, "max_size"),
        ("art -o out/s --padding -1", 2, "padding"),
        ("art -o out/s --format gif", 2, "--format"),
        ("art -o out/a:b", 2, "a_b"),
        ("-o out/s", 2, "Name the images"),
    ],
)
def test_the_command_fails_with_a_code_and_a_sentence(arguments, code, words):
    r.draw("coin")
    before = s.files_below()
    done = s.atlas_command("sprites", *arguments.split())
    assert (done.returncode, "Traceback" in done.stderr, s.files_below()) == (code, False, before)
    assert words in done.stderr.splitlines()[-1]


def test_a_name_that_the_terminal_cannot_show_is_no_failure(monkeypatch):
    r.draw("勇:者")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = s.atlas_command("sprites", "art", "-o", "out/sheet", "--format", "libgdx")
    assert (done.returncode, "In libGDX" in done.stdout) == (0, True)


def test_the_command_takes_the_images_of_a_blend_file():
    sprites = {name: r.draw(name, seed=number) for number, name in enumerate(("icon_a", "floor"))}
    for name in sprites:
        image = bpy.data.images.load(str(Path(f"art/{name}.png").resolve()))
        image.use_fake_user = True
        image.pack()
    shutil.rmtree("art")
    done = s.atlas_command("sprites", s.save_blend(), "-o", "out/sheet", "--image-filter", "icon_*")
    assert done.returncode == 0, done.stderr
    r.assert_rebuilds({"icon_a": sprites["icon_a"]})


def test_a_batch_of_merges_writes_region_files_and_knows_when_it_is_up_to_date():
    s.quad(s.textured("Brick")), s.quad(s.textured("Wood"))
    Path("models").mkdir()
    s.export_gltf("models/hut.glb")
    arguments = ("merge", "models", "-o", "out", *(f"--region-format={name}" for name in r.EVERY_FORMAT))
    assert "1 merged" in s.atlas_command(*arguments).stdout
    data = json.loads(Path("out/textures/hut_basecolor.json").read_text())
    assert (sorted(data["frames"]), Path("out/textures", data["image"]).is_file()) == (["Brick", "Wood"], True)
    assert "1 skipped" in s.atlas_command(*arguments).stdout


def test_region_files_need_a_folder():
    s.quad(s.textured()), s.quad(s.textured())
    with pytest.raises(RuntimeError, match="Save the file"):
        bpy.ops.atlas.merge(scope="SCENE", region_format={"JSON"})


def test_keywords_win_over_the_sidebar_and_are_not_remembered():
    assert set(bpy.ops.atlas.pack_sprites.get_rna_type().properties.keys()) >= set(options_of(SpriteSettings))
    sprites, other = {"coin": r.draw("coin", margins=(2, 0, 0, 0))}, {"gem": r.draw("gem", folder="more", seed=1)}
    s.save_blend()
    sidebar = bpy.context.scene.atlas_sprites
    sidebar.folder, sidebar.format = "//art", {"LIBGDX"}
    bpy.ops.atlas.pack_sprites(files=named("more/gem.png"), output="out/sheet", format={"JSON", "GODOT"}, trim=True)
    r.assert_rebuilds(other, r.godot)
    assert bpy.ops.atlas.pack_sprites() == {"FINISHED"}
    assert r.assert_rebuilds(sprites, r.libgdx, "sheets/sheet")["coin"].rect[2] == 9


def test_the_sidebar_shows_every_setting():
    panel, group = Mock(), bpy.context.scene.atlas_sprites
    for source in ("FOLDER", "IMAGES"):
        group.source = source
        sidebar_module.ATLAS_PT_sprites.draw(panel, bpy.context)
        sidebar_module.ATLAS_PT_sprite_options.draw(panel, bpy.context)
    shown = {arguments[1] for name, arguments, _ in panel.mock_calls if name.endswith(".prop")}
    assert shown == set(group.bl_rna.properties.keys()) - {"rna_type", "name"}


def test_the_operator_takes_images_with_their_unsaved_paint_and_leaves_them_as_they_are():
    sprites = {"file": r.draw("file"), "paint": s.noise(6, 5, 1, 4), "float": s.noise(4, 3, 2, 4) | 1}
    bpy.data.images.load(str(Path("art/file.png").resolve()))
    painted("paint", sprites["paint"] / 255)
    alpha = sprites["float"][..., 3:] / 255
    painted("float", np.dstack([color.decode(sprites["float"][..., :3], True) * alpha, alpha]), float_buffer=True)
    bpy.data.images.new("tiles", 8, 8, tiled=True)
    bpy.ops.atlas.pack_sprites(source="IMAGES", output="out/sheet")
    r.assert_rebuilds(sprites)
    bpy.data.images.load(str(Path("out/sheet.png").resolve()))
    bpy.ops.atlas.pack_sprites(source="IMAGES", output="out/sheet")
    r.assert_rebuilds(sprites)
    bpy.ops.atlas.pack_sprites(images=named("paint"), output="out/sheet")
    r.assert_rebuilds({"paint": sprites["paint"]})
    assert (len(bpy.data.images), bpy.data.images["paint"].is_dirty) == (5, True)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({}, "Choose the folder"),
        ({"folder": "art"}, "never saved"),
        ({"folder": "art", "format": set()}, "at least one"),
        ({"images": named("nothing"), "output": "out/s"}, 'no still image called "nothing"'),
    ],
)
def test_the_operator_says_what_is_missing(keywords, words):
    r.draw("coin")
    with pytest.raises(RuntimeError, match=words):
        bpy.ops.atlas.pack_sprites(**keywords)
