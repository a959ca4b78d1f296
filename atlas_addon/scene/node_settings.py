"""A node's own settings, apart from its sockets: from Blender into plain values, and back."""

from functools import cache
from typing import Any

from ..core.errors import CannotMergeError
from ..core.shading.graph import CURVE_POSITIONS, TABLE_STEPS, Curves, Ramp
from .compat import blender
from .images import ImageLibrary

_RAMP_SETTINGS = ("color_mode", "interpolation", "hue_interpolation")
_CURVE_SETTINGS = (
    "use_clip", "clip_min_x", "clip_min_y", "clip_max_x", "clip_max_y", "extend", "black_level", "white_level", "tone",
)  # fmt: skip
# The first is read as a Mapping node. Neither engine looks at the second, and the third is for movies.
_IGNORED = ("texture_mapping", "color_mapping", "image_user")


def plain(value: Any) -> Any:
    """Blender's arrays and vectors as tuples."""
    return value if isinstance(value, (float, int, str)) else tuple(value[:])


@cache
def _setting_names(node_type: str) -> tuple[tuple[str, bool], ...]:
    inherited = set(blender.types.ShaderNode.bl_rna.properties.keys())
    properties = getattr(blender.types, node_type).bl_rna.properties
    return tuple(
        (p.identifier, p.type in ("POINTER", "COLLECTION"))
        for p in properties
        if p.identifier not in inherited and p.identifier not in _IGNORED and (p.type == "POINTER" or not p.is_readonly)
    )


def read_settings(node: Any, library: ImageLibrary) -> dict[str, Any]:
    settings = {}
    for name, is_pointer in _setting_names(node.bl_idname):
        value = getattr(node, name)
        settings[name] = _read_pointer(node, name, value, library) if is_pointer else plain(value)
    if node.type in ("VALUE", "RGB", "NORMAL"):
        settings["value"] = plain(node.outputs[0].default_value)
    return settings


def _read_pointer(node: Any, name: str, value: Any, library: ImageLibrary) -> Any:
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


def _curve_samples(mapping: Any, curve: Any) -> tuple[float, ...]:
    inside = [mapping.evaluate(curve, position) for position in CURVE_POSITIONS[1:-1]]
    reach = 1000 * TABLE_STEPS * (mapping.extend == "EXTRAPOLATED")
    return (inside[0] + (inside[0] - inside[1]) * reach, *inside, inside[-1] + (inside[-1] - inside[-2]) * reach)


def write_settings(node: Any, settings: dict[str, Any]) -> None:
    for name, value in settings.items():
        if name == "color_ramp":
            _write_ramp(node.color_ramp, value)
        elif name == "mapping":
            _write_curves(node.mapping, value)
        elif name == "value":
            node.outputs[0].default_value = value
        elif name != "alpha_is_used" and value is not None:
            setattr(node, name, value.image if name == "image" else value)


def _write_ramp(ramp: Any, source: Ramp) -> None:
    for name, value in source.settings:
        setattr(ramp, name, value)
    ramp.elements.remove(ramp.elements[1])
    ramp.elements[0].position = source.stops[0][0]
    for position, _ in source.stops[1:]:
        ramp.elements.new(position)
    for element, (_, colour) in zip(ramp.elements, source.stops):
        element.color = colour


def _write_curves(mapping: Any, source: Curves) -> None:
    for name, value in source.settings:
        setattr(mapping, name, value)
    for curve, points in zip(mapping.curves, source.points):
        for _ in points[2:]:
            curve.points.new(0, 0)
        for point, (x, y, handle_type) in zip(curve.points, points):
            point.location, point.handle_type = (x, y), handle_type
    mapping.update()
