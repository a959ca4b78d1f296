"""Cut faces along tile borders, all at once.

A face is cut as the triangles that it is drawn with, so its shape and texture stay exactly as they were.
Neighbors receive the new vertices on the edges that they share, so no cracks open.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..ndarrays import Floats, Ints, blend, next_in_loop, pair_keys, runs, starts_of
from .faces import face_bounds, per_corner


class CutLines(NamedTuple):
    """Parallel lines, lying where `values` is a whole number from `first` to `last`."""

    values: Floats  # Per corner.
    first: Floats  # Per face. A face with first > last is not cut.
    last: Floats
    slack: Floats  # Per face: this close to a line is on it.


@dataclass(frozen=True, eq=False)
class Cut:
    """The faces afterwards. Old faces and vertices keep their indices, and new ones follow."""

    starts: Ints
    corner_verts: Ints
    face_sources: Ints
    corner_sources: Ints  # (corners, 3) old corners, which `corner_weights` blends.
    corner_weights: Floats
    # The old corner along whose edge a corner's own edge runs, or -1 inside the old face; and how far along.
    edge_corners: Ints
    edge_progress: Floats

    def blend(self, values: Floats) -> Floats:
        """Per-corner values, (old corners, n), for the new corners."""
        return blend(values, self.corner_sources, self.corner_weights)


class _Polygons(NamedTuple):
    """Convex parts of triangles."""

    starts: Ints
    triangles: Ints  # Per polygon.
    verts: Ints
    weights: Floats  # Per corner, of the triangle's three.
    sides: Ints  # The side of the triangle that a corner's edge runs along, or -1.


def _snapped(values: Floats, slack: Floats) -> Floats:
    return np.where(np.abs(values - np.rint(values)) <= slack, np.rint(values), values)


def _lines_between(low: Floats, high: Floats, first: Floats, last: Floats) -> tuple[Floats, Ints]:
    """The first line strictly between low and high, and how many there are."""
    lowest = np.maximum(np.floor(low) + 1, first)
    return lowest, np.maximum(np.minimum(np.ceil(high) - 1, last) - lowest + 1, 0).astype(np.intp)


def lines_crossed(borders: CutLines, starts: Ints) -> Ints:
    low, high = face_bounds(_snapped(borders.values, per_corner(borders.slack, starts))[None], starts)
    return _lines_between(low[0], high[0], borders.first, borders.last)[1]


def cut_faces(
    starts: Ints, corner_verts: Ints, vertex_count: int, triangles: Ints, all_borders: Sequence[CutLines]
) -> Cut:
    """`triangles` holds three corners each, in the order of their faces."""
    following, face_of_corner = next_in_loop(starts), per_corner(np.arange(len(starts) - 1), starts)
    is_involved, is_crossed = np.zeros(len(starts) - 1, bool), np.zeros(len(corner_verts), bool)
    for borders in all_borders:
        is_involved |= lines_crossed(borders, starts) > 0
        values = _snapped(borders.values, borders.slack[face_of_corner])
        ends = np.minimum(values, values[following]), np.maximum(values, values[following])
        is_crossed |= _lines_between(*ends, borders.first[face_of_corner], borders.last[face_of_corner])[1] > 0
    edges = pair_keys(corner_verts, corner_verts[following])
    is_involved[face_of_corner[np.isin(edges, edges[is_crossed])]] = True

    triangles = triangles[is_involved[face_of_corner[triangles[:, 0]]]]
    count, faces = len(triangles), face_of_corner[triangles[:, 0]]
    polygons = _Polygons(
        np.arange(count + 1) * 3,
        np.arange(count),
        corner_verts[triangles].ravel().astype(np.intp),
        np.tile(np.eye(3), (count, 1)),
        np.tile(np.arange(3), count),
    )
    for borders in all_borders:
        owner = per_corner(polygons.triangles, polygons.starts)
        first, last, slack = (per_face[faces[owner]] for per_face in borders[1:])
        values = _snapped(np.einsum("ck,ck->c", borders.values[triangles].take(owner, 0), polygons.weights), slack)
        polygons, values, origins = _with_crossings(polygons, values, (first, last, slack), vertex_count)
        vertex_count = max(vertex_count, int(polygons.verts.max(initial=0)) + 1)
        polygons = _in_strips(polygons, values, first[origins], last[origins])
    return _assembled(starts, corner_verts, following, polygons, triangles, faces)


def _with_crossings(
    polygons: _Polygons, values: Floats, limits: tuple[Floats, Floats, Floats], vertex_count: int
) -> tuple[_Polygons, Floats, Ints]:
    """Add a corner wherever a line crosses an edge, in every polygon that has that edge."""
    following = next_in_loop(polygons.starts)
    ends, is_reversed = values[following], polygons.verts > polygons.verts[following]
    edges = pair_keys(polygons.verts, polygons.verts[following])
    lowest, counts = _lines_between(np.minimum(values, ends), np.maximum(values, ends), *limits[:2])
    asker, rank = runs(counts)
    line, span = lowest[asker] + rank, (ends - values)[asker]
    along = (line - values[asker]) / span
    along = np.where(is_reversed[asker], 1 - along, along)  # From the edge's lower vertex.

    order = np.lexsort((along, edges[asker]))
    asker, line, along, reach = asker[order], line[order], along[order], np.abs(span[order]) / limits[2][asker[order]]
    is_new = np.ones(len(asker), bool)
    # Neighbors compute one crossing with different rounding. Within half the slack, it is one vertex.
    is_new[1:] = (np.diff(edges[asker]) != 0) | (np.diff(along) * np.maximum(reach[1:], reach[:-1]) > 0.5)
    vertex_edges, vertex_along = edges[asker][is_new], np.append(along[is_new], [0.0])

    first_vertex = np.searchsorted(vertex_edges, edges)
    added = np.searchsorted(vertex_edges, edges, "right") - first_vertex
    origins, place = runs(added + 1)
    is_added, backwards = place > 0, is_reversed[origins]
    vertex = np.where(is_added, first_vertex[origins] + np.where(backwards, added[origins] - place, place - 1), -1)
    share = np.where(is_added & backwards, 1 - vertex_along[vertex], vertex_along[vertex])
    new_values = values[origins] + (ends - values)[origins] * share
    corner_starts, asked = starts_of(added + 1), np.cumsum(is_new) - 1 - first_vertex[asker]
    new_values[corner_starts[asker] + np.where(is_reversed[asker], added[asker] - asked, asked + 1)] = line
    changes = polygons.weights.take(following, 0) - polygons.weights
    weights = polygons.weights.take(origins, 0) + changes.take(origins, 0) * share[:, None]
    verts = np.where(is_added, vertex_count + vertex, polygons.verts[origins])
    grown = _Polygons(corner_starts[polygons.starts], polygons.triangles, verts, weights, polygons.sides[origins])
    return grown, new_values, origins


def _in_strips(polygons: _Polygons, values: Floats, first: Floats, last: Floats) -> _Polygons:
    """Every edge now lies between two lines. The edges of one strip, in their old order, make one polygon."""
    following = next_in_loop(polygons.starts)
    low, high = (per_corner(ends[0], polygons.starts) for ends in face_bounds(values[None], polygons.starts))
    lowest, counts = _lines_between(low, high, first, last)
    leaving = np.clip(np.floor((values + values[following]) / 2) - lowest + 1, 0, counts).astype(np.intp)
    arriving = np.empty_like(leaving)
    arriving[following] = leaving
    # A corner on a line also ends the strip that it arrives from, and the cut's own edge starts there.
    doubled = np.flatnonzero(arriving != leaving)
    corners = np.concatenate([np.arange(len(values)), doubled])
    strips = np.concatenate([leaving, arriving[doubled]])
    sides = np.concatenate([polygons.sides, np.full(len(doubled), -1)])
    owners = per_corner(np.arange(len(polygons.triangles)), polygons.starts)[corners]
    order = np.lexsort((corners, strips, owners))
    corners, owners = corners[order], owners[order]
    firsts = np.flatnonzero((np.diff(owners, prepend=-1) != 0) | (np.diff(strips[order], prepend=-1) != 0))
    starts, triangles = np.append(firsts, [len(corners)]), polygons.triangles[owners[firsts]]
    return _Polygons(starts, triangles, polygons.verts[corners], polygons.weights.take(corners, 0), sides[order])


def _assembled(
    starts: Ints, corner_verts: Ints, following: Ints, polygons: _Polygons, triangles: Ints, triangle_faces: Ints
) -> Cut:
    """A face's first part takes its place, and the other parts go to the end."""
    face_count, corner_count = len(starts) - 1, len(corner_verts)
    parents = triangle_faces[polygons.triangles]
    is_first = np.diff(parents, prepend=-1) != 0
    begins, counts = starts[:-1].astype(np.intp), np.diff(starts)
    part_begins, part_counts = polygons.starts[:-1] + corner_count, np.diff(polygons.starts)
    begins[parents[is_first]], counts[parents[is_first]] = part_begins[is_first], part_counts[is_first]
    begins, counts = np.append(begins, part_begins[~is_first]), np.append(counts, part_counts[~is_first])
    face, place = runs(counts)
    chosen = begins[face] + place  # Into the old corners followed by the polygons' corners.

    sources = triangles[per_corner(polygons.triangles, polygons.starts)]
    each, ahead = np.arange(len(sources)), (polygons.sides + 1) % 3
    side_starts = sources[each, polygons.sides]
    is_on_old_edge = (polygons.sides >= 0) & (following[side_starts] == sources[each, ahead])
    old = np.arange(corner_count)
    return Cut(
        starts_of(counts),
        np.append(corner_verts, polygons.verts)[chosen],
        np.append(np.arange(face_count), parents[~is_first]),
        np.vstack([np.repeat(old[:, None], 3, axis=1), sources]).take(chosen, 0),
        np.vstack([np.tile([1.0, 0, 0], (corner_count, 1)), polygons.weights]).take(chosen, 0),
        np.append(old, np.where(is_on_old_edge, side_starts, -1))[chosen],
        np.append(np.zeros(corner_count), polygons.weights[each, ahead])[chosen],
    )
