"""How many more texels than one tile faces may take before they are moved, cut or left out."""

import numpy as np
import plain_support as p
import pytest

from atlas_addon.core.geometry.cutting import CutLines, cut_faces
from atlas_addon.core.geometry.regions import Regions
from atlas_addon.core.geometry.tiling import gather, is_affordable_repeat, is_modest_overhang


@pytest.mark.parametrize(
    ("side", "stored", "expected"), [(1000, 1100, True), (1000, 1150, False), (32, 88, True), (32, 115, False)]
)
def test_a_small_overhang_is_stored(side, stored, expected):
    assert is_modest_overhang(p.tile(side), stored**2) == expected


@pytest.mark.parametrize(
    ("side", "stored", "expected"), [(1000, 1400, True), (1000, 1750, False), (32, 450, True), (32, 600, False)]
)
def test_a_few_repeats_or_small_ones_can_be_stored(side, stored, expected):
    assert is_affordable_repeat(p.tile(side), stored**2) == expected


def gathered(side, *spans):
    """Where each face starts. They are one island."""
    points, count = p.corners(*[(left, 0, right, side) for left, right in spans]), len(spans)
    islands = np.zeros(count, int), np.zeros(count, bool)
    moved, _ = gather(points, p.quad_starts(count), p.tile(side), lambda: islands, lambda _, whole: Regions([whole]))
    return moved[0, ::4].tolist()


@pytest.mark.parametrize(
    ("side", "overhang", "is_whole"), [(100, 10, True), (100, 20, False), (400, 20, True), (600, 20, False)]
)
def test_an_island_stays_whole_unless_that_costs_much_or_outgrows_a_large_tile(side, overhang, is_whole):
    assert gathered(side, (0, side), (side, side + overhang)) == [0, side * is_whole]


@pytest.mark.parametrize(("past_border", "expected"), [(1e-4, 100), (0.01, 0)])
def test_a_face_that_is_collapsed_onto_a_border_stays_with_its_tile(past_border, expected):
    at = 100 + past_border
    assert round(gathered(100, (0, 100), (at, at), (250, 260))[1]) == expected


@pytest.mark.parametrize(("apart", "added"), [(0.35, 1), (0.7, 2)])
def test_neighbors_share_a_new_vertex_if_their_cuts_meet_within_half_the_slack(apart, added):
    slack, verts, each = 1e-3, np.array([0, 1, 2, 1, 0, 3]), np.ones(2)
    values = np.array([0.5, 1.5, 1, 1.5, 0.5, 1]) + np.array([0, 0, 0, 1, 1, 0]) * apart * slack
    cut = cut_faces(
        np.array([0, 3, 6]), verts, 4, np.arange(6).reshape(2, 3), [CutLines(values, each, each, each * slack)]
    )
    assert cut.corner_verts.max() - 3 == added
