"""Read the faces of one merge for Rebuild: as their originals, in the order and the groups that they had then."""

import numpy as np
from bpy.types import Material, Mesh

from ...core.rebuild.repaint import atlas_id_for, atlases_by_image
from ...core.rebuild.stored_layout import StoredLayout
from ...core.snapshot import SceneSnapshot
from ..blender_types import MeshObject
from ..compat import blender
from ..images.buffers import images_in
from ..images.library import ImageLibrary
from ..mesh.cuts import is_cut
from ..mesh.mesh_arrays import read_attribute, write_attribute
from ..mesh.slots import Slot, read_slots
from ..restore.originals import original_of
from ..restore.record import SLOT_ATTRIBUTE, Record, Records
from ..scratch import Scratch, check_not_edited
from .materials import MaterialReader
from .scope import is_editable
from .snapshot import MeshUsers, as_original, read_mesh

_ATLAS_ID = "atlas id"


def snapshot_of_merge(
    record: Record, layout: StoredLayout, records: Records, library: ImageLibrary, scratch: Scratch
) -> SceneSnapshot:
    """A face that does not show this atlas has no material here, even if others of its material do."""
    snapshot, reader, by_number = SceneSnapshot("", []), MaterialReader(library), atlases_by_image(layout)
    atlas_ids = {record.datablock(record.images[number].datablock): atlas_id for number, atlas_id in by_number.items()}
    atlas_id_of: dict[Material | None, int] = {}
    for slots, objects in _users(record, records):
        mesh = objects[0].data
        original = original_of(mesh, [slots], records, discard_uv_edits=True)
        for material in set(original.left_materials) - atlas_id_of.keys():
            images = images_in([material.node_tree]) if records.of(material) is record else ()
            atlas_id_of[material] = next((atlas_ids[image] for image in images if image in atlas_ids), -1)
        face_ids = np.array([atlas_id_of[material] for material in original.left_materials])[original.left_by_face]
        if was_cut := is_cut(mesh):  # An attribute carries the numbers over to the rejoined faces.
            mesh = scratch.keep(mesh.copy())
            write_attribute(mesh, _ATLAS_ID, face_ids + 2, "INT", "FACE")  # Never all zero, which would drop it.
        geometry, face_slots = as_original(mesh, objects, original)
        if was_cut:
            face_ids = read_attribute(mesh, _ATLAS_ID) - 2
        handle = MeshUsers(objects, (*original.variants[0], Slot(None)))
        for atlas_id in np.unique(face_ids[face_ids >= 0]).tolist():
            own = np.where(face_ids == atlas_id, 0 if face_slots is None else face_slots, len(handle.slots) - 1)
            snapshot.meshes.append(read := read_mesh(handle, geometry, own, reader))
            read.collection, read.problem = atlas_id_for(atlas_id), None
    library.open_files()
    return snapshot


def _users(record: Record, records: Records) -> list[tuple[tuple[Slot, ...], list[MeshObject]]]:
    """A bake may lay its faces out one after another, so they come in their old order, and a duplicate not at all."""
    by_faces: dict[tuple[int, bytes], dict[tuple[Mesh, tuple[Slot, ...]], list[MeshObject]]] = {}
    for obj in blender.data.objects:
        if records.is_merged(obj) and is_editable(obj) and record in records.shown_by(obj) and obj.data.polygons:
            check_not_edited([obj])
            numbers, slots = read_attribute(obj.data, SLOT_ATTRIBUTE), read_slots(obj)
            if any(records.of(slot.material) is record for slot in slots):
                duplicates = by_faces.setdefault((numbers.max(), numbers.tobytes()), {})
                duplicates.setdefault((obj.data, slots), []).append(obj)
    firsts = (next(iter(own.items())) for _, own in sorted(by_faces.items()))
    return [(slots, objects) for (_, slots), objects in firsts]
