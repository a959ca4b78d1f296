"""Which blocks of a grid faces touch, and which of those hang together. Coordinates are in blocks."""

import numpy as np

from ..ndarrays import Bools, Floats, Ints, components, runs, starts_of
from .faces import face_bounds
from .regions import covered_cells

# A face that spans no more blocks than this, across or up, nearly fills its bounding box.
_THIN_BLOCKS = 2
# The widest faces are followed for this many rows in all, which takes a few milliseconds.
_MOST_ROWS = 1 << 15
# Against rounding, where an edge crosses from one row to the next.
_MARGIN = 1e-3
# The sides and diagonals of a quad, so that it is covered however it is divided into triangles.
_QUAD_LINES = ((0, 1), (1, 2), (2, 0), (2, 3), (3, 0), (1, 3))


def blocks_at(points: Floats, shape: tuple[int, ...]) -> Ints:
    """The column and row of each point."""
    return points.astype(np.intp).clip(0, [[shape[1] - 1], [shape[0] - 1]])


def touched_blocks(points: Floats, starts: Ints, shape: tuple[int, int]) -> Bools:
    """Never too few. Large triangles and quads are followed row by row; other faces count by their bounding box."""
    first, last = (blocks_at(ends, shape) for ends in face_bounds(points, starts))
    spans = last - first + 1
    large = np.flatnonzero((np.minimum(*spans) > _THIN_BLOCKS) & (np.diff(starts) <= 4))
    large = large[np.argsort(-spans[0, large], kind="stable")]
    if len(large := large[np.cumsum(spans[1, large]) <= _MOST_ROWS]):
        face, step = runs(spans[1, large])
        rows, sides = first[1, large][face] + step, starts[large + 1] - starts[large]
        corners = [points[:, starts[large] + np.minimum(corner, sides - 1)] for corner in range(sides.max())]
        left, right = _row_ends(corners, face, rows, shape[0])
        first = np.hstack([np.delete(first, large, 1), blocks_at(np.stack([left, rows]), shape)])
        last = np.hstack([np.delete(last, large, 1), blocks_at(np.stack([right, rows]), shape)])
    return covered_cells(first, last, *shape)


def _row_ends(corners: list[Floats], face: Ints, rows: Ints, row_count: int) -> tuple[Floats, Floats]:
    """How far left and right each of these faces reaches within each of these rows."""
    left, right = np.full(len(rows), np.inf), np.full(len(rows), -np.inf)
    bottom, top = np.where(rows > 0, rows, -1.0), np.where(rows < row_count - 1, rows + 1.0, rows + 2.0)
    for start, end in (line for line in _QUAD_LINES if max(line) < len(corners)):
        (x0, y0), (x1, y1) = corners[start].astype(float), corners[end].astype(float)
        low, high = np.minimum(y0, y1)[face], np.maximum(y0, y1)[face]
        slope = np.divide(x1 - x0, y1 - y0, out=np.zeros(len(x0)), where=y1 != y0)[face]
        # A level line counts only by its start. Its end lies on another line too.
        x, y = x0[face], y0[face]
        below, above = x + (bottom.clip(low, high) - y) * slope, x + (top.clip(low, high) - y) * slope
        is_in_row = (low <= top) & (high >= bottom)
        np.minimum(left, np.minimum(below, above), out=left, where=is_in_row)
        np.maximum(right, np.maximum(below, above), out=right, where=is_in_row)
    return left - _MARGIN, right + _MARGIN


def label_blocks(mask: Bools) -> Ints:
    """Blocks that share a side have one label, counted from 1. Empty blocks have 0."""
    is_first = mask.copy()
    is_first[:, 1:] &= ~mask[:, :-1]
    run = starts_of(is_first.ravel().astype(np.intp))[1:].reshape(mask.shape)
    # Two runs that meet do so where one of them begins.
    meets = mask[1:] & mask[:-1] & (is_first[1:] | is_first[:-1])
    labels: Ints = components(int(run[-1, -1]) + 1, run[1:][meets], run[:-1][meets])[run * mask]
    return labels


def grown(mask: Bools, blocks: int) -> Bools:
    """Grown by that many blocks on every side, as is the array."""
    for _ in range(2):
        wide = np.zeros((len(mask) + 2 * blocks, mask.shape[1]), bool)
        for shift in range(2 * blocks + 1):
            wide[shift : shift + len(mask)] |= mask
        mask = wide.T
    return mask
