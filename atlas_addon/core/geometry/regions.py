"""Find the rectangles of a source that faces really use."""

import math
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from ..ndarrays import Bools, Floats, Ints, group_bounds
from ..paint.sampling import Window
from .faces import face_bounds
from .outlines import Outline

# UVs this close to a texel border, in texels, count as on it.
SLACK_PX = 0.02
_GRID_CELLS = 128  # A gap that is narrower than one of these saves under 1%.
_TOO_SMALL_TO_SPLIT = 64 * 64  # The padding of its parts would take what they save.
_WORTH_SPLITTING = 0.85  # Parts must need at most this share of the whole: packing them loses about the rest.

_Box = tuple[int, int, int, int]  # Grid rows, then columns.


class Regions(NamedTuple):
    windows: list[Window]
    of_face: Ints | None = None  # None if there is only one.
    outlines: tuple[Outline, ...] = ()  # One for each window, or none if all of each is needed.

    @property
    def pieces(self) -> list[tuple[Window, Outline | None]]:
        return list(zip_longest(self.windows, self.outlines))

    @property
    def area(self) -> int:
        return sum(window.width * window.height for window in self.windows)


def window_around(left: float, bottom: float, right: float, top: float) -> Window:
    x, y = math.floor(left + SLACK_PX), math.floor(bottom + SLACK_PX)
    return Window(x, y, max(math.ceil(right - SLACK_PX) - x, 1), max(math.ceil(top - SLACK_PX) - y, 1))


def bounding_window(points: Floats) -> Window:
    return window_around(*points.min(axis=1).tolist(), *points.max(axis=1).tolist())


def covered_cells(first: Ints, last: Ints, rows: int, columns: int) -> Bools:
    """Which cells of a grid lie under any of these boxes, given as (2, boxes) inclusive cell indices."""
    stride, size = columns + 1, (rows + 1) * (columns + 1)
    (left, bottom), (right, top) = first, last + 1
    opened = np.bincount(np.concatenate([bottom * stride + left, top * stride + right]), minlength=size)
    closed = np.bincount(np.concatenate([bottom * stride + right, top * stride + left]), minlength=size)
    covered: Bools = (opened - closed).reshape(rows + 1, stride).cumsum(0).cumsum(1)[:-1, :-1] > 0
    return covered


def find_regions(points: Floats, starts: Ints, whole: Window, padding_px: int, may_split: bool = True) -> Regions:
    """Regions are parted only by empty strips, so no island is ever divided."""
    is_small = whole.width * whole.height <= _TOO_SMALL_TO_SPLIT
    if is_small or not may_split or len(starts) == 2 or sampled_share(points, whole, 16) > _WORTH_SPLITTING:
        return Regions([whole])
    cell = max(2, math.ceil(max(whole.width, whole.height) / _GRID_CELLS))
    rows, columns = whole.height // cell + 1, whole.width // cell + 1
    low, high = face_bounds(points, starts)
    origin, limit = np.array([[whole.x], [whole.y]]), np.array([[columns - 1], [rows - 1]])
    first, last = (np.minimum(((ends - origin) / cell).astype(np.intp), limit) for ends in (low, high))
    _, boxes = _split(covered_cells(first, last, rows, columns), (0, rows, 0, columns), (2 * padding_px + 2) / cell)
    if len(boxes) == 1:
        return Regions([whole])
    labels = np.zeros((rows, columns), np.int16)
    for label, (bottom, top, left, right) in enumerate(boxes):
        labels[bottom:top, left:right] = label
    of_face = labels[first[1], first[0]]
    least, greatest = group_bounds(np.vstack([low, high]), of_face)
    return Regions([window_around(*box) for box in np.vstack([least[:2], greatest[2:]]).T.tolist()], of_face)


def sampled_share(points: Floats, whole: Window, side: int) -> float:
    """The share of a grid of side x side cells that some corners of a dense mesh lie in. 0 for a mesh with few.

    This quick look spares finding every face's bounds.
    """
    if points.shape[1] < (wanted := 16 * side * side):  # Sixteen corners a cell, or a full one could look empty.
        return 0
    x, y = points[:, :: points.shape[1] // wanted | 1]
    cells = ((x - whole.x) * ((side - 0.01) / whole.width)).astype(np.intp) * side
    cells += ((y - whole.y) * ((side - 0.01) / whole.height)).astype(np.intp)
    return int(np.count_nonzero(np.bincount(np.maximum(cells, 0)))) / side**2


def _filled_runs(filled: Bools, offset: int) -> list[tuple[int, int]]:
    edges = (np.flatnonzero(np.diff(filled, prepend=False, append=False)) + offset).tolist()
    return list(zip(edges[::2], edges[1::2]))


def _split(covered: Bools, box: _Box, margin: float) -> tuple[float, list[_Box]]:
    """Part the box at its empty strips, again and again, and keep the parts where they cost less than the whole."""
    part = covered[box[0] : box[1], box[2] : box[3]]
    rows, columns = _filled_runs(part.any(axis=1), box[0]), _filled_runs(part.any(axis=0), box[2])
    bottom, top, left, right = trimmed = rows[0][0], rows[-1][1], columns[0][0], columns[-1][1]
    whole = (top - bottom + margin) * (right - left + margin)
    if len(rows) == len(columns) == 1 or np.count_nonzero(part) + margin * margin > _WORTH_SPLITTING * whole:
        return whole, [trimmed]
    empty_rows, empty_columns = (1 - sum(b - a for a, b in r) / (r[-1][1] - r[0][0]) for r in (rows, columns))
    is_by_rows = empty_rows >= empty_columns
    pieces = [(a, b, left, right) for a, b in rows] if is_by_rows else [(bottom, top, a, b) for a, b in columns]
    results = [_split(covered, piece, margin) for piece in pieces]
    cost = sum(cost for cost, _ in results)
    return (
        (cost, [box for _, boxes in results for box in boxes])
        if cost < _WORTH_SPLITTING * whole
        else (whole, [trimmed])
    )
