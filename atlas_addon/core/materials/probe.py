"""Find out how fine a bake has to be, with a bake of a few thousand texels.

Each sample is a tiny square of the surface, baked at 3x3. Its four corner texels lie one canvas texel apart, so
their mean is what filtering would give at the center, and the center texel is the truth.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..images import color
from ..ndarrays import Floats, Ints, Pixels
from ..tolerances import VISIBLE_ERROR

# Rows of samples for each canvas. The finest gets the most, as it decides whether the pattern is baked at all.
_COARSE_ROWS, _FINEST_ROWS, _COLUMNS = 6, 24, 40
_SQUARE = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])


class Probe(NamedTuple):
    width: int
    height: int
    sources: Ints  # (corners, 3) corners of the real faces, for squares of four corners each.
    weights: Floats  # They may reach beyond the triangle.
    uvs: Floats  # (corners, 2), on the probe's own image.


def probe_of(canvas_points: Sequence[Floats], triangles: Ints, positions: Floats) -> Probe:
    """`canvas_points` holds, for each canvas to try, every corner's place on it in texels."""
    random, count = np.random.default_rng(0), _FINEST_ROWS * _COLUMNS
    a, b, c = positions[triangles].transpose(1, 0, 2)
    areas = np.linalg.norm(np.cross(b - a, c - a), axis=1).astype(np.float64) + 1e-30
    chosen = triangles[random.choice(len(triangles), count, p=areas / areas.sum())]
    centers = random.dirichlet((1, 1, 1), count)
    rows_of_canvas = [*[_COARSE_ROWS] * (len(canvas_points) - 1), _FINEST_ROWS]
    sources, weights = [], []
    for points, rows in zip(canvas_points, rows_of_canvas):
        own = slice(rows * _COLUMNS)
        corners = points.T[chosen[own]]
        steps = (_SQUARE - 0.5) * 1.5 @ np.linalg.pinv(corners[:, 1:] - corners[:, :1])
        sources.append(chosen[own].repeat(4, axis=0))
        weights.append((centers[own, None] + np.dstack([-steps.sum(axis=2), steps])).reshape(-1, 3))
    rows = sum(rows_of_canvas)
    cells = np.column_stack(np.divmod(np.arange(rows * _COLUMNS), _COLUMNS)[::-1])
    uvs = (cells[:, None] + _SQUARE) / (_COLUMNS, rows)
    return Probe(3 * _COLUMNS, 3 * rows, np.vstack(sources), np.vstack(weights), uvs.reshape(-1, 2))


def wrong_shares(result: Pixels, is_color: bool) -> Floats:
    """For each canvas, the share of the surface on which it would be visibly wrong."""
    squares = np.nan_to_num(result[..., :3]).reshape(-1, 3, _COLUMNS, 3, 3)
    filtered, truth = squares[:, ::2, :, ::2].mean(axis=(1, 3)), squares[:, 1, :, 1]
    if is_color:
        filtered, truth = color.perceived(filtered), color.perceived(truth)
    is_wrong = (np.abs(filtered - truth) / np.maximum(np.abs(truth), 1)).max(axis=2) > VISIBLE_ERROR
    coarse = is_wrong[:-_FINEST_ROWS].reshape(-1, _COARSE_ROWS * _COLUMNS).mean(axis=1)
    return np.append(coarse, is_wrong[-_FINEST_ROWS:].mean())
