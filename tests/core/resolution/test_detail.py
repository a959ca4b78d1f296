"""What is stored smaller for having little detail, and what is not."""

from collections import Counter

import bpy
import numpy as np
import pytest
import support as s
import work_support as w
from PIL import Image, ImageDraw

from atlas_addon.core.errors import AtlasError
from atlas_addon.core.images import color
from atlas_addon.core.paint.footprint import averages
from atlas_addon.core.resolution import analysis, measuring
from atlas_addon.core.tolerances import VISIBLE_ERROR
from atlas_addon.scene.compat import openimageio
from atlas_addon.scene.images import image_files
from atlas_addon.scene.images.buffers import read_pixels

pytestmark = pytest.mark.usefixtures("blank")
decodes_files = pytest.mark.skipif(not openimageio(), reason="Blender decodes every image itself here")
LAID_OUT = {"page_shape": "TIGHT"}  # Asks for an atlas, whatever it costs.


def flat(side=256, value=(200, 120, 60)):
    return s.solid(value, side)


def ramp(side=256, low=60, high=200, channels=3):
    return np.broadcast_to(np.linspace(low, high, side).round()[None, :, None], (side, side, channels)).astype(np.uint8)


def with_logo(pixels, side=3, value=0):
    pixels = pixels.copy()
    pixels[101 : 101 + side, 77 : 77 + side] = value
    return pixels


def grain(steps, side=256, around=(128, 128, 128), channels=slice(None)):
    """Stripes of one texel, which any halving wipes out."""
    pixels = flat(side, around)
    pixels[::2, :, channels] -= steps
    pixels[1::2, :, channels] += steps
    return pixels


def scale_in(report, name="Tested"):
    """Of its sharpest region, whether or not that was squeezed."""
    regions = [region for page in report.pages for region in page.regions if name in region.materials]
    scale = max(region.rect[2] / region.source_rect[2] for region in regions)
    return round(scale) if scale > 0.98 else scale


def scale_of(material, box=(0, 0, 1, 1), **values):
    s.quad(material, box)
    return scale_in(s.analyze(**LAID_OUT | values), material.name)


def with_input(socket, pixels, **others):
    shader = s.Shader("Tested")
    return shader.set(**{socket: (shader.normal_map if socket == "Normal" else shader.data)(pixels)}, **others)


def see_through(pixels, alpha, cutoff=None):
    shader = s.Shader("Tested", surface_render_method="BLENDED")
    texture = shader.texture(np.dstack([pixels, alpha]))
    alpha = s.alpha_of(texture)
    return shader.set(Base_Color=texture, Alpha=shader.math("GREATER_THAN", alpha, cutoff) if cutoff else alpha)


def beside_a_photograph(pixels, **values):
    objects = s.quad(s.textured("Tested", pixels)), s.quad(s.textured("Photo", s.noise(128)))
    return objects[0], s.merge(**LAID_OUT | values)


def upscaled(side, times):
    return np.array(Image.fromarray(s.noise(side // times) // 2 + 64).resize((side, side), Image.Resampling.BICUBIC))


@pytest.mark.parametrize(
    ("pixels", "most"),
    [(flat(512), 1 / 128), (ramp(512), 1 / 8), (s.waves(512), 1 / 2), (upscaled(512, 16), 1 / 2)],
    ids=["flat", "gradient", "soft", "upscaled"],
)
def test_little_detail_is_stored_smaller_and_looks_the_same(pixels, most):
    s.quad(s.textured("Tested", pixels))
    s.quad(s.textured("Photo", s.noise(128)))
    report = s.merge_alike(**LAID_OUT)
    assert scale_in(report) <= most
    assert scale_in(report, "Photo") == 1
    assert {m.name: (m.is_stored_smaller, m.scale) for m in report.materials} == {
        "Tested": (True, 1),
        "Photo": (False, 1),
    }
    assert 'with the same look: "Tested"' in report.text()
    assert "of the resolution" not in report.text()


def test_exact_keeps_every_texel():
    obj, report = beside_a_photograph(ramp(), detail="EXACT")
    assert np.array_equal(s.texels_under(obj, "basecolor")[..., :3], ramp())
    assert not any(material.is_stored_smaller for material in report.materials)


def test_a_small_logo_keeps_its_island_sharp_and_no_other():
    s.quads(s.textured("Tested", with_logo(flat(512))), [(0.05, 0.05, 0.3, 0.3), (0.7, 0.7, 0.95, 0.95)])
    regions = sorted(s.analyze(**LAID_OUT).pages[0].regions, key=lambda region: region.source_rect)
    assert regions[0].rect[2:] == regions[0].source_rect[2:]
    assert regions[1].rect[2] <= 8


@pytest.mark.parametrize(
    ("pixels", "is_kept"),
    [
        (with_logo(flat(value=(128,) * 3), 1, 137), True),
        (with_logo(flat(value=(128,) * 3), 1, 133), False),
        (grain(3), True),
        (grain(1), False),
    ],
    ids=["speck", "faint speck", "grain", "dither"],
)
def test_faint_detail_counts_by_its_peak_and_by_its_spread(pixels, is_kept):
    assert (scale_of(s.textured("Tested", pixels)) == 1) == is_kept


def test_what_no_face_reads_is_no_detail_and_stays_out_of_the_island():
    pixels, (y, x) = s.noise(256), np.mgrid[:256, :256]
    pixels[(x + y < 260) & (x > 28) & (y > 28)] = (200, 120, 60)
    corners = np.array([(32, 32), (224, 32), (32, 224)]) / 256
    s.add_object("Tested", np.c_[corners, [0] * 3], [(0, 1, 2)], corners, [s.textured("Tested", pixels)])
    s.quad(s.plain())
    assert scale_in(s.merge_alike(**LAID_OUT)) <= 1 / 4


@pytest.mark.parametrize(("side", "is_kept"), [(128, True), (256, False)])
def test_the_seam_of_a_repeating_gradient_counts_only_where_it_is_wide(side, is_kept):
    assert (scale_of(s.textured("Tested", ramp(side))) == 1) == is_kept


def test_a_seam_that_faces_cross_is_detail():
    assert scale_of(s.textured("Tested", ramp()), (0.1, 0, 1.1, 1)) == 1


def test_clear_texels_need_no_detail_in_any_map():
    alpha, normals = flat(value=(255,)), flat(value=(128, 128, 255))
    alpha[:, :128], normals[:, :100] = 0, s.noise(100, 256)
    shader = s.Shader("Tested", surface_render_method="BLENDED")
    texture = shader.texture(np.dstack([s.noise(256), alpha]))
    material = shader.set(Base_Color=texture, Alpha=s.alpha_of(texture), Normal=shader.normal_map(normals))
    obj = s.quads(material, [(0.02, 0.02, 0.3, 0.3), (0.2, 0.6, 0.9, 0.9)])
    clear, shown = sorted(s.merge_alike(page_shape="POWER_OF_TWO").pages[0].regions, key=lambda r: r.source_rect)
    assert clear.rect[2] < 10
    assert shown.rect[2:] == shown.source_rect[2:]
    maps = s.maps_of(s.material_of(obj))
    assert maps["normal"].size[0] < maps["basecolor"].size[0]


@pytest.mark.parametrize(("least", "is_kept"), [(0, True), (100, False)])
def test_alpha_counts_more_where_it_is_faint(least, is_kept):
    assert (scale_of(see_through(flat(), with_logo(flat(value=(least,)), 1, least + 1))) == 1) == is_kept


@pytest.mark.parametrize(("alpha", "is_kept"), [(1, True), (0, False)])
def test_nearly_clear_texels_keep_their_detail(alpha, is_kept):
    assert (scale_of(see_through(s.noise(256), flat(value=(alpha,)))) == 1) == is_kept


def test_an_alpha_edge_is_detail():
    assert scale_of(see_through(flat(), with_logo(flat(value=(255,)), 20))) == 1


@pytest.mark.parametrize(("cutoff", "is_kept"), [(0.5, True), (None, False)])
def test_a_cut_off_through_soft_alpha_stays_where_it_is(cutoff, is_kept):
    assert (scale_of(see_through(flat(), ramp(channels=1), cutoff)) == 1) == is_kept


@pytest.mark.parametrize(("steps", "roughness", "is_kept"), [(1, 0.8, False), (1, 0.1, True), (3, 0.8, True)])
def test_normals_count_by_angle_and_more_where_glossy(steps, roughness, is_kept):
    normals = grain(steps, around=(128, 128, 255), channels=slice(2))
    assert (scale_of(with_input("Normal", normals, Roughness=roughness)) == 1) == is_kept


def test_the_last_bit_of_a_normal_does_not_count_even_on_a_mirror():
    normals = with_logo(flat(value=(128, 128, 255)), 1, (129, 128, 255))
    assert scale_of(with_input("Normal", normals, Roughness=0.0)) < 1


@pytest.mark.parametrize(("least", "is_kept"), [(20, True), (150, False)])
def test_a_roughness_map_says_where_normals_are_glossy(least, is_kept):
    shader = s.Shader("Tested")
    normals = shader.normal_map(grain(1, around=(128, 128, 255), channels=slice(2)))
    assert (scale_of(shader.set(Normal=normals, Roughness=shader.data(ramp(low=least)))) == 1) == is_kept


@pytest.mark.parametrize(
    ("socket", "around", "is_kept"),
    [("Roughness", 10, True), ("Roughness", 200, False), ("Metallic", 250, True), ("Metallic", 128, False)],
)
def test_values_count_by_what_they_do_to_the_look(socket, around, is_kept):
    assert (scale_of(with_input(socket, grain(1, around=(around,) * 3))) == 1) == is_kept


@pytest.mark.parametrize(("strength", "is_kept"), [(1, False), (30, True)])
def test_emission_counts_as_it_is_scaled(strength, is_kept):
    shader = s.Shader("Tested")
    material = shader.set(Emission_Color=shader.texture(grain(1, around=(30,) * 3)), Emission_Strength=strength)
    assert (scale_of(material) == 1) == is_kept


@pytest.mark.parametrize(("pixels", "is_kept"), [(ramp(), True), (flat(), False)], ids=["soft", "flat"])
def test_what_live_nodes_may_magnify_shrinks_only_if_it_is_flat(pixels, is_kept):
    shader = s.Shader("Tested")
    live = shader.math("MULTIPLY", shader.data(pixels), shader.node("LayerWeight"))
    assert (scale_of(shader.set(Roughness=live)) == 1) == is_kept


@pytest.mark.parametrize("side", [64, 512])
def test_a_steep_function_of_soft_texels_is_judged_by_its_result(side):
    shader = s.Shader("Tested")
    assert scale_of(shader.set(Base_Color=shader.math("GREATER_THAN", shader.data(s.waves(side, channels=1))))) == 1


@pytest.mark.parametrize(("interpolation", "is_kept"), [("Linear", False), ("Cubic", True), ("Closest", True)])
def test_filtering_decides_what_may_be_resampled(interpolation, is_kept):
    pixels = flat() if interpolation == "Closest" else with_logo(flat(value=(128,) * 3), 1, 133)
    assert (scale_of(s.textured("Tested", pixels, interpolation=interpolation)) == 1) == is_kept


@pytest.mark.parametrize(("side", "is_kept"), [(64, True), (72, False)])
def test_small_sources_are_not_worth_measuring(side, is_kept):
    assert (scale_of(s.textured("Tested", flat(side))) == 1) == is_kept


def test_the_lesser_of_a_scale_and_the_content_counts():
    s.quad(s.textured("Tested", ramp(512)))

    def scale_with(scale):
        return scale_in(s.analyze(**LAID_OUT, materials={"Tested": {"scale": scale}}))

    needed = scale_with(1)
    assert (scale_with(0.5), scale_with(needed / 2), scale_with(2)) == (needed, needed / 2, 2)


def test_shrinking_takes_from_soft_regions_last():
    s.quad(s.textured("Tested", ramp(512)))
    s.quad(s.textured("Photo", s.noise(512)))
    shrunk = s.analyze(max_size="256", overflow="SHRINK")
    assert scale_in(shrunk) == scale_in(s.analyze(**LAID_OUT)) < scale_in(shrunk, "Photo") < 0.5


@pytest.mark.parametrize("padding", [-1, 1, 5, 40])
def test_padding_is_in_the_texels_of_the_page(padding):
    obj, report = beside_a_photograph(flat(), padding=padding)
    (region,) = [region for region in report.pages[0].regions if region.materials == ["Tested"]]
    assert region.padding == (2 if padding < 0 else padding)
    assert 2 * region.padding <= region.rect[2] < 256
    x, y, width, height = np.array(region.rect) + np.array([-1, -1, 2, 2]) * region.padding
    pixels = read_pixels(s.maps_of(s.material_of(obj))["basecolor"])[::-1]
    assert (pixels[y : y + height, x : x + width, :3] == (200, 120, 60)).all()


def rough_photographs(*roughnesses):
    for seed, pixels in enumerate(roughnesses):
        shader = s.Shader(f"Rough{seed}")
        material = shader.set(Base_Color=shader.texture(s.noise(256, seed=seed)), Roughness=shader.data(pixels))
        obj = s.quad(material, (0.02, 0.03, 0.95, 0.9))
    return obj


@pytest.mark.parametrize(
    ("second", "padding", "reduction"), [(flat(), 2, 4), (flat(), 1, 2), (with_logo(flat()), 2, 1)]
)
def test_a_map_is_as_small_as_its_finest_region_and_its_padding_allow(second, padding, reduction):
    obj = rough_photographs(ramp(), second)
    s.merge_alike(page_shape="POWER_OF_TWO", padding=padding)
    maps = s.maps_of(s.material_of(obj))
    assert maps["basecolor"].size[0] == reduction * maps["orm"].size[0]


def test_a_flat_map_is_no_reason_to_keep_a_material_apart():
    shader = s.Shader("Tested")
    s.quad(shader.set(Base_Color=shader.texture(s.noise(128)), Normal=shader.normal_map(flat(128, (140, 128, 254)))))
    s.quad(s.textured("Photo", s.noise(1024)))
    assert (s.analyze().after.materials, s.analyze(detail="EXACT").after.materials) == (1, 2)


def test_a_soft_base_color_is_smaller_than_a_fine_normal_map():
    for seed in range(2):
        shader = s.Shader()
        obj = s.quad(shader.set(Base_Color=shader.texture(ramp()), Normal=shader.normal_map(s.noise(256, seed=seed))))
    s.merge_alike(page_shape="POWER_OF_TWO")
    maps = s.maps_of(s.material_of(obj))
    assert maps["normal"].size[0] == 4 * maps["basecolor"].size[0]


def test_each_map_of_a_converted_material_keeps_its_size():
    shader, colors = s.Shader("Tested"), s.noise(32)
    diffuse = shader.node("BsdfDiffuse", {"Color": shader.texture(colors), "Normal": shader.normal_map(s.bumps(256))})
    obj = s.quad(shader.surface(diffuse), (0, 0, 3, 3))
    s.quad(s.plain()), s.quad(s.plain())
    report = s.merge(target="UNITY", tiling="LEAVE_OUT")
    assert [material.name for material in report.materials if material.is_converted] == ["Tested"]
    maps, files = s.maps_of(s.material_of(obj)), s.files_below("atlas")
    assert np.array_equal(read_pixels(maps["basecolor"])[..., :3], colors)
    assert tuple(maps["normal"].size) == (256, 256)
    w.rebuild()
    assert s.files_below("atlas") == files


def filtered(pixels, uvs):
    """What a GPU shows of sRGB texels, as it is perceived."""
    values = color.decode(pixels[..., :3], is_srgb=True)
    x, y = (uvs * pixels.shape[1::-1] - 0.5).T
    return color.perceived(
        sum(
            values[row.astype(int) % len(values), column.astype(int) % values.shape[1]]
            * ((1 - abs(x - column)) * (1 - abs(y - row)))[:, None]
            for column in (np.floor(x), np.floor(x) + 1)
            for row in (np.floor(y), np.floor(y) + 1)
        )
    )


def painted_at_random(random, width, height):
    """Soft waves, and patches with hard edges, most of them faint."""
    y, x = np.mgrid[:height, :width, :1][:2]
    values = random.uniform(20, 235, 3) + random.normal(0, random.choice([0, 0.5]), (height, width, 3))
    for length in random.uniform(4, 120, 3):
        turn, depth = random.uniform(0, 6), random.uniform(0, 0.3 * length, 3) * random.random()
        values = values + depth * np.sin((x * np.cos(turn) + y * np.sin(turn)) / length + turn)
    for left, bottom, side in random.integers(1, (width, height, 40), (4, 3)):
        values[bottom : bottom + side, left : left + side] += random.choice([2, 4, 8, 16, 120]) * random.choice([-1, 1])
    return values.round().clip(0, 255).astype(np.uint8)


def as_baked(random, pixels, corners):
    """Each island has a tint of its own and a thin margin, on a background of noise."""
    baked = s.noise(*pixels.shape[1::-1])
    for triangle in corners * pixels.shape[1::-1]:
        pen = ImageDraw.Draw(island := Image.new("1", pixels.shape[1::-1]))
        pen.polygon(list(map(tuple, triangle)), 1)
        pen.line(list(map(tuple, triangle[[0, 1, 2, 0, 1]])), 1, 9, "curve")
        baked[np.array(island)] = pixels[np.array(island)] // 2 + random.integers(0, 128, 3)
    return baked


@pytest.mark.parametrize(("seed", "is_baked"), [(0, False), (1, False), (14, False), (1, True), (22, True)])
def test_every_uv_samples_what_it_did(seed, is_baked):
    random, cases = np.random.default_rng(seed), []
    for _ in range(10):
        pixels = painted_at_random(random, *random.integers(150, 330, 2))
        centers = random.uniform(0.2, 0.8, (random.integers(1, 5), 1, 2))
        corners = centers + random.uniform(-0.19, 0.19, (len(centers), 3, 2))
        pixels = as_baked(random, pixels, corners) if is_baked else pixels
        shader, faces = s.Shader(), np.arange(corners.size // 2).reshape(-1, 3)
        fine = {"Normal": shader.normal_map(s.noise(*pixels.shape[1::-1]))} if seed % 2 else {}
        material = shader.set(Base_Color=shader.texture(pixels), **fine)
        points = np.c_[corners.reshape(-1, 2), np.zeros(faces.size)]
        obj = s.add_object(material.name, points, faces, corners, [material])
        cases.append((obj, material.name, pixels, corners))
    report = s.merge(page_shape="POWER_OF_TWO", atlas_per="OBJECT")
    assert any(material.is_stored_smaller for material in report.materials)
    for obj, name, pixels, corners in cases:
        weights = random.dirichlet([0.4] * 3, 4000)  # Many lie at the edges.
        atlas = read_pixels(s.maps_of(s.material_of(obj))["basecolor"])
        before, after = ((weights @ own.reshape(-1, 3, 2)).reshape(-1, 2) for own in (corners, s.uvs_of(obj)))
        assert np.abs(filtered(atlas, after) - filtered(pixels, before)).max() <= VISIBLE_ERROR, name


def test_a_coarse_texel_that_only_touches_an_island_takes_after_it():
    weights = np.array([[1, 1e-12]], np.float32)
    assert averages(np.array([[[0.5, 0]]], np.float32), weights).tolist() == [[[0.5, 0.5]]]


def counted(monkeypatch, owner, name, key=lambda *arguments: None):
    calls, real = Counter(), getattr(owner, name)

    def counting(*arguments):
        calls[key(*arguments)] += 1
        return real(*arguments)

    monkeypatch.setattr(owner, name, counting)
    return calls


@pytest.mark.parametrize(("side", "fine_columns", "analyses"), [(256, 180, 0), (256, 80, 1), (128, 128, 1)])
def test_a_probe_spares_photographs_the_analysis(monkeypatch, side, fine_columns, analyses):
    calls, pixels = counted(monkeypatch, analysis, "coarsest_levels"), flat(side)
    pixels[:, :fine_columns] = s.noise(fine_columns, side)
    assert scale_of(s.textured("Tested", pixels)) == 1
    assert calls.total() == analyses


@pytest.mark.parametrize(("repeats", "is_measured"), [(20, False), (4, True)])
def test_a_grid_of_many_repeats_is_not_measured(monkeypatch, repeats, is_measured):
    calls, shader = counted(monkeypatch, measuring, "_measured"), s.Shader("Tested")
    normals = shader.normal_map(s.bumps(128), shader.mapping(Scale=(repeats, repeats, 1)))
    s.quad(shader.set(Base_Color=shader.texture(flat(512)), Normal=normals))
    s.analyze(**LAID_OUT)
    assert bool(calls) == is_measured


def test_a_few_repeats_of_a_small_texture_are_measured():
    assert scale_of(s.textured("Tested", flat(32)), (0, 0, 8, 8), tiling="REPEAT") < 1


@decodes_files
def test_nothing_is_decoded_or_measured_twice_when_planning_starts_again(monkeypatch):
    decoded = counted(monkeypatch, image_files, "decode", lambda path, *_: path)
    measured = counted(monkeypatch, analysis, "coarsest_levels")
    for name, pixels in (("Tested", ramp()), ("Other", s.waves(256)), ("Broken", s.noise(256))):
        s.quad(s.textured(name, pixels))
    broken = w.source_of("Broken")
    broken.write_bytes(broken.read_bytes()[:5000])
    report = s.merge(**LAID_OUT)
    assert [entry.name for entry in report.left_out] == ["Broken"]
    assert scale_in(report) < 1
    assert measured.total() == 2
    assert decoded[str(w.source_of("Tested"))] == 1


@decodes_files
@pytest.mark.parametrize(
    ("suffix", "fine_columns", "is_decoded"), [(".png", 320, False), (".jpg", 1024, False), (".png", 100, True)]
)
def test_a_large_photograph_is_known_by_its_first_rows(monkeypatch, suffix, fine_columns, is_decoded):
    whole, pixels = counted(monkeypatch, image_files, "decode", lambda path, name, rows=0: rows == 0), s.noise(1024)
    pixels[-80:, fine_columns:] = 128
    s.quad(s.textured("Tested", bpy.data.images.load(str(s.save_pixels("photo" + suffix, pixels)))))
    assert scale_in(s.analyze(**LAID_OUT)) == 1
    assert (whole[False], whole[True]) == (1, is_decoded)


def test_a_large_file_with_little_in_it_is_not_judged_by_its_first_rows():
    pixels = flat(1024)
    pixels[-64:] = s.noise(1024, 64)
    s.quads(s.textured("Tested", pixels), [(0, 0, 1, 0.5), (0, 0.94, 1, 1)])
    assert s.analyze(**LAID_OUT).materials[0].is_stored_smaller


def assert_rebuild_is_refused():
    files, state = s.files_below("atlas"), s.scene_state()
    with pytest.raises(AtlasError, match=r"finer detail.*Merge again"):
        w.rebuild()
    assert (s.files_below("atlas"), s.scene_state()) == (files, state)


def test_rebuild_takes_other_soft_texels_and_refuses_new_detail():
    obj, _ = beside_a_photograph(ramp())
    files = s.files_below("atlas")
    w.rebuild()
    assert s.files_below("atlas") == files
    s.save_pixels(w.source_of("Tested"), flat(512))
    w.rebuild()
    assert s.texel(obj, "basecolor")[:3] == [200, 120, 60]
    s.save_pixels(w.source_of("Tested"), with_logo(ramp()))
    assert_rebuild_is_refused()


@pytest.mark.parametrize("roughness", [ramp(), s.noise(64)], ids=["soft", "small"])
def test_rebuild_refuses_new_detail_in_a_smaller_map(roughness):
    shader = s.Shader("Tested")
    shader.set(Roughness=shader.node("SeparateColor", {"Color": shader.data(roughness)}))
    obj = s.quad(shader.set(Base_Color=shader.texture(s.noise(256))))
    source = w.source_of("Tested")
    s.merge(page_shape="POWER_OF_TWO", padding=4, max_size="1024")
    maps, files = s.maps_of(s.material_of(obj)), s.files_below("atlas")
    assert maps["orm"].size[0] < maps["basecolor"].size[0]
    w.rebuild()
    assert s.files_below("atlas") == files
    s.save_pixels(source, with_logo(ramp()))
    assert_rebuild_is_refused()


def test_rebuild_minds_no_detail_that_faces_do_not_read():
    obj = s.quad(s.textured("Tested", flat()), (0.5, 0.5, 1, 1))
    s.quad(s.plain())
    assert scale_in(s.merge(**LAID_OUT)) < 1
    s.save_pixels(w.source_of("Tested"), with_logo(flat(value=(9, 99, 199)), 20))
    w.rebuild()
    assert s.texel(obj, "basecolor")[:3] == [9, 99, 199]


@pytest.mark.parametrize(
    "values", [{"materials": {"Tested": {"scale": 0.02}}}, {"max_size": "32", "overflow": "SHRINK"}]
)
def test_rebuild_takes_new_detail_where_the_user_asked_for_less(values):
    obj, _ = beside_a_photograph(s.waves(256), **values)
    s.save_pixels(w.source_of("Tested"), grain(100, channels=0))
    w.rebuild()
    assert s.texel(obj, "basecolor")[1:3] == [128, 128]
