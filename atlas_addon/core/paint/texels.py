"""Work out terms over a window of a grid, by the cheapest exact way: a copy, a table, or numpy."""

from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from ..images import color
from ..images.pictures import Picture, Sampler
from ..ndarrays import Floats, Pixels
from ..shading.terms import Operation, Term, Texel, Varying, evaluate, samplers_of, texels_of
from .light import Encoding
from .sampling import Window, at_points, channel_of, linear_channel, no_denser_than, on_grid

Loaded = Mapping[Picture, Pixels]

_STRIP_TEXELS = 1 << 17  # Keeps a strip's floats small, and numpy's calls few.
_EVERY_BYTE = np.arange(256, dtype=np.uint8)[:, None]


def load_pictures(terms: Sequence[Term]) -> dict[Picture, Pixels]:
    return {picture: picture.load() for picture in {sampler.picture for sampler in samplers_of(terms)}}


def _strips(
    terms: Sequence[Term], grid_size: tuple[int, int], window: Window, loaded: Loaded
) -> Iterator[tuple[slice, dict[Sampler, Pixels]]]:
    sources = {s: no_denser_than(s, loaded[s.picture], grid_size, window) for s in samplers_of(terms)}
    if any(isinstance(term, Operation) for term in terms):
        sources |= {s: _unrounded(s, pixels) for s, pixels in sources.items() if _is_enlarged(s, pixels, grid_size)}
    step = max(1, _STRIP_TEXELS // window.width)
    for first in range(0, window.height, step):
        strip = Window(window.x, window.y + first, window.width, min(step, window.height - first))
        grids = {sampler: on_grid(sampler, pixels, grid_size, strip) for sampler, pixels in sources.items()}
        yield slice(first, first + step), grids


def _is_enlarged(sampler: Sampler, pixels: Pixels, grid_size: tuple[int, int]) -> bool:
    # From 512 on, the steps are too small on screen, and floats would cost much memory.
    return max(pixels.shape[:2]) < min(max(grid_size), 512) and sampler.interpolation != "Closest"


def _unrounded(sampler: Sampler, pixels: Pixels) -> Floats:
    """Enlarged bytes would be rounded, and a steep function of them would show the steps."""
    channels = ((0,), (0, 3), (0, 1, 2), (0, 1, 2, 3))[pixels.shape[2] - 1]
    return np.dstack([linear_channel(sampler, pixels, channel) for channel in channels])


def _values(terms: Sequence[Term], grids: Mapping[Sampler, Pixels]) -> list[Floats]:
    results = evaluate(terms, lambda texel: linear_channel(texel.sampler, grids[texel.sampler], texel.channel))
    is_finite = (isinstance(term, Texel) and not term.sampler.picture.is_float for term in terms)
    return [result if known else np.nan_to_num(result) for result, known in zip(results, is_finite)]


def value_strips(
    terms: Sequence[Term], grid_size: tuple[int, int], window: Window, loaded: Loaded
) -> Iterator[tuple[slice, list[Floats]]]:
    """Rows of the window, and each term's linear values there."""
    return ((rows, _values(terms, grids)) for rows, grids in _strips(terms, grid_size, window, loaded))


def values_in(terms: Sequence[Term], grid_size: tuple[int, int], window: Window, loaded: Loaded) -> Floats:
    """Linear values as (terms, rows, columns)."""
    values = np.empty((len(terms), window.height, window.width), np.float32)
    for rows, results in value_strips(terms, grid_size, window, loaded):
        for plane, result in zip(values, results):
            plane[rows] = result
    return values


def values_at(terms: Sequence[Term], loaded: Loaded, x: Floats, y: Floats) -> Floats:
    """(terms, points) linear values at these tile coordinates."""
    texels = {sampler: at_points(sampler, loaded[sampler.picture], x, y) for sampler in samplers_of(terms)}
    values = evaluate(terms, lambda texel: texels[texel.sampler][:, texel.channel])
    return np.nan_to_num(np.array([np.broadcast_to(value, x.shape) for value in values]))


def is_srgb_channel(encoding: Encoding, channel: int) -> bool:
    return encoding.is_srgb and channel < 3


@lru_cache(maxsize=1024)
def stored_constant(value: float, is_srgb: bool, bits: int) -> int:
    return int(color.encode(np.array([value], float), is_srgb, bits)[0])


def _is_stored_as_wanted(term: Term, is_srgb: bool) -> bool:
    return isinstance(term, Texel) and (term.sampler.picture.is_srgb and term.channel < 3) == is_srgb


def _table(term: Term, is_srgb: bool, bits: int) -> tuple[Texel, Pixels] | None:
    """The result for each byte, if the term follows from a single channel."""
    texels = texels_of([term])
    if len(texels) != 1:
        return None
    values = evaluate([term], lambda texel: linear_channel(texel.sampler, _EVERY_BYTE.repeat(2, 1), texel.channel))[0]
    return texels[0], color.encode(np.nan_to_num(values), is_srgb, bits)


def _copied_whole(terms: Sequence[Term], encoding: Encoding) -> Sampler | None:
    """The sampler whose channels the terms are, in their order and as they are stored."""
    first = terms[0]
    if not isinstance(first, Texel) or encoding.bits != 8 or first.sampler.picture.is_srgb != encoding.is_srgb:
        return None
    is_copy = all(isinstance(t, Texel) and t.channel == i and t.sampler == first.sampler for i, t in enumerate(terms))
    return first.sampler if is_copy else None


def paint_window(
    terms: Sequence[Term], grid_size: tuple[int, int], window: Window, loaded: Loaded, encoding: Encoding, out: Pixels
) -> None:
    """Fill `out`, a channel for each term."""
    sampler = _copied_whole(terms, encoding)
    if sampler and window.width * window.height <= _STRIP_TEXELS:
        texels = on_grid(
            sampler, no_denser_than(sampler, loaded[sampler.picture], grid_size, window), grid_size, window
        )
        if texels.dtype == np.uint8 and texels.shape == out.shape:
            out[:] = texels
            return
    in_srgb = [is_srgb_channel(encoding, channel) for channel in range(len(terms))]
    is_copy = [encoding.bits == 8 and _is_stored_as_wanted(term, srgb) for term, srgb in zip(terms, in_srgb)]
    tables = [None if copied else _table(t, srgb, encoding.bits) for t, srgb, copied in zip(terms, in_srgb, is_copy)]
    for rows, grids in _strips(terms, grid_size, window, loaded):
        if sampler and (grid := grids[sampler]).dtype == np.uint8 and grid.shape[2] == len(terms):
            out[rows] = grid
            continue
        computed = []
        for channel, (term, table) in enumerate(zip(terms, tables)):
            if not isinstance(term, Varying):
                out[rows, :, channel] = stored_constant(term, in_srgb[channel], encoding.bits)
            elif is_copy[channel] and isinstance(term, Texel) and grids[term.sampler].dtype == np.uint8:
                out[rows, :, channel] = channel_of(grids[term.sampler], term.channel)
            elif table and grids[table[0].sampler].dtype == np.uint8:
                out[rows, :, channel] = table[1].take(channel_of(grids[table[0].sampler], table[0].channel))
            else:
                computed.append(channel)
        for channel, values in zip(computed, _values([terms[channel] for channel in computed], grids)):
            out[rows, :, channel] = color.encode(values, in_srgb[channel], encoding.bits)
