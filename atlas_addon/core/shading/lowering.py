"""Turn the nodes behind an input into terms over texels."""

from typing import Any

import numpy as np

from ..images.pictures import IDENTITY, Affine, Sampler
from .dependence import Dependence, is_tangent_normal_map
from .graph import Link, Node, Value
from .node_terms import NODE_TERMS, NeedsBakeError, Sockets, normalized
from .terms import Coordinate, Operation, Term, Terms, Texel, Varying, clamp, in_order, maximum, mix, samplers_of

FLAT_NORMAL: Terms = (0.5, 0.5, 1.0)


class NeedsTileError(Exception):
    """The material has UDIM images, so it must be read once for each tile that its faces lie in."""

    def __init__(self, layer: str, matrix: Affine) -> None:
        self.layer, self.matrix = layer, matrix


class Lowering:
    def __init__(self, dependence: Dependence, tile: tuple[int, int] | None = None) -> None:
        self._dependence, self._tile = dependence, tile
        self._known: dict[Link, Terms] = {}
        self._samplers: dict[Node, Sampler] = {}
        self._tile_mapping: tuple[str, Affine] | None = None

    def input_terms(self, value: Value) -> Terms:
        """Terms that one image on one UV map can hold."""
        terms = self._terms(value)
        if not isinstance(value, Link) or value.node.kind == "TexImage":
            return terms
        parts = in_order(terms)
        layers = {part.sampler.layer for part in parts if isinstance(part, Texel)}
        if len(layers) > 1 or any(isinstance(part, Coordinate) for part in parts):
            raise NeedsBakeError
        return terms

    def normal_terms(self, value: Value) -> Terms:
        """A normal as the colors of a tangent-space map at strength 1."""
        if value is None:
            return FLAT_NORMAL
        if not isinstance(value, Link):
            raise NeedsBakeError
        node = value.node
        if node.kind == "Bump" and (node.inputs["Strength"] == 0 or not isinstance(node.inputs["Height"], Link)):
            return self.normal_terms(node.inputs["Normal"])
        if not is_tangent_normal_map(node):
            raise NeedsBakeError
        strength = maximum(self.input_terms(node.inputs["Strength"])[0], 0.0)
        tangent_layer = self._dependence.names.layer(node.props["uv_map"])
        if strength == 0:
            return FLAT_NORMAL
        red, green, blue = colors = self.input_terms(node.inputs["Color"])
        if red == green == 0.5:
            return FLAT_NORMAL
        # Remapping keeps the tangents of the UV map that the image is read through, and of no other.
        if {sampler.layer for sampler in samplers_of([*colors, strength])} != {tangent_layer}:
            raise NeedsBakeError
        if node.props.get("convention") == "DIRECTX":
            green = 1 - green
        if strength == 1:
            return red, green, blue
        x, y, z = (part * 2 - 1 for part in (red, green, blue))
        steepened = normalized((x * strength, y * strength, mix(1.0, z, clamp(strength))))
        return tuple(part * 0.5 + 0.5 for part in steepened)

    def _terms(self, value: Any) -> Terms:
        if not isinstance(value, Link):
            return value[:3] if isinstance(value, tuple) else (float(value or 0),)
        if (terms := self._known.get(value)) is None:
            terms = self._known[value] = self._link_terms(value)
        return terms

    def _link_terms(self, link: Link) -> Terms:
        node = link.node
        if node.kind == "TexImage":
            sampler = self._samplers.get(node) or self._samplers.setdefault(node, self._sampler(node))
            if link.socket == "Alpha":
                return (Texel(sampler, 3) if sampler.picture.has_alpha or "CLIP" in sampler.wraps else 1.0,)
            return Texel(sampler, 0), Texel(sampler, 1), Texel(sampler, 2)
        if node.kind in NODE_TERMS:
            terms = NODE_TERMS[node.kind](Sockets(link, self._terms))
            return tuple(term if isinstance(term, Varying) else float(term) for term in terms)
        if node.kind != "NormalMap" and (name := self._dependence.uv_name(link)) is not None:
            layer = self._dependence.names.layer(name)
            return (0.0,) * 3 if layer is None else (Coordinate(layer, 0), Coordinate(layer, 1), 0.0)
        raise NeedsBakeError

    def _sampler(self, node: Node) -> Sampler:
        image, props = node.props["image"], node.props
        if props["projection"] != "FLAT" or not image.has_plain_color_space:
            raise NeedsBakeError
        (u, wrap_u), (v, wrap_v) = (_unwrapped(t, props["extension"]) for t in self._terms(node.inputs["Vector"])[:2])
        layer, matrix = _affine(u, v)
        wraps, tile_number = (wrap_u, wrap_v), 0
        if image.is_tiled:
            if self._tile is None:
                raise NeedsTileError(layer, matrix)
            self._tile_mapping = self._tile_mapping or (layer, matrix)
            if self._tile_mapping != (layer, matrix):
                raise NeedsBakeError
            (a, b, c, d, e, f), (column, row) = matrix, self._tile
            matrix, wraps = (a, b, c - column, d, e, f - row), ("EXTEND", "EXTEND")
            tile_number = 1001 + column + 10 * row if 0 <= column < 10 and row >= 0 else -1
        picture = image.picture(props.get("alpha_is_used", False), tile_number)
        return Sampler(picture, layer, matrix, wraps, props["interpolation"])


def _unwrapped(term: Term, extension: str) -> tuple[Term, str]:
    """See through wrapping that is done in nodes, as the glTF importer does where the axes differ."""
    if isinstance(term, Operation) and term.function in ("repeat", "mirror") and extension != "CLIP":
        return term.arguments[0], str(term.function).upper()
    return term, extension


def _affine(u: Term, v: Term) -> tuple[str, Affine]:
    if isinstance(u, Coordinate) and isinstance(v, Coordinate) and (u.layer, u.axis, v.axis) == (v.layer, 0, 1):
        return u.layer, IDENTITY
    rows: dict[Term, Any] = {}
    layers = set()

    def row(term: Term) -> Any:
        return rows[term] if isinstance(term, Varying) else np.array([0, 0, term], float)

    for term in in_order([u, v]):
        if isinstance(term, Coordinate):
            layers.add(term.layer)
            rows[term] = np.eye(3)[term.axis]
        elif isinstance(term, Operation) and term.function in ("add", "subtract"):
            rows[term] = row(term.arguments[0]) + row(term.arguments[1]) * (1 if term.function == "add" else -1)
        elif isinstance(term, Operation) and term.function == "multiply" and not isinstance(term.arguments[1], Varying):
            rows[term] = row(term.arguments[0]) * term.arguments[1]
        else:
            raise NeedsBakeError
    if len(layers) > 1:
        raise NeedsBakeError
    a, b, c, d, e, f = np.concatenate([row(u), row(v)]).tolist()
    return (layers.pop() if layers else ""), (a, b, c, d, e, f)
