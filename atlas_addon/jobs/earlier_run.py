"""What an earlier run wrote for some models, and how much of that a new run may replace.

A file is replaced only if it is as Atlas wrote it for one of these models, and no other model in their folder uses it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

from ..core.images.file_formats import SUFFIXES
from ..core.names import MODEL_SUFFIXES, folded
from ..formats.blend_search import may_show
from ..formats.real_paths import is_same_file
from ..formats.side_files import side_files_of
from ..formats.staged_files import RECEIPT_VERSION, Receipt, StagedFiles, digests_of, still_as_written

_PART_SUFFIXES = (".bin", ".mtl")  # Such a file belongs to one model, while a kit shares its images.


class EarlierRun:
    """The outputs share a folder."""

    def __init__(self, outputs: Sequence[Path], inputs: Iterable[Path]) -> None:
        self._outputs, self._inputs, self._folder = outputs, set(inputs), outputs[0].parent
        self._receipts = {output: Receipt(output) for output in outputs}
        receipts = [*self._receipts.values()]
        if any(not receipt.version and output.exists() for output, receipt in self._receipts.items()):
            receipts += self._receipts_of_their_kit()
        self._unchanged: dict[Path, str] = {}
        for receipt in receipts:
            written = {**receipt.spare, **receipt.files}
            self._unchanged |= still_as_written({path: written[path] for path in written.keys() - self._unchanged})
        listed = {path for receipt in receipts for path in receipt.files}
        in_use = self._used_by_others((listed | self._unchanged.keys()) - {*outputs})
        self._replaceable = self._unchanged.keys() - in_use
        self._edited_parts = {
            path for path in listed - in_use - self._replaceable if path.suffix in _PART_SUFFIXES and path.exists()
        }

    @contextmanager
    def pending(self, overwrite: bool) -> Iterator[StagedFiles]:
        """Refuses before any work is done if an output may not be written."""
        with StagedFiles(self._folder, self._replaceable, overwrite) as pending:
            pending.protect(self._inputs)
            for path in (*self._outputs, *sorted(self._edited_parts)):
                pending.check_free(path)
            pending.replaceable |= self._edited_parts
            pending.stage(self._outputs[0].name)
            yield pending

    def publish(self, pending: StagedFiles, inputs_key: str, elsewhere: Iterable[Path] = ()) -> None:
        """Give each output a receipt. `elsewhere` are images that have been published in another folder."""
        written = pending.staged_digests() | digests_of(elsewhere)
        spare = {path: digest for path, digest in self._unchanged.items() if path not in written}
        shared = {path for path in written if path.suffix.lower() not in (*MODEL_SUFFIXES, *_PART_SUFFIXES)}
        for output, receipt in self._receipts.items():
            parts = {self._folder / path.name for path in side_files_of(pending.stage(output.name))}
            files = {path: written[path] for path in {output, *parts, *shared} if path in written}
            pending.add_receipt(receipt, inputs_key, files, spare)
        pending.publish()

    def _receipts_of_their_kit(self) -> list[Receipt]:
        """Version 1 lists a whole kit under its first model."""
        names = (path.name[1:].removesuffix(".atlas") for path in self._folder.glob(".?*.atlas"))
        receipts = (Receipt(self._folder / name) for name in names if name.lower().endswith(MODEL_SUFFIXES))
        return [one for one in receipts if any(path in one.files or path in one.spare for path in self._outputs)]

    def _other_models(self) -> Iterator[Path]:
        """Hidden ones are unfinished, or hold what macOS knows about the file of that name."""
        own = {folded(path.name): path for path in (*self._inputs, *self._outputs) if path.parent == self._folder}
        for path in self._folder.glob("[!.]*"):
            is_own = folded(path.name) in own and is_same_file(path, own[folded(path.name)])
            if path.suffix.lower() in MODEL_SUFFIXES and not is_own:
                yield path

    def _used_by_others(self, files: set[Path]) -> set[Path]:
        listed, named = set[str](), set[Path]()
        for model in self._other_models() if files else ():
            with suppress(FileNotFoundError):  # Another process may be at work in this folder.
                receipt, changed_at = Receipt(model), model.stat().st_mtime_ns
                has_own_receipt = receipt.version >= RECEIPT_VERSION
                if has_own_receipt:
                    listed.update(folded(str(path)) for path in receipt.files)
                if not has_own_receipt or changed_at > receipt.path.stat().st_mtime_ns:
                    named.update(file for file in files if _names(model, changed_at, file))
        return named | {file for file in files if folded(str(file)) in listed}


def _names(model: Path, changed_at: int, file: Path) -> bool:
    """For a model without a true receipt, such as a copy."""
    if model.suffix.lower() == ".blend":
        return file.suffix in SUFFIXES.values() and may_show(model, file.resolve())
    return folded(file.name) in _side_file_names(model, changed_at)


@cache
def _side_file_names(model: Path, changed_at: int) -> set[str]:
    """A batch asks again for each of its outputs."""
    return {folded(path.name) for path in side_files_of(model)}
