"""One file can have many spellings: macOS and Windows ignore case, and macOS also how accents are encoded."""

import os
from contextlib import suppress
from pathlib import Path

from ..core.names import folded


def is_same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def seen_from(folder: Path, path: Path) -> str:
    """Relative, so that the folder can move."""
    with suppress(ValueError):  # Windows has no way from one drive to another.
        return Path(os.path.relpath(path, folder)).as_posix()
    return str(path)


def real_path(path: Path) -> Path:
    """Resolved, and spelled as on the disk, so that paths compare. `resolve` keeps the typed case on macOS."""
    anchor, *parts = path.resolve().parts
    real = Path(anchor)
    for part in parts:
        real /= _as_listed(real, part)
    return real


def _as_listed(folder: Path, name: str) -> str:
    with suppress(OSError):  # A folder can be closed to listing, and still be passed through.
        if (folder / name).exists() and name not in (names := os.listdir(folder)):  # noqa: PTH208
            return next((other for other in names if folded(other) == folded(name)), name)
    return name
