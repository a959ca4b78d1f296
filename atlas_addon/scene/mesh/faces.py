"""Replace a mesh's faces in place, carrying every attribute, shape key and weight along."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import bmesh
import numpy as np
from bpy.types import Mesh

from ...core.geometry.cutting import Cut
from ...core.ndarrays import Floats, Ints, blend, next_in_loop, pair_keys, unit_vectors
from .mesh_arrays import can_be_read, corner_normals, read_attribute, shape_keys, shape_points, write_attribute

_STRUCTURE = (".corner_vert", ".corner_edge", ".edge_verts", "custom_normal")


@contextmanager
def as_bmesh(mesh: Mesh, source: Mesh | None = None) -> Iterator[Any]:
    """Edit through BMesh, starting from `source` if one is given."""
    editable = bmesh.new()
    try:
        editable.from_mesh(source or mesh)
        yield editable
        editable.to_mesh(mesh)
    finally:
        editable.free()


def _mixed(values: Any, sources: Ints, weights: Floats) -> Any:
    """Floats are blended. Whole numbers and flags come from the nearest source."""
    if values.dtype.kind == "f":
        return blend(values, sources, weights).astype(values.dtype)
    return values.take(sources[np.arange(len(sources)), weights.argmax(axis=1)], 0)


def rewrite_faces(mesh: Mesh, cut: Cut) -> Floats:
    """Vertices may only grow in number. Returns the old normals at the new corners."""
    normals = _mixed(corner_normals(mesh), cut.corner_sources, cut.corner_weights)
    old_verts, old_edges = read_attribute(mesh, ".corner_vert"), read_attribute(mesh, ".corner_edge")
    edge_verts = read_attribute(mesh, ".edge_verts")
    carried = (own for own in mesh.attributes if can_be_read(own) and own.name not in _STRUCTURE)
    attributes = [(own.name, own.data_type, own.domain) for own in carried]
    old_values = {name: read_attribute(mesh, name) for name, _, _ in attributes}

    new_corners = np.flatnonzero(cut.corner_verts >= len(mesh.vertices))
    new_corners = new_corners[np.unique(cut.corner_verts[new_corners], return_index=True)[1]]
    vertex_sources, vertex_weights = old_verts[cut.corner_sources[new_corners]], cut.corner_weights[new_corners]
    edge_verts, corner_edges, edge_sources = _edges(cut, edge_verts, old_edges)

    _keep_only_vertices(mesh, vertex_sources, vertex_weights)
    mesh.edges.add(len(edge_verts))
    mesh.loops.add(len(cut.corner_verts))
    mesh.polygons.add(len(cut.face_sources))
    mesh.polygons.foreach_set("loop_start", cut.starts[:-1].astype(np.int32))
    for name, values in zip(_STRUCTURE, (cut.corner_verts, corner_edges, edge_verts)):
        write_attribute(mesh, name, values)
    for name, data_type, domain in attributes:
        values = old_values[name]
        if domain == "POINT":
            values = np.concatenate([values, _mixed(values, vertex_sources, vertex_weights)])
        elif domain == "EDGE":
            values = np.concatenate([values, np.zeros_like(values[:1])])[edge_sources]
        else:
            values = (
                values[cut.face_sources] if domain == "FACE" else _mixed(values, cut.corner_sources, cut.corner_weights)
            )
        # BMesh drops built-in layers that are all zero, and they need not come back.
        if name in mesh.attributes or values.any():
            write_attribute(mesh, name, values, data_type, domain)
    mesh.update()
    return unit_vectors(normals)


def _edges(cut: Cut, edge_verts: Ints, old_corner_edges: Ints) -> tuple[Ints, Ints, Ints]:
    """The new edge list, each corner's edge, and each edge's source or -1. A split edge lives on as its first part."""
    ends = np.column_stack([cut.corner_verts, cut.corner_verts[next_in_loop(cut.starts)]])
    keys, first_corner, edge_of_corner = np.unique(pair_keys(*ends.T), return_index=True, return_inverse=True)
    old_keys = pair_keys(*edge_verts.T)
    order = np.argsort(old_keys)
    indices = order[np.searchsorted(old_keys, keys, sorter=order).clip(max=len(order) - 1)]
    is_new = old_keys[indices] != keys
    is_free = np.zeros(len(edge_verts) + 1, bool)
    is_free[old_corner_edges] = True
    is_free[indices[~is_new]] = False

    new = np.flatnonzero(is_new)
    sources = np.append(old_corner_edges, [-1])[cut.edge_corners[first_corner[new]]]
    takes_over = np.zeros(len(new), bool)
    takes_over[np.unique(sources, return_index=True)[1]] = True
    takes_over &= is_free[sources]
    indices[new] = np.where(takes_over, sources, len(edge_verts) + np.cumsum(~takes_over) - 1)
    all_sources = np.append(np.arange(len(edge_verts)), sources[~takes_over])
    edge_verts = np.vstack([edge_verts, np.zeros((len(all_sources) - len(edge_verts), 2), edge_verts.dtype)])
    edge_verts[indices[new]] = ends[first_corner[new]]
    return edge_verts, indices[edge_of_corner], all_sources


def _keep_only_vertices(mesh: Mesh, sources: Ints, weights: Floats) -> None:
    """Also adds the new ones. Edges and faces start from none, as Blender 5.2 can crash on adding to existing ones."""
    shapes = [shape_points(block) for block in shape_keys(mesh)]
    # Only BMesh can grow shape keys, and vertex weights have no bulk access.
    with as_bmesh(mesh) as editable:
        bmesh.ops.delete(editable, geom=editable.edges[:], context="EDGES_FACES")
        groups = editable.verts.layers.deform.active
        added = [editable.verts.new() for _ in range(len(sources))]
        editable.verts.ensure_lookup_table()
        for vertex, own_sources, shares in zip(added, sources.tolist(), weights.tolist()) if groups else ():
            total: dict[int, float] = {}
            for source, share in zip(own_sources, shares):
                # A share that is only rounding must not put the vertex into a group.
                for group, weight in editable.verts[source][groups].items() if share > 1e-9 else ():
                    total[group] = total.get(group, 0.0) + weight * share
            for group, weight in total.items():
                vertex[groups][group] = weight
    for block, shape in zip(shape_keys(mesh), shapes):
        block.data.foreach_set("co", np.vstack([shape, _mixed(shape, sources, weights)]).ravel())
