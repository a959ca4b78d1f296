"""Follow a material's links from its output, through groups, reroutes and muted nodes. Names never count."""

from typing import Any

from ..core.errors import CannotMergeError
from ..core.shading.graph import Link, Node, Value, converted
from .compat import animated_paths
from .images import ImageLibrary, ImageRef
from .node_settings import plain, read_settings

MAX_CHAIN, MAX_NODES = 120, 20_000
_DATA_TYPES = ("VALUE", "RGBA", "VECTOR", "SHADER")
_IMPLICIT_SOCKETS = ("Normal", "Coat Normal", "Tangent", "Displacement", "Thickness")
_LAYER_SETTINGS = ("uv_map", "attribute_name")
_NAMES = (*_LAYER_SETTINGS, "layer_name")
# Stands for a link that leads nowhere, such as one from a muted node. The socket's own value then counts.
_DEAD: Any = object()


class _Scope:
    """One use of a node tree."""

    def __init__(self, tree: Any, group_node: Any = None, outer: "_Scope | None" = None) -> None:
        self.tree, self.group_node, self.outer = tree, group_node, outer
        self.links = {link.to_socket: link for link in tree.links if link.is_valid and not link.is_muted}
        self.linked_inputs: dict[Any, set[str]] = {}
        for socket in self.links:
            self.linked_inputs.setdefault(socket.node, set()).add(socket.identifier)
        self.animated = list(animated_paths(tree))
        self.nodes: dict[Any, Node] = {}
        self.inner: dict[Any, _Scope] = {}
        self.outputs: dict[Any, Value] = {}


class Walker:
    def __init__(self, tree: Any, library: ImageLibrary) -> None:
        self._library, self._top = library, _Scope(tree)
        self._depth = self._count = 0
        self.images: dict[ImageRef, None] = {}
        self.layer_names: set[str] = set()
        self.problem: CannotMergeError | None = None  # The graph is read, but only as it is on this frame.

    def node(self, node: Any) -> Node:
        return self._node(node, self._top)

    def value(self, socket: Any) -> Value:
        return self._input(socket, self._top)

    def check_still(self, node: Any) -> None:
        self._check_still(node, self._top)

    def _input(self, socket: Any, scope: _Scope, is_group_socket: bool = False) -> Value:
        found = self._follow(socket, scope) if socket.is_linked else _DEAD
        kind = socket.type
        if found is _DEAD or (not isinstance(found, Link) and not is_group_socket and _is_implicit(socket)):
            if kind == "SHADER" or (not is_group_socket and _is_implicit(socket)):
                return None
            return plain(socket.default_value)  # type: ignore[no-any-return]
        if kind not in _DATA_TYPES and (isinstance(found, Link) or not is_group_socket):
            raise _unsupported(socket.node)
        # EEVEE converts a link where it ends, and not at the sockets of the groups that it passes through.
        return converted(found, kind) if not is_group_socket else found

    def _follow(self, socket: Any, scope: _Scope) -> Any:
        while (link := scope.links.get(socket)) and link.from_socket.enabled:
            node, output = link.from_node, link.from_socket
            if node.type == "REROUTE":
                socket = node.inputs[0]
            elif node.mute:
                socket = next(
                    (bypass.from_socket for bypass in node.internal_links if bypass.to_socket == output), None
                )
            else:
                if output not in scope.outputs:
                    scope.outputs[output] = self._output(node, output, scope)
                return scope.outputs[output]
        return _DEAD

    def _output(self, node: Any, output: Any, scope: _Scope) -> Any:
        self._depth += 1
        self._count += 1
        if self._depth > MAX_CHAIN or self._count > MAX_NODES:
            reason = f"It has more than {MAX_CHAIN} nodes in a row, or {MAX_NODES:,} in all"
            raise CannotMergeError(reason, "Bake part of it to an image")
        if scope.animated:
            self._check_still(node, scope)
        if node.type == "GROUP_INPUT":
            found = self._across(scope.group_node and scope.group_node.inputs, output, scope.outer)
        elif hasattr(node, "node_tree"):
            found = self._from_group(node, output, scope)
        else:
            source = self._node(node, scope)
            if source.kind == "TexImage" and output.identifier == "Alpha":
                source.props["alpha_is_used"] = True
            found = Link(source, output.identifier, output.type if output.type in _DATA_TYPES else "VALUE")
        self._depth -= 1
        return found

    def _from_group(self, node: Any, output: Any, scope: _Scope) -> Any:
        if node.node_tree is None or node.node_tree.is_missing:
            raise CannotMergeError(f'The group of node "{node.name}" is missing', "Relink its library")
        inner = scope.inner.get(node) or scope.inner.setdefault(node, _Scope(node.node_tree, node, scope))
        outputs = (n.inputs for n in node.node_tree.nodes if n.type == "GROUP_OUTPUT" and n.is_active_output)
        return self._across(next(outputs, None), output, inner)

    def _across(self, sockets: Any, output: Any, scope: _Scope | None) -> Any:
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
        kind = node.bl_idname.removeprefix("ShaderNode")
        if kind == node.bl_idname or kind == "Script" or node.type == "CUSTOM":
            raise _unsupported(node)
        if scope.animated:
            self._check_still(node, scope)
        props = read_settings(node, self._library) if kind != "OutputMaterial" else {}
        sockets, linked, inputs = node.inputs[:], scope.linked_inputs.get(node, ()), {}
        for index, identifier, holds in _socket_layout(node, kind, props, len(sockets)):
            if identifier in linked:
                inputs[identifier] = self._input(sockets[index], scope)
            elif holds:
                value = sockets[index].default_value
                inputs[identifier] = value if holds == "ONE" else value[:]
            else:
                inputs[identifier] = None
        self.layer_names.update(props[name] for name in _LAYER_SETTINGS if props.get(name))
        if hasattr(node, "texture_mapping"):
            self._note_image(node, props)
            if "Vector" in inputs:
                inputs["Vector"] = _mapped(inputs["Vector"] or _implicit_coordinates(kind), node)
        found = scope.nodes[node] = Node(kind, props, inputs, node.name)
        return found

    def _note_image(self, node: Any, props: dict[str, Any]) -> None:
        if "image" not in props:
            return
        if props["image"] is None:
            props["image"] = _NoImage(node.name)
            return
        self.images[props["image"]] = None
        if node.image.source in ("MOVIE", "SEQUENCE"):
            self.problem = CannotMergeError(
                f'Node "{node.name}" plays a movie or an image sequence', "Use a still image"
            )

    def _check_still(self, node: Any, scope: _Scope) -> None:
        prefix = node.path_from_id()
        if any(path.startswith(prefix) for path in scope.animated):
            self.problem = CannotMergeError(
                f'Node "{node.name}" is animated or driven', "Remove its keys or drivers to merge it"
            )


class _NoImage:
    is_tiled, has_plain_colour_space, image = False, True, None

    def __init__(self, node_name: str) -> None:
        self._node_name = node_name

    def picture(self, *_: object) -> None:
        raise CannotMergeError(f'Node "{self._node_name}" has no image', "Give it one, or remove the node")


_LAYOUTS: dict[tuple[Any, ...], list[tuple[int, str, str]]] = {}


def _socket_layout(node: Any, kind: str, props: dict[str, Any], count: int) -> list[tuple[int, str, str]]:
    """Each available input's index and identifier, and whether it holds ONE value, MANY or nothing.

    This follows from a node's kind and modes, and asking every socket is most of the time that reading takes.
    """
    key = (kind, count, *(value for name, value in props.items() if type(value) in (str, bool) and name not in _NAMES))
    if key not in _LAYOUTS:
        _LAYOUTS[key] = [(index, s.identifier, _holds(s)) for index, s in enumerate(node.inputs) if s.enabled]
    return _LAYOUTS[key]


def _holds(socket: Any) -> str:
    if not hasattr(socket, "default_value") or _is_implicit(socket):
        return ""
    return "MANY" if isinstance(plain(socket.default_value), tuple) else "ONE"


def _unsupported(node: Any) -> CannotMergeError:
    return CannotMergeError(f'Node "{node.name}" is of a kind that cannot be read', "Bake its result to an image")


def _is_implicit(socket: Any) -> bool:
    """Whether, without a link, the socket means something like "the surface normal" rather than its value."""
    if not socket.hide_value:
        return False
    name = socket.identifier
    return name in _IMPLICIT_SOCKETS or (name == "Vector" and hasattr(socket.node, "texture_mapping"))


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
