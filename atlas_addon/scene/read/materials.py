"""Read materials as the EEVEE viewport shows them."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from bpy.types import ID, NodeTree

from ...core.cost import ImageCost
from ...core.errors import CannotMergeError
from ...core.names import own_name_of
from ...core.shading.graph import Graph, Link, Node, Value
from ...core.snapshot import Material
from ..avatars import mmd, mtoon
from ..blender_types import NodeMaterial
from ..compat import animated_paths, blender, uses_nodes
from ..images.buffers import images_in
from ..images.library import ImageLibrary, ImageRef
from ..nodes.walker import Walker

GLTF_GROUP = "glTF Material Output"
_GLTF_GROUP_NAMES = (GLTF_GROUP.lower(), "gltf settings")
MATERIAL_SETTINGS = (
    "use_backface_culling", "use_backface_culling_shadow", "surface_render_method", "use_transparency_overlap",
    "use_transparent_shadow", "use_raytrace_refraction", "thickness_mode", "use_thickness_from_shadow",
    "displacement_method", "max_vertex_displacement",
)  # fmt: skip


def is_gltf_group(tree: NodeTree | None) -> bool:
    return tree is not None and tree.name.lower().startswith(_GLTF_GROUP_NAMES)


def viewport_inputs(material: NodeMaterial) -> dict[str, Value]:
    """The Principled BSDF that EEVEE draws for a material whose nodes are switched off."""
    return {
        "Base Color": (*material.diffuse_color[:3], 1.0),
        "Metallic": material.metallic,
        "Roughness": material.roughness,
        "Specular IOR Level": material.specular_intensity,
    }


class MaterialReader:
    def __init__(self, library: ImageLibrary) -> None:
        self._library = library
        self._known: dict[NodeMaterial, Material] = {}
        self.with_aovs: list[str] = []

    def read(self, material: Any) -> Material:
        if (found := self._known.get(material)) is None:
            found = self._known[material] = self._read(material)
        return found

    def _read(self, material: NodeMaterial) -> Material:
        name = own_name_of(material.name)
        settings = {setting: getattr(material, setting) for setting in MATERIAL_SETTINGS}
        stand_in = partial(self._viewport_graph, material, settings)
        if not uses_nodes(material):
            is_animated = next(animated_paths(material), None)
            problem = CannotMergeError("It is animated or driven", "Remove its keys or drivers to merge it")
            return Material(name, material, stand_in(), problem if is_animated else None, stand_in, list)
        walker = Walker(material.node_tree, self._library, material.pass_index)
        if walker.has_aovs:
            self.with_aovs.append(name)
        try:
            if mtoon.is_mtoon(material):
                graph = mtoon.read(material, settings, walker, self._library)
            elif shader := mmd.shader_among(walker.groups):
                graph = mmd.read(material, shader, settings, walker)
            else:
                graph = _node_graph(material, settings, walker)
        except CannotMergeError as error:
            images = [self._library.ref(image) for image in images_in([material.node_tree])]
            guess = None if _exporters_read_it(material) else _guess(stand_in(), images)
            return Material(name, material, guess, error, stand_in, partial(_costs, images))
        if user := self._expressions.get(material):
            reason = f'The expression or morph "{user}" changes it'
            walker.problem = CannotMergeError(reason, "Take it out of there to merge it")
        return Material(name, material, graph, walker.problem, stand_in, partial(_costs, walker.images))

    @cached_property
    def _expressions(self) -> dict[ID | None, str]:
        return dict([*mtoon.materials_in_expressions(), *mmd.materials_in_morphs()])

    @cached_property
    def _default_shader(self) -> Node:
        tree = blender.data.node_groups.new("defaults", "ShaderNodeTree")
        try:
            return Walker(tree, self._library).node(tree.nodes.new("ShaderNodeBsdfPrincipled"))
        finally:
            blender.data.node_groups.remove(tree)

    def _viewport_graph(self, material: NodeMaterial, settings: dict[str, object]) -> Graph:
        default = self._default_shader
        inputs = default.inputs | viewport_inputs(material)
        surface = Link(Node(default.kind, default.props, inputs), "BSDF", "SHADER")
        return Graph(Node("OutputMaterial", {}, {"Surface": surface}), settings)


def _exporters_read_it(material: Any) -> bool:
    """They find the images behind a Principled BSDF, whatever lies between. MToon keeps such a one for them."""
    output = material.node_tree.get_output_node("EEVEE")
    shaders = [link.from_node.type for link in output.inputs[0].links] if output else []
    return mtoon.is_mtoon(material) or shaders == ["BSDF_PRINCIPLED"]


def _guess(plain: Graph, images: list[ImageRef]) -> Graph:
    surface = plain.output.inputs["Surface"]
    assert isinstance(surface, Link)
    colors = [ref for ref in images if not (ref.is_tiled or ref.image.colorspace_settings.is_data)]
    if image := min(colors, key=lambda ref: ref.image.name, default=None):
        props = {"image": image, "projection": "FLAT", "extension": "REPEAT", "interpolation": "Linear"}
        texture = Node("TexImage", props, {"Vector": Link(Node("TexCoord", {}, {}), "UV", "VECTOR")}, image.image.name)
        surface.node.inputs["Base Color"] = Link(texture, "Color", "RGBA")
    return replace(plain, is_guess=True, detours=frozenset({"OTHER"}))


def _costs(images: Iterable[ImageRef]) -> list[ImageCost]:
    return [cost for image in images for cost in image.costs()]


def _node_graph(material: NodeMaterial, settings: dict[str, object], walker: Walker) -> Graph:
    tree = material.node_tree
    output = tree.get_output_node("EEVEE")
    if output is None:
        raise CannotMergeError("It has no Material Output node of its own for EEVEE", "Add one")
    root = walker.node(output)
    if root.inputs["Surface"] is None and root.inputs["Volume"] is None:
        raise CannotMergeError(f'Nothing reaches its node "{output.name}", so it draws black', "Connect a shader")
    export_inputs: dict[str, Value] = {}
    for node in walker.groups:
        if is_gltf_group(node.node_tree):
            export_inputs |= {socket.name: walker.value(socket) for socket in node.inputs if _is_exported(socket)}
    detours = walker.detours | {"OTHER"} if walker.output_count > 1 else walker.detours
    return Graph(root, settings, export_inputs, frozenset(walker.layer_names), detours=frozenset(detours))


def _is_exported(socket: Any) -> bool:
    """Without a link, occlusion is absent whatever its socket says."""
    return socket.type == "VALUE" and bool(socket.is_linked or (socket.name != "Occlusion" and socket.default_value))
