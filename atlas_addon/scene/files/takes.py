"""Animation clips. A take is the NLA tracks of one name, over all objects and shape keys, as glTF's exporter has it."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action, Camera, FCurve, Key, NlaStrip, Object, Scene
from mathutils import Matrix

from ...core.grouping import grouped
from ..compat import blender, curves_by_slot, slot_of
from ..mesh.mesh_arrays import fetch

Owner = Object | Key | Camera  # What the formats can animate.
Pose = list[Matrix | float]  # The values that takes change.

_DEFAULT_TRACK_NAMES = ("NlaTrack", "[Action Stash]")
_USUAL_RATES = (24, 30, 25, 60, 50, 48, 120)
# Times are stored in single precision, and are off by this much of a frame after some minutes.
_ON_A_FRAME = 0.02


class Clip(NamedTuple):
    """One datablock's share of a take."""

    track: Any
    action: Any
    slot: Any  # None before Blender 4.4.

    @property
    def owner(self) -> Any:
        return self.track.id_data


def owners_among(objects: Iterable[Object]) -> list[Owner]:
    found: list[Any] = []
    for obj in objects:
        found += obj, getattr(obj.data, "shape_keys", None), obj.data if obj.type == "CAMERA" else None
    return list(filter(None, dict.fromkeys(found)))


def takes_of(owners: Iterable[Owner]) -> dict[str, list[Clip]]:
    """Once `gather_takes` has run."""
    tracks = (track for owner in owners if owner.animation_data for track in owner.animation_data.nla_tracks)
    return grouped((own.name, Clip(own, strip.action, slot_of(strip))) for own in tracks for strip in own.strips)


def follows_others(owner: Owner) -> bool:
    """Whether it can move in a take that has no keys for it."""
    has_drivers = owner.animation_data and owner.animation_data.drivers
    if not isinstance(owner, Object):
        return bool(has_drivers)
    bones = owner.pose.bones if owner.pose else ()
    targets = (getattr(constraint, "target", None) for bone in bones for constraint in bone.constraints)
    return bool(has_drivers or owner.constraints or any(target not in (None, owner) for target in targets))


def stash(owner: Owner, name: str, action: Action, slot: Any) -> None:
    track = owner.animation_data_create().nla_tracks.new()
    track.name, track.mute = name, True
    strip = track.strips.new(name, int(action.frame_range[0]), action)
    if slot:
        strip.action_slot = slot


def stash_active(owners: Iterable[Owner], name: str) -> None:
    for owner in owners:
        if (animation := owner.animation_data) and animation.action:
            stash(owner, name, animation.action, slot_of(animation))
            animation.action = None


def play(clips: Iterable[Clip]) -> None:
    for clip in clips:
        clip.owner.animation_data.action = clip.action
        if clip.slot:
            clip.owner.animation_data.action_slot = clip.slot


def _posed_parts(owner: Owner) -> list[tuple[object, str]]:
    if isinstance(owner, Object):
        return [(own, "matrix_basis") for own in (owner, *(owner.pose.bones if owner.pose else ()))]
    return [(key, "value") for key in owner.key_blocks] if isinstance(owner, Key) else [(owner, "lens")]


def pose_of(owner: Owner) -> Pose:
    return [copy(getattr(part, name)) for part, name in _posed_parts(owner)]


def set_pose(owner: Owner, pose: Pose) -> None:
    for (part, name), value in zip(_posed_parts(owner), pose):
        setattr(part, name, value)


def gather_takes(objects: Iterable[Object]) -> None:
    """Give each action a muted track of its own. None stays active, so everything holds the pose that it has now."""
    for owner in owners_among(objects):
        if not (animation := owner.animation_data):
            continue
        animation.use_tweak_mode = False
        names: dict[tuple[Action, object], str] = {}
        for track in animation.nla_tracks[:]:
            is_named = len(track.strips) == 1 and not track.name.startswith(_DEFAULT_TRACK_NAMES)
            for strip in _action_strips(track.strips):
                names.setdefault((strip.action, slot_of(strip)), track.name if is_named else strip.action.name)
            animation.nla_tracks.remove(track)
        if animation.action:
            names.setdefault((animation.action, slot_of(animation)), animation.action.name)
            animation.action = None
        for (action, slot), name in names.items():
            stash(owner, name, action, slot)


def _action_strips(strips: Iterable[NlaStrip]) -> Iterator[Any]:
    for strip in strips:
        yield from [strip] if strip.action else _action_strips(strip.strips)


def stash_spare_actions(actions: Iterable[Action], objects: Iterable[Object]) -> list[str]:
    """Animators keep clips that nothing plays. Each goes to the rigs that it fits. Returns those that fit none."""
    objects = list(objects)
    owners = [o for o in owners_among(objects) if o.id_type == "KEY" or getattr(o, "type", "") == "ARMATURE"]
    homeless = []
    for action in [action for action in actions if action.users == action.use_fake_user and not action.asset_data]:
        for owner in owners:
            for slot, curves in curves_by_slot(action):
                if _fits(curves, owner):
                    stash(owner, action.name, action, slot)
                    break
        if action.users == action.use_fake_user and any(curves for _, curves in curves_by_slot(action)):
            homeless.append(action.name)
    return homeless


def _fits(curves: Iterable[FCurve], owner: Owner) -> bool:
    """Most of the bones or shape keys are enough, since a rig changes while its clips are made."""
    paths = {curve.data_path for curve in curves if curve.data_path.startswith(("pose.bones[", "key_blocks["))}
    found = 0
    for path in paths:
        with suppress(ValueError):
            owner.path_resolve(path, False)
            found += 1
    return found > len(paths) / 2


def frame_rate(scene: Scene) -> float:
    return float(scene.render.fps / scene.render.fps_base)


def set_frame_rate(rate: float, actions: Iterable[Action] = ()) -> None:
    """The keys of these actions stay at their times in seconds."""
    scene = blender.context.scene
    if abs((factor := rate / frame_rate(scene)) - 1) > 1e-6:  # The scene holds its rate as float32.
        _stretch(set(actions), factor)
        scene.render.fps, scene.render.fps_base = round(rate), round(rate) / rate


def _curves_of(actions: Iterable[Action]) -> Iterator[FCurve]:
    return (curve for action in actions for _, curves in curves_by_slot(action) for curve in curves)


def _stretch(actions: set[Action], factor: float) -> None:
    for action in (action for action in actions if action.use_frame_range):
        action.frame_range = action.frame_range * factor
    for curve in _curves_of(actions):
        for field in ("co", "handle_left", "handle_right"):
            points = fetch(curve.keyframe_points, field, np.float32, 2) * np.array([factor, 1], np.float32)
            curve.keyframe_points.foreach_set(field, points.ravel())
    for clip in (clip for clips in takes_of(owners_among(blender.data.objects)).values() for clip in clips):
        for strip in (strip for strip in clip.track.strips if strip.action in actions):
            start, end = strip.action.frame_range
            # Blender keeps each end from passing the other.
            strip.action_frame_end, strip.action_frame_start, strip.action_frame_end = end, start, end


def rate_of_keys(actions: Iterable[Action]) -> float:
    """A glTF file has only times. This is the rate at which its keys lie on frames, so that sampling loses none."""
    rate = frame_rate(blender.context.scene)
    frames = [fetch(curve.keyframe_points, "co", np.float32, 2)[:, 0] for curve in _curves_of(actions)]
    times = np.unique(np.concatenate([[], *frames])) / rate
    fitting = (own for own in (rate, *_USUAL_RATES) if np.all(abs(times * own - np.rint(times * own)) < _ON_A_FRAME))
    return next(fitting, 60)
