"""Rounding in a mapping changes neither the grid nor its period."""

import plain_support as p
import pytest

from atlas_addon.core.shading.grids import fit_grid


def grid_of(*scales):
    samplers = [p.texel(p.noise(100), matrix=(scale, 0, 0, 0, scale, 0)).sampler for scale in scales]
    return fit_grid(samplers, keeps_tangents=False).grid


@pytest.mark.parametrize(("error", "periods"), [(1e-6, (1, 1)), (1e-4, (0, 0))])
def test_scales_that_are_nearly_in_ratio_share_a_tile(error, periods):
    assert grid_of(0.1, 0.1 * (3 + error)).periods == periods


@pytest.mark.parametrize(("error", "width"), [(1e-6, 250), (1e-4, 251)])
def test_a_scale_that_is_nearly_whole_texels_adds_no_column(error, width):
    assert grid_of(1, 2.5 + error).width == width
