"""Merge materials: read, plan, paint, write, apply."""

from contextlib import nullcontext
from itertools import product
from pathlib import Path

from ..core.atlas.image_formats import storage_of
from ..core.atlas.plan import Plan, plan_atlas
from ..core.atlas.reporting import report_of
from ..core.images.file_formats import SUFFIXES
from ..core.joining.rules import MOST_DRAW_CALLS_TO_TRY, Joining
from ..core.materials.preparing import Request, reject_users
from ..core.paint.page import UnreadablePicturesError
from ..core.passes import Rejections, until_accepted
from ..core.report import Report
from ..core.settings import MergeSettings
from ..core.target import Target
from ..formats.targets import is_for_unity, target_for
from ..formats.unity_textures import stage_import_settings
from ..scene.apply.atlas import apply_plan
from ..scene.apply.join_parts import joining_of
from .destination import Destination, Files, destination_for, files_for, hand_over
from .encoding import ImageJob, write_images
from .planning import Attempt, Workspace, bake_what_is_missing, check_strict, plan_only, planned, read_scene, workspace
from .progress import Progress, Steps


def analyze(settings: MergeSettings, target: Target | None = None) -> Steps[Report]:
    """The plan, without baking or painting anything."""
    with workspace() as space:
        snapshot = yield from read_scene(settings, space)
        plan = yield from plan_only(Request(snapshot, settings, target or target_for(settings.target)), space)
        _plan_joins(plan, report := report_of(plan, {}, {}), is_plan=True)
        return report


def merge(
    settings: MergeSettings, target: Target | None = None, destination: Destination | None = None
) -> Steps[Report]:
    with workspace() as space:
        with nullcontext(destination) if destination else destination_for(settings.directory) as place:
            snapshot = yield from read_scene(settings, space)
            request = Request(snapshot, settings, target or target_for(settings.target))
            plan, files = yield from painted(request, place, space)
            yield Progress(0.95, "Applying")
            paths = files.inside(Path() if place.is_packed else place.pending.folder)
            shown = {image: str(path) for image, path in paths.items()}
            joining = _plan_joins(plan, report := report_of(plan, shown, files.written), is_plan=False)
            if settings.region_format:
                report.notes += stage_regions(plan, report, files, place)
            if is_for_unity(settings.target) and not place.is_packed:
                stage_import_settings(files.names, plan.target, place.pending)
            written, owner = hand_over(files, place, settings.directory)
            applied = apply_plan(plan, joining, written, owner, space.scratch)
        # The scene needs the files now, so whatever happens from here on must not take them back.
        applied.tidy_up(space.scratch)
        return report


def _plan_joins(plan: Plan, report: Report, is_plan: bool) -> Joining:
    if plan.settings.join:
        (joining := joining_of(plan)).add_to(report)
        return joining
    if report.after.draw_calls > report.after.materials:
        is_tried = is_plan or report.after.draw_calls <= MOST_DRAW_CALLS_TO_TRY
        report.suggest_join(joining_of(plan).draw_calls_saved if is_tried else None)
    return Joining([], {})


def painted(request: Request, destination: Destination, space: Workspace) -> Steps[tuple[Plan, Files]]:
    def attempt(known: Rejections) -> Attempt[tuple[Plan, Files]]:
        plan = yield from planned(plan_atlas(request, known), space)
        check_strict(plan)
        yield from bake_what_is_missing(plan.groups)
        blits = {image: page.blits(image) for page in plan.pages for image in page.images.values()}
        storages = {image: storage_of(plan, image, own) for image, own in blits.items()}
        files = files_for(plan, {image: storage.formats for image, storage in storages.items()}, destination)
        staged = {image: destination.pending.stage(name) for image, name in files.names.items()}
        jobs = [ImageJob(image, blits[image], storages[image], path) for image, path in staged.items()]
        try:
            files = files.as_written((yield from write_images(jobs)))
        except UnreadablePicturesError as failure:  # A file can have a good header and still be cut short.
            for path, suffix in product(staged.values(), SUFFIXES.values()):
                path.with_suffix(suffix).unlink(missing_ok=True)
            yield reject_users(plan.groups, failure.problems)
        return plan, files

    return until_accepted(attempt)


def stage_regions(plan: Plan, report: Report, files: Files, destination: Destination) -> list[str]:
    # Few merges need these, and they would add to the start of all.
    from ..core.sprites.regions import sheet_of_regions
    from ..formats.sprites.writers import stage_descriptions

    sheet = sheet_of_regions(files.stem, plan.pages, report.pages, files.names)
    return stage_descriptions(sheet, plan.settings.region_format, destination.pending, destination.subfolder)
