"""Paths as users type them into Blender."""

from pathlib import Path

from .compat import blender

DEFAULT_FOLDER = "//textures"


def has_no_place(path: str) -> bool:
    """Whether it lies beside a file that was never saved."""
    return path.startswith("//") and not blender.data.filepath


def resolved(path: str) -> Path:
    return Path(blender.path.abspath(path)).expanduser().resolve()
