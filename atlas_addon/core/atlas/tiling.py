"""Choose for each source the cheapest exact way to fit its repeats into an atlas."""

import math
from collections.abc import Callable

import numpy as np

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
from ..ndarrays import Floats
from ..paint.sampling import Window
from ..settings import MergeSettings
from .sources import LeftOutError, MeshDraft, TextureSource

LEAST_TRIANGLE_BUDGET = 5000
MAX_ADDED_TRIANGLES = 2_000_000  # Even where cutting is asked for.
_FORCED_REPEAT_TEXELS = 2048 * 2048
_SPARE_SHARE, _LEAST_SPARE_TEXELS = 0.25, 1 << 17
_OR_ARRAY = "or use a texture array (atlas array), which keeps tiling as it is"
_CHOOSE_TILING = f"Set its tiling to Cut or Repeat, {_OR_ARRAY}"


class Untiler:
    def __init__(
        self, settings: MergeSettings, triangles: int, may_split: bool, saves_no_material: Callable[[MergeGroup], bool]
    ) -> None:
        self._settings, self._may_split, self._saves_no_material = settings, may_split, saves_no_material
        self._budget = max(triangles, LEAST_TRIANGLE_BUDGET)
        self._costs: dict[TextureSource, int] = {}  # Estimated triangles.
        self._estimate_budget: float = self._budget  # Lowered if the estimates turn out to be too low.
        self.coarsened: list[TextureSource] = []

    def solve(self, sources: list[TextureSource]) -> bool:
        """Raises LeftOutError for sources that cannot be stored. False asks for another try, with fewer cuts."""
        self._costs, self.coarsened = {}, []
        for source in sources:
            self._gather(source)
        crossing = _without_cheap_repeats([source for source in sources if self._crosses_tiles(source)], sources)
        to_cut = self._within_budget([source for source in crossing if source.tiling in ("AUTO", "CUT")])
        self._check_storable([source for source in crossing if source not in to_cut])
        if not to_cut:
            return True
        cut_drafts = self._cut(to_cut)
        added = sum((triangle_count(d.starts) - triangle_count(d.mesh.starts)) * d.mesh.instances for d in cut_drafts)
        if added > self._budget and all(source.tiling == "AUTO" for source in to_cut):
            self._estimate_budget = 0.98 * sum(self._costs[source] for source in to_cut) * self._budget / added
            return False
        for source in sources:
            if any(part.draft in cut_drafts for part in source.parts):
                before = sum(triangle_count(part.patch.selection.starts) for part in source.parts)
                self._gather(source)
                source.triangles_added = sum(triangle_count(s.starts) for s in source.selections) - before
        self._check_storable(to_cut)
        return True

    def _check_storable(self, sources: list[TextureSource]) -> None:
        if problems := {source: found for source in sources if (found := self._problem(source))}:
            raise LeftOutError(problems)

    def _gather(self, source: TextureSource) -> None:
        source.read_faces()
        if source.grid is None:
            return
        padding = padding_for(max(source.grid.size), self._settings)

        def regions_of(points: Floats, whole: Window) -> Regions:
            return find_regions(points, source.starts, whole, math.ceil(padding / source.scale), self._may_split)

        source.points, source.regions = gather(source.points, source.starts, source.grid, source.islands, regions_of)

    def _crosses_tiles(self, source: TextureSource) -> bool:
        if source.grid is None or source.tiling == "REPEAT":
            return False
        if source.tiling == "AUTO" and is_modest_overhang(source.grid, source.regions.area):
            return False
        added = triangles_added(cut_lines_of(source.points, len(source.starts) - 1, source.grid), source.starts)
        self._costs[source] = int((added * source.per_face([part.patch.mesh.instances for part in source.parts])).sum())
        return self._costs[source] > 0 or not is_modest_overhang(source.grid, source.regions.area)

    def _within_budget(self, sources: list[TextureSource]) -> list[TextureSource]:
        chosen, spent = [], 0
        for source in sorted(sources, key=self._costs.__getitem__):
            cost = self._costs[source]
            is_pointless = not cost or all(part.patch.mesh.forbids_cuts for part in source.parts)
            if is_pointless or spent + cost > (
                MAX_ADDED_TRIANGLES if source.tiling == "CUT" else self._estimate_budget
            ):
                continue
            if source.tiling == "CUT" or not self._saves_no_material(source.group):
                chosen.append(source)
                spent += cost
        return chosen

    def _cut(self, sources: list[TextureSource]) -> set[MeshDraft]:
        all_borders: dict[MeshDraft, dict[tuple[int, int], CutLines]] = {}
        for source in sources:
            assert source.grid
            source.read_faces()  # As they were before any moves, so that neighbors agree on where they cross.
            for part, (faces, corners, starts), in_source in source.spans():
                own = cut_lines_of(source.points[:, in_source.corners], len(starts) - 1, source.grid)
                if part.patch.mesh.forbids_cuts or not triangles_added(own, starts).any():
                    continue
                for axis, lines in enumerate(own):
                    of_mesh = all_borders.setdefault(part.draft, {})
                    whole = of_mesh.get((source.uv_set, axis)) or _no_cut_lines(part.draft)
                    of_mesh[source.uv_set, axis] = whole
                    whole.values[corners] = lines.values
                    whole.first[faces], whole.last[faces], whole.slack[faces] = lines[1:]
        for draft, borders in all_borders.items():
            geometry = draft.mesh.geometry
            arrays = draft.starts, geometry.corner_verts(), len(geometry.positions()), geometry.triangles()
            draft.apply_cut(cut_faces(*arrays, list(borders.values())))
        return set(all_borders)

    def _problem(self, source: TextureSource) -> CannotMergeError | None:
        assert source.grid
        texels = source.regions.area
        if source.tiling == "LEAVE_OUT" and not self._settings.single_material:
            return CannotMergeError("Its faces cross tile borders, and its tiling is set to Leave Out", _CHOOSE_TILING)
        if is_affordable_repeat(source.grid, texels):
            return None
        if self._settings.single_material:
            self._coarsen(source, min(1.0, math.sqrt(_FORCED_REPEAT_TEXELS / texels)))
            return None
        return self._too_costly(source)

    def _too_costly(self, source: TextureSource) -> CannotMergeError:
        if blocker := next((part.patch.mesh for part in source.parts if part.patch.mesh.forbids_cuts), None):
            cutting = f'the modifier "{blocker.forbids_cuts}" on "{blocker.name}" rules out cuts'
            remedy = f"Apply the modifier, set its tiling to Repeat, {_OR_ARRAY}"
        elif not self._costs[source]:
            cutting, remedy = "its maps have no common tile to cut at", f"Set its tiling to Repeat, {_OR_ARRAY}"
        elif source.tiling == "CUT" or self._costs[source] > MAX_ADDED_TRIANGLES:
            cutting = (
                f"cutting would add about {self._costs[source]:,} triangles (the limit is {MAX_ADDED_TRIANGLES:,})"
            )
            remedy = f"Let it repeat less often, {_OR_ARRAY}"
        else:
            cutting = f"cutting would add about {self._costs[source]:,} triangles or more"
            is_pointless = self._saves_no_material(source.group)
            cutting += " without saving a material" if is_pointless else f" (the budget for all is {self._budget:,})"
            remedy = _CHOOSE_TILING
        storing = f"storing the repeats would take {source.regions.area / 2**20:,.1f} megapixels"
        return CannotMergeError(f"Its texture repeats: {cutting}, and {storing}", remedy)

    def _coarsen(self, source: TextureSource, factor: float) -> None:
        assert source.grid
        width, height = (max(1, int(side * factor)) for side in source.grid.size)
        source.grid = source.grid._replace(width=width, height=height)
        self._gather(source)
        self.coarsened.append(source)


def _without_cheap_repeats(crossing: list[TextureSource], sources: list[TextureSource]) -> list[TextureSource]:
    """Repeats of small textures are stored rather than cut, while they add little to the atlas as a whole."""
    spare = max(_LEAST_SPARE_TEXELS, _SPARE_SHARE * sum(tile_texels(source.grid) for source in sources if source.grid))
    stored = set()
    for source in sorted(crossing, key=lambda source: source.regions.area):
        if source.tiling == "AUTO" and source.regions.area <= min(spare, SMALL_REPEAT_TEXELS):
            spare -= source.regions.area
            stored.add(source)
    return [source for source in crossing if source not in stored]


def _no_cut_lines(draft: MeshDraft) -> CutLines:
    faces = len(draft.starts) - 1
    return CutLines(np.zeros(draft.starts[-1]), np.ones(faces), np.zeros(faces), np.ones(faces))
