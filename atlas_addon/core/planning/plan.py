"""Plan a merge. No atlas pixel is allocated here, and nothing in the scene changes."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..errors import AtlasError, CannotMergeError, UnreadableImageError
from ..geometry.faces import triangle_count
from ..layout.arrange import NoRoomError
from ..pictures import Picture
from ..settings import MergeSettings
from ..shading.graph import Graph
from ..shading.terms import samplers_of
from . import approximate
from .bakes import Bake
from .charts import Chart, Draft, charts_of
from .edits import MeshEdit, mesh_edits
from .families import Family, families_of
from .maps import FamilyMaps, Target, maps_of
from .members import Member, member_of
from .sheets import AtlasPage, lay_out
from .surfaces import Surface, SurfaceFinder
from .survey import LeftOut, Material, Mesh, Survey
from .untiling import Untiler

# EEVEE allows 32 samplers, and needs some of them itself.
_MAX_MAPS = 24
_VISIBLE_SLIDE_PX = 0.5


@dataclass
class Plan:
    survey: Survey
    settings: MergeSettings
    target: Target
    families: list[Family]
    charts: list[Chart]
    maps: dict[Family, FamilyMaps]
    pages: list[AtlasPage]
    edits: list[MeshEdit]
    left_out: list[LeftOut]
    alone: set[Material]  # Nothing else has their shader, so an atlas would gain nothing.
    changes: list[tuple[Material, str]] = field(default_factory=list)  # What `single_material` cost.

    @property
    def bakes(self) -> list[Bake]:
        return [member.bake for family in self.families for member in family.members if member.bake]


class Roster(NamedTuple):
    members: list[Member]
    problems: dict[Material, CannotMergeError]

    @property
    def bakes(self) -> list[Bake]:
        return [member.bake for member in self.members if member.bake]


def with_target(settings: MergeSettings, target: Target) -> MergeSettings:
    """Fill in what follows from the target and from `single_material`."""
    settings = replace(settings, max_size=settings.max_size or target.max_size)
    if settings.single_material or target.single_material:
        return replace(settings, single_material=True, overflow="SHRINK", atlas_per="ALL")
    return settings


class Planner:
    """Makes a plan, and another whenever a bake or an image turns out differently than assumed."""

    def __init__(self, survey: Survey, settings: MergeSettings, target: Target) -> None:
        self._survey, self._settings, self._target = survey, with_target(settings, target), target
        self._stand_ins: dict[Material, Graph] = {}
        self._rough: set[Material] = set()  # Down to their viewport colour.
        self._changes: list[tuple[Material, str]] = []
        self._problems: dict[Material, CannotMergeError] = {}
        self._bakes: dict[Surface, Bake] = {}
        self._members: dict[Surface, Member] = {}
        self._find_surfaces()

    def _find_surfaces(self) -> None:
        self._finder = SurfaceFinder(self._settings, self._stand_ins)
        for mesh in self._survey.meshes:
            if not mesh.problem:
                self._finder.add(mesh)
        self.leave_out(self._finder.problems.items())

    def leave_out(self, problems: Iterable[tuple[Material, CannotMergeError]]) -> None:
        found = dict(problems)
        if not self._settings.single_material:
            self._problems |= found
            return
        for material, problem in found.items():
            if material in self._rough:
                raise AtlasError(f'"{material.name}" cannot be approximated: {problem}')
            if material in self._stand_ins:
                self._rough.add(material)
            is_rough = material in self._rough
            self._stand_ins[material] = material.stand_in() if is_rough else approximate.plain_graph(material)
            how = "its viewport color" if is_rough else "a Principled BSDF with its present values"
            self._changes.append((material, f"{problem.reason}, so it became {how}"))
        if found:
            self._find_surfaces()

    def leave_out_users(self, problems: dict[Picture, CannotMergeError]) -> None:
        by_name = {picture.name: problem for picture, problem in problems.items()}  # Variants of a picture share it.
        self.leave_out(
            (surface.material, by_name[sampler.picture.name])
            for surface in self._finder.surfaces
            for terms in surface.look.inputs.values()
            for sampler in samplers_of(terms)
            if sampler.picture.name in by_name
        )

    def bake_changed(self, bake: Bake) -> None:
        self._members.pop(bake.surface, None)

    def roster(self) -> Roster:
        """Only the materials, for a layout that exists already."""
        families, _ = self._families()
        return Roster([member for family in families for member in family.members], self._problems)

    def plan(self) -> Plan:
        try:
            return self._plan(may_split=True)
        except NoRoomError:  # Fewer regions need less padding.
            return self._plan(may_split=False)

    def _plan(self, may_split: bool) -> Plan:
        meshes = self._survey.meshes
        untiler = Untiler(
            self._settings, sum(triangle_count(m.starts) * m.instances for m in meshes), may_split, self._is_alone
        )
        while True:
            families, changes = self._families()
            alone = [family for family in families if self._gains_nothing(family)]
            families = [family for family in families if family not in alone]
            charts, drafts = charts_of(families, self._settings)
            problems = untiler.solve(charts)
            maps: dict[Family, FamilyMaps] = {}
            if problems == {}:
                maps, problems = self._maps(charts, families)
            if problems == {}:
                break
            self.leave_out(
                (m.surface.material, problem) for chart, problem in (problems or {}).items() for m in chart.members
            )
        changes += [
            (m.surface.material, "Its repeats are stored at a lower resolution")
            for c in untiler.coarsened
            for m in c.members
        ]
        return self._finished(families, charts, drafts, maps, {f.members[0].surface.material for f in alone}, changes)

    def _finished(
        self,
        families: list[Family],
        charts: list[Chart],
        drafts: dict[Mesh, Draft],
        maps: dict[Family, FamilyMaps],
        alone: set[Material],
        changes: list[tuple[Material, str]],
    ) -> Plan:
        pages = lay_out(charts, maps, self._settings)
        _check_memory(pages, self._settings.memory_limit)
        left_out = self._left_out()
        edits = mesh_edits(families, charts, drafts, pages)
        changes = list(dict.fromkeys(self._changes + changes))
        return Plan(
            self._survey, self._settings, self._target, families, charts, maps, pages, edits, left_out, alone, changes
        )

    def _left_out(self) -> list[LeftOut]:
        left_out = [
            LeftOut("MATERIAL", m.name, problem.reason, problem.remedy) for m, problem in self._problems.items()
        ]
        left_out += [
            LeftOut("OBJECT", m.name, m.problem.reason, m.problem.remedy) for m in self._survey.meshes if m.problem
        ]
        return left_out + self._finder.faces_left_out + self._survey.left_out

    def _ready_members(self) -> list[Member]:
        while True:
            problems = {}
            surfaces = [surface for surface in self._finder.surfaces if surface.material not in self._problems]
            for surface in surfaces:
                try:
                    if surface not in self._members:
                        self._members[surface] = self._member(surface)
                except CannotMergeError as problem:
                    problems[surface.material] = problem
            if not problems:
                return [self._members[surface] for surface in surfaces]
            self.leave_out(problems.items())

    def _member(self, surface: Surface) -> Member:
        if surface.look.unbaked and surface not in self._bakes:
            self._bakes[surface] = Bake(surface, self._settings.bake_density, self._settings.single_material)
        member = member_of(surface, self._bakes.get(surface), self._target.rounds_alpha)
        self._check(member)
        return member

    def _check(self, member: Member) -> None:
        if not self._settings.single_material:
            check_slide(member)

    def _families(self) -> tuple[list[Family], list[tuple[Material, str]]]:
        members = self._ready_members()
        if not self._settings.single_material or not members:
            return families_of(members), []
        if len({member.look.shell for member in members}) > 1:
            odd = {
                m.surface.material
                for m in members
                if len(m.look.shell) != 2 or m.look.shell[1].kind != "BsdfPrincipled"
            }
            self.leave_out(
                (m, CannotMergeError("Its shader differs from the others", ""))
                for m in odd or {m.surface.material for m in members}
            )
            return self._families()
        members, changes = approximate.with_one_set_of_traits(members)
        if len(families := families_of(members, may_overwrite_uvs=True)) > 1:
            changes += [
                (m.surface.material, "Its textures on a second UV map are gone") for m in members if len(m.textured) > 1
            ]
            families = families_of(
                [approximate.on_one_uv_map(m) if m.textured else m for m in members], may_overwrite_uvs=True
            )
        return families, changes

    def _is_only_material(self) -> bool:
        return len({surface.material for surface in self._finder.surfaces} | self._finder.problems.keys()) == 1

    def _is_alone(self, chart: Chart) -> bool:
        return len({member.surface.material for member in chart.family.members}) == 1 and not self._is_only_material()

    def _gains_nothing(self, family: Family) -> bool:
        if self._settings.single_material or len({member.surface.material for member in family.members}) > 1:
            return False
        is_baked = any(member.bake for member in family.members)
        return not family.set_of or (is_baked and not self._is_only_material())

    def _maps(
        self, charts: list[Chart], families: list[Family]
    ) -> tuple[dict[Family, FamilyMaps], dict[Chart, CannotMergeError]]:
        charts_by_family: dict[Family, list[Chart]] = {family: [] for family in families}
        for chart in charts:
            charts_by_family[chart.family].append(chart)
        maps = {}
        problems: dict[Chart, CannotMergeError] = {}
        for family, own in charts_by_family.items():
            try:
                maps[family] = maps_of(family, own, self._target)
            except UnreadableImageError as problem:
                uses = [
                    c
                    for c in own
                    if any(s.picture.name == problem.path for t in c.inputs.values() for s in samplers_of(t))
                ]
                problems |= dict.fromkeys(uses or own, problem)
                continue
            if len(maps[family].specs) > _MAX_MAPS:
                too_many = CannotMergeError(
                    f"Merged, its shader would need over {_MAX_MAPS} images", "Merge fewer at a time"
                )
                problems |= dict.fromkeys(own, too_many)
        return maps, problems


def check_slide(member: Member) -> None:
    """Subdivision smooths UVs across material borders. In an atlas those borders become seams, where it does not."""
    for mesh, selection in member.surface.patches:
        if mesh.slide and not isinstance(selection.faces, slice):
            for layer, (frame, to_tile, _) in member.textured.items():
                texels = (
                    mesh.slide(layer, selection.faces) * max(frame.size) * max(map(abs, to_tile[:2] + to_tile[3:5]))
                )
                if texels > _VISIBLE_SLIDE_PX:
                    raise CannotMergeError(
                        f'Subdividing "{mesh.name}" would slide its texture by {texels:.0f} texels at material borders',
                        "Apply the modifier, or set its UV Smooth to None",
                    )


def _check_memory(pages: list[AtlasPage], limit_mb: int) -> None:
    sizes = [i.width * i.height * (4 if i.encoding.bits == 8 else 16) for page in pages for i in page.images.values()]
    windows = [placement.window.width * placement.window.height * 4 for page in pages for placement in page.placements]
    needed_mb = (sum(sizes) + max(windows, default=0)) / 2**20
    if needed_mb > limit_mb:
        raise AtlasError(
            f"The atlas would need {needed_mb:,.0f} MB, and memory_limit is {limit_mb:,}. "
            "Raise it, or set max_size with overflow Shrink"
        )
