"""Read objects for planning. Meshes that were merged before are read as their originals."""

from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass
from functools import cache, partial

import bpy
from bpy.types import Material, Object

from ...core.errors import AtlasError, CannotMergeError
from ...core.grouping import grouped
from ...core.ndarrays import Ints
from ...core.report import listed
from ...core.snapshot import LeftOut, Mesh, SceneSnapshot
from ..blender_types import MeshObject, NodeMaterial, is_mesh
from ..compat import blender, has_standard_working_space
from ..images.atlas_images import edited_among
from ..images.library import ImageLibrary
from ..mesh.cuts import is_cut
from ..mesh.mesh_arrays import MeshGeometry, face_slots, face_starts
from ..mesh.slots import Slot, read_slots
from ..restore.originals import Kept, Original, original_of
from ..restore.record import Records
from ..restore.take_back import put_back
from ..scratch import Scratch, check_not_edited
from .materials import MaterialReader
from .modifiers import limits_of, uv_slide
from .scope import first_collections, is_editable, model_name

MAX_FACES = 50_000_000  # The arrays of such a mesh take several gigabytes.
_LINKED = CannotMergeError("It is linked from a library", "Make it local, or merge in its own file")
_VARIANTS = "gltf2_variant_mesh_data"


@dataclass(eq=False)
class MeshUsers:
    """Objects in scope that show one mesh in the same materials."""

    objects: list[MeshObject]
    slots: tuple[Slot, ...]  # As they are before any merge.
    merged_materials: Set[Material | None] = frozenset()  # Those of an earlier merge that it has now.
    was_merged: bool = False


def take_snapshot(
    objects: list[Object], library: ImageLibrary, scratch: Scratch, by_collection: bool = False
) -> SceneSnapshot:
    if not has_standard_working_space():
        raise AtlasError("The file's working color space is not Linear Rec.709, which engines expect. Convert it first")
    check_not_edited(objects)
    snapshot, reader, records = SceneSnapshot(model_name(objects), []), MaterialReader(library), Records()
    groups: dict[tuple[bpy.types.Mesh, tuple[Slot, ...], bool], list[MeshObject]] = {}
    for obj in objects:
        if is_mesh(obj):
            mesh, slots = obj.data, read_slots(obj)
            if (face_count := len(mesh.polygons)) > MAX_FACES:
                raise AtlasError(f'"{obj.name}" has more than {MAX_FACES:,} faces. Split it or exclude it')
            if face_count and any(slot.material for slot in slots):
                groups.setdefault((mesh, slots, is_editable(obj)), []).append(obj)
        elif obj.type in ("CURVE", "FONT", "SURFACE", "META", "CURVES") and any(s.material for s in obj.material_slots):
            snapshot.left_out.append(LeftOut("OBJECT", obj.name, "It is not a mesh", "Convert it to one"))
    collections = first_collections() if by_collection else {}
    dependents, edits_of = _Dependents(), cache(records.edits_of)
    for (mesh, slots, editable), own in groups.items():
        original = original_of(mesh, [slots], records) if editable and records.is_merged(own[0]) else None
        problem = _later_edits(original, edits_of) if original else None if editable else _LINKED
        if original and not problem:
            geometry, indices = as_original(scratch.keep(mesh.copy()) if is_cut(mesh) else mesh, own, original)
            merged = {material for slot in slots for material in slot[:2] if records.of(material)}
            read = read_mesh(MeshUsers(own, original.variants[0], merged, was_merged=True), geometry, indices, reader)
        else:
            read = read_mesh(MeshUsers(own, slots), MeshGeometry(mesh, own), face_slots(mesh, len(slots)), reader)
        read.problem = problem or read.problem or dependents.problem(read)
        read.collection = collections.get(own[0], "")
        snapshot.meshes.append(read)
    library.open_files()
    snapshot.notes += _notes(snapshot.meshes, reader, records)
    return snapshot


def _notes(meshes: list[Mesh], reader: MaterialReader, records: Records) -> Iterator[str]:
    for image in edited_among(merged_materials(meshes), records):
        yield f'"{image.name}" was edited by hand. That image is kept, but a new merge starts from the originals'
    if reader.with_aovs:
        yield f"A merged material has no AOV outputs. These have some: {listed(reader.with_aovs)}"


def merged_materials(meshes: Iterable[Mesh]) -> set[Material]:
    """The present materials of those meshes that were merged before."""
    return {material for mesh in meshes for material in mesh.handle.merged_materials}


def _later_edits(original: Original, edits_of: Callable[[NodeMaterial], list[str]]) -> CannotMergeError | None:
    """A merge starts from the originals, which have none of these."""
    for material in filter(None, original.left_materials):
        if edits := edits_of(material):
            return CannotMergeError(
                f'Its merged material "{material.name}" has been edited ({listed(edits)}), and that would be lost',
                "Make Permanent to merge it as it is now, or Restore to start from the originals",
            )
    if count := original.kept[Kept.MOVED] + original.kept[Kept.UNKNOWN]:
        return CannotMergeError(
            f"The UVs of {count:,} of its faces have been edited since it was merged, and that would be lost",
            "Make Permanent to merge it as it is now, or Restore with Discard UV Edits",
        )
    return None


def as_original(
    mesh: bpy.types.Mesh, objects: list[MeshObject], original: Original
) -> tuple[MeshGeometry, Ints | None]:
    """Its geometry, and its faces' slots. A mesh with cuts has to be a copy, since they are really taken out."""
    if not is_cut(mesh):
        return MeshGeometry(mesh, objects, original.uvs, original.added_layers), original.face_slots
    put_back(mesh, [()], original)
    return MeshGeometry(mesh, objects), face_slots(mesh, len(original.variants[0]))


def read_mesh(handle: MeshUsers, geometry: MeshGeometry, slots: Ints | None, reader: MaterialReader) -> Mesh:
    limits = limits_of(handle.objects)
    read = Mesh(
        handle.objects[0].name_full,
        handle,
        geometry,
        face_starts(geometry.mesh),
        slots,
        [None] * len(handle.slots),
        geometry.render_layer,
        geometry.layers,
        len(handle.objects),
        first_layer=next(iter(geometry.mesh.uv_layers.keys()), None),
        problem=limits.problem,
        reshaping=limits.reshaping,
        forbids_cuts=limits.forbids_cuts,
        keeps_islands=limits.keeps_islands,
        slide=partial(uv_slide, geometry, limits.uv_smoothing) if limits.uv_smoothing else None,
    )
    for index in read.used_slots:
        if material := handle.slots[index].material:
            read.slots[index] = reader.read(material)
    return read


class _Dependents:
    """Data outside a mesh's materials that counts on its UVs or slots staying as they are."""

    def __init__(self) -> None:
        self._knows_variants = _VARIANTS in blender.types.Mesh.bl_rna.properties  # The importer registers them.
        self._hair = grouped((own.surface, own) for own in blender.data.hair_curves if own.users and own.surface)

    def problem(self, mesh: Mesh) -> CannotMergeError | None:
        data = mesh.handle.objects[0].data
        if getattr(data, _VARIANTS) if self._knows_variants else data.get(_VARIANTS):
            return CannotMergeError("Its glTF material variants need its UVs and slots", "Remove the variants")
        for hair in (hair for obj in mesh.handle.objects for hair in self._hair.get(obj, ())):
            graphs = (material.graph for material in mesh.slots if material and material.graph)
            if hair.surface_uv_map in {mesh.render_layer}.union(*(graph.layer_names for graph in graphs)):
                return CannotMergeError(
                    f'The hair "{hair.name}" is attached through its UV map "{hair.surface_uv_map}"',
                    "Copy that UV map, and make the copy the hair's Surface UV Map",
                )
        return None
