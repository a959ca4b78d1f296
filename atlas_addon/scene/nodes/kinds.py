"""What all nodes of one type have in common. Asking each node would be most of the time that reading takes."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

from bpy.types import Node, NodeSocket, NodeTree

from ..compat import blender

LAYER_SETTINGS = ("uv_map", "attribute_name")
_NAME_SETTINGS = (*LAYER_SETTINGS, "layer_name")
_IMPLICIT_SOCKETS = ("Normal", "Coat Normal", "Tangent", "Displacement", "Thickness")
# The first is read as a Mapping node. Neither engine looks at the second, and the third is for movies.
_IGNORED_SETTINGS = ("texture_mapping", "color_mapping", "image_user")


class NodeType(NamedTuple):
    name: str  # Blender's.
    kind: str  # As in a Graph.
    is_readable: bool  # One of Blender's own shader nodes, and no script.
    is_group: bool
    is_texture: bool
    settings: tuple[tuple[str, bool], ...]  # Each name, and whether it points to other data.


class InputSocket(NamedTuple):
    position: int
    identifier: str
    holds: str  # ONE value, MANY, or nothing.


_LAYOUTS: dict[Hashable, list[InputSocket]] = {}


def node_type(node: Any) -> NodeType:
    return _described(node.__class__)


@cache
def _described(node_class: Any) -> NodeType:
    name, properties = node_class.bl_rna.identifier, node_class.bl_rna.properties
    kind, inherited = name.removeprefix("ShaderNode"), blender.types.ShaderNode.bl_rna.properties
    is_readable = kind not in (name, "", "Script") and not hasattr(node_class, "bl_idname")
    own = [p for p in properties if p.identifier not in inherited and p.identifier not in _IGNORED_SETTINGS]
    own = [p for p in own if (p.type == "POINTER" or not p.is_readonly) and kind != "OutputMaterial"]
    settings = tuple((p.identifier, p.type in ("POINTER", "COLLECTION")) for p in own)
    return NodeType(name, kind, is_readable, "node_tree" in properties, "texture_mapping" in properties, settings)


def nodes_within(trees: Iterable[NodeTree | None], enters: Callable[[Node], bool] = bool) -> Iterator[Any]:
    """The nodes of these trees and of the groups inside them, each once. `enters` can pass over group nodes."""
    queue = [tree for tree in dict.fromkeys(trees) if tree]
    seen = set(queue)
    for tree in queue:
        for node in tree.nodes:
            yield node
            if (group := getattr(node, "node_tree", None)) and group not in seen and enters(node):
                seen.add(group)
                queue.append(group)


def socket_layout(node: Node, settings: Mapping[str, object], count: int) -> list[InputSocket]:
    """The available inputs, which follow from a node's type and modes."""
    modes = [value for name, value in settings.items() if type(value) in (str, bool) and name not in _NAME_SETTINGS]
    key = (type(node), count, *modes)
    if key not in _LAYOUTS:
        _LAYOUTS[key] = [InputSocket(n, s.identifier, _holds(s)) for n, s in enumerate(node.inputs) if s.enabled]
    return _LAYOUTS[key]


def _holds(socket: NodeSocket) -> str:
    if not hasattr(socket, "default_value") or is_implicit(socket):
        return ""
    return "ONE" if isinstance(socket.default_value, float | int | str) else "MANY"


def is_implicit(socket: NodeSocket) -> bool:
    """Whether, without a link, the socket means something like "the surface normal" rather than its value."""
    if not socket.hide_value:
        return False
    name = socket.identifier
    return name in _IMPLICIT_SOCKETS or (name == "Vector" and node_type(socket.node).is_texture)
