"""What ends up on the pages."""

import itertools
import json
from pathlib import Path

import numpy as np
import pytest
import sheet_readers as r
import support as s
from PIL import Image

from atlas_addon.core.paint.gutters import bleed
from atlas_addon.core.sprites.sequences import numbered_sequences
from atlas_addon.formats.png import write_png
from benchmarks.sprite_inputs import write_sprites

pytestmark = pytest.mark.usefixtures("blank")


@pytest.mark.parametrize("packer", ["auto", "shelf", "maxrects"])
@pytest.mark.parametrize("padding", [0, 3])
def test_padding_repeats_each_edge_and_overlaps_nothing(packer, padding):
    write_sprites(Path("art"), 40, seed=padding)
    report = r.pack(packer=packer, padding=padding, max_size="256", power_of_two=True)
    frames = r.assert_rebuilds({p.relative_to("art").as_posix()[:-4]: r.rgba(p) for p in Path("art").rglob("*.png")})
    assert len(frames) == 40
    for page in report.sheet.pages:
        assert {page.width, page.height} <= {16, 32, 64, 128, 256}
        pixels, uses = r.rgba(f"out/{page.image}"), np.zeros((page.height, page.width), int)
        for x, y, w, h in {frame.rect for frame in page.frames}:
            padded = np.s_[y - padding : y + h + padding, x - padding : x + w + padding]
            uses[padded] += 1
            extruded = np.pad(pixels[y : y + h, x : x + w], [(padding,) * 2] * 2 + [(0, 0)], "edge")
            assert np.array_equal(pixels[padded], extruded)
        assert uses.max() == 1
        assert not pixels[uses == 0, 3].any()


@pytest.mark.parametrize("scale", [1, 0.5])
def test_a_white_disc_on_transparent_black_trimmed_and_halved_has_no_dark_rim(scale):
    alpha = np.pad(s.disc(40), ((6, 18), (14, 10), (0, 0)))
    disc = np.dstack([(alpha > 0).repeat(3, 2) * np.uint8(255), alpha])
    s.save_pixels("art/disc.png", disc[::-1])
    r.pack(trim=True, scale=scale)
    frame = r.read()[0]["disc"]
    assert frame.rect[2] <= 40 * scale
    # A GPU averages color whatever its alpha, so even hidden texels must be white.
    assert r.rgba("out/sheet.png")[..., :3].min() == 255
    expected = alpha[..., 0] if scale == 1 else alpha.reshape(32, 2, 32, 2).mean(axis=(1, 3))
    assert np.abs(frame.rebuilt()[..., 3] - expected.astype(float)).max() <= (0 if scale == 1 else 0.51)


def test_hidden_texels_take_the_color_next_to_them():
    pixels = np.zeros((9, 16, 4), np.uint8)
    pixels[4, 2], pixels[4, 13] = (255, 0, 0, 255), (0, 0, 255, 9)
    s.save_pixels("art/dots.png", pixels)
    s.save_pixels("art/green.png", s.solid((0, 255, 0)))
    r.pack(padding=0)
    x, y, w, h = r.read()[0]["dots"].rect
    stored = r.rgba("out/sheet.png")[y : y + h, x : x + w, :3]
    assert (stored[:, :6] == (255, 0, 0)).all()
    assert (stored[:, 10:] == (0, 0, 255)).all()


def test_a_lone_texel_colors_its_whole_sprite_wherever_it_lies():
    for x, y in itertools.product(range(8), range(9)):
        pixels = np.zeros((9, 8), np.uint32)
        pixels[y, x] = 7
        bleed(pixels, pixels > 0)
        assert (pixels == 7).all()


def test_sprites_that_look_the_same_are_stored_once():
    first = r.draw("first", 12, 12, (1, 2, 3, 4))
    sprites = {"first": first, "cleaned": r.visible(first), "moved": np.roll(first, 2, axis=1)}
    sprites |= {"wide": s.solid((9, 9, 9, 255))[:2], "tall": s.solid((9, 9, 9, 255))[:, :2]}
    for name, pixels in sprites.items():
        s.save_pixels(f"art/{name}.png", pixels[::-1])
    for trim, stored in ((False, 4), (True, 3)):
        r.pack(trim=trim)
        assert len({tuple(frame.rect) for frame in r.assert_rebuilds(sprites).values()}) == stored


def test_a_sprite_as_large_as_the_page_fits_and_a_larger_one_fits_once_trimmed():
    sprites = {"full": r.draw("full", 50, 30), "loose": r.draw("loose", 90, 90, (40, 40, 40, 40))}
    report = r.pack(max_size="50x30", trim=True)
    r.assert_rebuilds(sprites)
    assert [page.image for page in report.sheet.pages] == ["sheet.png", "sheet_1.png"]


def test_an_animation_stays_on_one_page_even_where_that_takes_more_pages():
    for seed, (name, number) in enumerate(itertools.product("abcd", range(3))):
        r.draw(f"{name}_{number}", 16, 16 - number, seed=seed)
    report = r.pack(max_size="40")
    pages = sorted("".join(frame.name[0] for frame in page.frames) for page in report.sheet.pages)
    assert pages == ["aaa", "bbb", "ccc", "ddd"]


def test_pixel_art_scales_without_blending_and_marks_scale_along():
    pixels = r.draw("hero", 8, 6, (1, 1, 0, 0))
    marks = {"origin": [4, 6], "boxes": {"hit": {"x": 1, "y": 2, "w": 3, "h": 4}}, "borders": {"left": 2}}
    Path("art/sprites.json").write_text(json.dumps({"frames": {"hero": marks}}))
    r.pack(scale=3, pixel_art=True)
    frame = r.assert_rebuilds({"hero": pixels.repeat(3, 0).repeat(3, 1)})["hero"]
    assert (frame.origin, frame.boxes, frame.borders) == ([12, 18], {"hit": [3, 6, 9, 12]}, [6, 0, 0, 0])


def test_every_kind_of_image_file_is_read_exactly():
    Path("art").mkdir()
    color = Image.fromarray(s.noise(9, 7, channels=4))
    opaque = color.convert("RGB")
    for name, image in {"a.tga": color, "b.tif": color, "c.bmp": opaque, "upper.PNG": color}.items():
        image.save(f"art/{name}")
    for mode in ("L", "LA", "RGB", "1"):
        color.convert(mode).save(f"art/mode_{mode}_.png")
    color.quantize(16).save("art/palette.png")
    opaque.save("art/keyed.png", transparency=opaque.getpixel((1, 1)))
    color.save("art/d.webp", lossless=True, exact=True)
    Image.fromarray(s.solid((200, 100, 50))).save("art/e.jpg")
    sprites = {path.stem: r.rgba(path) for path in Path("art").iterdir()}
    write_png(Path("art/deep.png"), np.array(color)[::-1].astype(np.uint16) * 257)
    report = r.pack()
    r.assert_rebuilds(sprites | {"deep": np.array(color)})
    assert report.notes == [f'"{Path("art/deep.png").resolve()}" was reduced to 8 bits a channel']


def test_the_same_input_gives_the_same_bytes():
    write_sprites(Path("art"), 30, seed=1)
    for folder in ("one", "two"):
        assert s.atlas_command("sprites", "art", "-o", f"{folder}/", *(f"--format={f}" for f in r.EVERY_FORMAT)).stdout
    one, two = ({p.relative_to(f): data for p, data in s.files_below(f).items()} for f in ("one", "two"))
    assert one == two
    assert len(one) > 35


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ("walk_10 walk_2 walk_1 idle", {"walk": "walk_1 walk_2 walk_10"}),
        ("a/walk02 a/walk01 b/walk01", {"a/walk": "a/walk01 a/walk02"}),
        ("run/0010 run/0009", {"run": "run/0009 run/0010"}),
        ("2 1", {"default": "1 2"}),
        ("p1_hit-2 p1_hit-1 p2_hit(2) p2_hit(1)", {"p1_hit": "p1_hit-1 p1_hit-2", "p2_hit": "p2_hit(1) p2_hit(2)"}),
        ("ship1_red ship2_red", {}),
    ],
)
def test_numbered_names_become_animations(names, expected):
    assert numbered_sequences(names.split()) == {name: tuple(frames.split()) for name, frames in expected.items()}
