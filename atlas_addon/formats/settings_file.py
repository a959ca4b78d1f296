"""Merge settings from a TOML file, or from any mapping."""

import tomllib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..core.errors import UsageError
from ..core.options import checked_values, parse_size
from ..core.settings import MaterialSettings, MergeSettings


def with_values(settings: MergeSettings, values: Mapping[str, Any]) -> MergeSettings:
    """`materials`, if present, maps names to settings of their own."""
    overrides = values.get("materials", {})
    if not isinstance(overrides, Mapping) or not all(isinstance(own, Mapping) for own in overrides.values()):
        raise UsageError('materials must hold a table for each material, such as [materials."Hair"]')
    materials = dict(settings.materials)
    for name, own in overrides.items():
        try:
            materials[name] = replace(settings.of_material(name), **checked_values(MaterialSettings, own))
        except UsageError as error:
            raise UsageError(f'For material "{name}": {error}') from error
    general = checked_values(MergeSettings, {key: value for key, value in values.items() if key != "materials"})
    parse_size(general.get("max_size", ""))
    return replace(settings, **general, materials=materials)


def read_settings(path: Path, base: MergeSettings) -> MergeSettings:
    try:
        return with_values(base, tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise UsageError(f'The settings file "{path}" cannot be read: {error.strerror}') from error
    except UnicodeDecodeError as error:
        raise UsageError(f'The settings file "{path}" is not UTF-8. Save it as UTF-8') from error
    except (tomllib.TOMLDecodeError, UsageError) as error:
        raise UsageError(f'In "{path}": {error}') from error
