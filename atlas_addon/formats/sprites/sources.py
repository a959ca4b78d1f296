"""Find the sprites and metadata files among the inputs."""

import os
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...core.errors import AtlasError
from ...core.sprites.limits import check_count
from ..real_paths import real_path
from .common import quoted
from .output import sheet_files_in

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".tga", ".bmp", ".tif", ".tiff")
METADATA_NAMES = ("sprites.toml", "sprites.json")


class Source(NamedTuple):
    label: str  # What messages call it.
    path: Path | None = None
    image: Any = None  # Of the open .blend file.


@dataclass
class Sources:
    sprites: dict[str, Source] = field(default_factory=dict)
    metadata: dict[Path, str] = field(default_factory=dict)  # Each file, and what goes before the names in it.

    def add(self, name: str, source: Source) -> None:
        if any("\ud800" <= letter <= "\udfff" for letter in source.label):
            raise AtlasError(f"The path {source.label!a} is not UTF-8. Rename it")
        name = unicodedata.normalize("NFC", name)  # macOS stores accents apart from their letters.
        if (other := self.sprites.setdefault(name, source)) != source:
            raise AtlasError(
                f'"{other.label}" and "{source.label}" would both be the sprite {quoted(name)}. Rename one of them'
            )
        check_count(len(self.sprites))

    def files(self) -> set[Path]:
        return {source.path for source in self.sprites.values() if source.path} | self.metadata.keys()


def without_image_suffix(name: str) -> str:
    stem, _, suffix = name.rpartition(".")
    return stem if stem and f".{suffix.lower()}" in IMAGE_SUFFIXES else name


def find_sources(inputs: Iterable[Path], own_output: set[Path]) -> Sources:
    sources, beside, real_folder = Sources(), set(), cache(real_path)
    for given in inputs:
        if given.is_dir():
            for path, folder in _files_below(real_path(given)):
                _take(path, folder, sources)
        elif not given.exists():
            raise AtlasError(f'"{given}" does not exist. Check the path')
        elif (path := real_folder(given.parent) / given.name) not in own_output:
            if not _take(path, "", sources):
                raise AtlasError(f'"{given}" is not an image that Atlas reads. Use {", ".join(IMAGE_SUFFIXES)}')
            beside.add(path.parent)
    for path in (folder / name for folder in sorted(beside) for name in METADATA_NAMES):
        if path.is_file() and path not in own_output:
            sources.metadata.setdefault(path, "")
    return sources


def _take(path: Path, folder: str, sources: Sources) -> bool:
    if path.name.lower() in METADATA_NAMES:
        sources.metadata[path] = unicodedata.normalize("NFC", folder)
    elif (name := without_image_suffix(path.name)) != path.name:
        sources.add(folder + name, Source(str(path), path))
    else:
        return False
    return True


def _files_below(folder: Path, below: str = "", above: tuple[Path, ...] = ()) -> Iterator[tuple[Path, str]]:
    """Each file that is neither hidden nor part of a sheet, and its folders' names as the start of a sprite's."""
    sheets = sheet_files_in(folder)
    with os.scandir(folder) as found:
        entries = sorted((entry for entry in found if not entry.name.startswith(".")), key=lambda entry: entry.name)
    for entry in entries:
        path = folder / entry.name
        if not entry.is_dir():
            if path not in sheets:
                yield path, below
        elif (real := path.resolve()) not in (*above, folder):  # A link may lead back up.
            yield from _files_below(real, f"{below}{entry.name}/", (*above, folder))
