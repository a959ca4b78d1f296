"""Plan a merge. No atlas pixel is allocated here, and nothing in the scene changes."""

from dataclasses import dataclass, field, replace
from functools import partial

from ..errors import AtlasError
from ..geometry.faces import triangle_count
from ..layout.arrange import NoRoomError
from ..settings import MergeSettings
from .atlas_pages import AtlasPage, lay_out
from .channels import FamilyMaps
from .charts import Chart, LeftOutError, charts_of
from .differences import differences_of
from .edits import MeshEdit, mesh_edits
from .families import Family, reasons_apart
from .format_maps import maps_for_format
from .own_pages import fit_tiles, own_page
from .roster import Roster
from .survey import Change, LeftOut, Material, Survey
from .target import Target
from .untiling import Untiler

# EEVEE allows 32 samplers, and needs some of them itself.
_MAX_MAPS = 24


@dataclass(kw_only=True)
class Plan:
    survey: Survey
    settings: MergeSettings
    target: Target
    families: list[Family]
    maps: dict[Family, FamilyMaps]
    left_out: list[LeftOut]
    alone: dict[Material, str]  # Why nothing can merge with them. An atlas of their own would gain nothing.
    charts: list[Chart] = field(default_factory=list)
    pages: list[AtlasPage] = field(default_factory=list)
    edits: list[MeshEdit] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)  # What `single_material` cost.
    differences: dict[Material, list[str]] = field(default_factory=dict)  # What the target's format cannot hold.


def plan_atlas(roster: Roster) -> Plan:
    try:
        return _settled(roster, may_split=True)
    except NoRoomError:  # Fewer regions need less padding.
        return _settled(roster, may_split=False)


def _settled(roster: Roster, may_split: bool) -> Plan:
    triangles = sum(triangle_count(mesh.starts) * mesh.instances for mesh in roster.survey.meshes)
    untiler = Untiler(roster.settings, triangles, may_split, partial(_saves_no_material, roster))
    alone: set[Material] = set()
    while True:
        try:
            if plan := _attempt(roster, untiler, alone):
                return plan
        except LeftOutError as error:
            roster.leave_out(error.problems)


def _attempt(roster: Roster, untiler: Untiler, known_alone: set[Material]) -> Plan | None:
    """None asks for another attempt, after the untiler or `known_alone` has learned something."""
    settings, (families, changes) = roster.settings, roster.lineup()
    leftovers = [family for family in families if family.is_leftover]
    families = [family for family in families if not family.is_leftover]
    staying = [family for family in families if _gains_nothing(roster, family) or family.materials <= known_alone]
    alone = reasons_apart(staying, families)
    families = [family for family in families if family not in staying] + leftovers
    charts, drafts = charts_of(families, settings)
    shared, own = ([chart for chart in charts if chart.family.is_leftover == wanted] for wanted in (False, True))
    if not untiler.solve(shared):
        return None
    blurred = fit_tiles(own, roster.target)
    charts_by_family: dict[Family, list[Chart]] = {family: [] for family in families}
    for chart in charts:
        charts_by_family[chart.family].append(chart)
    maps = {family: maps_for_format(family, charts_by_family[family], roster.target, _MAX_MAPS) for family in families}
    pages = lay_out(shared, maps, settings)
    if losers := [page.placements[0].chart.family for page in pages if _only_loses_detail(roster, page)]:
        known_alone.update(*(family.materials for family in losers))
        return None
    pages += [own_page(chart, maps, settings) for chart in own]
    _check_memory(pages, settings.memory_limit)
    coarsened = [member.surface.material for chart in untiler.coarsened for member in chart.members]
    changes += [Change(material, "Its repeats are stored at a lower resolution") for material in coarsened]
    return Plan(
        survey=roster.survey,
        settings=settings,
        target=roster.target,
        families=families,
        maps=maps,
        left_out=roster.left_out(),
        alone=alone,
        charts=charts,
        pages=pages,
        edits=mesh_edits(
            [family for family in families if not family.is_pinned],
            [chart for chart in charts if not chart.family.is_pinned],
            {mesh: draft for mesh, draft in drafts.items() if not mesh.problem},
            pages,
        ),
        differences=differences_of(roster, families + staying, blurred),
        changes=list(dict.fromkeys(changes)),
    )


def _saves_no_material(roster: Roster, family: Family) -> bool:
    """A scene's only material does not count: whoever merges that wants an atlas for another reason."""
    return len(family.materials) == 1 and not roster.has_one_material


def _needs_conversion(roster: Roster, family: Family) -> bool:
    return any(map(roster.conversions.is_needed, family.materials))


def _gains_nothing(roster: Roster, family: Family) -> bool:
    if roster.settings.single_material or len(family.materials) > 1 or _needs_conversion(roster, family):
        return False
    if roster.survey.keeps_loners and not roster.has_one_material:
        return True
    return not family.set_of or (any(member.bake for member in family.members) and not roster.has_one_material)


def _only_loses_detail(roster: Roster, page: AtlasPage) -> bool:
    """Whether the page is a squeezed copy of one material's images, and no setting asks for them to be converted."""
    settings, first = roster.settings, page.placements[0]
    return (
        replace(roster.target, format="", output="SCENE") == Target()
        and not (settings.max_size or settings.region_format or settings.join)
        and (settings.overflow, settings.atlas_per) == ("PAGES", "ALL")
        and (first.chart.scale, first.chart.tiling) == (1, "AUTO")
        and len(page.placements) == 1
        and first.is_resized
        and _saves_no_material(roster, first.chart.family)
        and all(member.method == "COPIED" for member in first.chart.family.members)
        and not _needs_conversion(roster, first.chart.family)
    )


def _check_memory(pages: list[AtlasPage], limit_mb: int) -> None:
    sizes = [i.width * i.height * (4 if i.encoding.bits == 8 else 16) for page in pages for i in page.images.values()]
    windows = [placement.window.width * placement.window.height * 4 for page in pages for placement in page.placements]
    needed_mb = (sum(sizes) + max(windows, default=0)) / 2**20
    if needed_mb > limit_mb:
        raise AtlasError(
            f"The atlas would need {needed_mb:,.0f} MB, and memory_limit is {limit_mb:,}. "
            "Raise it, or set max_size with overflow Shrink"
        )
