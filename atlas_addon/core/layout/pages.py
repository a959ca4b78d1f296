"""Choose page sizes and share rectangles out among pages."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ..cost import Cost
from ..ndarrays import power_of_two_above, round_up
from .packers import Bin, MaxRectsBin, ShelfBin, Size, Spot

_Order = Callable[[Size], tuple[int, int]]
_ORDERS: tuple[_Order, ...] = (
    lambda size: (-size[1], -size[0]),
    lambda size: (-size[0] * size[1], -size[1]),
    lambda size: (-size[0], -size[1]),
    lambda size: (-max(size), -min(size)),
)
# Shelves waste little among many rectangles, and MaxRects grows slow.
_MAXRECTS_AUTO_LIMIT = 600
_ALL_ORDERS_LIMIT = 100
_TIGHT_WIDTHS = (1.0, 1.12, 0.9, 1.25, 1.05, 0.95, 0.8, 1.4)


@dataclass(frozen=True)
class PageRules:
    max_width: int
    max_height: int
    shape: str = "POWER_OF_TWO"  # Or SQUARE, or TIGHT.
    packer: str = "AUTO"  # Or SHELF, or MAXRECTS.
    multiple: int = 4  # Of a tight page's sides.
    splits_bundles: bool = True  # To save a page. One that is too large for a page is always split.

    @property
    def largest(self) -> Size:
        width, height = self.max_width, self.max_height
        if self.shape == "TIGHT":
            return width - width % self.multiple, height - height % self.multiple
        width, height = 1 << width.bit_length() - 1, 1 << height.bit_length() - 1
        return (min(width, height),) * 2 if self.shape == "SQUARE" else (width, height)


@dataclass(frozen=True)
class Page:
    width: int
    height: int
    spots: dict[int, Spot]  # By index into the sizes that were packed.

    @property
    def area(self) -> int:
        return self.width * self.height


def pages_cost(pages: Sequence[Page]) -> Cost:
    return Cost(len(pages), sum(page.area for page in pages))


def fits_one_page(sizes: Sequence[Size], rules: PageRules) -> bool:
    return _first_fit(sizes, range(len(sizes)), [rules.largest], _methods(rules, len(sizes))) is not None


def paginate(sizes: Sequence[Size], rules: PageRules, bundles: Sequence[Sequence[int]] = ()) -> list[Page]:
    """The fewest and smallest pages that hold every size. None may be larger than `rules.largest`.

    `bundles` divides the indices into lists that stay on one page, unless that takes more pages and `rules` allow
    splitting them.
    """
    everything = range(len(sizes))
    if not sizes:
        return []
    if page := _smallest_page(sizes, everything, rules):
        return [page]
    groupings = [bundles] if 0 < len(bundles) < len(sizes) else []
    if rules.splits_bundles or not groupings:
        groupings.append([[index] for index in everything])
    bins = dict.fromkeys(kind for kind, _ in _methods(rules, len(sizes)))
    full = min((_fill_pages(sizes, group, rules, kind) for group in groupings for kind in bins), key=len)
    return [_smallest_page(sizes, sorted(page.spots), rules) or _cropped(page, sizes, rules) for page in full]


def _methods(rules: PageRules, count: int) -> list[tuple[type[Bin], _Order]]:
    methods: list[tuple[type[Bin], _Order]] = [] if rules.packer == "MAXRECTS" else [(ShelfBin, _ORDERS[0])]
    if rules.packer == "MAXRECTS" or (rules.packer == "AUTO" and count <= _MAXRECTS_AUTO_LIMIT):
        orders = 4 if count <= _ALL_ORDERS_LIMIT else 2 if count <= _MAXRECTS_AUTO_LIMIT else 1
        methods += [(MaxRectsBin, order) for order in _ORDERS[:orders]]
    return methods


def _smallest_of(sizes: Sequence[Size], indices: Sequence[int]) -> Size:
    return min(sizes[i][0] for i in indices), min(sizes[i][1] for i in indices)


def _area_of(sizes: Sequence[Size], indices: Sequence[int]) -> int:
    return sum(sizes[i][0] * sizes[i][1] for i in indices)


def _add_all(bin_: Bin, sizes: Sequence[Size], indices: Sequence[int], order: _Order) -> dict[int, Spot] | None:
    spots = {}
    for index in sorted(indices, key=lambda i: order(sizes[i])):
        if (spot := bin_.add(*sizes[index])) is None:
            return None
        spots[index] = spot
    return spots


def _first_fit(
    sizes: Sequence[Size], indices: Sequence[int], shapes: Sequence[Size], methods: Sequence[tuple[type[Bin], _Order]]
) -> Page | None:
    area, smallest = _area_of(sizes, indices), _smallest_of(sizes, indices)
    widest, tallest = max(sizes[i][0] for i in indices), max(sizes[i][1] for i in indices)
    for width, height in shapes:
        if width * height >= area and width >= widest and height >= tallest:
            for kind, order in methods:
                if spots := _add_all(kind(width, height, smallest), sizes, indices, order):
                    return Page(width, height, spots)
    return None


def _smallest_page(sizes: Sequence[Size], indices: Sequence[int], rules: PageRules) -> Page | None:
    methods = _methods(rules, len(indices))
    if rules.shape == "TIGHT":
        return min(_tight_pages(sizes, indices, rules), key=lambda page: page.area, default=None)
    widths, heights = ([1 << power for power in range(side.bit_length())] for side in rules.largest)
    shapes = [(w, h) for w in widths for h in heights if w == h or rules.shape != "SQUARE"]
    shapes.sort(key=lambda shape: (shape[0] * shape[1], max(shape), shape[1]))
    if len(indices) > _ALL_ORDERS_LIMIT:
        # Among many rectangles a long thin page fits no more than a squarer one, so don't pack it.
        longest = max(max(sizes[i]) for i in indices)
        shapes = [s for s in shapes if max(s) <= max(2 * min(s), 2 * longest) or s == rules.largest]
    return _first_fit(sizes, indices, shapes, methods)


def _tight_pages(sizes: Sequence[Size], indices: Sequence[int], rules: PageRules) -> Iterator[Page]:
    """Pack at several widths and cut off what stays empty."""
    max_width, max_height = rules.largest
    area, widest = _area_of(sizes, indices), max(sizes[i][0] for i in indices)
    factors = _TIGHT_WIDTHS if len(indices) <= _ALL_ORDERS_LIMIT else _TIGHT_WIDTHS[:2]
    wanted = [max(widest, round(math.sqrt(area) * factor), area // max_height) for factor in factors]
    widths = {min(round_up(width, rules.multiple), max_width) for width in wanted}
    if len(indices) <= _ALL_ORDERS_LIMIT or area * 1.3 > max(widths) * max_height:
        widths.add(max_width)
    for method in _methods(rules, len(indices)):
        for width in sorted(widths):
            if page := _first_fit(sizes, indices, [(width, max_height)], [method]):
                yield _cropped(page, sizes, rules)


def _cropped(page: Page, sizes: Sequence[Size], rules: PageRules) -> Page:
    width, height = (max(spot[axis] + sizes[i][axis] for i, spot in page.spots.items()) for axis in (0, 1))
    if rules.shape == "TIGHT":
        return replace(page, width=round_up(width, rules.multiple), height=round_up(height, rules.multiple))
    if rules.shape == "SQUARE":
        width = height = max(width, height)
    return replace(page, width=power_of_two_above(width), height=power_of_two_above(height))


def _fill_pages(
    sizes: Sequence[Size], bundles: Sequence[Sequence[int]], rules: PageRules, kind: type[Bin]
) -> list[Page]:
    """First fit, tallest bundle first, on pages of the largest size."""
    width, height = rules.largest
    smallest = _smallest_of(sizes, range(len(sizes)))
    bins: list[Bin] = []
    pages: list[Page] = []
    room: list[int] = []

    def place(bundle: Sequence[int]) -> bool:
        area = _area_of(sizes, bundle)
        for number, bin_ in enumerate(bins):
            if area > room[number]:
                continue
            trial = bin_.copy() if len(bundle) > 1 else bin_  # One rectangle that does not fit changes nothing.
            if spots := _add_all(trial, sizes, bundle, _ORDERS[0]):
                bins[number], room[number] = trial, room[number] - area
                pages[number].spots.update(spots)
                return True
        if spots := _add_all(fresh := kind(width, height, smallest), sizes, bundle, _ORDERS[0]):
            bins.append(fresh)
            pages.append(Page(width, height, spots))
            room.append(width * height - area)
        return spots is not None

    for bundle in sorted(bundles, key=lambda b: (-max(sizes[i][1] for i in b), -_area_of(sizes, b))):
        if not place(bundle):
            for index in sorted(bundle, key=lambda i: _ORDERS[0](sizes[i])):
                if not place([index]):
                    raise ValueError(f"{sizes[index]} is larger than a page")
    return pages
