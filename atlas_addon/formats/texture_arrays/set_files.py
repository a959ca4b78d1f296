"""Find the images in a folder of PBR sets."""

import unicodedata
from collections.abc import Container
from pathlib import Path, PurePosixPath

from ...core.errors import AtlasError
from ...core.texture_arrays.set_names import SetFile, read_name
from ..png import read_png_header

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tga", ".tif", ".tiff", ".bmp", ".webp", ".exr", ".hdr")


def find_set_files(folder: Path, outputs: Container[Path]) -> dict[SetFile, Path]:
    """`outputs` are the files of an earlier build, which may lie in the same folder."""
    if not folder.is_dir():
        raise AtlasError(f'"{folder}" is not a folder. Check the path')
    found = {}
    for path in folder.rglob("*"):
        # macOS spells accents in another way, and a slice must have the same name everywhere.
        inside = PurePosixPath(unicodedata.normalize("NFC", path.relative_to(folder).as_posix()))
        is_hidden = any(part.startswith(".") for part in inside.parts)
        if path.suffix.lower() in _IMAGE_SUFFIXES and path.is_file() and not is_hidden and path not in outputs:
            file = read_name(inside, folder.name)
            found[file._replace(color_space=file.color_space or _stated_space(path))] = path
    if not found:
        raise AtlasError(f'"{folder}" holds no image. Atlas reads {", ".join(_IMAGE_SUFFIXES)}')
    return found


def _stated_space(path: Path) -> str | None:
    header = read_png_header(path)
    return "linear" if header and header.states_linear else None
