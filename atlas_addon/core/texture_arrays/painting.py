"""Paint slices and their mips."""

from collections.abc import Iterator

import numpy as np

from ..images.color import with_alpha
from ..layout.packers import Size
from ..layout.placement import Placement
from ..ndarrays import Pixels
from ..paint.light import Encoding
from ..paint.page import Blit, paint_blits
from ..paint.resample import resize
from ..paint.sampling import Window, crop
from .catalog import ArrayMap, Slice, TextureArray, gutter_for, mip_sizes


def painted_rows(array: TextureArray, array_map: ArrayMap) -> Iterator[tuple[list[Slice], Pixels]]:
    """Each row of the map's grid: its slices, and their texels as (columns, height, width, channels)."""
    columns, rows = array.grid_of(array_map)
    cells = array.layers + [array.catalog.fallback] * (columns * rows - array.layer_count)
    for first in range(0, len(cells), columns):
        row = cells[first : first + columns]
        yield row, _painted(row, array, array_map, array.size_of(array_map))


def _painted(slices: list[Slice], array: TextureArray, array_map: ArrayMap, size: Size) -> Pixels:
    (width, height), dtype = size, np.uint8 if array_map.encoding.bits == 8 else np.uint16
    canvas = np.empty((len(slices) * height, width, len(array_map.channels)), dtype)
    blits = []
    for number, held in enumerate(slices):
        cell = Window(0, number * height, width, height)
        blits.append(Blit(array_map.terms(held), held.grid, Placement(held.window_at(array.size), cell, cell)))
    for _ in paint_blits(blits, array_map.encoding, 1, canvas):
        pass
    return canvas.reshape(len(slices), height, width, -1)


def preview_cell(held: Slice, cell: Pixels, array: TextureArray, array_map: ArrayMap) -> Pixels:
    """The slice for Blender: with gutters that go on as the array wraps, so that its edges filter as they did."""
    size = array.size_of(array_map)
    if size == array.size != array.preview_size_of(held):
        cell = _painted([held], array, array_map, array.preview_size_of(held))[0]
    return crop(cell, Window(0, 0, *size).grown(gutter_for(size), gutter_for(size)), array.wraps)


def as_shipped(cells: Pixels, array_map: ArrayMap) -> Pixels:
    """Bytes, with alpha only where it is coverage."""
    if cells.dtype != np.uint8:
        cells = ((cells.astype(np.uint32) + 128) // 257).astype(np.uint8)
    return cells if array_map.has_alpha else np.ascontiguousarray(cells[..., :3])


def mip_chain(cell: Pixels, encoding: Encoding) -> list[Pixels]:
    """RGBA, largest first. Each texel averages exactly the area that it covers, so a slice that tiles still does."""
    size: Size = cell.shape[1], cell.shape[0]
    if (cell[0] == cell[0, 0]).all() and (cell == cell[0]).all():
        texel = with_alpha(cell[:1, :1].copy()).view(np.uint32)[0, 0, 0]
        return [np.full((height, width, 1), texel).view(np.uint8) for width, height in mip_sizes(size)]
    levels = [cell]
    for width, height in mip_sizes(size)[1:]:
        levels.append(resize(levels[-1], width, height, encoding))
    return [with_alpha(level) for level in levels]
