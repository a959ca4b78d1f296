"""Choose among ways to store the same faces, and between tight pages and powers of two."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple, TypeVar

from ..ndarrays import power_of_two_above, round_up
from .packers import Shape
from .pages import Page, PageRules, pages_cost, paginate, smallest_page

# Powers of two suit every engine and keep all mips aligned, which is worth this much memory.
POWER_OF_TWO_ALLOWANCE = 1.15
# Short of saving a page or reaching a power of two, this is what a later way has to save of a tight page.
LEAST_NESTING_GAIN = 0.02  # Rectangles keep more of their own surroundings for distant mips.
LEAST_SQUEEZE_GAIN = 0.1  # It resamples.
# Outlines hardly ever fill more of a page, so nesting is not tried where it would have to.
BEST_NESTED_FILL = 0.95
# A mip with an odd side drifts against the one before, which shows from far away. A side may grow to put that off.
_EVEN_MIPS_PX, _EVEN_MIPS_ALLOWANCE = (64, 32), 1.02
_MOST_MOVED = 8  # Every set of them is weighed.

_Key = TypeVar("_Key")


class Way(NamedTuple):
    """One way to divide and size what goes on the pages."""

    shapes: list[Shape]
    bundles: Sequence[Sequence[int]] = ()
    is_squeezed: bool = False

    @property
    def is_nested(self) -> bool:
        return self.shapes[0].outline is not None

    def fits(self, rules: PageRules) -> bool:
        width, height = rules.largest
        return all(shape.width <= width and shape.height <= height for shape in self.shapes)


class Layout(NamedTuple):
    way: int
    pages: list[Page]


def best_layout(ways: Sequence[Way], rules: PageRules, prefers_power_of_two: bool) -> Layout:
    """Of equal ways the earlier wins. Each must fit `rules`. Tight pages are never larger than powers of two."""
    best = Layout(0, paginate(ways[0].shapes, rules, ways[0].bundles))
    is_tight = rules.shape == "TIGHT"
    for number, way in enumerate(ways[1:], 1):
        count, area = pages_cost(best.pages)
        if is_tight and count == 1 and way.is_nested and way.is_squeezed:
            continue  # Outlines find room for their padding about as well as without it.
        gain = 0 if not is_tight else LEAST_SQUEEZE_GAIN if way.is_squeezed else LEAST_NESTING_GAIN
        if pages := _within(way, rules, count, area * (1 - gain) - 1):
            best = Layout(number, pages)
    if not is_tight:
        return best
    count, tight_area = pages_cost(best.pages)
    if prefers_power_of_two:
        best = best._replace(pages=[_halving_evenly(page, rules) for page in best.pages])
    rules = replace(rules, shape="POWER_OF_TWO")
    max_area = tight_area * POWER_OF_TWO_ALLOWANCE if prefers_power_of_two else tight_area - 1
    for number, way in enumerate(ways):
        # Texels are not given up for a page that is larger.
        own_max = min(max_area, tight_area) if way.is_squeezed > ways[best.way].is_squeezed else max_area
        if way.fits(rules) and (pages := _within(way, rules, count, own_max)):
            best, (count, area) = Layout(number, pages), pages_cost(pages)
            max_area = area - 1
    return best


def _halving_evenly(page: Page, rules: PageRules) -> Page:
    def longer(side: int, limit: int) -> int:
        most = min(side * _EVEN_MIPS_ALLOWANCE, limit)
        return next((own for step in _EVEN_MIPS_PX if (own := round_up(side, step)) <= most), side)

    width, height = map(longer, (page.width, page.height), rules.largest)
    return Page(width, height, page.spots)


def splits_in_two(areas: Mapping[_Key, int], page_area: int) -> list[set[_Key]]:
    """The most promising sets to move to a page of their own, so that two powers of two are smaller than this one."""
    largest, total = sorted(areas, key=areas.__getitem__, reverse=True)[:_MOST_MOVED], sum(areas.values())
    options = []
    for moved in (set(own) for count in range(1, len(largest)) for own in combinations(largest, count)):
        parts = (area := sum(areas[key] for key in moved)), total - area
        pages = [power_of_two_above(part) for part in parts]
        if sum(pages) < page_area and (len(largest) < len(areas) or largest[0] in moved):
            options.append(((max(part / page for part, page in zip(parts, pages)), sum(pages)), moved))
    # The one that is the surest to fit, and the smallest.
    picks = (min(options, key=lambda option: option[0][::step])[1] for step in (1, -1) if options)
    return list({frozenset(moved): moved for moved in picks}.values())


def _within(way: Way, rules: PageRules, count: int, max_area: float) -> list[Page] | None:
    """Its pages, if they are fewer than `count`, or as many and no larger in all than `max_area`."""
    least = sum(shape.area for shape in way.shapes) / (
        BEST_NESTED_FILL if way.is_nested and rules.shape == "TIGHT" else 1
    )
    if least > max(max_area, (count - 1) * math.prod(rules.largest)):
        return None
    if count == 1:
        page = smallest_page(way.shapes, rules, max_area)
        return [page] if page else None
    pages = paginate(way.shapes, rules, way.bundles)
    return pages if tuple(pages_cost(pages)) <= (count, max_area) else None
