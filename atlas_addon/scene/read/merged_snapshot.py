"""Read the faces of one merge for Rebuild: as their originals, in the order and the groups that they had then."""

import numpy as np
from bpy.types import Material, Mesh

from ...core.atlas.repaint import atlas_id_for, atlases_by_image
from ...core.atlas.stored_layout import StoredLayout
from ...core.ndarrays import Ints
from ...core.snapshot import SceneSnapshot
from ..blender_types import MeshObject
from ..compat import blender
from ..images.buffers import images_in
from ..images.library import ImageLibrary
from ..mesh.cuts import is_cut
from ..mesh.mesh_arrays import MeshGeometry, read_attribute, write_attribute
from ..mesh.slots import Slot, read_slots
from ..restore.originals import original_of
from ..restore.record import SLOT_ATTRIBUTE, Record, Records
from ..restore.take_back import restore_mesh
from ..scratch import Scratch, check_not_edited
from .materials import MaterialReader
from .scope import is_editable
from .snapshot import MeshUsers, read_mesh

_GROUP = "atlas group"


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
        face_atlas_ids = np.array([atlas_id_of[material] for material in original.left_materials])[
            original.left_by_face
        ]
        geometry, face_slots = MeshGeometry(mesh, objects, original.uvs, original.added_layers), original.face_slots
        if is_cut(mesh):
            geometry, face_slots, face_atlas_ids = _without_cuts(objects, slots, face_atlas_ids, records, scratch)
        handle = MeshUsers(objects, (*original.variants[0], Slot(None)))
        for atlas_id in np.unique(face_atlas_ids[face_atlas_ids >= 0]).tolist():
            own = np.where(face_atlas_ids == atlas_id, face_slots, len(handle.slots) - 1)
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
                by_faces.setdefault((numbers.max(), numbers.tobytes()), {}).setdefault((obj.data, slots), []).append(
                    obj
                )
    firsts = (next(iter(own.items())) for _, own in sorted(by_faces.items()))
    return [(slots, objects) for (_, slots), objects in firsts]


def _without_cuts(
    objects: list[MeshObject], slots: tuple[Slot, ...], face_atlas_ids: Ints, records: Records, scratch: Scratch
) -> tuple[MeshGeometry, Ints, Ints]:
    copy = scratch.keep(objects[0].data.copy())
    write_attribute(copy, _GROUP, face_atlas_ids + 2, "INT", "FACE")  # Never all zero, which would drop it.
    restore_mesh(copy, {slots: []}, records, discard_uv_edits=True)
    indices, atlas_ids = read_attribute(copy, "material_index"), read_attribute(copy, _GROUP) - 2
    return MeshGeometry(copy, objects), np.zeros_like(atlas_ids) if indices is None else indices, atlas_ids
