"""Shrink texels by a few percent: blend each with its next neighbor, and then drop the few too many.

That needs only slices, which are far faster than gathers.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..images import color
from ..ndarrays import Ints, Pixels, slices_of
from .light import Encoding, from_light, has_alpha, to_light
from .spans import TWO_TAP_STEP, Span

_STRIP_TEXELS = 1 << 18  # With smaller strips, threads mostly wait for each other.
# Bytes that are linear already are blended as 16-bit integers, which is faster than floats. A share then has 6 bits.
_WHOLE_SHARE = 64
# Bending doubles the work, so it is done only where it would change this share of the texels by this much.
# The stride is a prime, so that the sampled lines do not fall in step with a pattern.
_VISIBLE_BEND, _RARE_SHARE, _SAMPLE_STRIDE = 10 / 255, 0.005, 47


class _Weights(NamedTuple):
    """For each source texel along one axis.

    The GPU will filter again, and two blends in a row blur. Where that would show, each blend is also bent away from
    the texels on either side of it, by the amount that keeps the filtered result closest to the source's.
    """

    shares: Pixels  # Of the next texel.
    bends: Pixels | None

    def changed(self, change: Callable[[Pixels], Pixels]) -> "_Weights":
        return _Weights(change(self.shares), None if self.bends is None else change(self.bends))


def is_squeeze(span: Span, size: int) -> bool:
    return 1 <= span.step <= TWO_TAP_STEP and span.start >= 0 and span.start + span.step * span.length <= size - 1


def squeeze(pixels: Pixels, across: Span, up: Span, encoding: Encoding, out: Pixels) -> None:
    height, width, channels = pixels.shape
    as_integers = pixels.dtype == np.uint8 and not encoding.is_srgb
    samples = pixels[::_SAMPLE_STRIDE], pixels[:, ::_SAMPLE_STRIDE].swapaxes(0, 1)
    # Colors are divided by their alpha afterwards, and a bend can bring that close to zero.
    is_fine = not has_alpha(pixels, encoding) and any(map(_has_fine_detail, samples))
    rows, row_weights = _weights(up, height, is_fine, as_integers)
    columns, column_weights = _weights(across, width, is_fine, as_integers)
    column_runs, strip = slices_of(columns), min(max(8, _STRIP_TEXELS // width), height)
    row_weights = row_weights.changed(lambda own: own[:, None, None])
    column_weights = column_weights.changed(lambda own: np.tile(own.repeat(channels), strip))
    # Shaders normalize after filtering anyway, and neighbors this close hardly shorten a normal.
    encoding = encoding._replace(is_normal=False)
    for target, source in slices_of(rows, strip):
        low = max(source.start - 1, 0)
        texels = pixels[low : source.stop + 2]
        values = texels.astype(np.int16) if as_integers else to_light(texels, encoding)
        own = slice(source.start - low, source.stop - low)
        blended = _changes(values, 1, row_weights, low)[own]
        blended += values[own]
        # As one long row, which is twice as fast. A row's last texel then blends into the next row, but is not kept.
        flat = blended.reshape(-1)
        flat[:-channels] += _changes(flat, channels, column_weights, 0)
        stored = blended.clip(0, 255).astype(np.uint8) if as_integers else from_light(blended, encoding, out)
        for place, taken in column_runs:
            out[target, place] = stored[:, taken]


def _has_fine_detail(lines: Pixels) -> bool:
    steps = np.diff(color.decode(lines, is_srgb=False), axis=1)
    is_visible = np.abs(steps[:, :-2] - steps[:, 2:]) > 8 * _VISIBLE_BEND  # An eighth of it is the largest bend.
    return np.count_nonzero(is_visible) > _RARE_SHARE * lines.shape[0] * lines.shape[1]


def _weights(span: Span, size: int, is_fine: bool, as_integers: bool) -> tuple[Ints, _Weights]:
    """Also the source texels that start an output texel."""
    low = span.start + (np.arange(span.length) + 0.5) * span.step - 0.5
    indices, shares = np.floor(low).astype(np.intp), np.zeros(size, np.float32)
    shares[indices] = low - indices
    weights = _Weights(shares, shares * (1 - shares) / 2 if is_fine else None)
    if as_integers:
        weights = weights.changed(lambda own: np.rint(own * _WHOLE_SHARE).astype(np.int16))
    return indices, weights


def _changes(values: Pixels, shift: int, weights: _Weights, start: int) -> Pixels:
    """What blending adds to each of `values`, whose next neighbor is `shift` further along the first axis."""
    steps: Pixels = values[shift:] - values[:-shift]
    own = slice(start, start + len(steps))
    if weights.bends is None:
        steps *= weights.shares[own]
    else:
        bent = steps[: -2 * shift] - steps[2 * shift :]
        bent *= weights.bends[own][shift:-shift]
        steps *= weights.shares[own]
        steps[shift:-shift] += bent
    if steps.dtype == np.int16:
        steps += _WHOLE_SHARE // 2
        steps //= _WHOLE_SHARE
    return steps
