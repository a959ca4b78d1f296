"""The squeeze keeps what a GPU's filter would have shown."""

import numpy as np
import pytest

from atlas_addon.core.images.color import decode
from atlas_addon.core.paint.light import Encoding
from atlas_addon.core.paint.resample import resample
from atlas_addon.core.paint.spans import Span

SIDE, KEPT, START = 256, 240, 2.0
STEP = 1.03


def squeezed(pixels, is_srgb):
    span = Span(START, STEP, KEPT)
    return resample(pixels, span, span, Encoding(is_srgb))


@pytest.mark.parametrize("is_srgb", [False, True])
@pytest.mark.parametrize("axis", [0, 1])
def test_fine_stripes_keep_their_contrast(is_srgb, axis):
    wave = np.rint(150 + 90 * np.sin(np.arange(SIDE) * 1.3)).astype(np.uint8)
    pixels = np.broadcast_to(wave[:, None, None], (SIDE, SIDE, 3)).swapaxes(0, axis).copy()
    before, after = (decode(one, is_srgb) for one in (pixels, squeezed(pixels, is_srgb)))
    assert after.std() == pytest.approx(before.std(), rel=0.06)  # Plain blending loses 13%.
    assert after.mean() == pytest.approx(before.mean(), abs=0.005)


@pytest.mark.parametrize("is_srgb", [False, True])
def test_flat_areas_keep_their_bytes_and_hard_edges_do_not_wrap_around(is_srgb):
    pixels = np.zeros((SIDE, SIDE, 3), np.uint8)
    pixels[..., 1] = 77
    pixels[:, np.arange(SIDE) // 16 % 2 == 1, 0] = 255
    result = squeezed(pixels, is_srgb)
    nearest = pixels[0, Span(START, STEP, KEPT).nearest(), 0]
    assert (np.unique(result[..., 1]).tolist(), result[..., 2].max()) == ([77], 0)
    assert np.abs(decode(result[..., 0], is_srgb) - nearest / 255).max() <= 0.51


def test_alpha_edges_get_no_foreign_colors():
    random = np.random.default_rng(0)
    alpha = (random.random((SIDE // 8, SIDE // 8)) > 0.5).repeat(8, 0).repeat(8, 1) * np.uint8(255)
    colors = squeezed(np.dstack([random.integers(90, 140, (SIDE, SIDE, 3), np.uint8), alpha]), True)[..., :3]
    assert 90 <= colors.min() <= colors.max() < 140
