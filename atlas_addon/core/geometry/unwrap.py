"""Give faces UVs of their own, for patterns that their present UVs cannot hold."""

import math

import numpy as np

from ..errors import CannotMergeError
from ..layout.pages import PageRules, paginate
from ..ndarrays import Floats, Ints, group_bounds, next_in_loop, pair_keys
from ..options import MAX_PAGE_SIDE
from .faces import area_vectors, face_bounds, linked_faces, overlapping_triangles, per_corner

_MARGIN_PX = 2  # Filtering reads one texel past an island, and two at the next mip.
_LEAST_SIDE_PX = 2  # Thinner islands would miss every texel center.
MAX_ISLANDS = 30_000  # Their margins alone would fill a canvas of 1000 pixels.


class Unwrap:
    """Connected faces that look along the same axis are projected along it, as one island."""

    def __init__(self, positions: Floats, corner_verts: Ints, starts: Ints, triangles: Ints) -> None:
        """`positions` is (corners, 3), in meters."""
        self._starts = starts
        normals = area_vectors(positions, starts)
        axis = np.abs(normals).argmax(axis=1)
        is_backward = normals[np.arange(len(axis)), axis] < 0
        each, corner_axis = np.arange(len(positions)), per_corner(axis, starts)
        across = positions[each, (corner_axis + 1) % 3] * per_corner(np.where(is_backward, -1, 1), starts)
        self._flat = np.stack([across, positions[each, (corner_axis + 2) % 3]]).astype(np.float64)
        edges = pair_keys(corner_verts, corner_verts[next_in_loop(starts)])
        self._set_islands(linked_faces(edges * 6 + per_corner(axis * 2 + is_backward, starts), starts))

        # A spiral covers itself, however it is projected.
        covering = overlapping_triangles(self.laid_out(self.density_for(1000))[0], triangles, 512)
        is_folded = np.isin(self._island, per_corner(self._island, starts)[triangles[covering, 0]])
        if is_folded.any():
            apart = np.where(is_folded, -1 - np.arange(len(is_folded)), self._island)
            self._set_islands(np.unique(apart, return_inverse=True)[1])

    def _set_islands(self, island: Ints) -> None:
        least, greatest = group_bounds(np.vstack(face_bounds(self._flat, self._starts)), island)
        self._island, self._low, self._extent = island, least[:2], greatest[2:] - least[:2]
        if self._low.shape[1] > MAX_ISLANDS:
            reason = f"Baking it needs an unwrap of more than {MAX_ISLANDS:,} islands"
            raise CannotMergeError(reason, "Give it UVs that do not overlap")

    def density_for(self, side_px: int) -> float:
        """Texels per meter at which the islands about fill a square of this side."""
        width, height = self._extent
        border = 2 * _MARGIN_PX + 1
        a, b = float((width * height).sum()) + 1e-20, float((width + height).sum()) * border
        # Shelves fill about 80%. Where margins would take it all, the canvas grows to leave the islands a tenth.
        room = max(0.8 * side_px**2 - len(width) * border**2, 0.1 * side_px**2)
        by_area = 2 * room / (b + math.sqrt(b * b + 4 * a * room))
        return min(by_area, 2 * side_px / max(float(self._extent.max()), 1e-20))

    def laid_out(self, density: float) -> tuple[Floats, tuple[int, int]]:
        """UVs within 0..1, and the size in texels of the canvas that they are on."""
        inner = np.maximum(np.ceil(self._extent * density), _LEAST_SIDE_PX)
        rules = PageRules(MAX_PAGE_SIDE, MAX_PAGE_SIDE, "TIGHT", "SHELF")
        sizes = [(int(w), int(h)) for w, h in (inner + 2 * _MARGIN_PX).T.tolist()]
        pages = paginate(sizes, rules) if inner.max() + 2 * _MARGIN_PX <= MAX_PAGE_SIDE else []
        if len(pages) != 1:
            raise CannotMergeError(f"Baking it needs more than {MAX_PAGE_SIDE} pixels a side", "Lower bake_density")
        page, island = pages[0], per_corner(self._island, self._starts)
        spots = np.array([page.spots[index] for index in range(len(sizes))]).T + _MARGIN_PX
        points = (self._flat - self._low[:, island]) * (inner / np.maximum(self._extent, 1e-20))[:, island]
        return (points + spots[:, island]) / [[page.width], [page.height]], (page.width, page.height)
