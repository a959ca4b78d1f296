"""Where Rebuild's images go: in the place of the old ones, or beside them if something else may show those."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..core.names import first_free
from ..core.rebuild.repaint import Repaint
from ..formats.atlas_receipts import read_receipt
from ..formats.staged_files import StagedFiles, digest_of
from ..scene.blender_types import Image
from ..scene.images import atlas_images
from ..scene.images.atlas_files import FileOwnership, own_name, stage_receipts
from ..scene.restore.record import ImageRecord, Record


@dataclass
class RebuildReport:
    images: int = 0
    kept_edits: list[str] = field(default_factory=list)  # Where the atlases that somebody had painted on are now.
    new_files: list[str] = field(default_factory=list)

    def warnings(self) -> list[str]:
        edits = [f'The atlas had been edited by hand. That version is kept as "{name}"' for name in self.kept_edits]
        return edits + [f'Something else may use the old file, so the atlas is now "{n}"' for n in self.new_files]


@dataclass
class RebuiltFile:
    job: Repaint
    stored: ImageRecord
    image: Any  # None for a file that only an engine reads.
    old: Path  # For a packed image, both are temporary.
    new: Path

    @property
    def is_packed(self) -> bool:
        return bool(self.image and self.image.packed_file)

    @property
    def shows_layout(self) -> bool:
        """A later merge may have taken the name."""
        receipt = read_receipt(self.old)
        return self.old.is_file() and (not receipt or self.stored.identity in ("", receipt.identity))


class RebuiltFiles:
    """They are published together, once all are painted."""

    def __init__(self, stack: ExitStack) -> None:
        self._stack, self._temporary = stack, Path(stack.enter_context(TemporaryDirectory()))
        self._pending: dict[Path, StagedFiles] = {}
        self._files: dict[Record, list[RebuiltFile]] = {}
        self._taken: set[Path] = set()
        self._edited: dict[Path, Path] = {}  # Where each hand-edited file is to be kept.

    def staged(self, path: Path) -> Path:
        if path.parent not in self._pending:
            self._pending[path.parent] = self._stack.enter_context(StagedFiles(path.parent))
        return self._pending[path.parent].stage(path.name)

    def place(self, record: Record, jobs: list[Repaint]) -> list[RebuiltFile]:
        images = [image for image, _ in record.loaded_images()]
        files = self._files[record] = [self._file(record, job, images) for job in jobs]
        ownership, on_disk = FileOwnership(images, [record]), [file for file in files if not file.is_packed]
        # The maps of an atlas belong together, so all are written beside if one has to be.
        is_shared = any(
            file.old in self._taken or (file.old.exists() and not _is_own(file, ownership)) for file in on_disk
        )
        for file in on_disk:
            if is_shared:
                file.new = self._free_path(file.old.with_name(file.stored.file))
            elif atlas_images.was_edited(file.old, file.stored):
                self._edited[file.old] = self._free_path(file.old.with_stem(f"{file.old.stem}_edited"))
            self._taken.add(file.new)
        return files

    def _file(self, record: Record, job: Repaint, images: list[Image]) -> RebuiltFile:
        stored = record.images[job.number]
        image = record.datablock(stored.datablock)
        if image and image.packed_file:
            old, new = (self._free_path(self._temporary / f"packed{Path(stored.file).suffix}") for _ in range(2))
            old.write_bytes(image.packed_file.data)
            return RebuiltFile(job, stored, image, old, new)
        path = Path((image or images[0]).filepath_from_user()).resolve()
        path = path if image else path.with_name(stored.file)
        return RebuiltFile(job, stored, image, path, path)

    def _free_path(self, wanted: Path) -> Path:
        def is_taken(stem: str) -> bool:
            return wanted.with_stem(stem).exists() or wanted.with_stem(stem) in self._taken

        self._taken.add(path := wanted.with_stem(first_free(wanted.stem, is_taken)))
        return path

    def publish(self) -> RebuildReport:
        files = [file for own in self._files.values() for file in own]
        digests = {file.new: digest_of(self.staged(file.new)) for file in files if file.is_packed}
        for folder, pending in self._pending.items():
            if own := [file for file in files if file.new.parent == folder and not file.is_packed]:
                receipts = stage_receipts(pending, {file.new: file.stored.identity for file in own})
                digests |= {path: receipt.digest for path, receipt in receipts.items()}
                pending.replaceable |= {file.old for file in own if file.old == file.new}
        for old, kept in self._edited.items():
            shutil.copyfile(old, self.staged(kept))
        for pending in self._pending.values():
            pending.publish()
        report = RebuildReport(len(files), [str(path) for path in self._edited.values()])
        for record, own in self._files.items():
            for file in own:
                _show(record, file, digests[file.new], report)
            record.save()
        return report


def _is_own(file: RebuiltFile, ownership: FileOwnership) -> bool:
    is_another_picture = file.old.name != file.stored.file and atlas_images.was_edited(file.old, file.stored)
    return file.shows_layout and not is_another_picture and ownership.is_own(file.old)


def _show(record: Record, file: RebuiltFile, digest: str, report: RebuildReport) -> None:
    image, stored = file.image, file.stored
    if file.is_packed:
        if atlas_images.holds_edits(image, stored):
            atlas_images.keep_edits(kept := image.copy(), image.name)
            report.kept_edits.append(kept.name)
        atlas_images.pack(image, file.new, stored.file, digest)
    else:
        record.owner, stored.file = own_name(file.new.parent), file.new.name
        report.new_files += [str(file.new)] * (file.new != file.old)
        if image:
            atlas_images.show_file(image, file.new)
    stored.digest, stored.identity = digest, stored.identity or digest
