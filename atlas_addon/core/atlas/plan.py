"""Plan a merge. No atlas pixel is allocated here, and nothing in the scene changes."""

from dataclasses import dataclass, field

from ..conversion.differences import differences_of
from ..distance.cures import review_distance
from ..maps.channels import GroupMaps
from ..maps.format_maps import assign_channels, with_required_maps
from ..maps.scales import review_scales
from ..materials.groups import MergeGroup
from ..materials.preparing import Request, group_materials, prepare_materials
from ..partition.loners import alone_on_pages, explained, loners_among, sharing_vertices
from ..partition.rule import Partition
from ..passes import Passes, Rejections, accepted, unless_rejected
from ..resolution.choosing import choose_resolution
from ..resolution.measuring import measure_detail
from ..settings import MergeSettings
from ..snapshot import Change, LeftOut, Material, SceneSnapshot
from ..target import Target
from .placing import AtlasPage, place
from .remapping import MeshEdit, remap
from .sources import TextureSource, find_sources
from .tiling import tile


@dataclass(frozen=True, kw_only=True)
class Plan:
    """All that a merge will do. The preview, the dry run, the report and the merge read the same one."""

    snapshot: SceneSnapshot
    settings: MergeSettings
    target: Target
    groups: list[MergeGroup]
    maps: dict[MergeGroup, GroupMaps]
    edits: list[MeshEdit]
    left_out: list[LeftOut]
    alone: dict[Material, str]  # Why they stay on their own textures.
    notes: list[str] = field(default_factory=list)  # Why some materials merge only with each other.
    sources: list[TextureSource] = field(default_factory=list)
    pages: list[AtlasPage] = field(default_factory=list)
    changes: list[Change] = field(default_factory=list)  # What `single_material` cost.
    differences: dict[Material, list[str]] = field(default_factory=dict)  # What the target's format cannot hold.


def plan_atlas(request: Request, known: Rejections) -> Passes[Plan]:
    """One attempt, for `until_accepted`."""
    settings, target = request.settings, request.target
    scene = yield from accepted(prepare_materials(request, known))
    candidates, changes = yield from accepted(group_materials(scene.members, request, known))
    yield from unless_rejected(sharing_vertices(candidates, request))
    staying = loners_among(candidates, request, known)
    groups = [with_required_maps(group, target) for group in candidates if group not in staying]
    sources = yield from accepted(tile(find_sources(groups, request, known), request, known))
    items, nested, coarsened = choose_resolution(measure_detail(sources, request), request, known)
    maps = yield from accepted(assign_channels(groups, list(items), target))
    if not settings.single_material:
        yield from unless_rejected(review_scales(list(items), maps).unless_in(known))
    partition = Partition(list(items), maps, request)
    yield from unless_rejected(partition.rejections())
    pages = yield from accepted(place(items, nested, maps, request, known))
    yield from unless_rejected(alone_on_pages(pages, request))
    yield from unless_rejected(partition.review(pages, known))
    yield from unless_rejected(review_distance(pages, request, known))
    edits = remap(list(items), maps, pages)

    blurred = [source for source in coarsened if source.group.is_converted]
    repeating = [use.material for source in coarsened if source not in blurred for use in source.uses]
    changes += [Change(material, "Its repeats are stored at a lower resolution") for material in repeating]
    alone, notes = explained(staying, candidates, known)
    return Plan(
        snapshot=request.snapshot,
        settings=settings,
        target=target,
        groups=groups,
        maps=maps,
        edits=edits,
        left_out=scene.left_out,
        alone=alone,
        notes=notes,
        sources=list(items),
        pages=pages,
        changes=list(dict.fromkeys(scene.changes + changes)),
        differences=differences_of(request, scene, maps | dict.fromkeys(staying, GroupMaps()), blurred),
    )
