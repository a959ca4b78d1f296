"""Follow a material's links from its output, through groups, reroutes and muted nodes. Names never count."""

from collections.abc import Iterable
from typing import Any

import bpy
from bpy.types import NodeSocket, NodeTree

from ...core.errors import CannotMergeError
from ...core.shading.graph import Link, Node, Value, converted
from ..compat import animated_paths
from ..images.library import ImageLibrary, ImageRef
from .kinds import LAYER_SETTINGS, NodeType, is_implicit, node_type, socket_layout
from .settings import plain, read_settings

# Each node in a row takes several of Python's 1,000 stack frames. Nested groups can multiply into millions of nodes.
MAX_CHAIN, MAX_NODES = 120, 20_000
_DATA_TYPES = ("VALUE", "RGBA", "VECTOR", "SHADER")
# Stands for a link that leads nowhere, such as one from a muted node. The socket's own value then counts.
_DEAD: Any = object()


class _Scope:
    """One use of a node tree."""

    def __init__(self, tree: NodeTree, group_node: bpy.types.Node | None = None, outer: "_Scope | None" = None) -> None:
        self.tree, self.group_node, self.outer = tree, group_node, outer
        links = (link for link in tree.links[:] if link.is_valid and not link.is_muted)
        self.links: dict[Any, Any] = {link.to_socket: link for link in links}
        self.linked_inputs: dict[bpy.types.Node | None, set[str]] = {}
        for socket, link in self.links.items():
            self.linked_inputs.setdefault(link.to_node, set()).add(socket.identifier)
        self.animated = list(animated_paths(tree))
        self.nodes: dict[bpy.types.Node, Node] = {}
        self.inner: dict[bpy.types.Node, _Scope] = {}
        self.outputs: dict[NodeSocket, Value] = {}


class Walker:
    def __init__(self, tree: NodeTree, library: ImageLibrary, pass_index: int = 0) -> None:
        self._library, self._top, self._pass_index = library, _Scope(tree), pass_index
        self._depth = self._count = 0
        own: list[tuple[Any, NodeType]] = [(node, node_type(node)) for node in tree.nodes[:]]
        self.groups = [node for node, own_type in own if own_type.is_group and node.node_tree]  # Linked or not.
        self.output_count = sum(own_type.kind == "OutputMaterial" for _, own_type in own)
        self.has_aovs = any(own_type.kind == "OutputAOV" for _, own_type in own)
        self.images: dict[ImageRef, None] = {}
        self.layer_names: set[str] = set()
        self.detours: set[str] = set()
        self.problem: CannotMergeError | None = None  # The graph is read, but only as it is on this frame.

    def node(self, node: bpy.types.Node) -> Node:
        return self._node(node, self._top)

    def value(self, socket: NodeSocket) -> Value:
        return self._input(socket, self._top)

    def _input(self, socket: Any, scope: _Scope, is_group_socket: bool = False) -> Value:
        found, kind = self._follow(socket, scope), socket.type
        if not isinstance(found, Link) and not is_group_socket and is_implicit(socket):
            return None
        if found is _DEAD:
            value: Value = None if kind == "SHADER" else plain(socket.default_value)
            # A group's vector socket can have two or four dimensions.
            return (*value, 0.0)[:3] if kind == "VECTOR" and isinstance(value, tuple) else value
        if kind not in _DATA_TYPES and (isinstance(found, Link) or not is_group_socket):
            raise _unsupported(socket.node)
        # EEVEE converts a link where it ends, and not at the sockets of the groups that it passes through.
        return converted(found, kind) if not is_group_socket else found

    def _follow(self, socket: NodeSocket | None, scope: _Scope) -> Any:
        while (link := scope.links.get(socket)) and (output := link.from_socket).enabled:
            node = link.from_node
            if node_type(node).name == "NodeReroute":
                socket = node.inputs[0]
                self.detours.add("REROUTE")
            elif node.mute:
                self.detours.add("OTHER")
                bypasses = (bypass.from_socket for bypass in node.internal_links if bypass.to_socket == output)
                socket = next(bypasses, None)
            else:
                if output not in scope.outputs:
                    scope.outputs[output] = self._output(node, output, scope)
                return scope.outputs[output]
        return _DEAD

    def _output(self, node: bpy.types.Node, output: NodeSocket, scope: _Scope) -> Any:
        self._depth += 1
        self._count += 1
        if self._depth > MAX_CHAIN or self._count > MAX_NODES:
            reason = f"It has more than {MAX_CHAIN} nodes in a row, or {MAX_NODES:,} in all"
            raise CannotMergeError(reason, "Bake part of it to an image")
        if scope.animated:
            self.check_still(node, scope)
        own_type = node_type(node)
        if own_type.name == "NodeGroupInput":
            found = self._across(scope.group_node.inputs if scope.group_node else None, output, scope.outer)
        elif own_type.is_group:
            found = self._from_group(node, output, scope)
            self.detours.add("GROUP")
        elif own_type.kind == "ObjectInfo" and output.identifier == "Material Index":
            found = float(self._pass_index)
        else:
            source, identifier, kind = self._node(node, scope), output.identifier, output.type
            if source.kind == "TexImage" and identifier == "Alpha":
                source.props["alpha_is_used"] = True
            found = Link(source, identifier, kind if kind in _DATA_TYPES else "VALUE")
        self._depth -= 1
        return found

    def _from_group(self, node: Any, output: NodeSocket, scope: _Scope) -> Any:
        if node.node_tree is None or node.node_tree.is_missing:
            raise CannotMergeError(f'The group of node "{node.name}" is missing', "Relink its library")
        inner = scope.inner.get(node) or scope.inner.setdefault(node, _Scope(node.node_tree, node, scope))
        outputs = (n.inputs for n in node.node_tree.nodes if n.type == "GROUP_OUTPUT" and n.is_active_output)
        return self._across(next(outputs, None), output, inner)

    def _across(self, sockets: Iterable[NodeSocket] | None, output: NodeSocket, scope: _Scope | None) -> Any:
        socket = next((s for s in sockets or () if s.identifier == output.identifier), None)
        if socket is None or scope is None:
            return _DEAD
        if socket.type not in (*_DATA_TYPES, "INT", "BOOLEAN"):
            raise _unsupported(socket.node)
        value = self._input(socket, scope, is_group_socket=True)
        return float(value) if isinstance(value, int) else value

    def _node(self, node: Any, scope: _Scope) -> Node:
        if node in scope.nodes:
            return scope.nodes[node]
        own_type = node_type(node)
        if not own_type.is_readable:
            raise _unsupported(node)
        if scope.animated:
            self.check_still(node, scope)
        kind, props = own_type.kind, read_settings(node, self._library)
        sockets, linked, inputs = node.inputs[:], scope.linked_inputs.get(node, ()), {}
        for index, identifier, holds in socket_layout(node, props, len(sockets)):
            if identifier in linked:
                inputs[identifier] = self._input(sockets[index], scope)
            elif holds:
                value = sockets[index].default_value
                inputs[identifier] = value if holds == "ONE" else value[:]
            else:
                inputs[identifier] = None
        self.layer_names.update(filter(None, map(props.get, LAYER_SETTINGS)))
        if own_type.is_texture and "image" in props:
            self._note_image(node, props)
        if own_type.is_texture and "Vector" in inputs:
            vector = inputs["Vector"] or _implicit_coordinates(kind)
            inputs["Vector"] = _mapped(vector, node)
            if inputs["Vector"] is not vector:
                self.detours.add("OTHER")
        found = scope.nodes[node] = Node(kind, props, inputs, node.name)
        return found

    def _note_image(self, node: bpy.types.Node, props: dict[str, Any]) -> None:
        if props["image"] is None:
            props["image"] = _NoImage(node.name)
            return
        self.images[props["image"]] = None
        if props["image"].is_moving:
            reason = f'Node "{node.name}" plays a movie or an image sequence'
            self.problem = CannotMergeError(reason, "Use a still image")

    def check_still(self, node: bpy.types.Node, scope: _Scope | None = None) -> None:
        prefix = node.path_from_id()
        if any(path.startswith(prefix) for path in (scope or self._top).animated):
            reason = f'Node "{node.name}" is animated or driven'
            self.problem = CannotMergeError(reason, "Remove its keys or drivers to merge it")


class _NoImage:
    is_tiled, has_plain_color_space, image, file = False, True, None, ""

    def __init__(self, node_name: str) -> None:
        self._node_name = node_name

    def picture(self, *_: object) -> None:
        raise CannotMergeError(f'Node "{self._node_name}" has no image', "Give it one, or remove the node")


def _unsupported(node: Any) -> CannotMergeError:
    return CannotMergeError(f'Node "{node.name}" is of a kind that cannot be read', "Bake its result to an image")


def _implicit_coordinates(kind: str) -> Link:
    if kind in ("TexEnvironment", "TexSky"):
        return Link(Node("NewGeometry", {}, {}), "Position", "VECTOR")
    return Link(Node("TexCoord", {}, {}), "UV" if kind == "TexImage" else "Generated", "VECTOR")


def _mapped(vector: Value, node: Any) -> Value:
    """Texture nodes have a mapping of their own, tucked away in the sidebar."""
    mapping = node.texture_mapping
    if mapping.mapping_x + mapping.mapping_y + mapping.mapping_z != "XYZ" or mapping.use_min or mapping.use_max:
        raise CannotMergeError(f'Node "{node.name}" swaps or limits axes in its Texture Mapping', "Use nodes for that")
    location, rotation, scale = mapping.translation[:], mapping.rotation[:], mapping.scale[:]
    if (location, rotation, scale) == ((0, 0, 0), (0, 0, 0), (1, 1, 1)):
        return vector
    inputs = {"Vector": vector, "Location": location, "Rotation": rotation, "Scale": scale}
    if mapping.vector_type not in ("POINT", "TEXTURE"):
        del inputs["Location"]
    return Link(Node("Mapping", {"vector_type": mapping.vector_type}, inputs, node.name), "Vector", "VECTOR")
