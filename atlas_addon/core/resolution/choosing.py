"""Choose the resolution that each region should have. Placing may still shrink it to fit a page."""

import math
from itertools import starmap
from typing import NamedTuple

from ..atlas.own_pages import LARGEST_SIDE_PX, fits_own_page
from ..atlas.pieces import with_pieces
from ..atlas.sources import TextureSource
from ..atlas.tiling import with_regions
from ..geometry.regions import Regions
from ..geometry.tiling import is_affordable_repeat
from ..materials.preparing import Request
from ..options import parse_size
from ..passes import Rejections
from ..settings import MergeSettings
from ..shading.split_material import ALPHA, DATA, InputKey
from ..shading.terms import Terms, samplers_of
from .reduction import stored_scale
from .sizes import SQUEEZABLE_PX, Item

_FORCED_REPEAT_TEXELS = 2048 * 2048  # Repeats that can be neither cut nor left out get a quarter of a page.
_ISLAND_MARGIN_PX = 8  # Islands often stop this short of filling their texture, which its padding then makes up for.
_STRIP_SIDE_PX = 32  # A long image that is thinner than this is a gradient or a palette.

Items = dict[TextureSource, list[Item]]  # One for each region.


class Resolution(NamedTuple):
    items: Items
    nested: Items  # One for each piece.
    coarsened: list[TextureSource]  # Their repeats were too many to store sharply.


def choose_resolution(sources: list[TextureSource], request: Request, known: Rejections) -> Resolution:
    settings = request.settings
    coarsened = {
        source: with_regions(source.with_grid(source.grid._replace(width=size[0], height=size[1])), request, known)
        for source in sources
        if source.grid and (size := _coarser_size(source))
    }
    ready = {source: coarsened.get(source, source) for source in sources}
    if not known.keeps_regions_whole:
        ready = {source: with_pieces(own, request) for source, own in ready.items()}
    sources = list(ready.values())
    weights = _weights(sources) if settings.overflow == "SHRINK" and settings.density == "AREA" else {}
    items = {source: _items(source, source.regions, weights.get(source, 1.0), settings) for source in sources}
    nested = {own: _items(own, own.pieces, weights.get(own, 1.0), settings) for own in sources if own.pieces}
    return Resolution(items, items | nested, [ready[source] for source in coarsened])


def _coarser_size(source: TextureSource) -> list[int] | None:
    """For repeats that tiling had to let through, though they are too many."""
    grid, regions = source.grid, source.regions
    assert grid
    if source.group.is_converted:
        sides = [max(1, min(a, a * LARGEST_SIDE_PX // b)) for a, b in zip(grid.size, regions.windows[0][2:])]
        return None if fits_own_page(source) else sides
    if source.tiling == "REPEAT" or is_affordable_repeat(grid, regions.area):
        return None
    return [max(1, int(side * min(1.0, math.sqrt(_FORCED_REPEAT_TEXELS / regions.area)))) for side in grid.size]


def _items(source: TextureSource, regions: Regions, weight: float, settings: MergeSettings) -> list[Item]:
    grid, windows = source.grid, regions.windows
    if grid is None:
        return [Item(0, 0, 0)]
    if source.group.is_converted:  # It fills a page of its own.
        sides = [max(1, round(side * source.scale)) for side in windows[0][2:]]
        width, height = map(min, sides, parse_size(settings.max_size) or sides)
        return [Item(width, height, max(grid.size))]
    scales = [stored_scale(source, *piece) for piece in regions.pieces]
    is_large = [max(w[2:]) * scale + _ISLAND_MARGIN_PX > SQUEEZABLE_PX for w, scale in zip(windows, scales)]
    may_squeeze = any(is_large) and not (grid.is_crisp or any(starmap(_is_delicate, source.inputs.items())))
    # Shrinking takes from a region that is small already only once the others are as coarse.
    return [
        Item(
            *window[2:],
            max(grid.size),
            scale,
            may_squeeze and own,
            weight * source.scale / scale,
            outline,
            source.margin_px,
        )
        for (window, outline), scale, own in zip(regions.pieces, scales, is_large)
    ]


def _is_delicate(key: InputKey, terms: Terms) -> bool:
    """Resampling shows at once in alpha edges, in what live nodes magnify, and in a strip, which is stretched far."""
    sizes = [(sampler.picture.width, sampler.picture.height) for sampler in samplers_of(terms)]
    is_strip = any(min(size) < _STRIP_SIDE_PX and max(size) >= SQUEEZABLE_PX for size in sizes)
    return is_strip or bool(sizes and (key == ALPHA or key.role == DATA))


def _weights(sources: list[TextureSource]) -> dict[TextureSource, float]:
    """Scales that would give every source the same texels per meter."""
    per_texel = {source: math.sqrt(source.surface_area() / source.regions.area) for source in sources if source.grid}
    largest = max(per_texel.values(), default=0) or 1
    # A source with no area must not get a scale of zero.
    return {source: max(meters / largest, 1e-3) for source, meters in per_texel.items()}
