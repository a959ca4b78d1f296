"""Cycles reads a painted image from its file, and in the background it frees every image's buffer, paint and all."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from ...core.errors import CannotMergeError
from ...core.images.color import decode
from ...core.ndarrays import Floats
from ..blender_types import Image
from ..compat import blender
from .buffers import read_pixels


def check_paint_is_safe() -> None:
    """The API reaches only the first tile of a UDIM image, so its paint cannot be kept safe."""
    if painted := next((image for image in blender.data.images if image.is_dirty and image.source == "TILED"), None):
        raise CannotMergeError(f'Cycles would miss or lose the unsaved changes to "{painted.name}"', "Save that image")


@contextmanager
def keeping_unsaved_paint() -> Iterator[None]:
    """Give Cycles packed copies of painted images, and put back any paint that it frees."""
    check_paint_is_safe()
    with ExitStack() as undo:
        for image in [image for image in blender.data.images if image.is_dirty and image.source == "FILE"]:
            pixels = decode(read_pixels(image), False).ravel()
            copy = blender.data.images.new(image.name, *image.size, alpha=True, float_buffer=image.is_float)
            undo.callback(blender.data.images.remove, copy)
            if not image.is_float:  # Float texels are linear already.
                copy.colorspace_settings.name = image.colorspace_settings.name
            copy.alpha_mode = "CHANNEL_PACKED" if image.colorspace_settings.is_data else image.alpha_mode
            copy.pixels.foreach_set(pixels)
            copy.pack()
            image.user_remap(copy)
            undo.callback(copy.user_remap, image)
            undo.callback(_paint_again, image, image.size[:], pixels)
        yield


def _paint_again(image: Image, size: tuple[int, int], pixels: Floats) -> None:
    if not image.is_dirty:
        if image.size[:] != size:
            image.scale(*size)
        image.pixels.foreach_set(pixels)
