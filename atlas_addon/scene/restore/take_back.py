"""Take a merge back or make it permanent, and clear away what it leaves behind."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bpy.types import Mesh, NodeTree

from ..avatars.mtoon import outline_material_of
from ..blender_types import MeshObject
from ..compat import blender
from ..images.atlas_images import holds_edits, keep_edits
from ..images.buffers import images_in
from ..mesh.cuts import remove_cuts
from ..mesh.mesh_arrays import read_attribute, write_attribute
from ..mesh.slots import Slot, write_slots
from ..read.materials import is_gltf_group
from ..scratch import Datablock
from .originals import Original, original_of
from .record import SLOT_ATTRIBUTE, Record, Records, detach, forget, holder_of, slot_numbers

Users = dict[Mesh, list[MeshObject]]
Variants = Mapping[tuple[Slot, ...], Sequence[MeshObject]]  # A mesh's objects, by their slots.


def restore_mesh(mesh: Mesh, variants: Variants, records: Records, discard_uv_edits: bool = False) -> int:
    return put_back(mesh, variants.values(), original_of(mesh, list(variants), records, discard_uv_edits))


def put_back(mesh: Mesh, users: Iterable[Sequence[MeshObject]], original: Original) -> int:
    """`users` has each variant's objects. Faces that cannot go back keep their data. Returns how many stay cut."""
    for name, uvs in original.uvs.items():
        if name not in original.added_layers:
            write_attribute(mesh, name, uvs, "FLOAT2", "CORNER")
        elif name in mesh.uv_layers:
            mesh.uv_layers.remove(mesh.uv_layers[name])
    for objects, slots in zip(users, original.variants):
        write_slots(mesh, objects, slots, original.face_slots)
    write_attribute(mesh, SLOT_ATTRIBUTE, read_attribute(mesh, SLOT_ATTRIBUTE) * original.is_pending)
    still_cut = remove_cuts(mesh)
    if not original.is_pending.any():
        forget(mesh)
    mesh.update()
    return still_cut


def share_again(objects: Sequence[MeshObject], origin: Mesh | None) -> Mesh | None:
    """Let objects use the mesh that theirs was copied from, if the two are still alike. Returns the spare copy."""
    copy = objects[0].data
    if origin is None or origin == copy or copy.shape_keys or copy.materials[:] != origin.materials[:]:
        return None
    if copy.unit_test_compare(mesh=origin, threshold=1e-7) != "Same":  # Only rounding may differ.
        return None
    for obj in objects:
        obj.data = origin
    return copy


def remove_unused(materials: Iterable[Any]) -> list[str]:
    """Remove merged materials that nothing uses any more, with their records and images. Files and edits stay.

    Returns the names of the materials and images that are kept for their edits.
    """
    if not (materials := set(materials)):
        return []
    records = Records()
    # A linked one belongs to its library.
    unused = {m: record for m in materials if (record := records.of(m)) and not (m.library or m.users)}
    edited = [material for material in unused if records.edits_of(material)]
    for material in edited:
        detach(material)
        keep_edits(material, material.name)
    doomed = [material for material in unused if material not in edited]
    stored = {image: own for record in unused.values() for image, own in record.loaded_images()}
    images = images_in([material.node_tree for material in doomed])
    nodes = [node for material in doomed for node in material.node_tree.nodes]
    groups = {node.node_tree for node in nodes if node.type == "GROUP" and _is_our_group(node.node_tree)}
    outlines = {outline_material_of(material) for material in doomed} - {None}
    blender.data.batch_remove(doomed)
    _remove_spent_records()
    blender.data.batch_remove(_without_users(outlines) | _without_users(groups))
    # The previews of a version 1 array are not in its record.
    ours = {image for image in _without_users(images) if image in stored or image.name.startswith(".") or not stored}
    painted = [image for image in ours if not image.name.startswith(".") and holds_edits(image, stored.get(image))]
    for image in painted:
        keep_edits(image, image.name)
    blender.data.batch_remove(ours.difference(painted))
    return sorted(datablock.name for datablock in (*edited, *painted))


def _is_our_group(tree: NodeTree | None) -> bool:
    return is_gltf_group(tree) or bool(tree and tree.name.startswith(".Atlas"))


def _without_users(datablocks: set[Datablock]) -> set[Datablock]:
    """Not by their user counts, which Cycles leaves too high in 4.2."""
    users = blender.data.user_map(subset=datablocks) if datablocks else {}
    return {datablock for datablock, own in users.items() if not (own or datablock.use_fake_user)}


def _remove_spent_records() -> None:
    """Those from which no face could be restored. Blender gives texts a user of their own, so purging leaves them."""
    records = Records()
    needed: set[Record | None] = set()
    for mesh in (mesh for mesh in blender.data.meshes if mesh.users):
        if mesh.is_editmode and SLOT_ATTRIBUTE in mesh.attributes:  # Its numbers cannot be read now.
            needed.update(records.in_file)
            break
        for number in slot_numbers(mesh):
            own = filter(None, map(records.of, mesh.materials))
            needed.update([record for record in own if record.mesh_of(number)] or [records.holding(number)])
    local = {record.holder: record for record in records.in_file if not record.holder.library}
    shown = {m: local[holder] for m in blender.data.materials if (holder := holder_of(m)) in local}
    for material, record in shown.items():
        if record not in needed:
            detach(material)
    for record in (set(local.values()) & needed) - set(shown.values()):
        record.holder.use_fake_user = True
    blender.data.batch_remove([holder for holder, record in local.items() if record not in needed])


def make_permanent(meshes: Iterable[Mesh]) -> int:
    """Drop the restore data of these meshes, and of the materials that no other mesh could be restored from."""
    meshes = set(meshes)
    for mesh in meshes:
        forget(mesh)
    others = (mesh for mesh in blender.data.meshes if mesh not in meshes and SLOT_ATTRIBUTE in mesh.attributes)
    needed = {material for mesh in others if mesh.users for material in mesh.materials}
    for material in {m for mesh in meshes for m in mesh.materials if m and holder_of(m) and not m.library} - needed:
        detach(material)
    _remove_spent_records()
    return len(meshes)
