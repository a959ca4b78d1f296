"""A source is one texture's worth of texels, with all the faces that show it. Equal content is one source."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from ..errors import CannotMergeError
from ..geometry.cutting import Cut
from ..geometry.faces import Selection, area_vectors, uv_islands
from ..geometry.regions import Regions
from ..images.pictures import IDENTITY, RENDER_LAYER, Affine
from ..materials.groups import MergeGroup
from ..materials.prepared import PreparedMaterial
from ..materials.surfaces import Patch
from ..ndarrays import Bools, Floats, Ints, starts_of
from ..paint.sampling import Window
from ..settings import MergeSettings
from ..shading.grids import TexelGrid, transformed
from ..shading.split_material import InputKey
from ..shading.terms import Terms, samplers_of
from ..snapshot import Mesh


class MeshDraft:
    """A mesh as planning has changed it so far."""

    def __init__(self, mesh: Mesh) -> None:
        self.mesh = mesh
        self.cut: Cut | None = None
        self._uvs: dict[str, Floats] = {}

    @property
    def starts(self) -> Ints:
        return self.cut.starts if self.cut else self.mesh.starts

    def corner_verts(self) -> Ints:
        return self.cut.corner_verts if self.cut else self.mesh.geometry.corner_verts()

    def uvs(self, layer: str) -> Floats:
        if layer not in self._uvs:
            uvs = self.mesh.geometry.uvs(layer)
            self._uvs[layer] = self.cut.blend(uvs) if self.cut else uvs
        return self._uvs[layer]

    def unwrap(self, selection: Selection, uvs: Floats) -> None:
        if self.uvs(RENDER_LAYER) is self.mesh.geometry.uvs(RENDER_LAYER):
            self._uvs[RENDER_LAYER] = self._uvs[RENDER_LAYER].copy()
        self._uvs[RENDER_LAYER][selection.corners] = uvs.T

    def apply_cut(self, cut: Cut) -> None:
        self.cut = cut
        self._uvs = {layer: cut.blend(uvs) for layer, uvs in self._uvs.items()}

    def select(self, selection: Selection) -> Selection:
        """What has become of these faces of the uncut mesh."""
        if not self.cut:
            return selection
        is_chosen = np.zeros(len(self.mesh.starts) - 1, bool)
        is_chosen[selection.faces] = True
        return Selection.of(self.starts, np.flatnonzero(is_chosen[self.cut.face_sources]))


class Part(NamedTuple):
    member: PreparedMaterial
    patch: Patch
    draft: MeshDraft
    layer: str  # The UV map that it reads now.
    to_tile: Affine


_CELL = Regions([Window(0, 0, 1, 1)])


@dataclass(eq=False)
class TextureSource:
    group: MergeGroup
    uv_set: int
    grid: TexelGrid | None  # None for plain values, which take a small cell.
    inputs: dict[InputKey, Terms]
    scale: float
    tiling: str
    parts: list[Part] = field(default_factory=list)
    # Once tiling is solved: the faces of each part, and all their corners in the grid's texels.
    selections: list[Selection] = field(default_factory=list)
    points: Floats = field(init=False)
    starts: Ints = field(init=False)
    regions: Regions = _CELL
    triangles_added: int = 0

    @property
    def members(self) -> list[PreparedMaterial]:
        return list(dict.fromkeys(part.member for part in self.parts))

    @property
    def picture_names(self) -> list[str]:
        return list({sampler.picture.name: None for sampler in samplers_of(chain(*self.inputs.values()))})

    def read_faces(self) -> None:
        self.selections = [part.draft.select(part.patch.selection) for part in self.parts]
        if self.grid is None:
            return
        points = [
            transformed(part.to_tile, part.draft.uvs(part.layer)[selection.corners].T, self.grid.size)
            for part, selection in zip(self.parts, self.selections)
        ]
        if len(points) == 1:
            self.points, self.starts = points[0], self.selections[0].starts
        else:
            self.points = np.hstack(points)
            self.starts = starts_of(np.concatenate([np.diff(selection.starts) for selection in self.selections]))

    def spans(self) -> Iterator[tuple[Part, Selection, Selection]]:
        """Each part with its faces, as they lie in its mesh and as they lie among the source's."""
        face = corner = 0
        for part, selection in zip(self.parts, self.selections):
            faces = slice(face, face := face + selection.face_count)
            corners = slice(corner, corner := corner + int(selection.starts[-1]))
            yield part, selection, Selection(faces, corners, selection.starts)

    def per_face(self, values: list[Any]) -> Any:
        """One value for each part, spread over its faces."""
        return np.repeat(values, [selection.face_count for selection in self.selections])

    def islands(self) -> tuple[Ints, Bools]:
        """Each face's island, and whether a modifier needs that island in one piece."""
        numbers = {draft: number for number, draft in enumerate(dict.fromkeys(part.draft for part in self.parts))}
        verts = [
            part.draft.corner_verts()[selection.corners].astype(np.int64) + (numbers[part.draft] << 32)
            for part, selection in zip(self.parts, self.selections)
        ]
        is_pinned = self.per_face([part.patch.mesh.keeps_islands for part in self.parts])
        return uv_islands(self.points, np.concatenate(verts), self.starts), is_pinned

    def surface_area(self) -> float:
        total = 0.0
        for mesh, selection in (part.patch for part in self.parts):
            positions = mesh.geometry.positions()[mesh.geometry.corner_verts()[selection.corners]]
            total += float(np.linalg.norm(area_vectors(positions, selection.starts), axis=1).sum())
        return total


class LeftOutError(Exception):
    """The materials of these sources have to be left out, and the rest planned again."""

    def __init__(self, problems: dict[TextureSource, CannotMergeError]) -> None:
        self.problems = {
            member.surface.material: problem for source, problem in problems.items() for member in source.members
        }


def _source_inputs(
    group: MergeGroup, member: PreparedMaterial, keys: Iterable[InputKey], layer: str | None
) -> dict[InputKey, Terms]:
    textured = {} if layer is None else member.textured[layer].inputs
    return {key: textured.get(key) or member.split.inputs.get(key) or group.defaults[key] for key in keys}


def sources_of(groups: list[MergeGroup], settings: MergeSettings) -> tuple[list[TextureSource], dict[Mesh, MeshDraft]]:
    drafts: dict[Mesh, MeshDraft] = {}
    sources: dict[tuple[Any, ...], TextureSource] = {}
    for group in groups:
        keys_of_set = {s: [key for key, own in group.varying.items() if own == s] for s in group.used_sets}
        for member in group.members:
            patches = member.surface.patches
            drafts |= {mesh: MeshDraft(mesh) for mesh, _ in patches if mesh not in drafts}
            if member.bake and member.own_uvs is not None:
                for (mesh, selection), start in zip(patches, member.bake.patch_starts):
                    drafts[mesh].unwrap(selection, member.own_uvs[:, start : start + selection.starts[-1]])
            for uv_set, keys in keys_of_set.items():
                layer = group.read_layers[member].get(uv_set)
                inputs = _source_inputs(group, member, keys, layer)
                grid, to_tile, choices = None, IDENTITY, (1.0, "AUTO")
                if layer is not None:
                    grid, to_tile, _ = member.textured[layer]
                    choices = settings.of_material(member.name).scale, settings.tiling_of(member.name)
                key = (group, uv_set, grid, choices, *inputs.values())
                source = sources.get(key) or sources.setdefault(
                    key, TextureSource(group, uv_set, grid, inputs, *choices)
                )
                source.parts += [Part(member, patch, drafts[patch.mesh], layer or "", to_tile) for patch in patches]
    return list(sources.values()), drafts
