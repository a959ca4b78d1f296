"""Two ways to place rectangles in a bin. They know integer sizes only and never rotate."""

import copy
from abc import ABC, abstractmethod
from typing import Self

Size = tuple[int, int]
Spot = tuple[int, int]
_Rect = tuple[int, int, int, int]


class Bin(ABC):
    """`smallest` is the least width and height still to come, so that useless gaps can be forgotten."""

    def __init__(self, width: int, height: int, smallest: Size) -> None:
        self.width, self.height, self.smallest = width, height, smallest
        self.gaps: list[_Rect] = []

    @abstractmethod
    def add(self, width: int, height: int) -> Spot | None:
        """Take room for a rectangle, or say that there is none."""

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin.gaps = self.gaps.copy()
        return twin


class ShelfBin(Bin):
    """Rows as tall as their first rectangle. A gap is the unfilled end of a row."""

    top = 0

    def add(self, width: int, height: int) -> Spot | None:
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

    def add(self, width: int, height: int) -> Spot | None:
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
