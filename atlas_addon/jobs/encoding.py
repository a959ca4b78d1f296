"""Paint maps, and write each as the smallest file of its format in which nothing shows."""

from collections.abc import Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.atlas.image_formats import Storage, WrittenImage, reading_of
from ..core.atlas.placing import PageImage
from ..core.images.artifacts import Reference
from ..core.images.color import without_alpha
from ..core.images.file_formats import JPEG, PNG, SUFFIXES, Quality, format_of
from ..core.ndarrays import Pixels
from ..core.paint.page import Blit, paint_blits
from ..formats.png import PngWriter, write_png
from ..scene.images.encoders import encode, supported
from .progress import Progress, Steps, within


class ImageJob(NamedTuple):
    image: PageImage
    blits: list[Blit]
    storage: Storage
    path: Path  # The file gets the suffix of the format that it turns out to have.


def write_images(jobs: Sequence[ImageJob]) -> Steps[dict[PageImage, WrittenImage]]:
    """One image at a time, so that memory follows the largest page and not their number."""
    start, written, total_texels = 0.15, {}, sum(job.image.width * job.image.height for job in jobs)
    for job in jobs:
        image = job.image
        share = 0.8 * image.width * image.height / total_texels
        canvas = np.empty(
            (image.height, image.width, image.channels), np.uint8 if image.encoding.bits == 8 else np.uint16
        )
        painting = paint_blits(job.blits, image.encoding, image.reduction, canvas)
        yield from within(painting, start, start + 0.7 * share, f"Painting {image.name}")
        if image.encoding.is_srgb and image.channels == 4 and canvas[..., 3].min() == 2**image.encoding.bits - 1:
            canvas = without_alpha(canvas)
        written[image] = _write_lossy(job, canvas) or _write_png(job, canvas)
        start += share
        yield Progress(start, f"Painting {image.name}")
    return written


def _path_for(job: ImageJob, file_format: str) -> Path:
    return job.path if format_of(job.path.name) == file_format else job.path.with_suffix(SUFFIXES[file_format])


def _write_png(job: ImageJob, canvas: Pixels) -> WrittenImage:
    write_png(path := _path_for(job, PNG), canvas, job.storage.is_download)
    return WrittenImage(PNG, path.stat().st_size)


def _write_lossy(job: ImageJob, canvas: Pixels) -> WrittenImage | None:
    """None if PNG serves better."""
    storage = job.storage
    if not storage.qualities:
        return None
    whole = Reference(canvas, reading_of(job.image, job.blits), storage.gain)
    if canvas.shape[2] in (2, 4):
        whole = whole.with_clear_texels_kept(storage.is_blended)
    sample, qualities = whole.sample(), supported(storage.qualities)
    for quality in qualities:
        if not (data := _unless_it_shows(sample, quality)):
            continue
        if not storage.is_required and len(data) >= _png_size(sample.pixels):
            return None
        if sample is whole or (data := _unless_it_shows(whole, quality)):
            return _saved(job, data, quality.format, is_faithful=True)
    if storage.is_required and qualities[-1].format == JPEG:
        data = encode(canvas, qualities[-1]).data
        if len(data) < _png_size(canvas):
            return _saved(job, data, JPEG, is_faithful=False)
    return None


def _unless_it_shows(reference: Reference, quality: Quality) -> bytes | None:
    data, decoded = encode(reference.pixels, quality)
    return data if reference.looks_like(decoded) else None


def _png_size(pixels: Pixels) -> int:
    PngWriter(file := BytesIO(), len(pixels), is_download=True).add(pixels)
    return file.tell()


def _saved(job: ImageJob, data: bytes, file_format: str, is_faithful: bool) -> WrittenImage:
    _path_for(job, file_format).write_bytes(data)
    return WrittenImage(file_format, len(data), is_faithful)
