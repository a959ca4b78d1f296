"""Source images, whose texels are fetched only when they are needed."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..ndarrays import Pixels
from . import color

# (a, b, c, d, e, f) takes (u, v) to (a u + b v + c, d u + e v + f).
Affine = tuple[float, float, float, float, float, float]
IDENTITY: Affine = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
# Stands for a mesh's render UV map, whatever it is called there.
RENDER_LAYER = ""


class SourceFile(NamedTuple):
    format: str  # As Blender names it: PNG, JPEG, WEBP and so on.
    size: int  # In bytes.


@dataclass(eq=False, slots=True)
class Picture:
    """Images with equal content share one Picture, so identity is equality."""

    name: str
    width: int
    height: int
    load: Callable[[], Pixels]  # Gray, gray and alpha, RGB or RGBA. Raises UnreadableImageError.
    is_srgb: bool = False
    has_alpha: bool = False
    is_straight: bool = False  # Alpha is coverage, and not some other data.
    is_float: bool = False
    is_baked: bool = False
    is_thread_safe: bool = True
    unmultiplied: "Picture | None" = None  # The source, if this is its color times its alpha.
    file: SourceFile | None = None  # None for what was baked, generated or painted and not saved.
    first_rows: Callable[[], Pixels] | None = None  # Of a large and dense file, decoded without the rest.


class Sampler(NamedTuple):
    """A picture, and how a UV map reads it."""

    picture: Picture
    layer: str
    matrix: Affine = IDENTITY  # To the picture's unit square.
    wraps: tuple[str, str] = ("REPEAT", "REPEAT")  # Or EXTEND, CLIP, MIRROR.
    interpolation: str = "Linear"


def with_alpha_applied(picture: Picture, divide: bool) -> Picture:
    """The picture with its color multiplied or divided by its alpha, in linear light."""

    def load() -> Pixels:
        pixels = picture.load()
        if pixels.shape[2] in (1, 3):
            return pixels
        is_partial = pixels[..., -1] != color.opaque_value(pixels)
        if not is_partial.any():
            return pixels
        partial = pixels[is_partial]
        alpha = color.decode(partial[:, -1:], False)
        values = color.decode(partial[:, :-1], picture.is_srgb)
        values = values / np.where(alpha > 0, alpha, 1) if divide else values * alpha
        partial[:, :-1] = values if picture.is_float else color.encode(values, picture.is_srgb)
        pixels = pixels.copy()
        pixels[is_partial] = partial
        return pixels

    return replace(picture, load=load, is_straight=divide, unmultiplied=None if divide else picture)
