"""Converted materials take the place of their originals."""

from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from ..core.planning.edits import AtlasMaterial
from ..core.planning.families import Family
from ..core.planning.plan import Plan
from .compat import blender


def pinned_materials(plan: Plan) -> list[AtlasMaterial]:
    """The conversions for objects that are left out. No edit names them."""
    return [
        AtlasMaterial(family, tuple(page for page in plan.pages if page.placements[0].chart.family is family))
        for family in plan.families
        if family.is_pinned
    ]


def own_name(family: Family, plan: Plan, undo: ExitStack) -> str | None:
    """A leftover is still the same material. In an exported file it has the same name, which engines match by."""
    if not family.is_leftover:
        return None
    original, name = family.members[0].surface.material.handle, family.members[0].name
    if plan.target.output != "FILE" or original.library:
        return f"{name}_converted"
    undo.callback(setattr, original, "name", original.name)
    original.name = f"{name}_original"
    return name


def give_to_pinned(built: Mapping[AtlasMaterial, Any]) -> None:
    """This cannot be taken back. It is planned only for a scene that is exported and then dropped."""
    pinned = {own.family.members[0].surface.material.handle: new for own, new in built.items() if own.family.is_pinned}
    for obj in blender.context.scene.objects if pinned else ():
        for slot in obj.material_slots:
            if slot.material in pinned:
                slot.material = pinned[slot.material]
