"""The frame rate that keys ask for."""

import bpy
import pytest

from atlas_addon.scene.files.takes import rate_of_keys, set_frame_rate

pytestmark = pytest.mark.usefixtures("blank")


def action_with_key_at(frame):
    obj = bpy.data.objects.new("Moving", None)
    obj.keyframe_insert("location", frame=frame)
    return obj.animation_data.action


@pytest.mark.parametrize(("frame", "is_on_a_frame"), [(7.015, True), (7.03, False)])
def test_keys_that_are_off_by_rounding_keep_the_scenes_rate(frame, is_on_a_frame):
    assert (rate_of_keys([action_with_key_at(frame)]) == 24) == is_on_a_frame


@pytest.mark.parametrize(("change", "is_moved"), [(3e-7, False), (1e-5, True)])
def test_keys_stay_on_their_frames_where_rates_differ_only_by_rounding(change, is_moved):
    set_frame_rate(24 * (1 + change), [action := action_with_key_at(100)])
    assert (action.frame_range[0] != 100) == is_moved
