"""The steps that merging, analyzing and rebuilding share: from objects to a plan."""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, TypeVar

from ..core.atlas.plan import Plan, plan_atlas
from ..core.errors import AtlasError
from ..core.materials.bakes import Bake
from ..core.materials.groups import MergeGroup
from ..core.materials.preparing import Request
from ..core.passes import Outcome, Passes, Rejections, for_each, until_accepted
from ..core.settings import MergeSettings
from ..core.snapshot import SceneSnapshot
from ..scene.compat import blender
from ..scene.images.library import ImageLibrary
from ..scene.read.scope import objects_in_scope
from ..scene.read.snapshot import take_snapshot
from ..scene.scratch import Scratch, object_mode
from .progress import Progress, Steps, within

Planned = TypeVar("Planned")
# One attempt at a job. It ends at its first rejections.
Attempt = Generator[Progress | Rejections, None, Planned]


class Workspace(NamedTuple):
    library: ImageLibrary
    scratch: Scratch


@contextmanager
def workspace() -> Iterator[Workspace]:
    with object_mode(blender.context), Scratch() as scratch, ImageLibrary() as library:
        yield Workspace(library, scratch)


def read_scene(settings: MergeSettings, space: Workspace, objects: Collection[Any] = ()) -> Steps[SceneSnapshot]:
    """Without `objects`, those in the settings' scope are read."""
    yield Progress(0, "Reading")
    objects = sorted(objects, key=lambda obj: obj.name_full) or objects_in_scope(blender.context, settings.scope)
    snapshot = take_snapshot(objects, space.library, space.scratch, settings.atlas_per == "COLLECTION")
    note_unknown_names(settings, (material.name for material in blender.data.materials), snapshot)
    yield Progress(0.05, "Planning")
    return snapshot


def note_unknown_names(settings: MergeSettings, names: Iterable[str], snapshot: SceneSnapshot) -> None:
    if settings.materials and (unknown := settings.materials.keys() - set(names)):
        snapshot.notes.append(f'There is no material named "{min(unknown)}", so its settings had no effect')


def planned(passes: Passes[Planned], space: Workspace) -> Passes[Planned]:
    """What planning decodes is kept for painting."""
    with space.library.cache.keeping_all():
        return (yield from passes)


def plan_only(request: Request, space: Workspace) -> Steps[Plan]:
    """Without baking or painting anything."""
    return until_accepted(lambda known: planned(plan_atlas(request, known), space))


def bake_what_is_missing(groups: list[MergeGroup]) -> Attempt[None]:
    """A bake can turn out see-through, or too fine to keep, so one that is done ends the attempt."""
    bakes = (member.bake for group in groups for member in group.members)
    if not (missing := [one for one in bakes if one and not one.is_done]):
        return
    from ..scene.bake import cycles  # Most merges bake nothing.

    def each(bakes: Iterable[Bake], work: Callable[[Bake], None]) -> Outcome[dict[Bake, None]]:
        return for_each(bakes, work, lambda one: [one.surface.use], is_of_bake=True)

    fit, rejections = each(missing, cycles.check_bakeable)
    while unprobed := [one for one in fit if one.error is None]:
        yield Progress(0.05, "Probing patterns")
        results = cycles.run_probes(unprobed)
        fit, failed = each(results, lambda one: one.note_probes(results[one]))  # noqa: B023
        rejections |= failed
    # Whatever is left out now may leave others with nothing to merge with, so plan again before the real work.
    if not rejections:
        yield from within(cycles.run_bakes(missing), 0.05, 0.15, "Baking")
    yield rejections or Rejections(bakes_done=len(missing))


def check_strict(plan: Plan) -> None:
    if plan.settings.strict and plan.left_out:
        first, more = plan.left_out[0], len(plan.left_out) - 1
        others = f" and {more} more" if more else ""
        raise AtlasError(f'Strict is on, and "{first.name}"{others} would be left out: {first.reason}. {first.remedy}')
    if plan.settings.strict and plan.differences:
        (material, own), more = next(iter(plan.differences.items())), len(plan.differences) - 1
        others = f" and {more} more" if more else ""
        raise AtlasError(
            f'Strict is on, and "{material.name}"{others} would differ: {own[0]}. Simplify it, or write a .blend'
        )
