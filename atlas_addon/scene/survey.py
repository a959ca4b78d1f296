"""Read objects for planning. Meshes that were merged before are read as their originals."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from ..core.errors import AtlasError, CannotMergeError
from ..core.planning.survey import LeftOut, Mesh, Survey
from ..core.report import listed
from .atlas_images import edited_among
from .compat import has_standard_working_space
from .cuts import is_cut
from .dependents import Dependents
from .images import ImageLibrary
from .materials import MaterialReader
from .mesh_arrays import MeshGeometry, face_slots, face_starts
from .modifiers import limits_of, uv_slide
from .originals import original_of
from .record import Records
from .restore import is_merged, restore_mesh
from .scope import first_collections, is_editable, model_name
from .scratch import Scratch, check_not_edited
from .slots import Slot, read_slots

MAX_FACES = 50_000_000


@dataclass(eq=False)
class MeshUsers:
    """Objects in scope that show one mesh in the same materials."""

    objects: list[Any]
    slots: tuple[Slot, ...]  # As they are before any merge.
    was_merged: bool


def take_survey(objects: list[Any], library: ImageLibrary, scratch: Scratch, by_collection: bool = False) -> Survey:
    if not has_standard_working_space():
        raise AtlasError("The file's working color space is not Linear Rec.709, which engines expect. Convert it first")
    check_not_edited(objects)
    survey, reader, records = Survey(model_name(objects), []), MaterialReader(library), Records()
    groups: dict[tuple[Any, ...], list[Any]] = {}
    for obj in objects:
        if obj.type == "MESH":
            mesh, slots = obj.data, read_slots(obj)
            if (face_count := len(mesh.polygons)) > MAX_FACES:
                raise AtlasError(f'"{obj.name}" has more than {MAX_FACES:,} faces. Split it or exclude it')
            if face_count and any(slot.material for slot in slots):
                groups.setdefault((mesh, slots, is_editable(obj)), []).append(obj)
        elif obj.type in ("CURVE", "FONT", "SURFACE", "META", "CURVES") and any(s.material for s in obj.material_slots):
            survey.left_out.append(LeftOut("OBJECT", obj.name, "It is not a mesh", "Convert it to one"))
    collections = first_collections() if by_collection else {}
    dependents = Dependents()
    for (_, slots, editable), own in groups.items():
        handle = MeshUsers(own, slots, editable and is_merged(own[0]))
        surveyed = _read_mesh(handle, reader, records, scratch)
        if not editable:
            surveyed.problem = CannotMergeError(
                "It is linked from a library", "Make it local, or merge in its own file"
            )
        surveyed.problem = surveyed.problem or dependents.problem(surveyed)
        surveyed.collection = collections.get(own[0], "")
        survey.meshes.append(surveyed)
    library.open_files()
    survey.notes += _notes(survey.meshes, reader)
    return survey


def _notes(meshes: list[Mesh], reader: MaterialReader) -> Iterator[str]:
    for image in edited_among(merged_materials(meshes)):
        yield f'"{image.name}" was edited by hand. That image is kept, but a new merge starts from the originals'
    if reader.with_aovs:
        yield f"A merged material has no AOV outputs. These have some: {listed(reader.with_aovs)}"


def merged_materials(meshes: Iterable[Mesh]) -> set[Any]:
    """The present materials of those meshes that were merged before."""
    users = (mesh.handle for mesh in meshes)
    return {material for own in users if own.was_merged for material in own.objects[0].data.materials}


def _read_mesh(handle: MeshUsers, reader: MaterialReader, records: Records, scratch: Scratch) -> Mesh:
    first, limits = handle.objects[0], limits_of(handle.objects)
    mesh, original = first.data, None
    if handle.was_merged and is_cut(mesh):
        mesh = scratch.keep(mesh.copy())
        handle.slots = tuple(restore_mesh(mesh, [], handle.slots, records).original.slots)
    elif handle.was_merged:
        original = original_of(mesh, handle.slots, records)
        handle.slots = tuple(original.slots)
    geometry = MeshGeometry(mesh, handle.objects, *((original.uvs, original.added_layers) if original else ()))
    surveyed = Mesh(
        first.name_full,
        handle,
        geometry,
        face_starts(mesh),
        original.face_slots if original else face_slots(mesh, len(handle.slots)),
        [None] * len(handle.slots),
        geometry.render_layer,
        geometry.layers,
        len(handle.objects),
        problem=limits.problem,
        reshaping=limits.reshaping,
        forbids_cuts=limits.forbids_cuts,
        keeps_islands=limits.keeps_islands,
        slide=partial(uv_slide, geometry, limits.uv_smoothing) if limits.uv_smoothing else None,
    )
    for index in surveyed.used_slots:
        if material := handle.slots[index].material:
            surveyed.slots[index] = reader.read(material)
    return surveyed
