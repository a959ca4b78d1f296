"""Arrays from a scene's materials."""

import shutil
from pathlib import Path
from types import SimpleNamespace

import bpy
import numpy as np
import pytest
from array_support import array_settings, build, build_alike, indices, layers, manifest, slice_of
from support import (
    Shader,
    alpha_of,
    box_uvs,
    bumps,
    cube,
    disc,
    fail_at,
    files_below,
    grid,
    material_of,
    merge,
    noise,
    plain,
    quad,
    quads,
    reopen,
    scene_state,
    set_uvs,
    solid,
    textured,
    used_materials,
    uvs_of,
    waves,
)

from atlas_addon.core.errors import AtlasError
from atlas_addon.core.options import options_of
from atlas_addon.core.texture_arrays import catalog
from atlas_addon.core.texture_arrays.settings import ArraySettings
from atlas_addon.formats import staged_files as pending
from atlas_addon.formats.texture_arrays import files as array_files
from atlas_addon.jobs import array as array_job
from atlas_addon.jobs import array_output, verify
from atlas_addon.jobs.progress import run
from atlas_addon.scene.apply import array as apply_array
from atlas_addon.scene.apply import edits as apply
from atlas_addon.scene.images import atlas_images
from atlas_addon.scene.nodes import array_material
from atlas_addon.scene.restore import record
from atlas_addon.ui import array as array_ui

pytestmark = pytest.mark.usefixtures("blank")
TILED = (-1.3, -0.6, 2.2, 1.9)


def two_tiling():
    return [quad(textured(name), TILED) for name in ("Brick", "Moss")]


def test_tiling_materials_become_one_and_keep_their_uvs_and_texels():
    sources = {"Brick": noise(16, seed=1), "Moss": noise(16, seed=2)}
    obj = quads([textured(name, pixels) for name, pixels in sources.items()], [TILED, (70, 70, 71, 71)])
    cube(plain("Paint"))
    uvs = uvs_of(obj)
    build_alike()
    assert np.array_equal(uvs_of(obj), uvs)
    assert indices() == {"Brick": 1, "Moss": 2, "Paint": 3}
    assert uvs_of(obj, 2)[:, 0].tolist() == [1] * 4 + [2] * 4
    for name, pixels in sources.items():
        assert np.array_equal(slice_of(name)[..., :3], pixels)
    assert manifest()["slices"]["Moss"]["meters_per_tile"] == 0.5
    assert manifest()["slices"]["Moss"]["sources"] == ["source1.png"]


def test_every_map_has_the_same_order_and_a_neutral_first_slice():
    shader = Shader("Rock")
    tinted = shader.mix("MULTIPLY", 1.0, shader.texture(waves(32)), (1, 0.5, 0.2, 1))
    roughness = waves(32, seed=3, channels=1)
    grid(shader.set(Base_Color=tinted, Roughness=shader.data(roughness), Normal=shader.normal_map(bumps(32))), TILED)
    grid(plain("Lamp", Emission_Color=(1, 0.2, 0, 1), Emission_Strength=3.0, Metallic=1.0, Roughness=0.2))
    build_alike()
    maps = manifest()["contracts"][0]["maps"]
    assert list(maps) == ["basecolor", "normal", "orm", "emission"]
    fallback = [layers(name)[0][0, 0].tolist() for name in maps]
    assert fallback == [[128, 128, 128, 255], [128, 128, 255, 255], [255, 204, 0, 255], [0, 0, 0, 255]]
    assert np.array_equal(slice_of("Rock", "normal")[..., :3], bumps(32))
    assert np.array_equal(slice_of("Rock", "orm")[..., 1:2], roughness)
    assert slice_of("Lamp", "orm")[0, 0].tolist() == [255, 51, 255, 255]
    assert slice_of("Lamp", "emission")[0, 0].tolist() == [255, 124, 0, 255]
    assert maps["emission"]["scale"] == [3, 3, 3]


def test_values_that_all_share_still_reach_the_engine():
    quad(plain("Only", Roughness=0.2, Emission_Color=(1, 1, 1, 1), Emission_Strength=2.0))
    build_alike()
    assert slice_of("Only", "orm")[0, 0].tolist() == [255, 51, 0, 255]
    assert manifest()["contracts"][0]["maps"]["emission"]["scale"] == [2, 2, 2]


def test_other_inputs_get_an_array_of_their_own():
    grid(plain("Dull", IOR=1.1)), grid(plain("Shiny", IOR=2.5))
    build_alike()
    values = manifest()["contracts"][0]["maps"]["values"]
    assert values["channels"][0] == "ior"
    assert slice_of("Dull", "values")[0, 0, 0] / 255 * values["scale"][0] == pytest.approx(1.1, abs=0.01)


def mapped(shader):
    return shader.texture(waves(32), shader.mapping(Scale=(3, 2, 1), Rotation=(0, 0, 0.4), Location=(0.2, 0, 0)))


def without_common_tile(shader):
    return shader.mix("MULTIPLY", 1.0, shader.texture(waves(32)), mapped(shader))


def clipped(shader):
    return shader.texture(waves(32), extension="CLIP")


def baked_from_uvs(shader):
    return shader.node("TexNoise", {"Vector": shader.node("TexCoord", out="UV"), "Scale": 1.0}, out="Color")


def baked_from_position(shader):
    return shader.node("TexNoise", {"Scale": 2.0}, out="Color")


@pytest.mark.parametrize("color", [mapped, without_common_tile, clipped, baked_from_uvs, baked_from_position])
def test_what_is_not_a_plain_tile_moves_into_the_uvs_and_back(color):
    shader = Shader("Odd")
    grid(shader.set(Base_Color=color(shader)), (-0.4, -0.3, 1.5, 1.2))
    quad(textured("Brick"), TILED)
    state = scene_state()
    assert 'mapping or bake: "Odd"' in build().text()
    bpy.ops.atlas.restore(scope="SCENE")
    assert scene_state() == state
    build_alike()


@pytest.mark.parametrize("extension", ["REPEAT", "EXTEND", "MIRROR"])
@pytest.mark.parametrize("interpolation", ["Linear", "Closest"])
def test_wrap_and_filter_follow_the_sources(extension, interpolation):
    for seed in (1, 2):
        quad(textured(f"M{seed}", noise(4, seed=seed), extension=extension, interpolation=interpolation), TILED)
    build_alike()
    assert manifest()["contracts"][0]["wrap"] == [extension.lower()] * 2


def test_clashing_wraps_are_split_unless_no_face_can_tell_or_one_is_forced():
    two_tiling()
    quad(textured("Inside", extension="EXTEND"), (0.1, 0.1, 0.9, 0.9))
    quad(textured("Sign", extension="EXTEND"), TILED)
    assert 'another wrap mode (set wrap to force one): "Sign"' in build_alike(materials=2).text()
    forced = build(wrap="REPEAT", name="forced")
    assert forced.arrays == 1
    assert forced.warnings() == ['They now wrap in another way than they did: "Sign"']


def test_other_sizes_are_resampled_or_split_and_the_report_says_which():
    two_tiling()
    quad(textured("Small", noise(6, 4)), TILED)
    assert 'Resampled from 6x4 to 64x64: "Small"' in build_alike().text()
    assert 'Split into two_2 for another size: "Small"' in build_alike(2, other_sizes="SPLIT", name="two").text()
    assert np.array_equal(layers("basecolor", "two_2")[1][..., :3], noise(6, 4))


def test_unfiltered_texels_are_never_stretched_unevenly():
    for side in (8, 4, 3):
        quad(textured(f"Pixels{side}", noise(side), interpolation="Closest"), TILED)
    build_alike(materials=2)
    assert np.array_equal(slice_of("Pixels4")[..., :3], noise(4).repeat(2, 0).repeat(2, 1))


def test_a_grid_of_several_columns(monkeypatch):
    monkeypatch.setattr(catalog, "MAX_PAGE_SIDE", 210)
    quads([textured(f"M{number}") for number in range(7)], [TILED] * 7)
    build_alike()
    assert manifest()["contracts"][0]["maps"]["basecolor"]["grid"] == {"columns": 3, "rows": 3}


def test_blended_and_cut_out_materials_share_the_array():
    two_tiling()
    for name, method in (("Glass", "BLENDED"), ("Leaf", "DITHERED")):
        shader = Shader(name, surface_render_method=method)
        color = shader.texture(np.dstack([waves(64), disc(64)]))
        alpha = alpha_of(color) if name == "Glass" else shader.math("GREATER_THAN", alpha_of(color))
        quad(shader.set(Base_Color=color, Alpha=alpha), TILED)
    assert build_alike(materials=2).arrays == 1
    modes = {name: entry["alpha"] for name, entry in manifest()["slices"].items()}
    assert modes == {"Brick": "opaque", "Moss": "opaque", "Glass": "blend", "Leaf": "cutout"}
    assert np.array_equal(slice_of("Glass")[..., 3:], disc(64))


def test_alpha_that_is_not_linked_looks_the_same_and_does_not_reach_the_engine():
    two_tiling()
    quad(textured("Bars", np.dstack([waves(64), disc(64)])), TILED)
    build_alike()
    assert slice_of("Bars")[..., 3].min() == 255


def test_copies_share_a_slice_until_they_differ():
    objects = [quad(textured(name, waves(16)), TILED) for name in ("Brick", "Brick.001", "Wall")]
    build_alike()
    assert indices() == {"Brick": 1, "Brick.001": 1, "Wall": 2}
    bpy.ops.atlas.restore(scope="SCENE")
    material_of(objects[1]).node_tree.nodes["Principled BSDF"].inputs["Roughness"].default_value = 0.1
    assert "Moved to a new slice" in build_alike().warnings()[0]
    assert indices() == {"Brick": 1, "Brick.001": 3, "Wall": 2}


def test_building_for_other_objects_keeps_the_earlier_ones_in_the_array():
    brick, moss = two_tiling()
    moss.select_set(True)
    build(scope="SELECTED")
    moss.select_set(False), brick.select_set(True)
    build_alike(scope="SELECTED")
    assert indices() == {"Moss": 1, "Brick": 2}
    assert [material.name for material in used_materials()] == ["kit"]


def test_the_lightmap_stays_second_and_the_index_has_one_place_on_all_meshes():
    lit, bare = quad(textured("Brick"), TILED), cube(plain("Paint"))
    for name in ("Lightmap", "Detail"):
        set_uvs(lit.data, name, box_uvs(0.1, 0.2, 0.3, 0.4))
    lightmap = uvs_of(lit, 1)
    build_alike()
    assert [obj.data.uv_layers.find("Atlas Slice") for obj in (lit, bare)] == [3, 3] == [manifest()["slice_uv_set"]] * 2
    assert np.array_equal(uvs_of(lit, 1), lightmap)
    assert all(obj.data.uv_layers[0].active_render for obj in (lit, bare))


def test_what_cannot_go_in_is_left_as_it_was():
    two_tiling()
    crowded = quad(textured("Crowded"))
    for number in range(7):
        set_uvs(crowded.data, f"Extra{number}", box_uvs(0, 0, 1, 1))
    shader = Shader("Two Maps")
    second = shader.data(waves(16), shader.node("UVMap", uv_map="Second"))
    obj = quad(shader.set(Base_Color=shader.texture(waves(16)), Roughness=second))
    set_uvs(obj.data, "Second", box_uvs(0, 0, 0.5, 0.5))
    with pytest.raises(AtlasError, match="Strict"):
        build(strict=True)
    build_alike(materials=3, left_out=["Crowded", "Two Maps"])


def test_a_missing_image_leaves_its_material_out():
    two_tiling()
    Path("sources/source1.png").unlink()
    assert [entry.name for entry in build().scene.left_out] == ["Moss"]
    assert list(indices()) == ["Brick"]


def test_verify_works_and_so_does_restore_after_reopening():
    two_tiling(), cube(plain())
    state = scene_state()
    bpy.context.view_layer.update()
    assert bpy.ops.atlas.build_array(scope="SCENE", directory=str(Path("out").resolve()), formats={"KTX2"}) == {
        "FINISHED"
    }
    assert not list(Path("out").glob("*.dds"))
    assert run(verify.verify_scene("SCENE")).is_same
    reopen()
    bpy.ops.atlas.restore(scope="SCENE")
    assert scene_state() == state


def test_an_unsaved_file_needs_a_folder():
    two_tiling()
    with pytest.raises(RuntimeError, match="Save the file, or set a folder"):
        bpy.ops.atlas.build_array(scope="SCENE")


def test_two_builds_give_the_same_bytes():
    two_tiling()
    build()
    first = files_below("out")
    shutil.rmtree("out")
    bpy.ops.atlas.restore(scope="SCENE")
    bpy.data.objects["Brick"].name = "Now last"
    build()
    assert files_below("out") == first


def test_a_merge_that_leaves_tiling_out_points_to_arrays():
    quad(textured("Ground", solid((9, 99, 9), 256)), (0, 0, 200, 200)), quad(plain("A")), quad(plain("B", (1, 0, 0)))
    assert "atlas array" in merge().left_out[0].remedy


STEPS = [
    (array_job, "plan_arrays", 1),
    (array_files, "mip_chain", 4),
    (array_files, "write_png", 1),
    (array_output, "manifest_text", 1),
    (pending.StagedFiles, "_move", 3),
    (atlas_images, "load", 1),
    (array_material.NodeBuilder, "arrange", 2),
    (apply_array, "build_array_material", 1),
    (apply, "write_slots", 2),
    (record.Record, "save", 1),
]


@pytest.mark.parametrize("is_rebuild", [False, True])
@pytest.mark.parametrize(("owner", "name", "failing_call"), STEPS, ids=[step[1] for step in STEPS])
def test_a_failure_at_any_step_leaves_no_trace(monkeypatch, owner, name, failing_call, is_rebuild):
    two_tiling()
    if is_rebuild:
        build()
    cube(plain())
    state, files = scene_state(), files_below()
    fail_at(monkeypatch, owner, name, failing_call, OSError("injected"))
    with pytest.raises(OSError, match="injected"):
        build()
    assert (scene_state(), files_below()) == (state, files)


def test_stopping_at_any_step_leaves_no_trace():
    two_tiling()
    state, files, taken = scene_state(), files_below(), 0
    while True:
        steps, taken = array_job.build_array(array_settings()), taken + 1
        progress = [next(steps) for _ in range(taken)]
        steps.close()
        assert (scene_state(), files_below()) == (state, files)
        if progress[-1].label == "Applying":
            break


def test_a_format_that_returns_replaces_its_old_files():
    two_tiling()
    build()
    build(formats={"KTX2"})
    cube(plain())
    build()
    assert len(layers("basecolor")) == 4


def test_every_setting_is_a_keyword_and_has_a_control():
    assert set(bpy.ops.atlas.build_array.get_rna_type().properties.keys()) >= set(options_of(ArraySettings))
    drawn, array_ui.shown.array_lines = set(), []

    class Layout:
        def prop(self, group, name, **_):
            drawn.add(group.bl_rna.properties[name].identifier)

        def __getattr__(self, _):
            return lambda *_, **__: self

    for panel in (cls for name, cls in vars(array_ui).items() if name.startswith("ATLAS_PT_")):
        panel.draw(SimpleNamespace(form=Layout), bpy.context)
    assert drawn == set(options_of(ArraySettings))
