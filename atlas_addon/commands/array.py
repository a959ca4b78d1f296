"""atlas array"""

import argparse
from pathlib import Path

from ..core.errors import UsageError
from ..core.names import MODEL_SUFFIXES, safe_stem
from ..core.options import checked_values
from ..core.texture_arrays.settings import ArraySettings
from ..formats.real_paths import real_path
from .console import run_with_progress
from .flags import add_flags, add_inputs, add_overwrite_flag, given_values, has_open_file, model_path


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser("array", help="build texture arrays from a model's materials or from PBR sets")
    add_inputs(parser, "Models, or one folder of PBR sets")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, metavar="PREFIX", help="Folder and start of the file names"
    )
    parser.add_argument(
        "--to",
        choices=("blend", "glb", "gltf", "fbx"),
        default="blend",
        help="Format of the changed model. OBJ has no room for the slice index",
    )
    add_overwrite_flag(parser)
    add_flags(parser, ArraySettings, skip=("source", "directory", "name"))
    parser.set_defaults(run=run)


def _prefix(given: Path) -> Path:
    prefix = real_path(given)
    if prefix.suffix.lower() in (*MODEL_SUFFIXES, ".json", ".ktx2", ".dds", ".png"):
        raise UsageError(f'-o takes a prefix without an extension, such as "{given.with_suffix("")}"')
    if prefix.name != safe_stem(prefix.name):
        raise UsageError(f'"{prefix.name}" cannot start a file name everywhere. Try "{safe_stem(prefix.name)}"')
    return prefix


def run(parsed: argparse.Namespace) -> bool:
    settings = ArraySettings(**checked_values(ArraySettings, {"scope": "SCENE"} | given_values(parsed, ArraySettings)))
    prefix, is_folder = _prefix(parsed.output), any(path.is_dir() for path in parsed.inputs)
    if is_folder and len(parsed.inputs) > 1:
        raise UsageError("A folder of sets must be the only input")
    if not parsed.inputs and not has_open_file():
        raise UsageError("Name a model, or a folder of PBR sets")
    inputs = [] if is_folder else list({model_path(path) for path in parsed.inputs})
    from ..jobs.array import array_from_models, array_from_sets

    if is_folder:
        steps = array_from_sets(real_path(parsed.inputs[0]), prefix, settings, parsed.overwrite)
    else:
        steps = array_from_models(inputs, prefix, f".{parsed.to}", settings, parsed.overwrite)
    report = run_with_progress(steps)
    print(report.text())
    print(f"Wrote {report.manifest} and its arrays" + ("" if is_folder else f", and {prefix.name}.{parsed.to}"))
    return True
