"""Where Verify's camera stands."""

import bpy
import pytest
import support as s

from atlas_addon.scene.rendering.views import bounds_of, close_up, grazing_view, spots_of

pytestmark = pytest.mark.usefixtures("blank")


def floor_and_tile():
    """40 m and 1 m wide."""
    floor, tile = s.quad(s.plain("Floor")), s.quad(s.plain("Tile"))
    floor.scale = (40, 40, 1)
    materials = [s.material_of(tile), s.material_of(floor)]
    spots = spots_of(bpy.context.evaluated_depsgraph_get(), materials)
    assert list(spots) == [1, 0]
    return bounds_of([floor, tile]), spots[1], spots[0]


def test_the_grazing_view_is_at_eye_level_and_looks_across_the_floor():
    bounds, floor, _ = floor_and_tile()
    placement = grazing_view(bounds, floor, 64).placement
    eye, ahead = placement.translation, -placement.col[2].xyz
    assert (eye.z, ahead.z) == (pytest.approx(1.6), pytest.approx(-0.25, abs=0.01))
    assert all(0 < value < 40 for value in (eye + ahead * 30).xy)


def test_a_close_up_is_framed_for_its_material_and_never_shows_the_whole_model():
    bounds, floor, tile = floor_and_tile()
    near, wide = close_up(bounds, tile, 64), close_up(bounds, floor, 64)
    assert (near.width, near.placement.translation.z, wide.width) == pytest.approx((0.7, 0.0875, 14.14), rel=0.01)


def test_a_mirrored_object_is_seen_from_its_front():
    tile = s.quad(s.plain())
    tile.scale.x = -1
    (spot,) = spots_of(bpy.context.evaluated_depsgraph_get(), [s.material_of(tile)]).values()
    assert spot.normal.z == pytest.approx(1)
