"""Build a merged material: one copy of the shell, fed from the atlas in the ways that exporters recognize."""

from contextlib import ExitStack
from typing import Any

from ..core.planning.channels import FamilyMaps, Feed, MapSpec
from ..core.planning.families import Family
from ..core.planning.target import Target
from ..core.shading.look import ALPHA, COLOR, EXPORT_ONLY, NORMAL, NORMAL_SOCKETS, OCCLUSION, InputKey, ShellLink
from ..core.shading.shaders import EMISSION_SOCKETS, NORMAL_MAP_BASE
from .compat import blender, new_node_material
from .materials import GLTF_GROUP, MATERIAL_SETTINGS, is_gltf_group
from .node_builder import NodeBuilder, socket_of

_STRENGTH_OF = {(kind, color): strength for kind, (color, strength) in EMISSION_SOCKETS.items()}


def build_material(
    name: str, family: Family, maps: FamilyMaps, images: dict[MapSpec, Any], target: Target, undo: ExitStack
) -> Any:
    material = empty_material(name, family, undo)
    ShellWiring(NodeBuilder(material.node_tree), family, maps, images, target, undo).build()
    return material


def empty_material(name: str, family: Family, undo: ExitStack) -> Any:
    material = new_node_material(name)
    undo.callback(blender.data.materials.remove, material)
    settings = family.members[0].look.settings | {"surface_render_method": "DITHERED"} | family.traits
    for setting in MATERIAL_SETTINGS:
        setattr(material, setting, settings[setting])
    return material


class ShellWiring:
    def __init__(
        self,
        builder: NodeBuilder,
        family: Family,
        maps: FamilyMaps,
        images: dict[MapSpec, Any],
        target: Target,
        undo: ExitStack,
    ) -> None:
        self._builder, self._family, self._maps = builder, family, maps
        self._images, self._target, self._undo = images, target, undo
        self._nodes: dict[int, Any] = {}
        self._textures: dict[MapSpec, Any] = {}
        self._channels: dict[MapSpec, Any] = {}

    def build(self) -> None:
        family = self._family
        self._node(0)
        for key in family.defaults:
            if key.node >= 0 and (source := self._shader_input(key)) is not None:
                self._builder.feed(socket_of(self._node(key.node).inputs, key.socket), source)
        self._wire_alpha()
        exported = [k for k in family.defaults if k.node == EXPORT_ONLY and (k != OCCLUSION or k in self._maps.feeds)]
        if exported:
            group = self._builder.add("Group", node_tree=gltf_group([key.socket for key in exported], self._undo))
            for key in exported:
                self._builder.feed(group.inputs[key.socket], self._source(key))
        self._builder.arrange()
        if first := next((self._textures[spec] for spec in self._maps.specs if spec in self._textures), None):
            self._builder.tree.nodes.active = first  # Solid mode shows the active image.

    def _node(self, index: int) -> Any:
        if index not in self._nodes:
            kind, props, fixed = self._family.shell[index]
            traits = {n[1]: value for n, value in self._family.traits.items() if isinstance(n, tuple) and n[0] == index}
            inputs = {socket: self._fixed(value) for socket, value in fixed}
            self._nodes[index] = self._builder.add(kind, inputs, **dict(props), **traits)
        return self._nodes[index]

    def _fixed(self, value: Any) -> Any:
        if not isinstance(value, ShellLink):
            return value
        kind, _, fixed = self._family.shell[value.node]
        if kind != "Convert":
            return socket_of(self._node(value.node).outputs, value.socket)
        # The link itself converts, unless another conversion comes straight before it.
        source = fixed[0][1]
        assert isinstance(source, ShellLink)
        is_chained = self._family.shell[source.node].kind == "Convert"
        return self._builder.conversion(self._fixed(source), source.type) if is_chained else self._fixed(source)

    def _shader_input(self, key: InputKey) -> Any:
        kind, _, fixed = self._family.shell[key.node]
        strength = _STRENGTH_OF.get((kind, key.socket))
        taken = {other.socket for other in self._family.defaults if other.node == key.node} | dict(fixed).keys()
        if strength and strength not in taken:
            return self._emission(key, socket_of(self._node(key.node).inputs, strength))
        if key.role != NORMAL:
            return self._source(key)
        if feed := self._maps.feeds.get(key):
            layer = self._family.layers[feed.spec.uv_set]
            base = self._family.traits.get(NORMAL_MAP_BASE)
            return self._builder.add("NormalMap", {"Color": self._texels(feed)}, uv_map=layer, base=base).outputs[0]
        return None if key.socket in NORMAL_SOCKETS else self._builder.add("NormalMap").outputs[0]

    def _emission(self, key: InputKey, strength: Any) -> Any:
        if feed := self._maps.feeds.get(key):
            strength.default_value = feed.spec.channels[feed.first].scale
            return self._texels(feed)
        color: Any = self._family.defaults[key]
        peak = max(*color, 1.0)
        strength.default_value = peak if any(color) else 0.0
        return (*(part / peak for part in color), 1.0)

    def _source(self, key: InputKey) -> Any:
        feed = self._maps.feeds.get(key)
        if feed is None:
            value = self._family.defaults[key]
            if len(value) == 1:
                return value[0]
            is_color = key.role == COLOR or socket_of(self._node(key.node).inputs, key.socket).type == "RGBA"
            return (*value, 1.0) if is_color else value
        _, _, scale, offset = feed.spec.channels[feed.first]
        texels = self._texels(feed)
        if (scale, offset) == (1, 0):
            return texels
        if feed.length == 1:
            inputs = {"Value": texels, "Value_001": scale} | ({"Value_002": offset} if offset else {})
            return self._builder.add("Math", inputs, operation="MULTIPLY_ADD" if offset else "MULTIPLY").outputs[0]
        inputs = {"Vector": texels, "Vector_001": (scale,) * 3, "Vector_002": (offset,) * 3}
        return self._builder.add("VectorMath", inputs, operation="MULTIPLY_ADD").outputs[0]

    def texture_node(self, spec: MapSpec) -> Any:
        """A node with Color and Alpha outputs that reads this map."""
        node = self._builder.add("TexImage", interpolation=spec.interpolation, extension="EXTEND")
        node.image = self._images[spec]
        if layer := self._family.layers[spec.uv_set]:
            self._builder.feed(node.inputs[0], self._builder.add("UVMap", uv_map=layer).outputs[0])
        return node

    def _texels(self, feed: Feed) -> Any:
        spec = feed.spec
        if spec not in self._textures:
            self._textures[spec] = self.texture_node(spec)
        color, alpha = self._textures[spec].outputs[:2]
        if feed.first == 3 or feed.length == 3 or len(spec.channels) == 1:
            return alpha if feed.first == 3 else color
        if spec not in self._channels:
            self._channels[spec] = self._builder.add("SeparateColor", {"Color": color})
        return self._channels[spec].outputs[feed.first]

    def _wire_alpha(self) -> None:
        alpha = self._source(ALPHA)
        if alpha == 1:
            return
        if self._family.is_cut_out and self._target.rounds_alpha and ALPHA in self._maps.feeds:
            alpha = self._builder.add("Math", {"Value": alpha}, operation="ROUND").outputs[0]
        surface = self._nodes[0].inputs[0]
        shader = surface.links[0].from_socket if surface.is_linked else None
        own = socket_of(shader.node.inputs, "Alpha") if shader and shader.node.type == "BSDF_PRINCIPLED" else None
        if own and not own.is_linked:
            self._builder.feed(own, alpha)
            return
        clear = self._builder.add("BsdfTransparent").outputs[0]
        mix = self._builder.add("MixShader", {"Fac": alpha, "Shader": clear, "Shader_001": shader})
        self._builder.feed(surface, mix.outputs[0])


def gltf_group(socket_names: list[str], undo: ExitStack) -> Any:
    """The glTF exporter takes occlusion and thickness from the inputs of a group with this name."""
    for tree in blender.data.node_groups:
        if is_gltf_group(tree) and {item.name for item in tree.interface.items_tree} >= set(socket_names):
            return tree
    tree = blender.data.node_groups.new(GLTF_GROUP, "ShaderNodeTree")
    undo.callback(blender.data.node_groups.remove, tree)
    for name in socket_names:
        tree.interface.new_socket(name, socket_type="NodeSocketFloat")
    tree.nodes.new("NodeGroupInput")
    tree.nodes.new("NodeGroupOutput").location.x = 200
    return tree
