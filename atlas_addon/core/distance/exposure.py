"""How much of the model each source covers, and how deep into its mips it is read from a distance."""

import math
from typing import NamedTuple

import numpy as np

from ..atlas.sources import TextureSource
from ..geometry.faces import Selection, area_vectors, flat_areas
from ..materials.preparing import Request
from ..materials.surfaces import Patch
from ..ndarrays import Ints
from ..snapshot import Mesh

# A texture that is shown once blurs into its neighbors only when its object is a few pixels large.
_LEAST_REPEATS = 4
_LEAST_SHARE = 0.005  # Of the surface. Even if all of it were wrong, that would not be noticed.
_SMALL_MESH = 1 / 20  # Of the model's diameter. The area of a smaller mesh is guessed from its box.
_SAMPLED_FACES = 2048  # Their mean area is then within a few percent, and mips go by doublings.


class Exposure(NamedTuple):
    share: float  # Of the model's surface.
    texels_across: float  # Of the source's grid, laid along the model's diameter.


def exposures_of(sources: list[TextureSource], request: Request) -> dict[TextureSource, Exposure]:
    """For the sources that repeat over a noticeable part of the model."""
    if not (sources := [source for source in sources if _shown_faces(source) >= _LEAST_REPEATS]):
        return {}
    diagonals = {mesh: mesh.geometry.diagonals() for mesh in request.snapshot.meshes}
    diameter = float(np.linalg.norm(np.ptp(np.vstack(list(diagonals.values())).reshape(-1, 3), axis=0)))
    sizes = {mesh: math.dist(*own[0].tolist()) for mesh, own in diagonals.items()}
    least = _LEAST_SHARE * sum(size**2 * mesh.instances for mesh, size in sizes.items())

    def may_cover_enough(source: TextureSource) -> bool:
        meshes = (part.patch.mesh for part in source.parts)
        return sum(sizes[mesh] ** 2 * mesh.instances for mesh in meshes) > least

    def area_of(patch: Patch) -> float:
        mesh, selection = patch
        if sizes[mesh] < _SMALL_MESH * diameter:
            return mesh.instances * sizes[mesh] ** 2 * selection.face_count / (len(mesh.starts) - 1)
        return mesh.instances * _measured_area(mesh, selection.face_indices())

    shown = {source: _shown_texels(source) for source in filter(may_cover_enough, sources)}
    if not (shown := {source: own for source, own in shown.items() if own >= _LEAST_REPEATS * source.regions.area}):
        return {}
    total = sum(area_of(patch) for patches in request.patches.values() for patch in patches)
    areas = {source: sum(area_of(part.patch) for part in source.parts) for source in shown}
    return {
        source: Exposure(area / total, diameter * math.sqrt(shown[source] / area))
        for source, area in areas.items()
        if area > _LEAST_SHARE * total
    }


def _shown_faces(source: TextureSource) -> int:
    return sum(own.face_count * part.patch.mesh.instances for part, own in zip(source.parts, source.faces.selections))


def _sample(count: int) -> Ints:
    return np.arange(count) if count <= _SAMPLED_FACES else np.random.default_rng(0).integers(0, count, _SAMPLED_FACES)


def _shown_texels(source: TextureSource) -> float:
    _, points, starts = source.faces
    faces = _sample(count := len(starts) - 1)
    _, corners, own_starts = Selection.of(starts, faces)
    instances = source.per_face([part.patch.mesh.instances for part in source.parts])[faces]
    return float(flat_areas(points[:, corners], own_starts) @ instances) * count / len(faces)


def _measured_area(mesh: Mesh, faces: Ints) -> float:
    sample = Selection.of(mesh.starts, faces[_sample(len(faces))])
    positions = mesh.geometry.positions()[mesh.geometry.corner_verts()[sample.corners]]
    return float(np.linalg.norm(area_vectors(positions, sample.starts), axis=1).mean()) * len(faces)
