"""Carry out the edits of a plan. Every change leaves a way back in `undo`, so that a failure leaves no trace."""

from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from typing import NamedTuple

from bpy.types import ID, Material, Mesh

from ...core.atlas.remapping import AtlasMaterial, MeshEdit
from ...core.errors import AtlasError
from ...core.names import without_copy_number
from ..compat import blender
from ..mesh.backups import Journal, back_up, give_copy
from ..mesh.cuts import make_cuts
from ..mesh.mesh_arrays import read_attribute, render_layer_name, write_attribute
from ..mesh.slots import Slot, read_slots, write_slots
from ..read.snapshot import MeshUsers
from ..restore.old_uvs import store_old_uvs
from ..restore.record import SLOT_ATTRIBUTE, ChangedLayer, Record, Records, forget
from ..restore.take_back import remove_unused, restore_mesh
from ..scratch import Scratch
from .join import Join, finish_joins


class Applied(NamedTuple):
    """What is left to do once nothing can fail any more."""

    replaced: set[Material]  # The materials of an earlier merge.
    made: list[ID]  # Images and materials.
    joins: list[Join]
    give_names: Callable[[], None] | None = None

    def tidy_up(self, scratch: Scratch) -> None:
        finish_joins(self.joins)
        scratch.clear()  # Its backups still use the replaced materials.
        remove_unused(self.replaced)
        for datablock in self.made if self.replaced else ():  # They were numbered while the old ones had the names.
            own_kind = blender.data.images if datablock.id_type == "IMAGE" else blender.data.materials
            if (name := without_copy_number(datablock.name)) not in own_kind:
                datablock.name = name
        if self.give_names:
            self.give_names()


def edit_meshes(
    edits: list[MeshEdit],
    materials: Mapping[AtlasMaterial, Material],
    record: Record,
    scratch: Scratch,
    undo: ExitStack,
) -> None:
    # Copies are made before anything changes. Of several groups that share a mesh, the last keeps it.
    staying = Counter(obj.data for obj in blender.data.objects if obj.type == "MESH")
    origins = {}
    for edit in edits:
        users: MeshUsers = edit.mesh.handle
        if staying[mesh := users.objects[0].data] > len(users.objects):
            staying[mesh] -= len(users.objects)
            origins[edit] = mesh
            give_copy(users.objects, undo)
    records = Records()
    for edit in edits:
        users = edit.mesh.handle
        mesh = users.objects[0].data
        if edit.cut or SLOT_ATTRIBUTE in mesh.attributes:
            back_up(mesh, users.objects, scratch, undo, will_be_cut=bool(edit.cut))
        else:
            undo.callback(_journal_of(edit).put_back, mesh, users.objects)
        if users.was_merged:
            restore_mesh(mesh, {read_slots(users.objects[0]): users.objects}, records)
        if SLOT_ATTRIBUTE in mesh.attributes:  # Faces that did not go back are now merged as they look.
            forget(mesh)
        if edit.cut:
            make_cuts(mesh, edit.cut)
        first_number = record.add_mesh(users.slots, _write_uvs(edit, mesh), origins.get(edit))
        write_attribute(mesh, SLOT_ATTRIBUTE, edit.old_face_slots + first_number, "INT", "FACE")
        mesh.update_tag()
    # Blender searches all objects for each slot that is set. That is far quicker while they stay in the cache.
    for edit in edits:
        users = edit.mesh.handle
        slots = [users.slots[slot] if isinstance(slot, int) else Slot(materials[slot]) for slot in edit.slots]
        write_slots(users.objects[0].data, users.objects, slots, edit.face_slots)


def _journal_of(edit: MeshEdit) -> Journal:
    """From what planning has read already."""
    source, users = edit.mesh, edit.mesh.handle
    changed = (layer for layer in edit.uvs if source.has_layer(layer))
    uvs = {layer or source.render_layer or "": source.geometry.uvs(layer) for layer in changed}
    return Journal([users.slots] * len(users.objects), source.face_slots, source.layers, source.render_layer, uvs, {})


def _write_uvs(edit: MeshEdit, mesh: Mesh) -> list[ChangedLayer]:
    changed = []
    for number, (layer, uvs) in enumerate(sorted(edit.uvs.items())):
        name, was_added = layer or edit.mesh.render_layer, not edit.mesh.has_layer(layer)
        if was_added:
            added = mesh.uv_layers.new(name=layer or "UVMap", do_init=False)
            if added is None or (layer and added.name != layer):
                remedy = "Remove or rename what is in the way"
                raise AtlasError(f'"{edit.mesh.name}" cannot get a UV map named "{layer}". {remedy}')
            name = added.name
            added.active_render = added.active_render or render_layer_name(mesh) == name
        assert name
        old = None if was_added else read_attribute(mesh, name) if edit.cut else edit.mesh.geometry.uvs(layer)
        store_old_uvs(mesh, number, old, uvs)
        write_attribute(mesh, name, uvs)
        changed.append(ChangedLayer(name, mesh.uv_layers.find(name), was_added))
    return changed
