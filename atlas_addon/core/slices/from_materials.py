"""Plan arrays from a scene's materials, which are read and baked exactly as for a merge."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, NamedTuple

from ..errors import CannotMergeError
from ..pictures import RENDER_LAYER
from ..planning.atlas_pages import has_straight_alpha
from ..planning.channels import FamilyMaps, input_names
from ..planning.charts import Chart, LeftOutError, Part, charts_of
from ..planning.edits import AtlasMaterial
from ..planning.families import Family, families_of, reasons_apart
from ..planning.maps import maps_of
from ..planning.members import Member, check_slide
from ..planning.plan import Plan
from ..planning.roster import Roster
from ..planning.survey import MAX_UV_LAYERS, Material, Survey
from ..planning.target import Target
from ..settings import MergeSettings
from ..shading.look import ALPHA, UNLINKED_ALPHA, is_avatar
from .catalog import Catalog, Slice, TextureArray
from .fitting import meters_per_tile, slice_of
from .layouts import array_maps, fallback_inputs
from .mesh_edits import SLICE_LAYER, Assignment, slice_edits, slice_uv_set
from .numbering import Ledger, arrays_of
from .settings import ArraySettings

_MAX_MAPS = 12  # Each takes two of EEVEE's 32 samplers, and EEVEE needs some itself.


class Reader(NamedTuple):
    """What one of the new materials reads."""

    array: TextureArray
    maps: FamilyMaps
    has_straight_alpha: bool


@dataclass(kw_only=True)
class ArrayPlan(Plan):
    arrays: list[TextureArray]
    uv_set: int  # The position of the UV map with the slice index.
    readers: dict[AtlasMaterial, Reader] = field(default_factory=dict)
    moved: list[str] = field(default_factory=list)  # Slices whose faces get other UVs.


def array_roster(survey: Survey, reading: MergeSettings) -> Roster:
    for mesh in survey.meshes:
        if not mesh.problem and len(mesh.layers - {SLICE_LAYER}) >= MAX_UV_LAYERS:
            mesh.problem = CannotMergeError("It has no room for a UV map with the slice index", "Remove one")
    return Roster(survey, reading, Target(), _check_suits_array)


def _check_suits_array(member: Member) -> None:
    if is_avatar(member.look.shell):
        raise CannotMergeError("Its avatar shader cannot read an array", "Merge it into an atlas instead")
    if len(member.textured) > 1:
        raise CannotMergeError(
            "It reads textures through several UV maps", "Use one UV map, or merge it into an atlas instead"
        )


def plan_arrays(roster: Roster, settings: ArraySettings, ledger: Ledger) -> ArrayPlan:
    while True:
        try:
            return _attempt(roster, settings, ledger)
        except LeftOutError as error:
            roster.leave_out(error.problems)


def _attempt(roster: Roster, settings: ArraySettings, ledger: Ledger) -> ArrayPlan:
    members = {member.surface: member for member in roster.members()}
    families, alone = _without_loners(_array_families(list(members.values())), ledger)
    charts = _named_charts(families, roster.settings)
    slices = {}
    for name, chart in charts.items():
        with _leaving_out(chart):
            slices[chart] = slice_of(name, chart)
    maps, catalogs = {}, []
    for family in families:
        own = {chart: held for chart, held in slices.items() if chart.family is family}
        maps[family] = maps_of(family, list(own), roster.target, _MAX_MAPS)
        catalogs.append(_catalog(family, own, maps[family]))
    plan = ArrayPlan(
        survey=roster.survey,
        settings=roster.settings,
        target=roster.target,
        families=families,
        maps=maps,
        left_out=roster.left_out(),
        alone=alone,
        arrays=arrays_of(catalogs, settings, ledger),
        uv_set=slice_uv_set(part.patch.mesh for chart in slices for part in chart.parts),
    )
    assignments = [one for array in plan.arrays for one in _assign(array, charts, members, plan)]
    plan.edits = slice_edits(assignments, plan.uv_set)
    return plan


@contextmanager
def _leaving_out(chart: Chart) -> Iterator[None]:
    try:
        yield
    except CannotMergeError as problem:
        raise LeftOutError({chart: problem}) from problem


def _without_loners(families: list[Family], ledger: Ledger) -> tuple[list[Family], dict[Material, str]]:
    """Beside a real array, one for a single material with a shader of its own would gain nothing."""
    shared = [family for family in families if len(family.materials) > 1] or families
    kept = [family for family in families if family in shared or family.members[0].name in ledger.places]
    return kept, reasons_apart([family for family in families if family not in kept], families)


def _array_families(members: list[Member]) -> list[Family]:
    """Culling and blending part materials, but not arrays: of the traits, only filtering belongs to a texture."""
    first_layer = min((layer for member in members for layer in member.textured), default=RENDER_LAYER)
    by_layer: dict[str, list[Member]] = {}
    for member in members:
        traits = {name: value for name, value in member.look.traits.items() if name[1] == "interpolation"}
        relaxed = replace(member, look=replace(member.look, traits=traits))
        by_layer.setdefault(next(iter(member.textured), first_layer), []).append(relaxed)
    families = [family for own in by_layer.values() for family in families_of(own, may_overwrite_uvs=True)]
    for family in families:
        keys = {name: key for key, name in input_names(family).items()}
        if not family.varying:  # Even materials that are all alike get slices.
            family.varying[keys.get("basecolor", ALPHA)] = 0
        if keys["occlusion"] in family.varying and "roughness" in keys:  # Alone, it would get a second map.
            family.varying[keys["roughness"]] = 0
    return families


def _named_charts(families: list[Family], settings: MergeSettings) -> dict[str, Chart]:
    """A chart for each material, or several if its look differs between meshes or UDIM tiles."""
    found = []
    for chart in charts_of(families, settings)[0]:
        parts: dict[tuple[Material, Any], list[Part]] = {}
        for part in chart.parts:
            parts.setdefault((part.member.surface.material, part.member.surface.tile), []).append(part)
        for (material, tile), own in parts.items():
            name = f"{material.name} ({1001 + tile[0] + 10 * tile[1]})" if tile else material.name
            found.append((name, replace(chart, inputs=dict(chart.inputs), parts=own)))
    named: dict[str, Chart] = {}
    for wanted, chart in sorted(found, key=lambda pair: (pair[0], pair[1].parts[0].patch.mesh.name)):
        name, number = wanted, 1
        while name in named:
            name = f"{wanted} ({(number := number + 1)})"
        named[name] = chart
    return named


def _catalog(family: Family, slices: dict[Chart, Slice], wired: FamilyMaps) -> Catalog:
    for chart, held in slices.items():
        held.inputs = family.defaults | {UNLINKED_ALPHA: (1.0,)} | chart.inputs
        held.details["sources"] = sorted({PurePath(name).name for name in chart.picture_names})
    names = input_names(family)
    fallback = Slice("", fallback_inputs(names, family.defaults))
    return Catalog(list(slices.values()), fallback, array_maps(names, family.defaults, wired))


def _assign(
    array: TextureArray, charts: dict[str, Chart], members: dict[Any, Member], plan: ArrayPlan
) -> list[Assignment]:
    """Make the fewest materials that can read this array, and give each slice's faces to one of them."""
    own = [charts[held.name] for held in array.indices]
    shared, wired = own[0].family, plan.maps[own[0].family]
    material_of: dict[Member, AtlasMaterial] = {}
    firsts = {chart: members[chart.parts[0].member.surface] for chart in own}
    for family in families_of(dict.fromkeys(firsts.values()), may_overwrite_uvs=True):
        material, maps = AtlasMaterial(family, ()), wired
        family.defaults, family.layers = shared.defaults, shared.layers
        if all(member.look.inputs[ALPHA] == (1.0,) for member in family.members):
            family.defaults = shared.defaults | {ALPHA: (1.0,)}
            maps = FamilyMaps(wired.specs, {key: feed for key, feed in wired.feeds.items() if key != ALPHA})
        plan.readers[material] = Reader(array, maps, has_straight_alpha(own))
        material_of |= dict.fromkeys(family.members, material)

    assignments = []
    for chart, (held, index) in zip(own, array.indices.items()):
        look, window = firsts[chart].look, held.window_at(array.size)
        assignments.append(Assignment(chart, window, index, material_of[firsts[chart]]))
        held.details |= {
            "meters_per_tile": meters_per_tile(chart, window),
            "alpha": "blend" if look.traits["is_soft"] else "cutout" if look.is_cut_out else "opaque",
            "two_sided": not look.traits["use_backface_culling"],
        }
        if assignments[-1].moves_uvs:
            plan.moved.append(held.name)
            with _leaving_out(chart):
                for member in chart.members:
                    check_slide(member)
    return assignments
