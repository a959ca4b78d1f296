"""Bring any tree of shaders as near as one Principled BSDF can come."""

from typing import NamedTuple

from ..shading.graph import BLACK, WHITE, Link, Node, Value, converted, math, mix_rgb, mixed, product
from ..shading.shaders import is_clear, pruned
from .model_formats import USUAL_IOR, reflectance
from .stills import Stiller

Inputs = dict[str, Value]

# Roughness 1 keeps it matte in engines that ignore the specular level.
MATTE: Inputs = {"Specular IOR Level": 0.0, "Roughness": 1.0}
_METAL: Inputs = {"Metallic": 1.0}
_GLASS: Inputs = {"Transmission Weight": 1.0}
# For each kind of shader: the inputs that stand for it, and which of its own sockets go to which input.
_SHADERS: dict[str, tuple[Inputs, dict[str, str]]] = {
    "BsdfDiffuse": (MATTE, {"Roughness": "Diffuse Roughness"}),
    "BsdfAnisotropic": (_METAL, {"Roughness": "Roughness"}),
    "BsdfMetallic": (_METAL, {"Roughness": "Roughness"}),
    "BsdfGlass": (_GLASS, {"Roughness": "Roughness", "IOR": "IOR"}),
    "BsdfRefraction": (_GLASS, {"Roughness": "Roughness", "IOR": "IOR"}),
    "EeveeSpecular": ({"Emission Strength": 1.0}, {"Roughness": "Roughness", "Emissive Color": "Emission Color"}),
}
_COMMON_SOCKETS = {"Color": "Base Color", "Base Color": "Base Color", "Normal": "Normal"}
_OF_THE_HIGHLIGHT = ("Roughness", "IOR", "Specular Tint")
# Light adds up in these, so mixing them gives what mixing the shaders did.
_LINEAR = ("Base Color", "Emission Color")
# Up to this share, a Glossy BSDF is the highlight of the other shader. More of it is a metal.
_HIGHLIGHT_SHARE = 0.35


class Shade(NamedTuple):
    inputs: Inputs | None  # Without alpha. None if it is wholly clear.
    alpha: Value = 1.0
    unlit: Link | None = None  # The nodes by which glTF's exporter knows an unlit material. Its color is the emission.


def glowing(defaults: Inputs, color: Value, strength: Value = 1.0) -> Inputs:
    return defaults | MATTE | {"Base Color": BLACK, "Emission Color": color, "Emission Strength": strength}


class Reducer:
    """What does not survive is added to `lost`."""

    def __init__(self, defaults: Inputs, stiller: Stiller, lost: dict[str, None]) -> None:
        self._defaults, self._stiller, self._lost = defaults, stiller, lost
        self._known: dict[Link, Shade] = {}

    def shade(self, value: Value) -> Shade:
        value = pruned(value)
        if not isinstance(value, Link) or value.type != "SHADER":
            unlit = value if isinstance(value, Link) and value.type == "RGBA" else None
            return Shade(glowing(self._defaults, converted(value, "RGBA") or BLACK), unlit=unlit)
        if value not in self._known:
            self._known[value] = self._of_shader(value)
        return self._known[value]

    def _of_shader(self, link: Link) -> Shade:
        node, own = link.node, link.node.inputs
        match node.kind:
            case "BsdfPrincipled":
                return Shade({name: value for name, value in own.items() if name != "Alpha"}, own["Alpha"])
            case "Emission" | "Background":
                return Shade(glowing(self._defaults, own["Color"], own["Strength"]))
            case "MixShader" if _hides_from_other_rays(node):
                return self.shade(own["Shader_001"])._replace(unlit=link)
            case "MixShader":
                return self._mix(own["Fac"], pruned(own["Shader"]), pruned(own["Shader_001"]))
            case "AddShader":
                return self._add(node)
            case "BsdfTransparent" | "Holdout" | "BsdfRayPortal":
                self._lose_unless(is_clear(link), node)
                return Shade(None, 0.0)
        fixed, sockets = _SHADERS.get(node.kind, (MATTE, {}))
        moved = {name: own[socket] for socket, name in (_COMMON_SOCKETS | sockets).items() if socket in own}
        is_exact = node.kind == "BsdfDiffuse" or (node.kind == "BsdfGlass" and own["Color"] == WHITE)
        self._lose_unless(is_exact and all(name in self._defaults or not moved[name] for name in moved), node)
        return Shade(self._defaults | fixed | {name: moved[name] for name in moved if name in self._defaults})

    def _lose_unless(self, is_exact: bool, node: Node) -> None:
        if not is_exact:
            self._lost[f'its shader "{node.name}"'] = None

    def _mix(self, factor: Value, first: Value, second: Value) -> Shade:
        a, b = self.shade(first), self.shade(second)
        if is_clear(first) and b.alpha == 1:  # Left as it is: a threshold or a vertex alpha must stay recognizable.
            return b._replace(alpha=factor)
        factor = self._stiller.still(factor)
        factor = min(max(factor, 0.0), 1.0) if isinstance(factor, float) else factor
        if factor in (0, 1):
            return b if factor else a
        alpha = mixed(factor, a.alpha, b.alpha)
        if a.inputs is None or b.inputs is None:
            return (a if a.inputs else b)._replace(alpha=alpha)
        for gloss, glossy, other, sign in ((second, b.inputs, a.inputs, 1), (first, a.inputs, b.inputs, -1)):
            is_gloss = isinstance(gloss, Link) and gloss.node.kind == "BsdfAnisotropic"
            if is_gloss and isinstance(factor, float) and (share := factor * sign % 1) <= _HIGHLIGHT_SHARE:
                return Shade(_with_highlight(other, glossy, share), alpha)
        weight = factor if a.alpha == b.alpha else math("DIVIDE", product(factor, b.alpha), alpha)
        return Shade(self._between(weight, a.inputs, b.inputs), alpha)

    def _between(self, weight: Value, first: Inputs, second: Inputs) -> Inputs:
        a, b = (self._defaults | inputs | _one_emission(inputs) for inputs in (first, second))
        if _has_highlight(a) != _has_highlight(b):
            shared = {name: (a if _has_highlight(a) else b)[name] for name in _OF_THE_HIGHLIGHT}
            a, b = a | shared, b | shared
        differing = [name for name in a if name in b and a[name] != b[name]]
        if not set(differing) <= set(_LINEAR):
            self._lost["its mix of shaders"] = None
        numbers = [name for name in differing if isinstance(self._defaults.get(name), float | tuple)]
        either = {name: a[name] or b[name] for name in differing}
        return a | either | {name: mixed(weight, a[name], b[name]) for name in numbers}

    def _add(self, node: Node) -> Shade:
        sides = [self.shade(value) for value in node.inputs.values() if value is not None]
        if len(sides) < 2:
            return sides[0] if sides else self.shade(None)
        a, b = sorted(sides, key=lambda side: side.inputs is None or _only_glows(side.inputs))
        if a.inputs is None or b.inputs is None:
            self._lose_unless(False, node)
            return (a if a.inputs else b)._replace(alpha=0.5 if a.inputs or b.inputs else 0.0)
        self._lose_unless(_only_glows(b.inputs) and a.alpha == 1 == b.alpha, node)
        own, other = (inputs | _one_emission(inputs) for inputs in (a.inputs, b.inputs))
        inputs = own if _only_glows(other) else self._between(0.5, own, other)
        return Shade(inputs | {name: _sum(own[name], other[name]) for name in _LINEAR}, a.alpha)


def _hides_from_other_rays(mix: Node) -> bool:
    """As the glTF importer writes an unlit material."""
    factor, other, seen = mix.inputs.values()
    if not (isinstance(factor, Link) and factor.socket == "Is Camera Ray" and isinstance(seen, Link)):
        return False
    strength = seen.node.inputs["Strength"] if seen.node.kind == "Emission" else None
    return is_clear(other) and (seen.type == "RGBA" or (isinstance(strength, float) and strength <= 1))


def _has_highlight(inputs: Inputs) -> bool:
    return any(inputs[name] != 0 for name in ("Specular IOR Level", "Metallic", "Transmission Weight"))


def _only_glows(inputs: Inputs) -> bool:
    return inputs["Base Color"] == BLACK and not _has_highlight(inputs)


def _one_emission(inputs: Inputs) -> Inputs:
    return {"Emission Color": product(inputs["Emission Color"], inputs["Emission Strength"]), "Emission Strength": 1.0}


def _sum(first: Value, second: Value) -> Value:
    if BLACK in (first, second):
        return first if second == BLACK else second
    return mix_rgb("ADD", 1.0, first, second)


def _with_highlight(inputs: Inputs, glossy: Inputs, share: float) -> Inputs:
    added = product(converted(glossy["Base Color"], "VALUE"), share / (2 * reflectance(USUAL_IOR)))
    level = math("MINIMUM", math("ADD", inputs["Specular IOR Level"], added), 1.0)
    roughness = (inputs if _has_highlight(inputs) else glossy)["Roughness"]
    return inputs | {"Specular IOR Level": level, "Roughness": roughness}
