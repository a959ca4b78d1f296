"""Faces as flat arrays. Face i owns corners starts[i] to starts[i + 1], and UVs are (2, corners)."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from ..ndarrays import Floats, Ints, components, next_in_loop, runs, starts_of


class Selection(NamedTuple):
    """Some faces of a mesh."""

    faces: Ints | slice
    corners: Ints | slice
    starts: Ints  # Into the selected corners.

    @staticmethod
    def whole(starts: Ints) -> "Selection":
        return Selection(slice(None), slice(None), starts)

    @staticmethod
    def of(starts: Ints, faces: Ints) -> "Selection":
        if len(faces) == len(starts) - 1:
            return Selection.whole(starts)
        counts = starts[faces + 1] - starts[faces]
        own_starts = starts_of(counts)
        return Selection(
            faces, np.repeat(starts[faces] - own_starts[:-1], counts) + np.arange(own_starts[-1]), own_starts
        )

    @property
    def face_count(self) -> int:
        return len(self.starts) - 1

    def face_indices(self) -> Ints:
        return np.arange(self.face_count) if isinstance(self.faces, slice) else self.faces


def triangle_count(starts: Ints) -> int:
    return int(starts[-1]) - 2 * (len(starts) - 1)


def per_corner(values: np.ndarray, starts: Ints) -> np.ndarray:  # type: ignore[type-arg]
    return np.repeat(values, np.diff(starts), axis=-1)


def face_bounds(points: Floats, starts: Ints) -> tuple[Floats, Floats]:
    sides, rest = divmod(points.shape[1], max(len(starts) - 1, 1))
    if not rest and sides in (3, 4) and (np.diff(starts) == sides).all():  # Several times faster than `reduceat`.
        corners = [points[:, corner::sides] for corner in range(sides)]
        return reduce(np.minimum, corners), reduce(np.maximum, corners)
    return np.minimum.reduceat(points, starts[:-1], axis=1), np.maximum.reduceat(points, starts[:-1], axis=1)


def area_vectors(positions: Floats, starts: Ints) -> Floats:
    """Each face's normal times its area, from (corners, 3) positions."""
    local = positions - np.repeat(positions[starts[:-1]], np.diff(starts), axis=0)
    vectors: Floats = np.add.reduceat(np.cross(local, local[next_in_loop(starts)]), starts[:-1]) / 2
    return vectors


def flat_areas(points: Floats, starts: Ints) -> Floats:
    x, y = points - per_corner(points[:, starts[:-1]], starts)
    following = next_in_loop(starts)
    areas: Floats = np.abs(np.add.reduceat(x * y[following] - y * x[following], starts[:-1])) / 2
    return areas


def linked_faces(corner_keys: Ints, starts: Ints) -> Ints:
    """Label faces so that those with an equal key at some corner share a label."""
    order = np.argsort(corner_keys)
    faces = per_corner(np.arange(len(starts) - 1), starts)[order]
    is_same = np.diff(corner_keys[order]) == 0
    return components(len(starts) - 1, faces[:-1][is_same], faces[1:][is_same])


def uv_islands(points: Floats, corner_verts: Ints, starts: Ints) -> Ints:
    """Faces that share a vertex at the same place, to 1/64 texel, are one island."""
    x, y = np.rint(points * 64).astype(np.int64)
    # A wrapping hash. A collision would only keep two islands together.
    return linked_faces((corner_verts * np.int64(0x1E3779B97F4A7C15) + x) * np.int64(0x2545F4914F6CDD1D) + y, starts)


def overlapping_triangles(points: Floats, triangles: Ints, samples_across: int = 256) -> Ints:
    """The triangles that cover a sample point which another one covers too."""
    low = points.min(axis=1, keepdims=True)
    # Shifted by odd amounts, so that sample points miss the edges that neighbors share.
    grid = (points - low) * (samples_across / max((points - low).max(), 1e-20)) + [[0.3819], [0.2763]]
    corners = grid[:, triangles]
    first, last = np.ceil(corners.min(axis=2)).astype(np.intp), np.floor(corners.max(axis=2)).astype(np.intp)
    columns, rows = last - first + 1
    # More tests would take seconds, and under 8 samples across would miss whole islands.
    if (columns * rows).sum() > 4_000_000 and samples_across > 8:
        return overlapping_triangles(points, triangles, samples_across // 2)
    triangle, place = runs(columns * rows)
    x, y = first[0, triangle] + place % columns[triangle], first[1, triangle] + place // columns[triangle]
    dx, dy = ([corners[axis, :, corner][triangle] - at for corner in range(3)] for axis, at in enumerate((x, y)))
    a, b, c = (dx[corner - 1] * dy[corner] - dy[corner - 1] * dx[corner] for corner in range(3))
    is_inside = ((a > 0) & (b > 0) & (c > 0)) | ((a < 0) & (b < 0) & (c < 0))
    sample = (x * (samples_across + 2) + y)[is_inside]
    covering: Ints = np.unique(triangle[is_inside][np.bincount(sample)[sample] > 1])
    return covering
