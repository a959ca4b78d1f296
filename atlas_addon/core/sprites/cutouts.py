"""Turn a source image into the texels that a sheet stores for it."""

import hashlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..images import color
from ..images.pictures import Picture
from ..ndarrays import Bools, Pixels
from ..paint.gutters import bleed
from ..paint.light import Encoding
from ..paint.resample import resize
from ..paint.sampling import channel_of
from .settings import SpriteSettings
from .sheet import Marks, Rect


class Sprite(NamedTuple):
    name: str
    picture: Picture
    marks: Marks
    is_light: bool = False  # Its float texels are linear color, and not a file's values as they were stored.


@dataclass(frozen=True)
class Cutout:
    """A sprite once it is scaled and trimmed."""

    name: str
    source: str  # The file or image, for messages.
    content: bytes  # Equal for cutouts that look the same.
    kept: Rect  # What trimming left of the source.
    source_size: tuple[int, int]
    marks: Marks


def scaled_size(picture: Picture, scale: float) -> tuple[int, int]:
    return max(1, round(picture.width * scale)), max(1, round(picture.height * scale))


def is_trimmable(marks: Marks, settings: SpriteSettings) -> bool:
    """Engines stretch a nine-slice's stored rectangle and ignore what was trimmed from it."""
    return settings.trim and not marks.borders


def as_words(rgba: Pixels) -> Pixels:
    """A view with one number for each texel, which numpy moves several times faster than four bytes."""
    return rgba.view(np.uint32)[..., 0]


def cut_out(sprite: Sprite, settings: SpriteSettings) -> tuple[Cutout, Pixels]:
    """The cutout and its RGBA bytes, which are zero wherever they are invisible."""
    picture, marks = sprite.picture, sprite.marks
    rgba, size = _rgba_bytes(picture.load(), sprite.is_light), scaled_size(picture, settings.scale)
    if size != (picture.width, picture.height):
        bled = rgba.copy()  # Resizing lets a trace of hidden color through.
        bleed(as_words(bled), rgba[..., 3] > 0)
        bled[..., 3] = rgba[..., 3]
        rgba = resize(bled, *size, Encoding(is_srgb=True), settings.pixel_art)
        marks = marks.scaled(size[0] / picture.width, size[1] / picture.height)
    is_visible = rgba[..., 3] > 0
    kept = visible_rect(is_visible[::-1]) if is_trimmable(marks, settings) else Rect(0, 0, *size)
    window = slice(size[1] - kept.y - kept.h, size[1] - kept.y), slice(kept.x, kept.x + kept.w)
    words = as_words(rgba)[window] * is_visible[window]
    content = hashlib.sha256(words.data).digest() + kept.w.to_bytes(4)
    return Cutout(sprite.name, picture.name, content, kept, size, marks), words[..., None].view(np.uint8)


def _rgba_bytes(pixels: Pixels, is_light: bool) -> Pixels:
    if pixels.dtype == np.uint8 and pixels.shape[2] == 4:
        return np.ascontiguousarray(pixels)
    channels = [channel_of(pixels, channel) for channel in range(4)]
    if pixels.dtype.kind == "f":
        channels = [color.encode(np.nan_to_num(values), is_light and n < 3) for n, values in enumerate(channels)]
    return np.dstack(channels)


def visible_rect(is_visible: Bools) -> Rect:
    """Counted from the first row that is given."""
    rows, columns = np.flatnonzero(is_visible.any(axis=1)), np.flatnonzero(is_visible.any(axis=0))
    if not len(rows):
        return Rect(0, 0, 1, 1)  # Godot takes an empty region for the whole page.
    return Rect(int(columns[0]), int(rows[0]), int(columns[-1] - columns[0]) + 1, int(rows[-1] - rows[0]) + 1)
