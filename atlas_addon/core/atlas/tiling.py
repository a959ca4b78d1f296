"""Choose for each source the cheapest exact way to fit its repeats into an atlas: move, store or cut."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from ..cost import affordable_cut_triangles, distinct
from ..errors import CannotMergeError
from ..geometry.cutting import CutLines, cut_faces
from ..geometry.faces import triangle_count
from ..geometry.regions import Regions, find_regions
from ..geometry.tiling import (
    SMALL_REPEAT_TEXELS,
    cut_lines_of,
    gather,
    is_affordable_repeat,
    is_modest_overhang,
    tile_texels,
    triangles_added,
)
from ..layout.padding import padding_for
from ..materials.groups import MergeGroup
from ..materials.preparing import Request
from ..ndarrays import Floats
from ..paint.sampling import Window
from ..passes import Outcome, Rejections, for_each
from .own_pages import with_own_tile
from .sources import MeshDraft, TextureSource

# Cuts may at most double a model's triangles, or add this many to a small one: fewer cost less than a draw call.
LEAST_TRIANGLE_BUDGET = 5000
MAX_ADDED_TRIANGLES = 2_000_000  # Even where cutting is asked for.
# Repeats are stored rather than cut while they add no more than this share of all tiles, or this many texels.
# Cuts add vertices, and can change which of two coplanar faces shows.
_SPARE_SHARE, _LEAST_SPARE_TEXELS = 0.25, 1 << 17
_OR_ARRAY = "or use a texture array (atlas array), which keeps tiling as it is"
_CHOOSE_TILING = f"Set its tiling to Cut or Repeat, {_OR_ARRAY}"

_Costs = dict[TextureSource, int]  # The triangles that cutting would add, as estimated.


def tile(sources: list[TextureSource], request: Request, known: Rejections) -> Outcome[list[TextureSource]]:
    """The sources with their regions. Rejects those whose repeats can be neither cut nor stored."""
    tiled, rejections = for_each(sources, lambda source: with_regions(source, request, known), lambda s: s.uses)
    costs = _crossing({source: own for source, own in tiled.items() if not source.group.is_converted})
    budget = _triangle_budget(request) if costs else 0
    to_cut = _within_budget(costs, min(budget, known.cut_budget), request)

    def unstorable(own: list[TextureSource]) -> Rejections:
        return for_each(own, lambda s: _check_storable(tiled[s], costs[s], budget, request), lambda s: s.uses)[1]

    if rejections := rejections | unstorable([source for source in costs if source not in to_cut]):
        return Outcome([], rejections)
    cut = request.remembered(("cuts", *(source.shape for source in to_cut)), lambda: _cut(to_cut))
    added = sum((triangle_count(d.starts) - triangle_count(d.mesh.starts)) * d.mesh.instances for d in cut.values())
    if added > budget and all(source.tiling == "AUTO" for source in to_cut):
        # The estimate was too low. Aiming 2% under the budget makes sure that the next attempt cuts less.
        return Outcome([], Rejections(cut_budget=0.98 * sum(map(costs.__getitem__, to_cut)) * budget / added))
    for source in (source for source in sources if cut and any(part.draft in cut for part in source.parts)):
        parts = [part._replace(draft=cut.get(part.draft, part.draft)) for part in source.parts]
        tiled[source] = with_regions(source.with_parts(parts), request, known)
    return Outcome(list(tiled.values()), unstorable(to_cut))


def with_regions(source: TextureSource, request: Request, known: Rejections) -> TextureSource:
    """With its faces moved by whole tiles, and the texels that they then cover."""
    if source.grid is None:
        return source
    if source.group.is_converted:
        return with_own_tile(source, request.target)
    faces, padding = source.faces, math.ceil(padding_for(max(source.grid.size), request.settings) / source.scale)

    def regions_of(points: Floats, whole: Window) -> Regions:
        return find_regions(points, faces.starts, whole, padding, not known.keeps_regions_whole)

    work = partial(gather, faces.points, faces.starts, source.grid, source.islands, regions_of)
    points, regions = request.remembered(("regions", source.shape, padding, known.keeps_regions_whole), work)
    return replace(source, faces=faces._replace(points=points), regions=regions)


def _crossing(tiled: dict[TextureSource, TextureSource]) -> _Costs:
    """The sources whose faces cross tile borders, unless their repeats add little to the atlas as a whole."""
    costs = {}
    for source, own in tiled.items():
        if own.grid is None or own.tiling == "REPEAT":
            continue
        is_modest, (_, points, starts) = is_modest_overhang(own.grid, own.regions.area), own.faces
        if not (is_modest and own.tiling == "AUTO"):
            added = triangles_added(cut_lines_of(points, len(starts) - 1, own.grid), starts)
            cost = int((added * own.per_face([part.patch.mesh.instances for part in own.parts])).sum())
            if cost or not is_modest:
                costs[source] = cost
    spare = max(_LEAST_SPARE_TEXELS, _SPARE_SHARE * sum(tile_texels(source.grid) for source in tiled if source.grid))
    for source in sorted(costs, key=lambda source: tiled[source].regions.area):
        if source.tiling == "AUTO" and (texels := tiled[source].regions.area) <= min(spare, SMALL_REPEAT_TEXELS):
            spare -= texels
            del costs[source]
    return costs


def saves_no_material(group: MergeGroup, request: Request) -> bool:
    """A scene's only material does not count: whoever merges that wants an atlas for another reason."""
    return len(group.materials) == 1 and not request.has_one_material


def _triangle_budget(request: Request) -> int:
    triangles = sum(triangle_count(mesh.starts) * mesh.instances for mesh in request.snapshot.meshes)
    images = distinct(image for material, _ in request.patches for image in request.images_of(material))
    return max(min(triangles, affordable_cut_triangles(triangles, images)), LEAST_TRIANGLE_BUDGET)


def _within_budget(costs: _Costs, budget: float, request: Request) -> list[TextureSource]:
    chosen, spent = [], 0
    for source, cost in sorted(costs.items(), key=lambda pair: pair[1]):
        is_wanted = source.tiling == "CUT" or (source.tiling == "AUTO" and not saves_no_material(source.group, request))
        is_possible = cost and not all(part.patch.mesh.forbids_cuts for part in source.parts)
        if is_wanted and is_possible and spent + cost <= (MAX_ADDED_TRIANGLES if source.tiling == "CUT" else budget):
            chosen.append(source)
            spent += cost
    return chosen


def _cut(sources: list[TextureSource]) -> dict[MeshDraft, MeshDraft]:
    """Takes the sources as they were before any moves, so that neighbors agree on where they cross."""
    all_lines: dict[MeshDraft, dict[tuple[int, int], CutLines]] = {}
    for source in sources:
        assert source.grid
        for part, (faces, corners, starts), in_source in source.spans():
            own = cut_lines_of(source.faces.points[:, in_source.corners], len(starts) - 1, source.grid)
            if part.patch.mesh.forbids_cuts or not triangles_added(own, starts).any():
                continue
            of_mesh = all_lines.setdefault(part.draft, {})
            for axis, lines in enumerate(own):
                whole = of_mesh[source.uv_set, axis] = of_mesh.get((source.uv_set, axis)) or _no_lines(part.draft)
                whole.values[corners] = lines.values
                whole.first[faces], whole.last[faces], whole.slack[faces] = lines[1:]
    cut = {}
    for draft, of_mesh in all_lines.items():
        geometry = draft.mesh.geometry
        arrays = draft.starts, geometry.corner_verts(), len(geometry.positions()), geometry.triangles()
        cut[draft] = replace(draft, cut=cut_faces(*arrays, list(of_mesh.values())))
    return cut


def _no_lines(draft: MeshDraft) -> CutLines:
    faces = len(draft.starts) - 1
    return CutLines(np.zeros(draft.starts[-1]), np.ones(faces), np.zeros(faces), np.ones(faces))


def _check_storable(source: TextureSource, cost: int, budget: int, request: Request) -> None:
    assert source.grid
    if request.settings.single_material:  # Its repeats are made coarser instead.
        return
    if source.tiling == "LEAVE_OUT":
        raise CannotMergeError("Its faces cross tile borders, and its tiling is set to Leave Out", _CHOOSE_TILING)
    if is_affordable_repeat(source.grid, source.regions.area):
        return
    if blocker := next((part.patch.mesh for part in source.parts if part.patch.mesh.forbids_cuts), None):
        cutting = f'the modifier "{blocker.forbids_cuts}" on "{blocker.name}" rules out cuts'
        remedy = f"Apply the modifier, set its tiling to Repeat, {_OR_ARRAY}"
    elif not cost:
        cutting, remedy = "its maps have no common tile to cut at", f"Set its tiling to Repeat, {_OR_ARRAY}"
    elif source.tiling == "CUT" or cost > MAX_ADDED_TRIANGLES:
        cutting = f"cutting would add about {cost:,} triangles (the limit is {MAX_ADDED_TRIANGLES:,})"
        remedy = f"Let it repeat less often, {_OR_ARRAY}"
    else:
        is_pointless = saves_no_material(source.group, request)
        limit = "without saving a material" if is_pointless else f"(the budget for all is {budget:,})"
        cutting, remedy = f"cutting would add about {cost:,} triangles or more {limit}", _CHOOSE_TILING
    storing = f"storing the repeats would take {source.regions.area / 2**20:,.1f} megapixels"
    raise CannotMergeError(f"Its texture repeats: {cutting}, and {storing}", remedy)
