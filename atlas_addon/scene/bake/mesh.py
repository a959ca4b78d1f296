"""The throw-away mesh that Cycles bakes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from bpy.types import Material, Mesh

from ...core.materials.bakes import Bake
from ...core.materials.probe import Probe
from ...core.ndarrays import Floats, Ints, blend, starts_of
from ...core.shading.dependence import Needs
from ..mesh.mesh_arrays import corner_normals, write_attribute

CANVAS = "canvas"


@dataclass
class Faces:
    starts: Ints
    verts: Ints
    points: dict[str, Floats]  # Per vertex: position, and what the Texture Coordinate node gave.
    uvs: dict[str, Floats]
    normals: Floats | None


def uv_layers(bake: Bake) -> list[str]:
    values = (value for bake_pass in bake.passes for value in bake_pass.values)
    return sorted(bake.surface.split.dependence.layers(*values))


def square_faces(bake: Bake) -> Faces:
    a, _, c, _, e, f = bake.canvas.matrix
    canvas = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    points = dict.fromkeys(("position", "Generated", "Object"), np.column_stack([canvas, np.zeros(4)]))
    return Faces(np.array([0, 4]), np.arange(4), points, {CANVAS: canvas, "uv0": (canvas - (c, f)) / (a, e)}, None)


def probe_faces(real: Faces, probe: Probe) -> Faces:
    blended = partial(blend, sources=probe.sources, weights=probe.weights)
    points = {name: blended(values[real.verts]) for name, values in real.points.items()}
    uvs = {name: blended(values) for name, values in real.uvs.items()} | {CANVAS: probe.uvs}
    corners = np.arange(len(probe.uvs) + 1)
    return Faces(corners[::4], corners[:-1], points, uvs, None if real.normals is None else blended(real.normals))


def real_faces(bake: Bake) -> Faces:
    verts, count = [], 0
    points: dict[str, list[Floats]] = {"position": [], "Generated": [], "Object": []}
    patches: Any = bake.surface.patches
    for mesh, selection in patches:
        used, own = np.unique(mesh.geometry.corner_verts()[selection.corners], return_inverse=True)
        verts.append(own + count)
        count += len(used)
        local, data = mesh.geometry.local_positions[used], mesh.geometry.mesh
        # Bump works in world units. Box projection needs the normals that the unscaled mesh has.
        points["position"].append(mesh.geometry.positions()[used] if bake.needs & Needs.SLOPE else local)
        points["Object"].append(local)
        points["Generated"].append((local - data.texspace_location) / np.array(data.texspace_size) / 2 + 0.5)
    layers, uvs = uv_layers(bake), {CANVAS: bake.canvas_uvs(bake.canvas).T}
    uvs |= {f"uv{number}": np.hstack([patch.uvs(layer) for patch in patches]).T for number, layer in enumerate(layers)}
    normals = np.vstack([corner_normals(mesh.geometry.mesh)[selection.corners] for mesh, selection in patches])
    stacked = {name: np.vstack(own) for name, own in points.items()}
    return Faces(bake.starts, np.concatenate(verts), stacked, uvs, normals)


def fill_mesh(mesh: Mesh, parts: list[Faces], materials: Sequence[Material]) -> Mesh:
    vertex_starts = starts_of(np.array([len(part.points["position"]) for part in parts]))
    starts = starts_of(np.concatenate([np.diff(part.starts) for part in parts]))
    mesh.vertices.add(vertex_starts[-1])
    mesh.loops.add(starts[-1])
    mesh.polygons.add(len(starts) - 1)
    mesh.polygons.foreach_set("loop_start", starts[:-1].astype(np.int32))
    write_attribute(mesh, ".corner_vert", np.concatenate([part.verts + at for part, at in zip(parts, vertex_starts)]))
    for name in parts[0].points:
        write_attribute(mesh, name, np.vstack([part.points[name] for part in parts]), "FLOAT_VECTOR", "POINT")
    for name in sorted({name for part in parts for name in part.uvs}):
        mesh.uv_layers.new(name=name, do_init=False)
        write_attribute(mesh, name, np.vstack([part.uvs.get(name, part.uvs[CANVAS]) for part in parts]))
    for material in materials:
        mesh.materials.append(material)
    slots = np.repeat(np.arange(len(parts)), [len(part.starts) - 1 for part in parts])
    write_attribute(mesh, "material_index", slots, "INT", "FACE")
    mesh.update(calc_edges=True)
    if any(part.normals is not None for part in parts):
        mesh.shade_smooth()
        normals = [np.zeros((4, 3)) if part.normals is None else part.normals for part in parts]
        mesh.normals_split_custom_set(np.vstack(normals).tolist())
    return mesh
