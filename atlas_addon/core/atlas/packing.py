"""Pack the regions of sources that share pages, as rectangles or nested by outline."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from ..layout.choice import Way, best_layout
from ..layout.pages import Page
from ..layout.placement import Placement
from ..ndarrays import components, power_of_two_above, round_up
from ..paint.sampling import Window
from ..resolution.choosing import Items
from ..resolution.fitting import WHOLE_MAPS_PX, Division, Fit, fits_of, page_rules
from ..resolution.reduction import is_reduced
from ..settings import MergeSettings
from ..shading.split_material import NORMAL
from ..shading.terms import samplers_of
from .pieces import may_nest
from .sources import TextureSource

MOST_NESTED_PIECES = 1500  # Unless nesting is asked for. More would take seconds, and rectangles so many pack well.
_ASPECTS_PER_DOUBLING = 4  # Proportions that are closer than this share a page.


class PlacedRegion(NamedTuple):
    source: TextureSource
    number: int  # Among the source's regions, or its pieces.
    placement: Placement

    @property
    def is_resized(self) -> bool:
        return self.source.grid is not None and self.placement.inner[2:] != self.placement.window[2:]

    @property
    def is_reduced(self) -> bool:
        return is_reduced(self.source, self.placement)


class PackedPage(NamedTuple):
    width: int
    height: int
    regions: list[PlacedRegion]
    is_nested: bool


def sources_by_aspect(sources: list[TextureSource], settings: MergeSettings) -> dict[float, list[TextureSource]]:
    """By the width over the height that their page must have. Most can do with any, which is 0.

    Where a mesh has no tangents, three.js derives them from the UVs and keeps their relative lengths. A page that
    stretches UVs one way would flatten the bumps the other way, so it gets the proportions of the normal map.
    """
    wanted = {source: aspect for source in sources if (aspect := _aspect_of(source))}
    areas: Counter[float] = Counter()
    for source, aspect in wanted.items():
        areas[aspect] += source.regions.area
    main = max(areas, key=areas.__getitem__, default=0.0)
    found: dict[float, list[TextureSource]] = {}
    for source in sources:
        found.setdefault(main if settings.overflow == "SHRINK" else wanted.get(source, main), []).append(source)
    return found


def _aspect_of(source: TextureSource) -> float:
    if not source.grid or not any(use.material.lacks_tangents for use in source.uses):
        return 0
    for sampler in (own for key, terms in source.inputs.items() if key.role == NORMAL for own in samplers_of(terms)):
        across, _, _, _, up, _ = sampler.matrix
        if across > 0 and up > 0:
            doublings = math.log2(source.grid.width / across / (source.grid.height / up))
            return math.exp2(round(doublings * _ASPECTS_PER_DOUBLING) / _ASPECTS_PER_DOUBLING)
    return 0


def pack(
    sources: list[TextureSource], items: Items, nested: Items, aspect: float, settings: MergeSettings
) -> list[list[PackedPage]]:
    """The smallest pages, and then larger ones on which maps may be stored smaller. Empty if the regions cannot fit.

    Squeezing takes coarser maps off their grid, and a tight page's sides may not divide.
    """
    kinds = {is_nested: nested if is_nested else items for is_nested in _kinds(sources, nested, settings)}
    divisions = [Division([item for source in sources for item in own[source]], kind) for kind, own in kinds.items()]
    rules = page_rules(divisions[0].items, settings, aspect)
    if not (fits := fits_of(divisions, rules, settings)):
        return []
    bundles = {kind: _bundles(sources, own) for kind, own in kinds.items()}
    ways = [Way(fit.shapes, bundles[fit.is_nested], fit.squeeze > 0) for fit in fits]
    is_auto = settings.page_shape == "AUTO"
    layouts = [best := best_layout(ways, rules, is_auto)]
    if is_auto and ways[best.way].is_squeezed and not ways[0].is_squeezed:
        layouts.append(best_layout([way for way in ways if not way.is_squeezed], rules, is_auto))
    if settings.page_shape == "TIGHT" and len(best.pages) == 1:
        size = [min(round_up(own, WHOLE_MAPS_PX), most) for own, most in zip(best.pages[0].size, rules.largest)]
        if best.pages[0].area < math.prod(size) <= power_of_two_above(best.pages[0].area):
            layouts.append(best._replace(pages=[Page(size[0], size[1], best.pages[0].spots)]))
    return [_packed(sources, fits[layout.way], layout.pages) for layout in layouts]


def _packed(sources: list[TextureSource], fit: Fit, pages: list[Page]) -> list[PackedPage]:
    is_nested, sizes, shapes, _ = fit
    regions = [(source, *pair) for source in sources for pair in enumerate(source.division(is_nested).pieces)]

    def placed(index: int, x: int, y: int) -> PlacedRegion:
        (source, number, (window, used)), (width, height, padding), shape = regions[index], sizes[index], shapes[index]
        inner, outer = Window(x + padding, y + padding, width, height), Window(x, y, shape.width, shape.height)
        outline = shape.outline if shape.outline and shape.outline.share < 1 else None
        return PlacedRegion(source, number, Placement(window, inner, outer, outline, used))

    return [
        PackedPage(page.width, page.height, [placed(i, *spot) for i, spot in sorted(page.spots.items())], is_nested)
        for page in pages
    ]


def _kinds(sources: list[TextureSource], nested: Items, settings: MergeSettings) -> list[bool]:
    """Whether to nest, in each way that is to be tried."""
    if settings.packer == "NEST" and may_nest(settings):
        return [True]
    is_quick = sum(len(nested[source]) for source in sources) <= MOST_NESTED_PIECES
    return [False, True] if is_quick and any(source.pieces for source in sources) else [False]


def _bundles(sources: list[TextureSource], items: Items) -> list[list[int]]:
    """The regions of sources that some mesh uses together."""
    first_source: dict[object, int] = {}
    pairs = [(i, first_source.setdefault(part.draft, i)) for i, source in enumerate(sources) for part in source.parts]
    labels = components(len(sources), *np.array(pairs).T).tolist()
    bundles: list[list[int]] = [[] for _ in range(max(labels) + 1)]
    start = 0
    for source, label in zip(sources, labels):
        bundles[label] += range(start, start := start + len(items[source]))
    return bundles
