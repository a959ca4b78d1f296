"""The first passes of every plan: prepare the materials, and group those that could be one."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache
from typing import Any, NamedTuple

from ..conversion.choice import Conversions
from ..errors import CannotMergeError
from ..images.pictures import Picture
from ..passes import Failure, Outcome, Rejections, Result, Treatment, Use, for_each
from ..resolution.detail import Detail
from ..settings import MergeSettings
from ..shading.terms import samplers_of
from ..shading.twins import Twins
from ..snapshot import Change, LeftOut, Material, SceneSnapshot
from ..target import Target
from . import approximate
from .bakes import Bake
from .draw_order import review_draw_order
from .groups import MergeGroup, merge_groups_of
from .prepared import PreparedMaterial, check_slide, prepare
from .surfaces import Surface, SurfaceFinder, patches_by_material
from .treatments import APPROXIMATIONS, Trial, conversion_of, trial_of


class Request:
    """What is to be planned. It remembers what the passes work out, so that another attempt costs little.

    `check` raises CannotMergeError for a material that the job cannot take.
    """

    def __init__(
        self,
        snapshot: SceneSnapshot,
        settings: MergeSettings,
        target: Target,
        check: Callable[[PreparedMaterial], None] = check_slide,
    ) -> None:
        self.snapshot, self.settings, self.target = snapshot, target.applied_to(settings), target
        self.given_settings = settings  # Without what the target fills in.
        self.conversions = Conversions(snapshot, target)
        self.patches = patches_by_material(snapshot.meshes)
        drawn = (material for (material, is_pinned), own in self.patches.items() if own and not is_pinned)
        self.has_one_material = sum(settings.of_material(material.name).include for material in drawn) == 1
        self.images_of = cache(lambda material: material.images())
        self.details: dict[object, Detail] = {}  # What `measure_detail` has found.
        self._check, self._twins = check, Twins()
        self._results: dict[Hashable, Any] = {}
        self._finders: dict[Trial, SurfaceFinder] = {}
        self._bakes: dict[Surface, Bake] = {}
        self._prepared: dict[tuple[Surface, object], PreparedMaterial] = {}

    def remembered(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """`key` starts with a word for the work, and holds all that its result depends on."""
        if key not in self._results:
            self._results[key] = work()
        result: Result = self._results[key]
        return result

    def found(self, trial: Trial) -> SurfaceFinder:
        if trial not in self._finders:
            is_pinned = trial.use.treatment is Treatment.PINNED
            finder = SurfaceFinder(trial.use, "ALL" if is_pinned else self.settings.atlas_per, self._twins)
            if patches := self.patches[trial.use.material, is_pinned]:
                finder.add(conversion_of(trial, self.conversions).graph, patches)
            self._finders[trial] = finder
        return self._finders[trial]

    def prepared(self, trial: Trial) -> list[PreparedMaterial]:
        return [self._prepare(surface, trial) for surface in self.found(trial).surfaces]

    def _prepare(self, surface: Surface, trial: Trial) -> PreparedMaterial:
        treatment = trial.use.treatment
        is_forced = treatment is Treatment.MERGED and self.settings.single_material
        if surface.split.unbaked and surface not in self._bakes:
            self._bakes[surface] = Bake(surface, self.settings.bake_density, is_forced or trial.fallbacks > 0)
        bake = self._bakes.get(surface)
        key = surface, bake and (bake.error, bake.is_done)
        if key not in self._prepared:
            member = prepare(surface, bake, self.target, is_forced)
            if treatment is Treatment.MERGED and not is_forced:
                self._check(member)
            if treatment is Treatment.PINNED and (surface.tile or member.own_uvs is not None):
                raise CannotMergeError("It needs new UVs", "")
            self._prepared[key] = member
        return self._prepared[key]


class PreparedScene(NamedTuple):
    """Every material that takes part, and why the others do not."""

    members: list[PreparedMaterial]
    problems: dict[Material, CannotMergeError]  # Of those that cannot merge. Some of them are converted.
    converted: dict[Use, tuple[str, ...]]  # With what each conversion loses.
    left_out: list[LeftOut]
    changes: list[Change]


def prepare_materials(request: Request, known: Rejections) -> Outcome[PreparedScene]:
    """Split each material into its shell and inputs, settle its alpha, and give its textures a grid."""
    snapshot, settings, conversions = request.snapshot, request.settings, request.conversions
    failures: dict[Use, list[Failure]] = {}
    for failure in known.failures:
        failures.setdefault(failure.use, []).append(failure)
    trials = filter(None, (trial_of(*key, failures, known.alone, settings, conversions) for key in request.patches))
    prepared, rejections = for_each(trials, request.prepared, lambda trial: [trial.use])
    merged = {trial.use: trial for trial in prepared if trial.use.treatment is Treatment.MERGED}
    problems = {
        use.material: own[0].problem
        for use, own in failures.items()
        if use.treatment is Treatment.MERGED and use not in merged
    }
    scene = PreparedScene(
        members=[member for own in prepared.values() for member in own],
        problems=problems,
        converted={trial.use: conversion_of(trial, conversions).lost for trial in prepared if trial.use not in merged},
        left_out=[
            *(LeftOut.of("MATERIAL", material.name, problem) for material, problem in problems.items()),
            *(LeftOut.of("OBJECT", mesh.name, mesh.problem) for mesh in snapshot.meshes if mesh.problem),
            *(faces for trial in merged.values() for faces in request.found(trial).faces_left_out),
            *snapshot.left_out,
        ],
        changes=[
            Change(use.material, f"{failure.problem.reason}, so it became {result}")
            for use in merged
            for failure, result in zip(failures.get(use, ()), APPROXIMATIONS)
        ],
    )
    return Outcome(scene, rejections)


def group_materials(
    members: list[PreparedMaterial], request: Request, known: Rejections
) -> Outcome[tuple[list[MergeGroup], list[Change]]]:
    """The largest groups that could each be one material, and what their members give up for that."""
    merging = [member for member in members if member.use.treatment is Treatment.MERGED]
    converted = [merge_groups_of([member])[0] for member in members if member.use.treatment is not Treatment.MERGED]
    if not request.settings.single_material or not merging:
        # A later parting divides the earlier ones.
        kinds: dict[Material, Hashable] = {
            m: tuple(m in one for one in known.apart) for own in known.apart for m in own
        }
        kinds |= {material: material for material in known.alone}
        groups = merge_groups_of(merging, kinds=kinds)
        return Outcome((groups + converted, []), review_draw_order(groups).unless_in(known))
    if odd := approximate.with_other_shaders(merging):
        problem = CannotMergeError("Its shader differs from the others", "")
        return Outcome(([], []), Rejections.of({member.use: problem for member in odd}))
    groups, changes = approximate.as_one_group(merging)
    return Outcome((groups + converted, changes))


def reject_users(groups: Iterable[MergeGroup], problems: Mapping[Picture, CannotMergeError]) -> Rejections:
    """For pictures that turned out to be unreadable."""
    by_name = {picture.name: problem for picture, problem in problems.items()}  # Variants of a picture share it.
    return Rejections.of(
        {
            member.use: by_name[sampler.picture.name]
            for group in groups
            for member in group.members
            for terms in member.split.inputs.values()
            for sampler in samplers_of(terms)
            if sampler.picture.name in by_name
        }
    )
