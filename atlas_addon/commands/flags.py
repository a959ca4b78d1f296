"""Flags, derived from the settings' declarations."""

import argparse
import sys
from pathlib import Path
from typing import Any

from ..core.errors import AtlasError, UsageError
from ..core.names import INPUT_SUFFIXES, MODEL_SUFFIXES
from ..core.options import OVERWRITE_TIP, options_of
from ..formats.real_paths import real_path


def add_flags(parser: argparse.ArgumentParser, settings_type: type, skip: tuple[str, ...] = ()) -> None:
    for name, option in options_of(settings_type).items():
        if name in skip:
            continue
        flag, kind = f"--{name.replace('_', '-')}", type(option.default)
        details: dict[str, Any] = {"default": argparse.SUPPRESS, "help": option.tip}
        if kind is bool:
            details["action"] = argparse.BooleanOptionalAction if option.default else "store_true"
        elif option.choices:
            details["choices"] = [choice.lower().replace("_", "-") for choice in option.choices]
            details["type"] = lambda text: text.lower().replace("_", "-")
            details["action"] = "append" if kind is frozenset else "store"
        else:
            details["type"] = kind
            details["metavar"] = option.path or {int: "N", float: "X"}.get(kind, name.split("_")[-1].upper())
        parser.add_argument(flag, **details)


def add_inputs(parser: argparse.ArgumentParser, what: str) -> None:
    tip = f"{what}. Inside Blender, none means the open file"
    parser.add_argument("inputs", nargs="*", type=Path, metavar="INPUT", help=tip)


def add_overwrite_flag(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--overwrite", action="store_true", help=OVERWRITE_TIP)


def given_values(parsed: argparse.Namespace, settings_type: type) -> dict[str, object]:
    return {name: getattr(parsed, name) for name in options_of(settings_type) if hasattr(parsed, name)}


def has_open_file() -> bool:
    """Whether the command runs inside a Blender that has opened a file. This does not import bpy."""
    return "bpy" in sys.modules and bool(sys.modules["bpy"].data.filepath)


def model_path(path: Path, must_exist: bool = True) -> Path:
    if must_exist and not path.is_file():
        raise AtlasError(f'"{path}" does not exist. Check the path')
    suffixes, verb = (INPUT_SUFFIXES, "reads") if must_exist else (MODEL_SUFFIXES, "writes")
    if path.suffix.lower() not in suffixes:
        raise UsageError(f'"{path}" is not a model file that Atlas {verb}. Use one of {", ".join(suffixes)}')
    return real_path(path)
