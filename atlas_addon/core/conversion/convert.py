"""Turn a material's graph into one that a model format can hold, and say what that loses."""

from dataclasses import replace
from enum import IntFlag, auto
from typing import NamedTuple

from ..shading.dependence import Dependence, Needs
from ..shading.graph import BLACK, WHITE, Graph, Link, Node, Value, converted, math, mix_rgb, mixed, product, upstream
from ..shading.shaders import NORMAL_SOCKETS, is_tinted, switched_off
from .exporters import is_tinted_alpha
from .model_formats import USUAL_IOR, ModelFormat, is_usual_ior, reflectance
from .principled import MATTE, Inputs, Reducer, Shade, glowing
from .stills import Stiller, has_unreadable_image

# Glass has to be seen through somehow, and still be seen.
_GLASS_CLEARNESS = 0.75


class Forgo(IntFlag):
    """What else to give up, for a material that would otherwise be written without its textures."""

    NOTHING = 0
    TANGENTS = auto()  # And inputs whose image is missing.
    BUMPS = auto()
    SPACE = auto()  # Patterns whose bake could need new UVs.


class Conversion(NamedTuple):
    graph: Graph  # One Principled BSDF, or an unlit color.
    lost: tuple[str, ...]  # Each completes "The format cannot hold ...".


class Converter:
    """`plain` is a Principled BSDF of the material's viewport color."""

    def __init__(self, graph: Graph, plain: Node, model: ModelFormat, dependence: Dependence, forgo: Forgo) -> None:
        self._graph, self._plain, self._model, self._dependence, self._forgo = graph, plain, model, dependence, forgo
        self._lost: dict[str, None] = {}
        self._stiller = Stiller(dependence, self._lost, Forgo.SPACE in forgo)
        self._defaults = plain.inputs | {"Metallic": 0.0, "Roughness": 0.5, "Specular IOR Level": 0.5}
        del self._defaults["Alpha"]

    def run(self) -> Conversion:
        graph, is_gltf = self._graph, self._model.is_gltf
        output = {} if graph.avatar else graph.output.inputs
        shade = self._of_avatar() if graph.avatar else self._of_surface(output["Surface"])
        inputs = dict(shade.inputs or self._defaults)
        if shade.unlit and not is_gltf:
            self._lost["its unlit shading"] = None
            if not self._model.unlit_glows:
                inputs = self._defaults | MATTE | {"Base Color": _emitted(inputs)}
        if displacement := output.get("Displacement"):
            self._as_bump(displacement, inputs)
        unlit_color = _emitted(inputs) if shade.unlit else None
        stays_tinted = is_gltf and shade.alpha != 1 and is_tinted_alpha(shade.alpha, unlit_color)
        alpha = shade.alpha if stays_tinted else self._held("Alpha", shade.alpha, 1.0)
        if shade.unlit and is_gltf:
            surface = _unlit(shade.unlit, self._held("Base Color", unlit_color, WHITE), alpha)
        else:
            surface = self._principled(inputs | {"Alpha": alpha})
        sockets = {"Surface": surface, "Volume": self._volume(output.get("Volume"))}
        traits = {} if graph.avatar else graph.traits
        result = Graph(Node("OutputMaterial", {}, sockets), graph.settings, graph.export_inputs, graph.layer_names)
        return Conversion(replace(result, traits=traits), tuple(self._lost))

    def _of_surface(self, surface: Value) -> Shade:
        reducer = Reducer(self._defaults, self._stiller, self._lost)
        return Shade(None, 0.0) if surface is None else reducer.shade(surface)

    def _of_avatar(self) -> Shade:
        """Unlit where the format has that, which is also what a VRM falls back to."""
        slots = self._graph.output.inputs
        self._lost["its toon shading"] = None
        color, alpha, glow = slots["Base Color"], slots["Alpha"], slots.get("Emission Color") or BLACK
        if (cutoff := self._graph.traits.get("alpha_cutoff")) is not None:
            alpha = math("GREATER_THAN", alpha, cutoff)
        if self._model.is_gltf:
            color = color if glow == BLACK else mix_rgb("ADD", 1.0, color, glow, is_clamped=True)
            return Shade(glowing(self._defaults, color), alpha, Link(Node("MixShader", {}, {}), "Shader", "SHADER"))
        inputs = {"Base Color": color, "Normal": slots.get("Normal"), "Emission Color": glow, "Emission Strength": 1.0}
        return Shade(self._defaults | MATTE | inputs, alpha)

    def _as_bump(self, displacement: Value, inputs: Inputs) -> None:
        node = displacement.node if isinstance(displacement, Link) else None
        self._lost["its displacement"] = None
        if node and node.kind == "Displacement" and inputs["Normal"] is None:
            sockets = {"Strength": 1.0, "Distance": node.inputs["Scale"], "Height": node.inputs["Height"]}
            bump = Node("Bump", {"invert": False}, sockets | {"Normal": None}, node.name)
            inputs["Normal"] = Link(bump, "Normal", "VECTOR")

    def _volume(self, volume: Value) -> Value:
        is_absorbing = isinstance(volume, Link) and volume.node.kind == "VolumeAbsorption"
        if volume and not (self._model.is_gltf and is_absorbing and "Thickness" in self._graph.export_inputs):
            self._lost["its volume"] = None
            return None
        return volume

    def _principled(self, inputs: Inputs) -> Link:
        model, defaults = self._model, self._defaults
        self._fold(inputs)
        for name, value in [pair for pair in inputs.items() if pair[1] != defaults.get(pair[0])]:
            default = defaults.get(name)
            if name == "Alpha" or isinstance(value, bool) or name in switched_off(inputs):
                continue
            if name in model.mapped:
                inputs[name] = self._held(name, value, default)
            elif not self._is_kept(name, value, inputs):
                self._lost[f"{'a texture on ' * (name in model.valued)}its {name}"] = None
                inputs[name] = default
        shaders = (link.node for link in upstream(self._graph.output.inputs.values()) if link.type == "SHADER")
        own = next((node.props for node in shaders if node.kind == "BsdfPrincipled"), self._plain.props)
        return Link(Node("BsdfPrincipled", own, inputs), "BSDF", "SHADER")

    def _is_kept(self, name: str, value: Value, inputs: Inputs) -> bool:
        if name == "Tangent" and isinstance(value, Link):  # glTF's anisotropy follows the UVs.
            if self._model.is_gltf and Forgo.TANGENTS in self._forgo:
                inputs[name] = None
            return self._model.is_gltf and value.node.props.get("direction_type") == "UV_MAP"
        if name == "Thin Film Thickness" and "Iridescence Factor" not in self._graph.export_inputs:
            return False
        if name.startswith("Anisotropic") and inputs.get("Tangent") and Forgo.TANGENTS not in self._forgo:
            return self._model.is_gltf  # The tangent keeps it out of the atlas, and the exporter reads it as it is.
        return (name in self._model.valued and not isinstance(value, Link)) or (name == "IOR" and is_usual_ior(value))

    def _fold(self, inputs: Inputs) -> None:
        """Move what the format lacks into inputs that it has."""
        model, ior, sheen = self._model, inputs["IOR"], inputs["Sheen Weight"]
        if "Sheen Tint" in model.mapped and sheen not in (0, 1):  # The exporter takes any weight for 1.
            inputs |= {"Sheen Weight": 1.0, "Sheen Tint": product(inputs["Sheen Tint"], sheen)}
        if "IOR" not in model.valued and isinstance(ior, float) and not is_usual_ior(ior):
            level = product(inputs["Specular IOR Level"], reflectance(ior) / reflectance(USUAL_IOR))
            inputs |= {"IOR": USUAL_IOR, "Specular IOR Level": level}
        if "Transmission Weight" not in model.mapped and (glass := inputs["Transmission Weight"]) != 0:
            solid = mixed(self._stiller.still(glass), 1.0, 1 - _GLASS_CLEARNESS)
            inputs["Alpha"] = product(inputs["Alpha"], solid)

    def _held(self, name: str, value: Value, default: Value) -> Value:
        """The value, or as much of it as a texture can hold."""
        if not isinstance(value, Link):
            return value
        if Forgo.TANGENTS in self._forgo and has_unreadable_image(value):
            self._lost[f"its {name}, whose image is missing"] = None
            return default
        if name in NORMAL_SOCKETS:
            is_bumpy = Forgo.BUMPS in self._forgo and self._dependence.needs(value) & Needs.SLOPE
            return (Stiller(self._dependence, self._lost, True) if is_bumpy else self._stiller).normal(value)
        if self._dependence.is_on_surface(value) and Forgo.SPACE not in self._forgo:
            return value
        if name == "Base Color" and self._model.is_gltf and is_tinted(value, self._dependence):
            return value
        return self._stiller.still(value)


def _emitted(inputs: Inputs) -> Value:
    return product(inputs["Emission Color"], inputs["Emission Strength"])


def _unlit(original: Link, color: Value, alpha: Value) -> Value:
    clear = Link(Node("BsdfTransparent", {}, {"Color": WHITE}), "BSDF", "SHADER")

    def over_clear(factor: Value, shader: Value) -> Link:
        return Link(Node("MixShader", {}, {"Fac": factor, "Shader": clear, "Shader_001": shader}), "Shader", "SHADER")

    surface = converted(color, "RGBA")
    if original.type == "SHADER":
        emission = Link(Node("Emission", {}, {"Color": color, "Strength": 1.0}), "Emission", "SHADER")
        surface = over_clear(Link(Node("LightPath", {}, {}), "Is Camera Ray", "VALUE"), emission)
    return surface if alpha == 1 else over_clear(alpha, surface)


def with_straight_color(graph: Graph) -> Graph:
    """FBX and OBJ importers read color and alpha of one file through two nodes, and Blender then darkens the color."""
    links = list(upstream(graph.output.inputs.values()))
    images = [link for link in links if link.node.kind == "TexImage"]
    with_alpha = {link.node.props["image"].file for link in images if link.socket == "Alpha"}
    without_alpha = (link.node for link in images if not link.node.props.get("alpha_is_used"))
    darkened = {node for node in without_alpha if node.props["image"].file in with_alpha}
    if not darkened:
        return graph
    copies = {node: replace(node) for node in (graph.output, *(link.node for link in links))}
    for old, new in copies.items():
        new.props = old.props | {"alpha_is_used": True} if old in darkened else old.props
        new.inputs = {k: replace(v, node=copies[v.node]) if isinstance(v, Link) else v for k, v in old.inputs.items()}
    return replace(graph, output=copies[graph.output])
