"""Paint a region with coarser texels from only the texels that faces read.

A plain filter would draw an island's background into it, the further the coarser it is stored.
"""

import math

import numpy as np

from ..images import color
from ..ndarrays import Floats, Pixels
from ..shading.terms import Terms
from .footprint import Footprint, averages
from .light import Encoding
from .resample import taps, weighted_sum
from .sampling import Window
from .spans import Span
from .texels import Loaded, is_srgb_channel, values_in

_STRIP_TEXELS = 1 << 19  # Bounds the memory that its float copies take.
_LEAST_STRIP_ROWS = 4  # Two more are worked out and dropped.


def paint_averages(
    terms: Terms,
    grid_size: tuple[int, int],
    footprint: Footprint,
    spans: tuple[Span, Span],
    loaded: Loaded,
    encoding: Encoding,
    out: Pixels,
) -> None:
    """Next to the footprint its own values go on. Beyond that lie its true surroundings, as distant mips had them."""
    across, up = spans
    left, width = _reached(across)
    columns, column_weights = taps(across._replace(start=across.start - left), width)

    def averaged(first: int, end: int) -> Floats:
        own = Span(up.start + first * up.step, up.step, end - first)
        bottom, height = _reached(own)
        rows, row_weights = taps(own._replace(start=own.start - bottom), height)
        window = Window(left, bottom, width, height)
        values, mask = values_in(terms, grid_size, window, loaded).clip(0, 1), footprint.within(window)

        def box(planes: Floats) -> Floats:
            return weighted_sum(weighted_sum(planes, rows, row_weights[..., None], 1), columns, column_weights, 2)

        if mask.all():
            return box(values)
        weights = box(mask[None].astype(np.float32))
        found = averages(np.concatenate([box(values * mask), weights]), weights[0])
        return np.where(found[-1] > 0, found[:-1], box(values))

    strip = max(_LEAST_STRIP_ROWS, int(_STRIP_TEXELS / width / up.step))
    for first in range(0, up.length, strip):
        # With a row more on either side, for the texels that take after their neighbors.
        start, end = max(first - 1, 0), min(first + strip + 1, up.length)
        for channel, plane in enumerate(averaged(start, end)[:, first - start :][:, :strip]):
            is_srgb = is_srgb_channel(encoding, channel)
            out[first : first + strip, :, channel] = color.encode(plane, is_srgb, encoding.bits)


def _reached(span: Span) -> tuple[int, int]:
    """The first source texel under a span, and how many there are."""
    first = math.floor(span.start)
    return first, math.ceil(span.start + span.step * span.length) - first
