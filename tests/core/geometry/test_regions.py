"""When the used parts of a texture are stored apart."""

import numpy as np
import plain_support as p
import pytest

from atlas_addon.core.geometry.regions import bounding_window, find_regions


def windows_of(*boxes):
    points = p.corners(*boxes)
    return sorted(find_regions(points, p.quad_starts(len(boxes)), bounding_window(points), padding_px=0).windows)


@pytest.mark.parametrize(("gap", "count"), [(120, 1), (230, 2)])
def test_a_region_is_split_only_for_a_real_saving(gap, count):
    assert len(windows_of((0, 0, 400, 1000), (400 + gap, 0, 1000, 1000))) == count


@pytest.mark.parametrize(("side", "count"), [(56, 1), (80, 2)])
def test_a_small_region_is_never_split(side, count):
    assert len(windows_of((0, 0, 8, 8), (side - 8, side - 8, side, side))) == count


def test_a_narrow_gap_is_found_in_a_large_texture():
    assert len(windows_of((0, 0, 500, 500), (512, 512, 1024, 1024))) == 2


@pytest.mark.parametrize(("overhang_px", "width"), [(0.015, 10), (0.03, 12)])
def test_rounding_in_uvs_adds_no_texels(overhang_px, width):
    assert bounding_window(p.corners((-overhang_px, 0, 10 + overhang_px, 10))).width == width


@pytest.mark.parametrize("gap", [0, 300])
def test_a_dense_mesh_gets_the_regions_of_a_coarse_one(gap):
    columns = [x for x in np.arange(0, 1000, 20) if not 400 <= x < 400 + gap]
    dense = [(x, y, x + 20, y + 20) for x in columns for y in np.arange(0, 1000, 20)]
    assert windows_of(*dense) == windows_of((0, 0, 400, 1000), (400 + gap, 0, 1000, 1000))
