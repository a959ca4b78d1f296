"""A mesh's triangles, as planning reads them."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from ....core.ndarrays import Floats, Ints
from ..accessors import read_column
from ..document import Document, InvalidGltfError, Json

TRIANGLES, STRIP, FAN = 4, 5, 6
_TYPES = {
    "POSITION": "VEC3", "NORMAL": "VEC3", "TANGENT": "VEC4", "TEXCOORD": "VEC2", "COLOR": "VEC3 VEC4",
    "JOINTS": "VEC4", "WEIGHTS": "VEC4",
}  # fmt: skip


class Primitive(NamedTuple):
    json: Json
    triangles: Ints  # (triangles, 3) vertices. Lines and points have none.
    vertex_count: int


def read_primitive(document: Document, primitive: Json) -> Primitive:
    mode, attributes = primitive.get("mode", TRIANGLES), primitive["attributes"]
    if mode not in (TRIANGLES, STRIP, FAN) or "POSITION" not in attributes:
        return Primitive(primitive, np.zeros((0, 3), np.intp), 0)
    accessors = [index for own in (attributes, *primitive.get("targets", [])) for index in own.values()]
    stated = document.json["accessors"]
    counts = {len(document.decoded[i]) if i in document.decoded else stated[i]["count"] for i in accessors}
    if len(counts) > 1:
        raise InvalidGltfError("the attributes of a primitive differ in length")
    for name, index in attributes.items():
        if (kind := stated[index]["type"]) not in _TYPES.get(name.partition("_")[0], kind):
            raise InvalidGltfError(f"the attribute {name} is a {kind}")
    count = int(counts.pop())
    order = read_column(document, primitive["indices"]).values[:, 0] if "indices" in primitive else np.arange(count)
    order = order.astype(np.intp)
    if len(order) and not 0 <= order.min() <= order.max() < count:
        raise InvalidGltfError(f"a primitive has the index {order.max()}, and only {count} vertices")
    if mode == TRIANGLES:
        return Primitive(primitive, order[: len(order) // 3 * 3].reshape(-1, 3), count)
    each = np.arange(max(len(order) - 2, 0))
    corners = (each + 1, each + 2, each * 0) if mode == FAN else (each, each + 1 + each % 2, each + 2 - each % 2)
    triangles = order[np.column_stack(corners)]
    # A strip steps from one part to the next through triangles that have a vertex twice.
    return Primitive(primitive, triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)], count)


def distinct_rows(columns: list[Ints]) -> tuple[Ints, Ints]:
    """One row of each kind, ordered by the first column, and each row's place among those."""
    order = np.lexsort(columns[::-1])
    is_first = np.zeros(len(order), bool)
    is_first[:1] = True
    for column in columns:
        is_first[1:] |= np.diff(column[order]) != 0
    places = np.empty(len(order), np.intp)
    places[order] = np.cumsum(is_first) - 1
    return order[is_first], places


def flipped(uvs: Floats) -> Floats:
    """In Atlas V points up, and in glTF down."""
    return np.column_stack([uvs[:, 0], 1 - uvs[:, 1].astype(np.float64)])


class MeshGeometry:
    """The corners of some primitives, laid end to end. `matrices` place the mesh in the world."""

    def __init__(self, document: Document, primitives: list[Primitive], matrices: list[Floats]) -> None:
        self._document, self._primitives = document, primitives
        self._matrices = np.array(matrices or [np.eye(4)])
        self._scales = np.linalg.norm(self._matrices[:, :3, :3], axis=1)
        self._uvs: dict[str, Floats] = {}

    def _per_corner(self, name: str, width: int) -> Floats:
        parts = []
        for primitive, triangles, _ in self._primitives:
            if (index := primitive["attributes"].get(name)) is None:
                parts.append(np.zeros((triangles.size, width)))
            else:
                column = read_column(self._document, index)
                parts.append(column.with_values(column.values[triangles.ravel()]).floats())
        return np.concatenate(parts)

    def uvs(self, layer: str) -> Floats:
        name = layer or "TEXCOORD_0"
        if name not in self._uvs:
            self._uvs[name] = flipped(self._per_corner(name, 2))
        return self._uvs[name]

    @cached_property
    def _welded(self) -> tuple[Floats, Ints]:
        """glTF splits vertices at every seam. Faces have to know their neighbors, so that a cut opens no cracks."""
        points = self._per_corner("POSITION", 3).astype(np.float32) + np.float32(0)  # Which turns -0 into 0.
        firsts, places = distinct_rows(list(points.view(np.int32).T))
        return points[firsts] * self._scales[0], places

    def corner_verts(self) -> Ints:
        return self._welded[1]

    def positions(self) -> Floats:
        return self._welded[0]

    def diagonals(self) -> Floats:
        columns = (read_column(self._document, own.json["attributes"]["POSITION"]) for own in self._primitives)
        points = np.vstack([column.floats() for column in columns])
        ends = np.array([points.min(axis=0), points.max(axis=0)])
        placed: Floats = ends @ self._matrices[:, :3, :3].transpose(0, 2, 1) + self._matrices[:, None, :3, 3]
        return placed

    def has_varied_scale(self) -> bool:
        return not np.allclose(self._scales, self._scales[0, 0])

    def triangles(self) -> Ints:
        return np.arange(sum(primitive.triangles.size for primitive in self._primitives)).reshape(-1, 3)
