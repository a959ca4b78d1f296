"""Find the texture sources of each group. Equal content is one source."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from ..errors import CannotMergeError
from ..geometry.cutting import Cut
from ..geometry.faces import Selection, area_vectors, triangle_count, uv_islands
from ..geometry.regions import Regions
from ..images.pictures import IDENTITY, RENDER_LAYER, Affine, Sampler
from ..materials.groups import MergeGroup
from ..materials.prepared import PreparedMaterial
from ..materials.preparing import Request
from ..materials.surfaces import Patch
from ..ndarrays import Bools, Floats, Ints, starts_of
from ..paint.sampling import Window
from ..passes import Rejections, Use
from ..resolution.detail import Detail
from ..shading.grids import TexelGrid, transformed
from ..shading.split_material import InputKey
from ..shading.terms import Terms, samplers_of
from ..snapshot import Mesh


@dataclass(frozen=True, eq=False)
class MeshDraft:
    """A mesh with the changes that are planned so far: a bake's unwrap, and cuts."""

    mesh: Mesh
    unwrapped: Floats | None = None  # In place of the render UV map.
    cut: Cut | None = None
    _uvs: dict[str, Floats] = field(default_factory=dict, init=False)

    @property
    def starts(self) -> Ints:
        return self.cut.starts if self.cut else self.mesh.starts

    def corner_verts(self) -> Ints:
        return self.cut.corner_verts if self.cut else self.mesh.geometry.corner_verts()

    def uvs(self, layer: str) -> Floats:
        if layer not in self._uvs:
            uvs = (
                self.unwrapped
                if layer == RENDER_LAYER and self.unwrapped is not None
                else self.mesh.geometry.uvs(layer)
            )
            self._uvs[layer] = self.cut.blend(uvs) if self.cut else uvs
        return self._uvs[layer]

    def select(self, selection: Selection) -> Selection:
        """What has become of these faces of the uncut mesh."""
        if not self.cut:
            return selection
        is_chosen = np.zeros(len(self.mesh.starts) - 1, bool)
        is_chosen[selection.faces] = True
        return Selection.of(self.starts, np.flatnonzero(is_chosen[self.cut.face_sources]))


class Part(NamedTuple):
    """The faces of one material on one mesh."""

    member: PreparedMaterial
    patch: Patch
    draft: MeshDraft
    layer: str  # The UV map that it reads now.
    to_tile: Affine


class Faces(NamedTuple):
    """The faces of all parts of a source. Plain values have no corners."""

    selections: list[Selection]  # Of each part, in its draft.
    points: Floats = np.empty((2, 0))  # Every corner, in the grid's texels.
    starts: Ints = np.zeros(1, np.intp)

    @staticmethod
    def of(parts: list[Part], grid: TexelGrid | None) -> "Faces":
        selections = [part.draft.select(part.patch.selection) for part in parts]
        if grid is None:
            return Faces(selections)
        points = [
            transformed(part.to_tile, part.draft.uvs(part.layer)[selection.corners].T, grid.size)
            for part, selection in zip(parts, selections)
        ]
        if len(points) == 1:
            return Faces(selections, points[0], selections[0].starts)
        return Faces(selections, np.hstack(points), starts_of(np.concatenate([np.diff(s.starts) for s in selections])))


_CELL = Regions([Window(0, 0, 1, 1)])


@dataclass(frozen=True, eq=False)
class TextureSource:
    """One texture's worth of texels in every map of a group, with all the faces that show it."""

    group: MergeGroup
    uv_set: int
    grid: TexelGrid | None  # None for plain values, which take a small cell.
    inputs: dict[InputKey, Terms]
    scale: float
    tiling: str
    parts: list[Part]
    faces: Faces
    margin_px: int = 0  # The least padding, in its own texels.
    regions: Regions = _CELL  # What has to be stored. Known once it is tiled.
    pieces: Regions | None = None  # The same by outline, unless that is no different.
    detail: Detail | None = None  # Unless it was not measured.

    @property
    def members(self) -> list[PreparedMaterial]:
        return list(dict.fromkeys(part.member for part in self.parts))

    @property
    def uses(self) -> list[Use]:
        return [part.member.use for part in self.parts]

    @property
    def shape(self) -> Hashable:
        """Equal for the sources of two attempts that have the same faces on the same grid."""
        return self.grid, self.uv_set, *((p.member.surface, p.draft, p.layer, p.to_tile) for p in self.parts)

    @property
    def samplers(self) -> Sequence[Sampler]:
        return samplers_of(chain(*self.inputs.values()))

    @property
    def picture_names(self) -> list[str]:
        return list({sampler.picture.name: None for sampler in self.samplers})

    @property
    def triangles_added(self) -> int:
        cut = ((part.patch.selection, own) for part, own in zip(self.parts, self.faces.selections) if part.draft.cut)
        return sum(triangle_count(after.starts) - triangle_count(before.starts) for before, after in cut)

    def division(self, is_nested: bool) -> Regions:
        return self.pieces if is_nested and self.pieces else self.regions

    def with_parts(self, parts: list[Part]) -> "TextureSource":
        return replace(self, parts=parts, faces=Faces.of(parts, self.grid))

    def with_grid(self, grid: TexelGrid) -> "TextureSource":
        return replace(self, grid=grid, faces=Faces.of(self.parts, grid), detail=None)

    def spans(self) -> Iterator[tuple[Part, Selection, Selection]]:
        """Each part with its faces, as they lie in its mesh and as they lie among the source's."""
        face = corner = 0
        for part, selection in zip(self.parts, self.faces.selections):
            faces = slice(face, face := face + selection.face_count)
            corners = slice(corner, corner := corner + int(selection.starts[-1]))
            yield part, selection, Selection(faces, corners, selection.starts)

    def per_face(self, values: list[Any]) -> Any:
        """One value for each part, spread over its faces."""
        return np.repeat(values, [selection.face_count for selection in self.faces.selections])

    def islands(self) -> tuple[Ints, Bools]:
        """Each face's island, and whether a modifier needs that island in one piece."""
        numbers = {draft: number for number, draft in enumerate(dict.fromkeys(part.draft for part in self.parts))}
        verts = [
            part.draft.corner_verts()[selection.corners].astype(np.int64) + (numbers[part.draft] << 32)
            for part, selection in zip(self.parts, self.faces.selections)
        ]
        is_pinned = self.per_face([part.patch.mesh.keeps_islands for part in self.parts])
        return uv_islands(self.faces.points, np.concatenate(verts), self.faces.starts), is_pinned

    def surface_area(self) -> float:
        total = 0.0
        for mesh, selection in (part.patch for part in self.parts):
            positions = mesh.geometry.positions()[mesh.geometry.corner_verts()[selection.corners]]
            total += float(np.linalg.norm(area_vectors(positions, selection.starts), axis=1).sum())
        return total


def rejecting(sources: Iterable[TextureSource], problem: CannotMergeError) -> Rejections:
    return Rejections.of({use: problem for source in sources for use in source.uses})


def sources_by_group(sources: Iterable[TextureSource]) -> dict[MergeGroup, list[TextureSource]]:
    found: dict[MergeGroup, list[TextureSource]] = {}
    for source in sources:
        found.setdefault(source.group, []).append(source)
    return found


def find_sources(groups: list[MergeGroup], request: Request, known: Rejections) -> list[TextureSource]:
    """Members with equal texels and settings share a source."""
    settings, drafts = request.settings, _drafts(groups, request)
    found: dict[tuple[Any, ...], tuple[dict[InputKey, Terms], list[Part]]] = {}
    for group in groups:
        keys_of_set = {s: [key for key, own in group.varying.items() if own == s] for s in group.used_sets}
        for member, (uv_set, keys) in product(group.members, keys_of_set.items()):
            layer, choices = group.read_layers[member].get(uv_set), (1.0, "AUTO")
            grid, to_tile, textured = (None, IDENTITY, {}) if layer is None else member.textured[layer]
            if grid:
                choices = settings.of_material(member.name).scale, settings.tiling_of(member.name)
            inputs = {key: textured.get(key) or member.split.inputs.get(key) or group.defaults[key] for key in keys}
            _, parts = found.setdefault((group, uv_set, grid, *choices, *inputs.values()), (inputs, []))
            parts += [Part(member, patch, drafts[patch.mesh], layer or "", to_tile) for patch in member.surface.patches]

    def margin_of(parts: list[Part]) -> int:
        return max(known.margins.get(part.member.use.material, 0) for part in parts) if known.margins else 0

    return [
        TextureSource(group, uv_set, grid, inputs, scale, tiling, parts, Faces.of(parts, grid), margin_of(parts))
        for (group, uv_set, grid, scale, tiling, *_), (inputs, parts) in found.items()
    ]


def _drafts(groups: list[MergeGroup], request: Request) -> dict[Mesh, MeshDraft]:
    members, unwrapped = [member for group in groups for member in group.members], dict[Mesh, Floats]()
    for member in members:
        if member.bake and member.own_uvs is not None:
            for (mesh, selection), start in zip(member.surface.patches, member.bake.patch_starts):
                if mesh not in unwrapped:
                    unwrapped[mesh] = mesh.geometry.uvs(RENDER_LAYER).copy()
                unwrapped[mesh][selection.corners] = member.own_uvs[:, start : start + selection.starts[-1]].T
    meshes = {patch.mesh for member in members for patch in member.surface.patches}
    drafts = {mesh: request.remembered(("draft", mesh), partial(MeshDraft, mesh)) for mesh in meshes}
    return drafts | {mesh: MeshDraft(mesh, uvs) for mesh, uvs in unwrapped.items()}
