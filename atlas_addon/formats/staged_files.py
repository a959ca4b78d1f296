"""Write a set of files so that either all appear, whole, or the disk stays as it was."""

import filecmp
import hashlib
import json
import os
import secrets
import shutil
import stat
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from ..core.errors import AtlasError
from ..core.names import first_free, folded
from ..core.threads import in_parallel
from .real_paths import is_same_file, seen_from

RECEIPT_VERSION = 2  # In version 1, the first model of a kit had the only receipt, and there were no spare files.
Digests = Mapping[Path, str]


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
        self.version, self.inputs_key = 0, ""
        self.files: Digests = {}
        self.spare: Digests = {}  # Written for this output once, and of no use to it now.
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            stored = json.loads(self.path.read_bytes())
            self.files, self.spare = self._by_path(stored["files"]), self._by_path(stored.get("spare", {}))
            self.version, self.inputs_key = int(stored["version"]), str(stored["recipe"])

    def listed(self) -> set[Path]:
        """Only those below the output's folder."""
        return {path for path in self.files if path.is_relative_to(self.path.parent)}

    def unchanged(self) -> set[Path]:
        return set(still_as_written({path: self.files[path] for path in self.listed()}))

    def text(self, inputs_key: str, files: Digests, spare: Digests) -> str:
        stored = {"recipe": inputs_key, "files": self._by_name(files), "spare": self._by_name(spare)}
        return json.dumps({"version": RECEIPT_VERSION} | stored)

    def name_of(self, path: Path) -> str:
        return Path(seen_from(self.path.parent, path)).as_posix()

    def path_of(self, name: str) -> Path:
        return Path(os.path.normpath(self.path.parent / name))

    def _by_path(self, digests: dict[str, str]) -> Digests:
        return {self.path_of(name): digest for name, digest in digests.items()}

    def _by_name(self, digests: Digests) -> dict[str, str]:
        return dict(sorted((self.name_of(path), digest) for path, digest in digests.items()))


def digests_of(paths: Iterable[Path]) -> dict[Path, str]:
    present = [path for path in paths if path.is_file()]
    return dict(zip(present, in_parallel(digest_of, present)))


def still_as_written(written: Digests) -> dict[Path, str]:
    return {path: digest for path, digest in digests_of(written).items() if digest == written[path]}


class StagedFiles:
    """Stage files for `folder`, then publish them. An exception inside the `with` block takes everything back."""

    def __init__(self, folder: Path, replaceable: Iterable[Path] = (), overwrite: bool = False) -> None:
        self.folder = folder
        self.replaceable = set(replaceable)
        self.overwrite = overwrite
        self.protected: set[Path] = set()  # Inputs, which not even `overwrite` replaces.
        self.published: list[Path] = []
        self._receipts: dict[Path, str] = {}
        self._scratch: Path | None = None
        self._found_free: set[Path] = set()
        self._undo = ExitStack()
        self._new_folders: list[Path] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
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
                # Not mkdtemp: on Windows, files from its private folder would stay closed to everyone else.
                scratch = self.folder / f".atlas-{secrets.token_hex(4)}"
                scratch.mkdir()
                self._scratch = scratch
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

    def staged(self) -> list[Path]:
        """The names of the files that have been written so far."""
        paths = self.staging.rglob("*") if self._scratch else ()
        return sorted(path.relative_to(self.staging) for path in paths if path.is_file())

    def free_name(self, wanted: Path) -> Path:
        """This name, or else with a number, so that it takes the place of nothing that is staged or has to stay."""
        present = [*(self.folder / wanted.parent).glob("*")]
        taken = {folded(path.name) for path in present if not self.may_replace(path)}
        taken |= {folded(path.name) for path in (self.staging / wanted.parent).glob("*")}
        name = wanted.with_stem(first_free(wanted.stem, lambda stem: folded(stem + wanted.suffix) in taken))
        self._found_free.add(self.folder / name)
        return name

    def staged_digests(self) -> dict[Path, str]:
        """By final path."""
        digests = digests_of(self.staging / name for name in self.staged())
        return {self.folder / path.relative_to(self.staging): digest for path, digest in digests.items()}

    def add_receipt(self, receipt: Receipt, inputs_key: str, files: Digests, spare: Digests) -> None:
        self._receipts[Path(receipt.path.name)] = receipt.text(inputs_key, files, spare)

    def protect(self, inputs: Iterable[Path]) -> None:
        """An earlier output that is an input now has to stay."""
        self.protected.update(inputs)
        real = {folded(str(path.resolve())) for path in self.protected}
        self.replaceable = {path for path in self.replaceable if folded(str(path.resolve())) not in real}

    def may_replace(self, final: Path) -> bool:
        """On macOS and Windows one file has many spellings."""
        if final in self.replaceable:
            return True
        alike = (path for path in self.replaceable if folded(path.name) == folded(final.name))
        return any(is_same_file(final, path) for path in alike)

    def publish(self, receipt: Receipt | None = None, inputs_key: str = "", kept: Iterable[Path] = ()) -> list[Path]:
        """Give the staged files their final names. A receipt is written to list them, and the `kept` older ones."""
        if self._scratch is None:
            return []
        names = self.staged()
        moves = [name for name in names if not self._is_there_already(name)]
        for name in moves:
            self.check_free(self.folder / name)
        if receipt:
            self.add_receipt(receipt, inputs_key, digests_of(kept) | self.staged_digests(), {})
        for name, text in self._receipts.items():
            self.stage(name).write_bytes(text.encode())
        for name in (*moves, *self._receipts):
            self._move(name)
        self.published = [self.folder / name for name in names]
        return self.published

    def _is_there_already(self, name: Path) -> bool:
        return (self.folder / name).is_file() and filecmp.cmp(self.staging / name, self.folder / name, shallow=False)

    def check_free(self, final: Path) -> None:
        if not final.exists():
            return
        if final.is_dir() or any(is_same_file(final, source) for source in self.protected):
            raise AtlasError(f'"{final}" is an input or a folder, and is never replaced. Choose another output')
        if final in self._found_free and not self.may_replace(final):
            raise AtlasError(f'"{final}" was written by something else meanwhile. Run this again')
        if not self.overwrite and not self.may_replace(final):
            raise AtlasError(f'"{final}" exists already. Choose another output, or allow it with --overwrite')

    def _move(self, name: Path) -> None:
        final, staged = self.folder / name, self.staging / name
        self._make_folders(final.parent)
        if final.exists():
            # The old file keeps its name until the new one takes it, so a killed process loses neither.
            backup = self.staging.parent / "old" / name
            backup.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(final, backup)
            try:
                staged.replace(final)
            except PermissionError as error:  # Windows replaces no file that is open or read-only.
                backup.chmod(stat.S_IWRITE)  # Nor would it delete the read-only copy.
                raise AtlasError(
                    f'"{final}" cannot be replaced. Close the program that has it open, or make it writable'
                ) from error
            self._undo.callback(backup.replace, final)
        else:
            staged.replace(final)
            self._undo.callback(final.unlink, missing_ok=True)

    def _make_folders(self, folder: Path) -> None:
        for missing in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
            missing.mkdir(exist_ok=True)
            self._new_folders.append(missing)
