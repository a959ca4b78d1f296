"""Give regions their size: at some scale, and squeezed by their padding."""

from typing import NamedTuple

from ..geometry.outlines import Outline
from ..layout.packers import Size
from ..layout.padding import BLOCK_PX, padding_for
from ..ndarrays import power_of_two_above, round_up
from ..settings import MergeSettings

SQUEEZABLE_PX = 512  # From here on, giving up its padding costs a region under 2% of its side.
# A whole JPEG block, so that the center keeps its color under any compression.
CELL_PX = 16


class Item(NamedTuple):
    """A region to place. `source_side` is 0 for a cell of plain values."""

    width: int
    height: int
    source_side: int
    scale: float = 1.0
    may_squeeze: bool = False
    weight: float = 1.0  # When shrinking, its scale relative to the others'.
    outline: Outline | None = None  # What faces use of it, if not all.
    margin_px: int = 0  # The least padding, before scaling.

    @property
    def used_share(self) -> float:
        return self.outline.share if self.outline else 1


class Sized(NamedTuple):
    """A region as it is stored."""

    width: int
    height: int
    padding: int

    @property
    def outer(self) -> Size:
        return round_up(self.width + 2 * self.padding, BLOCK_PX), round_up(self.height + 2 * self.padding, BLOCK_PX)


def sized(item: Item, scale: float, cell_px: int, settings: MergeSettings) -> Sized:
    if not item.source_side:
        return Sized(0, 0, max(cell_px // 2, padding_for(0, settings)))
    if scale == 1:
        return Sized(item.width, item.height, padding_for(item.source_side, settings, item.margin_px))
    width, height = (max(1, round(side * scale)) for side in (item.width, item.height))
    return Sized(width, height, padding_for(item.source_side * scale, settings, item.margin_px * scale))


def squeezed(item: Item, size: Sized, only_to_fit: bool) -> Sized:
    """Give the region's own padding up to it: all of it, or just enough to get back under a power of two."""
    if not item.may_squeeze or item.margin_px:
        return size
    sides = []
    for side in (size.width, size.height):
        least, fitting = side - 2 * size.padding, power_of_two_above(side) - 2 * size.padding
        # Else the padding would take over a quarter of the side.
        is_too_thin = side < max(SQUEEZABLE_PX // 2, 8 * size.padding)
        sides.append(side if is_too_thin else min(side, fitting) if only_to_fit else least)
    return Sized(sides[0], sides[1], size.padding)
