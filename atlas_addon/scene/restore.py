"""Take a merge back or make it permanent, and clear away what it leaves behind."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .atlas_images import holds_edits, keep_edits
from .avatars import outline_material_of
from .compat import blender
from .cuts import remove_cuts
from .image_data import images_in
from .mesh_arrays import write_attribute
from .originals import Original, original_of
from .record import SLOT_ATTRIBUTE, Records, detach, forget, holder_of, remove_orphans
from .slots import Slot, write_slots


class Restored(NamedTuple):
    original: Original
    faces_still_cut: int


def is_merged(obj: Any) -> bool:
    return obj.type == "MESH" and SLOT_ATTRIBUTE in obj.data.attributes and any(map(holder_of, obj.data.materials))


def restore_mesh(mesh: Any, objects: Sequence[Any], slots: Sequence[Slot], records: Records) -> Restored:
    original = original_of(mesh, slots, records)
    for name, uvs in original.uvs.items():
        if name not in original.added_layers:
            write_attribute(mesh, name, uvs, "FLOAT2", "CORNER")
        elif name in mesh.uv_layers:
            mesh.uv_layers.remove(mesh.uv_layers[name])
    write_slots(mesh, objects, original.slots, original.face_slots)
    still_cut = remove_cuts(mesh)
    forget(mesh)
    return Restored(original, still_cut)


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


def _is_ours(material: Any) -> bool:
    """A linked one belongs to its library."""
    return bool(holder_of(material)) and not material.library


def remove_unused(materials: Iterable[Any]) -> None:
    """Remove merged materials that nothing uses any more, with their records and images. Files and paint stay."""
    doomed = [material for material in set(materials) if _is_ours(material) and not material.users]
    holders = {holder_of(material) for material in doomed}
    images = images_in([material.node_tree for material in doomed])
    groups = {node.node_tree for material in doomed for node in material.node_tree.nodes if node.type == "GROUP"}
    outlines = {outline_material_of(material) for material in doomed} - {None}
    blender.data.batch_remove(doomed)
    remove_orphans(holders)
    for leftovers in (outlines, images | groups - {None}):
        # Not by their user counts, which Cycles leaves too high in 4.2.
        users = blender.data.user_map(subset=leftovers) if leftovers else {}
        unused = {datablock for datablock, own in users.items() if not (own or datablock.use_fake_user)}
        edited = {image for image in unused & images if not image.name.startswith(".") and holds_edits(image)}
        for image in edited:
            keep_edits(image, image.name)
        blender.data.batch_remove(unused - edited)


def make_permanent(meshes: Iterable[Any]) -> int:
    """Drop the restore data of these meshes, and of the materials that no other mesh could be restored from."""
    meshes = set(meshes)
    for mesh in meshes:
        forget(mesh)
    others = (mesh for mesh in blender.data.meshes if mesh not in meshes and SLOT_ATTRIBUTE in mesh.attributes)
    needed = {material for mesh in others for material in mesh.materials}
    materials = {m for mesh in meshes for m in mesh.materials if _is_ours(m) and m not in needed}
    holders = {holder_of(material) for material in materials}
    for material in materials:
        detach(material)
    remove_orphans(holders)
    return len(meshes)
