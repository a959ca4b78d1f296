"""Materials for Cycles to render in place of the user's."""

from typing import cast

import bpy
import numpy as np
from bpy.types import Material, NodeSocket, NodeTree, ShaderNodeOutputMaterial, ShaderNodeTexImage, ShaderNodeTree

from ...core.images.color import decode
from ..blender_types import Image, NodeMaterial
from ..compat import blender, new_node_material, uses_nodes
from ..images.buffers import read_pixels
from ..nodes.builder import NodeBuilder
from ..nodes.kinds import nodes_within
from ..read.materials import viewport_inputs
from ..scratch import Scratch

_DEPTHS_WITH_ALPHA = (16, 32)


class StandIns:
    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._groups: dict[ShaderNodeTree, ShaderNodeTree] = {}
        self._images: dict[Image, Image] = {}

    def label(self, material: Material, number: int) -> Material:
        """Shows the number as red. It is culled as the material is, or an outline's hull would hide its model."""
        label, builder = self._new()
        shader = builder.add("Emission", {"Color": (1, 0, 0, 1), "Strength": number}).outputs[0]
        if material.use_backface_culling:
            is_back, clear = builder.add("NewGeometry").outputs["Backfacing"], builder.add("BsdfTransparent").outputs[0]
            shader = builder.add("MixShader", {"Fac": is_back, "Shader": shader, "Shader_001": clear}).outputs[0]
        builder.add("OutputMaterial", {"Surface": shader})
        return label

    def as_in_eevee(self, material: Material) -> Material:
        if not uses_nodes(material):
            plain, builder = self._new()
            shader = builder.add("BsdfPrincipled", viewport_inputs(cast("NodeMaterial", material))).outputs[0]
            builder.add("OutputMaterial", {"Surface": shader})
            return plain
        copy = self._keep(cast("NodeMaterial", material.copy()))
        tree = copy.node_tree
        shown = tree.get_output_node("EEVEE")
        for node in [node for node in tree.nodes if isinstance(node, ShaderNodeOutputMaterial)]:
            if node == shown:
                node.target = "ALL"
            else:
                tree.nodes.remove(node)
        self._sample_as_eevee(tree)
        return copy

    def _new(self) -> tuple[NodeMaterial, NodeBuilder]:
        material = self._keep(new_node_material("Atlas stand-in"))
        return material, NodeBuilder(material.node_tree)

    def _keep(self, material: NodeMaterial) -> NodeMaterial:
        self._scratch.keep(material).cycles.emission_sampling = "NONE"  # Lighting other surfaces would only add noise.
        return material

    def _sample_as_eevee(self, tree: NodeTree) -> None:
        """A GPU decodes sRGB texels and then filters them. Cycles filters the bytes, which darkens every edge."""
        for node in list(tree.nodes):
            if isinstance(node, bpy.types.ShaderNodeGroup) and node.node_tree:
                node.node_tree = self._group(node.node_tree)
            elif isinstance(node, ShaderNodeTexImage) and node.image and not node.mute:
                image, (color, alpha) = cast("Image", node.image), list(node.outputs or ())
                if color.is_linked and _has_srgb_bytes(image):
                    node.image = self._decoded(image)
                    if image.alpha_mode == "STRAIGHT" and image.depth in _DEPTHS_WITH_ALPHA and not alpha.is_linked:
                        _multiply(tree, color, alpha)

    def _group(self, group: ShaderNodeTree) -> ShaderNodeTree:
        if group not in self._groups:
            self._groups[group] = group
            if any(isinstance(node, ShaderNodeTexImage) for node in nodes_within([group])):
                self._groups[group] = self._scratch.keep(group.copy())
                self._sample_as_eevee(self._groups[group])
        return self._groups[group]

    def _decoded(self, image: Image) -> Image:
        if image not in self._images:
            stored = read_pixels(image)
            values = decode(stored, True)
            values[..., 3] = 1 if image.alpha_mode == "NONE" else stored[..., 3] / np.float32(255)
            height, width = stored.shape[:2]
            copy = self._scratch.keep(
                blender.data.images.new("Atlas decoded", width, height, alpha=True, float_buffer=True)
            )
            copy.alpha_mode = "CHANNEL_PACKED"
            copy.pixels.foreach_set(values.ravel())
            self._images[image] = copy
        return self._images[image]


def _has_srgb_bytes(image: Image) -> bool:
    is_srgb = image.colorspace_settings.name == "sRGB" and image.alpha_mode != "PREMUL"
    return is_srgb and image.source in ("FILE", "GENERATED") and image.size[0] > 0 and not image.is_float


def _multiply(tree: NodeTree, color: NodeSocket, alpha: NodeSocket) -> None:
    """Blender does so where nothing reads the alpha: EEVEE in linear light, and Cycles before it decodes."""
    readers, builder = [link.to_socket for link in color.links or ()], NodeBuilder(tree)
    product = builder.add("MixRGB", {"Fac": 1.0, "Color1": color, "Color2": alpha}, blend_type="MULTIPLY").outputs[0]
    for socket in filter(None, readers):
        builder.feed(socket, product)
