"""Build texture arrays, from materials or from a folder of PBR sets: read, plan, paint, write, apply."""

import shutil
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from ..core.atlas.reporting import report_of
from ..core.errors import AtlasError
from ..core.images.pictures import Picture
from ..core.materials.preparing import reject_users
from ..core.names import safe_stem
from ..core.paint.page import UnreadablePicturesError
from ..core.passes import Rejections, until_accepted
from ..core.report import listed
from ..core.settings import MergeSettings
from ..core.texture_arrays.catalog import TextureArray
from ..core.texture_arrays.from_materials import ArrayPlan, array_request, plan_arrays
from ..core.texture_arrays.from_sets import catalog_of, sets_of
from ..core.texture_arrays.numbering import arrays_of
from ..core.texture_arrays.report import ArrayReport
from ..core.texture_arrays.set_names import SetFile
from ..core.texture_arrays.settings import ArraySettings
from ..formats.texture_arrays.files import file_names
from ..formats.texture_arrays.set_files import find_set_files
from ..scene.apply.array import apply_arrays, objects_showing
from ..scene.compat import blender
from ..scene.files import models
from ..scene.files.exports import write_model
from ..scene.files.paths import DEFAULT_FOLDER, has_no_place, resolved
from ..scene.images.library import ImageLibrary
from ..scene.read.scope import model_name, objects_in_scope
from .array_output import ArrayOutput
from .model_files import open_inputs
from .planning import Attempt, Workspace, bake_what_is_missing, check_strict, planned, read_scene, workspace
from .progress import Progress, Steps


def build_array(settings: ArraySettings) -> Steps[ArrayReport]:
    """In the open file."""
    directory = settings.directory or DEFAULT_FOLDER
    if has_no_place(directory):
        raise AtlasError("Arrays are files for an engine, and they have no folder. Save the file, or set a folder")
    folder = resolved(directory)
    if settings.source:
        source = resolved(settings.source)
        name = safe_stem(settings.name or f"{source.name}_array")
        output = next(one for one in _outputs(folder / name, settings, [source]) if not one.other_source())
        report = yield from _from_sets(source, output)
    else:
        name = safe_stem(settings.name or f"{model_name(objects_in_scope(blender.context, settings.scope))}_array")
        saved = [Path(blender.data.filepath).resolve()] * blender.data.is_saved
        output = next(one for one in _outputs(folder / name, settings, saved) if one.is_of_open_file())
        report = yield from _in_open_file(output)
    if output.prefix != name:
        report.changes.append(f'"{name}" in this folder was built from another source, so this is "{output.prefix}"')
    return report


def _outputs(prefix: Path, settings: ArraySettings, sources: list[Path]) -> Iterator[ArrayOutput]:
    """The wanted one, then others beside it. PREFIX_2 would be the second array of the first."""
    for number in count(1):
        yield ArrayOutput(prefix.with_name(f"{prefix.name}-{number}") if number > 1 else prefix, settings, sources)


def _in_open_file(output: ArrayOutput) -> Steps[ArrayReport]:
    folder = output.pending.folder
    output.give_to_open_file()
    with workspace() as space:
        with output.pending:
            plan, report = yield from _from_materials(output, space, has_previews=True)
            output.publish()
            previews = _previews(plan, output.prefix, folder)
            applied = apply_arrays(plan, output.prefix, previews, space.scratch, output.settings.directory)
        output.remember_owner()
        applied.tidy_up(space.scratch)
        return report


def array_from_models(
    inputs: Sequence[Path], prefix: Path, suffix: str, settings: ArraySettings, overwrite: bool = False
) -> Steps[ArrayReport]:
    """Also writes the changed model, as the prefix with this suffix. Without inputs, the open file is used."""
    sources = {*inputs} or {Path(blender.data.filepath).resolve()}
    output, model = ArrayOutput(prefix, settings, sources, overwrite), prefix.with_name(prefix.name + suffix)
    output.check_owner()
    with output.pending as pending:
        pending.protect(sources)
        pending.check_free(model)
        yield Progress(0, "Opening")
        opened = open_inputs(sorted(inputs), suffix, is_strict=settings.strict)
        is_blend = suffix == ".blend"
        with workspace() as space:
            plan, report = yield from _from_materials(output, space, has_previews=is_blend)
            previews = _previews(plan, output.prefix, pending.staging) if is_blend else {}
            apply_arrays(plan, output.prefix, previews, space.scratch).tidy_up(space.scratch)
        report.notes += opened.omissions.losses + opened.omissions.notes
        yield Progress(0.96, f"Writing {model.name}")
        report.notes += write_model(pending, model.name)
        output.publish()
        return report


def array_from_sets(folder: Path, prefix: Path, settings: ArraySettings, overwrite: bool = False) -> Steps[ArrayReport]:
    output = ArrayOutput(prefix, settings, [folder], overwrite)
    output.check_owner()
    return (yield from _from_sets(folder, output))


def _from_sets(folder: Path, output: ArrayOutput) -> Steps[ArrayReport]:
    yield Progress(0, "Reading")
    paths = find_set_files(folder, output.earlier_files())
    sets, unused = sets_of(list(paths), output.settings)
    with ImageLibrary() as library, output.pending as pending:

        def open_picture(file: SetFile, is_srgb: bool) -> Picture:
            return library.open_file(paths[file], "sRGB" if is_srgb else "Non-Color")

        pending.protected = set(paths.values())
        arrays = arrays_of(
            [catalog_of(sets, open_picture, output.settings)], output.settings, output.earlier.known_indices
        )
        try:
            report = yield from output.write(arrays, output.settings.formats, None)
        except UnreadablePicturesError as failure:
            raise next(iter(failure.problems.values())) from failure
        output.publish()
    if unused:
        report.notes.append(f"Not used: {listed([str(file.path) for file in unused])}")
    return report


def _from_materials(output: ArrayOutput, space: Workspace, has_previews: bool) -> Steps[tuple[ArrayPlan, ArrayReport]]:
    settings, earlier_files = output.settings, output.earlier_files()
    output.pending.protected |= models.image_files() - earlier_files
    objects = {*objects_in_scope(blender.context, settings.scope), *objects_showing(earlier_files)}
    reading = MergeSettings(bake_density=settings.bake_density, strict=settings.strict)
    snapshot = yield from read_scene(reading, space, objects)
    request = array_request(snapshot, reading)
    formats = settings.formats | {"PREVIEW"} if has_previews else settings.formats

    def attempt(known: Rejections) -> Attempt[tuple[ArrayPlan, ArrayReport]]:
        plan = yield from planned(plan_arrays(request, known, settings, output.earlier.known_indices), space)
        check_strict(plan)
        if not plan.arrays:
            why = next((f'"{e.name}": {e.reason}. {e.remedy}' for e in plan.left_out), "Give the meshes materials")
            raise AtlasError(f"No material can go into an array. {why}")
        yield from bake_what_is_missing(plan.groups)
        try:
            report = yield from output.write(plan.arrays, formats, plan.uv_set)
        except UnreadablePicturesError as failure:  # A file can have a good header and still be cut short.
            shutil.rmtree(output.pending.staging)
            yield reject_users(plan.groups, failure.problems)
        return plan, report

    plan, report = yield from until_accepted(attempt)
    report.scene = report_of(plan, {}, {})
    if plan.moved:
        report.notes.append(f"Their UVs now include their mapping or bake: {listed(plan.moved)}")
    if plan.uv_set > 2:
        report.notes.append(f"The slice index is in UV set {plan.uv_set}, and the sample shaders expect it in set 2")
    yield Progress(0.95, "Applying")
    return plan, report


def _previews(plan: ArrayPlan, prefix: str, folder: Path) -> dict[tuple[TextureArray, str], Path]:
    return {
        (array, array_map.name): folder / name
        for array in plan.arrays
        for array_map in array.catalog.maps
        for name in file_names(array, array_map, prefix, frozenset({"PREVIEW"})).values()
    }
