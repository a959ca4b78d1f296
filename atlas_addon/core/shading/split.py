"""Split a material's graph into its shell and its inputs."""

from typing import Any

from ..errors import CannotMergeError
from .dependence import Dependence, Needs, UvNames, is_tangent_normal_map
from .graph import Constant, Graph, Link, Node, Value
from .lowering import Lowering
from .node_terms import NeedsBakeError
from .roles import export_key, limited, role_of, split_constants
from .shaders import NORMAL_SOCKETS, displacement_traits, pruned, simplified, traits_of, without_alpha
from .split_material import ALPHA, NORMAL, OCCLUSION, InputKey, ShellLink, ShellNode, SplitMaterial
from .terms import Terms, is_constant, samplers_of

_CULLING = ("use_backface_culling", "use_backface_culling_shadow")


def split_graph(graph: Graph, names: UvNames, tile: tuple[int, int] | None = None) -> SplitMaterial:
    return _Splitter(graph, names, tile).split()


class _Splitter:
    def __init__(self, graph: Graph, names: UvNames, tile: tuple[int, int] | None) -> None:
        self._graph = graph
        self._dependence = Dependence(names)
        self._lowering = Lowering(self._dependence, tile)
        self._nodes: list[Any] = []
        self._index_of: dict[tuple[Node, bool], int] = {}
        self._inputs: dict[InputKey, Terms] = {}
        self._wiring: dict[InputKey, Value] = {}
        self._unbaked: set[InputKey] = set()
        self._traits: dict[Any, Any] = {name: graph.settings[name] for name in _CULLING} | graph.traits

    def split(self) -> SplitMaterial:
        output = self._graph.output
        if self._graph.avatar:
            self._split_avatar(output)
        else:
            surface, alpha = without_alpha(output.inputs["Surface"], self._dependence)
            self._visit(Node(output.kind, {}, output.inputs | {"Surface": surface}), is_shader=True)
            self._add_input(ALPHA, alpha)
            self._traits |= displacement_traits(output, self._graph.settings)
            self._inputs[OCCLUSION] = (1.0,)
            for name, value in self._graph.export_inputs.items():
                if self._dependence.is_on_surface(value):
                    self._add_input(export_key(name), value)
        shell, settings, unbaked = tuple(self._nodes), self._graph.settings, frozenset(self._unbaked)
        inputs, wiring = self._inputs, self._wiring
        layers = {sampler.layer for key in wiring for sampler in samplers_of(inputs.get(key, ()))}
        layers |= self._dependence.layers(*(wiring[key] for key in unbaked))
        return SplitMaterial(shell, inputs, self._traits, self._dependence, settings, layers, wiring, unbaked)

    def _split_avatar(self, slots: Node) -> None:
        self._nodes.append(ShellNode(slots.kind, (("avatar", self._graph.avatar),), ()))
        for name, value in slots.inputs.items():
            self._add_input(ALPHA if name == "Alpha" else InputKey(0, name, slots.props[name]), value)

    def _visit(self, node: Node, is_shader: bool, is_pinned: bool = False) -> int:
        """Add a node to the shell. A pinned node has no inputs: volumes have no UVs to read an atlas with."""
        if (known := self._index_of.get((node, is_pinned))) is not None:
            return known
        index = self._index_of[node, is_pinned] = len(self._nodes)
        self._nodes.append(None)
        if is_shader and not is_pinned:
            self._traits |= traits_of(node, index, self._graph.settings)
            node = simplified(node, self._dependence)
        props, sockets = node.props, node.inputs
        constants = tuple([pair for pair in sockets.items() if type(pair[1]) is not Link])
        inputs, kept = split_constants(index, node.kind, constants, is_shader, is_pinned)
        self._inputs.update(inputs)
        fixed: list[tuple[str, ShellLink | Constant]] = [*kept]
        for socket, value in sockets.items():
            if type(value) is Link:
                pin = is_pinned or (index == 0 and socket == "Volume")
                if (found := self._linked(index, node.kind, socket, pruned(value), is_shader, pin)) is not None:
                    fixed.append((socket, found))
        self._nodes[index] = ShellNode(node.kind, tuple(props.items()), tuple(sorted(fixed)))
        return index

    def _linked(
        self, index: int, kind: str, socket: str, link: Value, is_shader: bool, is_pinned: bool
    ) -> ShellLink | Constant | None:
        if not isinstance(link, Link):
            return link
        needs = self._dependence.needs(link)
        if needs < Needs.LIVE and not is_pinned:
            is_normal = socket in NORMAL_SOCKETS or link.node.kind == "Bump" or is_tangent_normal_map(link.node)
            if needs & Needs.DIRECTION and is_normal:
                self._add_input(InputKey(index, socket, NORMAL), link)
                return None
            if not needs & Needs.DIRECTION and not self._is_coordinate(link, is_shader):
                if (constant := self._constant_of(link)) is not None:
                    inputs, kept = split_constants(index, kind, ((socket, constant),), is_shader, False)
                    self._inputs.update(inputs)
                    return constant if kept else None
                self._add_input(InputKey(index, socket, role_of(kind, socket, link.type, is_shader)), link)
                return None
        if self._dependence.uv_name(link) is not None:
            raise _reads_live_uvs(link.node)
        return ShellLink(self._visit(link.node, link.type == "SHADER", is_pinned), link.socket, link.type)

    def _is_coordinate(self, link: Link, is_shader: bool) -> bool:
        """A vector on its way into live nodes needs more precision than texels have, unless it came from texels."""
        if link.type != "VECTOR" or self._dependence.needs(link) is Needs.NOTHING:
            return False
        try:
            self._lowering.input_terms(link)
        except NeedsBakeError:
            return not is_shader or not self._dependence.needs(link) & Needs.UVS
        return False

    def _constant_of(self, link: Link) -> Constant | None:
        try:
            terms: Any = self._lowering.input_terms(link)
        except NeedsBakeError:
            return None
        if not is_constant(terms):
            return None
        constant: Constant = terms[0] if link.type == "VALUE" else (*terms, 1.0) if link.type == "RGBA" else terms
        return constant

    def _add_input(self, key: InputKey, value: Value) -> None:
        if value == 1:
            self._inputs[key] = (1.0,)
            return
        if isinstance(value, Link):
            self._wiring[key] = value
        try:
            terms = self._lowering.normal_terms(value) if key.role == NORMAL else self._lowering.input_terms(value)
        except NeedsBakeError:
            self._unbaked.add(key)
        else:
            self._inputs[key] = limited(terms, key.role)


def _reads_live_uvs(node: Node) -> CannotMergeError:
    if node.kind == "Tangent":
        reason = f'Node "{node.name}" follows the direction of the UVs, which an atlas can change'
        return CannotMergeError(reason, "Set it to Radial, or keep this material apart")
    reason = f'Node "{node.name}" takes UVs into a part of the shader that has to stay live'
    return CannotMergeError(reason, "Bake that part to an image")
