"""MMD Tools' shader. The base texture and its tint go into the atlas; toon and sphere maps follow the view and stay."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from bpy.types import Material

from ...core.errors import CannotMergeError
from ...core.geometry.faces import per_corner
from ...core.maps.channels import GroupMaps, MapSpec
from ...core.materials.groups import MergeGroup
from ...core.shading.graph import Graph, Link, Node, Value, math, mix_rgb, upstream
from ...core.shading.split_material import ALPHA, COLOR
from ..blender_types import Image, MeshObject, NodeMaterial
from ..compat import blender
from ..mesh.mesh_arrays import face_slots, face_starts, read_attribute
from ..nodes.builder import NodeBuilder
from ..nodes.settings import plain
from ..nodes.walker import Walker

_ATLASED = ("Ambient Color", "Diffuse Color", "Base Tex Fac", "Base Tex", "Alpha", "Base Alpha")
_MUST_AGREE = (
    "enabled_drop_shadow", "enabled_self_shadow_map", "enabled_self_shadow", "enabled_toon_edge", "edge_color",
    "edge_weight", "sphere_texture_type", "is_shared_toon_texture", "shared_toon_texture",
)  # fmt: skip
_DIFFUSE_SHARE = 0.6


def shader_among(nodes: Iterable[Any]) -> Any:
    """The node of MMD Tools' shader, if it feeds the material's output."""
    for node in nodes:
        if getattr(node, "node_tree", None) and node.node_tree.name.startswith("MMDShaderDev"):
            output = node.id_data.get_output_node("EEVEE")
            if any(link.to_node == output for link in node.outputs[0].links):
                return node
    return None


def materials_in_morphs() -> Iterator[tuple[Material | None, str]]:
    for obj in blender.data.objects:
        for morph in obj.mmd_root.material_morphs if getattr(obj, "mmd_type", "") == "ROOT" else ():
            yield from ((blender.data.materials.get(offset.material), morph.name) for offset in morph.data)
        groups = {own.index: own.name for own in getattr(obj, "vertex_groups", ()) if own.name.startswith("UV_")}
        if groups and obj.type == "MESH" and obj.material_slots:
            yield from _with_morphed_uvs(obj, groups)


def _with_morphed_uvs(obj: MeshObject, groups: dict[int, str]) -> Iterator[tuple[Material | None, str]]:
    """MMD Tools keeps UV morphs as vertex groups."""
    mesh, starts = obj.data, face_starts(obj.data)
    moved = np.array([next((g.group for g in vertex.groups if g.group in groups), -1) for vertex in mesh.vertices])
    indices = face_slots(mesh, len(obj.material_slots))
    slots = per_corner(np.zeros(len(starts) - 1, int) if indices is None else indices, starts)
    for slot, group in np.unique([slots, moved[read_attribute(mesh, ".corner_vert")]], axis=1).T.tolist():
        if group >= 0:
            yield obj.material_slots[slot].material, groups[group]


def read(material: NodeMaterial, shader: Any, settings: dict[str, object], walker: Walker) -> Graph:
    walker.check_still(shader)
    values = {socket.name: walker.value(socket) for socket in shader.inputs}
    tint = mix_rgb("ADD", _DIFFUSE_SHARE, values["Ambient Color"], values["Diffuse Color"], is_clamped=True)
    inputs: dict[str, Value] = {
        "Base Color": mix_rgb("MULTIPLY", values["Base Tex Fac"], tint, values["Base Tex"]),
        "Alpha": math("MULTIPLY", values["Alpha"], values["Base Alpha"]),
    }
    kept = {name: value for name, value in values.items() if name not in _ATLASED}
    if any(link.socket == "UV" and not link.node.props.get("uv_map") for link in upstream(kept.values())):
        reason = "Its toon or sphere map is read through its UVs"
        raise CannotMergeError(reason, "Let it follow the view, as MMD Tools does")
    own = getattr(material, "mmd_material", None)
    stated = (plain(getattr(own, name)) for name in _MUST_AGREE if own)
    identity = (shader.node_tree.name, *map(_fingerprint, kept.values()), *stated)
    return Graph(Node("Mmd", {"Base Color": COLOR}, inputs), settings, {}, frozenset(walker.layer_names), identity)


def _fingerprint(value: Value) -> Hashable:
    """Equal for links that compute the same."""
    if not isinstance(value, Link):
        return value
    parts = []
    for link in upstream([value]):
        constants = (own for own in link.node.inputs.values() if not isinstance(own, Link))
        parts.append((link.node.kind, link.socket, *link.node.props.values(), *constants))
    return tuple(parts)


def rewire(material: NodeMaterial, group: MergeGroup, maps: GroupMaps, images: dict[MapSpec, Image]) -> None:
    if not maps.specs:
        return
    spec, shader, builder = maps.specs[0], shader_among(material.node_tree.nodes), NodeBuilder(material.node_tree)
    ambient, diffuse = (np.array(shader.inputs[name].default_value[:3]) for name in _ATLASED[:2])
    is_tinted = (ambient + _DIFFUSE_SHARE * diffuse).min() < 1
    alpha = 1.0 if ALPHA in maps.feeds else group.defaults[ALPHA][0]
    neutral = {"ambient_color": (1 - _DIFFUSE_SHARE,) * 3, "diffuse_color": (1, 1, 1)} if is_tinted else {}
    if own := getattr(material, "mmd_material", None):  # What its exporter reads.
        stated = neutral | {"alpha": alpha, "name_j": material.name, "name_e": material.name, "material_id": -1}
        for name, value in stated.items():
            setattr(own, name, value)
        if hasattr(own, "texture_rel_path"):
            own.texture_rel_path = ""
    for link in [link for name in _ATLASED for link in shader.inputs[name].links]:
        builder.tree.links.remove(link)
    for name, value in zip(_ATLASED, neutral.values()):
        shader.inputs[name].default_value = (*value, 1)
    for name, number in (("Base Tex Fac", 1), ("Alpha", alpha), ("Base Alpha", 1)):
        shader.inputs[name].default_value = number
    if old := builder.tree.nodes.get("mmd_base_tex"):
        builder.tree.nodes.remove(old)
    layer = group.layers[spec.uv_set]
    uvs = {"Vector": builder.add("UVMap", uv_map=layer).outputs[0]} if layer else {}
    texture = builder.add("TexImage", uvs, interpolation=spec.interpolation, extension="EXTEND")
    texture.name, texture.image = "mmd_base_tex", images[spec]  # MMD Tools finds it by this name.
    texture.location = (shader.location.x - 400, shader.location.y)
    builder.feed(shader.inputs["Base Tex"], texture.outputs["Color"])
    builder.feed(shader.inputs["Base Alpha"], texture.outputs["Alpha"])
