"""New UVs for a bake."""

import numpy as np
import plain_support as p
import pytest

from atlas_addon.core.errors import CannotMergeError
from atlas_addon.core.geometry.faces import overlapping_triangles
from atlas_addon.core.geometry.unwrap import Unwrap


def unwrap_of(count, side=1):
    mesh = p.quads(p.material(), *[(0, 0, 1, 1)] * count, sides=[side] * count)
    return Unwrap(mesh.geometry.positions(), mesh.geometry.corner_verts(), mesh.starts, mesh.geometry.triangles())


def lefts_and_widths(unwrap, density):
    uvs, (width, _) = unwrap.laid_out(density)
    x = (uvs[0] * width).reshape(-1, 4).round()
    return x.min(axis=1), np.ptp(x, axis=1)


def test_islands_lie_two_filter_widths_apart_and_no_more():
    lefts, _ = lefts_and_widths(unwrap_of(9), density=20)
    assert set(np.diff(np.unique(lefts)) - 20) == {4}


@pytest.mark.parametrize(("density", "width"), [(0.1, 2), (3, 3)])
def test_a_tiny_island_is_widened_just_enough_to_hold_a_texel_center(density, width):
    assert set(lefts_and_widths(unwrap_of(2), density)[1]) == {width}


def test_islands_about_fill_the_canvas_that_they_are_sized_for():
    unwrap = unwrap_of(100)
    assert 0.6 < np.prod(unwrap.laid_out(unwrap.density_for(500))[1]) / 500**2 < 1


def test_islands_keep_a_share_of_the_canvas_where_their_margins_alone_would_fill_it():
    density = unwrap_of(100).density_for(50)
    assert 0.07 < 100 * density * (density + 10) / 50**2 < 0.15


def test_more_islands_than_can_be_packed_quickly_are_refused():
    assert unwrap_of(16_000).density_for(2000) > 1
    with pytest.raises(CannotMergeError, match="islands"):
        unwrap_of(40_000)


@pytest.mark.parametrize("layers", [2, 300])
def test_overlaps_are_found_however_many_layers_there_are(layers):
    mesh = p.quads(p.material(), (2, 0, 3, 1), *[(0, 0, 1, 1)] * layers)
    found = overlapping_triangles(mesh.geometry.uvs("").T, mesh.geometry.triangles())
    assert found.tolist() == list(range(2, 2 + 2 * layers))
