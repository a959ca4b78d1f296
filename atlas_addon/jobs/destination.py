"""Where a merge's images go, and under which names."""

import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from ..core.atlas.image_formats import WrittenImage
from ..core.atlas.placing import PageImage
from ..core.atlas.plan import Plan
from ..core.errors import AtlasError
from ..core.images.file_formats import PNG, SUFFIXES
from ..core.names import first_free, folded, safe_stem
from ..formats.atlas_receipts import read_receipt
from ..formats.real_paths import seen_from
from ..formats.staged_files import StagedFiles, digests_of
from ..scene.apply.atlas import AtlasFile
from ..scene.compat import blender
from ..scene.files.paths import DEFAULT_FOLDER, as_stored, has_no_place, resolved
from ..scene.images.atlas_files import FileOwnership, own_name, stage_receipts
from ..scene.read.snapshot import merged_materials


@dataclass(frozen=True)
class Destination:
    """Where images go. If publishing is deferred, the caller publishes them together with its own files."""

    pending: StagedFiles
    subfolder: Path = Path()
    is_packed: bool = False
    is_deferred: bool = False
    owner: str = ""  # The .blend that will be written with the merge, if any.
    is_for_open_file: bool = False  # Then the receipts beside the images say what may be replaced.


class Files(NamedTuple):
    """The names of a merge's images."""

    stem: str
    names: dict[PageImage, Path]  # Below the folder of the staged files.
    ownership: FileOwnership | None
    written: Mapping[PageImage, WrittenImage]

    def as_written(self, written: Mapping[PageImage, WrittenImage]) -> "Files":
        """An image's format is known only once it has been encoded."""
        names = {image: name.with_suffix(SUFFIXES[written[image].format]) for image, name in self.names.items()}
        return self._replace(names=names, written=written)

    def inside(self, folder: Path) -> dict[PageImage, Path]:
        return {image: folder / name for image, name in self.names.items()}


@contextmanager
def destination_for(directory: str) -> Iterator[Destination]:
    if has_no_place(directory or DEFAULT_FOLDER):
        with tempfile.TemporaryDirectory(prefix="atlas-") as folder, StagedFiles(Path(folder)) as pending:
            yield Destination(pending, is_packed=True)
        return
    with StagedFiles(resolved(directory or DEFAULT_FOLDER)) as pending:
        yield Destination(pending, is_for_open_file=True)


def files_for(plan: Plan, formats: Mapping[PageImage, list[str]], destination: Destination) -> Files:
    """A stem with which no image takes the name of a file that has to stay, in any format that it may get."""
    endings = {
        image: f"{f'_page{number}' * (len(plan.pages) > 1)}_{plan.target.suffixes.get(name, name)}"
        for number, page in enumerate(plan.pages, 1)
        for name, image in page.images.items()
    }
    if destination.is_packed and (plan.settings.region_format or not all(image.is_wired for image in endings)):
        raise AtlasError(
            "This merge writes files for the engine, and they have no folder. Save the file, or set a folder"
        )
    pending, folder = destination.pending, destination.pending.folder / destination.subfolder
    present = {folded(path.name): path for path in folder.glob("*")}
    ownership = _ownership_of(plan) if destination.is_for_open_file else None
    may_replace = ownership.may_replace if ownership else pending.may_replace

    def is_taken(stem: str) -> bool:
        names = (folded(stem + ending + SUFFIXES[one]) for image, ending in endings.items() for one in formats[image])
        paths = [present[name] for name in names if name in present]
        if plan.settings.region_format:
            paths += _descriptions(folder, stem, endings.values())
        return not all(map(may_replace, paths))

    stem = first_free(safe_stem(plan.settings.name or plan.snapshot.name), is_taken)
    names = {image: destination.subfolder / (stem + ending + SUFFIXES[PNG]) for image, ending in endings.items()}
    return Files(stem, names, ownership, {})


def _descriptions(folder: Path, stem: str, endings: Iterable[str]) -> list[Path]:
    """The region files of an earlier merge of this name. They are named after it, or after one of its images."""
    starts = (f"{stem}.", *(f"{stem}{ending}." for ending in endings))
    found = [path for path in folder.glob("*") if path.name.startswith(starts) and path.suffix != ".meta"]
    return [path for path in (*found, *(folder / f"{stem}_frames").rglob("*.tres")) if read_receipt(path)]


def _ownership_of(plan: Plan) -> FileOwnership:
    """Faces that keep an earlier atlas make it a source of this one."""
    meshes = [edit.mesh for edit in plan.edits]
    sources = {material for mesh in meshes for slot in mesh.handle.slots for material in slot[:2]}
    return FileOwnership.on_replacing(
        merged_materials(meshes) - sources, {o for mesh in meshes for o in mesh.handle.objects}
    )


def hand_over(files: Files, destination: Destination, typed_folder: str) -> tuple[dict[PageImage, AtlasFile], str]:
    """Publish the staged files, unless that is deferred. Returns them as the scene is to have them, and their owner."""
    if not files.names:
        return {}, ""
    pending, folder = destination.pending, destination.pending.folder / destination.subfolder
    if ownership := files.ownership:
        # Unity rewrites a texture's .meta, whose settings have been carried over into the staged one.
        finals = (folder / name for name in pending.staged())
        pending.replaceable |= {path for path in finals if path.suffix == ".meta" or ownership.may_replace(path)}
        receipts = stage_receipts(pending, {}, ownership.receipt_of)
        pending.publish()
        return {
            image: AtlasFile(path, as_stored(path, typed_folder), receipts[path].digest, receipts[path].identity)
            for image, path in files.inside(folder).items()
        }, own_name(folder)
    if not destination.is_deferred:
        pending.publish()
    paths = files.inside(pending.staging if destination.is_deferred else pending.folder)
    digests = digests_of(paths.values() if destination.owner or destination.is_packed else ())
    written = {
        image: AtlasFile(path, _stored_path(path, destination, typed_folder), digests.get(path, ""), "")
        for image, path in paths.items()
    }
    return written, destination.owner and seen_from(folder, Path(destination.owner))


def _stored_path(path: Path, destination: Destination, typed_folder: str) -> str | None:
    if destination.is_packed:
        return None
    if (
        destination.is_deferred
        or not destination.owner
        or (Path(typed_folder).is_absolute() and typed_folder[:2] != "//")
    ):
        return str(path)
    # Saving leads relative paths from the open file's folder to the written one's.
    way = seen_from(Path(blender.data.filepath or destination.owner).parent, path)
    return way if Path(way).is_absolute() else f"//{way}"
