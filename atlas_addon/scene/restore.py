"""Take a merge back, keeping whatever has been done to the mesh since."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.arrays import Bools, Ints
from ..core.geometry.faces import per_corner
from .avatars import outline_material_of
from .compat import blender
from .cuts import remove_cuts
from .faces import as_bmesh
from .mesh_arrays import face_slots, face_starts, read_attribute, write_attribute
from .record import (
    ATTRIBUTE_PREFIX,
    SLOT_ATTRIBUTE,
    UV_ATTRIBUTE,
    MeshRecord,
    Record,
    Records,
    detach,
    holder_of,
    remove_orphans,
)
from .scratch import Scratch
from .slots import Slot, read_slots, write_slots


@dataclass
class Restored:
    slots: list[Slot]
    origin: Any  # The mesh that this one was copied from, if any.
    faces_kept: int  # On the atlas: added since the merge, or their original material is gone.
    faces_still_cut: int


def is_merged(obj: Any) -> bool:
    return obj.type == "MESH" and SLOT_ATTRIBUTE in obj.data.attributes and any(map(holder_of, obj.data.materials))


def back_up(mesh: Any, objects: Sequence[Any], scratch: Scratch, undo: ExitStack) -> None:
    """Have `undo` bring the whole mesh back. For changes to its topology, which no short journal could reverse."""
    backup, slots = scratch.keep(mesh.copy()), [read_slots(obj) for obj in objects]
    indices = read_attribute(mesh, "material_index")

    def revert() -> None:
        with as_bmesh(mesh, backup):
            pass
        for obj, own in zip(objects, slots):
            write_slots(mesh, [obj], own, indices)

    undo.callback(revert)


def restore_mesh(mesh: Any, objects: Sequence[Any], slots: Sequence[Slot], records: Records) -> Restored:
    numbers = read_attribute(mesh, SLOT_ATTRIBUTE)
    indices = face_slots(mesh, len(slots))
    indices = np.zeros(len(numbers), np.int32) if indices is None else indices
    kinds, kind_of_face = np.unique(indices.astype(np.int64) << 32 | numbers, return_inverse=True)
    kinds_listed = [(slots[kind >> 32], kind & 0xFFFFFFFF) for kind in kinds.tolist()]
    own_records = [record for slot in slots if (record := records.of(slot.material))]

    # Slots of the meshes that the faces came from (several, after a join), then whatever has been added since.
    sources: dict[int, tuple[Record, MeshRecord, int]] = {}
    new_slots: list[Slot] = []
    for _, number in kinds_listed:
        for record in own_records:
            if (source := record.mesh_of(number)) and source.first_number not in sources:
                sources[source.first_number] = record, source, len(new_slots)
                new_slots += record.slots_of(source)
    if len(sources) > 1:
        new_slots = list(dict.fromkeys(new_slots))
    new_slots += [s for s in dict.fromkeys(slots) if s not in new_slots and not holder_of(s.material)]

    targets, restored_from = [], []
    for slot, number in kinds_listed:
        original, source, index = _original(slot, number, records, sources)
        if original not in new_slots:
            new_slots.append(original)
        targets.append(index if len(sources) == 1 and index >= 0 else new_slots.index(original))
        restored_from.append(source.first_number if source else -1)
    source_of_face = np.array(restored_from, np.int64)[kind_of_face]
    new_indices = np.array(targets, np.int32)[kind_of_face]
    is_kept = np.array([bool(holder_of(slot.material)) for slot in new_slots])[new_indices]

    _restore_uvs(mesh, [source for _, source, _ in sources.values()], source_of_face, is_kept)
    write_slots(mesh, objects, new_slots, new_indices)
    still_cut = remove_cuts(mesh)
    forget(mesh)
    record, source, _ = next(iter(sources.values()), (None, None, 0))
    return Restored(new_slots, record and source and record.datablock(source.origin), int(is_kept.sum()), still_cut)


def _original(
    slot: Slot, number: int, records: Records, sources: dict[int, tuple[Record, MeshRecord, int]]
) -> tuple[Slot, MeshRecord | None, int]:
    """A face's slot after restoring, the record whose UVs it gets back, and its old slot index or -1."""
    for record, source, _ in sources.values():
        if 0 <= (index := number - source.first_number) < len(source.slots):
            old = record.slots_of(source)[index]
            if records.of(slot.material) is record and old.material:
                return old, source, index
            if old.material == slot.material:
                return old, None, index
    return slot, None, -1


def _restore_uvs(mesh: Any, sources: list[MeshRecord], source_of_face: Ints, is_kept: Bools) -> None:
    starts, names = face_starts(mesh), [layer.name for layer in mesh.uv_layers]
    added: set[str] = set()
    wanted: set[str] = set()
    corners_of: dict[tuple[int, str], list[int]] = {}
    for source in sources:
        for number, (name, position, was_added) in enumerate(source.layers):
            name = name if name in names else names[position] if position < len(names) else name
            (added if was_added else wanted).add(name)
            corners_of.setdefault((number, name), []).append(source.first_number)
    for (number, name), first_numbers in corners_of.items():
        if (old := read_attribute(mesh, UV_ATTRIBUTE.format(number))) is None:
            continue
        uvs = read_attribute(mesh, name)
        uvs = np.zeros((len(old), 2), np.float32) if uvs is None else uvs
        is_restored = per_corner(np.isin(source_of_face, first_numbers), starts)
        write_attribute(mesh, name, np.where(is_restored[:, None], old[:, :2], uvs), "FLOAT2", "CORNER")
    for name in added - wanted:
        if name in mesh.uv_layers and not is_kept.any() and not read_attribute(mesh, name).any():
            mesh.uv_layers.remove(mesh.uv_layers[name])


def forget(mesh: Any) -> None:
    for name in [attribute.name for attribute in mesh.attributes if attribute.name.startswith(ATTRIBUTE_PREFIX)]:
        mesh.attributes.remove(mesh.attributes[name])
    mesh.update()


def share_again(objects: Sequence[Any], origin: Any) -> Any:
    """Let objects use the mesh that theirs was copied from, if the two are still alike. Returns the spare copy."""
    copy = objects[0].data
    if origin is None or origin == copy or copy.shape_keys or copy.materials[:] != origin.materials[:]:
        return None
    if copy.unit_test_compare(mesh=origin, threshold=1e-7) != "Same":
        return None
    for obj in objects:
        obj.data = origin
    return copy


def remove_unused(materials: Iterable[Any]) -> None:
    """Remove merged materials that nothing uses any more, with their records and images. Files stay on disk."""
    doomed = [material for material in set(materials) if material and holder_of(material) and not material.users]
    holders = {holder_of(material) for material in doomed}
    images = {node.image for material in doomed for node in material.node_tree.nodes if getattr(node, "image", None)}
    groups = {node.node_tree for material in doomed for node in material.node_tree.nodes if node.type == "GROUP"}
    outlines = {outline_material_of(material) for material in doomed} - {None}
    blender.data.batch_remove(doomed)
    remove_orphans(holders)
    for leftovers in (outlines, images | groups - {None}):
        # Not by their user counts, which Cycles leaves too high in 4.2.
        users = blender.data.user_map(subset=leftovers) if leftovers else {}
        blender.data.batch_remove(
            [d for d, own in users.items() if not (own or d.use_fake_user or getattr(d, "is_dirty", False))]
        )


def make_permanent(meshes: Iterable[Any]) -> int:
    """Drop the restore data of these meshes, and of the materials that no other mesh could be restored from."""
    meshes = set(meshes)
    for mesh in meshes:
        forget(mesh)
    others = (mesh for mesh in blender.data.meshes if mesh not in meshes and SLOT_ATTRIBUTE in mesh.attributes)
    needed = {material for mesh in others for material in mesh.materials}
    materials = {m for mesh in meshes for m in mesh.materials if holder_of(m) and m not in needed}
    holders = {holder_of(material) for material in materials}
    for material in materials:
        detach(material)
    remove_orphans(holders)
    return len(meshes)
