"""Which graph stands for each material in the target's format, and whether the exporter needs it to."""

from dataclasses import replace

from ..shading.dependence import Dependence, Needs, UvNames
from ..shading.graph import Graph, Link, Value, upstream
from ..shading.shaders import SHOWS_COLOR_TO_EXPORTER
from ..snapshot import Material, SceneSnapshot
from ..target import Target
from .convert import Conversion, Converter, Forgo, with_straight_color
from .exporters import is_written_as_it_is

# What engines read from files of their own, which only a merge writes.
_IN_ENGINE_MAPS = ("Metallic", "Roughness", "Normal")


class Conversions:
    """Converts each graph once."""

    def __init__(self, snapshot: SceneSnapshot, target: Target) -> None:
        self.target = target
        self._uv_maps = frozenset().union(*(mesh.layers for mesh in snapshot.meshes))
        self._known: dict[tuple[Graph, Forgo], Conversion] = {}
        self._is_needed: dict[Material, bool] = {}

    def of(self, material: Material, graph: Graph, forgo: Forgo = Forgo.NOTHING) -> Conversion:
        """Where the look in Blender has to stay, a graph that would lose something stays too. `lost` still tells."""
        if (graph, forgo) not in self._known:
            self._known[graph, forgo] = self._convert(material, graph, forgo)
        return self._known[graph, forgo]

    def _convert(self, material: Material, graph: Graph, forgo: Forgo) -> Conversion:
        model, keeps_look = self.target.model, self.target.keeps_look
        if not model or (keeps_look and graph.avatar):  # Its own add-on exports an avatar.
            return Conversion(graph, ())
        plain = material.stand_in().output.inputs["Surface"]
        assert isinstance(plain, Link)
        source = graph if keeps_look else with_straight_color(graph)
        found = Converter(source, plain.node, model, self._dependence(graph), forgo).run()
        if not (keeps_look and found.lost):
            return found
        # A Principled BSDF that keeps the inputs which the format lacks is still one that the exporter reads.
        roomy = replace(model, mapped=frozenset(plain.node.inputs) - model.valued)
        if not (whole := Converter(graph, plain.node, roomy, self._dependence(graph), forgo).run()).lost:
            return Conversion(whole.graph, found.lost)
        is_principled = "BsdfPrincipled" in _shader_kinds(found.graph)
        traits = {SHOWS_COLOR_TO_EXPORTER: True} if _hides_its_color(graph) and is_principled else {}
        return Conversion(replace(graph, traits=graph.traits | traits), found.lost)

    def _dependence(self, graph: Graph) -> Dependence:
        return Dependence(UvNames(None, graph.layer_names & self._uv_maps))

    def is_needed(self, material: Material) -> bool:
        """Whether the exporter would get more of the material wrong than it gets wrong of its conversion."""
        if material not in self._is_needed:
            self._is_needed[material] = bool(material.graph and self._is_misread(material, material.graph))
        return self._is_needed[material]

    def _is_misread(self, material: Material, graph: Graph) -> bool:
        model, keeps_look = self.target.model, self.target.keeps_look
        if not model or (keeps_look and graph.avatar):
            return False
        surface, dependence = graph.output.inputs.get("Surface"), self._dependence(graph)
        inputs = surface.node.inputs if isinstance(surface, Link) and surface.node.kind == "BsdfPrincipled" else {}
        if keeps_look and not inputs and (own := self.of(material, graph).graph).output is graph.output:
            return SHOWS_COLOR_TO_EXPORTER in own.traits
        packed = [*map(inputs.get, _IN_ENGINE_MAPS), graph.export_inputs.get("Occlusion")]
        may_freeze = not material.problem or self.target.output == "FILE"
        if self.target.engine_maps and may_freeze and any(link.node.kind == "TexImage" for link in upstream(packed)):
            return True

        def stays_live(value: Value) -> bool:
            return keeps_look and Needs.LIVE in dependence.needs(value)

        return not is_written_as_it_is(graph, model, stays_live)


def _shader_kinds(graph: Graph) -> set[str]:
    return {link.node.kind for link in upstream([graph.output.inputs["Surface"]]) if link.type == "SHADER"}


def _hides_its_color(graph: Graph) -> bool:
    """The glTF exporter takes colors from a Principled BSDF or an Emission shader, wherever that lies."""
    kinds = _shader_kinds(graph)
    return "BsdfPrincipled" not in kinds and bool(kinds - {"Emission", "BsdfTransparent", "MixShader", "AddShader"})
