"""How wide a range of values, and how many of them, maps can hold."""

import plain_support as p
import pytest

from atlas_addon.core.maps.channels import Tile


def plan_of(first, second):
    return p.plan_of(p.quads(p.material("First", **first)), p.quads(p.material("Second", **second)))


@pytest.mark.parametrize(
    ("dim", "bright", "bits"),
    [(1.0, 3.0, 8), (1.0, 6.0, 16), ((1.0,) * 4, (12.0,) * 4, 8), ((2.0,) * 4, (24.0,) * 4, 16)],
)
def test_a_range_whose_steps_would_show_in_bytes_gets_16_bits(dim, bright, bits):
    (maps,) = plan_of({"Tint": dim}, {"Tint": bright}).maps.values()
    assert [spec.encoding.bits for spec in maps.specs] == [bits]


@pytest.mark.parametrize(("count", "is_left_out"), [(20, False), (30, True)])
def test_a_shader_with_more_maps_than_eevee_can_sample_is_left_out(count, is_left_out):
    inputs = ({f"Tint {n}": (n / count, blue, blue, 1.0) for n in range(count)} for blue in (0.0, 1.0))
    assert bool(plan_of(*inputs).left_out) == is_left_out


@pytest.mark.parametrize(("shear", "expected"), [(1e-7, False), (1e-5, True)])
def test_rounding_does_not_make_a_turned_tile_sheared(shear, expected):
    assert Tile((0.6, -0.8 + shear, 0, 0.8, 0.6, 0), repeats=True).is_sheared == expected
