"""Make Blender nodes from plain data."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from bpy.types import NodeSocket, NodeTree

from ...core.shading.graph import Link, Node, Value
from .settings import assign, write_settings

Source = Value | NodeSocket

_COLUMN_WIDTH, _ROW_HEIGHT = 300, 300


def socket_of(sockets: Iterable[NodeSocket], identifier: str) -> NodeSocket:
    """By identifier: names repeat within a node, and indices move between versions."""
    return next(socket for socket in sockets if socket.identifier == identifier)


class NodeBuilder:
    def __init__(self, tree: NodeTree, substitute: Callable[[Link], Link] = lambda link: link) -> None:
        self.tree, self._substitute = tree, substitute
        self._built: dict[Node, Any] = {}

    def add(self, kind: str, inputs: Mapping[str, Source] | None = None, **settings: object) -> Any:
        node = self.tree.nodes.new(f"ShaderNode{kind}")
        write_settings(node, settings)
        for identifier, source in (inputs or {}).items():
            self.feed(socket_of(node.inputs, identifier), source)
        return node

    def feed(self, socket: NodeSocket, source: Source) -> None:
        if isinstance(source, Link):
            source = self.output(source)
        if isinstance(source, NodeSocket):
            self.tree.links.new(source, socket)
        elif source is not None and socket.type == "SHADER":
            self.feed(socket, self.add("RGB" if isinstance(source, tuple) else "Value", value=source).outputs[0])
        elif source is not None:
            assign(socket, "default_value", source)

    def output(self, link: Link) -> NodeSocket:
        link = self._substitute(link)
        if link.node not in self._built:
            if link.node.kind == "Convert":
                self._built[link.node] = self.conversion(link.node.inputs["Value"], link.type)
            else:
                self._built[link.node] = self.add(link.node.kind, link.node.inputs, **link.node.props)
        built = self._built[link.node]
        return built if link.node.kind == "Convert" else socket_of(built.outputs, link.socket)

    def conversion(self, source: Source, wanted: str) -> Any:
        """An output of the wanted type that changes nothing else."""
        if wanted == "VALUE":
            return self.add("Math", {"Value": source, "Value_001": 0.0}).outputs[0]
        if wanted == "VECTOR":
            return self.add("VectorMath", {"Vector": source, "Vector_001": (0, 0, 0)}).outputs[0]
        return self.add("MixRGB", {"Fac": 0.0, "Color1": source}).outputs[0]

    def arrange(self) -> None:
        """Columns by distance from the output, so that the result can be read in the editor."""
        depth: dict[object, int] = dict.fromkeys(self.tree.nodes, 0)
        links = [(link.from_node, link.to_node) for link in self.tree.links]
        while moved := [(source, target) for source, target in links if depth[source] <= depth[target]]:
            for source, target in moved:
                depth[source] = max(depth[source], depth[target] + 1)
        rows: Counter[int] = Counter()
        places: list[int] = []
        for column in depth.values():
            places += -column * _COLUMN_WIDTH, -rows[column] * _ROW_HEIGHT
            rows[column] += 1
        self.tree.nodes.foreach_set("location", places)
        self.tree.nodes.foreach_set("select", [False] * len(depth))
