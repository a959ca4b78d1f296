"""The images that a merged material reads."""

import io
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..formats.png import is_as_written, was_resaved
from .compat import blender
from .record import Records


def load(path: Path, is_srgb: bool, has_straight_alpha: bool, undo: ExitStack, is_packed: bool = False) -> Any:
    image = blender.data.images.load(str(path))
    undo.callback(blender.data.images.remove, image)
    image.name = path.stem  # glTF names its files after images, and would add a second extension.
    image.colorspace_settings.name = "sRGB" if is_srgb else "Non-Color"
    image.alpha_mode = "STRAIGHT" if has_straight_alpha else "CHANNEL_PACKED"
    if is_packed:
        image.pack()
    image.filepath_raw = f"//textures/{path.name}" if is_packed else _portable(path)
    return image


def replace(image: Any, path: Path) -> Any:
    """Show this file instead. Returns a copy of the old image if that holds the only version of hand edits."""
    kept = None
    if holds_edits(image):
        keep_edits(kept := image.copy(), image.name)
    if image.packed_file:
        data = path.read_bytes()
        image.pack(data=data, data_len=len(data))
    else:
        image.filepath_raw = _portable(path)
    image.buffers_free()
    image.gl_free()
    image.update_tag()
    return kept


def holds_edits(image: Any) -> bool:
    """Whether this atlas has been painted on, and the paint is in no file of its own."""
    return bool(image.is_dirty or (image.packed_file and not is_as_written(io.BytesIO(image.packed_file.data))))


def keep_edits(image: Any, atlas_name: str) -> None:
    image.name, image.use_fake_user = f"{atlas_name}_edited", True


def edited_among(materials: Iterable[Any]) -> list[Any]:
    """The atlases of these merged materials that somebody has painted on."""
    records = Records()
    made = {datablock for record in {*map(records.of, materials)} if record for datablock in record.datablocks}
    images = [image for image in made if image and image.id_type == "IMAGE"]
    on_disk = {image: Path(image.filepath_from_user()) for image in images if not image.packed_file}
    resaved = [image for image, path in on_disk.items() if path.is_file() and was_resaved(path)]
    return sorted({*resaved, *filter(holds_edits, images)}, key=lambda image: image.name)


def _portable(path: Path) -> str:
    """Relative if the file is in or below the .blend's folder."""
    folder = Path(blender.data.filepath).parent
    if blender.data.filepath and path.is_relative_to(folder):
        return f"//{path.relative_to(folder).as_posix()}"
    return str(path)
