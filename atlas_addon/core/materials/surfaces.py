"""Sort faces by how they look: by material, and by what its UV maps and UDIM tiles mean on their mesh."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..errors import CannotMergeError
from ..geometry.faces import Selection, face_bounds
from ..ndarrays import Floats, Ints, starts_of
from ..settings import MergeSettings
from ..shading.dependence import UvNames
from ..shading.graph import Graph
from ..shading.grids import transformed
from ..shading.lowering import NeedsTileError
from ..shading.split_material import SplitMaterial
from ..shading.twins import Twins
from ..snapshot import LeftOut, Material, Mesh, SplitGraph

# Beyond this, float32 UVs are coarser than the texels of a 1024 px image.
MAX_UV = 8192
_TILE_SLACK = 1e-4


class Patch(NamedTuple):
    mesh: Mesh
    selection: Selection

    def uvs(self, layer: str) -> Floats:
        return self.mesh.geometry.uvs(layer)[self.selection.corners].T

    def narrowed(self, places: Ints) -> "Patch":
        return Patch(self.mesh, Selection.of(self.mesh.starts, self.selection.face_indices()[places]))


@dataclass(eq=False)
class Surface:
    material: Material
    split: SplitMaterial
    atlas_id: str  # Surfaces of different groups never share an atlas.
    names: UvNames
    tile: tuple[int, int] | None
    patches: list[Patch] = field(default_factory=list)


def slot_patches(mesh: Mesh) -> Iterator[tuple[int, Patch]]:
    """The faces of each slot that has some."""
    if mesh.face_slots is None:
        yield 0, Patch(mesh, Selection.whole(mesh.starts))
        return
    order = np.argsort(mesh.face_slots.astype(np.int16), kind="stable")
    bounds = starts_of(np.bincount(mesh.face_slots)).tolist()
    for slot, (first, end) in enumerate(pairwise(bounds)):
        if end > first:
            yield slot, Patch(mesh, Selection.of(mesh.starts, order[first:end]))


class SurfaceFinder:
    def __init__(self, settings: MergeSettings, stand_ins: dict[Material, Graph]) -> None:
        self._settings, self._stand_ins = settings, stand_ins
        self._twins = Twins()
        self._surfaces: dict[tuple[Any, ...], Surface] = {}
        self._bad_faces: dict[tuple[str, str], int] = {}
        self.problems: dict[Material, CannotMergeError] = {}

    @property
    def surfaces(self) -> list[Surface]:
        return [s for s in self._surfaces.values() if s.patches and s.material not in self.problems]

    @property
    def faces_left_out(self) -> list[LeftOut]:
        return [
            LeftOut("FACES", name, f"{count:,} of its faces {fault}", "Fix their UVs and merge again")
            for (name, fault), count in self._bad_faces.items()
        ]

    def add(self, mesh: Mesh) -> None:
        for slot, patch in slot_patches(mesh):
            material = mesh.slots[slot]
            if material is None or material in self.problems or not self._settings.of_material(material.name).include:
                continue
            try:
                self._add_patch(material, patch)
            except CannotMergeError as problem:
                self.problems[material] = problem

    def _add_patch(self, material: Material, patch: Patch) -> None:
        try:
            self._keep(self._surface(material, patch.mesh, None), patch)
        except NeedsTileError as udim:
            points = np.nan_to_num(transformed(udim.matrix, patch.uvs(udim.layer))).clip(-MAX_UV, MAX_UV)
            low, high = face_bounds(points, patch.selection.starts)
            tiles = np.floor(np.maximum((low + high) / 2 - _TILE_SLACK / 2, np.minimum(low, 0) + _TILE_SLACK))
            is_inside = ((low >= tiles - _TILE_SLACK) & (high <= tiles + 1 + _TILE_SLACK)).all(axis=0)
            self._count_bad(material, patch, "cross UDIM tile borders", int((~is_inside).sum()))
            for tile in np.unique(tiles[:, is_inside], axis=1).T:
                places = np.flatnonzero(is_inside & (tiles == tile[:, None]).all(axis=0))
                self._keep(self._surface(material, patch.mesh, (int(tile[0]), int(tile[1]))), patch.narrowed(places))

    def _surface(self, material: Material, mesh: Mesh, tile: tuple[int, int] | None) -> Surface:
        graph = self._stand_ins.get(material)
        if graph is None:
            if material.problem:
                raise material.problem
            graph = material.graph
        assert graph
        render = mesh.render_layer if mesh.render_layer in graph.layer_names else None
        names = UvNames(render, graph.layer_names & mesh.layers - {render})
        atlas_id = {"ALL": "", "COLLECTION": mesh.collection, "OBJECT": mesh.name}[self._settings.atlas_per]
        key = (material, names, tile, atlas_id)
        if (surface := self._surfaces.get(key)) is None:
            if isinstance(graph, SplitGraph):
                split = replace(graph.split, traits=dict(graph.split.traits))  # Planning adds to them.
            else:
                split = self._twins.split_of(graph, names, tile)
            surface = self._surfaces[key] = Surface(material, split, atlas_id, names, tile)
        return surface

    def _keep(self, surface: Surface, patch: Patch) -> None:
        for layer in surface.split.layers:
            uvs = patch.mesh.geometry.uvs(layer)[patch.selection.corners]
            if not np.abs(uvs).max() <= MAX_UV:
                is_good = np.logical_and.reduceat((np.abs(uvs) <= MAX_UV).all(axis=1), patch.selection.starts[:-1])
                fault = f"have UVs that are not numbers or lie beyond {MAX_UV}"
                self._count_bad(surface.material, patch, fault, int((~is_good).sum()))
                if not is_good.any():
                    return
                patch = patch.narrowed(np.flatnonzero(is_good))
        surface.patches.append(patch)

    def _count_bad(self, material: Material, patch: Patch, fault: str, count: int) -> None:
        if count:
            key = (material.name, f'on "{patch.mesh.name}" {fault}')
            self._bad_faces[key] = self._bad_faces.get(key, 0) + count
