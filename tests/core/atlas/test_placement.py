"""Regions, pages, padding and shrinking."""

import io
import itertools
import json
from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s
from PIL import Image

from atlas_addon.core.errors import AtlasError
from atlas_addon.scene.compat import openimageio
from atlas_addon.scene.images.buffers import read_pixels

pytestmark = pytest.mark.usefixtures("blank")


def sizes(report):
    return [(page.width, page.height) for page in report.pages]


def atlas_pixels(report, name="basecolor", page=0):
    """Top row first, as the report's rectangles are."""
    return np.array(Image.open(report.pages[page].files[name]))


def big(side, seed):
    return np.tile(s.waves(128, seed=seed), (side // 128, side // 128, 1))


@pytest.mark.parametrize(("side", "page"), [(512, 1024), (2048, 4096)])
def test_four_full_images_make_one_page(side, page):
    for seed in range(4):
        s.quad(s.textured(pixels=big(side, seed)))
    report = s.merge_alike()
    assert sizes(report) == [(page, page)]
    assert all(1 - 2 / 128 <= material.scale < 1 for material in report.materials)


def test_no_squeeze_where_it_gains_nothing_or_for_pixel_art():
    s.quad(s.textured("Soft", big(512, 0)))
    s.quad(s.textured("Crisp", big(512, 1), interpolation="Closest"))
    s.quad(s.textured("Small", big(256, 2)))
    assert {m.name: m.scale for m in s.analyze(page_shape="POWER_OF_TWO").materials}["Crisp"] == 1
    assert {material.scale for material in s.analyze(page_shape="TIGHT").materials} == {1}


def test_a_larger_source_raises_the_default_limit():
    s.quad(s.textured(pixels=s.waves(5000, 16)))
    s.quad(s.textured())
    assert 5000 < max(sizes(s.analyze())[0]) < 5200
    limited = s.merge(max_size=2048)
    assert (sizes(limited)[0][0], min(m.scale for m in limited.materials)) == (2048, pytest.approx(0.4, abs=0.01))


def test_only_the_used_parts_are_stored():
    boxes = [
        (x, y, x + 0.125, y + 0.125)
        for x, y in [(0, 0), (0.75, 0), (0.375, 0.25), (0, 0.75), (0.875, 0.875), (0.5, 0.625)]
    ]
    sources = [s.noise(1024, seed=seed) for seed in range(4)]
    objects = [s.quads(s.textured(pixels=pixels), boxes) for pixels in sources]
    report = s.merge(page_shape="TIGHT")
    assert report.after.texels <= 0.14 * report.before.texels
    for obj, pixels in zip(objects, sources):
        for face, (u0, v0, u1, v1) in enumerate(np.multiply(boxes, 1024).astype(int)):
            assert np.array_equal(s.texels_under(obj, "basecolor", face)[..., :3], pixels[v0:v1, u0:u1])


def test_shrinking_is_solved_beforehand():
    path = s.save_pixels("large.png", np.zeros((4096, 4096, 1), np.uint8), compress_level=1)
    for number in range(30):
        Path(f"{number}.png").write_bytes(path.read_bytes() + bytes(number))
        s.quad(s.textured(pixels=bpy.data.images.load(str(Path(f"{number}.png").resolve()))))
    report = s.analyze(max_size=2048, overflow="SHRINK", page_shape="SQUARE", detail="EXACT")
    assert sizes(report) == [(2048, 2048)]
    assert all(0.075 < material.scale < 0.09 for material in report.materials)
    assert {region.padding for region in report.pages[0].regions} == {2}
    assert "Kept 8% of the resolution" in report.text()
    assert not any(image.has_data for image in bpy.data.images) or not openimageio()


def test_fewest_pages_with_a_material_each():
    for seed in range(300):
        s.quad(s.textured(pixels=s.noise(32, seed=seed)))
    report = s.merge(max_size=256)
    assert len(report.pages) == len(s.used_materials()) == 7
    assert max(map(max, sizes(report))) == 256


def test_an_object_stays_on_one_page():
    objects = [
        s.quads([s.textured(pixels=s.waves(side, seed=n + side)) for side in (120, 56)], [(0, 0, 1, 1)] * 2)
        for n in range(6)
    ]
    s.merge_alike(materials=2, max_size=256, detail="EXACT")
    assert {len(obj.material_slots) for obj in objects} == {1}


def test_pixel_art_keeps_its_bytes_and_filtering():
    checker = s.noise(16)
    material = s.textured("Checker", checker, interpolation="Closest")
    whole, _ = s.quad(material), s.grid(material, (0.13, 0.21, 0.77, 0.9))
    s.quads(s.textured("Other", s.noise(8, seed=1), interpolation="Closest"), [(0, 0, 0.5, 1), (0.5, 0, 1, 1)])
    s.quad(s.plain())
    s.quad(s.textured("Smooth"))
    s.merge_alike(materials=2)
    assert np.array_equal(s.texels_under(whole, "basecolor")[..., :3], checker)
    assert {node.interpolation for node in s.nodes_of(s.material_of(whole), "TexImage")} == {"Closest"}


def filtered(level, x, y):
    """The texels that bilinear filtering reads at a point, on a page that wraps."""
    columns, rows = ({int(np.floor(at - 0.5)), int(np.ceil(at - 0.5))} for at in (x, y))
    return [level[row % level.shape[0], column % level.shape[1]] for row in rows for column in columns]


@pytest.mark.parametrize(("values", "least_level"), [({}, 1), ({"padding": 8}, 2), ({"mip_level": 4}, 4)])
def test_no_foreign_color_down_to_the_reported_mip(values, least_level):
    colors = {"Red": (255, 0, 0), "Green": (0, 255, 0), "Blue": (0, 0, 255), "White": (255, 255, 255)}
    for (name, color), side in zip(colors.items(), (256, 236, 250, 124)):
        s.quad(s.textured(name, s.solid(color, side)))
    report = s.merge(**values)
    (page,), level = report.pages, atlas_pixels(report).astype(float)
    assert page.safe_mip_level >= least_level
    for number in range(page.safe_mip_level + 1):
        for region in page.regions:
            x, y, width, height = np.divide(region.rect, 2**number)
            for point in itertools.product((x, x + width), (y, y + height)):
                assert all(tuple(texel) == colors[region.materials[0]] for texel in filtered(level, *point))
        if number < page.safe_mip_level:
            level = level.reshape(len(level) // 2, 2, -1, 2, 3).mean(axis=(1, 3))


def test_padding_holds_what_the_sampler_saw_and_gutters_hold_nearby_colors():
    pixels = s.noise(64) | 64
    s.quad(s.textured("Wrapped", pixels))
    s.quad(s.textured("Cropped", pixels // 2 + 64), (0.25, 0.25, 0.5, 0.5))
    report = s.merge()
    atlas, regions = atlas_pixels(report), {region.materials[0]: region.rect for region in report.pages[0].regions}
    for name, expected in {
        "Wrapped": np.pad(pixels, ((2, 2), (2, 2), (0, 0)), "wrap"),
        "Cropped": pixels[14:34, 14:34] // 2 + 64,
    }.items():
        x, y, width, height = regions[name]
        assert np.array_equal(atlas[y - 2 : y + height + 2, x - 2 : x + width + 2], expected[::-1])
    assert atlas.min() >= 64


def test_plain_colors_survive_compression():
    objects = [
        s.quad(s.plain(f"Plain{n}", color)) for n, color in enumerate(np.random.default_rng(0).random((16, 3)).tolist())
    ]
    report = s.merge()
    original = Image.open(report.pages[0].files["basecolor"])
    for options in ({"format": "JPEG", "quality": 75}, {"format": "DDS", "pixel_format": "DXT1"}):
        original.save(stored := io.BytesIO(), **options)
        decoded = np.array(Image.open(stored).convert("RGB"))[::-1].astype(int)
        for obj in objects:
            x, y = (s.uvs_of(obj)[0] * original.size).round().astype(int)
            assert np.abs(decoded[y - 1 : y + 1, x - 1 : x + 1] - s.texel(obj, "basecolor")[:3]).max() <= 8


@pytest.mark.parametrize(
    ("shape", "size"), [("POWER_OF_TWO", (256, 128)), ("SQUARE", (256, 256)), ("TIGHT", (208, 104))]
)
def test_page_shapes(shape, size):
    for seed in range(2):
        s.quad(s.textured(pixels=s.waves(100, seed=seed)))
    assert sorted(sizes(s.merge_alike(page_shape=shape, detail="EXACT"))[0]) == sorted(size)


def test_the_lowest_lod_recipe():
    lowest, finer = [], []
    for seed in range(60):
        material = s.textured(pixels=s.waves(256, seed=seed))
        material.use_backface_culling = seed % 2
        lowest.append(s.quad(material))
        finer.append((s.quad(material), material))
    bpy.context.view_layer.update()
    for obj in lowest:
        obj.select_set(True)
    report = s.merge(scope="SELECTED", max_size=256, single_material=True)
    assert (sizes(report), len({s.material_of(obj) for obj in lowest})) == ([(256, 256)], 1)
    assert report.pages[0].fill > 0.85
    assert all(s.material_of(obj) == material for obj, material in finer)


def test_where_texels_go_when_shrinking():
    wall, _ = s.quad(s.textured("Wall", big(512, 0))), s.quad(s.textured("Knob", big(512, 1)))
    wall.scale = (4, 4, 4)

    def scales(**values):
        return {m.name: m.scale for m in s.analyze(max_size=256, overflow="SHRINK", **values).materials}

    assert scales()["Wall"] == scales()["Knob"]
    assert scales(density="AREA")["Wall"] == pytest.approx(4 * scales(density="AREA")["Knob"], rel=0.05)
    chosen = scales(materials={"Knob": {"scale": 0.5}})
    assert chosen["Wall"] == pytest.approx(2 * chosen["Knob"], rel=0.05)


def test_shrinking_is_in_linear_light_and_keeps_normals_and_pixel_art():
    checker = (np.indices((64, 64)).sum(axis=0) % 2)[..., None]
    shader = s.Shader("Fine")
    ridges = np.where(checker, [218, 128, 218], [37, 128, 218]).astype(np.uint8)
    fine = s.quad(shader.set(Base_Color=shader.texture(np.uint8(checker * 255)), Normal=shader.normal_map(ridges)))
    crisp = s.quad(s.textured("Crisp", np.uint8(checker * 255), interpolation="Closest"))
    s.merge(materials={"Fine": {"scale": 0.25}, "Crisp": {"scale": 0.3}})
    assert s.texel(fine, "basecolor")[:3] == [188] * 3
    assert s.texel(fine, "normal")[:3] == pytest.approx([128, 128, 255], abs=1)
    assert set(s.texels_under(crisp, "basecolor").ravel()) == {0, 255}


def test_maps_of_plain_values_and_coarse_sources_are_smaller():
    for seed in (2, 0, 1):
        shader = s.Shader()
        emission = shader.texture(s.waves(256, seed=seed + 5))
        inputs = {"Roughness": seed / 2, "Emission_Color": emission, "Emission_Strength": 1.0}
        obj = s.quad(shader.set(Base_Color=shader.texture(s.waves(512, seed=seed)), **inputs))
    s.merge_alike(page_shape="TIGHT", padding=8, atlas_per="COLLECTION", detail="EXACT")
    maps = s.maps_of(s.material_of(obj))
    assert [maps["basecolor"].size[0] // maps[name].size[0] for name in ("orm", "emission")] == [4, 2]
    assert np.array_equal(s.texels_under(obj, "emission")[..., :3], s.waves(256, seed=6))


@pytest.mark.parametrize(
    ("values", "setting"),
    [
        ({"max_size": 32768}, "max_size"),
        ({"tiling": "REPEAT"}, "max_size"),
        ({"tiling": "REPEAT", "max_size": 1024}, "memory_limit"),
        ({"max_size": 8, "padding": 16}, "max_size"),
    ],
)
def test_limits_are_refused_before_any_pixel_is_made(values, setting):
    s.quad(s.textured(pixels=big(1024, 0)), (0, 0, 1000, 1000))
    s.quad(s.textured())
    s.quad(s.textured())
    with pytest.raises(AtlasError, match=setting):
        s.merge(**values)
    assert not Path("atlas").exists()


def test_the_report_describes_what_happened():
    first = s.quads([s.textured("A", s.noise(64)), s.plain("B")], [(0, 0, 1, 1)] * 2)
    s.place(first.copy())
    planned = s.analyze()
    report = s.merge()
    assert (planned.before, planned.after) == (report.before, report.after)
    assert (report.before.draw_calls, report.after.draw_calls, report.before.texels) == (4, 2, 64 * 64)
    image = s.maps_of(s.material_of(first))["basecolor"]
    assert (
        report.after.gpu_bytes
        == round(read_pixels(image).size * 4 / 3)
        == pytest.approx(8 * report.after.gpu_bytes_compressed, abs=8)
    )
    region = json.loads(json.dumps(report.as_data()))["pages"][0]["regions"][0]
    x, y, width, height = region["rect"]
    assert np.array_equal(atlas_pixels(report)[y : y + height, x : x + width], s.noise(64)[::-1])
    assert region["uv"] == pytest.approx([*s.uvs_of(first)[0], *s.uvs_of(first)[2]])


def test_the_report_says_when_the_atlas_costs_more_memory():
    s.quad(s.textured(pixels=s.waves(300)))
    s.quad(s.plain())
    assert "more memory than its sources" in s.analyze(page_shape="POWER_OF_TWO", detail="EXACT").text()
    assert "more memory" not in s.analyze(page_shape="TIGHT", detail="EXACT").text()


@pytest.mark.parametrize(("values", "stays"), [({}, True), ({"max_size": "512"}, True), ({"padding": 4}, False)])
def test_a_lone_material_stays_unless_a_setting_asks_for_a_page(values, stays):
    lone = s.textured("Lone", big(512, 0))
    lone.use_backface_culling = True
    obj, _, _ = s.quad(lone), s.quad(s.textured()), s.quad(s.textured())
    report = s.merge_alike(materials=2, **values)
    assert (s.material_of(obj) == lone, report.materials[0].status) == (stays, "ALONE" if stays else "MERGED")


def test_squeezed_data_maps_are_filtered_linearly():
    ramp = np.broadcast_to((np.arange(512) // 2).astype(np.uint8)[None, :, None], (512, 512, 3))
    for seed in range(4):
        shader = s.Shader()
        s.quad(shader.set(Roughness=shader.data(ramp.copy()), Base_Color=shader.texture(big(512, seed))))
    report = s.merge(detail="EXACT")
    x, y, width, _ = report.pages[0].regions[0].rect
    expected = np.interp((np.arange(width) + 0.5) * 512 / width - 0.5, np.arange(512), ramp[0, :, 0])
    assert width < 512
    assert np.abs(atlas_pixels(report, "orm")[y + 9, x : x + width, 1] - expected).max() < 0.6


def test_alpha_edges_and_thin_strips_are_never_squeezed():
    shader = s.Shader("Leaves")
    color = shader.texture(np.dstack([big(512, 0), s.disc(512)]))
    s.quad(shader.set(Base_Color=color, Alpha=s.alpha_of(color)))
    assert s.analyze().materials[0].scale == 1
    bpy.data.batch_remove([*bpy.data.objects])
    s.quad(s.textured("Strip", s.noise(1024, 4)))
    assert s.analyze().materials[0].scale == 1
