"""Give meshes their slice indices and array materials. A failure leaves no trace."""

from contextlib import ExitStack
from pathlib import Path

from bpy.types import Object

from ...core.texture_arrays.catalog import ArrayMap, TextureArray
from ...core.texture_arrays.from_materials import ArrayPlan
from ...formats.staged_files import digest_of
from ..blender_types import Image
from ..compat import blender
from ..files.paths import as_stored
from ..images import atlas_images
from ..images.buffers import images_in
from ..nodes.array_material import build_array_material
from ..read.snapshot import merged_materials
from ..restore.record import Record, Records
from ..scratch import Scratch
from .edits import Applied, edit_meshes

Previews = dict[tuple[TextureArray, str], Path]  # By array and name of the map.


def objects_showing(files: set[Path]) -> list[Object]:
    """The objects whose array materials read these files. Rebuilding without them would take their slices away."""
    images = {i for i in blender.data.images if i.filepath and Path(i.filepath_from_user()).resolve() in files}
    materials = {material for material in blender.data.materials if images and images & images_in([material.node_tree])}
    merged = filter(Records().is_merged, blender.data.objects)
    return [obj for obj in merged if materials.intersection(obj.data.materials)]


def apply_arrays(
    plan: ArrayPlan, name: str, previews: Previews, scratch: Scratch, typed_folder: str | None = None
) -> Applied:
    """Without `typed_folder` the previews are only staged, and the caller gives them their paths."""
    replaced = merged_materials(edit.mesh for edit in plan.edits)
    with ExitStack() as undo:
        images: dict[Path, Image] = {}
        materials = {}
        for number, (wanted, reader) in enumerate(plan.readers.items(), 1):
            by_spec = {}
            for array_map in reader.array.catalog.maps:
                if array_map.spec and (path := previews.get((reader.array, array_map.name))):
                    if path not in images:
                        images[path] = _load(path, array_map, reader.has_straight_alpha, undo)
                    by_spec[array_map.spec] = images[path]
            own_name = name if len(plan.readers) == 1 else f"{name}_{number}"
            materials[wanted] = build_array_material(own_name, wanted.group, reader, by_spec, undo)
        record = Record()
        for path, image in images.items():
            record.add_image(image, path.name, digest_of(path))
            image.filepath_raw = str(path) if typed_folder is None else as_stored(path, typed_folder)
        edit_meshes(plan.edits, materials, record, scratch, undo)
        record.attach(materials.values(), undo)
        undo.pop_all()
    return Applied(replaced, [*materials.values(), *images.values()], [])


def _load(path: Path, array_map: ArrayMap, has_straight_alpha: bool, undo: ExitStack) -> Image:
    channels, encoding = len(array_map.channels), array_map.encoding
    is_straight = channels == 4 and (not array_map.has_alpha or (has_straight_alpha and encoding.bits == 8))
    return atlas_images.load(path, encoding.is_srgb, is_straight, undo)
