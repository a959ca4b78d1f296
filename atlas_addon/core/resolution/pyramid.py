"""Halve texels again and again, and find for each block how often that can be done before it shows.

A block at level n looks the same from texels 2**n times as wide, filtered bilinearly as a GPU would.
Each halving is compared with the one before it and the errors add up, so all cost only a third more than the first.
As in `paint_averages`, only texels that faces read take part.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..ndarrays import Bools, Floats
from ..paint.footprint import Footprint, averages
from ..paint.sampling import Window
from ..tolerances import GRAIN_ERROR, VISIBLE_ERROR
from .appearance import Appearance

Levels = NDArray[np.uint8]  # For each block, bottom row first.
Reader = Callable[[Window], Floats]  # Linear values as (components, rows, columns).

BLOCK_PX = 8  # A byte of a footprint.
TOP_LEVEL = 7  # A flat 2048 px texture is then down to the cell of a plain value.
# Errors are measured with the coarse texels in one position. In the worst one they are half as large again,
_PEAK_ERROR = VISIBLE_ERROR / 1.5
# and an island that is two of them away can count too.
_REACH = (1, 0.25)
_RIM_PX = 2 * (1 + len(_REACH))
_TILE_PX = 192  # Its float copies stay in the processor's cache.


class Measure(NamedTuple):
    read: Reader
    appearance: Appearance
    is_vector: bool  # Its components are off by their distance, and not by the worst of them.


class _Halved(NamedTuple):
    values: Floats
    weights: Floats  # The share of each coarse texel that faces read.
    peaks: Floats  # The largest error under it.
    squares: Floats  # The mean of their squares.


def coarsest_levels(measure: Measure, footprint: Footprint, needed: Bools, gain: Floats | float) -> Levels:
    """Blocks that are not needed stay at 0. Errors count `gain` times, which may be given for each block."""
    levels, holds = np.zeros(needed.shape, np.uint8), needed.copy()
    halved = _halved(measure, footprint.within, footprint.area)
    for level in range(1, TOP_LEVEL + 1):
        if level > 1:
            halved = _halved_again(measure, halved)
        # In another position, a coarse texel takes in some of what its neighbors cover now.
        holds &= _is_unseen(spread(halved.peaks), halved.squares, level, needed.shape, gain)
        if not holds.any():
            break
        levels += holds
    return levels


def shows_halving(measure: Measure, area: Window) -> Bools:
    """For each block, whether it is at level 0 if faces read all around it."""
    halved = _halved_tile(measure, measure.read(area.grown(_RIM_PX, _RIM_PX)), None)
    return ~_is_unseen(halved.peaks, halved.squares, 1, (area.height // BLOCK_PX, area.width // BLOCK_PX), 1.0)


def block_ranges(read: Reader, footprint: Footprint) -> tuple[Floats, Floats]:
    """The least and greatest first component that filtering finds in each block, or NaN if it reads nothing there."""
    area = footprint.area
    ranges = np.full((2, area.height // BLOCK_PX, area.width // BLOCK_PX), np.nan, np.float32)
    for tile in _tiles(area):
        if (mask := footprint.within(tile.grown(1, 1))).any():
            values = np.where(mask, read(tile.grown(1, 1))[0], np.float32(np.nan))
            picks: tuple[np.ufunc, ...] = np.fmin, np.fmax
            for found, pick in zip(ranges, picks):
                rows = reduce(pick, (values[i : i + tile.height : BLOCK_PX] for i in range(BLOCK_PX + 2)))
                blocks = reduce(pick, (rows[:, i : i + tile.width : BLOCK_PX] for i in range(BLOCK_PX + 2)))
                found[_place(tile, area, BLOCK_PX)] = blocks
    return ranges[0], ranges[1]


def spread(cells: NDArray[Any]) -> NDArray[Any]:
    """The greatest of each cell and its eight neighbors."""
    for _ in range(2):
        grown = cells.copy(order="K")
        np.maximum(grown[1:], cells[:-1], out=grown[1:])
        np.maximum(grown[:-1], cells[1:], out=grown[:-1])
        cells = grown.T
    return cells


def _is_unseen(peaks: Floats, squares: Floats, level: int, shape: tuple[int, ...], gain: Floats | float) -> Bools:
    side = 1 << level
    while side < BLOCK_PX:
        peaks, squares, side = _pooled(peaks, np.maximum), _mean_of_four(squares), side * 2
    loads = np.maximum(peaks / _PEAK_ERROR, np.sqrt(squares) / GRAIN_ERROR)
    is_unseen: Bools = loads.repeat(side // BLOCK_PX, 0).repeat(side // BLOCK_PX, 1)[: shape[0], : shape[1]] * gain <= 1
    return is_unseen


def _tiles(area: Window) -> Iterator[Window]:
    for y, x in product(range(0, area.height, _TILE_PX), range(0, area.width, _TILE_PX)):
        yield Window(area.x + x, area.y + y, min(_TILE_PX, area.width - x), min(_TILE_PX, area.height - y))


def _place(tile: Window, area: Window, cell_px: int) -> tuple[slice, slice]:
    x, y = (tile.x - area.x) // cell_px, (tile.y - area.y) // cell_px
    return slice(y, y + tile.height // cell_px), slice(x, x + tile.width // cell_px)


def _halved(measure: Measure, weights_in: Callable[[Window], NDArray[Any]], area: Window) -> _Halved:
    shape, components = (area.height // 2, area.width // 2), len(measure.read(area._replace(width=1, height=1)))
    whole = _Halved(np.zeros((components, *shape), np.float32), *np.zeros((3, *shape), np.float32))
    for tile in _tiles(area):
        window = tile.grown(_RIM_PX, _RIM_PX)
        if (weights := weights_in(window)).any():
            own = _halved_tile(measure, measure.read(window), None if weights.min() == 1 else weights)
            for target, part in zip(whole, own):
                target[..., *_place(tile, area, 2)] = part
    return whole


def _halved_again(measure: Measure, last: _Halved) -> _Halved:
    height, width = last.weights.shape

    def padded(cells: Floats, rim: int) -> Floats:
        return np.pad(cells, [(0, 0)] * (cells.ndim - 2) + [(rim, rim + height % 2), (rim, rim + width % 2)])

    def reader(cells: Floats) -> Reader:
        own = padded(cells, _RIM_PX)
        return lambda window: own[..., window.y : window.y + window.height, window.x : window.x + window.width]

    area = Window(_RIM_PX, _RIM_PX, width + width % 2, height + height % 2)
    halved = _halved(measure._replace(read=reader(last.values)), reader(last.weights), area)
    return halved._replace(
        peaks=halved.peaks + _pooled(padded(last.peaks, 0), np.maximum),
        squares=halved.squares + _mean_of_four(padded(last.squares, 0)),
    )


def _halved_tile(measure: Measure, values: Floats, weights: NDArray[Any] | None) -> _Halved:
    """`values` and `weights` have a rim, and the result has none. Without weights, all texels count."""
    inside = _without(_RIM_PX // 2)
    if (values[:, ::_RIM_PX] == values[:, :1, :1]).all() and (values == values[:, :1, :1]).all():  # As most alpha is.
        coarse = values[:, ::2, ::2][..., *inside]
        read = np.ones(values.shape[1:], np.float32) if weights is None else weights.astype(np.float32, copy=False)
        return _Halved(coarse, _mean_of_four(read)[inside], *np.zeros((2, *coarse.shape[1:]), np.float32))
    if weights is None:
        coarse = _mean_of_four(values)
        shares: Floats = np.ones(coarse.shape[1:], np.float32)
    else:
        weights = weights.astype(np.float32, copy=False)
        shares = _mean_of_four(weights)
        coarse = averages(_mean_of_four(values * weights), shares, _REACH)
    shown = _doubled(coarse[..., *_without(_RIM_PX // 2 - 1)])
    wanted = values[..., *_without(_RIM_PX)]
    if weights is not None:  # In another position, an island's edge can lie anywhere in its coarse texel.
        wanted = np.where(weights[_without(_RIM_PX)] > 0, wanted, coarse[..., *inside].repeat(2, 2).repeat(2, 1))
    errors = measure.appearance(shown) - measure.appearance(wanted)
    errors *= errors
    squares = errors.sum(axis=0) if measure.is_vector else errors.max(axis=0)
    peaks = np.sqrt(_pooled(squares, np.maximum)) * (shares[inside] > 0)
    squares = squares if weights is None else squares * weights[_without(_RIM_PX)]
    return _Halved(coarse[..., *inside], shares[inside], peaks, _mean_of_four(squares))


def _without(rim: int) -> tuple[slice, slice]:
    return slice(rim, -rim), slice(rim, -rim)


def _doubled(coarse: Floats) -> Floats:
    """What bilinear filtering shows at the centers of texels half as wide, for all but the outermost texels."""
    for axis in (2, 1):
        cells = coarse.swapaxes(0, axis)
        near, far = cells[1:-1] * 0.75, cells * 0.25
        coarse = np.empty([2 * (n - 2) if i == axis else n for i, n in enumerate(coarse.shape)], np.float32)
        np.add(near, far[:-2], out=coarse.swapaxes(0, axis)[::2])
        np.add(near, far[2:], out=coarse.swapaxes(0, axis)[1::2])
    return coarse


def _mean_of_four(cells: Floats) -> Floats:
    return _pooled(cells, np.add) * 0.25


def _pooled(cells: Floats, combine: Callable[[Floats, Floats], Floats]) -> Floats:
    rows = combine(cells[..., ::2, :], cells[..., 1::2, :])
    return combine(rows[..., ::2], rows[..., 1::2])
