"""Split a material's graph into its shell and its inputs."""

from functools import lru_cache
from typing import Any

from ..errors import CannotMergeError
from .dependence import Dependence, Needs, UvNames, is_tangent_normal_map
from .graph import Constant, Graph, Link, Node, Value, converted, math, type_of, vector_math
from .look import (
    ALPHA,
    COLOR,
    DATA,
    EXPORT_ONLY,
    FACTOR,
    NORMAL,
    NORMAL_SOCKETS,
    NUMBER,
    OCCLUSION,
    InputKey,
    Look,
    ShellLink,
    ShellNode,
)
from .lowering import FLAT_NORMAL, Lowering
from .node_terms import NeedsBakeError
from .terms import Terms, bounds, clamp, is_constant, maximum
from .tints import with_attribute_last

_FACTOR_SOCKETS = frozenset(
    {"Fac", "Metallic", "Roughness", "Diffuse Roughness", "Coat Roughness", "Sheen Roughness", "Anisotropic"}
    | {"Subsurface Weight", "Transmission Weight"}
)
# Principled inputs that do nothing while another is zero.
_SWITCHED_BY = {
    "Subsurface Weight": ("Subsurface Radius", "Subsurface Scale", "Subsurface IOR", "Subsurface Anisotropy"),
    "Anisotropic": ("Anisotropic Rotation", "Tangent"),
    "Coat Weight": ("Coat Roughness", "Coat IOR", "Coat Tint", "Coat Normal"),
    "Sheen Weight": ("Sheen Roughness", "Sheen Tint"),
    "Thin Film Thickness": ("Thin Film IOR",),
    "Transmission Weight": ("Transmission Dispersion Scale", "Transmission Dispersion Abbe Number"),
}
_EMISSION_SOCKETS = {"BsdfPrincipled": ("Emission Color", "Emission Strength"), "Emission": ("Color", "Strength")}
# Constants on live nodes that may differ between materials, because storing them in 8 bits does not show.
_FORGIVING = {
    "Mix": ("A_Color", "B_Color"),
    "MixRGB": ("Color1", "Color2"),
    "Fresnel": ("IOR",),
    "LayerWeight": ("Blend",),
}
_SEE_THROUGH_KINDS = ("BsdfTransparent", "Holdout", "BsdfRayPortal", "EeveeSpecular")
_REFRACTING_KINDS = ("BsdfGlass", "BsdfRefraction", "BsdfTranslucent", "SubsurfaceScattering")
_REFRACTION_SETTINGS = ("use_raytrace_refraction", "thickness_mode", "use_thickness_from_shadow")


def split(graph: Graph, names: UvNames, tile: tuple[int, int] | None = None) -> Look:
    return _Splitter(graph, names, tile).look()


def _is_clear(value: Value) -> bool:
    return (
        isinstance(value, Link) and value.node.kind == "BsdfTransparent" and value.node.inputs["Color"] == (1, 1, 1, 1)
    )


def _pruned(value: Value) -> Value:
    while isinstance(value, Link) and value.node.kind == "MixShader" and value.node.inputs["Fac"] in (0, 1):
        value = value.node.inputs["Shader_001" if value.node.inputs["Fac"] else "Shader"]
    return value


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
        self._traits: dict[Any, Any] = {"use_backface_culling": graph.settings["use_backface_culling"], **graph.traits}

    def look(self) -> Look:
        output = self._graph.output
        if self._graph.avatar:
            self._split_avatar(output)
        else:
            surface, alpha = self._without_alpha(_pruned(output.inputs["Surface"]))
            self._visit(Node(output.kind, {}, output.inputs | {"Surface": surface}), is_shader=True)
            self._add_input(ALPHA, alpha)
            self._inputs[OCCLUSION] = (1.0,)
            for name, value in self._graph.export_inputs.items():
                if self._is_surface(value):
                    self._add_input(OCCLUSION if name == "Occlusion" else InputKey(EXPORT_ONLY, name, NUMBER), value)
        shell, settings, unbaked = tuple(self._nodes), self._graph.settings, frozenset(self._unbaked)
        return Look(shell, self._inputs, self._traits, self._dependence, settings, self._wiring, unbaked)

    def _split_avatar(self, slots: Node) -> None:
        self._nodes.append(ShellNode(slots.kind, (("avatar", self._graph.avatar),), ()))
        for name, value in slots.inputs.items():
            self._add_input(ALPHA if name == "Alpha" else InputKey(0, name, slots.props[name]), value)

    def _is_surface(self, value: Value) -> bool:
        return not isinstance(value, Link) or self._dependence.needs(value) < Needs.DIRECTION

    def _without_alpha(self, surface: Value) -> tuple[Value, Value]:
        """Take off the transparency, so that opaque and cut-out materials have the same shell."""
        alpha: Value = 1.0
        if isinstance(surface, Link) and surface.node.kind == "MixShader":
            factor, first, second = surface.node.inputs.values()
            if self._is_surface(factor) and _is_clear(first):
                surface, alpha = _pruned(second), factor
            elif self._is_surface(factor) and _is_clear(second):
                surface, alpha = _pruned(first), math("SUBTRACT", 1.0, factor)
        if isinstance(surface, Link) and surface.node.kind == "BsdfPrincipled":
            inputs = dict(surface.node.inputs)
            if self._is_surface(own := inputs.pop("Alpha")):
                alpha = own if alpha == 1 else alpha if own == 1 else math("MULTIPLY", _unit(alpha), _unit(own))
                surface = Link(Node("BsdfPrincipled", surface.node.props, inputs), surface.socket, surface.type)
        return surface, alpha

    def _visit(self, node: Node, is_shader: bool, is_pinned: bool = False) -> int:
        """Add a node to the shell. A pinned node has no inputs: volumes have no UVs to read an atlas with."""
        if (known := self._index_of.get((node, is_pinned))) is not None:
            return known
        index = self._index_of[node, is_pinned] = len(self._nodes)
        self._nodes.append(None)
        props, sockets = node.props, node.inputs
        if is_shader and not is_pinned:
            props, sockets = self._simplified_shader(node, index)
        constants = tuple([pair for pair in sockets.items() if type(pair[1]) is not Link])
        inputs, kept = _split_constants(index, node.kind, constants, is_shader, is_pinned)
        self._inputs.update(inputs)
        fixed: list[tuple[str, ShellLink | Constant]] = [*kept]
        for socket, value in sockets.items():
            if type(value) is Link:
                pin = is_pinned or (index == 0 and socket == "Volume")
                if (found := self._linked(index, node.kind, socket, _pruned(value), is_shader, pin)) is not None:
                    fixed.append((socket, found))
        self._nodes[index] = ShellNode(node.kind, tuple(props.items()), tuple(sorted(fixed)))
        return index

    def _simplified_shader(self, node: Node, index: int) -> tuple[dict[str, Any], dict[str, Value]]:
        props, sockets, settings = node.props, dict(node.inputs), self._graph.settings
        refracts = node.kind in _REFRACTING_KINDS
        if node.kind == "BsdfPrincipled":
            refracts = sockets["Transmission Weight"] != 0 or sockets["Subsurface Weight"] != 0
            for switch, switched in _SWITCHED_BY.items():
                if sockets.get(switch) == 0:
                    for name in switched:
                        sockets.pop(name, None)
            # On a non-metal the two distributions are within a few percent of an already faint highlight.
            if sockets["Metallic"] != 0 or sockets["Transmission Weight"] != 0:
                self._traits[index, "distribution"] = props["distribution"]
            if sockets["Subsurface Weight"] != 0:
                self._traits[index, "subsurface_method"] = props["subsurface_method"]
            props = {}
        if not self._is_surface(sockets.get(name := "Base Color" if "Base Color" in sockets else "Color")):
            sockets[name] = with_attribute_last(sockets[name], self._dependence)
        if node.kind in _EMISSION_SOCKETS:
            self._fold_strength(sockets, *_EMISSION_SOCKETS[node.kind])
        if refracts:
            self._traits.update((name, settings[name]) for name in _REFRACTION_SETTINGS)
        if node.kind in _SEE_THROUGH_KINDS or sockets.get("Alpha", 1) != 1:
            self._traits["surface_render_method"] = settings["surface_render_method"]
        if index == 0 and sockets.get("Displacement") is not None:
            self._traits["displacement_method"] = settings["displacement_method"]
        return props, sockets

    def _fold_strength(self, sockets: dict[str, Value], color_name: str, strength_name: str) -> None:
        """Color times strength is one input. Whatever goes past 1 returns as the merged material's strength."""
        color, strength = sockets[color_name], sockets[strength_name]
        if strength == 0:
            sockets[color_name] = (0.0, 0.0, 0.0, 1.0)
        elif not (self._is_surface(color) and self._is_surface(strength)):
            return
        elif strength != 1:
            scaled = vector_math("SCALE", Vector=converted(color, "VECTOR"), Scale=strength)
            sockets[color_name] = converted(scaled, "RGBA")
        del sockets[strength_name]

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
                    inputs, kept = _split_constants(index, kind, ((socket, constant),), is_shader, False)
                    self._inputs.update(inputs)
                    return constant if kept else None
                self._add_input(InputKey(index, socket, _role(kind, socket, link.type, is_shader)), link)
                return None
        if self._dependence.uv_name(link) is not None:
            raise CannotMergeError(
                f'Node "{link.node.name}" takes UVs into a part of the shader that has to stay live',
                "Bake that part to an image",
            )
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


@lru_cache(maxsize=256)  # Most materials differ only in their images.
def _split_constants(
    index: int, kind: str, sockets: tuple[tuple[str, Any], ...], is_shader: bool, is_pinned: bool
) -> tuple[dict[InputKey, Terms], list[tuple[str, Constant]]]:
    """A node's unlinked sockets as inputs, and those that belong to the shell."""
    inputs, kept = {}, []
    for socket, value in sockets:
        is_free = type(value) in (float, tuple) and (is_shader or socket in _FORGIVING.get(kind, ()))
        if value is None:
            if socket in NORMAL_SOCKETS and not is_pinned:
                inputs[InputKey(index, socket, NORMAL)] = FLAT_NORMAL
        elif is_pinned or not is_free or socket in (*NORMAL_SOCKETS, "Tangent", "Displacement"):
            kept.append((socket, value))
        else:
            key = InputKey(index, socket, _role(kind, socket, type_of(value), is_shader))
            inputs[key] = limited(value[:3] if isinstance(value, tuple) else (value,), key.role)
    return inputs, kept


def limited(terms: Terms, role: str) -> Terms:
    """Apply the limits that shaders apply themselves, so that unusable values take no range."""
    if all(0 <= low <= high <= 1 for low, high in map(bounds, terms)):
        return terms
    if role == FACTOR:
        return (clamp(terms[0]),)
    return tuple(maximum(term, 0.0) for term in terms) if role == COLOR else terms


def _unit(value: Value) -> Link:
    return math("MINIMUM", math("MAXIMUM", value, 0.0), 1.0)


def _role(kind: str, socket: str, value_type: str, is_shader: bool) -> str:
    if not is_shader and socket not in _FORGIVING.get(kind, ()):
        return DATA
    if value_type == "VALUE":
        return FACTOR if socket in _FACTOR_SOCKETS else NUMBER
    return COLOR if value_type == "RGBA" else DATA
