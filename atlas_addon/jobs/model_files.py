"""Run a job on model files: open, work, write. The output and its images appear together or not at all."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..core.errors import AtlasError, UsageError
from ..core.options import plain_values
from ..core.report import Report
from ..core.settings import MergeSettings
from ..formats.gltf.document import GLTF_SUFFIXES
from ..formats.gltf.write.staging import DocumentStager
from ..formats.real_paths import real_path
from ..formats.side_files import side_files_of
from ..formats.staged_files import Receipt, StagedFiles
from ..formats.targets import target_for
from ..scene.compat import blender
from ..scene.files import models
from ..scene.files.export_scene import Omissions, prepare_for
from ..scene.files.exports import write_model
from .destination import Destination
from .earlier_run import EarlierRun
from .gltf import CannotCombineError, analyze_documents, merge_documents
from .merge import analyze, merge
from .progress import Progress, Steps


def _stamps(paths: Sequence[Path]) -> list[list[object]]:
    return [
        [str(path), path.stat().st_size, path.stat().st_mtime_ns] if path.is_file() else [str(path)] for path in paths
    ]


def _inputs_key(settings: MergeSettings, sources: Sequence[Path]) -> str:
    return json.dumps([hashlib.sha1(repr(plain_values(settings)).encode()).hexdigest(), _stamps(sources)])


def is_up_to_date(source: Path, output: Path, settings: MergeSettings) -> bool:
    """Whether an earlier run made this output, from these settings and these files as they still are."""
    receipt = Receipt(output)
    if not receipt.inputs_key or not all(path.is_file() for path in receipt.files):
        return False
    sources = [Path(stamp[0]) for stamp in json.loads(receipt.inputs_key)[1]]
    return source in sources and receipt.inputs_key == _inputs_key(settings, sources)


def analyze_files(inputs: Sequence[Path], outputs: Sequence[Path], settings: MergeSettings) -> Steps[Report]:
    """Without outputs, each input is taken to keep its format."""
    yield Progress(0, "Opening")
    paths = outputs or inputs
    jobs = analyze_documents(inputs, paths, settings), _analyze_in_blender(inputs, outputs, settings)
    return (yield from _by_format(inputs, paths, settings, *jobs))


def _analyze_in_blender(inputs: Sequence[Path], outputs: Sequence[Path], settings: MergeSettings) -> Steps[Report]:
    suffix = outputs[0].suffix if outputs else ""
    opened = open_inputs(inputs, suffix, len(outputs) > 1)
    report = yield from analyze(settings, target_for(settings.target, suffix))
    return opened.omissions.added_to(report)


class Opened(NamedTuple):
    pieces: list[models.KitPiece]
    omissions: Omissions


def open_inputs(inputs: Sequence[Path], suffix: str, as_kit: bool = False, is_strict: bool = False) -> Opened:
    """Open them as a file with this suffix will hold them. Without inputs, the file that is open already is used."""
    pieces: list[models.KitPiece] = []
    if len(inputs) < 2:
        notes = models.open_model(inputs[0]) if inputs else []
    else:
        models.start_empty()
        pieces = [models.KitPiece(path, number) for number, path in enumerate(inputs, 1)] if as_kit else []
        notes = [note for model in pieces or map(models.import_model, inputs) for note in model.notes]
    omissions = prepare_for(suffix)
    if is_strict and omissions.losses:
        raise AtlasError(f"Strict is on, and the model would change. {omissions.losses[0]}")
    return Opened(pieces, omissions._replace(notes=notes + omissions.notes))


def _by_format(
    inputs: Sequence[Path],
    outputs: Sequence[Path],
    settings: MergeSettings,
    in_gltf: Steps[Report],
    in_blender: Steps[Report],
) -> Steps[Report]:
    """From glTF to glTF the documents themselves are edited. All else is an export of Blender's scene."""
    if not inputs or any(path.suffix.lower() not in GLTF_SUFFIXES for path in (*inputs, *outputs)):
        return (yield from in_blender)
    try:
        return (yield from in_gltf)
    except CannotCombineError as obstacle:
        remedy = "Give a folder as the output to keep everything"
        if settings.strict:
            raise AtlasError(f"Strict is on. {obstacle}. {remedy}") from obstacle
        note = f"{obstacle}, so they went through Blender, which drops that and resamples clips. {remedy}"
    report = yield from in_blender
    report.notes.append(note)
    return report


def merge_files(
    inputs: Sequence[Path], outputs: Sequence[Path], settings: MergeSettings, overwrite: bool
) -> Steps[Report]:
    """One output for all inputs, or one for each. Either way there is one atlas, and the outputs share a folder."""
    first, inputs_and_open_file = outputs[0], [*inputs] or [Path(blender.data.filepath)]
    earlier = EarlierRun(outputs, inputs_and_open_file)
    with ExitStack() as stack:
        pending = stack.enter_context(earlier.pending(overwrite))
        owner = str(first) if first.suffix.lower() == ".blend" else ""
        folder = _image_folder(settings.directory, first.parent)
        if folder.is_relative_to(first.parent):
            destination = Destination(pending, folder.relative_to(first.parent), is_deferred=True, owner=owner)
        else:
            destination = Destination(stack.enter_context(StagedFiles(folder, pending.replaceable)), owner=owner)
        named = replace(settings, name=settings.name or (first.stem if len(outputs) == 1 else first.parent.name))
        yield Progress(0, "Opening")
        jobs = (job(inputs, outputs, named, pending, destination) for job in (merge_documents, _merge_in_blender))
        report = yield from _by_format(inputs, outputs, settings, *jobs)
        earlier.publish(pending, _inputs_key(settings, sorted(pending.protected)), destination.pending.published)
        return report


def _merge_in_blender(
    inputs: Sequence[Path],
    outputs: Sequence[Path],
    settings: MergeSettings,
    pending: StagedFiles,
    destination: Destination,
) -> Steps[Report]:
    suffix = outputs[0].suffix
    if avatar := next((output for output in outputs if output.suffix.lower() == ".vrm"), None):
        raise UsageError(f'"{avatar.name}" can only be written from one glTF or VRM file. Write a .glb')
    pieces, omissions = open_inputs(inputs, suffix, len(outputs) > 1, settings.strict)
    side_files = (side_file for path in inputs for side_file in side_files_of(path) if side_file.is_file())
    pending.protect({*side_files, *models.image_files()})
    destination.pending.protect(pending.protected)
    report = yield from merge(settings, target_for(settings.target, suffix), destination)
    omissions.added_to(report)
    stager = DocumentStager(pending, is_kit=bool(pieces))
    if pieces:
        stager.share_with(destination.pending)
    for number, output in enumerate(outputs):
        yield Progress(0.96 + 0.04 * number / len(outputs), f"Writing {output.name}")
        with ExitStack() as naming:
            if pieces:
                naming.enter_context(pieces[number].under_own_names())
            report.notes += write_model(pending, output.name, pieces[number].objects if pieces else None)
        if pieces and output.suffix.lower() == ".glb":
            stager.take_images_out(output)
    if all(map(stager.embeds, outputs)) and not (settings.directory or settings.region_format):
        _drop_embedded(report, pending)
    return report


def _image_folder(directory: str, beside_output: Path) -> Path:
    if not directory:
        return beside_output / "textures"
    return real_path(beside_output / directory[2:] if directory.startswith("//") else Path(directory))


def _drop_embedded(report: Report, pending: StagedFiles) -> None:
    embedded = {path.name for path in models.image_files() if path.is_relative_to(pending.staging)}
    for page in report.pages:
        for name, path in page.files.items():
            if Path(path).name in embedded:
                pending.stage(Path(path).relative_to(pending.folder)).unlink()
                page.files[name] = Path(path).name
