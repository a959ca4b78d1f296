"""Work out what a merged mesh was, keeping whatever has been done to it since. Nothing is changed here."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Mesh

from ...core.geometry.faces import per_corner
from ...core.grouping import grouped
from ...core.ndarrays import Bools, Floats, Ints
from ..images.buffers import images_in
from ..mesh.mesh_arrays import face_slots, face_starts, read_attribute
from ..mesh.slots import Slot
from ..nodes.kinds import nodes_within
from .old_uvs import OldUvs, layers_of, read_old_uvs
from .record import SLOT_ATTRIBUTE, MeshRecord, Record, Records

# One slot as each of a mesh's variants has it. Objects with a material of their own in some slot are another variant.
Column = tuple[Slot, ...]
_UV_NODES = ("TEX_IMAGE", "TEX_COORD", "UVMAP")


class Kept(Enum):
    """Why faces do not get their original back."""

    NEW = "keep the atlas: they are new"
    DELETED = "keep the atlas: their material has been deleted"
    MOVED = "keep the atlas: their UVs have been edited on it. Restore with Discard UV Edits to drop those edits"
    IN_USE = "keep their UVs, which their present material reads. Give them an original material to get the old ones"
    UNKNOWN = "keep their UVs, which may have been edited. Restore with Discard UV Edits to get the old ones"


class _State(IntEnum):
    """Of a face's UVs."""

    UNCHANGED = 0  # By the merge, and since.
    AS_MERGED = 1
    UNCHECKED = 2
    MOVED = 3


@dataclass
class Original:
    """Cuts are still there."""

    variants: list[tuple[Slot, ...]]  # The slots of each.
    face_slots: Ints
    uvs: dict[str, Floats]  # Of the UV maps that the merge changed.
    added_layers: list[str]  # UV maps that the merge added, and that nothing needs any more.
    copied_from: Mesh | None  # The mesh that this one shared its data with, if any.
    kept: Counter[Kept]
    is_pending: Bools  # The faces whose restore data has not been used.
    left_materials: list[Any]  # The merged materials that faces leave, each perhaps several times, and None.
    left_by_face: Ints  # Into those.


@dataclass(eq=False)
class _Source:
    """A mesh that faces came from. After a join there are several."""

    record: Record
    mesh: MeshRecord
    slots: list[Slot]
    layers: list[tuple[int, str]]


class _Fate(NamedTuple):
    """What becomes of the faces that have one slot now, had one slot before, and whose UVs are in one state."""

    column: Column
    source: _Source | None = None  # If they get their old UVs back.
    old_index: int = -1
    kept: Kept | None = None
    leaves: Any = None


def original_of(
    mesh: Mesh, variants: Sequence[Sequence[Slot]], records: Records, discard_uv_edits: bool = False
) -> Original:
    columns: list[Column] = list(zip(*variants)) or [(Slot(None),) * len(variants)]
    numbers, indices = read_attribute(mesh, SLOT_ATTRIBUTE).astype(np.int64), face_slots(mesh, len(columns))
    if indices is not None:
        numbers |= indices.astype(np.int64) << 32
    unique, pair_of_face = np.unique(numbers, return_inverse=True)
    pairs = [(columns[pair >> 32], pair & 0xFFFFFFFF) for pair in unique.tolist()]
    sources, starts = _sources(mesh, pairs, columns, records), face_starts(mesh)
    layers = {key for source in sources if source for key in source.layers}
    stored = {key: found for key in sorted(layers) if (found := read_old_uvs(mesh, *key))}

    states = _states(stored, sources, pair_of_face, starts)
    kinds, fate_of_face = np.unique(pair_of_face * len(_State) + states, return_inverse=True)
    fates = [
        _fate(pairs[pair][0], pairs[pair][1], sources[pair], _State(state), records, discard_uv_edits)
        for pair, state in (divmod(kind, len(_State)) for kind in kinds.tolist())
    ]
    used = list(dict.fromkeys(fate.source for fate in fates if fate.source))
    new_columns, targets = _columns(columns, used, fates, records)
    kept: Counter[Kept] = Counter()
    for fate, count in zip(fates, np.bincount(fate_of_face).tolist()):
        kept.update({fate.kept: count} if fate.kept else {})
    uvs = _uvs(stored, fates, fate_of_face, starts)
    return Original(
        variants=list(zip(*new_columns)),
        face_slots=np.array(targets, np.int32)[fate_of_face],
        uvs=uvs,
        added_layers=[] if kept else [name for name in _added_layers(used) if name in uvs and not uvs[name].any()],
        copied_from=used[0].record.datablock(used[0].mesh.copied_from) if used else None,
        kept=kept,
        is_pending=np.array([fate.kept not in (None, Kept.NEW) for fate in fates], bool)[fate_of_face],
        left_materials=[fate.leaves for fate in fates],
        left_by_face=fate_of_face,
    )


def _sources(
    mesh: Mesh, pairs: list[tuple[Column, int]], columns: list[Column], records: Records
) -> list[_Source | None]:
    """For each pair its _Source, or None. Copies of one merge have equal numbers, so a face's own material decides."""
    names = mesh.uv_layers.keys()
    found: dict[tuple[Record, int], _Source] = {}

    def records_in(own: Sequence[Column]) -> list[Record]:
        return records.among(one for column in own for slot in column for one in (slot.material, slot.on_mesh))

    def source_of(column: Column, number: int) -> _Source | None:
        record = next((r for r in (*records_in([column]), *of_mesh) if r.mesh_of(number)), None)
        if not (record := record or records.holding(number)) or not (own := record.mesh_of(number)):
            return None
        if (key := (record, own.first_number)) not in found:
            found[key] = _Source(record, own, record.slots_of(own), layers_of(own, names))
        return found[key]

    of_mesh = records_in(columns)
    return [source_of(column, number) for column, number in pairs]


def _states(
    stored: dict[tuple[int, str], OldUvs], sources: list[_Source | None], pair_of_face: Ints, starts: Ints
) -> Ints:
    states = np.zeros(len(pair_of_face), np.int64)
    for key, (old, now, is_moved, is_unchecked) in stored.items() if len(states) else ():
        differs = (old[:, 0] != now[:, 0]) | (old[:, 1] != now[:, 1])
        of_corners = np.where(is_moved, _State.MOVED, differs * np.where(is_unchecked, _State.UNCHECKED, 1))
        is_owned = np.array([bool(source and key in source.layers) for source in sources])
        states = np.maximum(states, np.maximum.reduceat(of_corners, starts[:-1]) * is_owned[pair_of_face])
    return states


def _fate(
    column: Column, number: int, source: _Source | None, state: _State, records: Records, discard_uv_edits: bool
) -> _Fate:
    if source is None:
        return _Fate(column, kept=Kept.NEW if any(records.of(slot.material) for slot in column) else None)
    record, index = source.record, number - source.mesh.first_number
    old, shown = source.slots[index], [slot.material for slot in column]
    merged = next((material for material in shown if records.of(material) is record), None)
    others = [m for m in shown if m and records.of(m) is not record and m not in record.indices]
    if merged:
        if not old.material:
            return _Fate(column, kept=Kept.DELETED)
        if state == _State.MOVED and not discard_uv_edits:
            return _Fate(column, kept=Kept.MOVED)
        if others and images_in([m.node_tree for m in others]) & {image for image, _ in record.loaded_images()}:
            return _Fate(column, kept=Kept.IN_USE)
    elif state == _State.MOVED:  # The user has unwrapped them for the material that they have.
        return _Fate(column)
    elif state and any(node.type in _UV_NODES for node in nodes_within(m.node_tree for m in others)):
        return _Fate(column, kept=Kept.IN_USE)
    elif state == _State.UNCHECKED and set(shown) == {old.material} and not discard_uv_edits:
        return _Fate(column, kept=Kept.UNKNOWN)
    return _Fate(tuple(_restored(slot, old, record, records) for slot in column), source, index, leaves=merged)


def _restored(slot: Slot, old: Slot, record: Record, records: Records) -> Slot:
    is_merged = records.of(slot.on_mesh) is record
    if not slot.is_object_linked:
        return old if is_merged else slot
    on_object = old.material if records.of(slot.on_object) is record else slot.on_object
    return Slot(old.on_mesh if is_merged else slot.on_mesh, on_object, True)


def _columns(
    present: list[Column], sources: list[_Source], fates: list[_Fate], records: Records
) -> tuple[list[Column], list[int]]:
    """The old slots in their old order, then those that came later. Also the slot of each fate."""
    count = len(present[0])
    columns = [(slot,) * count for source in sources for slot in source.slots] if sources else list(present)
    places: dict[int, int] = {}
    if len(sources) == 1:
        taken: dict[int, Column] = {}
        for number, (column, _, index, _, _) in enumerate(fates):
            is_at_home = index >= 0 and column[0].on_mesh == sources[0].slots[index].on_mesh
            if is_at_home and taken.setdefault(index, column) == column:
                columns[index], places[number] = column, index
    elif sources:
        columns = list(dict.fromkeys(columns))
    unmerged = [c for c in present if not any(records.of(slot.material) or records.of(slot.on_mesh) for slot in c)]
    position = {column: index for index, column in reversed(list(enumerate(columns)))}
    for column in (*unmerged, *(fate.column for fate in fates)):
        if column not in position:
            position[column] = len(columns)
            columns.append(column)
    return columns, [places.get(number, position[fate.column]) for number, fate in enumerate(fates)]


def _uvs(
    stored: dict[tuple[int, str], OldUvs], fates: list[_Fate], fate_of_face: Ints, starts: Ints
) -> dict[str, Floats]:
    uvs: dict[str, Floats] = {}
    for key, (old, now, _, _) in stored.items():
        is_restored, name = np.array([bool(fate.source and key in fate.source.layers) for fate in fates]), key[1]
        if is_restored.all():
            uvs[name] = old
        elif is_restored.any():
            uvs[name] = np.where(per_corner(is_restored[fate_of_face], starts)[:, None], old, uvs.get(name, now))
    return uvs


def _added_layers(sources: list[_Source]) -> list[str]:
    """The UV maps that every source got only from the merge."""
    layers = grouped((name, own) for one in sources for (_, name), own in zip(one.layers, one.mesh.layers))
    return [name for name, own in layers.items() if all(layer.was_added for layer in own)]
