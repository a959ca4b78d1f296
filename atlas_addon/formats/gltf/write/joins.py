"""Join the meshes of nodes. A node that gives up its mesh stays, so that no index of a node changes."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator
from itertools import product

import numpy as np

from ....core.joining.rules import Joining, JoinNode, JoinPart, has_layout, plan_joins
from ....core.ndarrays import Floats, unit_vectors
from ..accessors import Column, read_column
from ..document import Document, Item, Json
from ..draco import DRACO, Draco
from ..mentions import mentions
from ..nodes import parents_of, scenes_of, top_down, world_matrices
from ..read.geometry import read_primitive
from ..references import animation_pointers
from ..slots import VOLUME
from .shapes import Shape, add_primitive, combined

_HARMLESS = ("targetNames", "KHR_lights_punctual")
_FLAT = 1e12  # A matrix whose condition number is above this cannot be undone.


def plan_node_joins(document: Document, meshes: Collection[int]) -> Joining:
    """Only the nodes that show one of these meshes take part."""
    parents, matrices, scenes = parents_of(document), world_matrices(document), scenes_of(document)
    moving, nodes, parts = _moving_nodes(document), dict[int, JoinNode](), []
    for number in top_down(document):
        own = document.json["nodes"][number]
        mesh = document.json["meshes"][own["mesh"]] if "mesh" in own else {}
        properties = [name for holder in (own, mesh) for name in _custom_names(holder) if name not in _HARMLESS]
        name, parent = str(own.get("name") or f"Node_{number}"), nodes.get(parents.get(number, -1))
        nodes[number] = JoinNode(name=name, parent=parent, properties=properties, moves=number in moving)
    for number, own in enumerate(document.all("nodes")):
        if own.get("mesh") in meshes and scenes[number]:
            parts.append(_part(document, number, nodes[number], matrices[number], scenes[number]))
    return plan_joins(parts, [node.name for node in nodes.values()])


def _custom_names(holder: Json) -> list[str]:
    extras = holder.get("extras", {})
    return [*(extras if isinstance(extras, dict) else ["extras"]), *holder.get("extensions", {})]


def _moving_nodes(document: Document) -> set[int]:
    targets = (channel["target"] for clip in document.all("animations") for channel in clip["channels"])
    found = {target["node"] for target in targets if "node" in target and target["path"] != "weights"}
    found.update(joint for skin in document.all("skins") for joint in skin["joints"])
    found.update(_mentioned(document, "nodes"))
    found.update(index for _, (kind, index) in animation_pointers(document) if kind == "nodes")
    if any(name.startswith("VRM") for name in document.json.get("extensions", {})):  # Springs may move any bone.
        found.update(parents_of(document).values())
    return found


def _mentioned(document: Document, kind: str) -> set[int]:
    found = (mention for mention in mentions(document.json) if mention.speaks_of(kind))
    return {index for mention in found for own, index in mention.items(document) if own == kind}


def _annotation_lists(document: Document) -> Iterator[list[Json]]:
    """A VRM says of each mesh whether its wearer sees it."""
    for name in ("VRM", "VRMC_vrm"):
        yield document.json.get("extensions", {}).get(name, {}).get("firstPerson", {}).get("meshAnnotations", [])


def _part(document: Document, number: int, node: JoinNode, matrix: Floats, scenes: tuple[int, ...]) -> JoinPart:
    own = document.json["nodes"][number]
    mesh = document.json["meshes"][own["mesh"]]
    primitives = [read_primitive(document, primitive) for primitive in mesh["primitives"]]
    drawn = [primitive.json for primitive in primitives if len(primitive.triangles)]
    materials = [document.json["materials"][primitive["material"]] for primitive in drawn if "material" in primitive]
    uv_sets = {(name, i) for one in drawn for name, i in one["attributes"].items() if name.startswith("TEXCOORD_")}
    laid_out = (
        name for name, i in sorted(uv_sets) if name != "TEXCOORD_0" and has_layout(read_column(document, i).values)
    )
    points = np.vstack([read_column(document, primitive["attributes"]["POSITION"]).floats() for primitive in drawn])
    corners = np.array(list(product(*zip(points.min(axis=0), points.max(axis=0))))) @ matrix[:3, :3].T + matrix[:3, 3]
    seen_by = tuple(
        str(entry.get("type") or entry.get("firstPersonFlag")).lower()
        for entries in _annotation_lists(document)
        for entry in entries
        if entry.get("node") == number or entry.get("mesh") == own["mesh"]
    )
    rig, obstacle = _rig(document, own), ""
    if len(drawn) < len(primitives):
        obstacle = "It has lines or points"
    elif any(primitive.get("extensions", {}).keys() - {DRACO} for primitive in drawn):
        obstacle = "One of its primitives has an extension"
    elif any(VOLUME in material.get("extensions", {}) for material in materials):
        obstacle = "The thickness of its material follows its scale"
    elif not rig and not (np.isfinite(matrix).all() and np.linalg.cond(matrix[:3, :3]) < _FLAT):
        obstacle = "Its scale is zero"
    has_targets = any("targets" in primitive for primitive in drawn)
    return JoinPart(
        node=node,
        handle=number,
        mesh=own["mesh"],
        mesh_name=str(mesh.get("name", "")),
        materials={primitive.get("material") for primitive in drawn},
        triangles=sum(len(primitive.triangles) for primitive in primitives),
        bounds=np.array([corners.min(axis=0), corners.max(axis=0)]),
        rig=rig,
        kind=(scenes, bool(np.linalg.det(matrix) < 0), seen_by or ("auto",)),
        extra_uv_maps={name for name, _ in uv_sets} - {"TEXCOORD_0"},
        lightmap=next(laid_out, ""),
        has_shape_keys=has_targets,
        is_blended=any(material.get("alphaMode") == "BLEND" for material in materials),
        is_referred_to=has_targets,  # Clips and expressions name a morph target by its node and its number.
        obstacle=obstacle,
    )


def _rig(document: Document, node: Json) -> Hashable:
    """Exporters often write one skin again for each mesh."""
    if "skin" not in node:
        return None
    skin = document.json["skins"][node["skin"]]
    matrices = skin.get("inverseBindMatrices")
    return *skin["joints"], matrices is not None and read_column(document, matrices).values.tobytes()


def join_nodes(document: Document, joining: Joining, draco: Draco | None) -> set[Item]:
    """Returns the meshes that may be of no use now."""
    nodes, matrices = document.all("nodes"), world_matrices(document)
    users = Counter([*(node.get("mesh") for node in nodes), *_mentioned(document, "meshes")])
    absorbed = {part.handle for group in joining.groups for part in group[1:]}
    old_meshes = {nodes[part.handle]["mesh"] for group in joining.groups for part in group}
    for group in joining.groups:
        leader = nodes[group[0].handle]
        mesh, kinds = document.json["meshes"][leader["mesh"]], dict[Hashable, list[Shape]]()
        target_count = max(len(primitive.get("targets", [])) for primitive in mesh["primitives"])
        for part in sorted(group, key=lambda part: part.handle):
            for primitive in document.json["meshes"][part.mesh]["primitives"]:
                shape = _compact(document, primitive, target_count)
                if part.rig is None and part is not group[0]:
                    shape = _moved(shape, np.linalg.inv(matrices[group[0].handle]) @ matrices[part.handle])
                kinds.setdefault(shape.kind, []).append(shape)
        joined = mesh | {"primitives": [add_primitive(document, combined(own), draco) for own in kinds.values()]}
        if users[leader["mesh"]] == 1:
            mesh |= joined
        else:
            leader["mesh"] = document.add("meshes", joined)
    for number in absorbed:
        for key in ("mesh", "skin"):
            nodes[number].pop(key, None)
    gone = old_meshes - {node.get("mesh") for node in nodes}
    for entries in _annotation_lists(document):
        entries[:] = [entry for entry in entries if entry.get("node") not in absorbed and entry.get("mesh") not in gone]
    return {("meshes", index) for index in gone}


def _compact(document: Document, primitive: Json, target_count: int) -> Shape:
    """With only the vertices that it uses, and with morph targets that do nothing if it has none."""
    used, triangles = np.unique(read_primitive(document, primitive).triangles, return_inverse=True)
    shape = Shape.of(document, primitive, triangles.reshape(-1, 3)).with_vertices(used)
    still = Column(np.zeros((len(used), 3), np.float32), "VEC3", is_sparse=True)
    return shape._replace(targets=shape.targets or [{"POSITION": still}] * target_count)


def _moved(shape: Shape, matrix: Floats) -> Shape:
    attributes, linear = dict(shape.attributes), matrix[:3, :3]
    for name, factor in (("POSITION", linear.T), ("NORMAL", np.linalg.inv(linear)), ("TANGENT", linear.T)):
        if name in attributes:
            values = attributes[name].floats()
            turned = values[:, :3] @ factor
            values[:, :3] = turned + matrix[:3, 3] if name == "POSITION" else unit_vectors(turned)
            attributes[name] = attributes[name].with_floats(values)
    return shape._replace(attributes=attributes)
