"""Give empty texels the color of nearby filled ones, so that filtering finds no foreign color."""

from collections.abc import Sequence

import numpy as np

from ..ndarrays import Bools, Ints, Pixels
from .sampling import Window


def _nearest_in_row(filled: Bools) -> tuple[Ints, Ints]:
    """For each cell, the nearest filled column of its row and how far away that is."""
    columns = np.arange(filled.shape[1], dtype=np.int32)
    far = 4 * max(filled.shape)
    before = np.maximum.accumulate(np.where(filled, columns, -far), axis=1)
    after = np.minimum.accumulate(np.where(filled, columns, far)[:, ::-1], axis=1)[:, ::-1]
    nearest = np.where(columns - before <= after - columns, before, after)
    return nearest, np.abs(nearest - columns)


def _nearby_filled(filled: Bools) -> tuple[Ints, Ints, Ints, Ints]:
    """Rows and columns of the empty cells, then of a filled cell near each. Some cell must be filled."""
    rows, columns = np.nonzero(~filled)
    column_in_row, distance_in_row = _nearest_in_row(filled)
    row_in_column, distance_in_column = (found.T for found in _nearest_in_row(filled.T))
    is_vertical = distance_in_column[rows, columns] < distance_in_row[rows, columns]
    # A cell with nothing in its row or column goes by way of the nearest row that has something.
    nearest_used_row = _nearest_in_row(filled.any(axis=1)[None])[0][0]
    from_rows = np.where(is_vertical, row_in_column[rows, columns], rows)
    is_lost = ~is_vertical & (distance_in_row[rows, columns] > max(filled.shape))
    is_lost |= (from_rows < 0) | (from_rows >= len(filled))
    from_rows[is_lost] = nearest_used_row[rows[is_lost]]
    return rows, columns, from_rows, column_in_row[from_rows, columns]


def bleed(pixels: Pixels, filled: Bools) -> None:
    """Fill the texels outside `filled`, in place. A rim of two texels takes its true neighbors, diagonals too."""
    if filled.all() or not filled.any():
        return
    filled, per_texel = filled.copy(), (..., *[None] * (pixels.ndim - 2))
    low, high, whole = slice(None, -1), slice(1, None), slice(None)
    for to, source in [((whole, low), (whole, high)), ((low, whole), (high, whole))] * 2:
        for target, origin in ((to, source), (source, to)):
            grown = filled[origin] > filled[target]
            np.copyto(pixels[target], pixels[origin], where=grown[per_texel])
            filled[target] |= grown
    if filled.all():
        return
    # Only distant mips see the rest, so every third texel will do. With its rim, nothing filled is thinner than that.
    coarse = pixels[::3, ::3].copy()
    rows, columns, from_rows, from_columns = _nearby_filled(filled[::3, ::3])
    coarse[rows, columns] = coarse[from_rows, from_columns]
    height, width = filled.shape
    np.copyto(pixels, coarse.repeat(3, 1).repeat(3, 0)[:height, :width], where=~filled[per_texel])


def fill_around(canvas: Pixels, painted: Sequence[Window]) -> None:
    """Fill what the rectangles leave empty: up and down from the nearer one, then sideways into empty columns."""
    height, width = canvas.shape[:2]
    xs = sorted({0, width, *(window.x for window in painted), *(window.x + window.width for window in painted)})
    column_of = {x: column for column, x in enumerate(xs)}
    spans: list[list[tuple[int, int]]] = [[] for _ in xs]
    for x, y, across, up in sorted(painted, key=lambda window: window.y):
        for column in range(column_of[x], column_of[x + across]):
            spans[column].append((y, y + up))
    # Each empty span is remembered with the first column that had it, so that equal neighbors are filled as one.
    open_gaps: dict[tuple[int, int], int] = {}
    empty_columns = []
    for x, filled in zip(xs, spans):
        ends = [0, *(y for span in filled for y in span), height]
        gaps = {(low, high) for low, high in zip(ends[::2], ends[1::2]) if high > low and x < width}
        for low, high in open_gaps.keys() - gaps:
            left = open_gaps.pop((low, high))
            if high - low == height:
                empty_columns.append((left, x))
            else:
                _extend(canvas[:, left:x], low, high)
        open_gaps |= dict.fromkeys(gaps - open_gaps.keys(), x)
    for left, right in empty_columns:
        middle = left if left == 0 else right if right == width else (left + right) // 2
        canvas[:, left:middle] = np.repeat(canvas[:, left - 1, None], middle - left, axis=1)
        canvas[:, middle:right] = np.repeat(canvas[:, right % width, None], right - middle, axis=1)


def _extend(columns: Pixels, low: int, high: int) -> None:
    middle = low if low == 0 else high if high == len(columns) else (low + high) // 2
    columns[low:middle] = columns[low - 1]
    columns[middle:high] = columns[high % len(columns)]
