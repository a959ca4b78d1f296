"""What building an array did, and what it costs on the GPU."""

from dataclasses import dataclass
from typing import NamedTuple

from ..grouping import grouped
from ..layout.packers import Size
from ..report import Report, listed, megabytes
from .catalog import ArrayMap, TextureArray, mip_sizes, raw_bytes
from .numbering import KnownIndices

_BLOCK_BYTES = {"BC1": 8, "BC5": 16, "BC7": 16}


class MapCost(NamedTuple):
    """With every slice and every mip."""

    name: str
    size: Size
    slices: int
    raw_bytes: int
    compression: str
    compressed_bytes: int

    def text(self) -> str:
        return (
            f"{self.name}: {self.slices} slices of {self.size[0]}x{self.size[1]}, {megabytes(self.raw_bytes)} raw, "
            f"{megabytes(self.compressed_bytes)} as {self.compression}"
        )


@dataclass
class ArrayReport:
    manifest: str
    arrays: int
    costs: list[MapCost]
    resampled: dict[str, tuple[Size, Size]]  # By slice: from, to.
    notes: list[str]
    changes: list[str]  # What could break something that was made with an earlier build.
    scene: Report | None = None  # Of the materials, unless the sources were files.

    def headline(self) -> str:
        built = f"Built {self.arrays} texture array{'s' * (self.arrays != 1)}"
        return f"{built}. {self.scene.headline()}" if self.scene else built

    def warnings(self) -> list[str]:
        return self.changes + (self.scene.warnings() if self.scene else [])

    def lines(self) -> list[str]:
        by_sizes = grouped((sizes, name) for name, sizes in self.resampled.items())
        resampled = [
            f"Resampled from {old[0]}x{old[1]} to {new[0]}x{new[1]}: {listed(names)}"
            for (old, new), names in by_sizes.items()
        ]
        materials = [m for m in self.scene.materials if m.status != "LEFT_OUT"] if self.scene else []
        own_notes = [f'"{material.name}": {note}' for material in materials for note in material.notes]
        return [self.headline(), *map(MapCost.text, self.costs), *resampled, *self.notes, *own_notes, *self.warnings()]

    def text(self) -> str:
        return "\n".join(self.lines())


def array_report(arrays: list[TextureArray], known: KnownIndices, prefix: str, manifest: str) -> ArrayReport:
    costs = [_cost(array, array_map, prefix) for array in arrays for array_map in array.catalog.maps]
    windows = [(held, held.window_at(array.size)[2:], array) for array in arrays for held in array.indices]
    resampled = {held.name: (size, array.size) for held, size, array in windows if held.grid and size != array.size}
    notes = [_split_note(array, arrays[0], prefix) for array in arrays[1:]]
    deep = [f"{a.stem(prefix)}_{m.name}" for a in arrays for m in a.catalog.maps if m.encoding.bits > 8]
    notes += [f"Rounded to 8 bits, though their sources are finer: {listed(deep)}"] * bool(deep)

    places = {held.name: (array.number, index) for array in arrays for held, index in array.indices.items()}
    gone = sorted(name for name, place in known.places.items() if name not in places and place not in places.values())
    moved = [name for name, place in places.items() if known.places.get(name, place) != place]
    wraps = ((held.name, zip(held.wraps, array.wraps)) for array in arrays for held in array.indices)
    rewrapped = [name for name, axes in wraps if any(own not in (None, wrap) for own, wrap in axes)]
    changes = {
        "Not among the sources, so their slices are reserved and show the fallback": gone,
        "Moved to a new slice, because they no longer fit the one they had. Export their meshes again": moved,
        "They now wrap in another way than they did": rewrapped,
    }
    warnings = [f"{what}: {listed(names)}" for what, names in changes.items() if names]
    return ArrayReport(manifest, len(arrays), costs, resampled, notes, warnings)


def _split_note(array: TextureArray, first: TextureArray, prefix: str) -> str:
    if array.catalog is not first.catalog:
        reason = "another shader, filter or UV map"
    elif array.wraps != first.wraps:
        reason = "another wrap mode (set wrap to force one)"
    else:
        reason = "another size" if array.size != first.size else "lack of room"
    return f"Split into {array.stem(prefix)} for {reason}: {listed([held.name for held in array.indices])}"


def _cost(array: TextureArray, array_map: ArrayMap, prefix: str) -> MapCost:
    size, count = array.size_of(array_map), array.layer_count
    is_opaque_color = array_map.encoding.is_srgb and not array_map.has_alpha
    compression = "BC5" if array_map.encoding.is_normal else "BC1" if is_opaque_color else "BC7"
    blocks = sum(-(-width // 4) * -(-height // 4) for width, height in mip_sizes(size))
    name = f"{array.stem(prefix)}_{array_map.name}"
    return MapCost(name, size, count, count * raw_bytes(size), compression, count * blocks * _BLOCK_BYTES[compression])
