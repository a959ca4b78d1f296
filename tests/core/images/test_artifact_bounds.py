"""How much a lossy encoder may change an image."""

import numpy as np
import pytest

from atlas_addon.core.images import artifacts
from atlas_addon.core.images.artifacts import EXACT, FILTERED, Reference


def passes(error, blocks=100, stripes=0, reading=FILTERED):
    """For an image of 100 blocks, of which so many are off by `error`."""
    pixels = (100 + np.indices((80, 80, 1))[1] % 2 * stripes).astype(np.uint8)
    is_off = (np.arange(100) < blocks).reshape(10, 10, 1).repeat(8, 0).repeat(8, 1)
    return Reference(pixels, np.full((80, 80), reading, np.uint8)).looks_like(pixels + is_off * np.uint8(error))


@pytest.mark.parametrize(("stripes", "allowed", "refused"), [(0, 2, 4), (100, 18, 30)])
def test_detail_hides_errors_that_a_flat_area_would_show(stripes, allowed, refused):
    assert (passes(allowed, stripes=stripes), passes(refused, stripes=stripes)) == (True, False)


@pytest.mark.parametrize(("error", "expected"), [(2, True), (5, False)])
def test_detail_hides_nothing_in_texels_that_are_seen_by_themselves(error, expected):
    assert passes(error, stripes=100, reading=EXACT) == expected


@pytest.mark.parametrize(("error", "blocks", "expected"), [(8, 4, True), (8, 7, False), (14, 1, False)])
def test_a_few_blocks_may_be_past_their_bound_but_none_by_far(error, blocks, expected):
    assert passes(error, blocks) == expected


def test_the_verdict_is_the_same_from_narrow_bands(monkeypatch):
    monkeypatch.setattr(artifacts, "_BAND_PX", 16)
    assert (passes(8, 4), passes(8, 7)) == (True, False)
