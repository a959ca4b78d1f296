"""Bring faces that lie in other tiles back to one copy of the texture."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..ndarrays import Bools, Floats, Ints, group_bounds
from ..paint.sampling import Window
from ..shading.grids import TexelGrid
from .cutting import CutLines, lines_crossed
from .faces import face_bounds, flat_areas, per_corner
from .regions import SLACK_PX, Regions, bounding_window

# Whole islands may cost this much more than loose faces, since parting an island adds vertices on export.
_ISLAND_ALLOWANCE = 1.15
# Storing a rim of this much, or a small patch, costs less than the vertices that cutting it off would add.
_OVERHANG_ALLOWANCE, _SMALL_OVERHANG_TEXELS = 1.25, 96 * 96
# Worth a draw call: the tile twice with some overhang, or a sixty-fourth of a usual page.
_REPEAT_ALLOWANCE, SMALL_REPEAT_TEXELS = 2.5, 512 * 512
_ANY_LINE = 1e12


class Gathered(NamedTuple):
    points: Floats
    regions: Regions


def tile_texels(grid: TexelGrid) -> int:
    return grid.width * grid.height * max(grid.periods[0], 1) * max(grid.periods[1], 1)


def is_modest_overhang(grid: TexelGrid, texels: int) -> bool:
    return texels <= max(tile_texels(grid) * _OVERHANG_ALLOWANCE, tile_texels(grid) + _SMALL_OVERHANG_TEXELS)


def is_affordable_repeat(grid: TexelGrid, texels: int) -> bool:
    """For faces that cannot be cut."""
    return texels <= max(tile_texels(grid) * _REPEAT_ALLOWANCE, SMALL_REPEAT_TEXELS)


def gather(
    points: Floats,
    starts: Ints,
    grid: TexelGrid,
    islands: Callable[[], tuple[Ints, Bools]],
    regions_of: Callable[[Floats, Window], Regions],
) -> Gathered:
    """Move faces by whole tiles. `islands` gives each face's island, and whether it has to stay with it."""
    whole = bounding_window(points)
    axes = [
        axis
        for axis, (start, length) in enumerate(((whole.x, whole.width), (whole.y, whole.height)))
        if (length > grid.size[axis] * grid.periods[axis] > 0)
        or (grid.clamps[axis] and (start < -2 or start + length > grid.size[axis] + 2))
    ]
    if not axes:
        return Gathered(points, regions_of(points, whole))
    low, high = face_bounds(points, starts)
    island, is_pinned = islands()
    least, greatest = group_bounds(np.vstack([low, high]), island)
    island_low, island_high = least[:2, island], greatest[2:, island]
    options = []
    for as_island in (True, is_pinned):
        unit_low, unit_high = np.where(as_island, island_low, low), np.where(as_island, island_high, high)
        moved = _moved(points, starts, grid, axes, unit_low, unit_high)
        options.append(Gathered(moved, regions_of(moved, bounding_window(moved))))
    islands_whole, faces_apart = options
    allowance = _ISLAND_ALLOWANCE
    if faces_apart.regions.area <= tile_texels(grid) < islands_whole.regions.area and max(grid.size) >= 512:
        allowance = 1  # Even a little more than a large tile can double a power-of-two page.
    return islands_whole if islands_whole.regions.area <= faces_apart.regions.area * allowance else faces_apart


def _moved(points: Floats, starts: Ints, grid: TexelGrid, axes: list[int], low: Floats, high: Floats) -> Floats:
    moved = points.copy()
    for axis in axes:
        if period := grid.size[axis] * grid.periods[axis]:
            # A little below the middle, so that a face collapsed onto a border stays with its tile.
            tiles = np.floor(((low[axis] + high[axis]) / 2 - 1e-3 * (low[axis] > 0)) / period)
            moved[axis] -= per_corner(tiles * period, starts)
            continue
        # Beyond a clamped edge nothing changes. Faces there are squashed, not collapsed, to keep their tangents.
        for edge, is_beyond, reach in (
            (-1, high[axis] <= -1 + SLACK_PX, -low[axis].min()),
            (grid.size[axis] + 1, low[axis] >= grid.size[axis] + 1 - SLACK_PX, high[axis].max() - grid.size[axis]),
        ):
            corners = per_corner(is_beyond, starts)
            moved[axis, corners] = edge + (points[axis, corners] - edge) / max(reach, 1)
    return moved


def cut_lines_of(points: Floats, face_count: int, grid: TexelGrid) -> list[CutLines]:
    found = []
    for axis in (0, 1):
        if grid.periods[axis]:
            offset, spacing, first, last = 0, grid.size[axis] * grid.periods[axis], -_ANY_LINE, _ANY_LINE
        else:
            # One texel outside the tile, where filtering no longer reaches in.
            offset, spacing, first, last = 1, grid.size[axis] + 2, 0, 1 if grid.clamps[axis] else -1
        limits = (np.full(face_count, limit, float) for limit in (first, last, SLACK_PX / spacing))
        found.append(CutLines((points[axis] + offset) / spacing, *limits))
    return found


def triangles_added(borders: list[CutLines], starts: Ints) -> Floats:
    """An estimate per face: two triangles for each line, and two for each crossing of lines."""
    across, up = (lines_crossed(lines, starts).astype(float) for lines in borders)
    area = flat_areas(np.stack([lines.values for lines in borders]), starts)
    added: Floats = 2 * (across + up + np.minimum(across * up, area))
    return added
