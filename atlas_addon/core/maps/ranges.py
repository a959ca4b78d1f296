"""How an input's values can be stored: their range, and whether alpha has been multiplied in."""

from ..paint.sampling import Window
from ..paint.texels import load_pictures, value_strips
from ..shading.grids import TexelGrid
from ..shading.split_material import FACTOR, NORMAL, InputKey
from ..shading.terms import Operation, Term, Terms, Texel, Varying, bounds, samplers_of, with_samplers


def unmultiplied(color: Terms) -> tuple[Terms, Terms]:
    """A color without the alpha that Blender multiplied into its image, and that alpha."""
    samplers = samplers_of(color)
    source = samplers[0].picture.unmultiplied if len(samplers) == 1 else None
    if not source or not all(isinstance(term, Texel) or term == 0 or _is_scaled_bytes(term) for term in color):
        return color, (1.0,)
    straight = samplers[0]._replace(picture=source)
    return with_samplers(color, {samplers[0]: straight}), (Texel(straight, 3),)


def range_of(key: InputKey, terms: Terms, grid: TexelGrid | None, windows: list[Window]) -> tuple[float, float]:
    """Texels are read only if the terms alone do not show that the values lie within 0..1."""
    if key.role in (FACTOR, NORMAL):
        return 0, 1
    ranges = [bounds(term) for term in terms]
    low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
    varying = [term for term in terms if isinstance(term, Varying)]
    if (low >= 0 and high <= 1) or not varying or not grid or all(map(_is_scaled_bytes, varying)):
        return low, high
    loaded = load_pictures(terms)
    strips = (value_strips(terms, grid.size, window.grown(1, 1), loaded) for window in windows)
    found = [(float(v.min()), float(v.max())) for strip in strips for _, values in strip for v in values]
    return min(low for low, _ in found), max(high for _, high in found)


def _is_scaled_bytes(term: Term) -> bool:
    """An 8-bit image times a strength: its bytes can stay as they are."""
    match term:
        case Operation(function="multiply", arguments=(Texel(sampler=sampler), float())):
            return not sampler.picture.is_float
    return False
