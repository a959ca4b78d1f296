"""The nodes that are computed in numpy. Any other node that depends only on the surface is baked."""

import math
from collections.abc import Callable
from typing import Any

from . import color_nodes
from .color_nodes import absolute, fraction
from .graph import CURVE_POSITIONS, TABLE_STEPS, Link, converted_parts, type_of
from .terms import Table, Term, Terms, bounds, call, clamp, divide, is_constant, less, maximum, minimum, mix, select


class NeedsBakeError(Exception):
    """The value is not a plain function of texels."""


class Sockets:
    """A node's settings and inputs. Inputs are lowered only if they are asked for."""

    def __init__(self, link: Link, lower: Callable[[Any], Terms]) -> None:
        self.props, self.output, self.inputs = link.node.props, link.socket, link.node.inputs
        self.output_type, self._lower = link.type, lower

    def __getitem__(self, name: str) -> Terms:
        return self._lower(self.inputs[name])

    def one(self, name: str) -> Term:
        return self[name][0] if name in self.inputs else 0.0


def _wrap(value: Term, high: Term, low: Term) -> Term:
    if (high, low) in ((1, 0), (0, 1)):  # As the glTF importer writes it.
        return fraction(value)
    return select(high - low, value - (high - low) * call("floor", divide(value - low, high - low)), low)


_NUMPY_MATH = {
    "ADD": "add", "SUBTRACT": "subtract", "MULTIPLY": "multiply", "POWER": "power", "MODULO": "fmod",
    "ARCTAN2": "arctan2",
}  # fmt: skip
_NUMPY_UNARY_MATH = {
    "ABSOLUTE": "absolute", "EXPONENT": "exp", "SIGN": "sign", "ROUND": "round", "FLOOR": "floor", "CEIL": "ceil",
    "TRUNC": "trunc", "FRACT": "repeat", "SINE": "sin", "COSINE": "cos", "TANGENT": "tan", "ARCTANGENT": "arctan",
    "SINH": "sinh", "COSH": "cosh", "TANH": "tanh",
}  # fmt: skip
_OTHER_MATH: dict[str, Callable[[Term, Term, Term], Term]] = {
    "DIVIDE": lambda a, b, c: divide(a, b),
    "MULTIPLY_ADD": lambda a, b, c: a * b + c,
    "LOGARITHM": lambda a, b, c: divide(call("log", a), call("log", b)),
    "SQRT": lambda a, b, c: call("power", maximum(a, 0.0), 0.5),
    "MINIMUM": lambda a, b, c: minimum(a, b),
    "MAXIMUM": lambda a, b, c: maximum(a, b),
    "LESS_THAN": lambda a, b, c: less(a, b),
    "GREATER_THAN": lambda a, b, c: less(b, a),
    "COMPARE": lambda a, b, c: 1 - less(maximum(c, 1e-7), absolute(a - b)),
    "FLOORED_MODULO": lambda a, b, c: select(b, a - call("floor", divide(a, b)) * b, 0.0),
    "SNAP": lambda a, b, c: call("floor", divide(a, b)) * b,
    "WRAP": _wrap,
    "PINGPONG": lambda a, b, c: call("mirror", divide(a, b)) * b,
    "RADIANS": lambda a, b, c: a * (math.pi / 180),
    "DEGREES": lambda a, b, c: a * (180 / math.pi),
}


def _arithmetic(operation: str, a: Term, b: Term, c: Term) -> Term:
    if operation in _NUMPY_MATH:
        return call(_NUMPY_MATH[operation], a, b)
    if operation in _NUMPY_UNARY_MATH:
        return call(_NUMPY_UNARY_MATH[operation], a)
    if operation in _OTHER_MATH:
        return _OTHER_MATH[operation](a, b, c)
    raise NeedsBakeError


def _math(node: Sockets) -> Terms:
    result = _arithmetic(node.props["operation"], node.one("Value"), node.one("Value_001"), node.one("Value_002"))
    return (clamp(result) if node.props["use_clamp"] else result,)


def _vector_math(node: Sockets) -> Terms:
    operation = node.props["operation"]
    a, b, c = (node[name] if name in node.inputs else (0.0,) * 3 for name in ("Vector", "Vector_001", "Vector_002"))
    if operation == "SCALE":
        return tuple(part * node.one("Scale") for part in a)
    if operation == "DOT_PRODUCT":
        return (a[0] * b[0] + a[1] * b[1] + a[2] * b[2],)
    if operation == "NORMALIZE":
        return normalized(a)
    return tuple(_arithmetic("FRACT" if operation == "FRACTION" else operation, *parts) for parts in zip(a, b, c))


def normalized(vector: Terms) -> Terms:
    x, y, z = vector
    length = call("power", x * x + y * y + z * z, 0.5)
    return tuple(divide(part, length) for part in vector)


def _blended(node: Sockets, first: str, second: str, factor: Term, is_clamped: bool) -> Terms:
    mode = node.props["blend_type"]
    # An input that cannot count is not read, so a missing image there does no harm.
    if mode == "MIX" and factor in (0, 1):
        result = node[second if factor else first]
    else:
        result = color_nodes.blend(mode, node[first], node[second], factor)
    return tuple(map(clamp, result)) if is_clamped else result


def _mix(node: Sockets) -> Terms:
    factors = node["Factor_Float"] * 3 if "Factor_Float" in node.inputs else node["Factor_Vector"]
    if node.props["clamp_factor"]:
        factors = tuple(map(clamp, factors))
    if node.props["data_type"] == "RGBA":
        return _blended(node, "A_Color", "B_Color", factors[0], node.props["clamp_result"])
    suffix = node.props["data_type"].title()
    return tuple(map(mix, node[f"A_{suffix}"], node[f"B_{suffix}"], factors))


def _separate(node: Sockets) -> Terms:
    parts = node[next(iter(node.inputs))]
    if node.props.get("mode") == "HSL":
        raise NeedsBakeError
    if node.props.get("mode") == "HSV":
        parts = color_nodes.to_hsv(parts)
    return (parts["RGBXYZ".index(node.output[0]) % 3],)


def _combine(node: Sockets) -> Terms:
    parts = tuple(node.one(name) for name in node.inputs)
    if node.props.get("mode") == "HSL":
        raise NeedsBakeError
    if node.props.get("mode") == "HSV":
        if not all(0 <= end <= 1 for end in bounds(parts[0])):  # EEVEE and Cycles differ out there.
            raise NeedsBakeError
        return color_nodes.from_hsv(parts)
    return parts


def _ramp(node: Sockets) -> Terms:
    ramp, factor = node.props["color_ramp"], node.one("Fac")
    settings = dict(ramp.settings)
    is_stepped = settings["interpolation"] == "CONSTANT" and settings["color_mode"] == "RGB"
    even = [(step / TABLE_STEPS, sample) for step, sample in enumerate(ramp.samples)]
    positions, colors = zip(*(ramp.stops if is_stepped else even))
    channels = [3] if node.output == "Alpha" else [0, 1, 2]
    return tuple(call(Table(positions, tuple(rgba[i] for rgba in colors), is_stepped), factor) for i in channels)


def _curves(node: Sockets) -> Terms:
    tables = [Table(CURVE_POSITIONS, samples) for samples in node.props["mapping"].samples]
    if not tables:
        raise NeedsBakeError
    factor_name, value_name = node.inputs
    parts = node[value_name]
    combined = tuple(call(tables[3], part) for part in parts) if len(tables) == 4 else parts
    return tuple(mix(old, call(table, new), node.one(factor_name)) for old, new, table in zip(parts, combined, tables))


def _ordered_clamp(value: Term, first: Term, second: Term) -> Term:
    return clamp(value, minimum(first, second), maximum(first, second))


def _map_range(node: Sockets) -> Terms:
    if node.props["data_type"] != "FLOAT":
        raise NeedsBakeError
    low, high, to_low, to_high = (node.one(name) for name in ("From Min", "From Max", "To Min", "To Max"))
    t, shape = divide(node.one("Value") - low, high - low), node.props["interpolation_type"]
    if shape == "STEPPED":
        steps = node.one("Steps")
        t = select(less(0.0, steps), divide(call("floor", t * (steps + 1)), steps), 0.0)
    elif shape != "LINEAR":
        t = clamp(t)
        t = t * t * (3 - 2 * t) if shape == "SMOOTHSTEP" else t * t * t * (t * (t * 6 - 15) + 10)
    result = select(high - low, to_low + t * (to_high - to_low), 0.0)
    return (_ordered_clamp(result, to_low, to_high) if node.props["clamp"] else result,)


def _clamp(node: Sockets) -> Terms:
    limit = _ordered_clamp if node.props["clamp_type"] == "RANGE" else clamp
    return (limit(node.one("Value"), node.one("Min"), node.one("Max")),)


def _turned(vector: Terms, angles: Terms, is_inverse: bool = False) -> Terms:
    if not is_constant(angles):
        raise NeedsBakeError
    parts = list(vector)
    for axis in (2, 1, 0) if is_inverse else (0, 1, 2):
        angle = angles[axis] * (-1 if is_inverse else 1)
        # Rounded, so that a quarter turn stored as float32 moves whole texels.
        cosine, sine = (round(function(angle), 6) for function in (math.cos, math.sin))  # type: ignore[arg-type]
        a, b = parts[(axis + 1) % 3], parts[(axis + 2) % 3]
        parts[(axis + 1) % 3], parts[(axis + 2) % 3] = a * cosine - b * sine, a * sine + b * cosine
    return tuple(parts)


def _mapping(node: Sockets) -> Terms:
    kind, vector, scale = node.props["vector_type"], node["Vector"], node["Scale"]
    location = node["Location"] if "Location" in node.inputs else (0.0,) * 3
    if kind == "NORMAL":
        raise NeedsBakeError
    if kind == "TEXTURE":
        moved = tuple(part - offset for part, offset in zip(vector, location))
        return tuple(map(divide, _turned(moved, node["Rotation"], is_inverse=True), scale))
    turned = _turned(tuple(part * factor for part, factor in zip(vector, scale)), node["Rotation"])
    return tuple(part + offset for part, offset in zip(turned, location))


NODE_TERMS: dict[str, Callable[[Sockets], Terms]] = {
    "Convert": lambda node: converted_parts(node["Value"], type_of(node.inputs["Value"]), node.output_type),  # type: ignore[arg-type]
    "Value": lambda node: (node.props["value"],),
    "RGB": lambda node: node.props["value"][:3],
    "RGBToBW": lambda node: converted_parts(node["Color"], "RGBA", "VALUE"),
    "Math": _math,
    "VectorMath": _vector_math,
    "Mix": _mix,
    "MixRGB": lambda node: _blended(node, "Color1", "Color2", clamp(node.one("Fac")), node.props["use_clamp"]),
    "Invert": lambda node: tuple(mix(part, 1 - part, node.one("Fac")) for part in node["Color"]),
    "HueSaturation": lambda node: color_nodes.hue_saturation(
        node["Color"], node.one("Hue"), node.one("Saturation"), node.one("Value"), node.one("Fac")
    ),
    "Gamma": lambda node: tuple(color_nodes.gamma(part, node.one("Gamma")) for part in node["Color"]),
    "BrightContrast": lambda node: tuple(
        color_nodes.bright_contrast(part, node.one("Bright"), node.one("Contrast")) for part in node["Color"]
    ),
    "ValToRGB": _ramp,
    "RGBCurve": _curves,
    "VectorCurve": _curves,
    "FloatCurve": _curves,
    "MapRange": _map_range,
    "Clamp": _clamp,
    "Mapping": _mapping,
    **dict.fromkeys(("SeparateColor", "SeparateRGB", "SeparateXYZ"), _separate),
    **dict.fromkeys(("CombineColor", "CombineRGB", "CombineXYZ"), _combine),
}
