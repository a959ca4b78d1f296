"""Run a job on model files: open, work, write. The output and its images appear together or not at all."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..core.options import plain_values
from ..core.report import Report
from ..core.settings import MergeSettings
from ..formats.outbox import Outbox, Receipt
from ..formats.real_paths import real_path
from ..formats.side_files import side_files_of
from ..formats.targets import target_for
from ..scene import models
from ..scene.compat import blender
from ..scene.exports import losses_in, write_model
from .earlier_run import EarlierRun
from .merge import Destination, analyze, merge
from .progress import Progress, Steps


def _stamps(paths: Sequence[Path]) -> list[list[object]]:
    return [
        [str(path), path.stat().st_size, path.stat().st_mtime_ns] if path.is_file() else [str(path)] for path in paths
    ]


def _recipe(settings: MergeSettings, sources: Sequence[Path]) -> str:
    return json.dumps([hashlib.sha1(repr(plain_values(settings)).encode()).hexdigest(), _stamps(sources)])


def is_up_to_date(source: Path, output: Path, settings: MergeSettings) -> bool:
    """Whether an earlier run made this output, from these settings and these files as they still are."""
    receipt = Receipt(output)
    if not receipt.recipe or not all(path.is_file() for path in receipt.files):
        return False
    sources = [Path(stamp[0]) for stamp in json.loads(receipt.recipe)[1]]
    return source in sources and receipt.recipe == _recipe(settings, sources)


def analyze_files(inputs: Sequence[Path], suffix: str, settings: MergeSettings) -> Steps[Report]:
    yield Progress(0, "Opening")
    opened = open_inputs(inputs, as_kit=False)
    report = yield from analyze(settings, target_for(settings.target, suffix))
    report.notes += opened.notes
    return report


class Opened(NamedTuple):
    pieces: list[models.KitPiece]
    notes: list[str]


def open_inputs(inputs: Sequence[Path], as_kit: bool) -> Opened:
    """Without inputs, the file that is open already is used."""
    if len(inputs) < 2:
        return Opened([], models.open_model(inputs[0]) if inputs else [])
    models.start_empty()
    if as_kit:
        return Opened([models.KitPiece(path, number) for number, path in enumerate(inputs, 1)], [])
    for path in inputs:
        models.import_model(path)
    return Opened([], [])


def merge_files(
    inputs: Sequence[Path], outputs: Sequence[Path], settings: MergeSettings, overwrite: bool
) -> Steps[Report]:
    """One output for all inputs, or one for each. Either way there is one atlas, and the outputs share a folder."""
    first, inputs_and_open_file = outputs[0], [*inputs] or [Path(blender.data.filepath)]
    earlier = EarlierRun(outputs, inputs_and_open_file)
    with ExitStack() as stack:
        outbox = stack.enter_context(earlier.outbox(overwrite))
        yield Progress(0, "Opening")
        pieces, notes = open_inputs(inputs, as_kit=len(outputs) > 1)
        side_files = (side_file for path in inputs for side_file in side_files_of(path) if side_file.is_file())
        sources = sorted({*inputs_and_open_file, *side_files, *models.image_files()})
        outbox.protect(sources)

        owner = str(first) if first.suffix.lower() == ".blend" else ""
        folder = _image_folder(settings.directory, first.parent)
        if folder.is_relative_to(first.parent):
            destination = Destination(outbox, folder.relative_to(first.parent), is_deferred=True, owner=owner)
        else:
            destination = Destination(stack.enter_context(Outbox(folder, outbox.replaceable)), owner=owner)
        named = replace(settings, name=settings.name or (first.stem if len(outputs) == 1 else first.parent.name))
        report = yield from merge(named, target_for(settings.target, first.suffix), destination)

        report.notes += notes + losses_in(first.suffix)
        for number, output in enumerate(outputs):
            yield Progress(0.96 + 0.04 * number / len(outputs), f"Writing {output.name}")
            with ExitStack() as naming:
                if pieces:
                    naming.enter_context(pieces[number].under_own_names())
                write_model(outbox, output.name, pieces[number].objects if pieces else None)
        holds_its_images = all(output.suffix.lower() == ".glb" for output in outputs)
        if holds_its_images and not (settings.directory or settings.region_format):
            _drop_embedded(report, outbox)
        earlier.publish(outbox, _recipe(settings, sources), destination.outbox.published)
        return report


def _image_folder(directory: str, beside_output: Path) -> Path:
    if not directory:
        return beside_output / "textures"
    return real_path(beside_output / directory[2:] if directory.startswith("//") else Path(directory))


def _drop_embedded(report: Report, outbox: Outbox) -> None:
    embedded = {path.name for path in models.image_files() if path.is_relative_to(outbox.staging)}
    for page in report.pages:
        for name, path in page.files.items():
            if Path(path).name in embedded:
                outbox.stage(Path(path).relative_to(outbox.folder)).unlink()
                page.files[name] = Path(path).name
