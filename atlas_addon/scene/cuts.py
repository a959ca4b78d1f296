"""Make cuts in a mesh, and take them out again. Hidden attributes remember what each face was."""

from typing import Any

import bmesh
import numpy as np

from ..core.arrays import Bools, Floats, Ints, components, next_in_loop, pair_keys, starts_of
from ..core.geometry.cutting import Cut
from ..core.geometry.faces import Selection, per_corner
from .compat import clear_custom_normals
from .faces import as_bmesh, rewrite_faces
from .mesh_arrays import corner_normals, face_starts, read_attribute, remove_attribute, write_attribute

_FACE = ".atlas_cut_face"  # Of a cut face's parts: its old index plus 1, and their corner count.
_PLACE = ".atlas_cut_place"  # Of a corner on the old outline: how far around it is, from 1. Otherwise 0.
_REST = ".atlas_cut_rest"  # Where each vertex was.
_IS_ADDED = ".atlas_cut_vertex"
_IS_SHARPENED = ".atlas_cut_sharp"  # Edges that setting normals made sharp.
_NORMALS_ADDED = ".atlas_cut_normals"  # Present if the mesh had no custom normals.
_CUT_ATTRIBUTES = (_FACE, _PLACE, _REST, _IS_ADDED, _IS_SHARPENED, _NORMALS_ADDED)


def _sharp_edges(mesh: Any) -> Bools:
    flags = read_attribute(mesh, "sharp_edge")
    return np.zeros(len(mesh.edges), bool) if flags is None else flags


def make_cuts(mesh: Any, cut: Cut) -> None:
    old_starts, vertex_count, had_normals = face_starts(mesh), len(mesh.vertices), mesh.has_custom_normals
    normals = rewrite_faces(mesh, cut)
    sources = cut.face_sources
    corner_counts = np.bincount(sources, np.diff(cut.starts)).astype(np.intp)
    has_changed = corner_counts != np.diff(old_starts)
    tags = np.column_stack([sources + 1, corner_counts[sources]]) * has_changed[sources, None]
    write_attribute(mesh, _FACE, tags, "INT32_2D", "FACE")
    places = 1 + cut.edge_corners - per_corner(old_starts[sources], cut.starts) + cut.edge_progress
    write_attribute(mesh, _PLACE, np.where(cut.edge_corners >= 0, places, 0), "FLOAT", "CORNER")
    note_rest_positions(mesh)
    write_attribute(mesh, _IS_ADDED, np.arange(len(mesh.vertices)) >= vertex_count, "BOOLEAN", "POINT")
    if had_normals:
        clear_custom_normals(mesh)
    # New vertices would get normals of their own, and the shading would show where the cuts run.
    if had_normals or np.abs(corner_normals(mesh) - normals).max() > 0.01:
        was_sharp = _sharp_edges(mesh)
        _set_normals(mesh, normals)
        write_attribute(mesh, _IS_SHARPENED, _sharp_edges(mesh) & ~was_sharp, "BOOLEAN", "EDGE")
        if not had_normals:
            mesh.attributes.new(_NORMALS_ADDED, "BOOLEAN", "FACE")


def is_cut(mesh: Any) -> bool:
    return _FACE in mesh.attributes


def note_rest_positions(mesh: Any) -> None:
    if is_cut(mesh):
        write_attribute(mesh, _REST, read_attribute(mesh, "position"), "FLOAT_VECTOR", "POINT")


def _set_normals(mesh: Any, normals: Floats) -> None:
    mesh.normals_split_custom_set(normals.tolist())


def remove_cuts(mesh: Any) -> int:
    """Rejoin the cut faces that are as they were left. Returns how many stay cut."""
    tags = read_attribute(mesh, _FACE)
    if tags is None:
        return 0
    starts, verts = face_starts(mesh), read_attribute(mesh, ".corner_vert")
    group, is_intact = _intact_groups(mesh, tags, starts, verts)
    staying = len(np.unique(group[(tags[:, 0] > 0) & ~is_intact]))
    keeps_normals = mesh.has_custom_normals and (staying or _NORMALS_ADDED not in mesh.attributes)
    if is_intact.any():
        rejoined, face_count, corner_count = _rejoined(mesh, starts, verts, group, is_intact)
        normals = rewrite_faces(mesh, rejoined)[:corner_count]
        with as_bmesh(mesh) as editable:
            editable.faces.ensure_lookup_table()
            bmesh.ops.delete(editable, geom=editable.faces[face_count:], context="FACES")
    else:
        normals = corner_normals(mesh)
    if mesh.has_custom_normals:
        clear_custom_normals(mesh)
        if (sharpened := read_attribute(mesh, _IS_SHARPENED)) is not None and sharpened.any():
            write_attribute(mesh, "sharp_edge", _sharp_edges(mesh) & ~sharpened, "BOOLEAN", "EDGE")
    if keeps_normals:
        _set_normals(mesh, normals)
    for name in _CUT_ATTRIBUTES:
        remove_attribute(mesh, name)
    return staying


def _intact_groups(mesh: Any, tags: Ints, starts: Ints, verts: Ints) -> tuple[Ints, Bools]:
    """Which old face each face is a part of, and whether that face can be put together again."""
    face_of_corner = per_corner(np.arange(len(tags)), starts)
    # Parts must also touch, since duplicating or joining meshes repeats the numbers.
    edges, owners = pair_keys(verts, verts[next_in_loop(starts)]), tags[face_of_corner, 0]
    order = np.lexsort((edges, owners))
    touches = (np.diff(edges[order]) == 0) & (np.diff(owners[order]) == 0) & (owners[order][1:] > 0)
    group = components(len(tags), face_of_corner[order][:-1][touches], face_of_corner[order][1:][touches])

    has_moved = np.abs(read_attribute(mesh, "position") - read_attribute(mesh, _REST)).max(axis=1) > 0
    slots = read_attribute(mesh, "material_index")
    is_edited = np.logical_or.reduceat(has_moved[verts], starts[:-1])
    is_edited |= np.bincount(group, np.diff(starts))[group] != tags[:, 1]
    if slots is not None:
        is_edited |= slots != slots[np.unique(group, return_index=True)[1]][group]
    return group, (tags[:, 0] > 0) & (np.bincount(group, is_edited)[group] == 0)


def _rejoined(mesh: Any, starts: Ints, verts: Ints, group: Ints, is_intact: Bools) -> tuple[Cut, int, int]:
    """The restored faces, followed by the parts that they replace. Also the restored faces' and corners' numbers."""
    face_of_corner = per_corner(np.arange(len(group)), starts)
    in_intact, places = is_intact[face_of_corner], read_attribute(mesh, _PLACE)
    is_needed = ~read_attribute(mesh, _IS_ADDED)
    is_needed[verts[~in_intact]] = True  # A neighbor that stays cut still uses it.
    leaders = np.where(is_intact, np.unique(group, return_index=True)[1][group], np.arange(len(group)))
    corners = np.flatnonzero(~in_intact | ((places > 0) & is_needed[verts]))
    owners = leaders[face_of_corner[corners]]
    corners = corners[np.lexsort((np.where(in_intact[corners], places[corners], 0), owners))]
    faces, counts = np.unique(owners, return_counts=True)

    parts = np.flatnonzero(is_intact)
    part_corners = np.arange(len(verts))[Selection.of(starts, parts).corners]
    sources = np.append(corners, part_corners)
    cut = Cut(
        starts_of(np.append(counts, np.diff(starts)[parts])),
        verts[sources],
        np.append(faces, parts),
        sources[:, None],
        np.ones((len(sources), 1)),
        sources,
        np.zeros(len(sources)),
    )
    return cut, len(faces), len(corners)
