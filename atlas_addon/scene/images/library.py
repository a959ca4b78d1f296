"""Blender's images as pictures."""

import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self

from bpy.types import PackedFile

from ...core.cost import ImageCost
from ...core.errors import CannotMergeError, UnreadableImageError
from ...core.images.cache import CACHE_BYTES, Duplicates, TexelCache
from ...core.images.color import without_alpha
from ...core.images.pictures import Picture, SourceFile, with_alpha_applied
from ...core.ndarrays import Pixels
from ...core.options import MAX_PAGE_SIDE
from ..blender_types import Image
from ..compat import blender
from . import image_files
from .buffers import free_pixels, read_pixels

# A UDIM image has none until it is first loaded, and then gets the default.
_PLAIN_COLOR_SPACES = ("", "sRGB", "Non-Color", "Raw", "Linear", "Linear Rec.709")
_LARGE_TEXELS = 1024 * 1024  # The cache holds dozens of smaller pictures.
_FIRST_ROWS_DIVISOR = 16  # Reaches past the margin around most islands.
# Bits per texel that flat and soft pictures stay under. WebP cannot be decoded in part.
_DENSE_BITS = {"PNG": 3, "JPEG": 1}


class ImageLibrary:
    """Opens each image once. Leaving the `with` block frees whatever that took."""

    def __init__(self) -> None:
        self.cache, self._duplicates = TexelCache(), Duplicates()
        self._cleanup = ExitStack()
        self._refs: dict[Image, ImageRef] = {}
        self._variants: dict[tuple[Picture, bool], Picture] = {}
        self._opened_texels = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.cache.clear()
        self._refs.clear()  # They point back here, and would wait for the garbage collector.
        self._cleanup.close()

    def ref(self, image: Image) -> "ImageRef":
        return self._refs.get(image) or self._refs.setdefault(image, ImageRef(image, self))

    def open_files(self) -> None:
        """Open the images referred to so far. In one go that is much quicker than between other work."""
        for ref in self._refs.values():
            ref.costs()

    def open_file(self, path: Path, color_space: str = "sRGB") -> Picture:
        """A picture from a file that the scene does not use. Its alpha is left as it is stored."""
        header = self._checked_header(path, str(path))
        if header and header.is_plain:
            picture = _in_file(str(path), header)
            return replace(picture, is_srgb=color_space == "sRGB", is_straight=header.has_alpha)
        image = self._temporary_image(path, str(path))
        image.colorspace_settings.name, image.alpha_mode = color_space, "CHANNEL_PACKED"
        picture = self._in_blender(image, str(path))
        return replace(picture, is_srgb=color_space == "sRGB" and not picture.is_float, is_straight=picture.has_alpha)

    def stored(self, image: Image, color_space: str) -> Picture:
        """The image's texels as Blender holds them, before any node applies their alpha."""
        is_file = image.source == "FILE" and not image.is_dirty
        packed = image.packed_file if is_file else None
        path = image.filepath_from_user() if is_file and not packed else ""
        name, stored_bytes = path or image.name, packed.size if packed else _file_size(path)
        if path and stored_bytes is None and not image.has_data:
            raise UnreadableImageError(name)
        header = None
        if is_file and not image.has_data:
            header = self._checked_header(self._unpacked(packed) if packed else path, name)
        source = _in_file(name, header) if header and header.is_plain else self._in_blender(image, name)
        alpha_mode = image.alpha_mode
        has_alpha = source.has_alpha and alpha_mode != "NONE"
        picture = Picture(
            name,
            source.width,
            source.height,
            partial(self.cache.get, source.load if has_alpha else partial(_opaque, source.load)),
            is_srgb=color_space == "sRGB" and not source.is_float,
            has_alpha=has_alpha,
            is_straight=has_alpha and alpha_mode != "CHANNEL_PACKED" and not image.colorspace_settings.is_data,
            is_float=source.is_float,
            is_thread_safe=source.is_thread_safe,
            file=SourceFile(header.format if header else image.file_format, stored_bytes) if stored_bytes else None,
            first_rows=source.first_rows,
        )

        def content() -> bytes:
            return packed.data if packed else Path(path).read_bytes() if stored_bytes else picture.load().tobytes()

        return self._duplicates.first_like(picture, (color_space, alpha_mode, stored_bytes), content)

    def with_alpha_applied(self, picture: Picture, divide: bool) -> Picture:
        if (picture, divide) not in self._variants:
            self._variants[picture, divide] = with_alpha_applied(picture, divide)
        return self._variants[picture, divide]

    def _checked_header(self, path: Path | str, name: str) -> image_files.Header | None:
        header = image_files.read_header(path)
        if header:
            _check_size(name, header.width, header.height)
        return header

    def _in_blender(self, image: Image, name: str) -> Picture:
        was_loaded = image.has_data
        if not was_loaded and not image.is_dirty:
            self._cleanup.callback(free_pixels, image)
        width, height = image.size
        if not width:
            raise UnreadableImageError(name)
        _check_size(name, width, height)
        has_alpha, is_float = image.depth not in (8, 24, 48, 96), image.is_float

        self._opened_texels += 0 if was_loaded else width * height
        if not was_loaded and self._opened_texels * 4 > CACHE_BYTES:
            # Blender has to decode an image to tell its size. Decoding again beats holding them all.
            free_pixels(image)

        def load() -> Pixels:
            pixels = read_pixels(image)
            if not was_loaded:
                free_pixels(image)
            return pixels

        return Picture(name, width, height, load, has_alpha=has_alpha, is_float=is_float, is_thread_safe=False)

    @cached_property
    def _scratch(self) -> str:
        return self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="atlas-"))

    def _unpacked(self, packed: PackedFile) -> Path:
        data = packed.data
        suffix = {b"\x89P": ".png", b"\xff\xd8": ".jpg", b"RI": ".webp"}.get(data[:2], "")
        with tempfile.NamedTemporaryFile(dir=self._scratch, suffix=suffix, delete=False) as file:
            file.write(data)
        return Path(file.name)

    def _temporary_image(self, path: Path, name: str) -> Image:
        if "\\" in path.as_posix() and path.is_file():  # Blender would take the backslash for a separator.
            path = Path(shutil.copyfile(path, Path(tempfile.mkdtemp(dir=self._scratch), "image" + path.suffix)))
        try:
            image: Image = blender.data.images.load(str(path))
        except RuntimeError as error:
            raise UnreadableImageError(name) from error
        self._cleanup.callback(blender.data.images.remove, image)
        return image

    def tile_image(self, tiled: Image, number: int) -> Image:
        """Blender's API gives the pixels of the first tile only, so each tile is opened as an image of its own."""
        if tiled.is_dirty:
            raise CannotMergeError(f'The UDIM image "{tiled.name}" has unsaved changes', "Save or pack it")
        if not any(tile.number == number for tile in tiled.tiles):
            raise CannotMergeError(
                f'Some faces lie where "{tiled.name}" has no UDIM tile', "Add the tile, or move the UVs"
            )
        packed = next((file.packed_file for file in tiled.packed_files if file.tile_number == number), None)
        path = blender.path.abspath(tiled.filepath_raw, library=tiled.library).replace("\\", "/")
        uv_tile = f"u{(number - 1001) % 10 + 1}_v{(number - 1001) // 10 + 1}"
        path = path.replace("<UDIM>", str(number)).replace("<UVTILE>", uv_tile)
        image = self._temporary_image(self._unpacked(packed) if packed else Path(path), path)
        image.colorspace_settings.name = tiled.colorspace_settings.name or image.colorspace_settings.name
        image.alpha_mode = tiled.alpha_mode
        return image


def _opaque(load: Callable[[], Pixels]) -> Pixels:
    pixels = load()
    return without_alpha(pixels) if pixels.shape[2] in (2, 4) else pixels


def _in_file(name: str, header: image_files.Header) -> Picture:
    load = partial(image_files.decode, header.path, name)
    first_rows = partial(load, header.height // _FIRST_ROWS_DIVISOR) if _is_large_and_dense(header) else None
    return Picture(name, header.width, header.height, load, has_alpha=header.has_alpha, first_rows=first_rows)


def _is_large_and_dense(header: image_files.Header) -> bool:
    texels = header.width * header.height
    if texels < _LARGE_TEXELS or header.height < 512 or header.format not in _DENSE_BITS:
        return False
    return 8 * (_file_size(str(header.path)) or 0) > _DENSE_BITS[header.format] * texels


def _file_size(path: str) -> int | None:
    with suppress(OSError):
        return os.path.getsize(path)  # noqa: PTH202  A Path takes as long to make as the file takes to look up.
    return None


def _check_size(name: str, width: int, height: int) -> None:
    if max(width, height) > MAX_PAGE_SIDE:
        reason = f'The image "{name}" is {width:,}x{height:,}, and the limit is {MAX_PAGE_SIDE:,} a side'
        raise CannotMergeError(reason, "Scale it down")


class ImageRef:
    """An image as a node refers to it. Nothing is opened until it is asked for."""

    def __init__(self, image: Image, library: ImageLibrary) -> None:
        self.image, self._library = image, library
        source = image.source
        self.is_tiled, self.is_moving = source == "TILED", source in ("MOVIE", "SEQUENCE")
        self._space: str = image.colorspace_settings.name
        self._stored: dict[int, Picture] = {}

    def __repr__(self) -> str:
        return "<image>"  # Part of a shell's signature, which must not depend on names or addresses.

    def _stored_picture(self, tile: int) -> Picture:
        if tile not in self._stored:
            image = self._library.tile_image(self.image, tile) if tile else self.image
            self._stored[tile] = self._library.stored(image, image.colorspace_settings.name if tile else self._space)
        return self._stored[tile]

    @property
    def file(self) -> str:
        """Equal for copies of one image."""
        return str(self.image.filepath_raw or self.image.name_full)

    @property
    def has_plain_color_space(self) -> bool:
        if self._space in _PLAIN_COLOR_SPACES:
            return True
        return self._stored_picture(self.image.tiles[0].number if self.is_tiled else 0).is_float

    def picture(self, alpha_is_used: bool, tile: int = 0) -> Picture:
        """Blender multiplies color by alpha unless the node's Alpha output is used too."""
        picture = self._stored_picture(tile)
        if not picture.is_straight:
            return picture
        is_premultiplied = picture.is_float or self.image.alpha_mode == "PREMUL"
        return (
            self._library.with_alpha_applied(picture, alpha_is_used) if is_premultiplied == alpha_is_used else picture
        )

    def costs(self) -> list[ImageCost]:
        if self.is_tiled:
            tiles = self.image.tiles
            return [ImageCost((self.file, tile.number), tile.size[0], tile.size[1], False, 8) for tile in tiles]
        try:
            return [ImageCost.of(self._stored_picture(0))]
        except CannotMergeError:
            return []
