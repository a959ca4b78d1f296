"""Give meshes their atlas UVs and materials. A failure leaves no trace."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from ...core.atlas.placing import PageImage
from ...core.atlas.plan import Plan
from ...core.atlas.remapping import AtlasMaterial
from ...core.atlas.stored_layout import layout_of
from ...core.images.file_formats import WEBP, format_of
from ...core.joining.rules import Joining
from ...core.shading.split_material import is_avatar
from .. import avatars
from ..compat import cycles_multiplies_webp
from ..images import atlas_images
from ..nodes.atlas_material import build_material
from ..read.snapshot import merged_materials
from ..restore.record import Record
from ..scratch import Scratch
from . import leftovers
from .edits import Applied, edit_meshes
from .join import join_meshes


class AtlasFile(NamedTuple):
    path: Path
    stored_path: str | None  # As the image is to have it. None packs it.
    digest: str
    identity: str


def apply_plan(
    plan: Plan, joining: Joining, name: str, files: dict[PageImage, AtlasFile], owner: str, scratch: Scratch
) -> Applied:
    if not plan.groups:
        return Applied(set(), [], [])
    replaced, record = merged_materials(edit.mesh for edit in plan.edits), Record(owner=owner)
    with ExitStack() as undo:
        undo.callback(avatars.refresh_outlines)
        images = {image: _load(image, file, undo) for image, file in files.items() if image.is_wired}
        materials = _build_materials(plan, name, images, undo)
        edit_meshes(plan.edits, materials, record, scratch, undo)
        joins = join_meshes(joining, record, undo)
        for image, file in files.items():
            record.add_image(images.get(image), file.path.name, file.digest, file.identity)
        record.layout = layout_of(plan, record.index_of, {image: number for number, image in enumerate(files)})
        avatars.refresh_outlines()
        record.attach(materials.values(), undo)
        leftovers.give_to_pinned(materials)
        undo.pop_all()
    return Applied(replaced, [*images.values(), *materials.values()], joins)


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


def _build_materials(plan: Plan, name: str, images: dict[PageImage, Any], undo: ExitStack) -> dict[AtlasMaterial, Any]:
    wanted = list(dict.fromkeys(slot for edit in plan.edits for slot in edit.slots if isinstance(slot, AtlasMaterial)))
    built = {}
    wanted = sorted(wanted + leftovers.pinned_materials(plan), key=lambda material: material.group.is_converted)
    merged_count = sum(not material.group.is_converted for material in wanted)
    for number, material in enumerate(wanted, 1):
        group, maps = material.group, plan.maps[material.group]
        by_spec = {image.specs[group]: images[image] for image in material.images if image in images}
        own_name = leftovers.own_name(group, plan, undo) or (name if merged_count == 1 else f"{name}_{number}")
        if is_avatar(group.shell):
            built[material] = avatars.build_material(own_name, group, maps, by_spec, undo)
        else:
            built[material] = build_material(own_name, group, maps, by_spec, plan.target, undo)
    return built
