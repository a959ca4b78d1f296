"""Nested pages and their shapes, from a scene to the pixels and back through Rebuild."""

import bpy
import numpy as np
import pytest
import support as s
import work_support as w
from PIL import Image

from atlas_addon.core.settings import MergeSettings

pytestmark = pytest.mark.usefixtures("blank")

RING = [(0, 0, 1, 0.25), (0, 0.75, 1, 1), (0, 0.25, 0.25, 0.75), (0.75, 0.25, 1, 0.75)]


def ring_and_plug(ring=None, plug=None):
    """The plug fits the hole of the ring."""
    ring = s.quads(ring or s.textured("Ring", s.noise(256)), RING)
    return ring, s.quad(plug or s.textured("Plug", s.noise(96, seed=1)))


def texels(report):
    return sum(page.width * page.height for page in report.pages)


def is_nested(report):
    return texels(report) <= 272 * 272


def test_a_small_island_goes_into_the_hole_of_a_large_one():
    ring, plug = ring_and_plug()
    assert not any(is_nested(s.analyze(packer=packer)) for packer in ("SHELF", "MAXRECTS"))
    report = s.merge_alike()
    assert is_nested(report)
    assert np.array_equal(s.texels_under(plug, "basecolor")[..., :3], s.noise(96, seed=1))
    assert np.array_equal(s.texels_under(ring, "basecolor")[..., :3], s.noise(256)[:64])
    assert 0.8 < report.pages[0].fill < 0.95


def test_region_files_and_modifiers_that_blend_uvs_keep_rectangles():
    ring, _ = ring_and_plug()
    assert not is_nested(s.analyze(packer="NEST", region_format={"JSON"}))
    ring.modifiers.new("Smooth", "SUBSURF")
    assert not is_nested(s.analyze())


@pytest.mark.parametrize(("side", "pieces"), [(64, 1), (72, 2)])
def test_a_small_source_is_one_rectangle(side, pieces):
    s.quads(s.textured("Corners", s.noise(side)), [(0, 0, 0.1, 1), (0.9, 0, 1, 1)])
    s.quad(s.plain())
    assert len(s.analyze(packer="NEST").pages[0].regions) == pieces + 1


def test_nesting_saves_a_page_or_resolution():
    ring_and_plug(plug=s.textured("Plug", s.noise(80)))
    values = {"max_size": 272, "page_shape": "TIGHT"}
    assert [len(s.analyze(packer=packer, **values).pages) for packer in ("MAXRECTS", "AUTO")] == [2, 1]
    plain, nested = (s.analyze(packer=packer, max_size=128, overflow="SHRINK") for packer in ("MAXRECTS", "AUTO"))
    assert plain.materials[0].scale < 0.4 < 0.47 < nested.materials[0].scale
    assert (len(nested.pages), texels(nested)) == (1, 128 * 128)


@pytest.mark.parametrize(("values", "least_level"), [({}, 1), ({"padding": 5}, 2), ({"mip_level": 3}, 3)])
def test_no_foreign_color_reaches_an_outline_down_to_the_reported_mip(values, least_level):
    objects = ring_and_plug(s.textured("Ring", s.solid((255, 0, 0), 244)), s.textured("Plug", s.solid((0, 0, 255), 64)))
    (page,) = s.merge(packer="NEST", **values).pages
    assert page.safe_mip_level >= least_level
    step = 2**page.safe_mip_level
    pixels = np.array(Image.open(page.files["basecolor"]))[::-1]
    level = pixels.reshape(page.height // step, step, page.width // step, step, 3).mean(axis=(1, 3))
    for obj, color in zip(objects, [(255, 0, 0), (0, 0, 255)]):
        corners = (s.uvs_of(obj) * level.shape[1::-1]).round(3) - 0.5
        for x in (np.floor(corners[:, 0]), np.ceil(corners[:, 0])):
            for y in (np.floor(corners[:, 1]), np.ceil(corners[:, 1])):
                assert (level[y.astype(int), x.astype(int)] == color).all()


def test_a_map_at_half_size_is_nested_too():
    def glowing(side, seed):
        shader = s.Shader()
        glow = {"Emission_Color": shader.texture(s.waves(side // 2, seed=seed)), "Emission_Strength": 1.0}
        return shader.set(Base_Color=shader.texture(s.noise(side, seed=seed)), **glow)

    ring, plug = ring_and_plug(glowing(256, 0), glowing(96, 1))
    assert is_nested(s.merge_alike())
    maps = s.maps_of(s.material_of(plug))
    assert maps["basecolor"].size[0] == 2 * maps["emission"].size[0]
    assert np.array_equal(s.texels_under(plug, "emission")[..., :3], s.waves(48, seed=1))
    assert np.array_equal(s.texels_under(ring, "emission")[..., :3], s.waves(128)[:32])


@pytest.mark.parametrize("kept", [None, 0, 1])
def test_rebuild_paints_and_keeps_through_the_same_outlines(kept):
    objects = ring_and_plug()
    assert is_nested(s.merge())
    files, before = w.atlases_in("atlas"), [s.texels_under(obj, "basecolor").tolist() for obj in objects]
    if kept is not None:
        w.make_permanent(objects[kept])
    w.rebuild()
    assert w.atlases_in("atlas") == files
    w.repaint("Ring"), w.repaint("Plug")
    w.rebuild()
    w.reload_images()
    is_same = [s.texels_under(obj, "basecolor").tolist() == old for obj, old in zip(objects, before)]
    assert is_same == [kept == 0, kept == 1]


def test_rebuild_takes_no_unused_texel_of_a_piece_for_a_wider_range():
    pixels = np.full((256, 256, 3), 100, np.uint8)
    pixels[:, :5] = 30
    shader = s.Shader("Glow")
    bright = shader.node("Gamma", {"Color": shader.texture(pixels), "Gamma": -1.0}, out="Color")
    s.quads(shader.set(Emission_Color=bright, Emission_Strength=1.0), [(0.028, 0.1, 0.3, 0.9), (0.3, 0.1, 0.9, 0.3)])
    s.quad(s.textured())
    s.merge(packer="NEST")
    files = w.atlases_in("atlas")
    w.rebuild()
    assert w.atlases_in("atlas") == files


@pytest.mark.parametrize(("target", "size"), [("GLTF", (304, 608)), ("UNITY", (512, 1024)), ("UNREAL", (512, 1024))])
def test_only_targets_that_need_powers_of_two_get_them_at_any_cost(target, size):
    for seed in range(2):
        s.quad(s.textured(pixels=s.noise(296, seed=seed)))
    (page,), (tight,) = s.analyze(target=target).pages, s.analyze(target=target, page_shape="TIGHT").pages
    assert (sorted([page.width, page.height]), sorted([tight.width, tight.height])) == (list(size), [300, 600])


@pytest.mark.parametrize(("margin", "side"), [(7, 1024), (8, 1024 * 2)])
def test_islands_that_nearly_fill_512_pixels_may_be_squeezed(margin, side):
    for seed in range(4):
        s.quad(s.textured(pixels=s.noise(512, seed=seed)), (0, 0, 1 - margin / 512, 1 - margin / 512))
    assert max(page.width for page in s.analyze(page_shape="SQUARE", padding=8).pages) == side


def test_groups_that_are_apart_anyway_take_two_powers_of_two_instead_of_a_half_empty_one():
    for kind, size in enumerate([(252, 156), (252, 92), (252, 60), (252, 60)]):
        for seed in range(2):
            material = s.textured(pixels=s.noise(size[0] // 2 - 2, size[1], seed=2 * kind + seed))
            material.use_backface_culling, material.use_backface_culling_shadow = divmod(kind, 2)
            s.quad(material)
    report = s.analyze(page_shape="POWER_OF_TWO")
    assert (report.after.materials, len(report.pages), texels(report)) == (4, 2, 256 * 384)


def test_stored_choices_keep_their_numbers():
    def numbers(name):
        return [item.identifier for item in sorted(properties[name].enum_items, key=lambda item: item.value)]

    properties = bpy.context.scene.atlas.bl_rna.properties
    assert numbers("page_shape") == ["POWER_OF_TWO", "SQUARE", "TIGHT", MergeSettings.page_shape]
    assert numbers("packer") == ["AUTO", "SHELF", "MAXRECTS", "NEST"]


@pytest.mark.parametrize(("side", "shape", "size"), [(512, "AUTO", 1056), (104, "TIGHT", 112)])
def test_a_page_is_a_little_larger_where_that_lets_a_map_be_stored_at_half_size(side, shape, size):
    for seed in range(4 if side == 512 else 3):
        shader = s.Shader()
        glow = {"Emission_Color": shader.texture(s.noise(side // 2, seed=seed)), "Emission_Strength": 1.0}
        obj = s.quad(shader.set(Base_Color=shader.texture(s.noise(side, seed=seed)), **glow))
    s.merge(page_shape=shape, padding=4 if side == 512 else 2, detail="EXACT", atlas_per="COLLECTION")
    maps = s.maps_of(s.material_of(obj))
    assert (min(maps["basecolor"].size), min(maps["emission"].size)) == (size, size // 2)
