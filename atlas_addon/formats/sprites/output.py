"""Where a sheet goes, and what becomes of the files of an earlier run."""

import hashlib
import os
import shutil
import unicodedata
from contextlib import suppress
from pathlib import Path

from ...core.errors import UsageError
from ...core.names import safe_stem
from ...core.sprites.sheet import Sheet
from ..real_paths import real_path
from ..staged_files import Receipt, StagedFiles


def output_prefix(text: str) -> Path:
    """A folder and the start of the file names. Engines find pages by name, so the name has to be a plain one."""
    if not text.strip():
        raise UsageError("Say where the sheet goes, such as out/sheet")
    path = Path(text).expanduser()
    if text.endswith(("/", os.sep)) or path.name in ("", ".."):
        path /= "sheet"
    name = path.stem if path.suffix.lower() in (".png", ".json") else path.name
    if safe_stem(name) != unicodedata.normalize("NFC", name):
        raise UsageError(f'Not every engine can load a sheet called {name!r}. Use a name like "{safe_stem(name)}"')
    return real_path(path.parent) / name


def sheet_receipt(prefix: Path) -> Receipt:
    return Receipt(prefix.with_name(f"{prefix.name}.sprites"))


def sheet_files_in(folder: Path) -> set[Path]:
    """All that earlier runs wrote here, under any prefix."""
    prefixes = (folder / path.name[1:].removesuffix(".sprites.atlas") for path in folder.glob(".?*.sprites.atlas"))
    return {path for prefix in prefixes for path in sheet_receipt(prefix).listed()}


def sheet_pending(prefix: Path, inputs: set[Path], overwrite: bool) -> StagedFiles:
    receipt = sheet_receipt(prefix)
    # Unity rewrites a .meta on import. Those are updated and not replaced, so they need not be unchanged.
    metas = {path for path in receipt.listed() if path.suffix == ".meta"}
    pending = StagedFiles(prefix.parent, receipt.unchanged() | metas, overwrite)
    pending.protected = inputs
    return pending


def publish_sheet(sheet: Sheet, pending: StagedFiles) -> list[Path]:
    """Earlier files that were not written again go, unless they are another format of the very same sheet."""
    receipt = sheet_receipt(pending.folder / sheet.name)
    inputs_key = hashlib.sha256(repr(sheet).encode()).hexdigest()
    earlier = {path: path.relative_to(pending.folder) for path in receipt.listed()}
    left = [path for path, name in earlier.items() if not (pending.staging / name).exists() and path.is_file()]
    if receipt.inputs_key == inputs_key:
        for path in pending.replaceable.intersection(left):
            shutil.copyfile(path, pending.stage(earlier[path]))
        return pending.publish(receipt, inputs_key)
    pages = {path for path in left if path.suffix == ".png"}
    for path in pages:  # Even a changed one has to go, or it would be a sprite to the next run.
        pending.check_free(path)
    stale = pages | receipt.unchanged().intersection(left) if left else set()
    written = pending.publish(receipt, inputs_key)
    for path in stale:
        with suppress(OSError):  # The new sheet is whole either way. Folders go as long as they are empty.
            path.unlink()
            for folder in earlier[path].parents[:-1]:
                (pending.folder / folder).rmdir()
    return written
