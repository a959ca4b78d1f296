"""Bulk access to mesh data. A buffer of any other type than Blender's own is a hundred times slower."""

from collections.abc import Collection
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Attribute, Mesh, MeshUVLoopLayer, ShapeKey
from mathutils import Vector
from numpy.typing import DTypeLike

from ...core.images.pictures import RENDER_LAYER
from ...core.ndarrays import Floats, Ints
from ..blender_types import MeshObject

# Attribute type to field, dtype and width.
_LAYOUTS: dict[str, tuple[str, DTypeLike, int]] = {
    "FLOAT": ("value", np.float32, 1),
    "INT": ("value", np.int32, 1),
    "INT8": ("value", np.int32, 1),
    "BOOLEAN": ("value", np.bool_, 1),
    "FLOAT2": ("vector", np.float32, 2),
    "FLOAT_VECTOR": ("vector", np.float32, 3),
    "FLOAT4": ("vector", np.float32, 4),
    "FLOAT_COLOR": ("color", np.float32, 4),
    "BYTE_COLOR": ("color", np.float32, 4),
    "INT16_2D": ("value", np.int16, 2),
    "INT32_2D": ("value", np.int32, 2),
    "QUATERNION": ("value", np.float32, 4),
    "FLOAT4X4": ("value", np.float32, 16),
}


def fetch(collection: Any, field: str, dtype: DTypeLike, width: int = 1) -> Any:
    values = np.empty(len(collection) * width, dtype)
    collection.foreach_get(field, values)
    return values if width == 1 else values.reshape(-1, width)


def read_attribute(mesh: Mesh, name: str) -> Any:
    """None if the mesh has no such attribute."""
    if (attribute := mesh.attributes.get(name)) is None:
        return None
    if (data_type := attribute.data_type) == "STRING":  # These have no bulk access.
        return np.array([item.value for item in attribute.data], object)
    return fetch(attribute.data, *_LAYOUTS[data_type])


def write_attribute(mesh: Mesh, name: str, values: Any, data_type: str = "", domain: str = "") -> None:
    """The type and domain are needed only if the attribute may be new."""
    attributes: Any = mesh.attributes
    if (attribute := attributes.get(name)) is None:
        attribute = attributes.new(name, data_type, domain)
    else:
        data_type = attribute.data_type
    if data_type == "STRING":
        for index in np.flatnonzero(values).tolist():
            attribute.data[index].value = values[index]
        return
    field, dtype, _ = _LAYOUTS[data_type]
    attribute.data.foreach_set(field, np.asarray(values, dtype).ravel())


def can_be_read(attribute: Attribute) -> bool:
    return attribute.data_type in (*_LAYOUTS, "STRING")


def face_starts(mesh: Mesh) -> Ints:
    starts = np.empty(len(mesh.polygons) + 1, np.int32)
    mesh.polygons.foreach_get("loop_start", starts[:-1])
    starts[-1] = len(mesh.loops)
    return starts


def face_slots(mesh: Mesh, slot_count: int) -> Ints | None:
    """None if every face has the first slot. Blender draws an index past the last slot with the last."""
    indices = read_attribute(mesh, "material_index") if slot_count > 1 else None
    return None if indices is None else indices.clip(0, slot_count - 1)


def corner_normals(mesh: Mesh) -> Floats:
    return fetch(mesh.corner_normals, "vector", np.float32, 3)  # type: ignore[no-any-return]


def shape_points(key: ShapeKey) -> Floats:
    return fetch(key.data, "co", np.float32, 3)  # type: ignore[no-any-return]


def shape_keys(mesh: Mesh) -> list[ShapeKey]:
    return list(mesh.shape_keys.key_blocks) if mesh.shape_keys else []


def render_layer_name(mesh: Mesh) -> str | None:
    return _render_layer_among(mesh.uv_layers[:])


def _render_layer_among(layers: list[MeshUVLoopLayer]) -> str | None:
    return next((layer.name for layer in layers if layer.active_render), layers[0].name if layers else None)


class MeshGeometry:
    """A mesh's arrays as planning asks for them. It is read as if it had `uvs`, and no UV maps that are `absent`."""

    def __init__(
        self, mesh: Mesh, objects: list[MeshObject], uvs: dict[str, Floats] | None = None, absent: Collection[str] = ()
    ) -> None:
        layers = {name: layer for name, layer in mesh.uv_layers.items() if name not in absent}
        self.mesh, self._objects = mesh, objects
        self._uvs = {name: own for name, own in (uvs or {}).items() if name not in absent}
        self.layers = frozenset((*layers, *self._uvs))
        self.render_layer = _render_layer_among([*layers.values()]) or next(iter(self._uvs), None)

    def uvs(self, layer: str) -> Floats:
        name = (self.render_layer or "") if layer == RENDER_LAYER else layer
        if name not in self._uvs:
            uvs = read_attribute(self.mesh, name) if name in self.layers else None
            self._uvs[name] = np.zeros((len(self.mesh.loops), 2), np.float32) if uvs is None else uvs
        return self._uvs[name]

    @cached_property
    def _corner_verts(self) -> Ints:
        return read_attribute(self.mesh, ".corner_vert")  # type: ignore[no-any-return]

    @cached_property
    def local_positions(self) -> Floats:
        return read_attribute(self.mesh, "position")  # type: ignore[no-any-return]

    @cached_property
    def _scales(self) -> list[tuple[float, ...]]:
        return [tuple(map(abs, obj.matrix_world.to_scale()[:])) for obj in self._objects]

    def has_varied_scale(self) -> bool:
        # Bumps that are 1% steeper look the same.
        return min(map(min, self._scales)) < 0.99 * max(map(max, self._scales))

    def corner_verts(self) -> Ints:
        return self._corner_verts

    @cached_property
    def _positions(self) -> Floats:
        return self.local_positions * np.array(max(self._scales))  # type: ignore[no-any-return]

    def positions(self) -> Floats:
        return self._positions

    def diagonals(self) -> Floats:
        return np.array([[(obj.matrix_world @ Vector(obj.bound_box[i]))[:] for i in (0, 6)] for obj in self._objects])

    def triangles(self) -> Ints:
        return fetch(self.mesh.loop_triangles, "loops", np.int32, 3)  # type: ignore[no-any-return]
