"""Files are written and searched in pieces, whose size must not matter."""

import numpy as np
import plain_support as p
import pytest
from PIL import Image

from atlas_addon.formats import blend_search, png


@pytest.mark.parametrize("size", ["_STRIP_BYTES", "_SAMPLE_BYTES", "_ZLIB_BUFFER"])
def test_a_png_has_the_same_pixels_from_small_pieces(size, tmp_path, monkeypatch):
    monkeypatch.setattr(png, size, 300)
    png.write_png(tmp_path / "a.png", pixels := p.noise(40))
    with Image.open(tmp_path / "a.png") as image:
        assert np.array_equal(image, pixels[::-1])


@pytest.mark.parametrize("chunk_bytes", [3, 20, 1000])
def test_a_path_is_found_where_two_chunks_meet(chunk_bytes, tmp_path, monkeypatch):
    monkeypatch.setattr(blend_search, "_CHUNK_BYTES", chunk_bytes)
    (blend := tmp_path / "a.blend").write_bytes(b"BLENDER\0//textures/atlas.png\0")
    assert blend_search.may_show(blend, tmp_path.resolve() / "textures/atlas.png")
    assert not blend_search.may_show(blend, tmp_path.resolve() / "atlas.png")
