"""Paint an atlas again from its sources as they are now. Layout, UVs and file names stay."""

from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.atlas.image_formats import Storage, stored_storage
from ..core.errors import AtlasError
from ..core.images.artifacts import FILTERED, Reference
from ..core.images.color import encode
from ..core.images.file_formats import PNG, format_of
from ..core.images.pictures import Picture
from ..core.materials.prepared import PreparedMaterial
from ..core.materials.preparing import Request, group_materials, prepare_materials
from ..core.ndarrays import Pixels
from ..core.paint.page import Blit, UnreadablePicturesError
from ..core.passes import Rejections, Treatment, Use, accepted, until_accepted
from ..core.rebuild.repaint import Repaint, needs_merge, repaints, settings_of
from ..core.rebuild.stored_layout import StoredLayout
from ..core.target import Target
from ..scene.images.buffers import reload_sources
from ..scene.read.merged_snapshot import snapshot_of_merge
from ..scene.read.scope import merged_in_scope
from ..scene.restore.record import Record, Records
from .encoding import ImageJob, write_images
from .planning import Attempt, Workspace, bake_what_is_missing, workspace
from .progress import Progress, Steps
from .rebuilt_files import RebuildReport, RebuiltFile, RebuiltFiles


def rebuild(scope: str) -> Steps[RebuildReport]:
    with workspace() as space, ExitStack() as stack:
        records = Records()
        used = (record for obj in merged_in_scope(scope, records) for record in records.shown_by(obj))
        if not (found := {record: record.layout for record in used if record.layout}):
            raise AtlasError("Only atlases can be rebuilt. For a texture array, build it again")
        files = RebuiltFiles(stack)
        for record, layout in found.items():
            jobs = yield from _jobs(record, layout, records, space)
            yield from _paint(files.place(record, jobs), layout, files, space)
        return files.publish()


def _jobs(record: Record, layout: StoredLayout, records: Records, space: Workspace) -> Steps[list[Repaint]]:
    if record.holder.library:
        raise AtlasError(
            f'The atlas is linked from "{record.holder.library.name}". Rebuild it there, or merge again here'
        )
    if painted_on := next((image for image, _ in record.loaded_images() if image.is_dirty), None):
        raise AtlasError(f'"{painted_on.name}" has unsaved paint, which rebuilding would lose. Save or reload it')
    reload_sources([datablock for datablock in record.datablocks if datablock and datablock.id_type == "MATERIAL"])
    yield Progress(0, "Reading")
    snapshot = snapshot_of_merge(record, layout, records, space.library, space.scratch)
    request = Request(snapshot, settings_of(layout), Target(**layout["target"]))

    def attempt(known: Rejections) -> Attempt[list[PreparedMaterial]]:
        scene = yield from accepted(prepare_materials(request, known))
        groups, _ = yield from accepted(group_materials(scene.members, request, known))
        for material, problem in scene.problems.items():
            if Use(material, Treatment.CONVERTED) not in scene.converted:
                raise AtlasError(f'"{material.name}" cannot be repainted: {problem}')
        yield from bake_what_is_missing(groups)
        return [member for group in groups for member in group.members]

    with space.library.cache.keeping_all():
        members = yield from until_accepted(attempt)
        return list(repaints(layout, members, lambda material: record.indices.get(material, -1)))


def _paint(images: list[RebuiltFile], layout: StoredLayout, files: RebuiltFiles, space: Workspace) -> Steps[None]:
    def picture(path: Path, one: RebuiltFile) -> Picture:
        raw, is_srgb = space.library.open_file(path, "Non-Color"), one.job.image.encoding.is_srgb
        load = (lambda: encode(raw.load(), False, 16)) if raw.is_float else raw.load
        return replace(raw, load=load, is_srgb=is_srgb, is_straight=False, is_float=False)

    def blits(one: RebuiltFile) -> list[Blit]:
        return one.job.keeping(picture(one.old, one)) if one.job.unknown and one.shows_layout else one.job.blits

    try:
        jobs = [ImageJob(one.job.image, blits(one), _storage(one, layout), files.staged(one.new)) for one in images]
        written = yield from write_images(jobs)
    except UnreadablePicturesError as failure:
        raise AtlasError(str(next(iter(failure.problems.values())))) from failure
    for one in images:
        if written[one.job.image].format != format_of(one.new.name):
            raise AtlasError(f'"{one.stored.file}" cannot hold its changed sources in its format. Merge again instead')
    for one in (one for one in images if one.job.shared and one.shows_layout):
        old, new = (picture(path, one).load() for path in (one.old, files.staged(one.new)))
        for outer, name in one.job.shared.items():
            x, y, width, height = (value // one.job.image.reduction for value in outer)
            region = slice(y, y + height), slice(x, x + width)
            if not _is_unchanged(old[region], new[region], format_of(one.old.name)):
                raise needs_merge(name, "from a material whose texels it shared")


def _storage(file: RebuiltFile, layout: StoredLayout) -> Storage:
    """The file keeps its name, and so its format. Kept regions would lose a little more with every encoding."""
    storage = stored_storage(layout, file.job.number, file.job.image, format_of(file.new.name))
    return storage._replace(qualities=storage.qualities[-1:]) if file.job.unknown or file.job.shared else storage


def _is_unchanged(old: Pixels, new: Pixels, file_format: str) -> bool:
    if file_format == PNG or old.shape != new.shape:
        return np.array_equal(old, new)
    # The bounds held for the old page as a whole, and its worst region may be past them. Hue runs across its edges.
    reading = np.zeros(new.shape[:2], np.uint8)
    reading[1:-1, 1:-1] = FILTERED
    reference = Reference(new, reading, gain=0.5)
    return reference.looks_like(old) and np.array_equal(old[..., 3:], new[..., 3:])
