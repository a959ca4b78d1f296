"""The canvas that a bake gets, given what its probe found."""

import numpy as np
import plain_support as p
import pytest

from atlas_addon.core.errors import CannotMergeError
from atlas_addon.core.materials.bakes import Bake
from atlas_addon.core.shading.graph import Link, Node

GENERATED = Link(Node("TexCoord", {}, {}), "Generated", "VECTOR")


def bake_of(*boxes, vector=p.UV, sides=None):
    pattern = p.material(Color=Link(Node("TexNoise", {}, {"Vector": vector}), "Fac", "VALUE"))
    (surface,) = p.finder_of(p.quads(pattern, *boxes, sides=sides)).surfaces
    return Bake(surface, density=0, is_forced=False)


def probed(bake, wrong_share, error=1.0):
    """As if filtering missed the truth by `error` on this share of the samples, on every canvas."""
    probe = bake.probe()
    result = np.zeros((probe.height, probe.width, 4), np.float32)
    centers = result[1::3, 1::3]
    is_wrong = np.diff(np.floor(np.arange(centers[..., 0].size + 1) * wrong_share)) > 0
    centers[is_wrong.reshape(centers.shape[:2])] = error
    bake.note_probes(dict.fromkeys(bake.passes, result))
    return bake.canvas[:2]


def blank(side):
    return p.texture(np.broadcast_to(np.uint8(0), (side, side, 3)))


@pytest.mark.parametrize(("wrong_share", "side"), [(0.015, 256), (0.03, 2048)])
def test_the_smallest_canvas_with_few_wrong_places_is_used(wrong_share, side):
    assert probed(bake_of(), wrong_share) == (side, side)


def test_a_pattern_that_stays_wrong_on_the_finest_canvas_is_refused():
    assert probed(bake_of(), 0.04) == (2048, 2048)
    with pytest.raises(CannotMergeError, match="too fine to bake"):
        probed(bake_of(), 0.07)


@pytest.mark.parametrize(("steps", "side"), [(6, 256), (11, 2048)])
def test_an_error_of_a_few_byte_steps_is_not_seen(steps, side):
    assert probed(bake_of(), 0.04, steps / 255) == (side, side)


def test_only_a_large_image_is_trusted_to_be_exact_on_its_own_texels():
    assert probed(bake_of(vector=blank(300)), 1) == (300, 300)
    with pytest.raises(CannotMergeError, match="too fine to bake"):
        probed(bake_of(vector=blank(200)), 1)


@pytest.mark.parametrize(("box", "is_kept"), [((3, 3), True), ((6, 6), False), ((7, 0.1), True), ((10, 0.1), False)])
def test_an_image_keeps_its_resolution_unless_it_repeats_too_often(box, is_kept):
    assert (bake_of((0, 0, *box), vector=blank(1024)).canvas.width == box[0] * 1024) == is_kept


@pytest.mark.parametrize(("reach", "side"), [(1, 256), (1.02, 131)])
def test_a_canvas_is_halved_before_it_outgrows_its_power_of_two(reach, side):
    assert bake_of((0, 0, reach, reach)).canvas.width == side


@pytest.mark.parametrize(("overhang_px", "width"), [(0.007, 256), (0.015, 257)])
def test_rounding_in_uvs_adds_no_column(overhang_px, width):
    assert bake_of((-overhang_px / 256, 0, 1, 1)).canvas.width == width


def is_unwrapped(*boxes, sides=None):
    return bake_of(*boxes, vector=GENERATED, sides=sides).canvas.own_uvs is not None


@pytest.mark.parametrize(("filled", "expected"), [(0.14, False), (0.07, True)])
def test_uvs_that_leave_the_canvas_nearly_empty_are_replaced(filled, expected):
    side = (filled / 2) ** 0.5
    assert is_unwrapped((0, 0, side, side), (1 - side, 1 - side, 1, 1)) == expected


@pytest.mark.parametrize(
    ("area", "density", "expected"), [(0.007, 1 / 24, True), (0.007, 1 / 12, False), (0.0035, 1 / 24, False)]
)
def test_uvs_that_starve_a_visible_part_of_texels_are_replaced(area, density, expected):
    side = (area * density) ** 0.5
    assert is_unwrapped((0, 0, 1, 1), (1.1, 0, 1.1 + side, side), sides=[1, area**0.5]) == expected
