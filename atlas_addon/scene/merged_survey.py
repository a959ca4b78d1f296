"""Read the faces of one merge for Rebuild: as their originals, in the order and the groups that they had then."""

from typing import Any

import numpy as np

from ..core.arrays import Ints
from ..core.planning.recipe import Recipe
from ..core.planning.repaint import group_name, groups_by_image
from ..core.planning.survey import Survey
from .compat import blender
from .cuts import is_cut
from .image_data import images_in
from .images import ImageLibrary
from .materials import MaterialReader
from .mesh_arrays import MeshGeometry, read_attribute, write_attribute
from .originals import original_of
from .record import SLOT_ATTRIBUTE, Record, Records
from .restore import restore_mesh
from .scope import is_editable
from .scratch import Scratch, check_not_edited
from .slots import Slot, read_slots
from .survey import MeshUsers, read_mesh

_GROUP = "atlas group"


def survey_of_merge(
    record: Record, recipe: Recipe, records: Records, library: ImageLibrary, scratch: Scratch
) -> Survey:
    """A face that does not show this atlas has no material here, even if others of its material do."""
    survey, reader, by_number = Survey("", []), MaterialReader(library), groups_by_image(recipe)
    groups = {record.datablock(record.images[number].datablock): group for number, group in by_number.items()}
    group_of: dict[Any, int] = {}
    for slots, objects in _users(record, records):
        mesh = objects[0].data
        original = original_of(mesh, [slots], records, discard_uv_edits=True)
        for material in set(original.left_materials) - group_of.keys():
            images = images_in([material.node_tree]) if records.of(material) is record else ()
            group_of[material] = next((groups[image] for image in images if image in groups), -1)
        face_groups = np.array([group_of[material] for material in original.left_materials])[original.left_by_face]
        geometry, face_slots = MeshGeometry(mesh, objects, original.uvs, original.added_layers), original.face_slots
        if is_cut(mesh):
            geometry, face_slots, face_groups = _without_cuts(objects, slots, face_groups, records, scratch)
        handle = MeshUsers(objects, (*original.variants[0], Slot(None)))
        for group in np.unique(face_groups[face_groups >= 0]).tolist():
            own = np.where(face_groups == group, face_slots, len(handle.slots) - 1)
            survey.meshes.append(surveyed := read_mesh(handle, geometry, own, reader))
            surveyed.collection, surveyed.problem = group_name(group), None
    library.open_files()
    return survey


def _users(record: Record, records: Records) -> list[tuple[tuple[Slot, ...], list[Any]]]:
    """A bake may lay its faces out one after another, so they come in their old order, and a duplicate not at all."""
    by_faces: dict[tuple[int, bytes], dict[tuple[Any, tuple[Slot, ...]], list[Any]]] = {}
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
    objects: list[Any], slots: tuple[Slot, ...], face_groups: Ints, records: Records, scratch: Scratch
) -> tuple[MeshGeometry, Ints, Ints]:
    copy = scratch.keep(objects[0].data.copy())
    write_attribute(copy, _GROUP, face_groups + 2, "INT", "FACE")  # Never all zero, which would drop it.
    restore_mesh(copy, {slots: []}, records, discard_uv_edits=True)
    indices, groups = read_attribute(copy, "material_index"), read_attribute(copy, _GROUP) - 2
    return MeshGeometry(copy, objects), np.zeros_like(groups) if indices is None else indices, groups
