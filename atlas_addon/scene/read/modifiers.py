"""What an object's modifiers allow. New UVs and slots must come through them as the old ones did."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Mesh, NodeTree

from ...core.errors import CannotMergeError
from ...core.geometry.faces import Selection, uv_islands
from ...core.ndarrays import Ints
from ...core.snapshot import Reshaping
from ..avatars.mtoon import is_outline_modifier
from ..blender_types import MeshObject
from ..compat import attributes_named_by, blender
from ..mesh.mesh_arrays import MeshGeometry, face_starts, read_attribute, write_attribute
from ..nodes.kinds import nodes_within
from ..scratch import Scratch, inside

_ALLOW_CUTS = {"ARMATURE", "COLLISION"}
_KEEP_SHAPE = {
    "COLLISION", "DATA_TRANSFER", "EDGE_SPLIT", "NORMAL_EDIT", "PARTICLE_SYSTEM", "TRIANGULATE", "VERTEX_WEIGHT_EDIT",
    "VERTEX_WEIGHT_MIX", "VERTEX_WEIGHT_PROXIMITY", "WEIGHTED_NORMAL", "MASK", "BUILD",
}  # fmt: skip
_DEFORM = {
    "ARMATURE", "CAST", "CLOTH", "CORRECTIVE_SMOOTH", "CURVE", "DISPLACE", "HOOK", "LAPLACIANDEFORM", "LAPLACIANSMOOTH",
    "LATTICE", "MESH_CACHE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM", "SMOOTH", "SOFT_BODY", "SURFACE_DEFORM",
    "WARP", "WAVE",
}  # fmt: skip
_COPY_FACES = {"ARRAY", "MIRROR", "SOLIDIFY", "WELD", "WIREFRAME"}
_BLEND_UVS = {"BEVEL", "DECIMATE", "MULTIRES", "SUBSURF"}
# Settings that move UVs or pick slots by number, unless they have this value.
_MUST_BE: dict[str, dict[str, Any]] = {
    "ARRAY": {"offset_u": 0, "offset_v": 0, "start_cap": None, "end_cap": None},
    "BEVEL": {"material": -1},
    "DECIMATE": {"decimate_type": "COLLAPSE"},
    "MIRROR": {"use_mirror_u": False, "use_mirror_v": False, "offset_u": 0, "offset_v": 0},
    "SOLIDIFY": {"material_offset": 0, "material_offset_rim": 0},
    "WIREFRAME": {"material_offset": 0},
}
_PASSING_NODES = {"NodeGroupInput", "NodeGroupOutput", "NodeReroute", "GeometryNodeSwitch"}
_SHADING_NODES = _PASSING_NODES | {"GeometryNodeSetShadeSmooth", "GeometryNodeSetMeshNormal"}
_MOVING_NODES = {"GeometryNodeSetPosition", "GeometryNodeTransform"}
_PRYING_NODES = {"GeometryNodeInputMaterialIndex", "GeometryNodeMaterialSelection", "GeometryNodeInputNamedAttribute"}


@dataclass
class Limits:
    """What an object's modifiers and shape keys rule out."""

    problem: CannotMergeError | None = None
    reshaping: Reshaping = Reshaping.NONE
    forbids_cuts: str = ""
    keeps_islands: bool = False
    uv_smoothing: str = ""


def limits_of(objects: list[MeshObject]) -> Limits:
    limits = Limits()
    for obj in objects:
        for modifier in obj.modifiers[:]:
            if not (modifier.show_viewport or modifier.show_render) or is_outline_modifier(modifier):
                continue
            reshaping = _reshaping(modifier, obj.data)
            if reshaping is None:
                reason = f'Its modifier "{modifier.name}" reads or changes UVs or material slots'
                return Limits(CannotMergeError(reason, "Apply the modifier"))
            limits.reshaping = max(limits.reshaping, reshaping)
            limits.keeps_islands |= modifier.type in _BLEND_UVS
            if modifier.type not in _ALLOW_CUTS:
                limits.forbids_cuts = modifier.name
            if (smoothing := getattr(modifier, "uv_smooth", "NONE")) != "NONE":
                limits.uv_smoothing = smoothing
    if objects[0].data.shape_keys:
        limits.reshaping = max(limits.reshaping, Reshaping.DEFORMED)
    return limits


def _reshaping(modifier: Any, mesh: Mesh) -> Reshaping | None:
    """None if the modifier's result would change."""
    kind = modifier.type
    if kind == "NODES":
        is_prying = {*attributes_named_by(modifier)} & {"material_index", *mesh.uv_layers.keys()}
        return None if is_prying else _reshaping_by_nodes(modifier.node_group)
    if any(getattr(modifier, name) != value for name, value in _MUST_BE.get(kind, {}).items()):
        return None
    coordinates = (getattr(modifier, name, "") for name in ("texture_coords", "mask_tex_mapping"))
    if "UV" in coordinates or (kind == "DATA_TRANSFER" and "UV" in modifier.data_types_loops):
        return None
    if kind == "PARTICLE_SYSTEM":
        settings = modifier.particle_system.settings
        reads_uvs = any(slot and slot.texture_coords == "UV" for slot in settings.texture_slots)
        if reads_uvs or settings.render_type == "PATH":
            return None
    if kind in _KEEP_SHAPE or kind in _DEFORM:
        return Reshaping.NONE if kind in _KEEP_SHAPE else Reshaping.DEFORMED
    return Reshaping.REBUILT if kind in _COPY_FACES or kind in _BLEND_UVS else None


def _reshaping_by_nodes(tree: NodeTree) -> Reshaping | None:
    reshaping = Reshaping.NONE
    for node in (node for node in nodes_within([tree]) if node.type != "GROUP"):
        makes_geometry = any(socket.type == "GEOMETRY" for socket in node.outputs)
        if node.bl_idname in _MOVING_NODES:
            reshaping = Reshaping.DEFORMED
        elif node.bl_idname in _PRYING_NODES or (makes_geometry and node.bl_idname not in _SHADING_NODES):
            return None
    return reshaping


def uv_slide(geometry: MeshGeometry, uv_smoothing: str, layer: str, faces: Ints) -> float:
    """Subdivide with these faces' UVs joined to the rest and parted from it, and measure the difference."""
    starts, uvs = face_starts(geometry.mesh), geometry.uvs(layer)
    is_chosen = np.zeros(len(starts) - 1, bool)
    is_chosen[faces] = True
    island = uv_islands(np.nan_to_num(uvs.T).clip(-1e6, 1e6) * 1024, geometry.corner_verts(), starts)
    if not np.intersect1d(island[is_chosen], island[~is_chosen]).size:
        return 0.0
    with Scratch() as scratch:
        mesh, scene = scratch.keep(geometry.mesh.copy()), scratch.scene()
        while mesh.uv_layers:
            mesh.uv_layers.remove(mesh.uv_layers[0])
        parted = uvs.copy()
        parted[Selection.of(starts, faces).corners] += 2
        for name, values in (("joined", uvs), ("parted", parted)):
            write_attribute(mesh, name, values, "FLOAT2", "CORNER")
        obj = scratch.object_in(scene, mesh)
        obj.modifiers.new("subdivide", "SUBSURF").uv_smooth = uv_smoothing
        with inside(scene):
            result = obj.evaluated_get(blender.context.evaluated_depsgraph_get()).data
            offsets = read_attribute(result, "parted") - read_attribute(result, "joined")
    return float(np.percentile(np.abs(offsets[offsets[:, 0] > 1] - 2).max(axis=1), 98))
