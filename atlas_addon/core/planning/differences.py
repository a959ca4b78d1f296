"""What each material will lack in the target's format."""

from collections.abc import Iterator

from ..pictures import IDENTITY
from .charts import Chart
from .families import Family
from .roster import Roster
from .survey import Material

_MISREAD = "its nodes, which the exporter cannot follow"


def differences_of(roster: Roster, families: list[Family], blurred: list[Chart]) -> dict[Material, list[str]]:
    """`blurred` are leftovers that were stored coarsely."""
    model = roster.target.model
    if not model or (roster.target.keeps_look and roster.target.output == "BLEND"):  # A .blend holds it all.
        return {}
    found: dict[Material, dict[str, None]] = {}
    coarse = [(chart.members[0].surface.material, "the detail of textures with no common tile") for chart in blurred]
    for material, what in (*_of_graphs(roster), *roster.leftovers.lost(), *_of_members(roster, families), *coarse):
        found.setdefault(material, {})[what] = None
    return {material: [f"{model.name} cannot hold {what}" for what in own] for material, own in found.items()}


def _of_graphs(roster: Roster) -> Iterator[tuple[Material, str]]:
    conversions, problems = roster.conversions, roster.problems
    uses = {(m, bool(mesh.problem)): None for mesh in roster.survey.meshes for m in mesh.slots if m}
    for material, is_pinned in uses:
        if material.graph is None:
            yield material, _MISREAD
            continue
        yield from ((material, what) for what in conversions.of(material, material.graph).lost)
        stays = is_pinned or material in problems or not roster.settings.of_material(material.name).include
        if stays and conversions.is_needed(material) and not roster.leftovers.holds(material, is_pinned):
            yield material, _MISREAD


def _of_members(roster: Roster, families: list[Family]) -> Iterator[tuple[Material, str]]:
    assert roster.target.model
    for family in families:
        for member in family.members:
            material, bake = member.surface.material, member.bake
            yield from ((material, what) for what in member.look.lost)
            if bake and bake.is_too_coarse:
                yield material, f'the detail of its node "{bake.node_name}"'
            if family.is_leftover and material.problem:
                yield material, "its animation"
        for tile in family.tiles.values() if family.keeps_uvs else ():
            if tile.is_sheared or not (roster.target.model.is_gltf or tile.matrix == IDENTITY):
                yield family.members[0].surface.material, "the mapping of its textures"
