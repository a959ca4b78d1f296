"""A material's nodes as plain data, with groups, reroutes and muted nodes already seen through."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from ..images.color import LUMINANCE
from ..images.pictures import Picture


@dataclass(eq=False, slots=True)
class Node:
    kind: str  # Blender's type name without "ShaderNode", or "Convert" for an implicit conversion.
    props: dict[str, Any]
    inputs: "dict[str, Value]"  # By socket identifier.
    name: str = ""


@dataclass(unsafe_hash=True, slots=True)  # Never changed, but a frozen one is slow to make.
class Link:
    node: Node
    socket: str
    type: str  # VALUE, RGBA, VECTOR or SHADER.


# A color has four numbers and a vector three. None is a socket that is left to its implicit meaning.
Constant = float | tuple[float, ...]
Value = Link | Constant | None
BLACK, WHITE = (0.0, 0.0, 0.0, 1.0), (1.0, 1.0, 1.0, 1.0)


class ImageRef(Protocol):
    @property
    def is_tiled(self) -> bool: ...

    @property
    def file(self) -> str: ...

    @property
    def has_plain_color_space(self) -> bool: ...

    def picture(self, alpha_is_used: bool, tile: int = 0) -> Picture:
        """The texels as the Image Texture node puts them out."""


class Ramp(NamedTuple):
    settings: tuple[tuple[str, object], ...]
    stops: tuple[tuple[float, tuple[float, ...]], ...]
    samples: tuple[tuple[float, ...], ...]  # RGBA at even steps over 0..1.


class Curves(NamedTuple):
    settings: tuple[tuple[str, object], ...]
    points: tuple[tuple[tuple[float, float, str], ...], ...]
    samples: tuple[tuple[float, ...], ...]  # Per curve, at CURVE_POSITIONS. Empty where that would not describe it.


TABLE_STEPS = 256
# Curves are straight beyond their end points, so one distant sample each way describes that part.
CURVE_POSITIONS = (-1000.0, *(step / TABLE_STEPS for step in range(TABLE_STEPS + 1)), 1000.0)


@dataclass(eq=False)
class Graph:
    """A material's nodes, without groups, reroutes and muted nodes."""

    output: Node
    settings: dict[str, Any]  # Of the material: culling, render method and the like.
    # Inputs that only the glTF exporter reads, such as Occlusion.
    export_inputs: dict[str, Value] = field(default_factory=dict)
    layer_names: frozenset[str] = frozenset()  # Every name by which a node could mean a UV map.
    # An avatar add-on's shader is not read as nodes: `output` lists its texture slots, and this is all the rest.
    avatar: Hashable = None
    traits: dict[str, Any] = field(default_factory=dict)
    is_guess: bool = False  # Its nodes cannot be read. This is its viewport color, or the first color image among them.
    detours: frozenset[str] = frozenset()  # What was seen through, and an exporter may not be: REROUTE, GROUP, OTHER.


def type_of(value: Link | Constant) -> str:
    if isinstance(value, Link):
        return value.type
    return "VALUE" if not isinstance(value, tuple) else "RGBA" if len(value) == 4 else "VECTOR"


def node_of(value: Value, kind: str, **props: object) -> Node | None:
    """The node that the value comes from, if it is of this kind and has these settings."""
    if isinstance(value, Link) and value.node.kind == kind and props.items() <= value.node.props.items():
        return value.node
    return None


def converted(value: Value, wanted: str) -> Value:
    """Blender's implicit conversion between color, value and vector."""
    if value is None or (given := type_of(value)) == wanted or wanted == "SHADER":
        return value
    if given == "SHADER":
        return converted(0.0, wanted)
    if isinstance(value, Link):
        return Link(Node("Convert", {}, {"Value": value}, value.node.name), "Value", wanted)
    parts = converted_parts(value[:3] if isinstance(value, tuple) else (value,), given, wanted)
    return parts[0] if wanted == "VALUE" else (*parts, 1.0) if wanted == "RGBA" else parts


def converted_parts(parts: tuple[Any, ...], given: str, wanted: str) -> tuple[Any, ...]:
    if wanted != "VALUE":
        return parts * 3 if given == "VALUE" else parts
    first, second, third = parts
    if first == second == third:
        return (first,)
    weights = LUMINANCE if given == "RGBA" else (1 / 3,) * 3
    return (first * weights[0] + second * weights[1] + third * weights[2],)


def math(operation: str, first: Value, second: Value) -> Link:
    inputs = {"Value": first, "Value_001": second}
    return Link(Node("Math", {"operation": operation, "use_clamp": False}, inputs), "Value", "VALUE")


def vector_math(operation: str, output: str = "VECTOR", **inputs: Value) -> Link:
    node = Node("VectorMath", {"operation": operation}, inputs)
    return Link(node, "Value" if output == "VALUE" else "Vector", output)


def mix_rgb(mode: str, factor: Value, first: Value, second: Value, is_clamped: bool = False) -> Link:
    inputs = {"Fac": factor, "Color1": first, "Color2": second}
    return Link(Node("MixRGB", {"blend_type": mode, "use_clamp": is_clamped}, inputs), "Color", "RGBA")


def product(value: Value, factor: Value) -> Value:
    """A number or a color, times a number."""
    if factor == 1 or value is None:
        return value
    if type_of(value) == "RGBA":
        scaled = vector_math("SCALE", Vector=converted(value, "VECTOR"), Scale=factor)
        return BLACK if factor == 0 or value == BLACK else converted(scaled, "RGBA")
    if isinstance(value, float) and isinstance(factor, float):
        return value * factor
    return factor if value == 1 else math("MULTIPLY", value, factor)


def mixed(factor: Value, first: Value, second: Value) -> Value:
    """Two numbers, colors or vectors."""
    if first == second or first is None:
        return second
    if isinstance(factor, float) and isinstance(first, float) and isinstance(second, float):
        return first + (second - first) * factor
    kind = type_of(first)
    if kind == "VALUE":
        return math("ADD", first, product(math("SUBTRACT", second, first), unit(factor)))
    return converted(mix_rgb("MIX", factor, converted(first, "RGBA"), converted(second, "RGBA")), kind)


def unit(value: Value) -> Link:
    return math("MINIMUM", math("MAXIMUM", value, 0.0), 1.0)


def upstream(values: Iterable[Value]) -> Iterator[Link]:
    """Every link that these values depend on, themselves included, once each and nearest first."""
    queue = list(dict.fromkeys(value for value in values if isinstance(value, Link)))
    seen = set(queue)
    for link in queue:
        yield link
        for value in link.node.inputs.values():
            if isinstance(value, Link) and value not in seen:
                seen.add(value)
                queue.append(value)
