"""Read documents for planning."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ....core.errors import AtlasError, CannotMergeError
from ....core.shading.graph import Node
from ....core.shading.split_material import SplitMaterial
from ....core.snapshot import Material, Mesh, SplitGraph
from ..accessors import read_column
from ..document import Document, Json
from ..mentions import mentions
from ..nodes import copies_of, scenes_of, world_matrices
from ..references import animation_pointers, references
from ..slots import EXTENSIONS, PBR, SLOTS, VRM0
from ..vrm0 import animated_material_names, as_extension, material_properties
from .geometry import MeshGeometry, Primitive, read_primitive
from .materials import MaterialSplitter, Usage, reads_srgb
from .textures import Pictures, Textures, unknown_extension

_DATA_TEXTURES = {slot.texture for slot in SLOTS if not reads_srgb(slot)}


class MeshSource(NamedTuple):
    """Each primitive is a slot of the mesh that planning sees."""

    document: Document
    number: int
    primitives: list[Primitive]


def material_name(material: Json, index: int) -> str:
    """As Blender names it, so that one setting finds it whatever is written."""
    return str(material.get("name") or f"Material_{index}")


def snapshot_meshes(document: Document, pictures: Pictures, taken_names: set[str]) -> list[Mesh]:
    primitives = [[read_primitive(document, own) for own in mesh["primitives"]] for mesh in document.all("meshes")]
    if not primitives:
        raise AtlasError(f'"{document.path}" holds no mesh. Check that it is the model')
    users: defaultdict[int, list[Json]] = defaultdict(list)
    for primitive, triangles, _ in (one for own in primitives for one in own):
        if len(triangles) and primitive.get("material", -1) >= 0:
            users[primitive["material"]].append(primitive)
    sharers = Counter(i for own in users.values() for i in {primitive["attributes"]["POSITION"] for primitive in own})
    textures, held = Textures(document, pictures), dict(_held_materials(document))
    materials = {i: _material(document, i, textures, _usage(document, own), held.get(i)) for i, own in users.items()}
    nodes: defaultdict[int, list[int]] = defaultdict(list)
    for number, node in enumerate(document.all("nodes")):
        nodes[node.get("mesh", -1)].append(number)
    matrices, scenes, meshes = world_matrices(document), scenes_of(document), []
    for index, own in enumerate(primitives):
        mesh, shown_by = document.json["meshes"][index], [document.json["nodes"][number] for number in nodes[index]]
        wanted = next((str(item["name"]) for item in (*shown_by[:1], mesh) if item.get("name")), f"Mesh_{index}")
        taken_names.add(name := f"{wanted} ({len(taken_names)})" if wanted in taken_names else wanted)
        for problem, group in _by_problem(mesh, own):
            counts = [len(primitive.triangles) for primitive in group]
            names = {name for primitive in group for name in primitive.json["attributes"]}
            read = Mesh(
                name,
                MeshSource(document, index, group),
                MeshGeometry(document, group, [matrices[number] for number in nodes[index]]),
                np.arange(sum(counts) + 1) * 3,
                np.repeat(np.arange(len(group)), counts),
                [materials.get(primitive.json.get("material", -1)) for primitive in group],
                "TEXCOORD_0",
                frozenset(name for name in names if name.startswith("TEXCOORD_")),
                max(1, sum(copies_of(document, node) for node in shown_by)),
                collection=str([scenes[number] for number in nodes[index][:1]]),
                problem=problem,
                shared_vertices=[(one.vertex_count, sharers[one.json["attributes"]["POSITION"]]) for one in group],
            )
            meshes.append(read)
    return meshes


def _by_problem(mesh: Json, primitives: list[Primitive]) -> list[tuple[CannotMergeError | None, list[Primitive]]]:
    groups: dict[str, tuple[CannotMergeError | None, list[Primitive]]] = {}
    mentioned = mentions({"extensions": mesh.get("extensions", {})})
    of_mesh = [own for own in mentioned if own.speaks_of("accessors", "primitives", "uvs", "textures")]
    for primitive in (own for own in primitives if len(own.triangles)):
        extensions, problem = primitive.json.get("extensions", {}), None
        if "KHR_materials_variants" in extensions:
            problem = CannotMergeError("Its material variants all read the same UVs", "Export one variant to merge it")
        elif any(name.startswith("TEXCOORD_") for target in primitive.json.get("targets", []) for name in target):
            problem = CannotMergeError("Its morph targets move its UVs", "Remove those to merge it")
        elif found := of_mesh or list(mentions({"extensions": extensions})):
            problem = unknown_extension(f"Its vertices or UVs may be in use by {found[0].source}")
        groups.setdefault(str(problem), (problem, []))[1].append(primitive)
    return list(groups.values())


def _held_materials(document: Document) -> Iterator[tuple[int, CannotMergeError]]:
    """Materials that something changes or replaces while the model is shown."""
    for mention in dict.fromkeys(mentions(document.json)):
        if mention.speaks_of("materials") and mention.source != "extras":
            for _, index in mention._replace(kinds=("materials",)).items(document):
                yield index, unknown_extension(f"It is named by {mention.source}")
    animated = CannotMergeError("An animation or an expression changes it", "Remove that to merge it")
    yield from ((index, animated) for _, (kind, index) in animation_pointers(document) if kind == "materials")
    yield from ((link.item[1], animated) for link in references(document, ("materials",)) if "Binds" in link.place)
    names = animated_material_names(document)
    stated = document.json.get("extensions", {}).get(VRM0, {}).get("materialProperties")
    is_mislisted = stated and not material_properties(document)
    for index, material in enumerate(document.all("materials")):
        if material.get("name", index) in names:
            yield index, animated
        elif "MSFT_lod" in material.get("extensions", {}):
            yield index, CannotMergeError("Its levels of detail all read the same UVs", "Merge before they are added")
        elif is_mislisted:
            yield index, CannotMergeError("The VRM's shader settings do not match its materials", "Export it again")


def _usage(document: Document, primitives: list[Json]) -> Usage:
    attributes = [primitive["attributes"] for primitive in primitives]
    colors = (read_column(document, index) for index in {own["COLOR_0"] for own in attributes if "COLOR_0" in own})
    return Usage(
        has_vertex_alpha=any(color.type == "VEC4" and color.floats()[:, 3].min() < 1 for color in colors),
        lacks_tangents=any("TANGENT" not in own for own in attributes),
    )


def _material(
    document: Document, index: int, textures: Textures, usage: Usage, problem: CannotMergeError | None
) -> Material:
    material = document.json["materials"][index]
    base_color = material.get(PBR, {}).get("baseColorFactor", [1, 1, 1, 1])
    if (listed := material_properties(document)) and (vrm0 := as_extension(listed[index], base_color)):
        material = material | {"extensions": material.get("extensions", {}) | {VRM0: vrm0}}
    graph, splitter = None, MaterialSplitter(document, material, textures, usage)
    try:
        graph = _graph(splitter.split())
    except CannotMergeError as unreadable:
        problem = unreadable
    return Material(
        material_name(material, index),
        (document, index),
        graph,
        problem or splitter.problem,
        lambda: _graph(MaterialSplitter(document, material, None, usage).split()),
        partial(textures.costs, list(_textures_in(material))),
        lacks_tangents=usage.lacks_tangents,
    )


def _graph(split: SplitMaterial) -> SplitGraph:
    return SplitGraph(Node("OutputMaterial", {}, {}), split.settings, split=split)


def _textures_in(holder: Json) -> Iterator[tuple[int, bool]]:
    """Each with whether it is read as sRGB."""
    for key, value in holder.items():
        if isinstance(value, dict) and key in (PBR, "extensions", *EXTENSIONS):
            yield from _textures_in(value)
        elif isinstance(value, dict) and "index" in value and (key.endswith("Texture") or key.startswith("_")):
            yield value["index"], key not in _DATA_TEXTURES
