"""Paths as users type them into Blender, and as Blender stores them."""

import os
from pathlib import Path

from ...formats.real_paths import real_path
from ..compat import blender

DEFAULT_FOLDER = "//textures"


def has_no_place(path: str) -> bool:
    """Whether it lies beside a file that was never saved."""
    return path.startswith("//") and not blender.data.filepath


def resolved(path: str) -> Path:
    """Blender takes ".." out of a path before it follows links, and reads either slash in a relative one."""
    absolute = blender.path.abspath(path.replace("\\", "/") if path.startswith("//") else path)
    return real_path(Path(os.path.normpath(Path(absolute).expanduser())))


def as_stored(file: Path, typed_folder: str) -> str:
    """Relative if the folder was typed so, or if it is in or below the .blend's."""
    typed = (typed_folder or DEFAULT_FOLDER).replace("\\", "/")
    if not blender.data.filepath:
        return str(file)
    if typed.startswith("//") and resolved(typed) == file.parent:
        return f"//{Path(typed[2:], file.name).as_posix()}"
    own_folder = resolved("//")
    return f"//{file.relative_to(own_folder).as_posix()}" if file.is_relative_to(own_folder) else str(file)
