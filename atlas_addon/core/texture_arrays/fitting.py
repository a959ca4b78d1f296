"""Find the part of a material's texture that its slice has to hold, and how it wraps."""

import math
from typing import NamedTuple

from ..atlas.sources import TextureSource
from ..errors import CannotMergeError
from ..geometry.faces import flat_areas
from ..images.pictures import IDENTITY
from ..ndarrays import power_of_two_above
from ..paint.sampling import Window
from .catalog import Slice

_MAX_UNTILED_PX = 4100  # A usual page and its margins. Every slice of the array would grow to this one.
# A margin of two texels is not worth four times the memory, and in a large slice 2% does not show.
_MAY_SHRINK_FROM_PX, _MAY_SHRINK_TO = 512, 0.98


class _Extent(NamedTuple):
    start: int
    length: int
    wrap: str | None
    is_free: bool = False  # It covers what the faces show, and is no tile.

    @property
    def side(self) -> int:
        if not self.is_free:
            return self.length
        return power_of_two_above(int(self.length * (_MAY_SHRINK_TO if self.length > _MAY_SHRINK_FROM_PX else 1)))


def slice_of(name: str, source: TextureSource) -> Slice:
    inputs = source.group.defaults | source.inputs
    if source.grid is None:
        return Slice(name, inputs)
    across, up = _extent(source, 0), _extent(source, 1)
    window = Window(across.start, up.start, across.length, up.length)
    size, wraps, can_grow = (across.side, up.side), (across.wrap, up.wrap), (across.is_free, up.is_free)
    return Slice(name, inputs, source.grid, window, size, wraps, can_grow)


def _extent(source: TextureSource, axis: int) -> _Extent:
    assert source.grid
    side, period = source.grid.size[axis], source.grid.periods[axis]
    low, high = float(source.faces.points[axis].min()), float(source.faces.points[axis].max())
    reach = 0 if source.grid.is_crisp else 0.5
    if low >= reach and high <= side - reach:  # Filtering never looks past the edge.
        return _Extent(0, side, None)
    samplers = source.samplers
    if period == 1:
        return _Extent(0, side, "REPEAT")
    if period == 2:
        is_mirror = all(sampler.wraps[axis] == "MIRROR" and sampler.matrix == IDENTITY for sampler in samplers)
        return _Extent(0, side, "MIRROR") if is_mirror else _Extent(0, 2 * side, "REPEAT")
    if source.grid.clamps[axis] and not any("CLIP" in s.wraps or s.picture.is_baked for s in samplers):
        return _Extent(0, side, "EXTEND")
    start = math.floor(low) - 1
    length = math.ceil(high) + 1 - start
    if length > max(_MAX_UNTILED_PX, side + 4):
        raise CannotMergeError(
            f"Its maps have no common tile, and its faces span {length:,} texels of them",
            "Let its images repeat, at scales that are whole multiples of each other",
        )
    return _Extent(start, length, None, is_free=True)


def meters_per_tile(source: TextureSource, window: Window) -> float | None:
    """The side of the square of surface that one slice covers, on average."""
    texels = float(flat_areas(source.faces.points, source.faces.starts).sum()) if source.grid else 0
    tiles = texels / (window.width * window.height)
    return float(f"{math.sqrt(source.surface_area() / tiles):.4g}") if tiles else None
