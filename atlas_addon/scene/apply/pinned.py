"""Converted materials for objects that are left out, and so have no edits."""

from collections.abc import Mapping
from typing import Any

from ...core.atlas.plan import Plan
from ...core.atlas.remapping import AtlasMaterial
from ..compat import blender


def pinned_materials(plan: Plan) -> list[AtlasMaterial]:
    """The conversions for objects that are left out. No edit names them."""
    return [
        AtlasMaterial(
            group, tuple(page for page in plan.pages if any(one.source.group is group for one in page.regions))
        )
        for group in plan.groups
        if group.is_pinned
    ]


def give_to_pinned(built: Mapping[AtlasMaterial, Any]) -> None:
    """This cannot be taken back. It is planned only for a scene that is exported and then dropped."""
    pinned = {own.group.members[0].surface.material.handle: new for own, new in built.items() if own.group.is_pinned}
    for obj in blender.context.scene.objects if pinned else ():
        for slot in obj.material_slots:
            if slot.material in pinned:
                slot.material = pinned[slot.material]
