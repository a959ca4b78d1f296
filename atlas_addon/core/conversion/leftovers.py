"""Materials that cannot merge, and that the exporter would misread. Each is converted alone, with images of its own."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from ..errors import CannotMergeError
from ..materials.bakes import Bake
from ..materials.groups import MergeGroup, merge_groups_of
from ..materials.prepared import PreparedMaterial, prepare
from ..materials.surfaces import Surface, SurfaceFinder
from ..settings import MaterialSettings, MergeSettings
from ..snapshot import Material, SceneSnapshot
from ..target import Target
from .choice import Conversions
from .convert import Forgo


class _Use(NamedTuple):
    material: Material
    is_pinned: bool  # On objects that are left out, whose UVs and slots must stay.


class Leftovers:
    def __init__(
        self, snapshot: SceneSnapshot, settings: MergeSettings, target: Target, conversions: Conversions
    ) -> None:
        self._snapshot, self._settings, self._target, self._conversions = snapshot, settings, target, conversions
        self._is_rough: dict[_Use, bool] = {}  # A rough one gives up its bumps, and is baked however badly.
        self._surfaces: dict[_Use, list[Surface]] = {}
        self._bakes: dict[Surface, Bake] = {}
        self._members: dict[Surface, PreparedMaterial] = {}
        for mesh in snapshot.meshes if target.model and target.output == "FILE" else ():
            for material in filter(None, mesh.slots):
                if (mesh.problem or not settings.of_material(material.name).include) and conversions.is_needed(
                    material
                ):
                    self._is_rough[_Use(material, bool(mesh.problem))] = False

    def holds(self, material: Material, is_pinned: bool = False) -> bool:
        return _Use(material, is_pinned) in self._is_rough

    def take(self, material: Material, is_of_bake: bool) -> None:
        """Take on a material that is left out, if the exporter needs that."""
        would_show = is_of_bake or material.problem
        if self._conversions.is_needed(material) and not (self._target.keeps_look and would_show):
            self._is_rough[_Use(material, False)] = is_of_bake

    def retreat(self, material: Material) -> None:
        """Its conversion has failed, and has to give up more."""
        for use in self._is_rough.keys() & {_Use(material, False), _Use(material, True)}:
            self._retreat(use)

    def _retreat(self, use: _Use) -> None:
        self._surfaces.pop(use, None)
        if self._is_rough[use] or self._target.keeps_look:
            del self._is_rough[use]
        else:
            self._is_rough[use] = True

    @property
    def surfaces(self) -> list[Surface]:
        return [surface for own in self._surfaces.values() for surface in own]

    def bake_changed(self, bake: Bake) -> None:
        self._members.pop(bake.surface, None)

    def groups(self) -> list[MergeGroup]:
        while waiting := [use for use in self._is_rough if use not in self._surfaces]:
            for is_pinned in (False, True):
                self._find_surfaces([use for use in waiting if use.is_pinned == is_pinned], is_pinned)
        groups: list[MergeGroup] = []
        for use, surfaces in list(self._surfaces.items()):
            try:
                groups += list(self._groups_of(use, surfaces))
            except CannotMergeError:
                self._retreat(use)
                return self.groups()
        return groups

    def lost(self) -> Iterator[tuple[Material, str]]:
        for use in self._is_rough:
            assert use.material.graph
            found = self._conversions.of(use.material, use.material.graph, self._forgo(use))
            yield from ((use.material, what) for what in found.lost)

    def _forgo(self, use: _Use) -> Forgo:
        if self._target.keeps_look:
            return Forgo.NOTHING
        rough = Forgo.BUMPS | (Forgo.SPACE if use.is_pinned else Forgo.NOTHING)
        return Forgo.TANGENTS | (rough if self._is_rough[use] else Forgo.NOTHING)

    def _find_surfaces(self, uses: list[_Use], is_pinned: bool) -> None:
        graphs = {
            use.material: self._conversions.of(use.material, graph, self._forgo(use)).graph
            for use in uses
            if (graph := use.material.graph)
        }
        meshes = [
            m for m in self._snapshot.meshes if bool(m.problem) == is_pinned and not graphs.keys().isdisjoint(m.slots)
        ]
        others = {material.name for mesh in meshes for material in mesh.slots if material} - {m.name for m in graphs}
        settings = replace(self._settings, materials=dict.fromkeys(others, MaterialSettings(include=False)))
        finder = SurfaceFinder(replace(settings, atlas_per="ALL") if is_pinned else settings, graphs)
        for mesh in meshes:
            finder.add(mesh)
        self._surfaces |= {use: [] for use in uses}
        for surface in finder.surfaces:
            if surface.material in graphs:
                self._surfaces[_Use(surface.material, is_pinned)].append(surface)
        for use in uses:
            if use.material in finder.problems or (is_pinned and any(s.tile for s in self._surfaces[use])):
                self._retreat(use)

    def _groups_of(self, use: _Use, surfaces: Iterable[Surface]) -> Iterator[MergeGroup]:
        for surface in surfaces:
            if surface not in self._members:
                if surface.split.unbaked and surface not in self._bakes:
                    self._bakes[surface] = Bake(surface, self._settings.bake_density, self._is_rough[use])
                self._members[surface] = prepare(surface, self._bakes.get(surface), self._target)
            member = self._members[surface]
            if use.is_pinned and member.own_uvs is not None:
                raise CannotMergeError("Its bake needs new UVs", "")
            (group,) = merge_groups_of([member])
            group.is_leftover, group.is_pinned = True, use.is_pinned
            yield group
