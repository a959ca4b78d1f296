"""Merge materials: read, plan, paint, write, apply."""

import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..core.errors import AtlasError
from ..core.paint.page import UnreadablePicturesError
from ..core.planning.plan import Plan, plan_atlas
from ..core.planning.recipe import recipe_of
from ..core.planning.reporting import report_of
from ..core.planning.roster import Roster
from ..core.planning.sheets import PageImage
from ..core.planning.target import Target
from ..core.report import Report
from ..core.settings import MergeSettings
from ..formats.names import first_free, folded, safe_stem
from ..formats.outbox import Outbox
from ..formats.targets import target_for
from ..scene import apply
from ..scene.avatars import refresh_outlines
from ..scene.compat import blender
from ..scene.join import finish_joins, join_meshes
from ..scene.record import Record
from ..scene.restore import remove_unused
from ..scene.scratch import Scratch
from .planning import check_strict, read_scene, with_bakes_done, workspace, write_images
from .progress import Progress, Steps


@dataclass(frozen=True)
class Destination:
    """Where images go. If publishing is deferred, the caller publishes them together with its own files."""

    outbox: Outbox
    subfolder: Path = Path()
    is_packed: bool = False
    is_deferred: bool = False
    owner: str | None = None  # The .blend that will hold the merge, if it is not the open one.


@contextmanager
def destination_for(directory: str) -> Iterator[Destination]:
    if not blender.data.filepath and (not directory or directory.startswith("//")):
        with tempfile.TemporaryDirectory(prefix="atlas-") as folder, Outbox(Path(folder)) as outbox:
            yield Destination(outbox, is_packed=True)
        return
    with Outbox(Path(blender.path.abspath(directory or "//textures")).expanduser().resolve()) as outbox:
        yield Destination(outbox)


def analyze(settings: MergeSettings, target: Target | None = None, objects: list[Any] | None = None) -> Steps[Report]:
    """The plan, without baking or painting anything."""
    with workspace() as space:
        survey = yield from read_scene(objects, settings, space)
        with space.library.keeping_texels():
            return report_of(plan_atlas(Roster(survey, settings, target or target_for(settings.target))), {})


def merge(
    settings: MergeSettings,
    target: Target | None = None,
    destination: Destination | None = None,
    objects: list[Any] | None = None,
) -> Steps[Report]:
    with ExitStack() as stack:
        space = stack.enter_context(workspace())
        destination = destination or stack.enter_context(destination_for(settings.directory))
        survey = yield from read_scene(objects, settings, space)
        roster = Roster(survey, settings, target or target_for(settings.target))
        while True:
            plan = yield from with_bakes_done(plan_atlas, roster, space)
            check_strict(plan)
            stem, names = file_names(plan, destination)
            staged = {image: destination.outbox.stage(name) for image, name in names.items()}
            try:
                jobs = (
                    (image, page.strokes(image), staged[image]) for page in plan.pages for image in page.images.values()
                )
                yield from write_images(jobs, sum(image.width * image.height for image in names))
                break
            except UnreadablePicturesError as failure:  # A file can have a good header and still be cut short.
                for path in staged.values():
                    path.unlink(missing_ok=True)
                roster.leave_out_users(failure.problems)
        yield Progress(0.95, "Applying")
        final = {image: destination.outbox.folder / name for image, name in names.items()}
        report = report_of(
            plan, {image: path.name if destination.is_packed else str(path) for image, path in final.items()}
        )
        if settings.region_format:  # Few merges need these, and they would add to the start of all.
            from ..core.sprites.regions import sheet_of_regions
            from ..formats.sprites.writers import stage_descriptions

            sheet = sheet_of_regions(stem, plan.pages, report.pages, names)
            report.notes += stage_descriptions(sheet, settings.region_format, destination.outbox, destination.subfolder)
        if not destination.is_deferred:
            destination.outbox.publish()
        _apply(plan, stem, staged if destination.is_deferred else final, destination, space.scratch, report)
        return report


def file_names(plan: Plan, destination: Destination) -> tuple[str, dict[PageImage, Path]]:
    """A stem with which no image takes the name of a file that is there already."""
    endings = {
        image: f"{f'_page{number}' * (len(plan.pages) > 1)}_{plan.target.suffixes.get(name, name)}.png"
        for number, page in enumerate(plan.pages, 1)
        for name, image in page.images.items()
    }
    if destination.is_packed and (plan.settings.region_format or not all(image.is_wired for image in endings)):
        raise AtlasError(
            "This merge writes files for the engine, and they have no folder. Save the file, or set a folder"
        )
    outbox, folder = destination.outbox, destination.outbox.folder / destination.subfolder
    taken = (
        {folded(path.name) for path in folder.iterdir() if path not in outbox.replaceable} if folder.is_dir() else set()
    )
    wanted = safe_stem(plan.settings.name or plan.survey.name)
    stem = first_free(wanted, lambda stem: any(folded(stem + ending) in taken for ending in endings.values()))
    return stem, {image: destination.subfolder / (stem + ending) for image, ending in endings.items()}


def _apply(
    plan: Plan, stem: str, paths: dict[PageImage, Path], destination: Destination, scratch: Scratch, report: Report
) -> None:
    if not plan.edits:
        return
    objects = [obj for edit in plan.edits for obj in edit.mesh.handle.objects]
    replaced = {
        m for edit in plan.edits if edit.mesh.handle.was_merged for m in edit.mesh.handle.objects[0].data.materials
    }
    with ExitStack() as undo:
        undo.callback(refresh_outlines)
        images = {
            image: apply.load_image(path, image, destination.is_packed, undo)
            for image, path in paths.items()
            if image.is_wired
        }
        materials, record = apply.build_materials(plan, stem, images, undo), Record()
        apply.edit_meshes(plan.edits, materials, record, stem, scratch, undo)
        joins = join_meshes(objects, record, scratch, undo) if plan.settings.join else []
        files = {image: (record.index_of(images.get(image)), path.name) for image, path in paths.items()}
        record.details = recipe_of(plan, record.index_of, files)
        record.details["owner"] = blender.data.filepath if destination.owner is None else destination.owner
        record.attach(materials.values(), undo)
        refresh_outlines()
        undo.pop_all()
    if joins:
        remaining = set(objects).difference(*(join.absorbed for join in joins))
        report.after.draw_calls -= sum(len(edit.slots) * edit.mesh.instances for edit in plan.edits)
        report.after.draw_calls += sum(len(obj.material_slots) for obj in remaining)
        finish_joins(joins)
    scratch.clear()  # Its backups still use the materials of an earlier merge.
    remove_unused(replaced)
    if replaced:
        apply.take_back_names([*images.values(), *materials.values()])
