"""What an FBX export keeps of a take."""

from pathlib import Path

import bpy
import pytest
import support as s

from atlas_addon.scene.fbx.document import Document, properties_of, value_of
from atlas_addon.scene.fbx.writing import _export_fbx
from atlas_addon.scene.files.takes import gather_takes

pytestmark = pytest.mark.usefixtures("blank")


def exported(heights):
    """`heights` by frame."""
    obj = s.place(bpy.data.objects.new("Moving", None))
    for frame, height in heights.items():
        obj.location.z = height
        obj.keyframe_insert("location", index=2, frame=frame)
    gather_takes([obj])
    _export_fbx(path := Path("a.fbx").resolve(), None, is_part=False, has_tangents=False, has_takes=True)
    return Document(path)


@pytest.mark.parametrize(("bump", "is_kept"), [(0.7e-4, False), (1.5e-4, True)])
def test_only_motion_that_is_too_small_to_see_loses_its_keys(bump, is_kept):
    curves = exported({1: 1, 2: 1, 3: 1 + bump, 4: 1, 5: 1}).of_kind(b"AnimationCurve")
    assert any(len(set(value_of(curve, b"KeyValueFloat"))) > 1 for curve in curves) == is_kept


@pytest.mark.parametrize(("end", "frames"), [(5.0001, 4), (5.01, 5)])
def test_a_take_that_ends_on_a_frame_but_for_rounding_gets_no_extra_one(end, frames):
    (stack,) = exported({1: 0, end: 1}).of_kind(b"AnimationStack")
    ticks_per_frame = 46_186_158_000 / 24
    assert round(properties_of(stack)[b"LocalStop"].props[4] / ticks_per_frame) == frames
