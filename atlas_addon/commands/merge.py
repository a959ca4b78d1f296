"""atlas merge"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..core.errors import UsageError
from ..core.names import MODEL_SUFFIXES
from ..core.settings import MergeSettings
from ..formats.real_paths import real_path
from ..formats.settings_file import read_settings, with_values
from ..formats.staged_files import StagedFiles
from .console import run_with_progress
from .flags import add_flags, add_inputs, add_overwrite_flag, given_values, has_open_file, model_path
from .model_paths import models_in, outputs_in


def _named(convert: Callable[[str], object]) -> Callable[[str], tuple[str, object]]:
    def material_and_value(text: str) -> tuple[str, object]:
        name, separator, value = text.rpartition("=")
        if not separator:
            raise ValueError(text)
        return name, convert(value)

    return material_and_value


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("merge", help="merge the materials of models into atlases")
    add_inputs(parser, "Models or folders")
    parser.add_argument("-o", "--output", type=Path, help="A model file, or a folder for several inputs")
    parser.add_argument(
        "--to", choices=[suffix[1:] for suffix in MODEL_SUFFIXES], help="Format of the models written into a folder"
    )
    parser.add_argument("--together", action="store_true", help="Make one atlas that all the inputs share")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="Merge this many inputs at a time")
    parser.add_argument("--settings", type=Path, metavar="TOML", help="Read settings from a file. Flags win over it")
    parser.add_argument("--report", type=Path, metavar="JSON", help="Write the full report")
    parser.add_argument("--dry-run", action="store_true", help="Plan and report, and write nothing else")
    add_overwrite_flag(parser)
    add_flags(parser, MergeSettings)
    each: dict[str, Any] = {"action": "append", "default": []}
    parser.add_argument("--exclude", metavar="MATERIAL", help="Leave this material as it is", **each)
    parser.add_argument(
        "--material-scale", type=_named(float), metavar="MATERIAL=X", help="Scale one material's resolution", **each
    )
    parser.add_argument(
        "--material-tiling", type=_named(str), metavar="MATERIAL=HOW", help="Choose one material's tiling", **each
    )
    parser.set_defaults(run=run)


def _settings(parsed: argparse.Namespace) -> MergeSettings:
    base = MergeSettings(scope="SCENE")
    materials: dict[str, dict[str, object]] = {name: {"include": False} for name in parsed.exclude}
    for setting in ("scale", "tiling"):
        for name, value in getattr(parsed, f"material_{setting}"):
            materials.setdefault(name, {})[setting] = value
    values = given_values(parsed, MergeSettings) | {"materials": materials}
    return with_values(read_settings(parsed.settings, base) if parsed.settings else base, values)


def run(parsed: argparse.Namespace) -> bool:
    settings, output = _settings(parsed), parsed.output and real_path(parsed.output)
    if not output and not parsed.dry_run:
        raise UsageError("Say where the result goes, with -o OUTPUT")
    if parsed.jobs < 1:
        raise UsageError("--jobs must be 1 or more")
    if not parsed.inputs and not has_open_file():
        raise UsageError("Name a model to merge")
    models = models_in(parsed.inputs, output)
    is_many = len(parsed.inputs) > 1 or any(path.is_dir() for path in parsed.inputs)
    is_one_file = bool(output and output.suffix.lower() in MODEL_SUFFIXES and not output.is_dir())
    if is_many and is_one_file and not parsed.together:
        raise UsageError("Several inputs need a folder as output, or --together to become one file")
    if output and not is_one_file and not is_many and (not models or (output.suffix and not output.is_dir())):
        model_path(output, must_exist=False)
    outputs = (
        dict.fromkeys(models, output)
        if is_one_file
        else outputs_in(output or Path(), models, parsed.to, parsed.together)
    )
    if parsed.report:
        _report_file(parsed).check_free(parsed.report.resolve())

    if is_many and not parsed.together:
        from .batch import merge_each

        data, is_done = merge_each(outputs, settings, parsed)
    else:
        data, is_done = _merge_one(list(models), [output] if is_one_file else list(outputs.values()), settings, parsed)
    if parsed.report:
        with _report_file(parsed) as pending:
            pending.stage(parsed.report.name).write_text(json.dumps(data, indent=1, ensure_ascii=False) + "\n", "utf-8")
            pending.publish()
    return is_done


def _merge_one(
    inputs: list[Path], outputs: list[Path], settings: MergeSettings, parsed: argparse.Namespace
) -> tuple[object, bool]:
    from ..jobs.model_files import analyze_files, merge_files

    if parsed.dry_run:
        report = run_with_progress(analyze_files(inputs, outputs if parsed.output or parsed.to else [], settings))
    else:
        report = run_with_progress(merge_files(inputs, outputs, settings, parsed.overwrite))
    print(report.text())
    if not parsed.dry_run:
        print(f"Wrote {outputs[0]}" if len(outputs) == 1 else f"Wrote {len(outputs)} models into {outputs[0].parent}")
    return report.as_data(), not (settings.strict and report.fails_strict)


def _report_file(parsed: argparse.Namespace) -> StagedFiles:
    """An earlier report may be replaced. It starts as no other file does."""
    path = parsed.report.resolve()
    is_report = False
    if path.is_file():
        with path.open("rb") as file:
            is_report = file.read(32).split()[:2] == [b"{", b'"atlas_report":']
    pending = StagedFiles(path.parent, [path] * is_report, parsed.overwrite)
    pending.protected = set(parsed.inputs)
    return pending
