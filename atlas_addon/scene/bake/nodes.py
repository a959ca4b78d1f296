"""The material that makes Cycles put out an input as emitted light."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from ...core.materials.bakes import Bake, BakePass
from ...core.shading.dependence import is_tangent_normal_map
from ...core.shading.graph import Link, Node, Value, converted, vector_math
from ...core.shading.split_material import NORMAL
from ..blender_types import Image, NodeMaterial
from ..nodes.builder import NodeBuilder
from .mesh import CANVAS, uv_layers

_OURS = "\0"  # The name of nodes that already suit the throw-away mesh. No real node can have it.


def wire_bake_pass(material: NodeMaterial, bake: Bake, bake_pass: BakePass, image: Image) -> None:
    builder = NodeBuilder(material.node_tree, cache(partial(_on_proxy, bake, uv_layers(bake))))
    value: Value = bake_pass.values[0]
    if bake_pass.keys[0].role == NORMAL:
        value = _in_tangent_space(value)
    elif isinstance(value, Link) and value.type == "VALUE":
        value = Link(Node("CombineXYZ", {}, dict(zip("XYZ", bake_pass.values))), "Vector", "VECTOR")
    emission = builder.add("Emission", {"Color": value, "Strength": 1.0})
    builder.add("OutputMaterial", {"Surface": emission.outputs[0]})
    target = builder.add("TexImage")
    target.image = image
    for node in material.node_tree.nodes:
        node.select = node == target
    material.node_tree.nodes.active = target
    material.cycles.emission_sampling = "NONE"


def _in_tangent_space(normal: Value) -> Link:
    """Normal Map nodes of pure red, green and blue give the axes that the finished map will be read along."""
    parts = {}
    for name, color in zip("XYZ", np.eye(3) / 2 + 0.5):
        node = Node("NormalMap", {"space": "TANGENT", "uv_map": CANVAS}, {"Color": (*color.tolist(), 1.0)}, _OURS)
        parts[name] = vector_math("DOT_PRODUCT", "VALUE", Vector=normal, Vector_001=Link(node, "Normal", "VECTOR"))
    unit = vector_math("NORMALIZE", Vector=Link(Node("CombineXYZ", {}, dict(parts)), "Vector", "VECTOR"))
    return vector_math("MULTIPLY_ADD", Vector=unit, Vector_001=(0.5,) * 3, Vector_002=(0.5,) * 3)


def _on_proxy(bake: Bake, layers: list[str], link: Link) -> Link:
    """The link as the throw-away mesh has to provide it."""
    node, dependence = link.node, bake.surface.split.dependence
    if node.name == _OURS:
        return link
    if (name := dependence.uv_name(link)) is not None:
        layer = dependence.names.layer(name)
        uv_map = "missing" if layer is None else f"uv{layers.index(layer)}"
        if is_tangent_normal_map(node):
            return replace(link, node=Node(node.kind, node.props | {"uv_map": uv_map}, node.inputs, _OURS))
        return Link(Node("UVMap", {"uv_map": uv_map}, {}, _OURS), "UV", "VECTOR")
    if node.kind == "TexCoord":
        return Link(Node("Attribute", {"attribute_name": link.socket}, {}, _OURS), "Vector", "VECTOR")
    if node.props.get("alpha_is_used") and link.socket == "Color":
        # Color is premultiplied unless the node's alpha is in use, so use a trace of it.
        twin = Node(node.kind, node.props | {"alpha_is_used": False}, node.inputs)
        color, alpha = Link(twin, "Color", "RGBA"), converted(Link(twin, "Alpha", "VALUE"), "VECTOR")
        return vector_math("MULTIPLY_ADD", Vector=alpha, Vector_001=(1e-9,) * 3, Vector_002=color)
    return link
