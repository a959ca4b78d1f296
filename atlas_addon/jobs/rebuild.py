"""Paint an atlas again from its sources as they are now. Layout, UVs and file names stay."""

import shutil
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from ..core.errors import AtlasError
from ..core.names import first_free
from ..core.paint.page import UnreadablePicturesError
from ..core.planning.repaint import Repaint, repaints, settings_of
from ..core.planning.roster import Roster
from ..core.planning.target import Target
from ..formats.outbox import Outbox
from ..formats.png import was_resaved
from ..scene import atlas_images
from ..scene.compat import blender
from ..scene.image_data import reload_sources
from ..scene.record import Record, Records
from ..scene.restore import is_merged
from ..scene.scope import merged_in_scope
from .planning import Workspace, read_scene, with_bakes_done, workspace, write_images
from .progress import Steps


class RebuildReport(NamedTuple):
    images: int
    kept_edits: list[str]  # Where the atlases that somebody had painted on are now.

    def warnings(self) -> list[str]:
        return [f'The atlas had been edited by hand. That version is kept as "{name}"' for name in self.kept_edits]


class _Repainted(NamedTuple):
    record: Record
    outbox: Outbox
    files: dict[str, tuple[Any, str]]  # By old file name: the image, if Blender has one, and the new name.
    kept_edits: list[str]


def rebuild(scope: str) -> Steps[RebuildReport]:
    with workspace() as space, ExitStack() as stack:
        records = Records()
        used = (records.of(material) for obj in merged_in_scope(scope) for material in obj.data.materials)
        if not (found := [record for record in dict.fromkeys(used) if record and record.details]):
            raise AtlasError("Only atlases can be rebuilt. For a texture array, build it again")
        done = []
        for record in found:
            jobs = yield from _jobs(record, records, space)
            done.append((yield from _repaint(record, jobs, stack)))
        for one in done:
            one.outbox.publish()
        kept_edits = [name for one in done for name in (*one.kept_edits, *_refresh(one))]
        return RebuildReport(sum(len(one.files) for one in done), kept_edits)


def _stored_images(record: Record) -> list[dict[str, Any]]:
    return [stored for page in record.details["pages"] for stored in page["images"]]


def _images_of(record: Record) -> list[Any]:
    return [image for stored in _stored_images(record) if (image := record.datablock(stored["index"]))]


def _jobs(record: Record, records: Records, space: Workspace) -> Steps[list[Repaint]]:
    if record.holder.library:
        raise AtlasError(
            f'The atlas is linked from "{record.holder.library.name}". Rebuild it there, or merge again here'
        )
    if painted_on := next((image for image in _images_of(record) if image.is_dirty), None):
        raise AtlasError(f'"{painted_on.name}" has unsaved paint, which rebuilding would lose. Save or reload it')
    reload_sources([datablock for datablock in record.datablocks if datablock and datablock.id_type == "MATERIAL"])
    objects = [obj for obj in blender.data.objects if is_merged(obj) and record in map(records.of, obj.data.materials)]
    all_names = set(blender.data.materials.keys())
    settings = settings_of(record.details, lambda index: getattr(record.datablock(index), "name", ""), all_names)
    survey = yield from read_scene(settings, space, objects)
    roster = Roster(
        survey, settings, Target(rounds_alpha=record.details["rounds_alpha"], **record.details.get("format", {}))
    )
    lineup = yield from with_bakes_done(Roster.lineup, roster, space)
    for material, problem in roster.problems.items():
        raise AtlasError(f'"{material.name}" cannot be repainted: {problem}')
    members = [member for family in lineup.families for member in family.members]
    return list(repaints(record.details, members, lambda material: record.indices.get(material, -1)))


def _repaint(record: Record, jobs: list[Repaint], stack: ExitStack) -> Steps[_Repainted]:
    on_disk = [Path(image.filepath_from_user()) for image in _images_of(record) if not image.packed_file]
    folder = on_disk[0].parent if on_disk else Path(stack.enter_context(TemporaryDirectory()))
    done = _Repainted(record, stack.enter_context(Outbox(folder)), {}, [])
    is_shared = _is_in_a_copy(record)
    for job in jobs:
        image = record.datablock(job.datablock)
        path = Path(image.filepath_from_user()) if image and not image.packed_file else folder / job.file_name
        is_edited = path.is_file() and was_resaved(path)
        if is_shared or path.parent != folder or (is_edited and path.name != job.file_name):
            path = _free_path(folder, Path(job.file_name).stem)  # That file is not this atlas's to replace.
        elif is_edited:
            kept = _free_path(folder, f"{path.stem}_edited")
            shutil.copyfile(path, done.outbox.stage(kept.name))
            done.kept_edits.append(str(kept))
        done.files[job.file_name] = image, path.name
        done.outbox.replaceable.add(path)
    try:
        work = ((job.image, job.strokes, done.outbox.stage(done.files[job.file_name][1])) for job in jobs)
        yield from write_images(work, sum(job.image.width * job.image.height for job in jobs))
    except UnreadablePicturesError as failure:
        raise AtlasError(str(next(iter(failure.problems.values())))) from failure
    return done


def _is_in_a_copy(record: Record) -> bool:
    """After Save As, the file that this one was copied from still needs the old atlas."""
    owner, own = Path(record.details["owner"]), Path(blender.data.filepath)
    return owner.is_file() and not (own.is_file() and owner.samefile(own))


def _free_path(folder: Path, stem: str) -> Path:
    return folder / f"{first_free(stem, lambda stem: (folder / f'{stem}.png').exists())}.png"


def _refresh(done: _Repainted) -> list[str]:
    """Returns the names of the images that keep hand edits."""
    record, folder = done.record, done.outbox.folder
    kept = [atlas_images.replace(image, folder / name) for image, name in done.files.values() if image]
    for stored in _stored_images(record):
        stored["file"] = done.files.get(stored["file"], (None, stored["file"]))[1]
    record.details["owner"] = blender.data.filepath
    record.save()
    return [image.name for image in kept if image]
