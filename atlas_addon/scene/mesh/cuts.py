"""Make cuts in a mesh, and take them out again. Hidden attributes remember what each face was."""

from collections.abc import Iterator
from itertools import pairwise

import bmesh
import numpy as np
from bpy.types import Mesh

from ...core.geometry.cutting import Cut
from ...core.geometry.faces import per_corner
from ...core.geometry.rejoining import CutFaces, Marks
from ...core.ndarrays import Bools, Floats, Ints
from ..compat import blender, clear_custom_normals
from .faces import as_bmesh, rewrite_faces
from .mesh_arrays import can_be_read, corner_normals, face_starts, fetch, read_attribute, write_attribute

# The fields of Marks.
_FACE, _PLACE, _IS_ADDED, _REST = ".atlas_cut_face", ".atlas_cut_place", ".atlas_cut_vertex", ".atlas_cut_rest"
_OLD_CORNERS, _WEIGHTS = ".atlas_cut_corners", ".atlas_cut_weights"  # What each corner was blended from.
_IS_SHARPENED = ".atlas_cut_sharp"  # Edges that setting normals made sharp.
_NORMALS_ADDED = ".atlas_cut_normals"  # Present if the mesh had no custom normals.
_NORMAL_ATTRIBUTES = ("custom_normal", "sharp_edge")  # Cutting sets these itself.
_HIDDEN_WORK = (".uv_seam", ".atlas_slot")  # Other hidden attributes hold structure and selections.
_BYTE_STEP = 0.01  # The widest step between sRGB bytes, in linear light.


def _sharp_edges(mesh: Mesh) -> Bools:
    flags = read_attribute(mesh, "sharp_edge")
    return np.zeros(len(mesh.edges), bool) if flags is None else flags


def make_cuts(mesh: Mesh, cut: Cut) -> None:
    old_starts, vertex_count, had_normals = face_starts(mesh), len(mesh.vertices), mesh.has_custom_normals
    normals = rewrite_faces(mesh, cut)
    sources = cut.face_sources
    corner_counts = np.bincount(sources, np.diff(cut.starts)).astype(np.intp)
    has_changed = corner_counts != np.diff(old_starts)
    tags = np.column_stack([sources + 1, corner_counts[sources]]) * has_changed[sources, None]
    write_attribute(mesh, _FACE, tags, "INT32_2D", "FACE")
    first_corners = per_corner(old_starts[sources], cut.starts)
    places = 1 + cut.edge_corners - first_corners + cut.edge_progress
    write_attribute(mesh, _PLACE, np.where(cut.edge_corners >= 0, places, 0), "FLOAT", "CORNER")
    write_attribute(mesh, _OLD_CORNERS, cut.corner_sources - first_corners[:, None], "FLOAT_VECTOR", "CORNER")
    write_attribute(mesh, _WEIGHTS, cut.corner_weights, "FLOAT_VECTOR", "CORNER")
    write_attribute(mesh, _REST, read_attribute(mesh, "position"), "FLOAT_VECTOR", "POINT")
    write_attribute(mesh, _IS_ADDED, np.arange(len(mesh.vertices)) >= vertex_count, "BOOLEAN", "POINT")
    if had_normals:
        clear_custom_normals(mesh)
    # New vertices would get normals of their own, and the shading would show where the cuts run.
    # A change of 0.01 is about one step of a normal map.
    if had_normals or np.abs(corner_normals(mesh) - normals).max() > 0.01:
        was_sharp = _sharp_edges(mesh)
        mesh.normals_split_custom_set(normals.tolist())
        write_attribute(mesh, _IS_SHARPENED, _sharp_edges(mesh) & ~was_sharp, "BOOLEAN", "EDGE")
        if not had_normals:
            mesh.attributes.new(_NORMALS_ADDED, "BOOLEAN", "FACE")


def is_cut(mesh: Mesh) -> bool:
    return _FACE in mesh.attributes


def remove_cuts(mesh: Mesh) -> int:
    """Rejoin the cut faces that hold no work of their own. Returns how many stay cut."""
    if not is_cut(mesh) or not mesh.polygons:
        return 0
    faces, split_count = _checked_faces(mesh), 0
    keeps_normals = mesh.has_custom_normals and (faces.staying_count or _NORMALS_ADDED not in mesh.attributes)
    if faces.is_intact.any():
        write_attribute(mesh, _FACE, read_attribute(mesh, _FACE) * ~faces.is_intact[:, None])
        cut, face_count, corner_count, split_count = faces.rejoined()
        normals = rewrite_faces(mesh, cut)[:corner_count]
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
        mesh.normals_split_custom_set(normals.tolist())
    return faces.staying_count + split_count


def _checked_faces(mesh: Mesh) -> CutFaces:
    verts = read_attribute(mesh, ".corner_vert")
    marks = Marks(*(read_attribute(mesh, name) for name in (_FACE, _PLACE, _IS_ADDED, _REST)))
    faces = CutFaces(face_starts(mesh), verts, marks)
    if not len(faces.corners):
        return faces
    weights = read_attribute(mesh, _WEIGHTS)
    if weights is not None and weights[faces.corners].any(axis=1).all():
        faces.set_blends(read_attribute(mesh, _OLD_CORNERS)[faces.corners].astype(np.intp), weights[faces.corners])
    else:  # Record version 1 stored no blends.
        faces.set_blends(*faces.blends_by_position(_triangles(marks.rest[verts[faces.old_corners]], faces.old_starts)))
    for name, attribute in mesh.attributes.items():
        if can_be_read(attribute) and name not in _NORMAL_ATTRIBUTES and (name[:1] != "." or name in _HIDDEN_WORK):
            _check_attribute(mesh, name, faces)
    for block in mesh.shape_keys.key_blocks if mesh.shape_keys else ():
        faces.check_vertices(fetch(block.data, "co", np.float32, 3))
    for group_weights in _vertex_weights(mesh, np.unique(verts[faces.corners])):
        faces.check_vertices(group_weights)
    return faces


def _check_attribute(mesh: Mesh, name: str, faces: CutFaces) -> None:
    values, attribute = read_attribute(mesh, name), mesh.attributes[name]
    if attribute.domain == "FACE":
        faces.check_faces(values)
    elif attribute.domain == "EDGE":
        faces.check_inner_edges(values[read_attribute(mesh, ".corner_edge")[faces.inner_corners]])
    else:
        check = faces.check_vertices if attribute.domain == "POINT" else faces.check_corners
        check(values, _BYTE_STEP if attribute.data_type == "BYTE_COLOR" else 0.0)


def _vertex_weights(mesh: Mesh, wanted: Ints) -> Iterator[Floats]:
    """Each vertex group's weights at the wanted vertices. They have no bulk access."""
    by_group: dict[int, dict[int, float]] = {}
    editable = bmesh.new()
    editable.from_mesh(mesh)
    editable.verts.ensure_lookup_table()
    for vertex in wanted.tolist() if (layer := editable.verts.layers.deform.active) else ():
        for group, weight in editable.verts[vertex][layer].items():
            by_group.setdefault(group, {})[vertex] = weight
    editable.free()
    for own in by_group.values():
        weights = np.zeros(len(mesh.vertices), np.float32)
        weights[list(own)] = list(own.values())
        yield weights


def _triangles(points: Floats, starts: Ints) -> Ints:
    """As Blender draws the faces that have these corners."""
    mesh, starts = blender.data.meshes.new("Atlas scratch"), np.unique(starts)
    mesh.from_pydata(points.tolist(), [], [range(first, end) for first, end in pairwise(starts.tolist())])
    triangles: Ints = fetch(mesh.loop_triangles, "loops", np.int32, 3)
    blender.data.meshes.remove(mesh)
    return triangles
