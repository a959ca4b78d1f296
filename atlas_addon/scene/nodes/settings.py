"""A node's own settings, apart from its sockets: from Blender into plain values, and back."""

from typing import Any

from bpy.types import ColorRamp, CurveMap, CurveMapping, Node

from ...core.errors import CannotMergeError
from ...core.shading.graph import CURVE_POSITIONS, TABLE_STEPS, Curves, Ramp
from ..images.library import ImageLibrary
from .kinds import node_type

_RAMP_SETTINGS = ("color_mode", "interpolation", "hue_interpolation")
_CURVE_SETTINGS = (
    "use_clip", "clip_min_x", "clip_min_y", "clip_max_x", "clip_max_y", "extend", "black_level", "white_level", "tone",
)  # fmt: skip


def plain(value: Any) -> Any:
    """Blender's arrays and vectors as tuples."""
    return value if isinstance(value, (float, int, str)) else tuple(value[:])


def read_settings(node: Any, library: ImageLibrary) -> dict[str, Any]:
    own_type, settings = node_type(node), {}
    for name, is_pointer in own_type.settings:
        value = getattr(node, name)
        settings[name] = _read_pointer(node, name, value, library) if is_pointer else plain(value)
    if own_type.kind in ("Value", "RGB", "Normal"):
        settings["value"] = plain(node.outputs[0].default_value)
    return settings


def _read_pointer(node: Node, name: str, value: Any, library: ImageLibrary) -> Any:
    if name == "image":
        return value and library.ref(value)
    if name == "color_ramp":
        stops = tuple((element.position, plain(element.color)) for element in value.elements)
        samples = tuple(plain(value.evaluate(step / TABLE_STEPS)) for step in range(TABLE_STEPS + 1))
        return Ramp(tuple((name, getattr(value, name)) for name in _RAMP_SETTINGS), stops, samples)
    if name == "mapping":
        return _read_curves(value)
    if name == "object" or not value:
        return value or None
    raise CannotMergeError(f'Node "{node.name}" has a {name} that cannot be copied', "Bake its result to an image")


def _read_curves(mapping: Any) -> Curves:
    points = tuple(tuple((*point.location, point.handle_type) for point in curve.points) for curve in mapping.curves)
    samples: tuple[tuple[float, ...], ...] = ()
    has_levels = plain(mapping.black_level) != (0, 0, 0) or plain(mapping.white_level) != (1, 1, 1)
    if not has_levels and all(0 <= x <= 1 for curve in points for x, _, _ in curve):
        mapping.initialize()
        samples = tuple(_curve_samples(mapping, curve) for curve in mapping.curves)
    return Curves(tuple((name, plain(getattr(mapping, name))) for name in _CURVE_SETTINGS), points, samples)


def _curve_samples(mapping: CurveMapping, curve: CurveMap) -> tuple[float, ...]:
    inside = [mapping.evaluate(curve, position) for position in CURVE_POSITIONS[1:-1]]
    reach = 1000 * TABLE_STEPS * (mapping.extend == "EXTRAPOLATED")
    return (inside[0] + (inside[0] - inside[1]) * reach, *inside, inside[-1] + (inside[-1] - inside[-2]) * reach)


def assign(owner: object, name: str, value: object) -> None:
    """Each write has Blender update the whole node tree, so none is made that would change nothing."""
    current = getattr(owner, name)
    if (current[:] if isinstance(value, tuple) else current) != value:
        setattr(owner, name, value)


def write_settings(node: Any, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if name == "color_ramp":
            _write_ramp(node.color_ramp, value)
        elif name == "mapping":
            _write_curves(node.mapping, value)
        elif name == "value":
            node.outputs[0].default_value = value
        elif name != "alpha_is_used" and value is not None:
            assign(node, name, value.image if name == "image" else value)


def _write_ramp(ramp: ColorRamp, source: Ramp) -> None:
    for name, value in source.settings:
        assign(ramp, name, value)
    if len(source.stops) == 1:
        ramp.elements.remove(ramp.elements[1])
    for _ in source.stops[2:]:
        ramp.elements.new(0)
    ramp.elements.foreach_set("position", [position for position, _ in source.stops])
    ramp.elements.foreach_set("color", [part for _, color in source.stops for part in color])


def _write_curves(mapping: Any, source: Curves) -> None:
    for name, value in source.settings:
        assign(mapping, name, value)
    for curve, points in zip(mapping.curves, source.points):
        for _ in points[2:]:
            curve.points.new(0, 0)
        for point, (x, y, handle_type) in zip(curve.points, points):
            point.location, point.handle_type = (x, y), handle_type
    mapping.update()
