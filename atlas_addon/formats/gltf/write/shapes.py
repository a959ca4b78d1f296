"""Triangles with all their vertex data in memory, from which new primitives are put together."""

import json
from collections.abc import Callable, Hashable
from copy import deepcopy
from typing import NamedTuple

import numpy as np

from ....core.ndarrays import Floats, Ints, blend, starts_of, unit_vectors
from ..accessors import Column, add_attribute, add_indices, index_type, read_column
from ..document import Document, Json
from ..draco import DRACO, Draco, is_compressed

Columns = dict[str, Column]


class Shape(NamedTuple):
    """A primitive whose vertex data is in memory."""

    attributes: Columns
    targets: list[Columns]
    triangles: Ints
    rest: Json  # The primitive's material, extras and extensions.
    is_draco: bool

    @staticmethod
    def of(document: Document, primitive: Json, triangles: Ints) -> "Shape":
        def columns(accessors: Json) -> Columns:
            return {name: read_column(document, index) for name, index in accessors.items()}

        rest = {key: own for key, own in primitive.items() if key not in ("attributes", "targets", "indices", "mode")}
        if others := {name: own for name, own in rest.pop("extensions", {}).items() if name != DRACO}:
            rest["extensions"] = others
        targets = [columns(target) for target in primitive.get("targets", [])]
        return Shape(columns(primitive["attributes"]), targets, triangles, rest, is_compressed(document, primitive))

    @property
    def vertex_count(self) -> int:
        return len(self.attributes["POSITION"].values)

    @property
    def kind(self) -> Hashable:
        """Equal for shapes that can be one primitive. Missing colors are white, and missing morph targets zero."""
        names = frozenset(self.attributes) - {"COLOR_0"}
        custom = {(name, own.values.dtype, *own[1:3]) for name, own in self.attributes.items() if name.startswith("_")}
        return names, frozenset(custom), len(self.targets), json.dumps(self.rest, sort_keys=True), self.is_draco

    def _mapped(self, change: Callable[[str, Column], Column]) -> "Shape":
        attributes, *targets = (
            {name: change(name, column) for name, column in own.items()} for own in (self.attributes, *self.targets)
        )
        return self._replace(attributes=attributes, targets=targets)

    def with_vertices(self, vertices: Ints) -> "Shape":
        return self._mapped(lambda _, column: column.with_values(column.values[vertices]))

    def with_blends(self, sources: Ints, weights: Floats) -> "Shape":
        """Each new vertex is a blend of three old ones."""
        nearest = sources[np.arange(len(sources)), weights.argmax(axis=1)]

        def blended(name: str, column: Column) -> Column:
            is_whole = column.values.dtype.kind != "f" and not column.is_normalized
            if name.startswith(("JOINTS_", "WEIGHTS_")) or (is_whole and name.startswith("_")):
                return column.with_values(column.values[nearest])
            return column.with_floats(blend(column.floats(), sources, weights))

        shape, new = self._mapped(blended), np.flatnonzero(weights.max(axis=1) < 1)
        for name in shape.attributes.keys() & {"NORMAL", "TANGENT"}:
            values = shape.attributes[name].values
            # Where opposite directions cancel, the nearest one counts. So does its tangent's sign.
            is_lost = np.linalg.norm(values[:, :3], axis=1) < 1e-4  # What is left is rounding.
            old = self.attributes[name].floats()[nearest]
            values[is_lost], values[:, 3:] = old[is_lost], old[:, 3:]
            scaled = new if self.attributes[name].values.dtype.kind == "f" else slice(None)
            values[scaled, :3] = unit_vectors(values[scaled, :3])
        _blend_skin(self.attributes, shape.attributes, new, sources[new], weights[new])
        return shape


def _blend_skin(old: Columns, columns: Columns, new: Ints, sources: Ints, shares: Floats) -> None:
    """The `new` vertices get the strongest joints of their sources, as many as there is room for."""
    sets = [name.removeprefix("JOINTS_") for name in old if name.startswith("JOINTS_")]
    if not (sets := [number for number in sets if f"WEIGHTS_{number}" in old]) or not len(new):
        return
    joints = np.hstack([old[f"JOINTS_{number}"].values for number in sets])[sources].reshape(len(new), -1)
    weights = np.hstack([old[f"WEIGHTS_{number}"].floats() for number in sets])[sources] * shares[..., None]
    is_same = joints[:, :, None] == joints[:, None, :]
    sums = np.einsum("vab,vb->va", is_same, weights.reshape(len(new), -1)) * ~np.tril(is_same, -1).any(axis=2)
    strongest = np.argsort(-sums, axis=1, kind="stable")[:, : 4 * len(sets)]
    weights = np.take_along_axis(sums, strongest, 1)
    weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1e-30)
    joints = np.take_along_axis(joints, strongest, 1) * (weights > 0)
    for place, number in enumerate(sets):
        own, column = slice(4 * place, 4 * place + 4), columns[f"WEIGHTS_{number}"]
        column = columns[f"WEIGHTS_{number}"] = column.with_floats(column.floats())
        column.values[new] = weights[:, own]
        column = columns[f"JOINTS_{number}"]
        column = columns[f"JOINTS_{number}"] = column.with_values(column.values.astype(joints.dtype))
        column.values[new] = joints[:, own]


def combined(shapes: list[Shape]) -> Shape:
    """All of one kind."""
    if len(shapes) == 1:
        return shapes[0]
    counts = [shape.vertex_count for shape in shapes]

    def stacked(own: list[Columns], missing: int) -> Columns:
        names = dict.fromkeys(name for columns in own for name in columns)
        return {name: _stacked(name, [columns.get(name) for columns in own], counts, missing) for name in names}

    return shapes[0]._replace(
        attributes=stacked([shape.attributes for shape in shapes], 1),
        targets=[stacked(list(own), 0) for own in zip(*(shape.targets for shape in shapes))],
        triangles=np.vstack([shape.triangles + first for shape, first in zip(shapes, starts_of(np.array(counts)))]),
    )


def _stacked(name: str, columns: list[Column | None], counts: list[int], missing: int) -> Column:
    present = [column for column in columns if column]
    if len({(column.values.dtype, column.is_normalized) for column in present}) > 1 and not name.startswith("JOINTS_"):
        return _stacked(name, [own and own.with_floats(own.floats()) for own in columns], counts, missing)
    widest = max(present, key=lambda column: column.values.shape[1])
    dtype = np.result_type(*{column.values.dtype for column in present})
    fill = missing * np.iinfo(dtype).max if widest.is_normalized else missing
    values = np.full((sum(counts), widest.values.shape[1]), fill, dtype)
    for column, first in zip(columns, starts_of(np.array(counts))):
        if column:
            values[first : first + len(column.values), : column.values.shape[1]] = column.values
    return widest._replace(values=values, is_sparse=not missing and any(column.is_sparse for column in present))


def add_primitive(document: Document, shape: Shape, draco: Draco | None) -> Json:
    indices = Column(shape.triangles.reshape(-1, 1).astype(index_type(shape.vertex_count)), "SCALAR")

    def added(columns: Columns) -> Json:
        return {name: add_attribute(document, name, column) for name, column in columns.items()}

    if shape.is_draco and draco:
        primitive = draco.encode(document, shape.attributes, indices, keeps_order=bool(shape.targets))
        primitive["extensions"] |= shape.rest.get("extensions", {})
    else:
        primitive = {"attributes": added(shape.attributes), "indices": add_indices(document, indices)}
    if shape.targets:
        primitive["targets"] = [added(target) for target in shape.targets]
    return deepcopy(shape.rest) | primitive
