"""Give regions their size and their place: at full resolution, squeezed by their padding, or shrunk to one page."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..errors import AtlasError
from ..ndarrays import power_of_two_above, round_up
from ..options import MAX_PAGE_SIDE, parse_size
from ..settings import MergeSettings
from .packers import Size
from .padding import BLOCK_PX, padding_for
from .pages import Page, PageRules, fits_one_page, pages_cost, paginate

DEFAULT_PAGE_SIDE = 4096
SQUEEZABLE_PX = 512
# A whole JPEG block, so that the center keeps its color under any compression.
_CELL_PX = 16


class NoRoomError(AtlasError):
    """Even at one texel each, the regions do not fit."""


class Item(NamedTuple):
    """A region to place. `source_side` is 0 for a cell of plain values."""

    width: int
    height: int
    source_side: int
    scale: float = 1.0
    may_squeeze: bool = False
    weight: float = 1.0  # When shrinking, its scale relative to the others'.


class Sized(NamedTuple):
    width: int
    height: int
    padding: int

    @property
    def outer(self) -> Size:
        return round_up(self.width + 2 * self.padding, BLOCK_PX), round_up(self.height + 2 * self.padding, BLOCK_PX)


@dataclass(frozen=True)
class Arrangement:
    sizes: list[Sized]
    pages: list[Page]


def arrange(items: Sequence[Item], bundles: Sequence[Sequence[int]], settings: MergeSettings) -> Arrangement:
    plain = [_sized(item, item.scale, _CELL_PX, settings) for item in items]
    lightly, fully = ([_squeezed(*pair, only_to_fit) for pair in zip(items, plain)] for only_to_fit in (True, False))
    rules = _rules(fully, settings)
    width, height = rules.largest
    choices = [plain, *([lightly] if lightly != plain else []), *([fully] if fully != lightly else [])]
    outers = [[size.outer for size in sizes] for sizes in choices]
    if settings.overflow == "SHRINK":
        choices = [sizes for sizes, own in zip(choices, outers) if fits_one_page(own, rules)]
        choices = choices or [_shrunk(items, rules, settings)]
    else:
        choices = [sizes for sizes, own in zip(choices, outers) if all(w <= width and h <= height for w, h in own)]
        choices = choices or [[_within_page(item, size, rules, settings) for item, size in zip(items, lightly)]]
    return _best_of(choices, rules, bundles)


def _best_of(choices: list[list[Sized]], rules: PageRules, bundles: Sequence[Sequence[int]]) -> Arrangement:
    """A later choice has given up texels, and so has to save a page or halve one."""
    best = Arrangement(choices[0], paginate([size.outer for size in choices[0]], rules, bundles))
    for sizes in choices[1:]:
        outers = [size.outer for size in sizes]
        if len(best.pages) == 1 and 2 * sum(w * h for w, h in outers) > best.pages[0].area:
            continue
        pages = paginate(outers, rules, bundles)
        is_smaller = rules.shape != "TIGHT" and pages_cost(pages) < pages_cost(best.pages)
        if is_smaller or len(pages) < len(best.pages):
            best = Arrangement(sizes, pages)
    return best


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


def _no_room(count: int, rules: PageRules) -> NoRoomError:
    size = "x".join(map(str, rules.largest))
    return NoRoomError(
        f"A {size} page is too small for {count:,} region(s) and their padding. Raise max_size or lower padding"
    )


def _within_page(item: Item, size: Sized, rules: PageRules, settings: MergeSettings) -> Sized:
    def fits(size: Sized) -> bool:
        return size.outer[0] <= rules.largest[0] and size.outer[1] <= rules.largest[1]

    if fits(size):
        return size
    scale = _largest_scale(lambda scale: fits(_sized(item, scale, BLOCK_PX, settings)), item.scale)
    if scale is None:
        raise _no_room(1, rules)
    return _sized(item, scale, BLOCK_PX, settings)


def _shrunk(items: Sequence[Item], rules: PageRules, settings: MergeSettings) -> list[Sized]:
    cells, page_area = sum(not item.source_side for item in items), math.prod(rules.largest)
    cell_px = next((side for side in (_CELL_PX, 8) if cells * side * side <= page_area / 8), BLOCK_PX)
    # Trying every packer at every step of the search would cost far more than the percent that it gains.
    quick = replace(rules, packer="SHELF") if rules.packer == "AUTO" and len(items) > 150 else rules

    def sizes_at(factor: float) -> list[Sized]:
        return [_sized(item, item.scale * min(1.0, factor * item.weight), cell_px, settings) for item in items]

    highest = 1 / min(item.weight for item in items)
    factor = _largest_scale(lambda factor: fits_one_page([size.outer for size in sizes_at(factor)], quick), highest)
    if factor is None:
        raise _no_room(len(items), rules)
    return sizes_at(factor)
