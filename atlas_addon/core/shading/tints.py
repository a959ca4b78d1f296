"""Importers multiply a texture, a factor and a color attribute in any order. One order lets them merge."""

from functools import reduce

from .dependence import Dependence, Needs
from .graph import WHITE, Link, Node, Value

_SOCKETS = {"Mix": ("Factor_Float", "A_Color", "B_Color"), "MixRGB": ("Fac", "Color1", "Color2")}
_MULTIPLY = {"data_type": "RGBA", "blend_type": "MULTIPLY", "clamp_factor": True, "clamp_result": False}


def with_attribute_last(color: Value, dependence: Dependence) -> Value:
    """(All that depends only on the surface) times the attribute, if the color is such a product."""
    factors = _factors(color, dependence)
    live = [factor for factor in factors if not dependence.is_on_surface(factor)]
    attribute = live[0] if len(live) == 1 else None
    if not isinstance(attribute, Link) or attribute.node.kind not in ("VertexColor", "Attribute"):
        return color
    return _product(reduce(_product, [factor for factor in factors if factor is not attribute] or [WHITE]), attribute)


def is_tinted(color: Value, dependence: Dependence) -> bool:
    """Whether all that is live in it is one color attribute that multiplies the rest."""
    return with_attribute_last(color, dependence) is not color


def _factors(color: Value, dependence: Dependence) -> list[Value]:
    if not isinstance(color, Link) or color.type != "RGBA" or dependence.needs(color) < Needs.LIVE:
        return [color]
    node, props = color.node, color.node.props
    if (
        node.kind not in _SOCKETS
        or props["blend_type"] != "MULTIPLY"
        or props.get("clamp_result")
        or props.get("use_clamp")
    ):
        return [color]
    amount, first, second = (node.inputs[name] for name in _SOCKETS[node.kind])
    return _factors(first, dependence) + _factors(second, dependence) if amount == 1 else [color]


def _product(first: Value, second: Value) -> Value:
    inputs = dict(zip(_SOCKETS["Mix"], (1.0, first, second)))
    return Link(Node("Mix", _MULTIPLY, inputs), "Result_Color", "RGBA")
