"""Between stored texels and values that can be filtered."""

from typing import NamedTuple

import numpy as np

from ..images import color
from ..ndarrays import Floats, Pixels


class Encoding(NamedTuple):
    """What a map's texels mean. The last channel of a 2 or 4-channel color map is alpha."""

    is_srgb: bool = False
    is_normal: bool = False
    bits: int = 8


def has_alpha(pixels: Pixels, encoding: Encoding) -> bool:
    return encoding.is_srgb and pixels.shape[2] in (2, 4)


# Lets color survive under zero alpha, where filtering on the GPU will still read it.
_LEAST_WEIGHT = np.float32(1e-4)


def to_light(pixels: Pixels, encoding: Encoding) -> Floats:
    values = color.decode(pixels, encoding.is_srgb)
    if has_alpha(pixels, encoding):
        weight = color.decode(pixels[..., -1:], False) + _LEAST_WEIGHT
        values = values * weight
        values[..., -1:] = weight
    return values


def from_light(values: Floats, encoding: Encoding, like: Pixels) -> Pixels:
    alpha = None
    if has_alpha(values, encoding):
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
