"""Find the cut faces that can be put together again without losing anything, and put them together.

That is so if all that the parts hold is what the whole face would give them by interpolation. Moving, turning or
scaling the mesh keeps it so. Paint, an unwrap or sculpting on the parts does not.
"""

from typing import Any, NamedTuple

import numpy as np

from ..ndarrays import Bools, Floats, Ints, blend, components, next_in_loop, pair_keys, runs, starts_of
from .cutting import Cut
from .faces import Selection, area_vectors, per_corner

# Of the range that a value has across a triangle: half a millimeter in ten meters.
_UNNOTICED_SHARE = 5e-5
_FLOAT32_ROUNDING = 1e-6  # Of a value's size, after a few transforms.


class Marks(NamedTuple):
    """What cutting has left on a mesh."""

    tags: Ints  # (faces, 2): of a part, its old face plus 1 and the corner count of all that face's parts.
    places: Floats  # Of a corner on the old outline: how far around it is, from 1. Otherwise 0.
    is_added: Bools  # Per vertex.
    rest: Floats  # Where each vertex was.


class Rejoined(NamedTuple):
    cut: Cut  # The restored faces, followed by the parts that they replace.
    face_count: int
    corner_count: int
    split_count: int  # Of the faces that came back as triangles.


class CutFaces:
    """The parts of a mesh's cut faces, in a group for each old face. An uncut face is a group of its own."""

    def __init__(self, starts: Ints, verts: Ints, marks: Marks) -> None:
        self._starts, self._verts, self._marks = starts, verts, marks
        tags, places, is_added, _ = marks
        self._face_of_corner = faces = per_corner(np.arange(len(tags)), starts)
        # Parts must also touch, since duplicating or joining meshes repeats the numbers.
        edges, owners = pair_keys(verts, verts[next_in_loop(starts)]), tags[faces, 0]
        order = np.lexsort((edges, owners))
        touches = (np.diff(edges[order]) == 0) & (np.diff(owners[order]) == 0) & (owners[order][1:] > 0)
        self.inner_corners = order[1:][touches]  # One for each edge that runs inside an old face.
        self._group = components(len(tags), faces[order[:-1][touches]], faces[self.inner_corners])
        self._leaders = np.unique(self._group, return_index=True)[1]
        self._is_cut = tags[self._leaders, 0] > 0

        old = np.flatnonzero((owners > 0) & (places > 0) & ~is_added[verts])
        counts = np.bincount(self._group[faces[old]], minlength=len(self._leaders))
        corner_counts = np.bincount(self._group, np.diff(starts))
        self._is_intact = self._is_cut & (corner_counts == tags[self._leaders, 1]) & (counts >= 3)
        self.corners = np.flatnonzero(self._is_intact[self._group[faces]])
        old = old[self._is_intact[self._group[faces[old]]]]
        self.old_corners = old[np.lexsort((places[old], self._group[faces[old]]))]
        self.old_starts = starts_of(counts * self._is_intact)  # By group.
        self._groups = self._group[faces[self.corners]]

    @property
    def is_intact(self) -> Bools:
        """Per face."""
        return np.asarray(self._is_intact[self._group])

    @property
    def staying_count(self) -> int:
        return int(np.count_nonzero(self._is_cut & ~self._is_intact))

    def set_blends(self, old_places: Ints, weights: Floats) -> None:
        """For each of `corners`, three corners of its old face, counted from 0, and their shares in it."""
        first, counts = self.old_starts[self._groups, None], np.diff(self.old_starts)[self._groups, None]
        self._sources, self._weights = self.old_corners[first + old_places.clip(0, counts - 1)], weights
        rest = self._marks.rest[self._verts].astype(np.float64)
        triangles = rest[self._sources]
        size = np.maximum(np.ptp(triangles, axis=1).max(axis=1), 1e-30)
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        height = np.maximum(np.linalg.norm(normals, axis=1) / size, 1e-30)
        self._slack = _UNNOTICED_SHARE + _FLOAT32_ROUNDING * np.abs(triangles).max(axis=(1, 2)) / height
        part_normals = area_vectors(rest, self._starts)[self._face_of_corner[self.corners]]
        is_flipped = (normals * part_normals).sum(axis=1) < -self._slack * size**4
        self._is_intact[self._groups[is_flipped]] = False

    def blends_by_position(self, triangles: Ints) -> tuple[Ints, Floats]:
        """For `set_blends`, where none were stored. `triangles` indexes `old_corners`, face by face."""
        rest = self._marks.rest[self._verts].astype(np.float64)
        points = rest[self.old_corners[triangles]]
        parts, part_of_corner = np.unique(self._face_of_corner[self.corners], return_inverse=True)
        centers = (np.add.reduceat(rest, self._starts[:-1]) / np.diff(self._starts)[:, None])[parts]
        firsts = np.searchsorted(np.searchsorted(self.old_starts, triangles[:, 0], "right") - 1, self._group[parts])
        part, rank = runs(np.diff(self.old_starts)[self._group[parts]] - 2)
        candidates = firsts[part] + rank
        inside = _barycentric(points[candidates], centers[part])
        misses = np.linalg.norm((points[candidates] * inside[..., None]).sum(axis=1) - centers[part], axis=1)
        best = candidates[np.lexsort((misses, part))[rank == 0]][part_of_corner]
        return triangles[best] - self.old_starts[self._groups, None], _barycentric(points[best], rest[self.corners])

    def check_corners(self, values: Any, step: float = 0.0) -> None:
        """`step` is the most that storing a value can have changed it."""
        values = values.reshape(len(values), -1)
        own, sources = values[self.corners], values[self._sources]
        if values.dtype.kind == "f":
            with np.errstate(invalid="ignore"):  # A UV map that nothing reads may hold anything.
                allowed = self._slack * np.ptp(sources, axis=1).max(axis=1) + step
                allowed += _FLOAT32_ROUNDING * np.abs(sources).max(axis=(1, 2))
                is_edited = np.abs(own - blend(values, self._sources, self._weights)).max(axis=1) > allowed
        else:
            is_edited = ~(sources == own[:, None]).all(axis=2).any(axis=1)
        self._is_intact[self._groups[is_edited]] = False

    def check_vertices(self, values: Any, step: float = 0.0) -> None:
        self.check_corners(values[self._verts], step)

    def check_faces(self, values: Any) -> None:
        values = values.reshape(len(values), -1)
        self._is_intact[self._group[(values != values[self._leaders[self._group]]).any(axis=1)]] = False

    def check_inner_edges(self, values: Any) -> None:
        """`values` are those of the edges of `inner_corners`. Cutting left them blank."""
        is_marked = values.astype(bool).any(axis=tuple(range(1, values.ndim)))
        self._is_intact[self._group[self._face_of_corner[self.inner_corners[is_marked]]]] = False

    def rejoined(self) -> Rejoined:
        """A face that needs some added vertices for a neighbor that stays cut comes back as its triangles.

        Blender would draw the whole face with other triangles once it has more corners, and its shape would change.
        """
        starts, verts, faces, places = self._starts, self._verts, self._face_of_corner, self._marks.places
        in_intact, is_needed = self.is_intact[faces], np.zeros_like(self._marks.is_added)
        is_needed[verts[~in_intact]] = True
        extra = np.flatnonzero(in_intact & (places > 0) & (is_needed & self._marks.is_added)[verts])
        is_split = np.zeros_like(self._is_intact)
        is_split[self._group[faces[extra]]] = True

        old = self.old_corners[(self._is_intact & ~is_split)[self._group[faces[self.old_corners]]]]
        in_split = is_split[self._groups]
        sources = self._sources[in_split]
        ordered = np.take_along_axis(sources, places[sources].argsort(axis=1), axis=1)
        triangles, first, triangle_of_corner = np.unique(ordered, axis=0, return_index=True, return_inverse=True)
        leaders, owner_of_face = faces[self.corners[in_split][first]], np.zeros(len(starts) - 1, np.intp)
        owner_of_face[faces[self.corners[in_split]]] = leaders[triangle_of_corner.ravel()]
        steps = np.rint(places[np.roll(triangles, -1, axis=1)] - places[triangles])
        is_diagonal = steps % np.diff(self.old_starts)[self._group[leaders], None] != 1

        staying = np.flatnonzero(~in_intact)
        corners = np.concatenate([staying, old, extra, triangles.ravel()])
        edges = np.concatenate([staying, old, extra, np.where(is_diagonal, -1, triangles).ravel()])
        whole = self._leaders[self._group[faces[old]]]
        owners = np.concatenate([faces[staying], whole, owner_of_face[faces[extra]], leaders.repeat(3)])
        order = np.lexsort((places[corners] * in_intact[corners], owners))
        return self._with_parts(corners[order], edges[order], owners, int(np.count_nonzero(is_split)))

    def _with_parts(self, corners: Ints, edges: Ints, owners: Ints, split_count: int) -> Rejoined:
        starts, parts = self._starts, np.flatnonzero(self.is_intact)
        faces, counts = np.unique(owners, return_counts=True)
        part_corners = np.arange(starts[-1])[Selection.of(starts, parts).corners]
        sources = np.append(corners, part_corners)
        cut = Cut(
            starts_of(np.append(counts, np.diff(starts)[parts])),
            self._verts[sources],
            np.append(faces, parts),
            sources[:, None],
            np.ones((len(sources), 1)),
            np.append(edges, part_corners),
            np.zeros(len(sources)),
        )
        return Rejoined(cut, len(faces), len(corners), split_count)


def _barycentric(triangles: Floats, points: Floats) -> Floats:
    """Of a place in each triangle that is near its point."""
    sides = (triangles[:, 1:] - triangles[:, :1]).transpose(0, 2, 1)
    shares = (np.linalg.pinv(sides) @ (points - triangles[:, 0])[..., None])[..., 0]
    weights = np.column_stack([1 - shares.sum(axis=1), shares]).clip(0)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
