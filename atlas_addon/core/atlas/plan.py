"""Plan a merge. No atlas pixel is allocated here, and nothing in the scene changes."""

from dataclasses import dataclass, field, replace
from functools import partial

from ..conversion.differences import differences_of
from ..errors import AtlasError
from ..geometry.faces import triangle_count
from ..layout.arrange import NoRoomError
from ..maps.channels import GroupMaps
from ..maps.format_maps import maps_for_format
from ..materials.groups import MergeGroup, reasons_apart
from ..materials.roster import Roster
from ..settings import MergeSettings
from ..snapshot import Change, LeftOut, Material, SceneSnapshot
from ..target import Target
from .own_pages import fit_tiles, own_page
from .placement import AtlasPage, lay_out
from .remapping import MeshEdit, mesh_edits
from .sources import LeftOutError, TextureSource, sources_of
from .tiling import Untiler

# EEVEE allows 32 samplers, and needs some of them itself.
_MAX_MAPS = 24


@dataclass(kw_only=True)
class Plan:
    snapshot: SceneSnapshot
    settings: MergeSettings
    target: Target
    groups: list[MergeGroup]
    maps: dict[MergeGroup, GroupMaps]
    left_out: list[LeftOut]
    alone: dict[Material, str]  # Why nothing can merge with them. An atlas of their own would gain nothing.
    sources: list[TextureSource] = field(default_factory=list)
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
    triangles = sum(triangle_count(mesh.starts) * mesh.instances for mesh in roster.snapshot.meshes)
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
    settings, (groups, changes) = roster.settings, roster.lineup()
    leftovers = [group for group in groups if group.is_leftover]
    groups = [group for group in groups if not group.is_leftover]
    staying = [group for group in groups if _gains_nothing(roster, group) or group.materials <= known_alone]
    alone = reasons_apart(staying, groups)
    groups = [group for group in groups if group not in staying] + leftovers
    sources, drafts = sources_of(groups, settings)
    shared, own = ([source for source in sources if source.group.is_leftover == wanted] for wanted in (False, True))
    if not untiler.solve(shared):
        return None
    blurred = fit_tiles(own, roster.target)
    sources_by_group: dict[MergeGroup, list[TextureSource]] = {group: [] for group in groups}
    for source in sources:
        sources_by_group[source.group].append(source)
    maps = {group: maps_for_format(group, sources_by_group[group], roster.target, _MAX_MAPS) for group in groups}
    pages = lay_out(shared, maps, settings)
    if losers := [page.placements[0].source.group for page in pages if _only_loses_detail(roster, page)]:
        known_alone.update(*(group.materials for group in losers))
        return None
    pages += [own_page(source, maps, settings) for source in own]
    _check_memory(pages, settings.memory_limit)
    coarsened = [member.surface.material for source in untiler.coarsened for member in source.members]
    changes += [Change(material, "Its repeats are stored at a lower resolution") for material in coarsened]
    return Plan(
        snapshot=roster.snapshot,
        settings=settings,
        target=roster.target,
        groups=groups,
        maps=maps,
        left_out=roster.left_out(),
        alone=alone,
        sources=sources,
        pages=pages,
        edits=mesh_edits(
            [group for group in groups if not group.is_pinned],
            [source for source in sources if not source.group.is_pinned],
            {mesh: draft for mesh, draft in drafts.items() if not mesh.problem},
            pages,
        ),
        differences=differences_of(roster, groups + staying, blurred),
        changes=list(dict.fromkeys(changes)),
    )


def _saves_no_material(roster: Roster, group: MergeGroup) -> bool:
    """A scene's only material does not count: whoever merges that wants an atlas for another reason."""
    return len(group.materials) == 1 and not roster.has_one_material


def _needs_conversion(roster: Roster, group: MergeGroup) -> bool:
    return any(map(roster.conversions.is_needed, group.materials))


def _gains_nothing(roster: Roster, group: MergeGroup) -> bool:
    if roster.settings.single_material or len(group.materials) > 1 or _needs_conversion(roster, group):
        return False
    if roster.snapshot.keeps_loners and not roster.has_one_material:
        return True
    return not group.set_of or (any(member.bake for member in group.members) and not roster.has_one_material)


def _only_loses_detail(roster: Roster, page: AtlasPage) -> bool:
    """Whether the page is a squeezed copy of one material's images, and no setting asks for them to be converted."""
    settings, first = roster.settings, page.placements[0]
    return (
        replace(roster.target, format="", output="SCENE") == Target()
        and not (settings.max_size or settings.region_format or settings.join)
        and (settings.overflow, settings.atlas_per) == ("PAGES", "ALL")
        and (first.source.scale, first.source.tiling) == (1, "AUTO")
        and len(page.placements) == 1
        and first.is_resized
        and _saves_no_material(roster, first.source.group)
        and all(member.method == "COPIED" for member in first.source.group.members)
        and not _needs_conversion(roster, first.source.group)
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
