"""Resize stored texels the way that light adds up."""

import math
from typing import NamedTuple

import numpy as np

from .. import color
from ..arrays import Floats, Ints, Pixels, slices_of

# Small enough for a strip's float copies to stay in the processor's cache.
_STRIP_TEXELS = 1 << 15
_TWO_TAP_STEP = 1.1  # Up to here, a box is as good as linear filtering.
# Bytes that are linear already are blended as 16-bit integers, which is faster than floats. A share then has 7 bits.
_WHOLE_SHARE = 128


class Encoding(NamedTuple):
    """What a map's texels mean. The last channel of a 2 or 4-channel color map is alpha."""

    is_srgb: bool = False
    is_normal: bool = False
    bits: int = 8


class Span(NamedTuple):
    """Along one axis: `length` output texels, each `step` source texels wide, from source position `start`."""

    start: float
    step: float
    length: int

    def nearest(self) -> Ints:
        return np.floor(self.start + (np.arange(self.length) + 0.5) * self.step).astype(np.intp)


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
    if _is_squeeze(across, pixels.shape[1]) and _is_squeeze(up, pixels.shape[0]):
        _squeeze(pixels, across, up, encoding, out)
        return out
    rows, row_weights = _taps(up, pixels.shape[0])
    columns, column_weights = _taps(across, pixels.shape[1])
    # Repeated per channel: numpy is slow to broadcast over a short last axis.
    column_weights = np.repeat(column_weights[..., None], pixels.shape[2], axis=2)
    strip = max(1, int(_STRIP_TEXELS / pixels.shape[1] / max(up.step, 1)))
    for first in range(0, up.length, strip):
        wanted = rows[:, first : first + strip]
        lowest = wanted[0, 0]
        values = _to_light(pixels[lowest : wanted[-1, -1] + 1], encoding)
        values = _weighted_sum(values, wanted - lowest, row_weights[:, first : first + strip, None, None], 0)
        out[first : first + strip] = _from_light(_weighted_sum(values, columns, column_weights, 1), encoding, out)
    return out


def _is_squeeze(span: Span, size: int) -> bool:
    return 1 <= span.step <= _TWO_TAP_STEP and span.start >= 0 and span.start + span.step * span.length <= size - 1


def _squeeze(pixels: Pixels, across: Span, up: Span, encoding: Encoding, out: Pixels) -> None:
    """Blend every texel with its next neighbor, and then drop the few too many. Slices are far faster than gathers."""
    (rows, row_shares), (columns, column_shares) = _shares(up, pixels.shape[0]), _shares(across, pixels.shape[1])
    is_linear_bytes = pixels.dtype == np.uint8 and not encoding.is_srgb
    if is_linear_bytes:
        row_shares, column_shares = (np.rint(s * _WHOLE_SHARE).astype(np.int16) for s in (row_shares, column_shares))
    _, width, channels = pixels.shape
    column_runs, strip = slices_of(columns), max(8, 2 * _STRIP_TEXELS // width)
    column_shares = np.tile(column_shares.repeat(channels), math.ceil(strip * up.step) + 1)
    # Shaders normalize after filtering anyway, and neighbors this close hardly shorten a normal.
    encoding = encoding._replace(is_normal=False)
    for first in range(0, up.length, strip):
        wanted = rows[first : first + strip]
        low, high = wanted[0], wanted[-1] + 1
        source = pixels[low : high + 1]
        values: Pixels = source.astype(np.int16) if is_linear_bytes else _to_light(source, encoding)
        values = _blended(values[:-1], values[1:], row_shares[low:high, None, None])
        # As one long row, which is twice as fast. A row's last texel then blends into the next row, but is not kept.
        flat = values.reshape(-1)
        _blended(flat[:-channels], flat[channels:], column_shares[: flat.size - channels], out=flat[:-channels])
        stored = (values.astype(np.uint8) if is_linear_bytes else _from_light(values, encoding, out))[wanted - low]
        for target, taken in column_runs:
            out[first : first + strip, target] = stored[:, taken]


def _shares(span: Span, size: int) -> tuple[Ints, Floats]:
    """The source texels that start an output texel, and for each source texel the share of the next one."""
    low = span.start + (np.arange(span.length) + 0.5) * span.step - 0.5
    indices, shares = np.floor(low).astype(np.intp), np.zeros(size, np.float32)
    shares[indices] = low - indices
    return indices, shares


def _blended(first: Pixels, second: Pixels, share: Pixels, out: Pixels | None = None) -> Pixels:
    step: Pixels = second - first
    step *= share
    if step.dtype == np.int16:
        step += _WHOLE_SHARE // 2
        step //= _WHOLE_SHARE
    return np.add(first, step, out=step if out is None else out)


def _taps(span: Span, size: int) -> tuple[Ints, Floats]:
    """(taps, length) source indices and weights: the share of each texel under a box at least one texel wide."""
    width = span.step if span.step > _TWO_TAP_STEP else 1.0
    low = span.start + (np.arange(span.length) + 0.5) * span.step - width / 2
    indices = np.floor(low).astype(np.intp) + np.arange(math.ceil(width) + 1)[:, None]
    weights = np.clip(np.minimum(indices + 1, low + width) - np.maximum(indices, low), 0, None) / width
    needed = weights.max(axis=1) > 1e-9
    return np.clip(indices[needed], 0, size - 1), weights[needed].astype(np.float32)


def _weighted_sum(values: Floats, indices: Ints, weights: Floats, axis: int) -> Floats:
    total: Floats = values.take(indices[0], axis, mode="clip")
    total *= weights[0]
    for index, weight in zip(indices[1:], weights[1:]):
        term = values.take(index, axis, mode="clip")
        term *= weight
        total += term
    return total


def _has_alpha(pixels: Pixels, encoding: Encoding) -> bool:
    return encoding.is_srgb and pixels.shape[2] in (2, 4)


# Lets color survive under zero alpha, where filtering on the GPU will still read it.
_LEAST_WEIGHT = np.float32(1e-4)


def _to_light(pixels: Pixels, encoding: Encoding) -> Floats:
    values = color.decode(pixels, encoding.is_srgb)
    if _has_alpha(pixels, encoding):
        weight = color.decode(pixels[..., -1:], False) + _LEAST_WEIGHT
        values = values * weight
        values[..., -1:] = weight
    return values


def _from_light(values: Floats, encoding: Encoding, like: Pixels) -> Pixels:
    alpha = None
    if _has_alpha(values, encoding):
        alpha = values[..., -1].copy()
        values /= alpha[..., None]
        values[..., -1] = alpha = alpha - _LEAST_WEIGHT
    elif encoding.is_normal:
        _normalize(values)
    if like.dtype.kind == "f":
        return values
    stored = color.encode(values, encoding.is_srgb, like.itemsize * 8)
    if alpha is not None:
        stored[..., -1] = color.encode(alpha, False, like.itemsize * 8)
    return stored


def _normalize(values: Floats) -> None:
    values -= 0.5
    x, y, z = values[..., 0], values[..., 1], values[..., 2]
    factor = 0.5 / np.sqrt(x * x + y * y + z * z + np.float32(1e-12))
    for axis in (x, y, z):
        axis *= factor
    values += 0.5
