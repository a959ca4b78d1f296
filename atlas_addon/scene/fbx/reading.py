"""Import an FBX file with its takes, and remember which of its objects each datablock came from."""

import math
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from bpy.types import ID, Action, Material, Mesh, Object, PoseBone
from mathutils import Euler, Matrix

from ...core.errors import AtlasError
from ...core.ndarrays import Ints, next_in_loop
from ...core.report import listed
from ..blender_types import is_mesh
from ..compat import blender, fbx_module, has_operator
from ..files.takes import Pose, owners_among, play, pose_of, set_pose, stash_active, takes_of
from ..scratch import replaced
from .document import Element, name_of, properties_of, value_of

_BINARY_MAGIC = b"Kaydara FBX Binary"
_OLDEST_VERSION = 7100  # That the add-on reads.
_WITHOUT_PARENTS_SCALE = 2  # Maya's Segment Scale Compensate, which the add-on ignores.


class Source(NamedTuple):
    path: Path
    axes: tuple[str, str]  # Up and forward.
    meters_per_unit: float


class Origin(NamedTuple):
    """The object in an FBX file that a datablock was imported from."""

    source: Source
    fbx_id: int
    name: str  # Blender shortens names, and numbers those that repeat.
    is_hidden: bool


# By session UID, which Blender never gives out twice. A copy of a datablock therefore has no origin.
_ORIGINS: dict[int, Origin] = {}
_DEFAULT_POSES: dict[int, Pose] = {}
_BEYOND_BLENDER: dict[Source, list[str]] = {}
_LACKING_FACES: set[int] = set()


def forget_sources() -> None:
    for registry in (_ORIGINS, _DEFAULT_POSES, _BEYOND_BLENDER, _LACKING_FACES):
        registry.clear()


def origin_of(datablock: ID) -> Origin | None:
    return _ORIGINS.get(datablock.session_uid)


def imported_ids(source: Source) -> set[int]:
    """Also of the objects that have been removed since."""
    return {origin.fbx_id for origin in _ORIGINS.values() if origin.source == source}


def beyond_blender(objects: Iterable[Object]) -> list[str]:
    """What the sources of these objects have, and only a graft keeps."""
    sources = dict.fromkeys(origin.source for obj in objects if (origin := origin_of(obj)))
    return [loss for source in sources for loss in _BEYOND_BLENDER.get(source, ())]


def lacks_faces(obj: Object) -> bool:
    """Blender drops a face that has another's vertices, such as its back side, or that has one vertex twice."""
    return is_mesh(obj) and obj.data.session_uid in _LACKING_FACES


def take_default_poses(objects: Iterable[Object]) -> None:
    """An import plays the first take. The file's own pose is the one that it has without any."""
    for owner in owners_among(objects):
        if owner.session_uid in _DEFAULT_POSES:
            set_pose(owner, _DEFAULT_POSES[owner.session_uid])


def import_fbx(path: Path) -> list[str]:
    """The add-on reads binary files from 2011 on. Blender 4.5 has a second importer, which reads the rest."""
    with path.open("rb") as file:
        header = file.read(27)
    if header.startswith(_BINARY_MAGIC) and int.from_bytes(header[23:], "little") >= _OLDEST_VERSION:
        _Import(path).run()
        return []
    if not has_operator("wm", "fbx_import"):
        remedy = "Save it so, or use Blender 4.5"
        raise AtlasError(f'"{path}" cannot be read: it is no binary FBX of 2011 or later. {remedy}')
    blender.ops.wm.fbx_import(filepath=str(path), anim_offset=0)
    return [f'"{path.name}" is a text FBX or an old one, so only what Blender holds is kept. Save it as binary FBX']


class _Import:
    """The add-on has no options for takes. So each method that is named like one of its functions stands in for it."""

    def __init__(self, path: Path) -> None:
        self._path, self._before = path, set(blender.data.objects)
        self._addon = dict(vars(fbx_module("import_fbx")))
        self._source: Source | None = None
        self._mesh_offsets: dict[ID, Matrix] = {}
        self._with_in_betweens: list[str] = []
        self._with_layers: list[str] = []

    def run(self) -> None:
        with ExitStack() as stack:
            for name in ("blen_read_custom_properties", "blen_read_geom", "blen_read_shapes", "blen_read_animations"):
                stack.enter_context(replaced(fbx_module("import_fbx"), name, getattr(self, name)))
            blender.ops.import_scene.fbx(filepath=str(self._path), anim_offset=0)
        # The add-on puts a mesh's offset from its pivot on the object, where it moves the children too.
        for obj in (obj for obj in blender.data.objects if obj.parent in self._mesh_offsets):
            obj.matrix_parent_inverse = self._mesh_offsets[obj.parent].inverted_safe() @ obj.matrix_parent_inverse
        losses = {
            "Blender has no in-between shapes, so these keep only their last": self._with_in_betweens,
            "Blender reads only the first animation layer of these takes": self._with_layers,
        }
        if self._source:
            _BEYOND_BLENDER[self._source] = [f"{loss}: {listed(names)}" for loss, names in losses.items() if names]

    def blen_read_custom_properties(self, element: Element, datablock: ID | PoseBone, settings: Any) -> None:
        self._addon["blen_read_custom_properties"](element, datablock, settings)
        stated = {name: own.props[4:] for name, own in properties_of(element).items()}
        if isinstance(datablock, PoseBone) and stated.get(b"InheritType") == [_WITHOUT_PARENTS_SCALE]:
            datablock.bone.inherit_scale = "NONE"
        if not isinstance(datablock, Object | Material):
            return
        self._source = Source(self._path, settings.to_axes, settings.global_scale)
        is_hidden = stated.get(b"Visibility") == [0]
        _ORIGINS[datablock.session_uid] = Origin(self._source, element.props[0], name_of(element), is_hidden)
        if element.props[2] == b"LodGroup":
            datablock["fbx_type"] = "LodGroup"
        if element.props[2] == b"Mesh" and any(name.startswith(b"Geometric") for name in stated):
            turn = Euler([math.radians(angle) for angle in stated.get(b"GeometricRotation", (0, 0, 0))])
            shift, scale = stated.get(b"GeometricTranslation"), stated.get(b"GeometricScaling")
            self._mesh_offsets[datablock] = Matrix.LocRotScale(shift, turn, scale)

    def blen_read_geom(self, template: Element, element: Element, settings: Any) -> Mesh:
        # Counted first, since the add-on changes the indices in place.
        expected = _count_faces_with_area(np.array(value_of(element, b"PolygonVertexIndex", ()), int))
        mesh: Mesh = self._addon["blen_read_geom"](template, element, settings)
        if len(mesh.polygons) < expected:
            _LACKING_FACES.add(mesh.session_uid)
        return mesh

    def blen_read_shapes(self, template: Element, shapes: list[Any], *rest: object) -> object:
        """The add-on refuses a channel with several shapes. The last is the full one."""
        last = {channel_id: (channel_id, shape, channel, ids[-1:]) for channel_id, shape, channel, ids in shapes}
        self._with_in_betweens += {name_of(channel): None for _, _, channel, ids in shapes if len(ids) > 1}
        return self._addon["blen_read_shapes"](template, list(last.values()), *rest)

    def blen_read_animations(
        self, template: Element, layer_template: Element, stacks: dict[int, Any], *rest: Any
    ) -> None:
        """The add-on names each action after its object, and keeps no record of which ones make a take."""
        owners = owners_among(obj for obj in blender.data.objects if obj not in self._before)
        for fbx_id, stack in stacks.items():
            (element, _), layers = stack
            self._addon["blen_read_animations"](template, layer_template, {fbx_id: stack}, *rest)
            if sum(bool(items) for _, items in layers.values()) > 1:
                self._with_layers.append(name_of(element))
            for owner in owners:
                if owner.animation_data and owner.animation_data.action:
                    _set_range(owner.animation_data.action, element, ticks_per_second=rest[-1])
            stash_active(owners, name_of(element))
        takes = takes_of(owners)
        first = next((takes[name] for (element, _), _ in stacks.values() if (name := name_of(element)) in takes), [])
        _DEFAULT_POSES.update({clip.owner.session_uid: pose_of(clip.owner) for clip in first})
        play(first)


def _count_faces_with_area(indices: Ints) -> int:
    """The last index of each face has its bits flipped."""
    is_last = indices < 0
    if not (len(indices) and is_last[-1]):
        return 0
    verts, starts = np.where(is_last, ~indices, indices), np.flatnonzero(np.append(True, is_last))
    sides = np.add.reduceat(verts != verts[next_in_loop(starts)], starts[:-1], dtype=int)
    return int(np.count_nonzero(sides >= 3))


def _set_range(action: Action, stack: Element, ticks_per_second: int) -> None:
    """A take can be longer than its keys, or be one stretch of them."""
    stated = properties_of(stack)
    start, stop = (stated[name].props[4] if name in stated else 0 for name in (b"LocalStart", b"LocalStop"))
    if stop > start:
        frames_per_tick = blender.context.scene.render.fps / ticks_per_second
        action.use_frame_range, action.frame_range = True, (start * frames_per_tick, stop * frames_per_tick)
