"""The grid of texels on which a material's inputs are stored."""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..images.pictures import IDENTITY, Affine, Sampler
from ..ndarrays import Floats


class TexelGrid(NamedTuple):
    """One tile of the material, at the resolution of its densest map."""

    width: int
    height: int
    periods: tuple[int, int]  # Per axis, the tiles after which everything repeats, or 0 if it never does.
    clamps: tuple[bool, bool]  # Per axis, whether nothing changes any more beyond the tile.
    is_crisp: bool

    @property
    def size(self) -> tuple[int, int]:
        return self.width, self.height


class GridFit(NamedTuple):
    grid: TexelGrid
    to_tile: Affine  # From UVs.
    samplers: dict[Sampler, Sampler]  # Those that read differently from tile coordinates than from UVs.


def transformed(matrix: Affine, uvs: Floats, size: tuple[int, int] = (1, 1)) -> Floats:
    """(2, n) UVs through a matrix and scaled to texels, as float64."""
    a, b, c, d, e, f = matrix
    points = uvs.astype(np.float64, order="C")
    if matrix != IDENTITY:
        points = np.stack([a * points[0] + b * points[1] + c, d * points[0] + e * points[1] + f])
    points[0] *= size[0]
    points[1] *= size[1]
    return points


def fit_grid(samplers: Sequence[Sampler], keeps_tangents: bool) -> GridFit:
    """With `keeps_tangents`, UVs are never turned or mirrored, as that would turn the normals. Texels are instead."""
    if all(sampler.matrix == IDENTITY for sampler in samplers):
        return GridFit(_grid_of(samplers), IDENTITY, {})
    matrices = list(dict.fromkeys(sampler.matrix for sampler in samplers if not sampler.picture.is_baked))
    invertible = [matrix for matrix in matrices if abs(_determinant(matrix)) > 1e-12]
    to_tile = min(invertible, key=lambda matrix: abs(_determinant(matrix)), default=IDENTITY)
    if not matrices:
        to_tile = samplers[0].matrix
    if keeps_tangents:
        to_tile = _upright(to_tile)
    changed = {}
    if to_tile != IDENTITY:
        changed = {sampler: sampler._replace(matrix=_relative(sampler.matrix, to_tile)) for sampler in samplers}
    return GridFit(_grid_of([changed.get(sampler, sampler) for sampler in samplers]), to_tile, changed)


def _determinant(matrix: Affine) -> float:
    return matrix[0] * matrix[4] - matrix[1] * matrix[3]


def _upright(matrix: Affine) -> Affine:
    a, b, c, d, e, f = matrix
    if a == e == 0:  # A quarter turn: the image's rows run along V.
        a, c, e, f, b, d = d, f, b, c, 0, 0
    if b == d == 0:
        return abs(a), 0.0, c if a > 0 else 1 - c, 0.0, abs(e), f if e > 0 else 1 - f
    return math.hypot(a, d), 0.0, 0.0, 0.0, math.hypot(b, e), 0.0


def _relative(matrix: Affine, to_tile: Affine) -> Affine:
    first, second = (np.vstack([np.reshape(m, (2, 3)), (0, 0, 1)]) for m in (matrix, to_tile))
    exact = (first @ np.linalg.inv(second))[:2].ravel()
    # Scales typed as 0.1 and 0.3 are not quite in ratio as float32.
    a, b, c, d, e, f = (np.where(np.abs(exact - exact.round()) < 1e-5, exact.round(), exact) + 0.0).tolist()
    return a, b, c, d, e, f


def _grid_of(samplers: Sequence[Sampler]) -> TexelGrid:
    return _grid(tuple([(s.picture.width, s.picture.height, s.matrix, s.wraps, s.interpolation) for s in samplers]))


@lru_cache(maxsize=256)  # Many materials have images of the same few sizes.
def _grid(readings: tuple[tuple[int, int, Affine, tuple[str, str], str], ...]) -> TexelGrid:
    sides, periods, clamps = [], [], []
    for axis in (0, 1):
        side, period, is_clamped = 1.0, 1, True
        for width, height, matrix, wraps, _ in readings:
            side = max(side, math.hypot(matrix[axis] * width, matrix[3 + axis] * height))
            for row in (0, 1):
                if step := matrix[3 * row + axis]:
                    repeats = wraps[row] in ("REPEAT", "MIRROR")
                    own = 0 if not repeats or step % 1 else 2 if wraps[row] == "MIRROR" and step % 2 else 1
                    period = period and own and max(period, own)
                    spans_tile = (step, matrix[3 * row + 2]) in ((1, 0), (-1, 1)) and not matrix[3 * row + 1 - axis]
                    is_clamped &= spans_tile and not repeats
        sides.append(math.ceil(side - 1e-3))  # Rounding in a scale adds no texel.
        periods.append(period)
        clamps.append(is_clamped and not period)
    is_crisp = all(interpolation == "Closest" for *_, interpolation in readings)
    return TexelGrid(sides[0], sides[1], (periods[0], periods[1]), (clamps[0], clamps[1]), is_crisp)
