"""The images that a merged material reads."""

import hashlib
import io
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from bpy.types import ID, Material

from ...formats.atlas_receipts import read_receipt
from ...formats.png import is_as_written
from ...formats.staged_files import digest_of
from ..blender_types import Image
from ..compat import blender
from ..files.paths import DEFAULT_FOLDER
from ..restore.record import ImageRecord, Records


def load(path: Path, is_srgb: bool, has_straight_alpha: bool, undo: ExitStack) -> Image:
    image: Image = blender.data.images.load(str(path))
    undo.callback(blender.data.images.remove, image)
    image.name = path.stem  # glTF names its files after images, and would add a second extension.
    image.colorspace_settings.name = "sRGB" if is_srgb else "Non-Color"
    image.alpha_mode = "STRAIGHT" if has_straight_alpha else "CHANNEL_PACKED"
    return image


def file_of(image: Image) -> Path | None:
    """None for a packed image."""
    return Path(image.filepath_from_user()).resolve() if image.filepath and not image.packed_file else None


def pack(image: Image, path: Path, name: str, digest: str) -> None:
    """Unpacking uses any file that has the image's name, so the name tells its content from all others."""
    stem, _, ending = name.rpartition("_")
    image.filepath_raw = f"{DEFAULT_FOLDER}/{stem}_{digest[:8]}_{ending}"
    data = path.read_bytes()
    image.pack(data=data, data_len=len(data))
    _refresh(image)


def show_file(image: Image, path: Path) -> None:
    """Of a file in the image's own folder. The way to that folder stays as the user has it."""
    if file_of(image) != path:
        image.filepath_raw = image.filepath_raw.removesuffix(blender.path.basename(image.filepath_raw)) + path.name
    _refresh(image)


def _refresh(image: Image) -> None:
    image.buffers_free()
    image.gl_free()
    image.update_tag()


def holds_edits(image: Image, stored: ImageRecord | None) -> bool:
    """Whether this atlas has been painted on, and the paint is in no file of its own."""
    if image.is_dirty or not image.packed_file:
        return bool(image.is_dirty)
    if stored and stored.digest:
        return hashlib.sha256(image.packed_file.data).hexdigest() != stored.digest
    return not is_as_written(io.BytesIO(image.packed_file.data))


def keep_edits(datablock: ID, name: str) -> None:
    datablock.name, datablock.use_fake_user = f"{name}_edited", True


def edited_among(materials: Iterable[Material], records: Records) -> list[Image]:
    """The atlases of these merged materials that somebody has painted on."""
    found = (pair for record in {*map(records.of, materials)} if record for pair in record.loaded_images())
    edited = [image for image, stored in found if holds_edits(image, stored) or was_edited(file_of(image), stored)]
    return sorted(edited, key=lambda image: image.name)


def was_edited(path: Path | None, stored: ImageRecord) -> bool:
    """The receipt also knows of a Rebuild that was undone, or never saved."""
    if not (path and path.is_file()) or (digest := digest_of(path)) == stored.digest:
        return False
    with path.open("rb") as file:
        if not stored.digest and is_as_written(file):  # Version 1 can tell only that Atlas wrote it.
            return False
    receipt = read_receipt(path)
    return not receipt or receipt.digest != digest
