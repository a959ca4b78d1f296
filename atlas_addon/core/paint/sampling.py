"""Read a picture as its sampler would, on a grid's grid or at loose points."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..images import color
from ..images.pictures import Sampler
from ..ndarrays import Floats, Ints, Pixels, slices_of
from .light import Encoding
from .resample import resample, resize
from .spans import Span


class Window(NamedTuple):
    """Texels of a grid. They may lie outside its tile."""

    x: int
    y: int
    width: int
    height: int

    def grown(self, across: int, up: int) -> "Window":
        return Window(self.x - across, self.y - up, self.width + 2 * across, self.height + 2 * up)

    def overlap(self, other: "Window") -> "Window | None":
        x, y = max(self.x, other.x), max(self.y, other.y)
        right, top = min(self.x + self.width, other.x + other.width), min(self.y + self.height, other.y + other.height)
        return Window(x, y, right - x, top - y) if right > x and top > y else None


def _wrapped(indices: Ints, size: int, wrap: str) -> Ints:
    if wrap == "REPEAT":
        return indices % size
    if wrap == "MIRROR":
        folded = indices % (2 * size)
        return np.minimum(folded, 2 * size - 1 - folded)
    return np.clip(indices, 0, size - 1)


@lru_cache(maxsize=256)
def _run(start: int, count: int, size: int, wrap: str) -> Ints:
    return _wrapped(np.arange(start, start + count), size, wrap)


@lru_cache(maxsize=256)
def _repeated_pieces(start: int, count: int, size: int) -> list[slice]:
    return [piece for _, piece in slices_of(_run(start, count, size, "REPEAT"))]


def _taken(pixels: Pixels, indices: Ints, axis: int, wrap: str) -> Pixels:
    size = pixels.shape[axis]
    taken = pixels.take(_wrapped(indices, size, wrap), axis)
    if wrap == "CLIP":
        taken = color.with_alpha(taken)
        taken[(slice(None),) * axis + ((indices < 0) | (indices >= size),)] = 0
    return taken


def crop(pixels: Pixels, window: Window, wraps: tuple[str, str]) -> Pixels:
    """The window's texels, continued past the picture's edges. May be a view."""
    # Rows come first and by indexing: `take` would copy the whole of a picture that is a flipped view.
    for axis, start, count, wrap in ((0, window.y, window.height, wraps[1]), (1, window.x, window.width, wraps[0])):
        size = pixels.shape[axis]
        if start >= 0 and start + count <= size:
            pixels = pixels[(slice(None),) * axis + (slice(start, start + count),)]
        elif wrap == "CLIP":
            pixels = _taken(pixels, np.arange(start, start + count), axis, wrap)
        elif axis and wrap == "REPEAT" and count < 3 * size:  # Slices are far faster than gathering single texels.
            pixels = np.concatenate([pixels[:, piece] for piece in _repeated_pieces(start, count, size)], axis=1)
        else:
            indices = _run(start, count, size, wrap)
            pixels = pixels.take(indices, 1) if axis else pixels[indices]
    return pixels


def on_grid(sampler: Sampler, pixels: Pixels, grid_size: tuple[int, int], window: Window) -> Pixels:
    """Stored texels where rows and columns line up with the grid's; otherwise linear floats."""
    a, b, c, d, e, f = sampler.matrix
    wraps = sampler.wraps
    if a == e == 0 and b and d:
        pixels, wraps, (a, b, c, d, e, f) = pixels.transpose(1, 0, 2), (wraps[1], wraps[0]), (d, 0, f, 0, b, c)
    if b or d:
        x = (np.arange(window.x, window.x + window.width) + 0.5) / grid_size[0]
        y = (np.arange(window.y, window.y + window.height) + 0.5) / grid_size[1]
        return at_points(sampler, pixels, x[None], y[:, None])
    if a < 0:
        pixels, a, c = pixels[:, ::-1], -a, 1 - c
    if e < 0:
        pixels, e, f = pixels[::-1], -e, 1 - f
    height, width = pixels.shape[:2]
    step_x, step_y = a * width / grid_size[0], e * height / grid_size[1]
    across = Span(c * width + window.x * step_x, step_x, window.width)
    up = Span(f * height + window.y * step_y, step_y, window.height)
    if _is_whole(across) and _is_whole(up):
        return crop(pixels, Window(round(across.start), round(up.start), window.width, window.height), wraps)
    if sampler.interpolation == "Closest":
        return _taken(_taken(pixels, up.nearest(), 0, wraps[1]), across.nearest(), 1, wraps[0])
    left, bottom = math.floor(across.start) - 1, math.floor(up.start) - 1
    source = Window(left, bottom, math.ceil(step_x * window.width) + 3, math.ceil(step_y * window.height) + 3)
    across, up = across._replace(start=across.start - left), up._replace(start=up.start - bottom)
    cropped, picture = crop(pixels, source, wraps), sampler.picture
    if picture.is_srgb and cropped.shape[2] in (2, 4) and not picture.is_straight:
        parts = (cropped[..., :-1], Encoding(is_srgb=True)), (cropped[..., -1:], Encoding())
        return np.dstack([resample(part, across, up, encoding) for part, encoding in parts])
    return resample(cropped, across, up, Encoding(picture.is_srgb))


def _is_whole(span: Span) -> bool:
    # A shift of a hundredth of a texel does not show, and a copy stays sharp.
    return abs(span.step - 1) * span.length < 0.01 and abs(span.start - round(span.start)) < 0.01


def no_denser_than(sampler: Sampler, pixels: Pixels, grid_size: tuple[int, int], window: Window) -> Pixels:
    """Shrink a picture once where the grid is much coarser, instead of filtering each of its repeats."""
    a, b, _, d, e, _ = sampler.matrix
    height, width = pixels.shape[:2]
    step = min(math.hypot(a * width, d * height) / grid_size[0], math.hypot(b * width, e * height) / grid_size[1])
    is_part = not (b or d) and window.width * window.height * step**2 < width * height / 2
    if step < 2 or is_part:
        return pixels
    size = max(1, round(width / step)), max(1, round(height / step))
    return resize(pixels, *size, Encoding(sampler.picture.is_srgb), sampler.interpolation == "Closest")


def channel_of(texels: Pixels, channel: int) -> Pixels:
    """One of RGBA from gray or color texels, with or without alpha."""
    count = texels.shape[-1]
    if channel < 3:
        return texels[..., channel if count > 2 else 0]
    if count in (2, 4):
        return texels[..., -1]
    return np.full(texels.shape[:-1], color.opaque_value(texels), texels.dtype)


def linear_channel(sampler: Sampler, texels: Pixels, channel: int) -> Floats:
    return color.decode(channel_of(texels, channel), sampler.picture.is_srgb and channel < 3)


def at_points(sampler: Sampler, pixels: Pixels, x: Floats, y: Floats) -> Floats:
    """Linear RGBA at tile coordinates."""
    a, b, c, d, e, f = sampler.matrix
    height, width = pixels.shape[:2]
    column, row = (a * x + b * y + c) * width, (d * x + e * y + f) * height

    def fetch(columns: Ints, rows: Ints) -> Floats:
        texels = pixels[_wrapped(rows, height, sampler.wraps[1]), _wrapped(columns, width, sampler.wraps[0])]
        values = np.stack([linear_channel(sampler, texels, channel) for channel in range(4)], axis=-1)
        for indices, size, wrap in ((columns, width, sampler.wraps[0]), (rows, height, sampler.wraps[1])):
            if wrap == "CLIP":
                values[(indices < 0) | (indices >= size)] = 0
        return values

    if sampler.interpolation == "Closest":
        return fetch(np.floor(column).astype(np.intp), np.floor(row).astype(np.intp))
    total = sum(weight[..., None] * fetch(columns, rows) for columns, rows, weight in four_neighbors(column, row))
    return np.asarray(total, np.float32)


def four_neighbors(x: Floats, y: Floats) -> list[tuple[Ints, Ints, Floats]]:
    """The columns, rows and weights of linear filtering at these texel coordinates."""
    left, bottom = np.floor(x - 0.5).astype(np.intp), np.floor(y - 0.5).astype(np.intp)
    across, up = x - 0.5 - left, y - 0.5 - bottom
    return [(left + i, bottom + j, np.abs(1 - i - across) * np.abs(1 - j - up)) for i in (0, 1) for j in (0, 1)]
