"""Divide what faces use of a source into pieces to nest: islands, and groups of islands that lie close."""

import numpy as np

from ..ndarrays import Bools, Floats, Ints, group_bounds, power_of_two_above
from ..paint.sampling import Window
from .coverage import blocks_at, grown, label_blocks, touched_blocks
from .outlines import Outline
from .regions import Regions, bounding_window

# Along the longer side, give or take an overhang. A block is then half as wide as the default padding.
_GRID_BLOCKS = 256
_LEAST_BLOCK_PX = 4  # Pieces move by whole blocks, so their first mips and their compression blocks stay as they were.
# The largest islands nest better by themselves, each at its own scale. Parting more would gain nothing measurable.
_MOST_LONE_ISLANDS = 32
_LEAST_LONE_PADDINGS = 4  # The side of a square island that its own padding about doubles.
# More groups than this take long to nest, so islands that are farther apart are grouped too.
_MOST_GROUPS = 200


def find_pieces(points: Floats, starts: Ints, padding_px: int) -> Regions:
    """The largest islands go by themselves, and others together where their padding would meet.

    Islands that touch or overlap are never parted.
    """
    grid = _Grid(points, starts)
    islands = label_blocks(grid.used)
    areas = np.bincount(islands.ravel())[1:] * grid.block**2
    largest = np.argsort(-areas, kind="stable")[:_MOST_LONE_ISLANDS]
    largest = largest[areas[largest] >= (_LEAST_LONE_PADDINGS * padding_px) ** 2]
    numbers = np.zeros(len(areas) + 1, np.intp)
    numbers[largest + 1] = np.arange(1, len(largest) + 1)
    lone = numbers[islands]
    rest = _groups(grid.used & (lone == 0), -(-padding_px // grid.block))
    return grid.regions(np.where(rest, rest + len(largest), lone))


def _groups(used: Bools, reach: int) -> Ints:
    rows, columns = used.shape
    labels: Ints = label_blocks(grown(used, reach))[reach : reach + rows, reach : reach + columns] * used
    return labels if labels.max() <= _MOST_GROUPS else _groups(used, 2 * reach + 1)


class _Grid:
    """The blocks of a source that faces touch."""

    def __init__(self, points: Floats, starts: Ints) -> None:
        whole = bounding_window(points)
        self.block = block = max(_LEAST_BLOCK_PX, power_of_two_above(max(whole[2:]) * 7 // 8) // _GRID_BLOCKS)
        self._x, self._y = whole.x - whole.x % block, whole.y - whole.y % block
        self._right, self._top = whole.x + whole.width, whole.y + whole.height
        shape = -(-(self._top - self._y) // block), -(-(self._right - self._x) // block)
        points = (points - np.array([[self._x], [self._y]], points.dtype)) / block
        self.used = touched_blocks(points, starts, shape)
        self._face_blocks = blocks_at(points[:, starts[:-1]], shape)

    def regions(self, labels: Ints) -> Regions:
        rows, columns = np.nonzero(labels)
        low, high = group_bounds(np.stack([columns, rows]), labels[rows, columns].astype(np.int16) - 1)
        block, windows, outlines = self.block, [], []
        for label, (left, bottom, right, top) in enumerate(np.vstack([low, high + 1]).T.tolist(), 1):
            x, y = self._x + left * block, self._y + bottom * block
            size = min((right - left) * block, self._right - x), min((top - bottom) * block, self._top - y)
            windows.append(Window(x, y, *size))
            outlines.append(Outline(block, labels[bottom:top, left:right] == label))
        of_face = labels[self._face_blocks[1], self._face_blocks[0]] - 1 if len(windows) > 1 else None
        return Regions(windows, of_face, tuple(outlines))
