"""Ways back for a mesh, in case a job fails after changing it."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from typing import NamedTuple

from bpy.types import Mesh

from ...core.ndarrays import Floats, Ints
from ..blender_types import MeshObject
from ..compat import blender
from ..restore.record import ATTRIBUTE_PREFIX, forget
from ..scratch import Scratch
from .cuts import is_cut
from .faces import as_bmesh
from .mesh_arrays import read_attribute, render_layer_name, write_attribute
from .slots import Slot, read_slots, write_slots


class Journal(NamedTuple):
    """All that merging or restoring changes on a mesh without cuts."""

    slots: list[Sequence[Slot]]  # For each object.
    face_slots: Ints | None
    layers: Collection[str]  # Every UV map.
    render_layer: str | None
    uvs: dict[str, Floats]  # Of those that may change.
    hidden: Mapping[str, tuple[object, str, str]]  # Our own attributes: values, type and domain.

    def put_back(self, mesh: Mesh, objects: Sequence[MeshObject]) -> None:
        for name in set(mesh.uv_layers.keys()).difference(self.layers):
            mesh.uv_layers.remove(mesh.uv_layers[name])
        for name, uvs in self.uvs.items():
            write_attribute(mesh, name, uvs, "FLOAT2", "CORNER")
        if self.render_layer:
            mesh.uv_layers[self.render_layer].active_render = True
        for obj, slots in zip(objects, self.slots):
            write_slots(mesh, [obj], slots, self.face_slots)
        forget(mesh)
        for name, stored in self.hidden.items():
            write_attribute(mesh, name, *stored)


def back_up(
    mesh: Mesh, objects: Sequence[MeshObject], scratch: Scratch, undo: ExitStack, will_be_cut: bool = False
) -> None:
    """Only cuts are worth a copy of the mesh: Blender adds and removes meshes ever more slowly the more it holds."""
    slots: list[Sequence[Slot]] = [read_slots(obj) for obj in objects]
    face_slots, layers = read_attribute(mesh, "material_index"), mesh.uv_layers.keys()
    if will_be_cut or is_cut(mesh):
        for obj, own in reversed(list(zip(objects, slots))):
            undo.callback(write_slots, mesh, [obj], own, face_slots)
        undo.callback(_copy_back, scratch.keep(mesh.copy()), mesh)
        return
    ours = (own for own in mesh.attributes if own.name.startswith(ATTRIBUTE_PREFIX))
    hidden = {own.name: (read_attribute(mesh, own.name), own.data_type, own.domain) for own in ours}
    uvs = {name: read_attribute(mesh, name) for name in layers}
    undo.callback(Journal(slots, face_slots, layers, render_layer_name(mesh), uvs, hidden).put_back, mesh, objects)


def _copy_back(copy: Mesh, mesh: Mesh) -> None:
    with as_bmesh(mesh, copy):
        pass


def give_copy(objects: Sequence[MeshObject], undo: ExitStack) -> Mesh:
    """Let these objects, which share a mesh, use a copy of it."""
    undo.callback(blender.data.meshes.remove, copy := objects[0].data.copy())
    for obj in objects:
        undo.callback(setattr, obj, "data", obj.data)
        obj.data = copy
    return copy
