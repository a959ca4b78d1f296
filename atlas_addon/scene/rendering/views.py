"""Where the camera stands."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from bpy.types import ID, Depsgraph, Material, Mesh, Object
from mathutils import Matrix, Vector

from ...core.errors import AtlasError
from ...core.images.comparison import Vantage
from ...core.ndarrays import Floats, Ints
from ..mesh.mesh_arrays import fetch

# None is along an axis, so that each shows three sides of a box.
SIDES = ((0.25, -0.35, 1), (0.3, -1, 0.3), (1, 0.3, 0.3), (-0.3, 1, 0.3), (-1, -0.3, 0.3), (-0.25, 0.35, -1))
FAR_SIDES = ((0.7, -0.9, 0.8), (-0.9, 0.7, 0.45))
_EYE_LEVEL = 0.04  # Of a surface's width: someone who stands on a floor 40 m wide.
_FRAMING = 0.7  # Of the side of a square with the material's area. A ball then just fits.
_CLOSEST = 1 / 4  # Of the model's diagonal. No close-up is wider.
_CLEARANCE = 1 / 8  # Of a close-up's width. What is farther in front of the material is cut away.


class View(NamedTuple):
    vantage: Vantage
    placement: Matrix
    width: float  # 0 for a view in perspective.
    clip: tuple[float, float]  # As tight as can be, since the depth buffer has to tell close layers apart.
    size_px: int


class Bounds(NamedTuple):
    corners: Floats
    center: Floats
    diagonal: float


class Spot(NamedTuple):
    """A place that is typical of a material."""

    point: Vector
    normal: Vector
    area: float  # Of the whole material.


def bounds_of(objects: Sequence[Object]) -> Bounds:
    if not objects:
        raise AtlasError("There is nothing visible to render. Show the objects first")
    corners = np.array([obj.matrix_world @ Vector(corner) for obj in objects for corner in obj.bound_box])
    low, high = corners.min(axis=0), corners.max(axis=0)
    return Bounds(corners, (low + high) / 2, float(np.linalg.norm(high - low)) or 1.0)


def whole_view(bounds: Bounds, side: Sequence[float], vantage: Vantage, size_px: int) -> View:
    turn = Vector(side).to_track_quat("Z", "Y").to_matrix()
    width = 2.05 * float(np.abs((bounds.corners - bounds.center) @ np.array(turn))[:, :2].max()) or 1.0
    eye = Vector(bounds.center.tolist()) + Vector(side).normalized() * bounds.diagonal
    clip = (bounds.diagonal / 100, bounds.diagonal * 2)
    return View(vantage, Matrix.Translation(eye) @ turn.to_4x4(), width, clip, size_px)


def close_up(bounds: Bounds, spot: Spot, size_px: int) -> View:
    width = min(math.sqrt(spot.area) * _FRAMING, bounds.diagonal * _CLOSEST)
    eye = spot.point + spot.normal * width * _CLEARANCE
    # Turned a little, so that rows of texels do not line up with rows of pixels.
    turn = spot.normal.to_track_quat("Z", "Y").to_matrix().to_4x4() @ Matrix.Rotation(0.2, 4, "Z")
    return View(Vantage.CLOSE, Matrix.Translation(eye) @ turn, width, (width / 1000, width * 2), size_px)


def grazing_view(bounds: Bounds, spot: Spot, size_px: int) -> View:
    """From just above the spot, along its surface, and towards the model's farthest corner."""
    up, ways = np.array(spot.normal), bounds.corners - np.array(spot.point)
    ways -= np.outer(ways @ up, up)
    lengths = np.linalg.norm(ways, axis=1)
    ahead = ways[lengths.argmax()] / (lengths.max() or 1)
    level = Matrix(np.column_stack([np.cross(ahead, up), up, -ahead]).tolist())
    turn = level.to_4x4() @ Matrix.Rotation(-0.25, 4, "X")  # Tilted down, so that the surface fills most of the view.
    height = min(math.sqrt(spot.area), bounds.diagonal) * _EYE_LEVEL
    eye = spot.point + spot.normal * height
    return View(Vantage.GRAZING, Matrix.Translation(eye) @ turn, 0, (height / 4, bounds.diagonal * 2), size_px)


def spots_of(depsgraph: Depsgraph, materials: Sequence[Material]) -> dict[int, Spot]:
    """By position in `materials`, the one with the most area first."""
    parts = list(_triangles(depsgraph, {material: number for number, material in enumerate(materials)}))
    if not parts:
        return {}
    centers, normals, owners = (np.concatenate(column) for column in zip(*parts))
    order = np.argsort(owners, kind="stable")
    numbers, starts = np.unique(owners[order], return_index=True)
    spots = {int(n): _spot(centers[own], normals[own]) for n, own in zip(numbers, np.split(order, starts[1:]))}
    return dict(sorted(spots.items(), key=lambda item: -item[1].area))


def _spot(centers: Floats, normals: Floats) -> Spot:
    """A large triangle that faces as most do, or else upwards. Each normal is as long as its triangle is large."""
    areas = np.linalg.norm(normals, axis=1)
    usual = normals.sum(axis=0) / areas.sum() + (0, -0.05, 0.1)
    best = (areas + normals @ (usual / (np.linalg.norm(usual) or 1))).argmax()
    return Spot(Vector(centers[best]), Vector(normals[best] / areas[best]), float(areas.sum()))


def _triangles(depsgraph: Depsgraph, numbers: dict[ID | None, int]) -> Iterator[tuple[Floats, Floats, Ints]]:
    """Centers, normals and material numbers. One instance of a mesh stands for all of them."""
    seen = set()
    for instance in depsgraph.object_instances:
        obj = instance.object
        if not obj or not isinstance(mesh := obj.data, Mesh) or not obj.material_slots:
            continue
        slots = [numbers.get(slot.material.original, -1) if slot.material else -1 for slot in obj.material_slots]
        if (key := (mesh.as_pointer(), *slots)) in seen:
            continue
        seen.add(key)
        matrix = np.array(instance.matrix_world)
        points = fetch(mesh.vertices, "co", np.float32, 3) @ matrix[:3, :3].T + matrix[:3, 3]
        first, second, third = points[fetch(mesh.loop_triangles, "vertices", np.int32, 3).T]
        normals = np.cross(second - first, third - first) * math.copysign(0.5, np.linalg.det(matrix))
        owners = np.take(slots, fetch(mesh.loop_triangles, "material_index", np.int32), mode="clip")
        is_shown = (owners >= 0) & (np.linalg.norm(normals, axis=1) > 0)
        if is_shown.any():
            yield (first + second + third)[is_shown] / 3, normals[is_shown], owners[is_shown]
