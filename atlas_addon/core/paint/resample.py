"""Resize stored texels the way that light adds up."""

import math

import numpy as np

from ..ndarrays import Floats, Ints, Pixels
from .light import Encoding, from_light, to_light
from .spans import TWO_TAP_STEP, Span
from .squeeze import is_squeeze, squeeze

# Small enough for a strip's float copies to stay in the processor's cache.
_STRIP_TEXELS = 1 << 15


def resize(pixels: Pixels, width: int, height: int, encoding: Encoding, is_crisp: bool = False) -> Pixels:
    across, up = Span(0, pixels.shape[1] / width, width), Span(0, pixels.shape[0] / height, height)
    return resample(pixels, across, up, encoding, is_crisp)


def resample(
    pixels: Pixels, across: Span, up: Span, encoding: Encoding, is_crisp: bool = False, out: Pixels | None = None
) -> Pixels:
    """Filter in linear light, weigh colors by alpha and keep normals of unit length. Edges are extended."""
    if out is None:
        out = np.empty((up.length, across.length, pixels.shape[2]), pixels.dtype)
    if is_crisp:
        out[:] = pixels.take(up.nearest(), 0, mode="clip").take(across.nearest(), 1, mode="clip")
        return out
    if is_squeeze(across, pixels.shape[1]) and is_squeeze(up, pixels.shape[0]):
        squeeze(pixels, across, up, encoding, out)
        return out
    rows, row_weights = taps(up, pixels.shape[0])
    columns, column_weights = taps(across, pixels.shape[1])
    # Repeated per channel: numpy is slow to broadcast over a short last axis.
    column_weights = np.repeat(column_weights[..., None], pixels.shape[2], axis=2)
    strip = max(1, int(_STRIP_TEXELS / pixels.shape[1] / max(up.step, 1)))
    for first in range(0, up.length, strip):
        wanted = rows[:, first : first + strip]
        lowest = wanted[0, 0]
        values = to_light(pixels[lowest : wanted[-1, -1] + 1], encoding)
        values = weighted_sum(values, wanted - lowest, row_weights[:, first : first + strip, None, None], 0)
        out[first : first + strip] = from_light(weighted_sum(values, columns, column_weights, 1), encoding, out)
    return out


def taps(span: Span, size: int) -> tuple[Ints, Floats]:
    """(taps, length) source indices and weights: the share of each texel under a box at least one texel wide."""
    width = span.step if span.step > TWO_TAP_STEP else 1.0
    low = span.start + (np.arange(span.length) + 0.5) * span.step - width / 2
    indices = np.floor(low).astype(np.intp) + np.arange(math.ceil(width) + 1)[:, None]
    weights = np.clip(np.minimum(indices + 1, low + width) - np.maximum(indices, low), 0, None) / width
    needed = weights.max(axis=1) > 1e-9  # Else the tap is there only by rounding.
    return np.clip(indices[needed], 0, size - 1), weights[needed].astype(np.float32)


def weighted_sum(values: Floats, indices: Ints, weights: Floats, axis: int) -> Floats:
    total: Floats = values.take(indices[0], axis, mode="clip")
    total *= weights[0]
    for index, weight in zip(indices[1:], weights[1:]):
        term = values.take(index, axis, mode="clip")
        term *= weight
        total += term
    return total
