"""A steep function of a small texture gets finer texels, or is refused."""

import numpy as np
import plain_support as p
import pytest

from atlas_addon.core.errors import CannotMergeError
from atlas_addon.core.resolution.sharpness import sharpened
from atlas_addon.core.shading.split_material import NUMBER, InputKey
from atlas_addon.core.shading.terms import call

KEY = InputKey(1, "Roughness", NUMBER)


def side_for_ripples(side, share):
    """Far finer than any grid can hold, on this share of the image."""
    values = p.noise(side, channels=1)
    values.reshape(-1)[round(share * values.size) :] = 0
    return sharpened(p.tile(side), {KEY: (call("sin", p.texel(values) * 2000.0),)}).width


@pytest.mark.parametrize(("share", "side"), [(2.2 / 256, 256), (5 / 256, 512)])
def test_a_few_wrong_places_are_not_worth_four_times_the_texels(share, side):
    assert side_for_ripples(256, share) == side


@pytest.mark.parametrize(("side", "expected"), [(64, 512), (200, 400), (300, 300)])
def test_texels_are_made_finer_only_while_they_are_large_on_screen(side, expected):
    assert side_for_ripples(side, 0.1) == expected


def test_a_pattern_that_is_wrong_on_much_of_the_surface_is_refused():
    assert side_for_ripples(256, 0.3) == 512
    with pytest.raises(CannotMergeError, match="far finer"):
        side_for_ripples(256, 0.6)


@pytest.mark.parametrize(("shift_px", "is_finer"), [(0.007, False), (0.015, True)])
def test_an_image_that_is_shifted_off_the_grid_is_looked_at_closely(shift_px, is_finer):
    stripes = np.indices((16, 16))[1] % 2 * np.float32(100)
    term = p.texel(stripes.astype(np.float32), matrix=(1, 0, shift_px / 16, 0, 1, 0))
    assert (sharpened(p.tile(16), {KEY: (term,)}).width > 16) == is_finer
