"""Sort faces by how they look: by material, and by what its UV maps and UDIM tiles mean on their mesh."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..geometry.faces import Selection, face_bounds
from ..ndarrays import Floats, Ints, starts_of
from ..passes import Use
from ..shading.dependence import UvNames
from ..shading.graph import Graph
from ..shading.grids import transformed
from ..shading.lowering import NeedsTileError
from ..shading.split_material import SplitMaterial
from ..shading.twins import Twins
from ..snapshot import LeftOut, Material, Mesh, SplitGraph

# Beyond this, float32 UVs are coarser than the texels of a 1024 px image.
MAX_UV = 8192
TILE_SLACK = 1e-4  # UVs this close to a tile's border were meant to lie on it.


class Patch(NamedTuple):
    """Some faces of one mesh."""

    mesh: Mesh
    selection: Selection

    def uvs(self, layer: str) -> Floats:
        return self.mesh.geometry.uvs(layer)[self.selection.corners].T

    def narrowed(self, places: Ints) -> "Patch":
        return Patch(self.mesh, Selection.of(self.mesh.starts, self.selection.face_indices()[places]))


@dataclass(frozen=True, eq=False)
class Surface:
    """The faces on which a material looks one way."""

    use: Use
    split: SplitMaterial
    atlas_id: str  # Surfaces with different ones never share an atlas.
    names: UvNames
    tile: tuple[int, int] | None  # Of a UDIM image.
    patches: list[Patch] = field(default_factory=list)

    @property
    def material(self) -> Material:
        return self.use.material


def patches_by_material(meshes: list[Mesh]) -> dict[tuple[Material, bool], list[Patch]]:
    """By the material, and whether the mesh is left out. A material that no face shows has none."""
    found: dict[tuple[Material, bool], list[Patch]] = {}
    for mesh in meshes:
        for slot, patch in slot_patches(mesh):
            if material := mesh.slots[slot]:
                found.setdefault((material, bool(mesh.problem)), []).append(patch)
    for mesh in meshes:
        for material in filter(None, mesh.slots):
            found.setdefault((material, bool(mesh.problem)), [])
    return found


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
    """Sorts the faces of one material into surfaces."""

    def __init__(self, use: Use, atlas_per: str, twins: Twins) -> None:
        self._use, self._atlas_per, self._twins = use, atlas_per, twins
        self._surfaces: dict[tuple[UvNames, tuple[int, int] | None, str], Surface] = {}
        self._bad_faces: dict[str, int] = {}

    @property
    def surfaces(self) -> list[Surface]:
        return [surface for surface in self._surfaces.values() if surface.patches]

    @property
    def faces_left_out(self) -> list[LeftOut]:
        return [
            LeftOut(
                "FACES", self._use.material.name, f"{count:,} of its faces {fault}", "Fix their UVs and merge again"
            )
            for fault, count in self._bad_faces.items()
        ]

    def add(self, graph: Graph, patches: list[Patch]) -> None:
        for patch in patches:
            try:
                self._keep(self._surface(graph, patch.mesh, None), patch)
            except NeedsTileError as udim:
                self._add_tiles(graph, patch, transformed(udim.matrix, patch.uvs(udim.layer)))

    def _add_tiles(self, graph: Graph, patch: Patch, points: Floats) -> None:
        low, high = face_bounds(np.nan_to_num(points).clip(-MAX_UV, MAX_UV), patch.selection.starts)
        tiles = np.floor(np.maximum((low + high) / 2 - TILE_SLACK / 2, np.minimum(low, 0) + TILE_SLACK))
        is_inside = ((low >= tiles - TILE_SLACK) & (high <= tiles + 1 + TILE_SLACK)).all(axis=0)
        self._count_bad(patch, "cross UDIM tile borders", int((~is_inside).sum()))
        for tile in np.unique(tiles[:, is_inside], axis=1).T:
            places = np.flatnonzero(is_inside & (tiles == tile[:, None]).all(axis=0))
            self._keep(self._surface(graph, patch.mesh, (int(tile[0]), int(tile[1]))), patch.narrowed(places))

    def _surface(self, graph: Graph, mesh: Mesh, tile: tuple[int, int] | None) -> Surface:
        render = mesh.render_layer if mesh.render_layer in graph.layer_names else None
        names = UvNames(render, graph.layer_names & mesh.layers - {render})
        atlas_id = {"ALL": "", "COLLECTION": mesh.collection, "OBJECT": mesh.name}[self._atlas_per]
        if (surface := self._surfaces.get((names, tile, atlas_id))) is None:
            split = graph.split if isinstance(graph, SplitGraph) else self._twins.split_of(graph, names, tile)
            surface = self._surfaces[names, tile, atlas_id] = Surface(self._use, split, atlas_id, names, tile)
        return surface

    def _keep(self, surface: Surface, patch: Patch) -> None:
        for layer in surface.split.layers:
            uvs = patch.mesh.geometry.uvs(layer)[patch.selection.corners]
            if not np.abs(uvs).max() <= MAX_UV:
                is_good = np.logical_and.reduceat((np.abs(uvs) <= MAX_UV).all(axis=1), patch.selection.starts[:-1])
                self._count_bad(patch, f"have UVs that are not numbers or lie beyond {MAX_UV}", int((~is_good).sum()))
                if not is_good.any():
                    return
                patch = patch.narrowed(np.flatnonzero(is_good))
        surface.patches.append(patch)

    def _count_bad(self, patch: Patch, fault: str, count: int) -> None:
        if count:
            key = f'on "{patch.mesh.name}" {fault}'
            self._bad_faces[key] = self._bad_faces.get(key, 0) + count
