"""Large scenes are mostly materials that differ only in their images. Such twins are split once."""

from collections.abc import Hashable
from dataclasses import replace

from ..errors import CannotMergeError
from ..images.pictures import Picture, Sampler
from .dependence import UvNames
from .graph import Graph, Link, Node
from .split import split_graph
from .split_material import SplitMaterial
from .terms import samplers_of, with_samplers


class _Pattern:
    """How the first twin was split."""

    def __init__(self, split: SplitMaterial, pictures: list[Picture]) -> None:
        self._split, self._textured = split, split.textured_inputs()
        samplers = samplers_of(term for terms in self._textured.values() for term in terms)
        self._samplers = [(sampler, pictures.index(sampler.picture)) for sampler in samplers]

    def with_pictures(self, pictures: list[Picture]) -> SplitMaterial:
        split = self._split
        samplers = {sampler: Sampler(pictures[number], *sampler[1:]) for sampler, number in self._samplers}
        inputs = split.inputs | {key: with_samplers(terms, samplers) for key, terms in self._textured.items()}
        return replace(split, inputs=inputs, traits=dict(split.traits), lost=[])


class Twins:
    def __init__(self) -> None:
        self._patterns: dict[tuple[Hashable, ...], _Pattern] = {}

    def split_of(self, graph: Graph, names: UvNames, tile: tuple[int, int] | None) -> SplitMaterial:
        if (outline := _outline(graph, names)) is None:
            return split_graph(graph, names, tile)
        key, pictures = outline
        if (pattern := self._patterns.get(key)) is None:
            split = split_graph(graph, names, tile)
            # A bake reads the material's own nodes, and a live image stays in the shell.
            if split.unbaked or any(name == "image" for node in split.shell for name, _ in node.props):
                return split
            pattern = self._patterns[key] = _Pattern(split, pictures)
        return pattern.with_pictures(pictures)


def _outline(graph: Graph, names: UvNames) -> tuple[tuple[Hashable, ...], list[Picture]] | None:
    """All that splitting looks at, and the pictures that it numbers. None if the images say too little."""
    if graph.avatar:
        return None
    key: list[Hashable] = [names, *graph.settings.values()]
    nodes = [graph.output, Node("", {}, graph.export_inputs)]
    numbers: dict[Node, int] = {}
    pictures: dict[Picture, int] = {}
    for node in nodes:
        props = node.props
        if image := props.get("image"):
            try:
                if image.is_tiled or not image.has_plain_color_space:
                    return None
                picture = image.picture(props.get("alpha_is_used", False))
            except CannotMergeError:  # It may be one that does not count.
                return None
            number = pictures.setdefault(picture, len(pictures))
            props = props | {"image": (number, picture.has_alpha, picture.is_float)}
        key += node.kind, *props.values(), *node.inputs
        for value in node.inputs.values():
            if type(value) is not Link:
                key.append(value)
                continue
            if value.node not in numbers:
                numbers[value.node] = len(nodes)
                nodes.append(value.node)
            key.append((numbers[value.node], value.socket, value.type))
    return tuple(key), list(pictures)
