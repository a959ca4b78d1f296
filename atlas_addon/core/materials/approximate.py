"""For `single_material`: bring materials that cannot merge faithfully as close as one material allows."""

from collections import Counter
from dataclasses import replace
from typing import Any

from ..shading.dependence import Dependence, Needs, UvNames
from ..shading.graph import Graph, Link, Node, Value, converted, type_of, upstream
from ..shading.lowering import FLAT_NORMAL
from ..shading.split_material import NORMAL, ONE_VALUE, SplitMaterial, trait_words
from ..snapshot import Change, Material, SplitGraph
from .groups import MergeGroup, merge_groups_of
from .prepared import PreparedMaterial

_TRAIT_CHANGES = {
    "use_backface_culling": "It is now two-sided",
    "surface_render_method": "It is now dithered instead of blended",
    "is_soft": "It now shares a see-through material, which engines blend",
}
_PREFERENCES = ("only_glows", "is_too_bright")  # Sharing a material does not change their look.
_FORCED = {"use_backface_culling": False, "is_soft": True, "surface_render_method": "DITHERED"}


def plain_graph(material: Material) -> Graph:
    """The nearest Principled BSDF whose inputs depend only on the surface."""
    stand_in, graph = material.stand_in(), material.graph
    if graph is None or graph.is_guess:
        return stand_in
    if isinstance(graph, SplitGraph):
        return graph
    dependence = Dependence(UvNames(None, graph.layer_names))
    plain = stand_in.output.inputs["Surface"]
    assert isinstance(plain, Link)
    inputs = dict(plain.node.inputs)
    for socket, value in _main_inputs(graph).items():
        is_mode = isinstance(value, bool | str)  # Such as Thin Wall. It would keep shells apart.
        if socket in inputs and not is_mode and (part := _surface_part(value, socket, dependence)) is not None:
            default = inputs[socket]
            inputs[socket] = part if default is None else converted(part, type_of(default))
    surface = replace(plain, node=Node(plain.node.kind, plain.node.props, inputs))
    output = Node(stand_in.output.kind, {}, {"Surface": surface})
    return Graph(output, graph.settings, graph.export_inputs, graph.layer_names)


def _main_inputs(graph: Graph) -> dict[str, Value]:
    if graph.avatar:
        return {name: graph.output.inputs.get(name) for name in ("Base Color", "Alpha", "Normal", "Emission Color")}
    surface = graph.output.inputs["Surface"]
    shaders = [link.node for link in upstream([surface]) if link.type == "SHADER"]
    if principled := next((node for node in shaders if node.kind == "BsdfPrincipled"), None):
        return principled.inputs
    colored = (node.inputs for node in shaders if "Color" in node.inputs and node.kind != "BsdfTransparent")
    inputs = next(colored, {"Color": None if shaders else surface})
    return {"Base Color": inputs["Color"], "Normal": inputs.get("Normal")}


def _surface_part(value: Value, socket: str, dependence: Dependence) -> Value:
    limit = Needs.LIVE if "Normal" in socket else Needs.DIRECTION
    if not isinstance(value, Link) or dependence.needs(value) < limit:
        return value
    parts = (link for link in upstream([value]) if link.type == value.type and dependence.needs(link) < limit)
    return next((link for link in parts if any(up.node.kind == "TexImage" for up in upstream([link]))), None)


def with_other_shaders(members: list[PreparedMaterial]) -> list[PreparedMaterial]:
    """Those that have to become a plain Principled BSDF before all have one shell."""
    if len({member.split.shell for member in members}) == 1:
        return []
    odd = [member for member in members if [node.kind for node in member.split.shell[1:]] != ["BsdfPrincipled"]]
    return odd or members


def as_one_group(members: list[PreparedMaterial]) -> tuple[list[MergeGroup], list[Change]]:
    members, changes = _with_one_set_of_traits(members)
    if len(groups := merge_groups_of(members, may_overwrite_uvs=True)) > 1:
        losers = [member.surface.material for member in members if len(member.textured) > 1]
        changes += [Change(material, "Its textures on a second UV map are gone") for material in losers]
        groups = merge_groups_of([_on_one_uv_map(m) if m.textured else m for m in members], may_overwrite_uvs=True)
    return groups, changes


def _with_one_set_of_traits(members: list[PreparedMaterial]) -> tuple[list[PreparedMaterial], list[Change]]:
    """The members with their disagreements settled, and what each gave up."""
    votes: dict[Any, Counter[Any]] = {}
    for member in members:
        for name, value in member.split.traits.items():
            votes.setdefault(name, Counter())[value] += 1
    if len(votes["is_soft"]) > 1:  # Blending everything would sort the solid faces wrongly.
        votes.setdefault("surface_render_method", Counter())["DITHERED"] += 1
    chosen = {
        name: _FORCED.get(name, count.most_common(1)[0][0]) if len(count) > 1 else next(iter(count))
        for name, count in votes.items()
    }
    changes = []
    for member in members:
        for name, value in member.split.traits.items():
            if value != chosen[name] and name not in _PREFERENCES:
                text = _TRAIT_CHANGES.get(name) or f"It now follows the others in {trait_words(name)}"
                changes.append(Change(member.surface.material, text))
    return [replace(member, split=_with_traits(member.split, chosen)) for member in members], changes


def _with_traits(split: SplitMaterial, traits: dict[Any, Any]) -> SplitMaterial:
    """An input that the format has no map for takes the value that was chosen."""
    values = {
        name[0]: (value,)
        for name, value in traits.items()
        if name[1] == ONE_VALUE and isinstance(own := split.traits.get(name), float) and isinstance(value, float)
        if own != value
    }
    return replace(split, inputs=split.inputs | values, traits=traits)


def _on_one_uv_map(member: PreparedMaterial) -> PreparedMaterial:
    """Keep the inputs on the UV map that has the most, and make the others neutral."""
    layer = max(member.textured, key=lambda layer: len(member.textured[layer].inputs))
    dropped = [key for other, textured in member.textured.items() if other != layer for key in textured.inputs]
    neutral = {key: FLAT_NORMAL if key.role == NORMAL else (1.0,) * len(member.split.inputs[key]) for key in dropped}
    split = replace(member.split, inputs=member.split.inputs | neutral)
    return replace(member, split=split, textured={layer: member.textured[layer]})
