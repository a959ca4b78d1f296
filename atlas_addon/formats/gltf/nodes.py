"""Where the nodes are."""

import numpy as np

from ...core.ndarrays import Floats
from .document import Document, InvalidGltfError, Json


def parents_of(document: Document) -> dict[int, int]:
    return {child: number for number, node in enumerate(document.all("nodes")) for child in node.get("children", [])}


def top_down(document: Document) -> list[int]:
    """Every node, after its parent."""
    nodes, parents = document.all("nodes"), parents_of(document)
    order = [number for number in range(len(nodes)) if number not in parents]
    for number in order:
        order += [child for child in dict.fromkeys(nodes[number].get("children", [])) if parents[child] == number]
    if len(order) < len(nodes):
        raise InvalidGltfError("a node is its own ancestor")
    return order


def local_matrix(node: Json) -> Floats:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    x, y, z, w = node.get("rotation", (0, 0, 0, 1))
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]], float)
    matrix = np.eye(4)
    matrix[:3, :3] = (np.eye(3) + 2 * w * cross + 2 * cross @ cross) * node.get("scale", (1, 1, 1))
    matrix[:3, 3] = node.get("translation", (0, 0, 0))
    return matrix


def world_matrices(document: Document) -> dict[int, Floats]:
    parents, matrices = parents_of(document), dict[int, Floats]()
    for number in top_down(document):
        local = local_matrix(document.json["nodes"][number])
        matrices[number] = matrices[parents[number]] @ local if number in parents else local
    return matrices


def scenes_of(document: Document) -> dict[int, tuple[int, ...]]:
    """The scenes that show each node."""
    parents, found = parents_of(document), dict[int, tuple[int, ...]]()
    for number, scene in enumerate(document.all("scenes")):
        for root in scene.get("nodes", []):
            found[root] = (*found.get(root, ()), number)
    for number in top_down(document):
        found[number] = found.get(number, ()) + (found[parents[number]] if number in parents else ())
    return found


def copies_of(document: Document, node: Json) -> int:
    """How often a node shows its mesh."""
    attributes = node.get("extensions", {}).get("EXT_mesh_gpu_instancing", {}).get("attributes", {})
    return next((int(document.json["accessors"][index]["count"]) for index in attributes.values()), 1)
