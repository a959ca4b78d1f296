"""The steps that merging, analyzing and rebuilding share: from objects to a plan, and from a plan to images."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..core.atlas.placement import PageImage
from ..core.atlas.plan import Plan
from ..core.errors import AtlasError, CannotMergeError
from ..core.images.color import without_alpha
from ..core.materials.bakes import Bake
from ..core.materials.roster import Lineup, Roster
from ..core.paint.page import Blit, paint_blits
from ..core.settings import MergeSettings
from ..core.snapshot import SceneSnapshot
from ..formats.png import write_png
from ..scene.compat import blender
from ..scene.images.library import ImageLibrary
from ..scene.read.scope import objects_in_scope
from ..scene.read.snapshot import take_snapshot
from ..scene.scratch import Scratch, object_mode
from .progress import Progress, Steps, within

Planned = TypeVar("Planned", bound=Plan | Lineup)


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
    known = {material.name for material in blender.data.materials} if settings.materials else set()
    if unknown := [name for name in settings.materials if name not in known]:
        snapshot.notes.append(f'There is no material named "{unknown[0]}", so its settings had no effect')
    yield Progress(0.05, "Planning")
    return snapshot


def with_bakes_done(make: Callable[[Roster], Planned], roster: Roster, space: Workspace) -> Steps[Planned]:
    """A bake can turn out see-through, or too fine to keep, so the plan is made again after baking."""
    while True:
        with space.library.cache.keeping_all():
            plan = make(roster)
        members = (member for group in plan.groups for member in group.members)
        if not (pending := [member.bake for member in members if member.bake and not member.bake.is_done]):
            return plan
        if isinstance(plan, Plan):  # Baking can take minutes, and cures nothing.
            check_strict(plan)
        yield from _bake(pending, roster)


def _bake(pending: list[Bake], roster: Roster) -> Steps[None]:
    from ..scene.bake import cycles as bake  # Most merges bake nothing.

    problems: dict[Bake, CannotMergeError] = {}
    for one in pending:
        roster.bake_changed(one)
        with _noting(one, problems):
            bake.check_bakeable(one)
    while unprobed := [one for one in pending if one.error is None and one not in problems]:
        yield Progress(0.05, "Probing patterns")
        for one, results in bake.run_probes(unprobed).items():
            with _noting(one, problems):
                one.note_probes(results)
    # Whatever is left out now may leave others with nothing to merge with, so plan again before the real work.
    if not problems:
        yield from within(bake.run_bakes(pending), 0.05, 0.15, "Baking")
    roster.leave_out({one.surface.material: problem for one, problem in problems.items()}, is_of_bake=True)


@contextmanager
def _noting(one: Bake, problems: dict[Bake, CannotMergeError]) -> Iterator[None]:
    try:
        yield
    except CannotMergeError as problem:
        problems[one] = problem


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


def write_images(jobs: Iterable[tuple[PageImage, list[Blit], Path]], total_texels: int) -> Steps[None]:
    """One image at a time, so that memory follows the largest page and not their number."""
    start = 0.15
    for image, blits, path in jobs:
        share = 0.8 * image.width * image.height / total_texels
        canvas = np.empty(
            (image.height, image.width, image.channels), np.uint8 if image.encoding.bits == 8 else np.uint16
        )
        painting = paint_blits(blits, image.encoding, image.reduction, canvas)
        yield from within(painting, start, start + 0.7 * share, f"Painting {image.name}")
        if image.encoding.is_srgb and image.channels == 4 and canvas[..., 3].min() == 2**image.encoding.bits - 1:
            canvas = without_alpha(canvas)
        write_png(path, canvas)
        start += share
        yield Progress(start, f"Painting {image.name}")
