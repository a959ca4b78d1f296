"""Build a merged material: one copy of the shell, fed from the atlas in the ways that exporters recognize."""

import math
from contextlib import ExitStack
from typing import Any

from ...core.conversion.limits import SHEEN, SHEEN_TINT, SPECULAR
from ...core.images.pictures import IDENTITY, Affine
from ...core.maps.channels import Feed, GroupMaps, MapSpec
from ...core.materials.groups import MergeGroup
from ...core.shading.graph import WHITE
from ...core.shading.shaders import EMISSION_SOCKETS, NORMAL_MAP_BASE, NORMAL_SOCKETS, SHOWS_COLOR_TO_EXPORTER
from ...core.shading.split_material import ALPHA, COLOR, EXPORT_ONLY, NORMAL, OCCLUSION, InputKey, ShellLink
from ...core.target import Target
from ..blender_types import NodeMaterial
from ..compat import blender, new_node_material
from ..read.materials import GLTF_GROUP, MATERIAL_SETTINGS, is_gltf_group
from .builder import NodeBuilder, socket_of

_STRENGTH_OF = {(kind, color): strength for kind, (color, strength) in EMISSION_SOCKETS.items()}


def build_material(
    name: str, group: MergeGroup, maps: GroupMaps, images: dict[MapSpec, Any], target: Target, undo: ExitStack
) -> Any:
    return ShellWiring(name, group, maps, images, target, undo).build()


class ShellWiring:
    def __init__(
        self, name: str, group: MergeGroup, maps: GroupMaps, images: dict[MapSpec, Any], target: Target, undo: ExitStack
    ) -> None:
        self._material = new_node_material(name)
        undo.callback(blender.data.materials.remove, self._material)
        self._builder, self._group, self._maps = NodeBuilder(self._material.node_tree), group, maps
        self._images, self._target, self._undo = images, target, undo
        self._nodes: dict[int, Any] = {}
        self._textures: dict[MapSpec, Any] = {}
        self._channels: dict[MapSpec, Any] = {}
        self._is_gltf = bool(target.model and target.model.is_gltf)
        # FBX states a linked socket's own value too, and engines multiply the map by it.
        self._under_maps: dict[str, Any] = {"Base Color": WHITE} if target.model and not self._is_gltf else {}
        if target.model and target.model.scales_smoothness_map:
            self._under_maps["Roughness"] = 0.0

    def build(self) -> NodeMaterial:
        group = self._group
        settings = group.members[0].split.settings | {"surface_render_method": "DITHERED"} | group.traits
        for setting in MATERIAL_SETTINGS:
            setattr(self._material, setting, settings[setting])
        self._node(0)
        for key in group.defaults:
            is_unused = key == SHEEN_TINT and SHEEN not in group.defaults and self._target.model
            if key.node >= 0 and not is_unused and (source := self._shader_input(key)) is not None:
                socket = socket_of(self._node(key.node).inputs, key.socket)
                if key in self._maps.feeds and key.socket in self._under_maps:
                    self._builder.feed(socket, self._under_maps[key.socket])
                self._builder.feed(socket, source)
        alpha = self._wire_alpha()
        shows_color = SHOWS_COLOR_TO_EXPORTER in group.traits and self._show_color_to_exporter(alpha)
        exported = [k for k in group.defaults if k.node == EXPORT_ONLY and (k != OCCLUSION or k in self._maps.feeds)]
        if exported or shows_color:  # Without this group, newer exporters drop the side of a mix that cannot show.
            names = [key.socket for key in exported or [OCCLUSION]]
            exporter_group = self._builder.add("Group", node_tree=gltf_group(names, self._undo))
            for key in exported:
                self._builder.feed(exporter_group.inputs[key.socket], self._source(key))
        self._builder.arrange()
        if first := next((self._textures[spec] for spec in self._maps.specs if spec in self._textures), None):
            self._builder.tree.nodes.active = first  # Solid mode shows the active image.
        return self._material

    def _node(self, index: int) -> Any:
        if index not in self._nodes:
            kind, props, fixed = self._group.shell[index]
            traits = {n[1]: value for n, value in self._group.traits.items() if isinstance(n, tuple) and n[0] == index}
            inputs = {socket: self._fixed(value) for socket, value in fixed}
            self._nodes[index] = self._builder.add(kind, inputs, **dict(props), **traits)
        return self._nodes[index]

    def _fixed(self, value: Any) -> Any:
        if not isinstance(value, ShellLink):
            return value
        kind, _, fixed = self._group.shell[value.node]
        if kind != "Convert":
            return socket_of(self._node(value.node).outputs, value.socket)
        # The link itself converts, unless another conversion comes straight before it.
        source = fixed[0][1]
        assert isinstance(source, ShellLink)
        is_chained = self._group.shell[source.node].kind == "Convert"
        return self._builder.conversion(self._fixed(source), source.type) if is_chained else self._fixed(source)

    def _shader_input(self, key: InputKey) -> Any:
        kind, _, fixed = self._group.shell[key.node]
        strength = _STRENGTH_OF.get((kind, key.socket))
        taken = {other.socket for other in self._group.defaults if other.node == key.node} | dict(fixed).keys()
        if strength and strength not in taken:
            return self._emission(key, socket_of(self._node(key.node).inputs, strength))
        if key.role != NORMAL:
            return self._source(key)
        if feed := self._maps.feeds.get(key):
            layer = self._group.layers[feed.spec.uv_set]
            base = self._group.traits.get(NORMAL_MAP_BASE)
            return self._builder.add("NormalMap", {"Color": self._texels(feed)}, uv_map=layer, base=base).outputs[0]
        return None if key.socket in NORMAL_SOCKETS else self._builder.add("NormalMap").outputs[0]

    def _emission(self, key: InputKey, strength: Any) -> Any:
        if feed := self._maps.feeds.get(key):
            strength.default_value = feed.spec.channels[feed.first].scale
            return self._texels(feed)
        color: Any = self._group.defaults[key]
        peak = max(*color, 1.0)
        strength.default_value = peak if any(color) else 0.0
        return (*(part / peak for part in color), 1.0)

    def _source(self, key: InputKey) -> Any:
        feed = self._maps.feeds.get(key)
        if feed is None:
            value = self._group.defaults[key]
            if len(value) == 1:
                return value[0]
            is_color = key.role == COLOR or socket_of(self._node(key.node).inputs, key.socket).type == "RGBA"
            return (*value, 1.0) if is_color else value
        _, _, scale, offset = feed.spec.channels[feed.first]
        texels = self._texels(feed)
        if key == SPECULAR and scale == 1 and self._is_gltf:
            scale = 0.9999  # The exporter doubles the level only where it finds a factor other than 1.
        if (scale, offset) == (1, 0):
            return texels
        if key.role == COLOR and feed.length == 3 and not offset:
            inputs = {"Factor_Float": 1.0, "A_Color": texels, "B_Color": (scale, scale, scale, 1.0)}
            mix = self._builder.add("Mix", inputs, data_type="RGBA", blend_type="MULTIPLY")
            return socket_of(mix.outputs, "Result_Color")
        if feed.length == 1:
            inputs = {"Value": texels, "Value_001": scale} | ({"Value_002": offset} if offset else {})
            return self._builder.add("Math", inputs, operation="MULTIPLY_ADD" if offset else "MULTIPLY").outputs[0]
        inputs = {"Vector": texels, "Vector_001": (scale,) * 3, "Vector_002": (offset,) * 3}
        return self._builder.add("VectorMath", inputs, operation="MULTIPLY_ADD").outputs[0]

    def texture_node(self, spec: MapSpec) -> Any:
        """A node with Color and Alpha outputs that reads this map."""
        tile, layer = self._maps.tiles.get(spec.uv_set), self._group.layers[spec.uv_set]
        matrix = tile.matrix if tile and self._maps.keeps_uvs else IDENTITY
        extension = "REPEAT" if tile and tile.repeats else "EXTEND"
        node = self._builder.add("TexImage", interpolation=spec.interpolation, extension=extension)
        node.image = self._images[spec]
        if layer or matrix != IDENTITY:
            uvs = self._builder.add("UVMap", uv_map=layer).outputs[0]
            self._builder.feed(node.inputs[0], uvs if matrix == IDENTITY else self._mapped(uvs, matrix))
        return node

    def _mapped(self, uvs: Any, matrix: Affine) -> Any:
        a, b, c, d, e, f = matrix
        angle = math.atan2(d, a)
        scale = math.hypot(a, d), e * math.cos(angle) - b * math.sin(angle), 1.0
        inputs = {"Vector": uvs, "Location": (c, f, 0.0), "Rotation": (0.0, 0.0, angle), "Scale": scale}
        return self._builder.add("Mapping", inputs).outputs[0]

    def _texels(self, feed: Feed) -> Any:
        spec = feed.spec
        if spec not in self._textures:
            self._textures[spec] = self.texture_node(spec)
        color, alpha = self._textures[spec].outputs[:2]
        # For some inputs, the glTF exporter would take the alpha of a gray image that is linked directly.
        is_gray = len(spec.channels) == 1 and (not self._is_gltf or spec.name in ("roughness", "metallic", "occlusion"))
        if feed.first == 3 or feed.length == 3 or is_gray:
            return alpha if feed.first == 3 else color
        if spec not in self._channels:
            self._channels[spec] = self._builder.add("SeparateColor", {"Color": color})
        return self._channels[spec].outputs[feed.first]

    def _show_color_to_exporter(self, alpha: Any) -> bool:
        """Mix in a Principled BSDF with a share of 0. It never shows, but the glTF exporter finds a texture there."""
        colors = [key for key in self._group.defaults if key.role == COLOR and key.node > 0]
        colors = [key for key in colors if self._group.shell[key.node].kind not in ("BsdfTransparent", "Emission")]
        if not colors:
            return False
        key = min(colors, key=lambda key: (key not in self._maps.feeds, key.node))
        surface = self._nodes[0].inputs[0]
        shader = self._builder.add("BsdfPrincipled", {"Base Color": self._source(key), "Alpha": alpha})
        inputs = {"Fac": 0.0, "Shader": surface.links[0].from_socket, "Shader_001": shader.outputs[0]}
        self._builder.feed(surface, self._builder.add("MixShader", inputs).outputs[0])
        return True

    def _wire_alpha(self) -> Any:
        """Returns the alpha."""
        alpha = self._source(ALPHA)
        if alpha == 1:
            return alpha
        if self._group.is_cut_out and self._target.rounds_alpha and ALPHA in self._maps.feeds:
            alpha = self._builder.add("Math", {"Value": alpha}, operation="ROUND").outputs[0]
        surface = self._nodes[0].inputs[0]
        shader = surface.links[0].from_socket if surface.is_linked else None
        own = socket_of(shader.node.inputs, "Alpha") if shader and shader.node.type == "BSDF_PRINCIPLED" else None
        if own and not own.is_linked:
            self._builder.feed(own, alpha)
            return alpha
        clear = self._builder.add("BsdfTransparent").outputs[0]
        mix = self._builder.add("MixShader", {"Fac": alpha, "Shader": clear, "Shader_001": shader})
        self._builder.feed(surface, mix.outputs[0])
        return alpha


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
