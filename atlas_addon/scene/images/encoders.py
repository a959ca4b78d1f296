"""Blender's own JPEG and WebP encoders. They work on files."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from ...core.images.file_formats import JPEG, SUFFIXES, Quality
from ...core.ndarrays import Pixels
from ..compat import blender, openimageio
from ..files.blender_io import written_whole
from . import image_files
from .buffers import read_pixels


class Encoded(NamedTuple):
    data: bytes
    pixels: Pixels  # As a reader gets them.


def supported(qualities: Iterable[Quality]) -> list[Quality]:
    """Some builds have no OpenImageIO for Python, and Blender's image API always halves a JPEG's chroma."""
    if openimageio():
        return list(qualities)
    return list(dict.fromkeys(quality._replace(keeps_chroma=False) for quality in qualities))


def encode(pixels: Pixels, quality: Quality) -> Encoded:
    """`pixels` are bytes, bottom row first."""
    with TemporaryDirectory(prefix="atlas-") as folder:
        path = Path(folder, f"map{SUFFIXES[quality.format]}")
        with written_whole(path, path):
            # OpenImageIO's WebP is three times as slow for the same size.
            (_write_jpeg if quality.format == JPEG and openimageio() else _write_in_blender)(path, pixels, quality)
        return Encoded(path.read_bytes(), _decoded(path))


def _write_jpeg(path: Path, pixels: Pixels, quality: Quality) -> None:
    height, width, channels = pixels.shape
    spec = openimageio().ImageSpec(width, height, channels, "uint8")
    spec["compression"] = f"jpeg:{quality.level}"
    spec["jpeg:subsampling"] = "4:4:4" if quality.keeps_chroma else "4:2:0"
    with closing(openimageio().ImageOutput.create("jpeg")) as writer:
        if not (writer.open(str(path), spec) and writer.write_image(np.ascontiguousarray(pixels[::-1]))):
            raise OSError(writer.geterror())


def _write_in_blender(path: Path, pixels: Pixels, quality: Quality) -> None:
    """By way of a raw Targa file. From Python, Blender takes pixels only as floats, at four times the memory."""
    height, width, channels = pixels.shape
    order = {1: [0, 0, 0], 2: [0, 0, 0, 1], 3: [2, 1, 0], 4: [2, 1, 0, 3]}[channels]
    with (raw := path.with_suffix(".tga")).open("wb") as file:
        file.write(struct.pack("<2xB9x2H2B", 2, width, height, 8 * len(order), 8 * (len(order) == 4)))
        file.write(pixels.take(order, axis=2).data)
    with _loaded(raw) as image:
        image.update()  # Decodes it, which would otherwise reset the format later.
        image.file_format = quality.format
        image.save(filepath=str(path), quality=quality.level)


def _decoded(path: Path) -> Pixels:
    if (header := image_files.read_header(path)) and header.is_plain:
        return image_files.decode(path, str(path))
    with _loaded(path) as image:
        return read_pixels(image)


@contextmanager
def _loaded(path: Path) -> Iterator[Any]:
    image = blender.data.images.load(str(path))
    try:
        image.colorspace_settings.name, image.alpha_mode = "Non-Color", "CHANNEL_PACKED"
        yield image
    finally:
        blender.data.images.remove(image)
