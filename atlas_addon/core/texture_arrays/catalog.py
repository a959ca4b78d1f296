"""Slices that can share arrays, and the arrays that they end up in."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..layout.packers import Size
from ..maps.channels import Channel, MapSpec, channel_terms
from ..options import MAX_PAGE_SIDE
from ..paint.light import Encoding
from ..paint.sampling import Window
from ..shading.grids import TexelGrid
from ..shading.split_material import InputKey
from ..shading.terms import Terms, is_constant

Wraps = tuple[str, str]

MAX_SLICES = 256  # All that WebGL 2 and OpenGL ES 3 promise.
PLAIN_SIZE = (4, 4)  # One compressed block.
FALLBACK: dict[str, Terms] = {
    "basecolor": (0.216, 0.216, 0.216),  # 128 in sRGB.
    "alpha": (1.0,),
    "normal": (0.5, 0.5, 1.0),
    "occlusion": (1.0,),
    "roughness": (0.8,),
    "metallic": (0.0,),
    "emission": (0.0, 0.0, 0.0),
    "height": (0.5,),
}


@dataclass(eq=False)
class Slice:
    name: str
    inputs: dict[InputKey, Terms]
    grid: TexelGrid | None = None  # None for plain values.
    window: Window = field(default_factory=lambda: Window(0, 0, 1, 1))  # The texels of the grid that it holds.
    size: Size = PLAIN_SIZE  # The one at which it loses nothing.
    wraps: tuple[str | None, str | None] = (None, None)  # None where any will do.
    can_grow: tuple[bool, bool] = (False, False)  # Per axis, whether its UVs follow the window.
    details: dict[str, Any] = field(default_factory=dict)  # For the manifest.

    @property
    def content(self) -> tuple[Any, ...]:
        return self.grid, self.window, *self.inputs.values()

    def window_at(self, size: Size) -> Window:
        """Where it can, the window grows to the array's size, so that texels are copied and not resampled."""
        width, height = (max(own, side * grows) for own, side, grows in zip(self.window[2:], size, self.can_grow))
        return self.window._replace(width=width, height=height)


class ArrayMap(NamedTuple):
    """A map group: one file in each format."""

    name: str
    channels: tuple[Channel, ...]  # Three or four.
    meanings: tuple[str, ...]  # Of R, G, B and A.
    encoding: Encoding
    interpolation: str = "Linear"
    spec: MapSpec | None = None  # If the material in Blender reads it.

    @property
    def has_alpha(self) -> bool:
        return self.meanings[3] == "alpha"

    def terms(self, held: Slice) -> Terms:
        return tuple(float(t) if isinstance(t, int) else t for t in channel_terms(held.inputs, self.channels))


@dataclass(eq=False)
class Catalog:
    slices: list[Slice]
    fallback: Slice
    maps: list[ArrayMap]


class Grid(NamedTuple):
    """Slices as the cells of one image, left to right and then top to bottom."""

    columns: int
    rows: int


def gutter_for(size: Size) -> int:
    return max(2, min(size) // 64)


def grid_for(count: int, size: Size) -> Grid:
    """As narrow as GPUs allow, because one row of it is in memory at a time."""
    grids = [Grid(columns, -(-count // columns)) for columns in range(1, count + 1)]
    grids = [grid for grid in grids if grid.columns * grid.rows <= MAX_SLICES]

    def excess(grid: Grid, margin: int) -> int:
        return max(grid.columns * (size[0] + margin), grid.rows * (size[1] + margin), MAX_PAGE_SIDE)

    return min(grids, key=lambda grid: (excess(grid, 0), excess(grid, 2 * gutter_for(size))))


def mip_sizes(size: Size) -> list[Size]:
    return [(max(1, size[0] >> level), max(1, size[1] >> level)) for level in range(max(size).bit_length())]


def raw_bytes(size: Size) -> int:
    """Of one slice as RGBA8, with its mips."""
    return sum(4 * width * height for width, height in mip_sizes(size))


@dataclass(eq=False)
class TextureArray:
    """The same slices, in the same order, for each map of a catalog."""

    number: int
    catalog: Catalog
    size: Size
    wraps: Wraps
    layer_count: int
    indices: dict[Slice, int] = field(default_factory=dict)

    @cached_property
    def layers(self) -> list[Slice]:
        """Slice 0 and reserved slices hold the fallback."""
        first_at = {index: held for held, index in reversed(self.indices.items())}
        return [first_at.get(index, self.catalog.fallback) for index in range(self.layer_count)]

    def size_of(self, array_map: ArrayMap) -> Size:
        return PLAIN_SIZE if all(is_constant(array_map.terms(held)) for held in self.indices) else self.size

    def preview_size_of(self, held: Slice) -> Size:
        """Blender shows a small source's own texels. EEVEE and Cycles would each want it enlarged in another way."""
        width, height = map(min, held.window_at(self.size)[2:], self.size) if held.grid else self.size
        return width, height

    def grid_of(self, array_map: ArrayMap) -> Grid:
        return grid_for(self.layer_count, self.size_of(array_map))

    def stem(self, prefix: str) -> str:
        return f"{prefix}_{self.number + 1}" if self.number else prefix
