import io

import numpy as np
import pytest
from PIL import Image

from atlas_addon.formats.png import write_png


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 5, 2), (700, 900, 3), (1100, 300, 4)])
@pytest.mark.parametrize("is_download", [False, True])
def test_pillow_reads_back_every_byte(shape, is_download, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    pixels[: shape[0] // 2] = 7
    pixels[shape[0] // 4 :] = pixels[shape[0] // 4 :].cumsum(axis=0).cumsum(axis=1) // 128
    write_png(tmp_path / "a.png", pixels, is_download)
    Image.open(tmp_path / "a.png").verify()
    assert np.array_equal(np.array(Image.open(tmp_path / "a.png")).reshape(shape), pixels[::-1])


@pytest.mark.parametrize("is_download", [False, True])
def test_16_bits(is_download, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 65536, (9, 7, 1), np.uint16)
    write_png(tmp_path / "a.png", pixels, is_download)
    assert np.array_equal(np.array(Image.open(tmp_path / "a.png")), pixels[::-1, :, 0])


def picture(kind):
    random = np.random.default_rng(0)
    palette = random.integers(0, 256, (12, 3), np.uint8)
    if kind == "photograph":
        coarse = Image.fromarray(random.integers(0, 256, (32, 32, 3), np.uint8)).resize((1024, 1024), Image.BICUBIC)
        return np.clip(np.array(coarse) + random.normal(0, 3, (1024, 1024, 1)), 0, 255).astype(np.uint8)
    if kind == "pixel art":
        return palette[random.integers(0, 12, (512, 512))]
    if kind == "tiles":
        tiles = palette[random.integers(0, 12, (6, 16, 16))]
        return tiles[random.integers(0, 6, (32, 32))].transpose(0, 2, 1, 3, 4).reshape(512, 512, 3)
    y, x = np.indices((1024, 1024))
    return palette[(np.hypot(x - 400, y - 300) // 90 + x // 300).astype(int) % 12]


@pytest.mark.parametrize(("kind", "allowed"), [("photograph", 1.25), ("pixel art", 2), ("tiles", 2), ("flat art", 2)])
def test_files_are_not_much_larger_than_pillows(kind, allowed, tmp_path):
    write_png(tmp_path / "a.png", picture(kind))
    Image.fromarray(picture(kind)[::-1]).save(reference := io.BytesIO(), "PNG")
    assert (tmp_path / "a.png").stat().st_size <= allowed * reference.tell()
    write_png(tmp_path / "a.png", picture(kind), is_download=True)
    assert (tmp_path / "a.png").stat().st_size <= 1.1 * reference.tell()
    assert np.array_equal(np.array(Image.open(tmp_path / "a.png")), picture(kind)[::-1])
