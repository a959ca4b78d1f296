"""Converted materials take the place of their originals."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from ...core.atlas.plan import Plan
from ...core.atlas.remapping import AtlasMaterial
from ...core.materials.groups import MergeGroup
from ..compat import blender


def pinned_materials(plan: Plan) -> list[AtlasMaterial]:
    """The conversions for objects that are left out. No edit names them."""
    return [
        AtlasMaterial(group, tuple(page for page in plan.pages if page.regions[0].source.group is group))
        for group in plan.groups
        if group.is_pinned
    ]


def own_name(group: MergeGroup, plan: Plan, undo: ExitStack) -> str | None:
    """A converted one is still the same material. In an exported file it has the same name, which engines match by."""
    if not group.is_converted:
        return None
    original, name = group.members[0].surface.material.handle, group.members[0].name
    if plan.target.output != "FILE" or original.library:
        return f"{name}_converted"
    undo.callback(setattr, original, "name", original.name)
    original.name = f"{name}_original"
    return name


def give_to_pinned(built: Mapping[AtlasMaterial, Any]) -> None:
    """This cannot be taken back. It is planned only for a scene that is exported and then dropped."""
    pinned = {own.group.members[0].surface.material.handle: new for own, new in built.items() if own.group.is_pinned}
    for obj in blender.context.scene.objects if pinned else ():
        for slot in obj.material_slots:
            if slot.material in pinned:
                slot.material = pinned[slot.material]
