"""Source images of every kind give what Blender shows."""

import struct
import zlib
from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s
from PIL import Image

from atlas_addon.formats.png import write_png
from atlas_addon.scene.compat import openimageio
from atlas_addon.scene.images import image_files
from atlas_addon.scene.images.buffers import read_pixels

pytestmark = pytest.mark.usefixtures("blank")


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def raw_png(path, width, height, data, interlace=0, extra=b""):
    header = png_chunk(b"IHDR", struct.pack(">2I5B", width, height, 8, 2, 0, 0, interlace))
    Path(path).write_bytes(
        b"\x89PNG\r\n\x1a\n" + header + extra + png_chunk(b"IDAT", zlib.compress(data)) + png_chunk(b"IEND", b"")
    )


def interlaced(path, pixels):
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]
    rows = [row for x, y, across, down in passes for row in pixels[::-1][y::down, x::across]]
    raw_png(path, *pixels.shape[1::-1], b"".join(b"\0" + row.tobytes() for row in rows), interlace=1)


def with_gamma(path, pixels):
    rows = b"".join(b"\0" + row.tobytes() for row in pixels[::-1])
    raw_png(path, *pixels.shape[1::-1], rows, extra=png_chunk(b"gAMA", struct.pack(">I", 100000)))


def exr(path, pixels):
    image = bpy.data.images.new("exr", *pixels.shape[1::-1], float_buffer=True)
    image.pixels.foreach_set(np.dstack([pixels / 300, np.ones(pixels.shape[:2])]).astype("f").ravel())
    image.file_format = "OPEN_EXR"
    image.save(filepath=str(Path(path).resolve()))
    bpy.data.images.remove(image)


def converted(mode, **options):
    return lambda path, pixels: Image.fromarray(pixels[::-1]).convert(mode).save(path, **options)


FORMATS = {
    "indexed.png": converted("P"),
    "indexed_clear.png": converted("P", transparency=0),
    "gray.png": converted("L"),
    "gray_alpha.png": converted("LA"),
    "keyed.png": lambda path, pixels: converted("RGB", transparency=tuple(pixels[0, 0].tolist()))(path, pixels),
    "gray_keyed.png": converted("L", transparency=128),
    "one_bit.png": converted("1"),
    "deep.png": lambda path, pixels: write_png(Path(path), pixels * np.uint16(257)),
    "interlaced.png": interlaced,
    "gamma.png": with_gamma,
    "gray.jpg": converted("L"),
    "cmyk.jpg": converted("CMYK"),
    "progressive.jpg": converted("RGB", progressive=True),
    "really_a_png.jpg": converted("RGB", format="PNG"),
    "float.exr": exr,
    **{f"plain.{suffix}": s.save_pixels for suffix in ("png", "jpg", "tga", "bmp", "tif", "webp", "dds")},
}


def load(name):
    FORMATS[name](name, s.waves(32, 24, seed=len(name)))
    return bpy.data.images.load(str(Path(name).resolve()))


@pytest.mark.parametrize("is_packed", [False, True])
def test_every_format_merges(is_packed):
    for name in FORMATS:
        source = load(name)
        if is_packed:
            source.pack()
            Path(name).unlink()
        s.quad(s.textured(name, source))
    s.merge_alike(quality=s.FROM_ABOVE._replace(size_px=320))


@pytest.mark.skipif(not openimageio(), reason="This build of Blender has no OpenImageIO module")
def test_the_fast_decoder_gives_blenders_own_bytes():
    checked = []
    for name in FORMATS:
        source, header = load(name), image_files.read_header(Path(name))
        if header.is_plain:
            fast, own = image_files.decode(Path(name), name), read_pixels(source)
            assert np.array_equal(fast[..., [0, 1, 2] if fast.shape[2] > 2 else [0, 0, 0]], own[..., :3]), name
            assert np.array_equal(fast[..., -1] if header.has_alpha else np.full(own.shape[:2], 255), own[..., 3]), name
            checked.append(name)
    assert {"plain.png", "plain.jpg", "plain.webp", "indexed_clear.png", "gray_alpha.png"} <= set(checked)


def test_generated_and_unsaved_paint():
    generated = bpy.data.images.new("Generated", 64, 64)
    generated.generated_type = "COLOR_GRID"
    painted = s.image(s.solid((0, 0, 255), 16))
    painted.pixels.foreach_set(np.tile(np.float32([1, 0, 0, 1]), 256))
    s.quad(s.textured("Generated", generated))
    obj = s.quad(s.textured("Painted", painted))
    s.merge_alike()
    assert s.texel(obj, "basecolor")[:3] == [255, 0, 0]
    assert painted.is_dirty
    assert painted.pixels[:4] == (1, 0, 0, 1)


@pytest.mark.parametrize(
    ("name", "keep"), [("gone.png", None), ("short.png", 0.5), ("empty.png", 0), ("short.jpg", 0.5)]
)
def test_a_missing_or_truncated_file_is_named(name, keep):
    if name == "short.jpg" and not openimageio():
        pytest.skip("Blender itself shows the part of a JPEG that is there")
    path = s.save_pixels(name, s.noise(256, channels=4 if name.endswith("png") else 3))
    broken = s.textured("Broken", bpy.data.images.load(str(path)))
    data = path.read_bytes()
    path.unlink() if keep is None else path.write_bytes(data[: int(len(data) * keep)])
    obj, _, _ = s.quad(broken), s.quad(s.textured()), s.quad(s.plain())
    report = s.merge()
    (entry,) = report.left_out
    assert (entry.name, s.material_of(obj), report.after.materials) == ("Broken", broken, 2)
    assert str(path) in entry.reason
    assert [file.name for file in Path("atlas").glob("[!.]*")] == ["Atlas_basecolor.png"]


def test_a_tiny_png_that_declares_a_huge_size_is_left_out():
    raw_png("huge.png", 60_000, 60_000, b"\0" * 100)
    s.quad(s.textured("Huge", bpy.data.images.load(str(Path("huge.png").resolve()))))
    s.quad(s.textured())
    (entry,) = s.merge().left_out
    assert "huge.png" in entry.reason


def test_paths_are_read_as_blender_reads_them():
    library_material = s.textured("Linked", s.image(s.waves(16, seed=9), name="kit/linked.png"))
    s.nodes_of(library_material, "TexImage")[0].image.filepath_raw = "//linked.png"
    bpy.data.libraries.write(str(Path("sources/kit/library.blend").resolve()), {library_material})
    bpy.ops.wm.read_homefile(use_empty=True)
    s.save_blend()
    with bpy.data.libraries.load(str(Path("sources/kit/library.blend").resolve()), link=True) as (_, linked):
        linked.materials = ["Linked"]
    s.quad(linked.materials[0])
    for name, path in [
        ("a b.png", "//sources/a b.png"),
        ("木目.png", "//sources/木目.png"),
        ("c.png", "//sources\\c.png"),
    ]:
        source = s.image(s.waves(16, seed=len(path)), name=name)
        source.filepath_raw = path
        s.quad(s.textured(name, source))
    s.merge_alike()


def test_each_used_udim_tile_is_a_source():
    for number, side in ((1001, 32), (1002, 64), (1011, 16), (1003, 256)):
        s.save_pixels(f"skin.{number}.png", s.waves(side, seed=number))
    bpy.ops.image.open(filepath=str(Path("skin.1001.png").resolve()), use_udim_detecting=True, relative_path=False)
    (tiled,) = bpy.data.images
    assert len(tiled.tiles) == 4
    tiled.colorspace_settings.name = "sRGB"
    s.quads(s.textured("Skin", tiled), [(0, 0, 1, 1), (1, 0, 2, 1), (0.1, 1.1, 0.9, 1.9), (0.5, 0.2, 1.5, 0.8)])
    s.quad(s.textured())
    report = s.merge_alike(materials=2, left_out=["Skin"])
    assert report.left_out[0].kind == "FACES"
    assert sorted(region.source_rect[2] for region in report.pages[0].regions) == [14, 32, 64, 64]


def test_the_densest_map_sets_the_size():
    shader, normals = s.Shader(), s.bumps(256)
    obj = s.quad(shader.set(Base_Color=shader.texture(s.waves(64)), Normal=shader.normal_map(normals)))
    s.quad(s.textured())
    s.merge_alike(detail="EXACT")
    assert np.array_equal(s.texels_under(obj, "normal")[..., :3], normals)


def test_a_16_bit_normal_map_keeps_its_precision():
    deep = s.bumps(32) * np.uint16(256) + s.noise(32)
    shader = s.Shader()
    obj, _ = s.quad(shader.set(Normal=shader.normal_map(deep))), s.quad(s.textured())
    s.merge_alike()
    assert np.abs(s.texels_under(obj, "normal")[..., :3] * 65535 - deep).max() < 1


def test_other_color_spaces_are_baked():
    s.quad(s.textured("Wide", s.image(s.waves(64), "Display P3")))
    s.quad(s.textured())
    # Its reds are beyond what glTF holds, and would darken the other material's if they shared a map.
    assert s.merge_alike(materials=2).materials[-1].method == "BAKED"
