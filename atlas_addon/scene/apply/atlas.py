"""Give meshes their atlas UVs and materials. A failure leaves no trace."""

from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ...core.atlas.naming import atlas_materials, material_names, only_source
from ...core.atlas.placing import PageImage
from ...core.atlas.plan import Plan
from ...core.atlas.remapping import AtlasMaterial
from ...core.images.file_formats import WEBP, format_of
from ...core.joining.rules import Joining
from ...core.rebuild.stored_layout import layout_of
from ...core.shading.split_material import is_avatar
from .. import avatars
from ..compat import blender, cycles_multiplies_webp
from ..images import atlas_images
from ..material_names import give_names_back, in_use, set_aside
from ..nodes.atlas_material import build_material
from ..read.snapshot import merged_materials
from ..restore.record import Record
from ..scratch import Scratch
from . import pinned
from .edits import Applied, edit_meshes
from .join import join_meshes


class AtlasFile(NamedTuple):
    path: Path
    stored_path: str | None  # As the image is to have it. None packs it.
    digest: str
    identity: str


def apply_plan(
    plan: Plan, joining: Joining, files: dict[PageImage, AtlasFile], owner: str, scratch: Scratch
) -> Applied:
    if not plan.groups:
        return Applied(set(), [], [])
    replaced, record = merged_materials(edit.mesh for edit in plan.edits), Record(owner=owner)
    with ExitStack() as undo:
        undo.callback(avatars.refresh_outlines)
        images = {image: _load(image, file, undo) for image, file in files.items() if image.is_wired}
        materials = _build_materials(plan, images, undo)
        edit_meshes(plan.edits, materials, record, scratch, undo)
        joins = join_meshes(joining, record, undo)
        for image, file in files.items():
            record.add_image(images.get(image), file.path.name, file.digest, file.identity)
        record.layout = layout_of(plan, record.index_of, {image: number for number, image in enumerate(files)})
        avatars.refresh_outlines()
        record.attach(materials.values(), undo)
        pinned.give_to_pinned(materials)
        undo.pop_all()
    return Applied(replaced, [*images.values()], joins, partial(_give_names, plan, materials))


def _load(image: PageImage, file: AtlasFile, undo: ExitStack) -> Any:
    is_straight = image.is_straight
    if format_of(file.path.name) == WEBP and image.encoding.is_srgb:  # Any other mode gives rims in Cycles.
        is_straight = cycles_multiplies_webp()
    loaded = atlas_images.load(file.path, image.encoding.is_srgb, is_straight, undo)
    if file.stored_path is None:
        atlas_images.pack(loaded, file.path, file.path.name, file.digest)
    else:
        loaded.filepath_raw = file.stored_path
    return loaded


def _build_materials(plan: Plan, images: dict[PageImage, Any], undo: ExitStack) -> dict[AtlasMaterial, Any]:
    built = {}
    wanted = atlas_materials(plan.edits) + pinned.pinned_materials(plan)
    for material, own_name in material_names(wanted, plan, ()).items():
        group, maps = material.group, plan.maps[material.group]
        by_spec = {image.specs[group]: images[image] for image in material.images if image in images}
        if is_avatar(group.shell):
            built[material] = avatars.build_material(own_name, group, maps, by_spec, undo)
        else:
            built[material] = build_material(own_name, group, maps, by_spec, plan.target, undo)
    return built


def _give_names(plan: Plan, built: dict[AtlasMaterial, Any]) -> None:
    """Only now is it known which names an earlier merge has left free, and which originals are still in use."""
    for number, material in enumerate(built.values()):
        material.name = f".Atlas {number}"
    give_names_back(())
    originals = {source.handle for source in map(only_source, built) if source and not source.handle.library}
    is_exported = plan.target.output == "FILE"  # What still uses an original may not even be written.
    for original in originals if is_exported else originals - in_use(originals):
        set_aside(original, must_free_name=is_exported)
    made = set(built.values())
    taken = {material.name for material in blender.data.materials if not (material.library or material in made)}
    for material, own_name in material_names(list(built), plan, taken).items():
        built[material].name = own_name
