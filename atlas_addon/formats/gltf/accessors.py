"""Between accessors and arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...core.ndarrays import Floats, round_up
from .document import Document, InvalidGltfError, Json

COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
COMPONENT_TYPES = {np.dtype(dtype): code for code, dtype in COMPONENTS.items()}
VERTEX_DATA, INDEX_DATA = 34962, 34963
# An accessor with no data can claim any count. This is the corners of the largest mesh that Atlas takes.
MAX_COUNT = 150_000_000


class Column(NamedTuple):
    """An accessor's values as they are stored, a row each."""

    values: NDArray[Any]
    type: str
    is_normalized: bool = False
    is_sparse: bool = False

    def floats(self) -> Floats:
        values = self.values.astype(np.float64)
        return np.maximum(values / np.iinfo(self.values.dtype).max, -1) if self.is_normalized else values

    def with_values(self, values: NDArray[Any]) -> "Column":
        return self._replace(values=values)

    def with_floats(self, values: Floats) -> "Column":
        return self._replace(values=values.astype(np.float32), is_normalized=False)


def _layout(accessor: Json) -> tuple[np.dtype[Any], int]:
    """The type of a component, and how many make a row. The columns of a matrix are padded to four bytes."""
    if accessor["componentType"] not in COMPONENTS:
        raise InvalidGltfError(f"an accessor has the unknown component type {accessor['componentType']}")
    dtype, kind = np.dtype(COMPONENTS[accessor["componentType"]]), accessor["type"]
    side = 1 if kind == "SCALAR" else int(kind[3:])
    return dtype, side * round_up(side, 4 // dtype.itemsize) if kind.startswith("MAT") else side


def byte_range(document: Document, accessor: Json) -> tuple[int, int]:
    """The part of its view that an accessor reads."""
    dtype, width = _layout(accessor)
    start, size = int(accessor.get("byteOffset", 0)), width * dtype.itemsize
    stride = int(document.json["bufferViews"][accessor["bufferView"]].get("byteStride") or size)
    return start, start + stride * (int(accessor["count"]) - 1) + size


def check_accessors(document: Document) -> None:
    for number, accessor in enumerate(document.all("accessors")):
        if not 0 <= accessor["count"] <= MAX_COUNT:
            raise InvalidGltfError(f"accessor {number} has {accessor['count']:,} values; the limit is {MAX_COUNT:,}")
        if "bufferView" in accessor:
            start, end = byte_range(document, accessor)
            if start < 0 or end > len(document.views[accessor["bufferView"]]):
                raise InvalidGltfError(f"accessor {number} reaches past the end of its buffer view")


def _rows(document: Document, place: Json, count: int, dtype: np.dtype[Any], width: int) -> NDArray[Any]:
    view = place["bufferView"]
    stride = int(document.json["bufferViews"][view].get("byteStride") or width * dtype.itemsize)
    start = int(place.get("byteOffset", 0))
    return np.ndarray((count, width), dtype, document.views[view], start, (stride, dtype.itemsize))


def read_column(document: Document, index: int) -> Column:
    accessor = document.json["accessors"][index]
    (dtype, width), count = _layout(accessor), int(accessor["count"])
    if "bufferView" in accessor:
        values = _rows(document, accessor, count, dtype, width)
    else:
        values = document.decoded[index] if index in document.decoded else np.zeros((count, width), dtype)
    if sparse := accessor.get("sparse"):
        place_type, changed = np.dtype(COMPONENTS[sparse["indices"]["componentType"]]), int(sparse["count"])
        values = values.copy()
        values[_rows(document, sparse["indices"], changed, place_type, 1)[:, 0]] = _rows(
            document, sparse["values"], changed, dtype, width
        )
    is_normalized = bool(accessor.get("normalized")) and dtype.kind != "f"
    return Column(
        values, accessor["type"], is_normalized, "bufferView" not in accessor and index not in document.decoded
    )


def described(column: Column, has_bounds: bool) -> Json:
    """An accessor that has no data yet."""
    values = column.values
    accessor = {"componentType": COMPONENT_TYPES[values.dtype], "count": len(values), "type": column.type}
    if column.is_normalized:
        accessor["normalized"] = True
    if has_bounds:
        accessor |= {"min": values.min(axis=0).tolist(), "max": values.max(axis=0).tolist()}
    return accessor


def add_indices(document: Document, column: Column) -> int:
    view = document.shared_view(column.values.tobytes(), target=INDEX_DATA)
    return document.add("accessors", {"bufferView": view} | described(column, has_bounds=False))


def add_attribute(document: Document, name: str, column: Column) -> int:
    accessor, values = described(column, name == "POSITION"), column.values
    if not column.is_sparse:
        # Each vertex has to start at a multiple of four bytes.
        padded = np.pad(values, ((0, 0), (0, -values.shape[1] % (4 // values.itemsize))))
        view = document.shared_view(padded.tobytes(), byteStride=padded[0].nbytes, target=VERTEX_DATA)
        accessor = {"bufferView": view} | accessor
    elif len(places := np.flatnonzero(values.any(axis=1))):
        stored: NDArray[Any] = places.astype(index_type(len(values)))
        accessor["sparse"] = {
            "count": len(places),
            "indices": {
                "bufferView": document.add_view(stored.tobytes()),
                "componentType": COMPONENT_TYPES[stored.dtype],
            },
            "values": {"bufferView": document.add_view(values[places].tobytes())},
        }
    return document.add("accessors", accessor)


def index_type(vertex_count: int) -> type:
    """The largest value of a type restarts a strip, and is not allowed as an index."""
    return np.uint16 if vertex_count <= 0xFFFF else np.uint32
