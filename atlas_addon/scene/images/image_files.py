"""Decode plain 8-bit files with OpenImageIO, which releases the GIL and so can run on threads."""

from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import UnreadableImageError
from ...core.ndarrays import Pixels
from ...formats.png import read_png_header
from ..compat import openimageio


class Header(NamedTuple):
    width: int
    height: int
    has_alpha: bool
    is_plain: bool  # Known to decode to the very bytes that Blender's own reader gives.
    path: Path | str
    format: str


@cache
def _config() -> Any:
    config = openimageio().ImageSpec()
    config["oiio:UnassociatedAlpha"] = 1
    return config


def _open(path: Path | str) -> Any:
    reader = openimageio().ImageInput.open(str(path), _config())
    if reader is None:
        openimageio().geterror()  # An error that nobody fetches is printed at exit.
    return reader


def read_header(path: Path | str) -> Header | None:
    """None if the file is no PNG, and OpenImageIO is missing or does not know it. Blender may still know it."""
    with suppress(OSError):
        if png := read_png_header(path):
            return Header(png.width, png.height, png.has_alpha, png.bits <= 8 and bool(openimageio()), path, "PNG")
    if not openimageio() or not (reader := _open(path)):
        return None
    spec, kind = reader.spec(), reader.format_name()
    is_gray_or_rgb = spec.nchannels in (1, 3) and not spec.get("jpeg:ColorSpace")
    is_plain = kind in ("jpeg", "webp") and is_gray_or_rgb and spec.format == "uint8"
    reader.close()
    return Header(spec.width, spec.height, spec.nchannels in (2, 4), is_plain, path, kind.upper())


def decode(path: Path | str, shown_as: str, rows: int = 0) -> Pixels:
    """Given `rows`, only that many from the top."""
    if not (reader := _open(path)):
        raise UnreadableImageError(shown_as)
    with closing(reader):  # Windows cannot delete a file that is still open.
        pixels: Pixels | None = (
            reader.read_scanlines(0, 0, 0, rows, 0, 0, reader.spec().nchannels, "uint8")
            if rows
            else reader.read_image("uint8")
        )
        if reader.geterror() or pixels is None:
            raise UnreadableImageError(shown_as)
    return pixels[::-1]
