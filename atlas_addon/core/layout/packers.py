"""Three ways to place things in a bin. They know integer sizes only and never rotate."""

import copy
from abc import ABC, abstractmethod
from typing import NamedTuple, Self

import numpy as np

from ..geometry.outlines import Outline
from ..ndarrays import round_up

Size = tuple[int, int]
Spot = tuple[int, int]
_Rect = tuple[int, int, int, int]


class Shape(NamedTuple):
    """Something to place. Only nesting looks at its outline."""

    width: int
    height: int
    outline: Outline | None = None

    @property
    def area(self) -> int:
        return self.outline.area_within(self.width, self.height) if self.outline else self.width * self.height


class Bin(ABC):
    """`smallest` is the least width and height still to come, so that useless gaps can be forgotten."""

    def __init__(self, width: int, height: int, smallest: Size) -> None:
        self.width, self.height, self.smallest = width, height, smallest
        self.gaps: list[_Rect] = []

    @abstractmethod
    def add(self, shape: Shape) -> Spot | None:
        """Take room for a shape, or say that there is none."""

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.gaps = self.gaps.copy()
        return twin


class ShelfBin(Bin):
    """Rows as tall as their first rectangle. A gap is the unfilled end of a row."""

    top = 0

    def add(self, shape: Shape) -> Spot | None:
        width, height, _ = shape
        for index, (left, bottom, right, top) in enumerate(self.gaps):
            if width <= right - left and height <= top - bottom:
                self._shorten(index, width)
                return left, bottom
        bottom = self.top
        if width > self.width or bottom + height > self.height:
            return None
        self.top += height
        self.gaps.append((0, bottom, self.width, self.top))
        self._shorten(-1, width)
        return 0, bottom

    def _shorten(self, index: int, width: int) -> None:
        left, bottom, right, top = self.gaps[index]
        if right - left - width < self.smallest[0]:
            del self.gaps[index]
        else:
            self.gaps[index] = (left + width, bottom, right, top)


class MaxRectsBin(Bin):
    """Tracks every largest free rectangle, and takes the lowest that fits."""

    def __init__(self, width: int, height: int, smallest: Size) -> None:
        super().__init__(width, height, smallest)
        self.gaps.append((0, 0, width, height))

    def add(self, shape: Shape) -> Spot | None:
        width, height, _ = shape
        fitting = [(y0, x0) for x0, y0, x1, y1 in self.gaps if width <= x1 - x0 and height <= y1 - y0]
        if not fitting:
            return None
        bottom, left = min(fitting)
        self._carve(left, bottom, left + width, bottom + height)
        return left, bottom

    def _carve(self, left: int, bottom: int, right: int, top: int) -> None:
        distant: list[_Rect] = []
        near: list[_Rect] = []
        pieces: set[_Rect] = set()
        for gap in self.gaps:
            x0, y0, x1, y1 = gap
            if x0 > right or x1 < left or y0 > top or y1 < bottom:
                distant.append(gap)
            elif x0 == right or x1 == left or y0 == top or y1 == bottom:
                near.append(gap)
            else:
                pieces.update(((x0, y0, left, y1), (right, y0, x1, y1), (x0, y0, x1, bottom), (x0, top, x1, y1)))
        least_width, least_height = self.smallest
        useful = [p for p in pieces if p[2] - p[0] >= least_width and p[3] - p[1] >= least_height]
        # Largest first, so that a piece need only be compared with those already kept.
        for x0, y0, x1, y1 in sorted(useful, key=lambda p: p[0] - p[2] + p[1] - p[3]):
            if not any(a <= x0 and b <= y0 and c >= x1 and d >= y1 for a, b, c, d in near):
                near.append((x0, y0, x1, y1))
        self.gaps = distant + near


class NestBin(Bin):
    """Puts each outline at the lowest place where it meets no other, which may be in a hole. All have one block size.

    The bin is one long integer with a bit for each block, row after row. A shift then tests every place at once.
    """

    taken = 0

    def add(self, shape: Shape) -> Spot | None:
        width, height, outline = shape
        assert outline
        if width > self.width or height > self.height:
            return None
        block, stride = outline.block_px, round_up(-(-self.width // outline.block_px), 8)
        # The row above all that is taken is free, so no higher one need be tried.
        rows = min((self.height - height) // block, -(-self.taken.bit_length() // stride)) + 1
        row_starts = int.from_bytes(b"\1".ljust(stride // 8, b"\0") * rows, "little")
        inside = (row_starts << (self.width - width) // block + 1) - row_starts
        if not (free := inside ^ inside & self._blocked(outline, stride)):
            return None
        place = (free ^ free - 1).bit_length() - 1
        bits = np.zeros((len(outline.mask), stride), bool)
        bits[:, : outline.mask.shape[1]] = outline.mask
        self.taken |= int.from_bytes(np.packbits(bits, bitorder="little").tobytes(), "little") << place
        return place % stride * block, place // stride * block

    def _blocked(self, outline: Outline, stride: int) -> int:
        """The places at which some box of the outline would lie on a taken block."""
        blocked, widened, reach = 0, self.taken, 1
        for x, y, width, height in outline.boxes.tolist():
            widened, reach = _smeared(widened, reach, width, 1), width
            blocked |= _smeared(widened >> y * stride + x, 1, height, stride)
        return blocked


def _smeared(bits: int, reach: int, wanted: int, step: int) -> int:
    """Each bit tells whether any of the `reach` blocks from it on is taken. Make that `wanted` blocks."""
    while reach < wanted:
        more = min(reach, wanted - reach)
        bits |= bits >> more * step
        reach += more
    return bits
