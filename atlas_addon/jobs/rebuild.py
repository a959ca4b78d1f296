"""Paint an atlas again from its sources as they are now. Layout, UVs and file names stay."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..core.errors import AtlasError
from ..core.paint.page import UnreadablePicturesError
from ..core.planning.recipe import repaints, settings_of
from ..core.planning.roster import Roster
from ..core.planning.target import Target
from ..formats.names import first_free
from ..formats.outbox import Outbox
from ..scene.apply import portable_path
from ..scene.compat import blender
from ..scene.image_data import reload_sources
from ..scene.record import Record, Records, holder_of
from ..scene.restore import is_merged
from ..scene.survey import objects_in_scope
from .planning import Workspace, read_scene, with_bakes_done, workspace, write_images
from .progress import Steps


def rebuild(scope: str) -> Steps[int]:
    """Returns the number of images painted."""
    with workspace() as space, ExitStack() as stack:
        records = Records()
        for obj in filter(is_merged, objects_in_scope(blender.context, scope)):
            for material in obj.data.materials:
                records.of(material)
        if not (found := [record for record in records if record.details]):
            raise AtlasError("Nothing here was merged by Atlas. Select merged objects, or set the scope to Scene")
        painted = []
        for record in found:
            painted.append((record, *(yield from _repaint(record, space, stack))))
        for _, outbox, _ in painted:
            outbox.publish()
        for record, outbox, files in painted:
            _refresh(record, outbox.folder, files)
        return sum(len(files) for _, _, files in painted)


def _images_of(record: Record) -> list[Any]:
    return [image for stored in _stored_images(record) if (image := record.datablock(stored["index"]))]


def _stored_images(record: Record) -> list[dict[str, Any]]:
    return [stored for page in record.details["pages"] for stored in page["images"]]


def _repaint(record: Record, space: Workspace, stack: ExitStack) -> Steps[tuple[Outbox, dict[str, tuple[Any, str]]]]:
    recipe, images = record.details, _images_of(record)
    if painted_on := next((image for image in images if image.is_dirty), None):
        raise AtlasError(
            f'"{painted_on.name}" has unsaved paint, which rebuilding would lose. Save a copy and reload it'
        )
    sources = [datablock for datablock in record.datablocks if datablock and datablock.id_type == "MATERIAL"]
    reload_sources(sources)
    objects = [o for o in blender.data.objects if is_merged(o) and record.holder in map(holder_of, o.data.materials)]
    settings = settings_of(
        recipe, lambda index: getattr(record.datablock(index), "name", ""), set(blender.data.materials.keys())
    )
    survey = yield from read_scene(sorted(objects, key=lambda obj: obj.name_full), settings, space)
    roster = Roster(survey, settings, Target(rounds_alpha=recipe["rounds_alpha"]))
    lineup = yield from with_bakes_done(Roster.lineup, roster, space)
    for material, problem in roster.problems.items():
        raise AtlasError(f'"{material.name}" cannot be repainted: {problem}')
    members = [member for family in lineup.families for member in family.members]
    jobs = list(repaints(recipe, members, lambda material: record.indices.get(material, -1)))

    on_disk = [Path(image.filepath_from_user()) for image in images if not image.packed_file]
    outbox = stack.enter_context(
        Outbox(on_disk[0].parent) if on_disk else Outbox(Path(stack.enter_context(TemporaryDirectory())))
    )
    # After Save As, the file that this one was copied from still needs the old atlas.
    owner = Path(recipe["owner"])
    is_shared = owner.is_file() and not (
        Path(blender.data.filepath).is_file() and owner.samefile(blender.data.filepath)
    )
    files = {}
    for _, _, index, old_name in jobs:
        image = record.datablock(index)
        name = Path(image.filepath_from_user()).name if image else old_name
        if is_shared:
            name = first_free(Path(name).stem, lambda stem: (outbox.folder / f"{stem}.png").exists()) + ".png"
        files[old_name] = image, name
        outbox.replaceable.add(outbox.folder / name)
    try:
        work = ((image, strokes, outbox.stage(files[name][1])) for image, strokes, _, name in jobs)
        yield from write_images(work, sum(image.width * image.height for image, *_ in jobs))
    except UnreadablePicturesError as failure:
        raise AtlasError(str(next(iter(failure.problems.values())))) from failure
    return outbox, files


def _refresh(record: Record, folder: Path, files: dict[str, tuple[Any, str]]) -> None:
    for image, name in files.values():
        if image and image.packed_file:
            data = (folder / name).read_bytes()
            image.pack(data=data, data_len=len(data))
        elif image:
            image.filepath_raw = portable_path(folder / name)
        if image:
            image.buffers_free()
            image.gl_free()
            image.update_tag()
    for stored in _stored_images(record):
        stored["file"] = files.get(stored["file"], (None, stored["file"]))[1]
    record.details["owner"] = blender.data.filepath
    record.save()
