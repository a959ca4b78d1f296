"""Write a set of files so that either all appear, whole, or the disk stays as it was."""

import filecmp
import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from ..core.errors import AtlasError
from ..core.threads import in_parallel


def digest_of(path: Path) -> str:
    """SHA-256, in hex."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Receipt:
    """A hidden note beside an output that lists the files written with it.

    A later run may replace those files, as long as nobody has changed them since.
    """

    def __init__(self, output: Path) -> None:
        self.path = output.with_name(f".{output.name}.atlas")
        self._files: dict[str, str] = {}
        self.recipe = ""
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(self.path.read_bytes())
            self._files, self.recipe = dict(stored["files"]), str(stored["recipe"])

    def listed(self) -> set[Path]:
        return {self.path.parent / name for name in self._files if ".." not in Path(name).parts}

    def unchanged(self) -> set[Path]:
        folder = self.path.parent
        present = [path for path in self.listed() if path.is_relative_to(folder) and path.is_file()]
        digests = zip(present, in_parallel(digest_of, present))
        return {path for path, digest in digests if digest == self._files.get(path.relative_to(folder).as_posix())}


class Outbox:
    """Stage files for `folder`, then publish them. An exception inside the `with` block takes everything back."""

    def __init__(self, folder: Path, replaceable: Iterable[Path] = (), overwrite: bool = False) -> None:
        self.folder = folder
        self.replaceable = set(replaceable)
        self.overwrite = overwrite
        self.protected: set[Path] = set()  # Inputs, which not even `overwrite` replaces.
        self._scratch: Path | None = None
        self._undo = ExitStack()
        self._new_folders: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: Any) -> None:
        try:
            if failure:
                self._undo.close()
        finally:
            if self._scratch:
                shutil.rmtree(self._scratch, ignore_errors=True)
            for folder in reversed(self._new_folders):
                with suppress(OSError):  # It holds published files.
                    folder.rmdir()

    @property
    def staging(self) -> Path:
        """A hidden folder that mirrors `folder`. It is on the same disk, so publishing only renames."""
        if self._scratch is None:
            try:
                self._make_folders(self.folder)
                self._scratch = Path(tempfile.mkdtemp(prefix=".atlas-", dir=self.folder))
            except OSError as error:
                message = f'The folder "{self.folder}" cannot be written ({error.strerror}). Choose another'
                raise AtlasError(message) from error
            (self._scratch / "new").mkdir()
        return self._scratch / "new"

    def stage(self, name: str | Path) -> Path:
        """Where to write the file that is to become `folder / name`."""
        path = self.staging / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def publish(self, receipt: Receipt | None = None, recipe: str = "", kept: Iterable[Path] = ()) -> list[Path]:
        """Give the staged files their final names. A receipt is written to list them, and the `kept` older ones."""
        if self._scratch is None:
            return []
        names = sorted(path.relative_to(self.staging) for path in self.staging.rglob("*") if path.is_file())
        moves = [name for name in names if not self._is_there_already(name)]
        for name in moves:
            self.check_free(self.folder / name)
        if receipt:
            listed = {path.relative_to(self.folder).as_posix(): path for path in sorted(kept)}
            listed |= {name.as_posix(): self.staging / name for name in names}
            files = dict(sorted(zip(listed, in_parallel(digest_of, list(listed.values())))))
            self.stage(receipt.path.name).write_text(json.dumps({"version": 1, "recipe": recipe, "files": files}))
            moves.append(Path(receipt.path.name))
        for name in moves:
            self._move(name)
        return [self.folder / name for name in names]

    def _is_there_already(self, name: Path) -> bool:
        return (self.folder / name).is_file() and filecmp.cmp(self.staging / name, self.folder / name, shallow=False)

    def check_free(self, final: Path) -> None:
        if not final.exists():
            return
        if final.is_dir() or any(source.exists() and final.samefile(source) for source in self.protected):
            raise AtlasError(f'"{final}" is an input or a folder, and is never replaced. Choose another output')
        if not self.overwrite and final not in self.replaceable:
            raise AtlasError(f'"{final}" exists already. Choose another output, or allow it with --overwrite')

    def _move(self, name: Path) -> None:
        final, staged = self.folder / name, self.staging / name
        self._make_folders(final.parent)
        if final.exists():
            # The old file keeps its name until the new one takes it, so a killed process loses neither.
            backup = self.staging.parent / "old" / name
            backup.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(final, backup)
            staged.replace(final)
            self._undo.callback(backup.replace, final)
        else:
            staged.replace(final)
            self._undo.callback(final.unlink, missing_ok=True)

    def _make_folders(self, folder: Path) -> None:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            self._new_folders.append(missing)
