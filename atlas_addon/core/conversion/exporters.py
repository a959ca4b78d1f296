"""The arrangements of nodes that Blender's exporters read rightly. They drop all others without a word."""

from collections.abc import Callable

from ..errors import CannotMergeError
from ..shading.graph import WHITE, Graph, ImageRef, Link, Value, node_of, type_of, upstream
from ..shading.shaders import NORMAL_SOCKETS, is_clear, switched_off
from .model_formats import ModelFormat, is_usual_ior

_ATTRIBUTES = ("VertexColor", "Attribute")
# From a Color output, the glTF exporter takes these from the image's alpha.
_READ_FROM_ALPHA = ("Specular IOR Level", "Sheen Roughness")
_GLTF_FOLLOWS = frozenset({"REROUTE", "GROUP"})


def is_written_as_it_is(graph: Graph, model: ModelFormat, is_exempt: Callable[[Value], bool]) -> bool:
    """Whether the exporter gets every input right that the format has a map for, apart from exempt ones."""
    surface = graph.output.inputs.get("Surface")
    if graph.avatar or not isinstance(surface, Link) or graph.detours - (_GLTF_FOLLOWS if model.is_gltf else set()):
        return False
    if surface.node.kind != "BsdfPrincipled":
        return model.is_gltf and _is_gltf_glow(surface)
    inputs = surface.node.inputs
    held = {name: inputs[name] for name in model.mapped - switched_off(inputs) if not is_exempt(inputs[name])}
    if inputs["Emission Strength"] == 0:
        held.pop("Emission Color", None)
    if not model.is_gltf:
        is_dimmed = not model.scales_emission_map and isinstance(held.get("Emission Color"), Link)
        if (is_dimmed and inputs["Emission Strength"] != 1) or inputs["Transmission Weight"] != 0:
            return False
        return ("IOR" in model.valued or is_usual_ior(inputs["IOR"])) and all(map(_is_direct, held, held.values()))
    keeps_ior = is_usual_ior(inputs["IOR"]) or inputs["Transmission Weight"] != 0 or inputs["Specular IOR Level"] != 0.5
    held |= graph.export_inputs
    return keeps_ior and inputs["Sheen Weight"] in (0, 1) and all(map(_is_gltf_input, held, held.values()))


def _is_constant(value: Value) -> bool:
    return not isinstance(value, Link) or value.node.kind in ("RGB", "Value")


def _is_image(value: Value, socket: str, is_color: bool, reads_transform: bool) -> bool:
    node = node_of(value, "TexImage", projection="FLAT")
    if not (node and isinstance(value, Link) and value.socket == socket) or node.props["image"].is_tiled:
        return False
    try:
        picture = node.props["image"].picture(True)
    except CannotMergeError:  # A missing file stays missing.
        return True
    if socket == "Color" and (picture.is_srgb != is_color or not node.props["image"].has_plain_color_space):
        return False
    vector, wraps = node.inputs["Vector"], ("REPEAT", "EXTEND", "MIRROR") if reads_transform else ("REPEAT",)
    if reads_transform and (mapping := node_of(vector, "Mapping", vector_type="POINT")):
        vector, *rest = mapping.inputs.values()
        if any(isinstance(part, Link) for part in rest) or any(mapping.inputs["Rotation"][:2]):  # type: ignore[index]
            return False
    is_render_uv = isinstance(vector, Link) and vector.socket == "UV" and not vector.node.props.get("uv_map")
    return node.props["extension"] in wraps and (is_render_uv or (reads_transform and bool(node_of(vector, "UVMap"))))


def _is_normal_map(value: Value, reads_transform: bool) -> bool:
    node = node_of(value, "NormalMap", space="TANGENT")
    if not node or node.props.get("convention") == "DIRECTX" or isinstance(node.inputs["Strength"], Link):
        return False
    return not isinstance(color := node.inputs["Color"], Link) or _is_image(color, "Color", False, reads_transform)


def _is_direct(name: str, value: Value) -> bool:
    """FBX and OBJ see only an image that is linked straight to the shader."""
    if not isinstance(value, Link):
        return True
    if name in NORMAL_SOCKETS:
        return _is_normal_map(value, False)
    if name in ("Alpha", "Emission Strength"):
        return name == "Alpha" and _is_image(value, "Alpha", False, False)
    return _is_image(_source(value), "Color", value.type == "RGBA", False)


def _factors(value: Value) -> list[Value]:
    if node := node_of(value, "Math", operation="MULTIPLY"):
        return [*_factors(node.inputs["Value"]), *_factors(node.inputs["Value_001"])]
    if (node := node_of(value, "Mix", data_type="RGBA", blend_type="MULTIPLY")) and node.inputs["Factor_Float"] == 1:
        return [*_factors(node.inputs["A_Color"]), *_factors(node.inputs["B_Color"])]
    return [value]


def _unclipped(alpha: Value) -> Value:
    if node := node_of(alpha, "Math", operation="ROUND"):
        return node.inputs["Value"]
    is_flipped = (node := node_of(alpha, "Math", operation="SUBTRACT")) and node.inputs["Value"] == 1
    test = node.inputs["Value_001"] if node and is_flipped else alpha
    node = node_of(test, "Math", operation="LESS_THAN" if is_flipped else "GREATER_THAN")
    return node.inputs["Value"] if node and _is_constant(node.inputs["Value_001"]) else alpha


def _is_attribute(value: Value) -> bool:
    return any(node_of(value, kind) for kind in _ATTRIBUTES)


def is_tinted_alpha(alpha: Value, unlit_color: Value) -> bool:
    """Whether it is multiplied by a vertex color's alpha, in a way that the glTF exporter reads."""
    if not (any(map(_is_attribute, _factors(_unclipped(alpha)))) and _is_gltf_input("Alpha", alpha)):
        return False
    try:  # An unlit texture is dropped unless the alpha has one too.
        return not _images(unlit_color) or any(image.picture(True).has_alpha for image in _images(alpha))
    except CannotMergeError:
        return False


def _images(value: Value) -> set[ImageRef]:
    return {image for link in upstream([value]) if (image := link.node.props.get("image"))}


def _is_gltf_input(name: str, value: Value) -> bool:
    """At most one each of a constant, an image and, for color and alpha, a color attribute, multiplied."""
    if name in NORMAL_SOCKETS or value is None:
        return value is None or _is_normal_map(value, True)
    if name == "Occlusion" and (node := node_of(value, "Mix", blend_type="MIX") or node_of(_source(value), "Mix")):
        return node.inputs.get("A_Color") == WHITE and _is_gltf_image(name, _source(node.inputs["B_Color"]))
    factors = _factors(_unclipped(value) if name == "Alpha" else value)
    constants = [factor for factor in factors if _is_constant(factor)]
    tints = [factor for factor in factors if name in ("Base Color", "Alpha") and _is_attribute(factor)]
    images = [factor for factor in factors if factor not in constants and factor not in tints]
    if name == "Base Color" and any(isinstance(c, tuple) and max(c[:3]) > 1 for c in constants):
        return False
    if images and (name == "Emission Strength" or (name == "Specular IOR Level" and constants in ([], [1]))):
        return False  # The exporter doubles the specular level only where it finds a factor.
    return max(map(len, (constants, tints, images))) == 1 and all(_is_gltf_image(name, image) for image in images)


def _source(value: Value) -> Value:
    return node.inputs["Value"] if (node := node_of(value, "Convert")) else value


def _is_gltf_image(name: str, value: Value) -> bool:
    if not isinstance(value, Link):
        return False
    if type_of(value) == "RGBA":
        return _is_image(value, "Color", name != "Occlusion", True)
    if name == "Transmission Weight" and value.socket not in ("Red", "Value"):  # Its image is copied whole.
        return False
    if node := node_of(value, "SeparateColor", mode="RGB"):
        return _is_image(node.inputs["Color"], "Color", False, True)
    is_gray = name not in (*_READ_FROM_ALPHA, "Alpha") and _is_image(_source(value), "Color", False, True)
    return is_gray or _is_image(value, "Alpha", False, True)


def _is_gltf_glow(surface: Link) -> bool:
    """A lone Emission shader, or an unlit material: a color, hidden from other rays or not, with or without alpha."""
    if node := node_of(surface, "Emission"):
        return _is_gltf_input("Emission Color", node.inputs["Color"]) and _is_constant(node.inputs["Strength"])
    color: Value = surface
    alpha: Value = 1.0
    while (mix := node_of(color, "MixShader")) and is_clear(mix.inputs["Shader"]):
        factor, _, color = mix.inputs.values()
        if not (isinstance(factor, Link) and factor.socket == "Is Camera Ray"):
            if alpha != 1:
                return False
            alpha = factor
        elif (node := node_of(color, "Emission")) and node.inputs["Strength"] == 1:
            color = node.inputs["Color"]
    if color is None or type_of(color) != "RGBA" or not _is_gltf_input("Base Color", color):
        return False
    # The exporter drops the texture unless any alpha comes from the same image.
    return _is_gltf_input("Alpha", alpha) and (alpha == 1 or _images(color) == _images(alpha))
