"""Find the regions and the maps that can be stored smaller with no change in look."""

from collections.abc import Sequence
from typing import NamedTuple

from ..atlas.sources import TextureSource
from ..geometry.outlines import Outline
from ..images.pictures import IDENTITY
from ..layout.padding import BLOCK_PX
from ..layout.placement import Placement
from ..ndarrays import power_of_two_above
from ..paint.footprint import Footprint
from ..paint.sampling import Window
from ..shading.grids import TexelGrid
from ..shading.split_material import InputKey
from ..shading.terms import Terms, is_constant, samplers_of
from .sharpness import stays_sharp

_MAP_FACTORS = (4, 2)  # Regions are aligned to blocks, so a larger one would mix them.
_OWN_TILE_FACTORS = (64, 32, 16, 8, 4, 2)  # Alone on its page, a region has none to mix with.
# Rounding a region's size, or squeezing it, makes its texels up to this much wider than was meant.
_ROUNDING = 1.13


class Content(NamedTuple):
    """What one map holds of one region."""

    source: TextureSource
    placement: Placement
    keys: Sequence[InputKey | None]

    @property
    def terms(self) -> Terms:
        return tuple(term for key in self.keys if key in self.source.inputs for term in self.source.inputs[key])


def stored_scale(source: TextureSource, window: Window, outline: Outline | None = None) -> float:
    """The lesser of what its content needs and what the user asked for."""
    return min(source.scale, 1 / source.detail.region_factor(window, outline)) if source.detail else source.scale


def map_factors(source: TextureSource) -> dict[InputKey, int]:
    """How many times coarser than the stored regions each input's map can be, if placing moves nothing off its grid."""
    regions = [
        (window, outline, stored_scale(source, window, outline)) for window, outline in source.division(True).pieces
    ]

    def allows(key: InputKey, factor: int) -> bool:
        terms, grid, detail = source.inputs[key], source.grid, source.detail
        return (grid is None or is_constant(terms)) or all(
            (scale == 1 and lines_up(terms, grid, factor))
            or (detail and factor <= detail.factor(window, outline, [key]) * scale)
            for window, outline, scale in regions
        )

    return {key: next((factor for factor in _MAP_FACTORS if allows(key, factor)), 1) for key in source.inputs}


def reduction_of(contents: Sequence[Content], page_width: int, page_height: int) -> int:
    """How many times smaller than its page a map can be."""
    textured = [content for content in contents if content.source.grid]
    is_own_tile = len(contents) == 1 and _is_own_tile(contents[0])
    for factor in _OWN_TILE_FACTORS if is_own_tile else _MAP_FACTORS if textured else ():
        is_whole = page_width % (factor * BLOCK_PX) == 0 == page_height % (factor * BLOCK_PX)
        if is_whole and all(_survives(content, factor, is_own_tile) for content in textured):
            return factor
    return 1


def needed_factor(terms: Terms, grid: TexelGrid | None, placement: Placement, reduction: int) -> int:
    """What measuring has to allow for a region to lose nothing. 1 for plain values, and texels that stay whole."""
    window, inner = placement.window, placement.inner
    if grid is None or is_constant(terms):
        return 1
    is_aligned = (window.x - inner.x) % reduction == 0 == (window.y - inner.y) % reduction
    if is_aligned and inner[2:] == window[2:] and lines_up(terms, grid, reduction):
        return 1
    step = reduction * max(window.width / inner.width, window.height / inner.height)
    return max(power_of_two_above(int(step / _ROUNDING) + 1), min(reduction, 2))


def is_reduced(source: TextureSource, placement: Placement) -> bool:
    """Whether a region has its size from its content, and not from a scale or a limit that the user set."""
    if not source.detail or placement.inner[2:] == placement.window[2:]:
        return False
    scale = stored_scale(source, placement.window, placement.used)
    sides = zip(placement.inner[2:], placement.window[2:])
    return scale < source.scale and all(stored * _ROUNDING > side * scale for stored, side in sides)


def footprint_for(content: Content, reduction: int) -> Footprint | None:
    """The texels to average, if a map holds the content smaller because measuring has allowed it."""
    source, placement, keys = content
    if not source.detail or not (reduction > 1 or is_reduced(source, placement)):
        return None
    needed = needed_factor(content.terms, source.grid, placement, reduction)
    is_allowed = 1 < needed <= source.detail.factor(placement.window, placement.used, keys)
    return source.detail.footprint() if is_allowed else None


def lines_up(terms: Terms, grid: TexelGrid, factor: int) -> bool:
    """Whether the terms read only pictures whose texels are whole texels of a grid that many times coarser."""
    return all(
        sampler.matrix == IDENTITY
        and grid.width % (sampler.picture.width * factor) == 0 == grid.height % (sampler.picture.height * factor)
        and stays_sharp(terms, grid, factor)
        for sampler in samplers_of(terms)
    )


def _is_own_tile(content: Content) -> bool:
    """A converted material's page of whole tiles needs no padding: it repeats or ends as its textures did."""
    grid, window = content.source.grid, content.placement.window
    is_converted = content.source.group.is_converted
    return bool(is_converted and grid and not any(value % side for value, side in zip(window, grid.size * 2)))


def _survives(content: Content, factor: int, is_own_tile: bool) -> bool:
    """Filtering reads half a texel of the map beyond a region, so its padding has to be that wide."""
    is_exact = needed_factor(content.terms, content.source.grid, content.placement, factor) == 1
    is_padded = is_own_tile or 2 * content.placement.padding >= factor
    return is_padded and (is_exact or footprint_for(content, factor) is not None)
