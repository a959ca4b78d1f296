"""Work out what a merged mesh was, keeping whatever has been done to it since. Nothing is changed here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..core.arrays import Bools, Floats, Ints
from ..core.geometry.faces import per_corner
from .mesh_arrays import face_slots, face_starts, read_attribute
from .record import SLOT_ATTRIBUTE, UV_ATTRIBUTE, MeshRecord, Record, Records
from .slots import Slot


@dataclass
class Original:
    """Cuts are still there."""

    slots: list[Slot]
    face_slots: Ints
    uvs: dict[str, Floats]  # Of the UV maps that the merge changed.
    added_layers: list[str]  # UV maps that the merge added, and that nothing needs any more.
    copied_from: Any  # The mesh that this one shared its data with, if any.
    faces_kept: int  # On the atlas: added since the merge, or their original material is gone.


class _Source(NamedTuple):
    """A mesh that faces came from. After a join there are several."""

    record: Record
    mesh: MeshRecord
    slots: list[Slot]


class _Fate(NamedTuple):
    """What becomes of the faces that have one slot now and had one slot before."""

    slot: Slot
    old_index: int = -1
    uv_source: MeshRecord | None = None  # If they get their old UVs back.


def original_of(mesh: Any, slots: Sequence[Slot], records: Records) -> Original:
    numbers, indices = read_attribute(mesh, SLOT_ATTRIBUTE).astype(np.int64), face_slots(mesh, len(slots))
    if indices is not None:
        numbers |= indices.astype(np.int64) << 32
    pairs, pair_of_face = np.unique(numbers, return_inverse=True)
    now_and_before = [(slots[pair >> 32], pair & 0xFFFFFFFF) for pair in pairs.tolist()]
    sources = _sources([number for _, number in now_and_before], slots, records)
    fates = [_fate(slot, number, sources, records) for slot, number in now_and_before]

    new_slots = [slot for source in sources for slot in source.slots]
    if len(sources) > 1:
        new_slots = list(dict.fromkeys(new_slots))
    later = [slot for slot in slots if not records.of(slot.material)] + [fate.slot for fate in fates]
    new_slots += [slot for slot in dict.fromkeys(later) if slot not in new_slots]
    position = {slot: index for index, slot in reversed(list(enumerate(new_slots)))}
    targets = [f.old_index if len(sources) == 1 and f.old_index >= 0 else position[f.slot] for f in fates]
    is_kept = np.array([bool(records.of(fate.slot.material)) for fate in fates])[pair_of_face]

    uvs, added = _old_uvs(mesh, sources, fates, pair_of_face)
    return Original(
        slots=new_slots,
        face_slots=np.array(targets, np.int32)[pair_of_face],
        uvs=uvs,
        added_layers=[name for name in added if name in uvs and not is_kept.any() and not uvs[name].any()],
        copied_from=sources[0].record.datablock(sources[0].mesh.origin) if sources else None,
        faces_kept=int(np.count_nonzero(is_kept)),
    )


def _sources(numbers: list[int], slots: Sequence[Slot], records: Records) -> list[_Source]:
    own_records = [record for slot in slots if (record := records.of(slot.material))]
    found = {
        mesh.first_number: (record, mesh)
        for number in numbers
        for record in reversed(own_records)
        if (mesh := record.mesh_of(number))
    }
    return [_Source(record, mesh, record.slots_of(mesh)) for record, mesh in found.values()]


def _fate(slot: Slot, number: int, sources: list[_Source], records: Records) -> _Fate:
    for record, mesh, old_slots in sources:
        if 0 <= (index := number - mesh.first_number) < len(old_slots):
            old = old_slots[index]
            if records.of(slot.material) is record and old.material:
                return _Fate(old, index, mesh)
            if old.material == slot.material:
                return _Fate(old, index)
    return _Fate(slot)


def _old_uvs(
    mesh: Any, sources: list[_Source], fates: list[_Fate], fate_of_face: Ints
) -> tuple[dict[str, Floats], list[str]]:
    """Also the UV maps that every source got only from the merge."""
    names = mesh.uv_layers.keys()
    owners: dict[tuple[int, str], set[int]] = {}  # For each stored UV attribute and UV map, the sources' numbers.
    is_added: dict[str, bool] = {}
    for source in sources:
        for number, (name, position, was_added) in enumerate(source.mesh.layers):
            name = name if name in names or position >= len(names) else names[position]
            is_added[name] = is_added.get(name, True) and was_added
            owners.setdefault((number, name), set()).add(source.mesh.first_number)
    uvs: dict[str, Floats] = {}
    for (number, name), own in owners.items():
        if (old := read_attribute(mesh, UV_ATTRIBUTE.format(number))) is None:
            continue
        is_restored: Bools = np.array([bool(f.uv_source and f.uv_source.first_number in own) for f in fates])
        if is_restored.all():
            uvs[name] = np.ascontiguousarray(old[:, :2])
            continue
        now = uvs[name] if name in uvs else read_attribute(mesh, name) if name in names else np.float32(0)
        uvs[name] = np.where(per_corner(is_restored[fate_of_face], face_starts(mesh))[:, None], old[:, :2], now)
    return uvs, [name for name, added in is_added.items() if added]
