"""Find the images in a folder of PBR sets."""

import struct
import unicodedata
from collections.abc import Container
from pathlib import Path, PurePosixPath

from ..core.errors import AtlasError
from ..core.slices.set_names import SetFile, read_name

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".tga", ".tif", ".tiff", ".bmp", ".webp", ".exr", ".hdr")
_GAMMA_OF_ONE = struct.pack(">I", 100_000)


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
            found[file._replace(colour_space=file.colour_space or _stated_space(path))] = path
    if not found:
        raise AtlasError(f'"{folder}" holds no image. Atlas reads {", ".join(_IMAGE_SUFFIXES)}')
    return found


def _stated_space(path: Path) -> str | None:
    """Only a PNG's gamma of 1 counts. Editors tag everything as sRGB, normal maps too."""
    with path.open("rb") as file:
        is_png = file.read(8).startswith(b"\x89PNG")
        while is_png and len(head := file.read(8)) == 8 and head[4:] != b"IDAT":
            if head[4:] == b"gAMA":
                return "linear" if file.read(4) == _GAMMA_OF_ONE else None
            file.seek(int.from_bytes(head[:4]) + 4, 1)
    return None
