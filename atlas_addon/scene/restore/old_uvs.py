"""The UVs that a merge replaced, kept in hidden attributes beside a check value of those that it wrote.

The check value is linear in the UVs. So it stays true where Blender interpolates both, as on subdividing a face.
"""

from typing import NamedTuple

import numpy as np
from bpy.types import Mesh

from ...core.ndarrays import Bools, Floats
from ..mesh.mesh_arrays import read_attribute, write_attribute
from .record import UV_ATTRIBUTE, MeshRecord

# Of V. It is no simple fraction, so that no move along an axis, a diagonal or a grid leaves the sum as it was.
_CHECK_FACTOR = np.float32(0.7548777)
_CHECK_OFFSET = 1  # Tells it from the 0 that record version 1 has in its place.
_ROUNDING = 1e-5  # A twentieth of a texel at 4096 px, and a hundred times what float32 loses.


class OldUvs(NamedTuple):
    """All are per corner."""

    old: Floats
    now: Floats
    is_moved: Bools  # Since the merge.
    is_unchecked: Bools


def _check_values(uvs: Floats) -> Floats:
    with np.errstate(invalid="ignore"):  # Faces that were left out may have any UVs.
        return np.asarray(uvs[:, 0] + uvs[:, 1] * _CHECK_FACTOR + _CHECK_OFFSET)


def store_old_uvs(mesh: Mesh, number: int, old: Floats | None, written: Floats) -> None:
    """`old` is None for a UV map that the merge added."""
    values = np.zeros((len(written), 3), np.float32)
    if old is not None:
        values[:, 0], values[:, 1] = old.T
    values[:, 2] = _check_values(written)
    write_attribute(mesh, UV_ATTRIBUTE.format(number), values, "FLOAT_VECTOR", "CORNER")


def layers_of(stored: MeshRecord, names: list[str]) -> list[tuple[int, str]]:
    """The number of each hidden attribute, and what its UV map is called now."""
    return [
        (number, name if name in names or position >= len(names) else names[position])
        for number, (name, position, _) in enumerate(stored.layers)
    ]


def read_old_uvs(mesh: Mesh, number: int, name: str) -> OldUvs | None:
    if (values := read_attribute(mesh, UV_ATTRIBUTE.format(number))) is None:
        return None
    old, checks = np.ascontiguousarray(values[:, :2]), values[:, 2]
    if name not in mesh.uv_layers:
        return OldUvs(old, np.zeros_like(old), np.zeros(len(old), bool), np.zeros(len(old), bool))
    now = read_attribute(mesh, name)
    with np.errstate(invalid="ignore"):
        size = np.maximum(np.abs(now[:, 0]) + np.abs(now[:, 1]), 1)
        is_moved = np.abs(_check_values(now) - checks) > _ROUNDING * size
    return OldUvs(old, now, is_moved & (checks != 0), checks == 0)
