"""Carry a plan out. Every change leaves a way back in `undo`, so that a failure leaves no trace."""

import re
from collections import Counter
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from ..core.errors import AtlasError
from ..core.planning.edits import AtlasMaterial, MeshEdit
from ..core.planning.plan import Plan
from ..core.planning.sheets import PageImage
from ..core.shading.look import is_avatar
from . import avatars
from .atlas_material import build_material
from .backups import Journal, back_up
from .compat import blender
from .cuts import make_cuts
from .mesh_arrays import read_attribute, render_layer_name, write_attribute
from .record import SLOT_ATTRIBUTE, UV_ATTRIBUTE, ChangedLayer, Record, Records, forget
from .restore import restore_mesh
from .scratch import Scratch
from .slots import Slot, read_slots, write_slots
from .survey import MeshUsers


def load_image(path: Path, page_image: PageImage, is_packed: bool, undo: ExitStack) -> Any:
    image = blender.data.images.load(str(path))
    undo.callback(blender.data.images.remove, image)
    image.name = path.stem  # glTF names its files after images, and would add a second extension.
    image.colorspace_settings.name = "sRGB" if page_image.encoding.is_srgb else "Non-Color"
    image.alpha_mode = "STRAIGHT" if page_image.is_straight else "CHANNEL_PACKED"
    if is_packed:
        image.pack()
    image.filepath_raw = f"//textures/{path.name}" if is_packed else portable_path(path)
    return image


def take_back_names(datablocks: list[Any]) -> None:
    """New data was numbered while that of the merge before it still had the names."""
    for datablock in datablocks:
        own_kind = blender.data.images if datablock.id_type == "IMAGE" else blender.data.materials
        if (name := re.sub(r"\.\d{3}$", "", datablock.name)) not in own_kind:
            datablock.name = name


def portable_path(path: Path) -> str:
    """Relative if the file is in or below the .blend's folder."""
    folder = Path(blender.data.filepath).parent
    return (
        f"//{path.relative_to(folder).as_posix()}"
        if blender.data.filepath and path.is_relative_to(folder)
        else str(path)
    )


def build_materials(plan: Plan, name: str, images: dict[PageImage, Any], undo: ExitStack) -> dict[AtlasMaterial, Any]:
    wanted = list(dict.fromkeys(slot for edit in plan.edits for slot in edit.slots if isinstance(slot, AtlasMaterial)))
    built = {}
    for number, material in enumerate(wanted, 1):
        family, maps = material.family, plan.maps[material.family]
        by_spec = {image.specs[family]: images[image] for image in material.images if image in images}
        own_name = name if len(wanted) == 1 else f"{name}_{number}"
        if is_avatar(family.shell):
            built[material] = avatars.build_material(own_name, family, maps, by_spec, undo)
        else:
            built[material] = build_material(own_name, family, maps, by_spec, plan.target, undo)
    return built


def edit_meshes(
    edits: list[MeshEdit],
    materials: dict[AtlasMaterial, Any],
    record: Record,
    name: str,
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
            _give_copy(users.objects, undo)
    records = Records()
    for edit in edits:
        users = edit.mesh.handle
        mesh = users.objects[0].data
        if users.was_merged or edit.cut:
            back_up(mesh, users.objects, scratch, undo, will_be_cut=bool(edit.cut))
        else:
            undo.callback(_journal_of(edit).put_back, mesh, users.objects)
        if users.was_merged:
            restore_mesh(mesh, users.objects, read_slots(users.objects[0]), records)
        elif SLOT_ATTRIBUTE in mesh.attributes:  # Left over from a merge whose materials are gone.
            forget(mesh)
        if edit.cut:
            make_cuts(mesh, edit.cut)
        first_number = record.add_mesh(name, users.slots, _write_uvs(edit, mesh), origins.get(edit))
        write_attribute(mesh, SLOT_ATTRIBUTE, edit.old_face_slots + first_number, "INT", "FACE")
        mesh.update_tag()
    # Blender searches all objects for each slot that is set. That is far quicker while they stay in the cache.
    for edit in edits:
        users = edit.mesh.handle
        slots = [users.slots[slot] if isinstance(slot, int) else Slot(materials[slot]) for slot in edit.slots]
        write_slots(users.objects[0].data, users.objects, slots, edit.face_slots)


def _give_copy(objects: list[Any], undo: ExitStack) -> None:
    shared = objects[0].data
    copy = shared.copy()
    undo.callback(blender.data.meshes.remove, copy)
    for obj in objects:
        obj.data = copy
        undo.callback(setattr, obj, "data", shared)


def _journal_of(edit: MeshEdit) -> Journal:
    """From what planning has read already."""
    source, users = edit.mesh, edit.mesh.handle
    changed = (layer for layer in edit.uvs if source.has_layer(layer))
    uvs = {layer or source.render_layer or "": source.geometry.uvs(layer) for layer in changed}
    return Journal([users.slots] * len(users.objects), source.face_slots, source.layers, source.render_layer, uvs, {})


def _write_uvs(edit: MeshEdit, mesh: Any) -> list[ChangedLayer]:
    changed = []
    for number, (layer, uvs) in enumerate(sorted(edit.uvs.items())):
        name, was_added = layer or edit.mesh.render_layer, not edit.mesh.has_layer(layer)
        if was_added:
            added = mesh.uv_layers.new(name=layer or "UVMap", do_init=False)
            if added is None or (layer and added.name != layer):
                raise AtlasError(
                    f'"{edit.mesh.name}" cannot get a UV map named "{layer}". Remove or rename what is in the way'
                )
            name = added.name
            added.active_render = added.active_render or render_layer_name(mesh) == name
        assert name
        old = np.zeros((len(uvs), 3), np.float32)
        if not was_added:
            old[:, 0], old[:, 1] = (read_attribute(mesh, name) if edit.cut else edit.mesh.geometry.uvs(layer)).T
        write_attribute(mesh, UV_ATTRIBUTE.format(number), old, "FLOAT_VECTOR", "CORNER")
        write_attribute(mesh, name, uvs)
        changed.append(ChangedLayer(name, mesh.uv_layers.find(name), was_added))
    return changed
