"""Replace what follows the view, the light or the object by a typical value, so that texels can hold the rest."""

from dataclasses import replace

from ..errors import CannotMergeError
from ..shading.dependence import Dependence, Needs
from ..shading.graph import WHITE, Link, Node, Value, converted, upstream
from .model_formats import USUAL_IOR, reflectance

_TYPICAL: dict[tuple[str, str], Value] = {
    ("LightPath", "Is Camera Ray"): 1.0,
    ("LayerWeight", "Facing"): 1 / 3,  # The mean over a ball.
    ("NewGeometry", "Backfacing"): 0.0,
    ("AmbientOcclusion", "AO"): 1.0,
    ("ShaderToRGB", "Alpha"): 1.0,
}
_TYPICAL_OF_KIND: dict[str, Value] = {"LightPath": 0.0, "Wireframe": 0.0, "VertexColor": WHITE, "Attribute": WHITE}
_FLAT_COLOR = (0.5, 0.5, 1.0, 1.0)


class Stiller:
    """With `keeps_bakes_flat`, patterns that need a place in space are stilled too: baking them could need new UVs."""

    def __init__(self, dependence: Dependence, lost: dict[str, None], keeps_bakes_flat: bool = False) -> None:
        self._dependence, self._lost = dependence, lost
        self._unwanted = Needs.LIVE | (Needs.GENERATED | Needs.POSITION | Needs.SLOPE if keeps_bakes_flat else 0)
        self._known: dict[tuple[Link, bool], Value] = {}

    def normal(self, value: Value) -> Value:
        stilled = self.still(value, is_normal=True)
        if isinstance(stilled, Link) and not self._dependence.needs(stilled) & Needs.DIRECTION:
            self._lose(stilled.node)
            return None
        return stilled

    def still(self, value: Value, is_normal: bool = False) -> Value:
        unwanted = self._unwanted if is_normal else self._unwanted | Needs.DIRECTION
        if not isinstance(value, Link) or not self._dependence.needs(value) & unwanted:
            return value
        if (value, is_normal) not in self._known:
            node = value.node
            if self._dependence.own_needs(value) & unwanted:
                self._lose(node)
                found = converted(self._typical(value, is_normal), value.type)
            else:
                inputs = {name: self.still(source, is_normal) for name, source in node.inputs.items()}
                found = replace(value, node=Node(node.kind, node.props, inputs, node.name))
            self._known[value, is_normal] = found
        return self._known[value, is_normal]

    def _lose(self, node: Node) -> None:
        self._lost[f'its node "{node.name}"'] = None

    def _typical(self, link: Link, is_normal: bool) -> Value:
        kind, inputs = link.node.kind, link.node.inputs
        match kind, link.socket:
            case found if found in _TYPICAL:
                return _TYPICAL[found]
            case "Fresnel", _:
                return reflectance(ior if isinstance(ior := inputs["IOR"], float) else USUAL_IOR)
            case "LayerWeight", _:
                return reflectance(1 / max(1 - blend, 0.01) if isinstance(blend := inputs["Blend"], float) else 2)
            case "AmbientOcclusion", _:
                return self.still(inputs["Color"])
            case "ShaderToRGB", _:
                return self.still(main_color(inputs["Shader"]))
            case ("NewGeometry", "Position") | ("TexCoord", "Object") if not self._unwanted & Needs.POSITION:
                return Link(Node("TexCoord", {}, {}), "Object", "VECTOR")
            case "Bump", _ if is_normal and inputs["Normal"]:
                return self.still(inputs["Normal"], is_normal)
            case _ if link.type == "VECTOR" and is_normal and "Normal" in link.socket:
                flat = Node("NormalMap", {"space": "TANGENT", "uv_map": ""}, {"Strength": 1.0, "Color": _FLAT_COLOR})
                return Link(flat, "Normal", "VECTOR")
        return _TYPICAL_OF_KIND.get(kind, 0.5)


def main_color(shader: Value) -> Value:
    """That of the first shader that has one."""
    nodes = (link.node for link in upstream([shader]) if link.type == "SHADER" and link.node.kind != "BsdfTransparent")
    return next((node.inputs[name] for node in nodes for name in ("Base Color", "Color") if name in node.inputs), WHITE)


def has_unreadable_image(value: Value) -> bool:
    try:
        for link in upstream([value]):
            if (image := link.node.props.get("image")) and not image.is_tiled:
                image.picture(True)
    except CannotMergeError:
        return True
    return False
