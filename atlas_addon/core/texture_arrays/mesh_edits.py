"""Tell each face its slice, through a UV map. That is the one kind of face data that glTF and FBX both keep."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..atlas.remapping import AtlasMaterial, MeshEdit, edit_of
from ..atlas.sources import MeshDraft, TextureSource
from ..images.pictures import IDENTITY, RENDER_LAYER
from ..ndarrays import Floats, Ints
from ..paint.sampling import Window
from ..snapshot import Mesh

# Missing UV maps are added in the order of their names, so the slice's comes last.
SLICE_LAYER, _SPARE_LAYER = "Atlas Slice", "Atlas Lightmap"
_AFTER_LIGHTMAP = 2


class Assignment(NamedTuple):
    source: TextureSource
    window: Window
    layer: int
    material: AtlasMaterial

    @property
    def moves_uvs(self) -> bool:
        grid, parts = self.source.grid, self.source.parts
        is_mapped = any(part.to_tile != IDENTITY or part.member.own_uvs is not None for part in parts)
        return grid is not None and (is_mapped or self.window != (0, 0, *grid.size))


def slice_uv_set(meshes: Iterable[Mesh]) -> int:
    """One position on all meshes, since they share a shader."""
    return max([_AFTER_LIGHTMAP, *(len(mesh.layers - {SLICE_LAYER}) for mesh in meshes)])


def slice_edits(assignments: list[Assignment], uv_set: int) -> list[MeshEdit]:
    materials = list(dict.fromkeys(assignment.material for assignment in assignments))
    codes: dict[MeshDraft, Ints] = {}
    uvs: dict[MeshDraft, dict[str, Floats]] = {}
    for assignment in assignments:
        source, window, index, material = assignment
        moved = ((source.faces.points.T - window[:2]) / window[2:]) if assignment.moves_uvs else None
        for part, (faces, corners, _), in_source in source.spans():
            draft = part.draft
            if draft not in codes:
                codes[draft], uvs[draft] = np.full(len(draft.starts) - 1, -1), _new_layers(draft.mesh, uv_set)
            codes[draft][faces] = materials.index(material)
            uvs[draft][SLICE_LAYER][corners] = index, 0
            if moved is not None:
                if part.layer not in uvs[draft]:
                    uvs[draft][part.layer] = draft.uvs(part.layer).astype(np.float32)
                uvs[draft][part.layer][corners] = moved[in_source.corners]
    return [edit_of(draft, uvs[draft], codes[draft], materials) for draft in codes]


def _new_layers(mesh: Mesh, uv_set: int) -> dict[str, Floats]:
    """Spare UV maps copy the first, which is what engines use for a lightmap when there is no second."""
    first = mesh.geometry.uvs(RENDER_LAYER)
    spares = [name for n in range(1, 16) if (name := f"{_SPARE_LAYER} {n}") not in mesh.layers]
    missing = 0 if SLICE_LAYER in mesh.layers else uv_set - max(len(mesh.layers), 1)
    layers = dict.fromkeys(spares[:missing], first) | {SLICE_LAYER: mesh.geometry.uvs(SLICE_LAYER).copy()}
    return layers if mesh.layers else layers | {RENDER_LAYER: first.copy()}
