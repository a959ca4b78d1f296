"""Arrays from a folder of PBR sets, their files, and the manifest."""

import json
import shutil
import struct
import tracemalloc
from pathlib import Path, PurePosixPath

import numpy as np
import pytest
import support as s
from array_support import build_sets, dds_levels, indices, layers, manifest, slice_of
from PIL import Image, PngImagePlugin
from support import bumps, files_below, noise, save_pixels, solid, waves

from atlas_addon.core.errors import AtlasError, CannotMergeError
from atlas_addon.core.texture_arrays import catalog, contact_sheet
from atlas_addon.core.texture_arrays.set_names import read_name

pytestmark = pytest.mark.usefixtures("blank")
RED, GREEN, BLUE = (solid(color) for color in ((255, 0, 0), (0, 255, 0), (0, 0, 255)))


@pytest.mark.parametrize(
    ("path", "name", "kind"),
    [
        ("Bricks076_1K-JPG_NormalDX.jpg", "Bricks076_1K-JPG", "normal_y_down"),
        ("aerial_rocks_02_nor_gl_4k.exr", "aerial_rocks_02", "normal"),
        ("T_Wall_Base_Color.tga", "T_Wall", "basecolor"),
        ("helmet_metallicRoughness.png", "helmet", "metallic_roughness"),
        ("rusty metal-ambient-occlusion.png", "rusty metal", "occlusion"),
        ("sand/Albedo.png", "sand", "basecolor"),
        ("roughness.png", "folder", "roughness"),
        ("tile_1024.png", "tile_1024", None),
    ],
)
def test_usual_suffixes(path, name, kind):
    assert read_name(PurePosixPath(path), "folder")[1:3] == (name, kind)


def test_each_map_reaches_its_channel():
    color, (rough, metal, ao, opacity, height) = noise(8), (noise(8, seed=n, channels=1) for n in range(5))
    report = build_sets(
        {
            "rock_albedo.png": color,
            "rock_normal.png": bumps(8),
            "rock_roughness.png": rough,
            "rock_metallic.png": metal,
            "rock_ao.png": ao,
            "rock_specular.png": ao,
            "moss/color.png": GREEN,
            "moss/opacity.png": opacity,
            "moss/normal_dx.png": bumps(8),
            "moss/gloss.png": rough,
            "moss/height.png": height,
            "lava_emissive.png": RED,
            "lava_arm.png": color,
        }
    )
    assert indices() == {"lava": 1, "moss": 2, "rock": 3}
    assert np.array_equal(slice_of("rock")[..., :3], color)
    assert np.array_equal(slice_of("rock", "orm")[..., :3], np.dstack([ao, rough, metal]))
    assert np.array_equal(slice_of("rock", "normal")[..., :3], bumps(8))
    assert np.array_equal(slice_of("moss", "normal")[..., 1], 255 - bumps(8)[..., 1])
    assert np.array_equal(slice_of("moss", "orm")[..., 1:2], 255 - rough)
    assert np.array_equal(slice_of("moss")[..., 3:], opacity)
    assert np.array_equal(slice_of("moss", "height")[..., :1], height)
    assert np.array_equal(slice_of("lava", "emission")[..., :3], RED)
    assert np.array_equal(slice_of("lava", "orm")[..., :3], color)
    assert 'Not used: "rock_specular.png"' in report.text()


def test_mips_average_light_and_keep_normals_of_unit_length():
    checker = (np.indices((8, 8)).sum(axis=0) % 2)[..., None].astype(np.uint8)
    tilted = np.where(checker, (218, 128, 218), (37, 128, 218)).astype(np.uint8)
    hidden_red = np.where(checker, (255, 0, 0, 0), (0, 255, 0, 255)).astype(np.uint8)
    build_sets(
        {"a_color.png": checker * 255, "a_rough.png": checker * 255, "a_normal.png": tilted, "b.png": hidden_red}
    )
    color, normal, orm = (dds_levels(f"out/kit_{name}.dds") for name in ("basecolor", "normal", "orm"))
    for level in (1, 2, 3):
        assert np.abs(color[1][level] - np.array([188, 188, 188, 255])).max() <= 1
        assert np.abs(orm[1][level][..., 1] - 127.5).max() < 1
        assert np.abs(normal[1][level] - np.array([128, 128, 255, 255])).max() <= 1
        assert np.abs(color[2][level] - np.array([0, 255, 0, 128])).max() <= 1


@pytest.mark.parametrize(("wrap", "expected"), [("REPEAT", 191), ("EXTEND", 255)])
def test_resampling_wraps_at_the_edges(wrap, expected):
    stripe = np.zeros((4, 4, 1), np.uint8)
    stripe[:, 0] = 255
    build_sets({"a_roughness.png": stripe}, size="8", wrap=wrap)
    assert slice_of("a", "orm")[0, 0, 1] == expected


def test_the_grid_and_its_sidecars_hold_the_layers_in_order(monkeypatch):
    monkeypatch.setattr(catalog, "MAX_PAGE_SIDE", 40)
    build_sets({f"s{number}.png": noise(8, seed=number) for number in range(4)})
    cells = np.array(Image.open("out/kit_basecolor.png")).reshape(3, 8, 2, 8, 3).transpose(0, 2, 1, 3, 4)
    assert np.array_equal(cells.reshape(6, 8, 8, 3)[:5, ::-1], np.array(layers("basecolor"))[..., :3])
    assert "slices/horizontal=2\nslices/vertical=3\n" in Path("out/kit_basecolor.png.import").read_text()
    assert "flipbookRows: 3\n  flipbookColumns: 2\n" in Path("out/kit_basecolor.png.meta").read_text()
    assert "sRGBTexture: 0" in Path("out/kit_normal.png.meta").read_text()


def test_a_sidecar_that_the_engine_rewrote_keeps_its_id_and_choices():
    build_sets({"a.png": RED})
    meta, sidecar = Path("out/kit_basecolor.png.meta"), Path("out/kit_basecolor.png.import")
    meta.write_text(meta.read_text().replace("aniso: 1", "aniso: 8"))
    sidecar.write_text(sidecar.read_text().replace("[remap]", '[remap]\nuid="uid://b1"'))
    build_sets({"b.png": GREEN})
    build_sets({"c.png": BLUE}, wrap="MIRROR")
    assert all(line in meta.read_text() for line in ("aniso: 8", "flipbookRows: 4", "wrapU: 2"))
    assert all(line in sidecar.read_text() for line in ("uid://b1", "slices/vertical=4"))


def test_the_contact_sheet_shows_each_slice_beside_its_own_label():
    build_sets({"a.png": RED, "b.png": GREEN})
    rows = np.array(Image.open("out/kit_sheet.png"))[contact_sheet.HEADER_PX :].reshape(3, 68, -1, 3)
    assert rows[:, 32, contact_sheet.LABEL_PX + 32].tolist() == [[128, 128, 128], [255, 0, 0], [0, 255, 0]]
    assert len({row[:26, : contact_sheet.LABEL_PX].tobytes() for row in rows}) == 3


def test_the_report_counts_the_bytes_that_ship():
    cost = build_sets({"a.png": waves(16)}).costs[0]
    assert cost.raw_bytes == Path("out/kit_basecolor.dds").stat().st_size - 148
    assert (cost.compression, cost.compressed_bytes) == ("BC1", 2 * 8 * (16 + 4 + 1 + 1 + 1))


def test_rebuilding_appends_reserves_and_gives_back():
    build_sets({"m.png": RED, "z.png": GREEN})
    Path("sets/z.png").unlink()
    assert '"z"' in build_sets({"a.png": BLUE}).warnings()[0]
    assert indices() == {"m": 1, "z": 2, "a": 3}
    assert manifest()["slices"]["z"]["reserved"]
    assert np.array_equal(slice_of("z"), layers("basecolor")[0])
    build_sets({"z.png": GREEN})
    assert indices() == {"m": 1, "z": 2, "a": 3}
    assert np.array_equal(slice_of("z")[..., :3], GREEN)


def test_indices_survive_any_series_of_changes():
    random, given = np.random.default_rng(7), {}
    for _ in range(8):
        shutil.rmtree("sets", ignore_errors=True)
        chosen = {f"s{n}": solid((n * 20, 0, 0), 4 << n % 2) for n in random.choice(12, 4, replace=False).tolist()}
        build_sets({f"{name}.png": pixels for name, pixels in chosen.items()}, other_sizes="SPLIT")
        places = {name: (entry["array"], entry["index"]) for name, entry in manifest()["slices"].items()}
        assert places.items() >= given.items()
        assert len(set(places.values())) == len(places)
        assert all(np.array_equal(slice_of(name)[..., :3], pixels) for name, pixels in chosen.items())
        given = places


def test_the_order_of_files_does_not_matter(monkeypatch):
    build_sets({f"{name}_{kind}.png": noise(8, seed=ord(name)) for name in "cab" for kind in ("color", "normal")})
    first, listing = files_below("out"), Path.rglob
    shutil.rmtree("out")
    monkeypatch.setattr(Path, "rglob", lambda *arguments: list(listing(*arguments))[::-1])
    build_sets()
    assert files_below("out") == first


def test_outputs_beside_the_sets_are_not_taken_for_sets():
    for _ in range(2):
        build_sets({"a.png": RED}, directory=str(Path("sets").resolve()))
    assert list(manifest("sets/kit.json")["slices"]) == ["a"]


def test_a_manifest_of_version_1_keeps_its_indices_size_and_the_users_own_keys():
    Path("out").mkdir()
    shutil.copy(s.ROOT / "tests/stored/array_manifest_v1.json", "out/kit.json")
    build_sets({"brick.png": RED, "moss.png": GREEN, "asphalt.png": BLUE})
    assert indices() == {"moss": 1, "gravel": 2, "brick": 3, "asphalt": 4}
    assert slice_of("brick").shape == (16, 16, 4)
    assert manifest()["slices"]["moss"].items() >= {"meters_per_tile": 2.5, "footstep": "soft"}.items()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text[:40], "line"),
        (lambda text: text.replace('"atlas_array": 1', '"atlas_array": 2'), "newer version"),
        (lambda text: text.replace('"index": 2', '"index": 1'), '"a" and "b" both have index 1'),
        (lambda text: text.replace('"index": 2', '"index": 0'), 'index of "b"'),
        (lambda text: text.replace('"index": 2', '"index": "2"'), 'index of "b"'),
        (lambda text: text.replace('"b": {', '"a": {'), '"a" is given twice'),
        (lambda text: json.dumps({"name": "something else"}), "atlas_array"),
        (lambda text: "[]", "wrong kind"),
    ],
)
def test_a_damaged_manifest_is_refused_and_kept(change, message):
    build_sets({"a.png": RED, "b.png": GREEN})
    Path("out/kit.json").write_text(change(Path("out/kit.json").read_text()))
    refused(message)


def refused(message, files=None, **values):
    for name, pixels in (files or {}).items():
        save_pixels(Path("sets", name), pixels)
    before = files_below()
    with pytest.raises((AtlasError, CannotMergeError), match=message):
        build_sets(**values)
    assert files_below() == before


def test_another_aspect_ratio_is_refused_stretched_or_cropped():
    wide = noise(16, 8)
    refused(r'"wide.png" is 16x8', {"a.png": RED, "wide.png": wide})
    build_sets(aspect="CROP")
    assert np.array_equal(slice_of("wide")[..., :3], wide[:, 4:12])
    build_sets(aspect="STRETCH")
    assert slice_of("wide").shape == (16, 16, 4)
    assert build_sets(other_sizes="SPLIT", name="split").arrays == 2


def test_a_clashing_color_space_is_refused_converted_or_ignored():
    linear = PngImagePlugin.PngInfo()
    linear.add(b"gAMA", struct.pack(">I", 100_000))
    save_pixels("sets/a_color.png", solid((128, 128, 128)), pnginfo=linear)
    refused('"a_color.png" says that it is linear')
    for how, expected in (("CONVERT", 188), ("IGNORE", 128)):
        build_sets(color_space=how)
        assert slice_of("a")[0, 0, 0] == expected
    Path("sets/a_color.png").unlink()
    refused('"a_rough_srgb.png" says that it is sRGB', {"a_rough_srgb.png": RED})


def test_a_clashing_wrap_is_refused_until_one_is_chosen():
    refused(r"a_color\.png.*sign_color_clamp\.png", {"a_color.png": RED, "sign_color_clamp.png": GREEN})
    build_sets(wrap="EXTEND")
    build_sets()
    assert manifest()["contracts"][0]["wrap"] == ["extend", "extend"]


@pytest.mark.parametrize("rival", ["rock_diffuse.png", "x/rock_normal.png", "x/Rock_albedo.png"])
def test_a_clashing_id_is_refused_or_goes_to_the_first(rival):
    refused(f'"rock_albedo.png" and "{rival}"', {"rock_albedo.png": RED, rival: GREEN})
    assert rival in build_sets(duplicates="FIRST").text()
    assert np.array_equal(slice_of("rock")[..., :3], RED)


def test_too_many_slices_are_refused_or_split():
    refused("257 slices", {f"s{number:03}x.png": solid((number, 0, 0), 4) for number in range(256)})
    build_sets(overflow="SPLIT")
    assert [contract["layers"] for contract in manifest()["contracts"]] == [256, 2]
    assert slice_of("s255x")[0, 0, 0] == 255


def test_too_many_bytes_are_refused_before_any_pixel_is_made():
    tracemalloc.start()
    try:
        refused("2 GB", {f"s{number}.png": RED for number in range(6)}, size="8192", formats={"KTX2"})
        assert tracemalloc.get_traced_memory()[1] < 8 << 20
    finally:
        tracemalloc.stop()


def test_memory_does_not_follow_the_number_of_slices():
    peaks, sizes = [], []
    for count in (4, 24):
        for number in range(count):
            save_pixels(f"sets/s{number}.png", waves(512, seed=number), compress_level=0)
        tracemalloc.start()
        try:
            sizes.append(build_sets(name=f"of{count}").costs[0].raw_bytes)
            peaks.append(tracemalloc.get_traced_memory()[1])
        finally:
            tracemalloc.stop()
    assert peaks[1] - peaks[0] < (sizes[1] - sizes[0]) / 10


def test_a_damaged_image_and_a_file_in_the_way_are_named():
    Path("out").mkdir()
    Path("out/kit_normal.dds").write_text("somebody else's")
    refused(r"kit_normal\.dds.*exists already", {"a.png": RED})
    Path("sets/b.png").write_text("no image")
    refused(r"b\.png.*damaged", name="other")
