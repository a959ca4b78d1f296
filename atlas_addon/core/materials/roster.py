"""Which materials take part. That is revised whenever a bake or an image turns out differently than assumed."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from ..conversion.choice import Conversions
from ..conversion.leftovers import Leftovers
from ..errors import AtlasError, CannotMergeError
from ..images.pictures import Picture
from ..settings import MergeSettings
from ..shading.graph import Graph
from ..shading.terms import samplers_of
from ..snapshot import Change, LeftOut, Material, SceneSnapshot
from ..target import Target
from . import approximate
from .bakes import Bake
from .groups import MergeGroup, merge_groups_of
from .prepared import PreparedMaterial, check_slide, prepare
from .surfaces import Surface, SurfaceFinder


class Lineup(NamedTuple):
    groups: list[MergeGroup]
    changes: list[Change]  # What `single_material` cost.


class Roster:
    """`check` raises CannotMergeError for a member that the job cannot take."""

    def __init__(
        self,
        snapshot: SceneSnapshot,
        settings: MergeSettings,
        target: Target,
        check: Callable[[PreparedMaterial], None] = check_slide,
    ) -> None:
        self._materials = list(dict.fromkeys(m for mesh in snapshot.meshes for m in mesh.slots if m))
        self.snapshot, self.settings, self.target = snapshot, target.applied_to(settings), target
        self.conversions = Conversions(snapshot, target)
        self.leftovers = Leftovers(snapshot, self.settings, target, self.conversions)
        self._left_out: dict[Material, CannotMergeError] = {}
        self._check = check
        self._stand_ins: dict[Material, Graph] = {}
        self._rough: set[Material] = set()  # Down to their viewport color.
        self._changes: list[Change] = []
        self._bakes: dict[Surface, Bake] = {}
        self._members: dict[Surface, PreparedMaterial] = {}
        self._find_surfaces()

    @property
    def problems(self) -> dict[Material, CannotMergeError]:
        """Of the materials that stay just as they are."""
        return {m: problem for m, problem in self._left_out.items() if not self.leftovers.holds(m)}

    def leave_out(self, problems: Mapping[Material, CannotMergeError], is_of_bake: bool = False) -> None:
        """With `single_material` nothing may be left, so the materials are approximated instead."""
        merging = {surface.material for surface in self._finder.surfaces} | self._finder.problems.keys()
        for material, problem in problems.items():
            if material in self._left_out or material not in merging or material in self._stand_ins:
                self.leftovers.retreat(material)  # It has failed before, so now it may be its conversion.
            elif not self.settings.single_material:
                self._left_out[material] = problem
                self.leftovers.take(material, is_of_bake)
        if self.settings.single_material and (problems := {m: p for m, p in problems.items() if m in merging}):
            for material, problem in problems.items():
                self._approximate(material, problem)
            self._find_surfaces()

    def leave_out_users(self, problems: Mapping[Picture, CannotMergeError]) -> None:
        by_name = {picture.name: problem for picture, problem in problems.items()}  # Variants of a picture share it.
        self.leave_out(
            {
                surface.material: by_name[sampler.picture.name]
                for surface in self._finder.surfaces + self.leftovers.surfaces
                for terms in surface.split.inputs.values()
                for sampler in samplers_of(terms)
                if sampler.picture.name in by_name
            }
        )

    def bake_changed(self, bake: Bake) -> None:
        self._members.pop(bake.surface, None)
        self.leftovers.bake_changed(bake)

    def left_out(self) -> list[LeftOut]:
        materials = [LeftOut.of("MATERIAL", material.name, problem) for material, problem in self._left_out.items()]
        objects = [LeftOut.of("OBJECT", mesh.name, mesh.problem) for mesh in self.snapshot.meshes if mesh.problem]
        return materials + objects + self._finder.faces_left_out + self.snapshot.left_out

    def members(self) -> list[PreparedMaterial]:
        while True:
            surfaces = [surface for surface in self._finder.surfaces if surface.material not in self._left_out]
            if not (problems := self._make_members(surfaces)):
                return [self._members[surface] for surface in surfaces]
            self.leave_out(problems)

    def lineup(self) -> Lineup:
        members = self.members()
        if not self.settings.single_material or not members:
            return Lineup(merge_groups_of(members) + self.leftovers.groups(), [])
        if odd := approximate.with_other_shaders(members):
            self.leave_out(dict.fromkeys(odd, CannotMergeError("Its shader differs from the others", "")))
            return self.lineup()
        groups, changes = approximate.as_one_group(members)
        return Lineup(groups + self.leftovers.groups(), self._changes + changes)

    def _find_surfaces(self) -> None:
        graphs = {m: m.graph for m in self._materials if m.graph and not m.problem} | self._stand_ins
        self._finder = SurfaceFinder(self.settings, {m: self.conversions.of(m, g).graph for m, g in graphs.items()})
        for mesh in self.snapshot.meshes:
            if not mesh.problem:
                self._finder.add(mesh)
        materials = {surface.material for surface in self._finder.surfaces} | self._finder.problems.keys()
        self.has_one_material = len(materials) == 1
        self.leave_out(self._finder.problems)

    def _approximate(self, material: Material, problem: CannotMergeError) -> None:
        if material in self._rough:
            raise AtlasError(f'"{material.name}" cannot be approximated: {problem}')
        if material in self._stand_ins:
            self._rough.add(material)
            self._stand_ins[material], result = material.stand_in(), "its viewport color"
        else:
            self._stand_ins[material] = approximate.plain_graph(material)
            result = "a Principled BSDF with its present values"
        self._changes.append(Change(material, f"{problem.reason}, so it became {result}"))

    def _make_members(self, surfaces: Iterable[Surface]) -> dict[Material, CannotMergeError]:
        problems = {}
        for surface in surfaces:
            try:
                if surface not in self._members:
                    self._members[surface] = self._member(surface)
            except CannotMergeError as problem:
                problems[surface.material] = problem
        return problems

    def _member(self, surface: Surface) -> PreparedMaterial:
        is_forced = self.settings.single_material
        if surface.split.unbaked and surface not in self._bakes:
            self._bakes[surface] = Bake(surface, self.settings.bake_density, is_forced)
        member = prepare(surface, self._bakes.get(surface), self.target, is_forced)
        if not is_forced:
            self._check(member)
        return member
