"""PREFIX.json: an array's contract, and the index of each material. It is source data, which a rebuild reads first."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ...core.errors import AtlasError, UsageError
from ...core.names import without_copy_number
from ...core.options import checked_values
from ...core.texture_arrays.catalog import MAX_SLICES, ArrayMap, TextureArray, mip_sizes
from ...core.texture_arrays.numbering import KnownIndices, Place
from ...core.texture_arrays.settings import ArraySettings
from ..json_files import parse_json
from .files import file_names, sheet_name

FORMAT_VERSION = 1
_VERSION_KEY = "atlas_array"


@dataclass
class Manifest:
    """What an earlier build left. Keys that Atlas does not know are the user's, and are kept."""

    stored: dict[str, Any] = field(default_factory=dict)
    known_indices: KnownIndices = field(default_factory=KnownIndices)
    fixed: dict[str, str] = field(default_factory=dict)  # Settings that the user chose, and that a rebuild keeps.
    files: set[str] = field(default_factory=set)

    def applied_to(self, settings: ArraySettings) -> ArraySettings:
        size = settings.size or ("" if settings.other_sizes == "SPLIT" else self.fixed.get("size", ""))
        wrap = self.fixed.get("wrap", "AUTO") if settings.wrap == "AUTO" else settings.wrap
        return replace(settings, size=size, wrap=wrap)


def read_manifest(path: Path) -> Manifest:
    """A file that cannot be read is never replaced, not even with --overwrite: the indices would be lost."""
    if not path.exists():
        return Manifest()
    try:
        return _parsed(parse_json(path.read_bytes()))
    except KeyError as error:
        problem = f"{error} is missing"
    except (ValueError, UsageError) as error:
        problem = str(error)
    except (TypeError, AttributeError):
        problem = "a value is of the wrong kind"
    raise AtlasError(f'"{path}" cannot be read as an array manifest: {problem}. Fix it, or choose another output')


def _whole(value: Any, low: int, high: int, what: str) -> int:
    if type(value) not in (int, float) or not low <= value <= high or value % 1:
        raise ValueError(f"{what} must be a whole number from {low} to {high}, not {json.dumps(value)}")
    return int(value)


def _parsed(stored: Any) -> Manifest:
    if _whole(stored[_VERSION_KEY], 1, 999, f'"{_VERSION_KEY}"') > FORMAT_VERSION:
        raise ValueError("a newer version of Atlas wrote it")
    contracts = stored["contracts"]
    known_indices = KnownIndices({}, [_whole(contract["layers"], 1, MAX_SLICES, '"layers"') for contract in contracts])
    for name, entry in stored["slices"].items():
        array = _whole(entry.get("array", 0), 0, len(contracts) - 1, f'the array of "{name}"')
        known_indices.places[name] = place = Place(
            array, _whole(entry["index"], 1, MAX_SLICES - 1, f'the index of "{name}"')
        )
        known_indices.layer_counts[array] = max(known_indices.layer_counts[array], place.layer + 1)
    _check_distinct(known_indices)
    fixed = checked_values(ArraySettings, stored.get("fixed", {}))
    ArraySettings(**fixed)
    files = {name for contract in contracts for own in contract["maps"].values() for name in own["files"].values()}
    return Manifest(stored, known_indices, fixed, files | {contract.get("contact_sheet", "") for contract in contracts})


def _check_distinct(known_indices: KnownIndices) -> None:
    owners: dict[Place, str] = {}
    for name, place in known_indices.places.items():
        if without_copy_number(other := owners.setdefault(place, name)) != without_copy_number(name):
            raise ValueError(f'"{other}" and "{name}" both have index {place.layer}')


def manifest_text(
    earlier: Manifest, arrays: list[TextureArray], prefix: str, settings: ArraySettings, uv_set: int | None
) -> str:
    # An array that has lost all its materials keeps its number and its reserved slices.
    contracts = {
        number: {"layers": count, "maps": {}} for number, count in enumerate(earlier.known_indices.layer_counts)
    }
    contracts |= {array.number: _contract(array, prefix, settings.formats) for array in arrays}
    slices = {name: entry | {"reserved": True} for name, entry in earlier.stored.get("slices", {}).items()}
    for array in arrays:
        for held, index in array.indices.items():
            blank = {"index": index, "array": array.number, "reserved": False}
            slices[held.name] = blank | {"meters_per_tile": None} | slices.get(held.name, {}) | blank | held.details
    fixed = {"size": settings.size, "wrap": settings.wrap.lower()}
    written = {
        _VERSION_KEY: FORMAT_VERSION,
        "fixed": {name: value for name, value in fixed.items() if value not in ("", "auto")},
        "slice_uv_set": uv_set,
        "contracts": [contracts[number] for number in sorted(contracts)],
        "slices": dict(sorted(slices.items(), key=lambda item: (item[1].get("array", 0), item[1]["index"], item[0]))),
    }
    return json.dumps(written | earlier.stored | written, indent=2, ensure_ascii=False) + "\n"


def _contract(array: TextureArray, prefix: str, formats: frozenset[str]) -> dict[str, Any]:
    return {
        "size": array.size,
        "layers": array.layer_count,
        "format": "RGBA8",
        "mips": len(mip_sizes(array.size)),
        "wrap": [wrap.lower() for wrap in array.wraps],
        "normal_convention": "opengl",
        "contact_sheet": sheet_name(array, prefix),
        "maps": {array_map.name: _map(array, array_map, prefix, formats) for array_map in array.catalog.maps},
    }


def _map(array: TextureArray, array_map: ArrayMap, prefix: str, formats: frozenset[str]) -> dict[str, Any]:
    size, channels = array.size_of(array_map), array_map.channels[:3]
    return {
        "size": size,
        "mips": len(mip_sizes(size)),
        "color_space": "srgb" if array_map.encoding.is_srgb else "linear",
        "filter": "nearest" if array_map.interpolation == "Closest" else "linear",
        "channels": array_map.meanings,
        "scale": [round(float(channel.scale), 6) for channel in channels],
        "offset": [round(float(channel.offset), 6) if channel.key else 0.0 for channel in channels],
        "grid": array.grid_of(array_map)._asdict(),
        "files": {kind.lower(): name for kind, name in file_names(array, array_map, prefix, formats).items()},
    }
