"""Choose page sizes and share rectangles or outlines out among pages."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from ..cost import Cost
from ..ndarrays import power_of_two_above, round_up
from .packers import Bin, MaxRectsBin, NestBin, Shape, ShelfBin, Size, Spot


class _Entry(NamedTuple):
    number: int
    shape: Shape
    area: int


_Order = Callable[[_Entry], tuple[int, int]]
_Method = tuple[type[Bin], _Order]
_ORDERS: tuple[_Order, ...] = (
    lambda entry: (-entry.shape.height, -entry.shape.width),
    lambda entry: (-entry.shape.width * entry.shape.height, -entry.shape.height),
    lambda entry: (-entry.shape.width, -entry.shape.height),
    lambda entry: (-max(entry.shape[:2]), -min(entry.shape[:2])),
)
# Shelves waste little among many rectangles, and MaxRects grows slow.
_MAXRECTS_AUTO_LIMIT = 600
_ALL_ORDERS_LIMIT = 100  # Among more, another order seldom packs better, and each costs a whole packing.
# Times the side of a square of the same area, the most promising first.
_TIGHT_WIDTHS = (1.0, 1.12, 0.9, 1.25, 1.05, 0.95, 0.8, 1.4)
# Outlines leave wider gaps, and each try costs more.
_NESTED_WIDTHS = (1.1, 1.3, 0.95)
_FIXED_ASPECT_WIDTHS = (1.08, 1.16, 1.02, 1.25, 1.35)  # A width that is a little off leaves a whole strip empty.
# Among so few, the best page is often one whose width is just that of the first few in a row.
_ALL_ROWS_LIMIT = 16
# A page twice as long has to be this much smaller to be preferred.
_COST_OF_LENGTH = 1.01
# Sides this far from the wanted ratio flatten a bump by a fifth at most, which does not show. Five by four fit.
_ASPECT_SLACK = 1.26


@dataclass(frozen=True)
class PageRules:
    max_width: int
    max_height: int
    shape: str = "POWER_OF_TWO"  # Or SQUARE, or TIGHT.
    packer: str = "AUTO"  # Or SHELF, or MAXRECTS. Shapes that have outlines are nested instead.
    multiple: int = 4  # Of a tight page's sides.
    splits_bundles: bool = True  # To save a page. One that is too large for a page is always split.
    aspect: float = 0  # The width over the height that every page should have. 0 is any.

    @property
    def largest(self) -> Size:
        width, height = self.max_width, self.max_height
        if self.shape != "TIGHT":
            width, height = 1 << width.bit_length() - 1, 1 << height.bit_length() - 1
        if ratio := self._ratio:
            width, height = min(width, math.ceil(height * ratio)), min(height, math.ceil(width / ratio))
        step = self.multiple if self.shape == "TIGHT" else 1
        return max(width - width % step, step), max(height - height % step, step)

    @property
    def _ratio(self) -> float:
        if self.shape == "POWER_OF_TWO" and self.aspect:
            return 2.0 ** round(math.log2(self.aspect))
        return 1 if self.shape == "SQUARE" else self.aspect

    def around(self, width: int, height: int) -> Size:
        """The smallest page that holds a rectangle which fits the largest."""
        is_tight = self.shape == "TIGHT"
        fit = partial(round_up, multiple=self.multiple) if is_tight else power_of_two_above
        width, height = fit(width), fit(height)
        if ratio := self._ratio:
            slack = _ASPECT_SLACK if is_tight else 1
            width, height = (
                max(width, fit(math.ceil(height * ratio / slack))),
                max(height, fit(math.ceil(width / ratio / slack))),
            )
        max_width, max_height = self.largest
        return min(width, max_width), min(height, max_height)


@dataclass(frozen=True)
class Page:
    width: int
    height: int
    spots: dict[int, Spot]  # By index into the sizes that were packed.

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def area(self) -> int:
        return self.width * self.height


def pages_cost(pages: Sequence[Page]) -> Cost:
    return Cost(len(pages), sum(page.area for page in pages))


def fits_one_page(shapes: Sequence[Size | Shape], rules: PageRules) -> bool:
    entries = _entries(shapes)
    return _first_fit(entries, [rules.largest], _methods(rules, entries)) is not None


def smallest_page(shapes: Sequence[Size | Shape], rules: PageRules, max_area: float) -> Page | None:
    """One page for them all, if there is one that small. A low limit spares most of the search."""
    return _smallest_page(_entries(shapes), rules, max_area)


def paginate(shapes: Sequence[Size | Shape], rules: PageRules, bundles: Sequence[Sequence[int]] = ()) -> list[Page]:
    """The fewest and smallest pages that hold every shape. None may be larger than `rules.largest`.

    `bundles` divides the indices into lists that stay on one page, unless that takes more pages and `rules` allow
    splitting them.
    """
    if not (entries := _entries(shapes)):
        return []
    if page := _smallest_page(entries, rules):
        return [page]
    groupings = [[[entries[index] for index in own] for own in bundles]] if 0 < len(bundles) < len(entries) else []
    if rules.splits_bundles or not groupings:
        groupings.append([[entry] for entry in entries])
    bins = dict.fromkeys(kind for kind, _ in _methods(rules, entries))
    full = min((_fill_pages(grouping, rules, kind) for grouping in groupings for kind in bins), key=len)
    contents = [[entries[index] for index in sorted(page.spots)] for page in full]
    cropped = [_cropped(page, own, rules) for page, own in zip(full, contents)]
    return [_smallest_page(own, rules, page.area) or page for page, own in zip(cropped, contents)]


def _entries(shapes: Sequence[Size | Shape]) -> list[_Entry]:
    return [_Entry(number, shape := Shape(*own), shape.area) for number, own in enumerate(shapes)]


def _methods(rules: PageRules, entries: Sequence[_Entry]) -> list[_Method]:
    if entries[0].shape.outline:
        return [(NestBin, order) for order in _ORDERS[: 2 if len(entries) <= _ALL_ORDERS_LIMIT else 1]]
    count = len(entries)
    methods: list[_Method] = [] if rules.packer == "MAXRECTS" else [(ShelfBin, _ORDERS[0])]
    if rules.packer == "MAXRECTS" or (rules.packer != "SHELF" and count <= _MAXRECTS_AUTO_LIMIT):
        orders = 4 if count <= _ALL_ORDERS_LIMIT else 2 if count <= _MAXRECTS_AUTO_LIMIT else 1
        methods += [(MaxRectsBin, order) for order in _ORDERS[:orders]]
    return methods


def _extreme(pick: Callable[..., int], entries: Sequence[_Entry]) -> Size:
    return pick(entry.shape.width for entry in entries), pick(entry.shape.height for entry in entries)


def _area_of(entries: Sequence[_Entry]) -> int:
    return sum(entry.area for entry in entries)


def _add_all(bin_: Bin, entries: Sequence[_Entry], order: _Order) -> dict[int, Spot] | None:
    spots = {}
    for entry in sorted(entries, key=order):
        if (spot := bin_.add(entry.shape)) is None:
            return None
        spots[entry.number] = spot
    return spots


def _first_fit(entries: Sequence[_Entry], sizes: Sequence[Size], methods: Sequence[_Method]) -> Page | None:
    area, smallest, (widest, tallest) = _area_of(entries), _extreme(min, entries), _extreme(max, entries)
    for width, height in sizes:
        if width * height >= area and width >= widest and height >= tallest:
            for kind, order in methods:
                if spots := _add_all(kind(width, height, smallest), entries, order):
                    return Page(width, height, spots)
    return None


def _smallest_page(entries: Sequence[_Entry], rules: PageRules, max_area: float = math.inf) -> Page | None:
    if rules.shape != "TIGHT":
        return _power_of_two_page(entries, rules, max_area)
    best = min(_tight_pages(entries, rules, max_area), key=_tight_cost, default=None)
    # The widths that were tried can miss a perfect fit.
    rival = _power_of_two_page(entries, replace(rules, shape="POWER_OF_TWO"), best.area - 1 if best else max_area)
    rivals = [_cropped(rival, entries, rules)] if rival else []
    return next((page for page in rivals if page.area <= (best.area if best else max_area)), best)


def _tight_cost(page: Page) -> float:
    return float(page.area * _COST_OF_LENGTH ** abs(math.log2(page.width / page.height)))


def _power_of_two_page(entries: Sequence[_Entry], rules: PageRules, max_area: float) -> Page | None:
    widths, heights = ([1 << power for power in range(side.bit_length())] for side in rules.largest)
    sizes = [(w, h) for w in widths for h in heights if w * h <= max_area and rules.around(w, h) == (w, h)]
    sizes.sort(key=lambda size: (size[0] * size[1], max(size), size[1]))
    if (len(entries) > _ALL_ORDERS_LIMIT or entries[0].shape.outline) and not rules.aspect:
        # Among many shapes a long thin page fits no more than a squarer one, so don't pack it.
        longest = max(_extreme(max, entries))
        sizes = [size for size in sizes if max(size) <= max(2 * min(size), 2 * longest) or size == rules.largest]
    return _first_fit(entries, sizes, _methods(rules, entries))


def _tight_widths(entries: Sequence[_Entry], rules: PageRules) -> list[int]:
    (max_width, max_height), area, is_nested = rules.largest, _area_of(entries), bool(entries[0].shape.outline)
    is_few = len(entries) <= _ALL_ORDERS_LIMIT
    factors = (_TIGHT_WIDTHS if not is_nested else _FIXED_ASPECT_WIDTHS if rules.aspect else _NESTED_WIDTHS)[
        : None if is_few else 2
    ]
    wanted = [round(math.sqrt(area * (rules.aspect or 1)) * factor) for factor in factors]
    # Outlines that are much smaller than the largest fill gaps, whatever the width.
    least_area = max(entry.area for entry in entries) / 2 if is_nested else 0
    in_rows = [entry for entry in entries if entry.area >= least_area]
    if is_few and len(in_rows) <= _ALL_ROWS_LIMIT:
        wanted += accumulate(entry.shape.width for entry in sorted(in_rows, key=_ORDERS[0]))
    least = max(_extreme(max, entries)[0], area // max_height)
    widths = [min(round_up(max(width, least), rules.multiple), max_width) for width in wanted]
    if (is_few and not is_nested) or area * 1.3 > max(widths) * max_height:
        widths.append(max_width)
    return list(dict.fromkeys(widths))


def _tight_pages(entries: Sequence[_Entry], rules: PageRules, max_area: float) -> list[Page]:
    """Pack at several widths and cut off what stays empty."""
    widths, methods, height = _tight_widths(entries, rules), _methods(rules, entries), rules.largest[1]
    tries = (_first_fit(entries, [(width, height)], [method]) for method in methods for width in widths)
    pages = [page for page in tries if page]
    if not pages and rules.largest[0] not in widths:
        pages = [page] if (page := _first_fit(entries, [rules.largest], methods)) else []
    return [page for own in pages if (page := _cropped(own, entries, rules)).area <= max_area]


def _cropped(page: Page, entries: Sequence[_Entry], rules: PageRules) -> Page:
    width = max(page.spots[entry.number][0] + entry.shape.width for entry in entries)
    height = max(page.spots[entry.number][1] + entry.shape.height for entry in entries)
    return Page(*rules.around(width, height), page.spots)


def _fill_pages(bundles: Sequence[Sequence[_Entry]], rules: PageRules, kind: type[Bin]) -> list[Page]:
    """First fit, tallest bundle first, on pages of the largest size."""
    width, height = rules.largest
    smallest = _extreme(min, [entry for bundle in bundles for entry in bundle])
    bins: list[Bin] = []
    pages: list[Page] = []
    room: list[int] = []

    def place(bundle: Sequence[_Entry]) -> bool:
        area = _area_of(bundle)
        for number, bin_ in enumerate(bins):
            if area > room[number]:
                continue
            trial = bin_.copy() if len(bundle) > 1 else bin_  # One shape that does not fit changes nothing.
            if spots := _add_all(trial, bundle, _ORDERS[0]):
                bins[number], room[number] = trial, room[number] - area
                pages[number].spots.update(spots)
                return True
        if spots := _add_all(fresh := kind(width, height, smallest), bundle, _ORDERS[0]):
            bins.append(fresh)
            pages.append(Page(width, height, spots))
            room.append(width * height - area)
        return spots is not None

    for bundle in sorted(bundles, key=lambda bundle: (-_extreme(max, bundle)[1], -_area_of(bundle))):
        if not place(bundle):
            for entry in sorted(bundle, key=_ORDERS[0]):
                if not place([entry]):
                    raise ValueError(f"{entry.shape[:2]} is larger than a page")
    return pages
