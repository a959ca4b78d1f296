"""Rebuild, also after the scene has changed around the atlas."""

import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s
import work_support as w
from work_support import restore, source_of, workshop

from atlas_addon.core.errors import AtlasError

pytestmark = pytest.mark.usefixtures("blank")
STORED = s.ROOT / "tests/stored"


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("side", [64, 128])
def test_rebuild_repaints_and_keeps_layout_uvs_and_names(is_packed, side):
    mixed, _, stone = workshop()
    s.merge(**{"directory": ""} if is_packed else {})
    state, files = s.scene_state(), set(Path().rglob("*"))
    s.texel(mixed, "basecolor")  # Loads the old atlas, as the viewport would.
    s.save_pixels(source_of("Wood"), s.waves(side, seed=77))
    s.nodes_of(bpy.data.materials["Stone"], "BsdfPrincipled")[0].inputs["Base Color"].default_value = (1, 0, 0, 1)
    assert bpy.ops.atlas.rebuild(scope="SCENE") == {"FINISHED"}
    assert (s.scene_state(), set(Path().rglob("*"))) == (state, files)
    assert s.texel(stone, "basecolor")[:3] == [255, 0, 0]
    rebuilt = s.remember_look()
    restore()
    s.assert_same_look(rebuilt)


def test_rebuild_without_changes_gives_the_same_bytes_also_for_bakes():
    workshop()
    shader = s.Shader("Clouds")
    s.cube(shader.set(Base_Color=shader.node("TexNoise", {"Scale": 2.0, "Detail": 0.0}, out="Color")))
    s.merge()
    files = s.files_below("atlas")
    bpy.ops.atlas.rebuild(scope="SCENE")
    assert s.files_below("atlas") == files


def test_rebuild_refuses_changes_that_the_atlas_cannot_hold():
    workshop()
    s.merge()
    files = s.files_below("atlas")
    s.nodes_of(bpy.data.materials["Stone"], "BsdfPrincipled")[0].inputs["Metallic"].default_value = 1
    with pytest.raises(RuntimeError, match="Merge again"):
        bpy.ops.atlas.rebuild(scope="SCENE")
    assert s.files_below("atlas") == files


def texels_of(*objects):
    w.reload_images()
    return [s.texels_under(obj, "basecolor").tolist() for obj in objects]


@pytest.mark.parametrize("is_packed", [False, True])
def test_the_regions_of_a_permanent_object_are_kept(is_packed):
    first, second = s.quad(s.textured("First")), s.quad(s.textured("Second"))
    s.merge(**{"directory": ""} if is_packed else {})
    w.make_permanent(second)
    before = texels_of(first, second)
    w.repaint("First"), w.repaint("Second")
    w.rebuild()
    assert [now == then for now, then in zip(texels_of(first, second), before)] == [False, True]


def test_keeping_regions_changes_no_byte_of_any_kind_of_map():
    def rich(name, seed):
        shader = s.Shader(name)
        color = shader.texture(np.dstack([s.waves(64, seed=seed), s.disc(64)]))
        glow = shader.texture(s.waves(64, seed=seed + 1))
        inputs = {"Roughness": shader.data(s.waves(16, seed=seed, channels=1)), "Emission_Strength": 40.0}
        normal = shader.normal_map(s.bumps(64, seed))
        return shader.set(Base_Color=color, Alpha=s.alpha_of(color), Normal=normal, Emission_Color=glow, **inputs)

    _, second = s.quad(rich("First", 1)), s.quad(rich("Second", 5))
    s.merge()
    files = w.atlases_in("atlas")
    w.make_permanent(second)
    assert w.rebuild().images == len(files) == 4
    assert w.atlases_in("atlas") == files


@pytest.mark.parametrize("other_file", ["beside.blend", "elsewhere/other.blend"])
def test_an_object_that_was_appended_to_another_file_and_deleted_looks_the_same(other_file):
    s.quad(s.textured("First")), s.quad(s.textured("Second"))
    s.save_blend(), s.merge(directory=""), s.save_blend()
    bpy.ops.wm.read_homefile(use_empty=True)
    before = texels_of(*w.append("model.blend", "Second"))
    Path("elsewhere").mkdir()
    s.save_blend(other_file)
    w.open_blend("model.blend")
    bpy.data.objects.remove(bpy.data.objects["Second"])
    w.repaint("First")
    w.rebuild()
    s.quad(s.textured("Third", s.waves(128)))
    s.merge(directory="")
    w.open_blend(other_file)
    assert texels_of(bpy.data.objects["Second"]) == before


def test_texels_that_a_permanent_object_shares_are_not_repainted():
    s.quad(s.plain("First")), s.quad(s.textured("Other"))
    twin = s.quad(s.plain("Twin"))
    s.merge()
    w.make_permanent(twin)
    w.repaint("Other")
    w.rebuild()
    files = s.files_below("atlas")
    w.bsdf_of(bpy.data.materials["First"]).inputs["Base Color"].default_value = (1, 0, 0, 1)
    with pytest.raises(AtlasError, match=r'"First" has changed .* shared'):
        w.rebuild()
    assert s.files_below("atlas") == files


def set_wrap(name, extension):
    s.nodes_of(bpy.data.materials[name], "TexImage")[0].extension = extension


@pytest.mark.parametrize("extension", ["MIRROR", "EXTEND", "CLIP"])
@pytest.mark.parametrize("version", [1, 2])
def test_another_wrap_mode_on_a_tiled_floor_is_refused(version, extension):
    w.open_blend(shutil.copy(STORED / f"merged_v{version}.blend", "stored.blend"))
    set_wrap("Floor", extension)
    with pytest.raises(AtlasError, match='"Floor" has changed how its textures repeat'):
        w.rebuild()


def test_another_wrap_mode_is_taken_where_nothing_repeats():
    workshop()
    s.merge()
    set_wrap("Wood", "MIRROR")
    w.rebuild()
    rebuilt = s.remember_look()
    restore()
    s.assert_same_look(rebuilt)


def assert_rebuilds(*names):
    for name in names:
        w.repaint(name)
    w.rebuild()
    rebuilt = s.remember_look()
    restore()
    s.assert_same_look(rebuilt)


@pytest.mark.parametrize("atlas_per", ["OBJECT", "COLLECTION"])
@pytest.mark.parametrize("change", ["rename", "duplicate", "join", "move"])
def test_each_group_is_rebuilt_whatever_has_become_of_its_objects(atlas_per, change):
    shared = s.textured("Shared", s.waves(256))
    objects = [s.grid([shared, s.textured(name)], (0, 0, reach, reach)) for name, reach in (("A", 0.6), ("B", 5))]
    collections = [bpy.data.collections.new(name) for name in "AB"]
    for obj, collection in zip(objects, collections):
        bpy.context.scene.collection.children.link(collection)
        collection.objects.link(obj)
    assert s.merge(atlas_per=atlas_per).after.materials == 2
    if change == "rename":
        objects[0].name = collections[0].name = "Zebra"
    elif change == "duplicate":
        s.place(objects[1].copy()).data = objects[1].data.copy()
    elif change == "join":
        w.join(*objects)
    else:
        collections[0].objects.unlink(objects[0])
    assert_rebuilds("Shared", "B")


def test_a_material_that_merged_on_one_object_and_stayed_on_another():
    lone, partner = s.Shader("Lone"), s.plain("Partner")
    lone = lone.set(Base_Color=lone.node("TexNoise", {"Scale": 2.0, "Detail": 0.0}, out="Color"))
    s.grid([lone, partner, s.textured("Wood")])
    red = s.plain("Red", (1, 0, 0))
    mixed = s.grid([partner, s.Shader("Culled", use_backface_culling=True).set(Base_Color=(1, 1, 0, 1)), red])
    w.bsdf_of(red).inputs["Alpha"].default_value = 0.5
    red.surface_render_method = "BLENDED"
    s.grid([s.textured("Tiles"), red, s.textured("Bricks")])
    s.merge(atlas_per="OBJECT")
    assert partner in mixed.data.materials[:]
    assert_rebuilds("Wood", "Bricks")


def test_a_bake_on_several_objects_is_rebuilt_after_renaming_and_duplicating():
    shader = s.Shader("Clouds")
    clouds = shader.set(Base_Color=shader.node("TexNoise", {"Scale": 2.0, "Detail": 0.0}, out="Color"))
    first, _, _ = s.cube(clouds), s.grid(clouds, (0, 0, 0, 0)), s.quad(s.textured())
    s.merge()
    files = w.atlases_in("atlas")
    first.name = "Zebra"
    s.place(first.copy()).data = first.data.copy()
    w.rebuild()
    assert w.atlases_in("atlas") == files
