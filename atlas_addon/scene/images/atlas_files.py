"""Decide which atlas files a merge or Rebuild in the open .blend may replace, and keep what an earlier state needs.

Files keep their names, so that an engine sees the new atlas. But one that anything else may show is never replaced.
"""

import secrets
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from bpy.types import ID, Material

from ...core.names import folded, safe_stem
from ...formats.atlas_receipts import AtlasReceipt, previous_path, read_receipt, receipt_path
from ...formats.blend_search import may_show
from ...formats.real_paths import is_same_file, seen_from
from ...formats.staged_files import StagedFiles, digest_of
from ..blender_types import MeshObject
from ..compat import blender
from ..restore.record import ImageRecord, Record, Records
from . import atlas_images

_PROCESS = secrets.token_hex(8)
_COPYING_SECONDS = 3600  # A copy of a whole project gives its files new times, in any order.
_VIEWERS = ("SCREEN", "WORKSPACE", "WINDOWMANAGER", "SCENE", "TEXT")  # They hold data without drawing it on a model.


def _unsaved_name() -> str:
    """A scene keeps its number through undo, and no scene of another file gets it."""
    return f"unsaved {_PROCESS} {blender.context.scene.session_uid}"


def own_name(folder: Path) -> str:
    """The open file, as a receipt in this folder names it."""
    return seen_from(folder, Path(blender.data.filepath).resolve()) if blender.data.filepath else _unsaved_name()


def _is_open(blend: Path) -> bool:
    return bool(blender.data.filepath) and is_same_file(blend, Path(blender.data.filepath))


def _earlier_version(identity: str) -> Path:
    """For undo, which ends with the session, as Blender's temporary folder does."""
    return Path(blender.app.tempdir, safe_stem(f"atlas-{identity}"))


class FileOwnership:
    """`leaving` are the images and materials that will no longer show the files as they are now."""

    def __init__(self, leaving: Collection[ID], records: Iterable[Record]) -> None:
        self._leaving, self._records = leaving, list(records)
        self._verdicts: dict[Path, bool] = {}

    @classmethod
    def on_replacing(cls, materials: set[Material], objects: set[MeshObject]) -> "FileOwnership":
        """For a merge that takes these merged materials off these objects."""
        records = Records()
        return cls(_used_only_by(materials, objects), filter(None, {*map(records.of, materials)}))

    @cached_property
    def _known(self) -> dict[Path, tuple[Record, ImageRecord]]:
        return {path: (record, stored) for record in self._records for path, stored in files_of(record)}

    @cached_property
    def _shown_here(self) -> set[str]:
        images = [image for image in blender.data.images if image not in self._leaving]
        users = blender.data.user_map(subset=images)
        used = (i for i in images if i.use_fake_user or i.is_dirty or any(map(self._stays, users[i])))
        return {folded(str(atlas_images.file_of(image))) for image in used}

    def _stays(self, user: ID) -> bool:
        return user.id_type not in _VIEWERS and user not in self._leaving and bool(user.users)

    def may_replace(self, file: Path) -> bool:
        """Whether it is as Atlas wrote it for this .blend, and nothing else shows it."""
        if file not in self._verdicts:
            receipt = self.receipt_of(file) if file.is_file() else None
            self._verdicts[file] = bool(receipt and receipt.digest == digest_of(file) and self.is_own(file))
        return self._verdicts[file]

    def receipt_of(self, file: Path) -> AtlasReceipt | None:
        """The command and the first release leave none, but their record says as much."""
        if (receipt := read_receipt(file)) or file not in self._known:
            return receipt
        record, stored = self._known[file]
        return AtlasReceipt(stored.digest, stored.identity, record.owner, [record.owner])

    def is_own(self, file: Path) -> bool:
        if not (receipt := self.receipt_of(file)) or folded(str(file)) in self._shown_here:
            return False
        maker, is_known = receipt.maker, file in self._known and self._known[file][1].identity == receipt.identity
        # A .blend that was renamed, or moved without its textures, is known by the record that it holds.
        is_heir = is_known and not (file.parent / maker).is_file()
        if not (is_heir or maker == own_name(file.parent) or _is_open(file.parent / maker)):
            return False
        blends = {*(file.parent / name for name in receipt.users), *_neighbors_since(file.stat().st_mtime)}
        return not any(blend.is_file() and not _is_open(blend) and may_show(blend, file) for blend in blends)


def _neighbors_since(written: float) -> list[Path]:
    """The .blend files beside the open one that are new enough to show a file. Copying sets one of the two times."""
    found = filter(Path.is_file, Path(blender.data.filepath).parent.glob("*.blend")) if blender.data.filepath else ()
    return [blend for blend in found if max(blend.stat().st_mtime, blend.stat().st_ctime) > written - _COPYING_SECONDS]


def files_of(record: Record) -> Iterator[tuple[Path, ImageRecord]]:
    """Where the record's files are. Those that only an engine reads lie beside the others."""
    paths = {stored.file: atlas_images.file_of(image) for image, stored in record.loaded_images()}
    if folder := next((path.parent for path in paths.values() if path), None):
        for stored in record.images:
            if path := paths.get(stored.file, folder / stored.file):
                yield path, stored


def _used_only_by(materials: set[Material], objects: set[MeshObject]) -> set[Material]:
    """Those of these materials that nothing but these objects uses."""
    if not materials:
        return set()
    others = {obj.data for obj in blender.data.objects if obj not in objects}
    meshes = {obj.data for obj in objects if obj.data not in others and not obj.data.use_fake_user}
    users = blender.data.user_map(subset=materials)
    return {
        material
        for material, own in users.items()
        if not material.use_fake_user
        and all(user in objects or user in meshes or user.id_type == "SCENE" or not user.users for user in own)
    }


def stage_receipts(
    pending: StagedFiles, identities: dict[Path, str], receipt_of: Callable[[Path], AtlasReceipt | None] = read_receipt
) -> dict[Path, AtlasReceipt]:
    """For all that is staged. A file that is not among `identities` has a new layout, unless its bytes are the same."""
    receipts = {}
    for file, digest in pending.staged_digests().items():
        name = file.relative_to(pending.folder)
        new = receipts[file] = AtlasReceipt(digest, identities.get(file) or digest, own_name(file.parent))
        if file.is_file() and (old := receipt_of(file)):
            new.previous = old.previous
            if old.identity == new.identity or (old.digest == digest and file not in identities):
                new.identity, new.users = old.identity, old.users
            else:
                shutil.copyfile(file, _earlier_version(old.identity))
            if old.users and not new.users:  # A saved file shows it, and this session may end without saving.
                shutil.copyfile(file, pending.stage(previous_path(name)))
                new.previous = old.identity
        pending.stage(receipt_path(name)).write_bytes(new.text().encode())
        pending.replaceable |= {receipt_path(file), previous_path(file)}
    return receipts


def note_saved(blend: Path) -> None:
    """Tell the receipts that this file shows their atlases."""
    for file, stored in (pair for record in Records().in_file for pair in files_of(record)):
        name, receipt = seen_from(file.parent, blend.resolve()), read_receipt(file)
        if receipt and receipt.identity == stored.identity and name not in receipt.users:
            receipt.users.append(name)
            receipt.maker = receipt.maker if (file.parent / receipt.maker).is_file() else name
            with suppress(OSError):  # Nobody can replace the files of a read-only folder either.
                receipt_path(file).write_bytes(receipt.text().encode())


def recover_replaced() -> None:
    """After undo, or in a file that was not saved since, a later merge has taken the names. Pack what was there."""
    for record in Records().in_file:
        for file, stored in list(files_of(record)):
            receipt, image = read_receipt(file), record.datablock(stored.datablock)
            if not (receipt and image and file.name == stored.file) or stored.identity in ("", receipt.identity):
                continue
            kept = previous_path(file) if receipt.previous == stored.identity else _earlier_version(stored.identity)
            if kept.is_file() and not image.is_dirty:
                stored.digest = digest_of(kept)
                atlas_images.pack(image, kept, stored.file, stored.digest)
                record.save()
