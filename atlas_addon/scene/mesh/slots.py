"""Material slots, which live partly on a mesh and partly on each of its objects."""

from collections.abc import Sequence
from typing import NamedTuple

from bpy.types import Material, Mesh

from ...core.ndarrays import Ints
from ..blender_types import MeshObject
from .mesh_arrays import write_attribute


class Slot(NamedTuple):
    on_mesh: Material | None
    on_object: Material | None = None
    is_object_linked: bool = False

    @property
    def material(self) -> Material | None:
        return self.on_object if self.is_object_linked else self.on_mesh


def read_slots(obj: MeshObject) -> tuple[Slot, ...]:
    return tuple(
        Slot(on_mesh, slot.material, True) if slot.link == "OBJECT" else Slot(on_mesh)
        for slot, on_mesh in zip(obj.material_slots[:], obj.data.materials[:])
    )


def write_slots(mesh: Mesh, objects: Sequence[MeshObject], slots: Sequence[Slot], face_slots: Ints | None) -> None:
    materials = mesh.materials
    if len(materials) == len(slots):
        for index, slot in enumerate(slots):
            materials[index] = slot.on_mesh
    else:
        materials.clear()
        for slot in slots:
            materials.append(slot.on_mesh)
    for obj in objects:
        for own, slot in zip(obj.material_slots[:], slots):
            if slot.is_object_linked or own.link == "OBJECT":
                own.link, own.material = "OBJECT", slot.on_object
                own.link = "OBJECT" if slot.is_object_linked else "DATA"
    if face_slots is not None and len(slots) > 1:
        write_attribute(mesh, "material_index", face_slots, "INT", "FACE")
    elif (indices := mesh.attributes.get("material_index")) is not None:
        mesh.attributes.remove(indices)
