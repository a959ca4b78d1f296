"""What a value depends on, which decides whether texels can hold it."""

from enum import IntFlag
from typing import NamedTuple

from ..images.pictures import RENDER_LAYER
from .graph import Link, Node, Value, upstream
from .node_terms import NODE_TERMS

# Nodes whose result follows from their inputs alone. Whatever is not listed stays live.
_PURE_KINDS = frozenset(NODE_TERMS) | {
    "Blackbody", "CombineHSV", "Normal", "SeparateHSV", "TexBrick", "TexChecker", "TexEnvironment", "TexGabor",
    "TexGradient", "TexImage", "TexMagic", "TexNoise", "TexVoronoi", "TexWave", "TexWhiteNoise", "VectorRotate",
    "Wavelength",
}  # fmt: skip


class Needs(IntFlag):
    NOTHING = 0
    UVS = 1
    GENERATED = 2  # The place on the undeformed mesh.
    POSITION = 4  # The place in the object.
    DIRECTION = 8  # The way the surface faces. Only a normal map can hold that.
    SLOPE = 16  # Lengths on the surface, as Bump does.
    LIVE = 32  # The view, the light or the object.


class UvNames(NamedTuple):
    """What the UV map names in a material mean on one mesh."""

    render: str | None = None
    others: frozenset[str] = frozenset()

    def layer(self, name: str) -> str | None:
        """None for a missing UV map, which reads as zeros."""
        return RENDER_LAYER if name in ("", self.render) else name if name in self.others else None


def is_tangent_normal_map(node: Node) -> bool:
    return node.kind == "NormalMap" and node.props["space"] == "TANGENT"


class Dependence:
    """Tells what each value in one material's graph depends on."""

    def __init__(self, names: UvNames) -> None:
        self.names = names
        self._known: dict[Link, Needs] = {}

    def uv_name(self, link: Link) -> str | None:
        """The name of the UV map that this very node reads, if it reads one. Empty is the render UV map."""
        node = link.node
        if node.kind == "TexCoord":
            return "" if link.socket == "UV" else None
        if node.kind == "Attribute":
            name: str = node.props["attribute_name"]
            is_uv = name and node.props["attribute_type"] == "GEOMETRY" and self.names.layer(name) is not None
            return name if is_uv else None
        reads_uvs = node.kind == "UVMap" or is_tangent_normal_map(node) or node.props.get("direction_type") == "UV_MAP"
        return str(node.props["uv_map"]) if reads_uvs else None

    def layers(self, *values: Value) -> set[str]:
        names = (self.uv_name(link) for link in upstream(values))
        return {layer for name in names if name is not None and (layer := self.names.layer(name)) is not None}

    def is_on_surface(self, value: Value) -> bool:
        """Whether it depends on nothing but the place on the surface."""
        return self.needs(value) < Needs.DIRECTION

    def needs(self, value: Value) -> Needs:
        if not isinstance(value, Link):
            return Needs.NOTHING
        if (found := self._known.get(value)) is None:
            found = self.own_needs(value)
            if found is not Needs.LIVE:
                for source in value.node.inputs.values():
                    if isinstance(source, Link):
                        more = self.needs(source)
                        found = more if found is Needs.NOTHING else found | more
            self._known[value] = found
        return found

    def own_needs(self, link: Link) -> Needs:
        node = link.node
        if node.kind == "TexImage" and node.props["projection"] == "BOX":
            return Needs.POSITION
        if node.kind in _PURE_KINDS:
            return Needs.NOTHING
        if is_tangent_normal_map(node):
            return Needs.DIRECTION
        if node.kind == "Bump":
            return Needs.DIRECTION | Needs.SLOPE
        if node.kind in ("TexCoord", "UVMap", "Attribute") and self.uv_name(link) is not None:
            is_vector = node.kind != "Attribute" or link.socket in ("Vector", "Color")
            return Needs.UVS if is_vector else Needs.LIVE
        if node.kind == "TexCoord" and link.socket == "Generated":
            return Needs.GENERATED
        if node.kind == "TexCoord" and link.socket == "Object" and not node.props.get("object"):
            return Needs.POSITION
        return Needs.LIVE
