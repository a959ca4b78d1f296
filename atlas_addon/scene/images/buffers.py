"""Blender's own buffers of an image."""

from collections.abc import Iterable

import numpy as np
from bpy.types import NodeTree

from ...core.ndarrays import Pixels
from ..blender_types import Image, NodeMaterial
from ..compat import blender
from ..nodes.kinds import nodes_within

_OURS = "is_atlas_picture"


def read_pixels(image: Image) -> Pixels:
    """The general way to read: it alone sees unsaved paint and knows every format."""
    width, height = image.size
    values = np.empty(width * height * image.channels, np.float32)
    image.pixels.foreach_get(values)
    if not image.is_float:
        values *= 255
        values += 0.5
    return values.astype(np.float32 if image.is_float else np.uint8, copy=False).reshape(height, width, -1)


def show_pixels(name: str, pixels: Pixels) -> Image:
    """An image of these RGB bytes, for looking at. It replaces the last one of that name, and is not saved."""
    if (old := blender.data.images.get(name)) and is_for_show(old):
        blender.data.images.remove(old)
    image: Image = blender.data.images.new(name, pixels.shape[1], pixels.shape[0])
    image[_OURS] = True
    image.pixels.foreach_set((np.dstack([pixels, np.full(pixels.shape[:2], 255)]) / 255).astype(np.float32).ravel())
    image.pack()  # Else Blender would ask about unsaved paint on closing.
    return image


def is_for_show(image: Image) -> bool:
    return image.get(_OURS) is not None


def free_pixels(image: Image) -> None:
    """Unsaved paint stays."""
    if not image.is_dirty:
        image.buffers_free()


def images_in(trees: Iterable[NodeTree | None]) -> set[Image]:
    """Those of these node trees and of the groups inside them."""
    return {image for node in nodes_within(trees) if (image := getattr(node, "image", None))}


def reload_sources(materials: list[NodeMaterial]) -> None:
    """Forget the loaded texels of files, which may have changed on disk."""
    for image in images_in([material.node_tree for material in materials]):
        if image.source != "GENERATED":
            free_pixels(image)
