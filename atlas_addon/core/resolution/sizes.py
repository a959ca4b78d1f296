"""Give regions their size: at full resolution, squeezed by their padding, or shrunk to one page."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ..errors import AtlasError
from ..layout.packers import Size
from ..layout.padding import BLOCK_PX, padding_for
from ..layout.pages import PageRules, fits_one_page
from ..ndarrays import power_of_two_above, round_up
from ..options import MAX_PAGE_SIDE, parse_size
from ..settings import MergeSettings

DEFAULT_PAGE_SIDE = 4096  # Every platform takes it.
SQUEEZABLE_PX = 512  # From here on, giving up its padding costs a region under 2% of its side.
# A whole JPEG block, so that the center keeps its color under any compression.
_CELL_PX = 16


class Item(NamedTuple):
    """A region to place. `source_side` is 0 for a cell of plain values."""

    width: int
    height: int
    source_side: int
    scale: float = 1.0
    may_squeeze: bool = False
    weight: float = 1.0  # When shrinking, its scale relative to the others'.


class Sized(NamedTuple):
    """A region as it is stored."""

    width: int
    height: int
    padding: int

    @property
    def outer(self) -> Size:
        return round_up(self.width + 2 * self.padding, BLOCK_PX), round_up(self.height + 2 * self.padding, BLOCK_PX)


def size_choices(items: Sequence[Item], settings: MergeSettings) -> tuple[list[list[Sized]], PageRules]:
    """The sizes that the items may have on pages of these rules, sharpest first. Empty if they cannot fit."""
    plain = [_sized(item, item.scale, _CELL_PX, settings) for item in items]
    lightly, fully = ([_squeezed(*pair, only_to_fit) for pair in zip(items, plain)] for only_to_fit in (True, False))
    rules = _rules(fully, settings)
    choices = [plain, *([lightly] if lightly != plain else []), *([fully] if fully != lightly else [])]
    if settings.overflow == "SHRINK":
        fitting = [sizes for sizes in choices if fits_one_page([size.outer for size in sizes], rules)]
        return fitting or _shrunk(items, rules, settings), rules
    if fitting := [sizes for sizes in choices if all(_fits(size, rules) for size in sizes)]:
        return fitting, rules
    within = [own for item, size in zip(items, lightly) if (own := _within_page(item, size, rules, settings))]
    return [within] * (len(within) == len(items)), rules


def _rules(sizes: list[Sized], settings: MergeSettings) -> PageRules:
    limit = parse_size(settings.max_size)
    if limit is None:
        longest = max(max(size.outer) for size in sizes)
        if longest > MAX_PAGE_SIDE and settings.overflow != "SHRINK":
            raise AtlasError(
                f"One region is {longest:,} pixels long, and a page can be at most {MAX_PAGE_SIDE:,}. "
                "Set max_size to shrink it, or set tiling to Automatic"
            )
        side = power_of_two_above(longest) if longest <= MAX_PAGE_SIDE else DEFAULT_PAGE_SIDE
        limit = (max(side, DEFAULT_PAGE_SIDE),) * 2
    return PageRules(*limit, settings.page_shape, settings.packer)


def _sized(item: Item, scale: float, cell_px: int, settings: MergeSettings) -> Sized:
    if not item.source_side:
        return Sized(0, 0, max(cell_px // 2, padding_for(0, settings)))
    if scale == 1:
        return Sized(item.width, item.height, padding_for(item.source_side, settings))
    width, height = (max(1, round(side * scale)) for side in (item.width, item.height))
    return Sized(width, height, padding_for(item.source_side * scale, settings))


def _squeezed(item: Item, size: Sized, only_to_fit: bool) -> Sized:
    """Give the region's own padding up to it: all of it, or just enough to get back under a power of two."""
    if not item.may_squeeze:
        return size
    sides = []
    for side in (size.width, size.height):
        least, fitting = side - 2 * size.padding, power_of_two_above(side) - 2 * size.padding
        is_too_thin = side < max(SQUEEZABLE_PX // 2, 8 * size.padding)
        sides.append(side if is_too_thin else min(side, fitting) if only_to_fit else least)
    return Sized(sides[0], sides[1], size.padding)


def _largest_scale(fits: Callable[[float], bool], highest: float) -> float | None:
    low, high = 1e-5 * min(highest, 1), highest
    if not fits(low):
        return None
    while high / low > 1.002:
        middle = math.sqrt(low * high)
        low, high = (middle, high) if fits(middle) else (low, middle)
    return low


def _fits(size: Sized, rules: PageRules) -> bool:
    return all(side <= largest for side, largest in zip(size.outer, rules.largest))


def _within_page(item: Item, size: Sized, rules: PageRules, settings: MergeSettings) -> Sized | None:
    if _fits(size, rules):
        return size
    scale = _largest_scale(lambda scale: _fits(_sized(item, scale, BLOCK_PX, settings), rules), item.scale)
    return None if scale is None else _sized(item, scale, BLOCK_PX, settings)


def _shrunk(items: Sequence[Item], rules: PageRules, settings: MergeSettings) -> list[list[Sized]]:
    cells, page_area = sum(not item.source_side for item in items), math.prod(rules.largest)
    cell_px = next((side for side in (_CELL_PX, 8) if cells * side * side <= page_area / 8), BLOCK_PX)
    # Trying every packer at every step of the search would cost far more than the percent that it gains.
    quick = replace(rules, packer="SHELF") if rules.packer == "AUTO" and len(items) > 150 else rules

    def sizes_at(factor: float) -> list[Sized]:
        return [_sized(item, item.scale * min(1.0, factor * item.weight), cell_px, settings) for item in items]

    highest = 1 / min(item.weight for item in items)
    factor = _largest_scale(lambda factor: fits_one_page([size.outer for size in sizes_at(factor)], quick), highest)
    return [] if factor is None else [sizes_at(factor)]
