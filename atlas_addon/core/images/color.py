"""Between stored texels and linear values."""

import numpy as np

from ..ndarrays import Floats, Pixels

LUMINANCE = (0.2126729, 0.7151522, 0.0721750)
_STEPS = 65535


def srgb_to_linear(values: Floats) -> Floats:
    return np.where(values <= 0.04045, values / 12.92, ((np.maximum(values, 0) + 0.055) / 1.055) ** 2.4)


def linear_to_srgb(values: Floats) -> Floats:
    return np.where(values <= 0.0031308, values * 12.92, 1.055 * np.maximum(values, 0) ** (1 / 2.4) - 0.055)


_LINEAR_OF_BYTE = srgb_to_linear(np.arange(256) / 255).astype(np.float32)
_BYTE_OF_LINEAR = np.rint(linear_to_srgb(np.arange(_STEPS + 1) / _STEPS) * 255).astype(np.uint8)


def decode(stored: Pixels, is_srgb: bool) -> Floats:
    """Linear float32 values. Float texels are linear already."""
    if stored.dtype.kind == "f":
        return stored.astype(np.float32, copy=False)
    if is_srgb and stored.dtype == np.uint8:
        return _LINEAR_OF_BYTE.take(stored, mode="wrap")
    values: Floats = stored * np.float32(1 / np.iinfo(stored.dtype).max)
    return srgb_to_linear(values) if is_srgb else values


def encode(values: Floats, is_srgb: bool, bits: int = 8) -> Pixels:
    """Linear values, clamped to 0..1, as 8 or 16-bit texels."""
    if bits == 16:
        return _quantize(linear_to_srgb(values) if is_srgb else values, _STEPS, np.uint16)
    return (
        _BYTE_OF_LINEAR.take(_quantize(values, _STEPS, np.int32), mode="wrap")
        if is_srgb
        else _quantize(values, 255, np.uint8)
    )


def _quantize(values: Floats, steps: int, dtype: type) -> Pixels:
    scaled = values * steps
    scaled += 0.5
    if scaled.size and not 0 <= scaled.min() <= scaled.max() < steps + 1:  # Looking is much faster than clipping.
        scaled = np.clip(scaled, 0, steps)
    return scaled.astype(dtype)


def with_alpha(pixels: Pixels) -> Pixels:
    """Opaque where there was none."""
    if (channels := pixels.shape[2]) in (2, 4):
        return pixels
    grown = np.full((*pixels.shape[:2], channels + 1), opaque_value(pixels), pixels.dtype)
    _copy_channels(pixels, grown, channels)
    return grown


def opaque_value(pixels: Pixels) -> int:
    return 1 if pixels.dtype.kind == "f" else 255


def without_alpha(pixels: Pixels) -> Pixels:
    kept = np.empty((*pixels.shape[:2], pixels.shape[2] - 1), pixels.dtype)
    _copy_channels(pixels, kept, kept.shape[2])
    return kept


def _copy_channels(source: Pixels, target: Pixels, count: int) -> None:
    for channel in range(count):  # Several times faster than copying a slice, whose rows are so short.
        target[..., channel] = source[..., channel]


def perceived(values: Floats) -> Floats:
    """Light on a scale where equal steps look about equal, with highlights compressed."""
    values = np.maximum(values, 0)
    if np.any(values > 1):
        values = np.minimum(values, 1) + np.log(np.maximum(values, 1)) / 4
    seen: Floats = np.sqrt(values + 0.002)
    return seen
