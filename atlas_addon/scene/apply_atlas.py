"""Give meshes their atlas UVs and materials. A failure leaves no trace."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..core.joining import Joining
from ..core.planning.atlas_pages import PageImage
from ..core.planning.edits import AtlasMaterial
from ..core.planning.plan import Plan
from ..core.planning.recipe import recipe_of
from ..core.shading.look import is_avatar
from . import atlas_images, avatars, stand_ins
from .apply import Applied, edit_meshes
from .atlas_material import build_material
from .compat import blender
from .join import join_meshes
from .record import Record
from .scratch import Scratch
from .survey import merged_materials


def apply_plan(
    plan: Plan,
    joining: Joining,
    name: str,
    paths: dict[PageImage, Path],
    is_packed: bool,
    owner: str | None,
    scratch: Scratch,
) -> Applied:
    """`owner` is the .blend that will hold the merge, if that is not the open one."""
    if not plan.families:
        return Applied(set(), [], [])
    replaced, record = merged_materials(edit.mesh for edit in plan.edits), Record()
    with ExitStack() as undo:
        undo.callback(avatars.refresh_outlines)
        images = {
            image: atlas_images.load(path, image.encoding.is_srgb, image.is_straight, undo, is_packed)
            for image, path in paths.items()
            if image.is_wired
        }
        materials = _build_materials(plan, name, images, undo)
        edit_meshes(plan.edits, materials, record, name, scratch, undo)
        joins = join_meshes(joining, record, undo)
        files = {image: (record.index_of(images.get(image)), path.name) for image, path in paths.items()}
        record.details = recipe_of(plan, record.index_of, files)
        record.details["owner"] = blender.data.filepath if owner is None else owner
        record.attach(materials.values(), undo)
        avatars.refresh_outlines()
        stand_ins.give_to_pinned(materials)
        undo.pop_all()
    return Applied(replaced, [*images.values(), *materials.values()], joins)


def _build_materials(plan: Plan, name: str, images: dict[PageImage, Any], undo: ExitStack) -> dict[AtlasMaterial, Any]:
    wanted = list(dict.fromkeys(slot for edit in plan.edits for slot in edit.slots if isinstance(slot, AtlasMaterial)))
    built = {}
    wanted = sorted(wanted + stand_ins.pinned_materials(plan), key=lambda material: material.family.is_leftover)
    merged_count = sum(not material.family.is_leftover for material in wanted)
    for number, material in enumerate(wanted, 1):
        family, maps = material.family, plan.maps[material.family]
        by_spec = {image.specs[family]: images[image] for image in material.images if image in images}
        own_name = stand_ins.own_name(family, plan, undo) or (name if merged_count == 1 else f"{name}_{number}")
        if is_avatar(family.shell):
            built[material] = avatars.build_material(own_name, family, maps, by_spec, undo)
        else:
            built[material] = build_material(own_name, family, maps, by_spec, plan.target, undo)
    return built
