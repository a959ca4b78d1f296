"""Choose for each chart the cheapest exact way to fit its repeats into an atlas."""

import math
from collections.abc import Callable

import numpy as np

from ..arrays import Floats
from ..errors import CannotMergeError
from ..geometry.cutting import Borders, cut_faces
from ..geometry.faces import triangle_count
from ..geometry.regions import Regions, find_regions
from ..geometry.tiling import (
    SMALL_REPEAT_TEXELS,
    borders_of,
    gather,
    is_affordable_repeat,
    is_modest_overhang,
    tile_texels,
    triangles_added,
)
from ..layout.padding import padding_for
from ..paint.sampling import Window
from ..settings import MergeSettings
from .charts import Chart, Draft, LeftOutError
from .families import Family

LEAST_TRIANGLE_BUDGET = 5000
MAX_ADDED_TRIANGLES = 2_000_000  # Even where cutting is asked for.
_FORCED_REPEAT_TEXELS = 2048 * 2048
_SPARE_SHARE, _LEAST_SPARE_TEXELS = 0.25, 1 << 17
_OR_ARRAY = "or use a texture array (atlas array), which keeps tiling as it is"
_CHOOSE_TILING = f"Set its tiling to Cut or Repeat, {_OR_ARRAY}"


class Untiler:
    def __init__(
        self, settings: MergeSettings, triangles: int, may_split: bool, saves_no_material: Callable[[Family], bool]
    ) -> None:
        self._settings, self._may_split, self._saves_no_material = settings, may_split, saves_no_material
        self._budget = max(triangles, LEAST_TRIANGLE_BUDGET)
        self._costs: dict[Chart, int] = {}  # Estimated triangles.
        self._estimate_budget: float = self._budget  # Lowered if the estimates turn out to be too low.
        self.coarsened: list[Chart] = []

    def solve(self, charts: list[Chart]) -> bool:
        """Raises LeftOutError for charts that cannot be stored. False asks for another try, with fewer cuts."""
        self._costs, self.coarsened = {}, []
        for chart in charts:
            self._gather(chart)
        crossing = _without_cheap_repeats([chart for chart in charts if self._crosses_tiles(chart)], charts)
        to_cut = self._within_budget([chart for chart in crossing if chart.tiling in ("AUTO", "CUT")])
        self._check_storable([chart for chart in crossing if chart not in to_cut])
        if not to_cut:
            return True
        cut_drafts = self._cut(to_cut)
        added = sum((triangle_count(d.starts) - triangle_count(d.mesh.starts)) * d.mesh.instances for d in cut_drafts)
        if added > self._budget and all(chart.tiling == "AUTO" for chart in to_cut):
            self._estimate_budget = 0.98 * sum(self._costs[chart] for chart in to_cut) * self._budget / added
            return False
        for chart in charts:
            if any(part.draft in cut_drafts for part in chart.parts):
                before = sum(triangle_count(part.patch.selection.starts) for part in chart.parts)
                self._gather(chart)
                chart.triangles_added = sum(triangle_count(s.starts) for s in chart.selections) - before
        self._check_storable(to_cut)
        return True

    def _check_storable(self, charts: list[Chart]) -> None:
        if problems := {chart: found for chart in charts if (found := self._problem(chart))}:
            raise LeftOutError(problems)

    def _gather(self, chart: Chart) -> None:
        chart.read_faces()
        if chart.frame is None:
            return
        padding = padding_for(max(chart.frame.size), self._settings)

        def regions_of(points: Floats, whole: Window) -> Regions:
            return find_regions(points, chart.starts, whole, math.ceil(padding / chart.scale), self._may_split)

        chart.points, chart.regions = gather(chart.points, chart.starts, chart.frame, chart.islands, regions_of)

    def _crosses_tiles(self, chart: Chart) -> bool:
        if chart.frame is None or chart.tiling == "REPEAT":
            return False
        if chart.tiling == "AUTO" and is_modest_overhang(chart.frame, chart.regions.area):
            return False
        added = triangles_added(borders_of(chart.points, len(chart.starts) - 1, chart.frame), chart.starts)
        self._costs[chart] = int((added * chart.per_face([part.patch.mesh.instances for part in chart.parts])).sum())
        return self._costs[chart] > 0 or not is_modest_overhang(chart.frame, chart.regions.area)

    def _within_budget(self, charts: list[Chart]) -> list[Chart]:
        chosen, spent = [], 0
        for chart in sorted(charts, key=self._costs.__getitem__):
            cost = self._costs[chart]
            is_pointless = not cost or all(part.patch.mesh.forbids_cuts for part in chart.parts)
            if is_pointless or spent + cost > (MAX_ADDED_TRIANGLES if chart.tiling == "CUT" else self._estimate_budget):
                continue
            if chart.tiling == "CUT" or not self._saves_no_material(chart.family):
                chosen.append(chart)
                spent += cost
        return chosen

    def _cut(self, charts: list[Chart]) -> set[Draft]:
        all_borders: dict[Draft, dict[tuple[int, int], Borders]] = {}
        for chart in charts:
            assert chart.frame
            chart.read_faces()  # As they were before any moves, so that neighbors agree on where they cross.
            for part, (faces, corners, starts), in_chart in chart.spans():
                own = borders_of(chart.points[:, in_chart.corners], len(starts) - 1, chart.frame)
                if part.patch.mesh.forbids_cuts or not triangles_added(own, starts).any():
                    continue
                for axis, lines in enumerate(own):
                    of_mesh = all_borders.setdefault(part.draft, {})
                    whole = of_mesh.get((chart.uv_set, axis)) or _no_borders(part.draft)
                    of_mesh[chart.uv_set, axis] = whole
                    whole.values[corners] = lines.values
                    whole.first[faces], whole.last[faces], whole.slack[faces] = lines[1:]
        for draft, borders in all_borders.items():
            geometry = draft.mesh.geometry
            arrays = draft.starts, geometry.corner_verts(), len(geometry.positions()), geometry.triangles()
            draft.apply_cut(cut_faces(*arrays, list(borders.values())))
        return set(all_borders)

    def _problem(self, chart: Chart) -> CannotMergeError | None:
        assert chart.frame
        texels = chart.regions.area
        if chart.tiling == "LEAVE_OUT" and not self._settings.single_material:
            return CannotMergeError("Its faces cross tile borders, and its tiling is set to Leave Out", _CHOOSE_TILING)
        if is_affordable_repeat(chart.frame, texels):
            return None
        if self._settings.single_material:
            self._coarsen(chart, min(1.0, math.sqrt(_FORCED_REPEAT_TEXELS / texels)))
            return None
        return self._too_costly(chart)

    def _too_costly(self, chart: Chart) -> CannotMergeError:
        if blocker := next((part.patch.mesh for part in chart.parts if part.patch.mesh.forbids_cuts), None):
            cutting = f'the modifier "{blocker.forbids_cuts}" on "{blocker.name}" rules out cuts'
            remedy = f"Apply the modifier, set its tiling to Repeat, {_OR_ARRAY}"
        elif not self._costs[chart]:
            cutting, remedy = "its maps have no common tile to cut at", f"Set its tiling to Repeat, {_OR_ARRAY}"
        elif chart.tiling == "CUT" or self._costs[chart] > MAX_ADDED_TRIANGLES:
            cutting = f"cutting would add about {self._costs[chart]:,} triangles (the limit is {MAX_ADDED_TRIANGLES:,})"
            remedy = f"Let it repeat less often, {_OR_ARRAY}"
        else:
            cutting = f"cutting would add about {self._costs[chart]:,} triangles or more"
            is_pointless = self._saves_no_material(chart.family)
            cutting += " without saving a material" if is_pointless else f" (the budget for all is {self._budget:,})"
            remedy = _CHOOSE_TILING
        storing = f"storing the repeats would take {chart.regions.area / 2**20:,.1f} megapixels"
        return CannotMergeError(f"Its texture repeats: {cutting}, and {storing}", remedy)

    def _coarsen(self, chart: Chart, factor: float) -> None:
        assert chart.frame
        width, height = (max(1, int(side * factor)) for side in chart.frame.size)
        chart.frame = chart.frame._replace(width=width, height=height)
        self._gather(chart)
        self.coarsened.append(chart)


def _without_cheap_repeats(crossing: list[Chart], charts: list[Chart]) -> list[Chart]:
    """Repeats of small textures are stored rather than cut, while they add little to the atlas as a whole."""
    spare = max(_LEAST_SPARE_TEXELS, _SPARE_SHARE * sum(tile_texels(chart.frame) for chart in charts if chart.frame))
    stored = set()
    for chart in sorted(crossing, key=lambda chart: chart.regions.area):
        if chart.tiling == "AUTO" and chart.regions.area <= min(spare, SMALL_REPEAT_TEXELS):
            spare -= chart.regions.area
            stored.add(chart)
    return [chart for chart in crossing if chart not in stored]


def _no_borders(draft: Draft) -> Borders:
    faces = len(draft.starts) - 1
    return Borders(np.zeros(draft.starts[-1]), np.ones(faces), np.zeros(faces), np.ones(faces))
