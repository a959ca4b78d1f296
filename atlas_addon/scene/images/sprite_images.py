"""Open sprites, from files or from the images of the open .blend file."""

from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from ...core.errors import AtlasError, UnreadableImageError
from ...core.images.pictures import Picture
from ...formats.sprites.sources import Source, Sources, without_image_suffix
from ..blender_types import Image
from ..compat import blender
from .buffers import is_for_show
from .library import ImageLibrary


def _is_still(image: Image) -> bool:
    """Not a render result, a movie, a sequence or a set of UDIM tiles."""
    return image.source in ("FILE", "GENERATED") and image.type in ("IMAGE", "UV_TEST")


def add_images(sources: Sources, names: Iterable[str], pattern: str, own_output: set[Path]) -> None:
    """The images of these names, and those that match the pattern."""
    images = [
        image
        for image in blender.data.images
        if pattern and fnmatchcase(image.name, pattern) and _is_still(image)
        if not image.name.startswith(".") and not is_for_show(image)
    ]
    for name in names:
        if (image := blender.data.images.get(name)) is None or not _is_still(image):
            raise AtlasError(f'This file has no still image called "{name}". Check the name')
        images.append(image)
    for image in images:
        path = Path(image.filepath_from_user()).resolve() if image.filepath else None
        if path not in own_output:
            sources.add(without_image_suffix(image.name), Source(image.name_full, path, image))


def open_sprite(source: Source) -> tuple[Picture, bool]:
    """A picture with straight alpha that loads on any thread, and whether its floats are linear color."""
    # A library for each sprite, as Blender adds and removes images ever more slowly the more it holds.
    with ImageLibrary() as library:
        if source.image:
            picture = library.ref(source.image).picture(alpha_is_used=True)
        elif source.path and source.path.is_file():
            picture = library.open_file(source.path, "Non-Color")  # Keeps 16-bit values as they are stored.
        else:
            raise UnreadableImageError(source.label)
        if source.image or not picture.is_thread_safe:
            pixels = picture.load()
            picture = replace(picture, name=source.label, load=lambda: pixels, is_thread_safe=True)
    return picture, bool(source.image) and not source.image.colorspace_settings.is_data
