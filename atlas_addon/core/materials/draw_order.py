"""Blended faces of one mesh are drawn slot by slot, and within a slot in their own order. Merging must keep that."""

from itertools import combinations

import numpy as np

from ..geometry.faces import Selection, area_vectors
from ..ndarrays import Floats
from ..passes import Rejections
from ..snapshot import Material, Mesh
from .groups import MergeGroup
from .surfaces import Patch

_SAMPLED_FACES = 1024  # Of each of two layers. All pairs of them are compared.


def review_draw_order(groups: list[MergeGroup]) -> Rejections:
    """Parts a blended material from its group where it would be drawn before one that it now covers."""
    layers: dict[Mesh, list[tuple[int, MergeGroup, Material, Patch]]] = {}
    for group in (group for group in groups if group.is_blended):
        for member in group.members:
            for patch in member.surface.patches:
                material = member.use.material
                layers.setdefault(patch.mesh, []).append((patch.mesh.slots.index(material), group, material, patch))
    late: dict[Material, None] = {}
    for own in layers.values():
        own.sort(key=lambda layer: layer[0])
        first_slots = {group: slot for slot, group, *_ in reversed(own)}
        for (_, under_group, other, under), (_, group, material, over) in combinations(own, 2):
            if group is under_group:
                is_swapped = over.selection.face_indices()[0] < under.selection.face_indices()[-1]
            else:
                is_swapped = first_slots[group] < first_slots[under_group]
            if is_swapped and late.keys().isdisjoint((material, other)) and material != other and _overlap(under, over):
                late[material] = None
    return Rejections(apart={frozenset([one]): "It has to be drawn after other blended faces" for one in late})


def _overlap(first: Patch, second: Patch) -> bool:
    """Whether a face of one lies in front of a face of the other, no further away than it is wide."""
    (centers, areas), (other_centers, other_areas) = _faces(first), _faces(second)
    offsets = other_centers - centers[:, None]
    sizes = np.linalg.norm(areas, axis=1)[:, None]
    depths = (offsets * areas[:, None]).sum(axis=2) ** 2 / np.maximum(sizes**2, 1e-30)
    reach = np.maximum(sizes, np.linalg.norm(other_areas, axis=1))
    # Centers within just under half a side of each other: faces that are only neighbors lie a whole side apart.
    return bool(((depths < reach) & ((offsets**2).sum(axis=2) - depths < reach / 5)).any())


def _faces(patch: Patch) -> tuple[Floats, Floats]:
    """Centers and area vectors."""
    faces, geometry = patch.selection.face_indices(), patch.mesh.geometry
    _, corners, starts = Selection.of(patch.mesh.starts, faces[:: -(-len(faces) // _SAMPLED_FACES)])
    positions = geometry.positions()[geometry.corner_verts()[corners]]
    return np.add.reduceat(positions, starts[:-1]) / np.diff(starts)[:, None], area_vectors(positions, starts)
