"""Take from shader nodes whatever does not show, so that more materials have the same shell."""

from collections.abc import Hashable
from functools import reduce

from .dependence import Dependence, Needs
from .graph import WHITE, Link, Node, Value, math, node_of, product, unit, upstream

# Principled inputs that do nothing while another is zero.
_SWITCHED_BY = {
    "Subsurface Weight": ("Subsurface Radius", "Subsurface Scale", "Subsurface IOR", "Subsurface Anisotropy"),
    "Anisotropic": ("Anisotropic Rotation", "Tangent"),
    "Coat Weight": ("Coat Roughness", "Coat IOR", "Coat Tint", "Coat Normal"),
    "Sheen Weight": ("Sheen Roughness", "Sheen Tint"),
    "Thin Film Thickness": ("Thin Film IOR",),
    "Transmission Weight": ("Transmission Dispersion Scale", "Transmission Dispersion Abbe Number"),
}
EMISSION_SOCKETS = {"BsdfPrincipled": ("Emission Color", "Emission Strength"), "Emission": ("Color", "Strength")}
NORMAL_SOCKETS = ("Normal", "Coat Normal")
NORMAL_MAP_BASE = "normal_map_base"
# A shell that glTF's exporter cannot read at all is given a Principled BSDF that only the exporter sees.
SHOWS_COLOR_TO_EXPORTER = "shows_color_to_exporter"
_SEE_THROUGH_KINDS = ("BsdfTransparent", "Holdout", "BsdfRayPortal", "EeveeSpecular")
_REFRACTING_KINDS = ("BsdfGlass", "BsdfRefraction", "BsdfTranslucent", "SubsurfaceScattering")
# Up to here, GGX and Multiscatter are within a few percent of a non-metal's already faint highlight.
_SMOOTH_ROUGHNESS = 0.5
_REFRACTION_SETTINGS = ("use_raytrace_refraction", "thickness_mode", "use_thickness_from_shadow")
_MIX_SOCKETS = {"Mix": ("Factor_Float", "A_Color", "B_Color"), "MixRGB": ("Fac", "Color1", "Color2")}
_MULTIPLY = {"data_type": "RGBA", "blend_type": "MULTIPLY", "clamp_factor": True, "clamp_result": False}


def pruned(value: Value) -> Value:
    """Skip Mix Shader nodes that pass one side through."""
    while (mix := node_of(value, "MixShader")) and mix.inputs["Fac"] in (0, 1):
        value = mix.inputs["Shader_001" if mix.inputs["Fac"] else "Shader"]
    return value


def without_alpha(surface: Value, dependence: Dependence) -> tuple[Value, Value]:
    """The surface and its alpha, apart, so that opaque and cut-out materials have the same shell."""
    surface = pruned(surface)
    alpha: Value = 1.0
    if isinstance(surface, Link) and surface.node.kind == "MixShader":
        factor, first, second = surface.node.inputs.values()
        if dependence.is_on_surface(factor) and is_clear(first):
            surface, alpha = pruned(second), factor
        elif dependence.is_on_surface(factor) and is_clear(second):
            surface, alpha = pruned(first), math("SUBTRACT", 1.0, factor)
    if isinstance(surface, Link) and surface.node.kind == "BsdfPrincipled":
        inputs = dict(surface.node.inputs)
        if dependence.is_on_surface(own := inputs.pop("Alpha")):
            alpha = own if alpha == 1 else alpha if own == 1 else math("MULTIPLY", unit(alpha), unit(own))
            surface = Link(Node("BsdfPrincipled", surface.node.props, inputs), surface.socket, surface.type)
    return surface, alpha


def is_clear(value: Value) -> bool:
    return isinstance(value, Link) and value.node.kind == "BsdfTransparent" and value.node.inputs["Color"] == WHITE


def switched_off(sockets: dict[str, Value]) -> set[str]:
    """The inputs of a Principled BSDF that do nothing."""
    return {name for switch, names in _SWITCHED_BY.items() if sockets.get(switch) == 0 for name in names}


def traits_of(shader: Node, index: int, settings: dict[str, object]) -> dict[Hashable, object]:
    """The settings that show with this node of the shell: its own by (index, name), and the material's by name."""
    sockets, refracts = shader.inputs, shader.kind in _REFRACTING_KINDS
    traits: dict[Hashable, object] = {}
    if shader.kind == "BsdfPrincipled":
        refracts = sockets["Transmission Weight"] != 0 or sockets["Subsurface Weight"] != 0
        roughness = sockets["Roughness"]
        is_smooth = isinstance(roughness, int | float) and roughness <= _SMOOTH_ROUGHNESS
        if sockets["Metallic"] != 0 or sockets["Transmission Weight"] != 0 or not is_smooth:
            traits[index, "distribution"] = shader.props["distribution"]
        if sockets["Subsurface Weight"] != 0:
            traits[index, "subsurface_method"] = shader.props["subsurface_method"]
    if refracts:
        traits.update((name, settings[name]) for name in _REFRACTION_SETTINGS)
    if shader.kind in _SEE_THROUGH_KINDS or sockets.get("Alpha", 1) != 1:
        traits.update((name, settings[name]) for name in ("surface_render_method", "use_transparent_shadow"))
    return traits


def displacement_traits(output: Node, settings: dict[str, object]) -> dict[str, object]:
    if output.inputs.get("Displacement") is None:
        return {}
    traits = {"displacement_method": settings["displacement_method"]}
    if settings["displacement_method"] != "BUMP":
        # Newer Blenders let a Normal Map node choose between the surface as it was and as it is displaced.
        nodes = (link.node for link in upstream(output.inputs.values()))
        traits.update((NORMAL_MAP_BASE, node.props["base"]) for node in nodes if "base" in node.props)
    return traits


def simplified(shader: Node, dependence: Dependence) -> Node:
    props, sockets = shader.props, dict(shader.inputs)
    if shader.kind == "BsdfPrincipled":
        props = {}  # They are traits.
        for name in switched_off(sockets):
            sockets.pop(name, None)
    name = "Base Color" if "Base Color" in sockets else "Color"
    if not dependence.is_on_surface(sockets.get(name)):
        sockets[name] = with_attribute_last(sockets[name], dependence)
    if shader.kind in EMISSION_SOCKETS:
        _fold_strength(sockets, *EMISSION_SOCKETS[shader.kind], dependence)
    return Node(shader.kind, props, sockets, shader.name)


def _fold_strength(sockets: dict[str, Value], color_name: str, strength_name: str, dependence: Dependence) -> None:
    """Color times strength is one input. Whatever goes past 1 returns as the merged material's strength."""
    color, strength = sockets[color_name], sockets[strength_name]
    if strength == 0 or (dependence.is_on_surface(color) and dependence.is_on_surface(strength)):
        sockets[color_name] = product(color, sockets.pop(strength_name))


def with_attribute_last(color: Value, dependence: Dependence) -> Value:
    """(All that depends only on the surface) times the attribute, if the color is such a product.

    Importers multiply a texture, a factor and a color attribute in any order. One order lets them merge.
    """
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
    is_clamped = props.get("clamp_result") or props.get("use_clamp")
    if node.kind not in _MIX_SOCKETS or props["blend_type"] != "MULTIPLY" or is_clamped:
        return [color]
    amount, first, second = (node.inputs[name] for name in _MIX_SOCKETS[node.kind])
    return _factors(first, dependence) + _factors(second, dependence) if amount == 1 else [color]


def _product(first: Value, second: Value) -> Value:
    inputs = dict(zip(_MIX_SOCKETS["Mix"], (1.0, first, second)))
    return Link(Node("Mix", _MULTIPLY, inputs), "Result_Color", "RGBA")
