"""Stage a sheet's description in each format that is asked for."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ...core.sprites.sheet import Sheet
from ..staged_files import StagedFiles
from . import generic, godot, libgdx, texturepacker, unity
from .common import Description

_WRITERS: dict[str, Callable[[Sheet], Description]] = {
    "JSON": generic.describe,
    "GODOT": godot.describe,
    "UNITY": unity.describe,
    "LIBGDX": libgdx.describe,
    "TEXTUREPACKER": texturepacker.describe,
}


def stage_descriptions(
    sheet: Sheet, formats: Iterable[str], pending: StagedFiles, subfolder: Path = Path()
) -> list[str]:
    """Returns notes on what a format could not hold as it was."""
    notes: list[str] = []
    for chosen in sorted(formats) if sheet.pages else ():
        description = _WRITERS[chosen](sheet)
        notes += description.notes
        for name, text in description.files.items():
            if name.endswith(".meta") and (existing := pending.folder / subfolder / name).is_file():
                old = existing.read_text("utf-8", errors="replace")
                text = unity.updated_meta(old, text) if unity.is_texture_meta(old) else text
            pending.stage(subfolder / name).write_bytes(text.encode())
    return notes
