"""The ways in which regions can fit their pages: as rectangles or nested, and whole, squeezed or shrunk."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import dropwhile
from typing import NamedTuple

from ..errors import AtlasError
from ..geometry.outlines import Outline
from ..layout.packers import Shape
from ..layout.padding import BLOCK_PX
from ..layout.pages import PageRules, fits_one_page
from ..ndarrays import power_of_two_above
from ..options import MAX_PAGE_SIDE, parse_size
from ..settings import MergeSettings
from .sizes import CELL_PX, Item, Sized, sized, squeezed

DEFAULT_PAGE_SIDE = 4096  # Every platform takes it.
# An automatic page's sides: whole JPEG blocks, and whole compression blocks in a map of a quarter its size.
WHOLE_MAPS_PX = 16
# Along a nested page, roughly. Twice as many blocks take five times as long, and save 1%.
_NESTING_BLOCKS = 384
# The search for a scale ends when its bounds are this close. Each step costs far more with outlines.
_SCALE_STEP, _NESTED_SCALE_STEP = 1.002, 1.01
_LEAST_SCALE = 1e-5  # Anything is one texel by then.
# Among more, trying every packer at every step of the search would cost far more than the percent that it gains.
_QUICK_SEARCH_ITEMS = 150


class Division(NamedTuple):
    """All that goes on the pages, as rectangles or as pieces to nest."""

    items: Sequence[Item]
    is_nested: bool


class Fit(NamedTuple):
    """A size for each item of a division, and what it then takes of a page."""

    is_nested: bool
    sizes: list[Sized]
    shapes: list[Shape]
    squeeze: int = 0  # None, just enough to get under a power of two, or all of the padding.


def page_rules(items: Sequence[Item], settings: MergeSettings, aspect: float) -> PageRules:
    limit = parse_size(settings.max_size)
    if limit is None:
        outers = [squeezed(item, sized(item, item.scale, CELL_PX, settings), False).outer for item in items]
        width, height = (max(sides) for sides in zip(*outers))
        if (longest := max(width, height)) > MAX_PAGE_SIDE and settings.overflow != "SHRINK":
            raise AtlasError(
                f"One region is {longest:,} pixels long, and a page can be at most {MAX_PAGE_SIDE:,}. "
                "Set max_size to shrink it, or set tiling to Automatic"
            )
        needed = max(longest, math.ceil(height * aspect), math.ceil(width / aspect)) if aspect else longest
        side = min(power_of_two_above(needed), MAX_PAGE_SIDE) if longest <= MAX_PAGE_SIDE else DEFAULT_PAGE_SIDE
        limit = (max(side, DEFAULT_PAGE_SIDE),) * 2
    is_auto = settings.page_shape == "AUTO"
    multiple = WHOLE_MAPS_PX if is_auto and min(limit) >= 4 * WHOLE_MAPS_PX else BLOCK_PX
    shape = "TIGHT" if is_auto else settings.page_shape
    return PageRules(*limit, shape, settings.packer, max(multiple, 1 << settings.mip_level), aspect=aspect)


def fits_of(divisions: Sequence[Division], rules: PageRules, settings: MergeSettings) -> list[Fit]:
    """Sharpest first, and rectangles before outlines. Empty if the regions cannot fit at any size."""
    fits = sorted((fit for own in divisions for fit in _unshrunk(own, rules, settings)), key=lambda fit: fit.squeeze)
    fits = [fit for fit in fits if all(_is_within(size, rules) for size in fit.sizes)]
    if settings.overflow == "SHRINK":
        fits = list(dropwhile(lambda fit: not fits_one_page(fit.shapes, rules), fits))
        return fits or _shrunk(divisions, rules, settings)
    return fits or [fit for division in divisions if (fit := _each_within_a_page(division, rules, settings))]


def _unshrunk(division: Division, rules: PageRules, settings: MergeSettings) -> list[Fit]:
    items = division.items
    plain = [sized(item, item.scale, CELL_PX, settings) for item in items]
    steps = [plain, *([squeezed(*pair, only_to_fit) for pair in zip(items, plain)] for only_to_fit in (True, False))]
    return [_fit(division, own, rules, step) for step, own in enumerate(steps) if not step or own != steps[step - 1]]


def _fit(division: Division, sizes: list[Sized], rules: PageRules, squeeze: int = 0) -> Fit:
    if not division.is_nested:
        return Fit(False, sizes, [Shape(*size.outer) for size in sizes], squeeze)
    area = sum(size.width * size.height * item.used_share for item, size in zip(division.items, sizes))
    block = max(BLOCK_PX, power_of_two_above(math.isqrt(int(min(area, math.prod(rules.largest)))) // _NESTING_BLOCKS))
    return Fit(True, sizes, [_nested_shape(item, size, block) for item, size in zip(division.items, sizes)], squeeze)


@lru_cache(maxsize=1024)  # Most pieces have the same size in every fit, and in every sharing of pages.
def _nested_shape(item: Item, size: Sized, block_px: int) -> Shape:
    if item.outline is None:
        return Shape(*size.outer, Outline.whole(*size.outer, block_px))
    return Shape(*size.outer, item.outline.padded(item[:2], size[:2], size.padding, block_px))


def _largest_scale(fits: Callable[[float], bool], low: float, high: float, step: float) -> float | None:
    """`low` is tried last: a hole can be too small for a piece and its padding only while both are small."""
    found = None
    while high / low > step:
        if fits(middle := math.sqrt(low * high)):
            low = found = middle
        else:
            high = middle
    return found or (low if fits(low) else None)


def _is_within(size: Sized, rules: PageRules) -> bool:
    (width, height), (max_width, max_height) = size.outer, rules.largest
    return width <= max_width and height <= max_height


def _each_within_a_page(division: Division, rules: PageRules, settings: MergeSettings) -> Fit | None:
    def within(item: Item) -> Sized | None:
        if _is_within(size := squeezed(item, sized(item, item.scale, CELL_PX, settings), True), rules):
            return size

        def fits(scale: float) -> bool:
            return _is_within(sized(item, scale, BLOCK_PX, settings), rules)

        scale = _largest_scale(fits, _LEAST_SCALE * min(item.scale, 1), item.scale, _SCALE_STEP)
        return None if scale is None else sized(item, scale, BLOCK_PX, settings)

    sizes = [size for item in division.items if (size := within(item))]
    return _fit(division, sizes, rules) if len(sizes) == len(division.items) else None


def _shrunk(divisions: Sequence[Division], rules: PageRules, settings: MergeSettings) -> list[Fit]:
    """The one that keeps the most. A later division is searched only above what an earlier one reached."""
    cells, page_area = sum(not item.source_side for item in divisions[0].items), math.prod(rules.largest)
    # Cells get smaller once they would take an eighth of the page from the textures.
    cell_px = next((side for side in (CELL_PX, 8) if cells * side * side <= page_area / 8), BLOCK_PX)
    is_quick = rules.packer == "AUTO" and len(divisions[0].items) > _QUICK_SEARCH_ITEMS
    quick = replace(rules, packer="SHELF") if is_quick else rules

    def fit_at(division: Division, factor: float) -> Fit:
        scales = (item.scale * min(1.0, factor * item.weight) for item in division.items)
        return _fit(division, [sized(*pair, cell_px, settings) for pair in zip(division.items, scales)], rules)

    def search(division: Division, low: float) -> float | None:
        high = 1 / min(item.weight for item in division.items)
        step = _NESTED_SCALE_STEP if division.is_nested else _SCALE_STEP
        return _largest_scale(lambda factor: fits_one_page(fit_at(division, factor).shapes, quick), low, high, step)

    best, low = [], _LEAST_SCALE
    for division in divisions:
        if factor := search(division, low):
            best, low = [fit_at(division, factor)], factor * _NESTED_SCALE_STEP
    return best
