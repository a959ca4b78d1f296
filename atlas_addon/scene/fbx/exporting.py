"""Run Blender's FBX exporter so that takes, units, axes, smoothing and custom properties come through."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..compat import blender, fbx_smoothing
from ..files.takes import Clip, follows_others, owners_among, play, pose_of, set_pose, takes_of
from .addon import module, replaced
from .reading import Source

# The exporter's own 1.0 drops keys that are a thousandth off, which shows at the end of a long limb.
_SIMPLIFY = 0.05


def export_fbx(path: Path, source: Source | None, is_part: bool, has_tangents: bool, has_takes: bool) -> None:
    """The units and axes are the source's, if there is one. The unit is stated in the file, so no scale changes."""
    # The exporter puts the skin on the mesh, and so on every object that shares it.
    for obj in blender.context.scene.objects:
        if obj.type == "MESH" and obj.data.users > 1 and obj.find_armature():
            obj.data = obj.data.copy()
    up, forward = source.axes if source else ("Y", "-Z")
    meters = source.meters_per_unit if source else 1.0
    units = blender.context.scene.unit_settings
    # The exporter takes the file's unit from the scene.
    unit = (1.0 if units.system == "NONE" else units.scale_length) * meters
    with (
        replaced(module("export_fbx_bin"), "fbx_animations", _bake_takes),
        replaced(units, "system", "METRIC"),
        replaced(units, "scale_length", unit),
    ):
        blender.ops.export_scene.fbx(
            filepath=str(path),
            path_mode="ABSOLUTE",
            use_selection=is_part,
            use_visible=True,
            axis_up=up,
            axis_forward=forward,
            global_scale=1 / meters,
            apply_scale_options="FBX_SCALE_UNITS",
            add_leaf_bones=False,
            use_custom_props=True,
            mesh_smooth_type=fbx_smoothing(),
            use_tspace=has_tangents,
            bake_anim=has_takes,
            bake_anim_simplify_factor=_SIMPLIFY,
        )


def _bake_takes(scene_data: Any) -> tuple[list[object], set[tuple[object, object]], float, float]:
    """The exporter's own way makes a take of every action on every object, and names it after both."""
    wrappers: dict[Any, list[object]] = {}  # An object has one more for each instance of its collection.
    for wrapper in (wrapper for wrapper in scene_data.objects if not wrapper.is_bone):
        wrappers.setdefault(wrapper.bdata, []).append(wrapper)
    owners = owners_among(wrappers)
    followers = set(filter(follows_others, owners))
    stacks = []
    for clips in takes_of(owners).values():
        moving = followers | {clip.owner for clip in clips}
        own_data = scene_data._replace(
            data_deformers_shape={
                m: own for m, own in scene_data.data_deformers_shape.items() if m.shape_keys in moving
            },
            data_cameras={
                camera: key for camera, key in scene_data.data_cameras.items() if camera.bdata.data in moving
            },
        )
        # A range comes from ticks, and can miss its frame by rounding.
        start = math.floor(min(clip.action.frame_range[0] for clip in clips) + 1e-3)
        end = math.ceil(max(clip.action.frame_range[1] for clip in clips) - 1e-3)
        objects = {wrapper for owner in moving for wrapper in wrappers.get(owner, ())}
        with _playing(clips):
            bake = module("export_fbx_bin").fbx_animations_do
            if stack := bake(own_data, clips[0].track, start, end, True, objects=objects, force_keep=True):
                stacks.append(stack)
    animated = {(key, name) for stack in stacks for key, (_, nodes) in stack[1].items() for name in nodes}
    return stacks, animated, 0, max((stack[5] for stack in stacks), default=0)


@contextmanager
def _playing(clips: list[Clip]) -> Iterator[None]:
    """Afterwards all is posed as before, or what one take moved would stay moved in the next."""
    held = [pose_of(clip.owner) for clip in clips]
    play(clips)
    yield
    for clip, pose in zip(clips, held):
        clip.owner.animation_data.action = None
        set_pose(clip.owner, pose)
    blender.context.view_layer.update()
