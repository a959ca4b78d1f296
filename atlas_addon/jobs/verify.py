"""Render before and after, and compare."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.errors import AtlasError
from ..core.images.comparison import Shot, Vantage, Verdict, compare
from ..core.ndarrays import Floats, Ints
from ..scene.compat import blender
from ..scene.files.models import open_model
from ..scene.mesh.slots import read_slots
from ..scene.read.scope import objects_in_scope
from ..scene.rendering.probe import can_use_eevee
from ..scene.rendering.studio import Drawable, Studio, drawn
from ..scene.rendering.views import FAR_SIDES, SIDES, Bounds, Spot, View, bounds_of, close_up, grazing_view, whole_view
from ..scene.restore.record import Records
from ..scene.restore.take_back import restore_mesh
from ..scene.scratch import Scratch, check_not_edited, object_mode
from .progress import Progress, Steps

_SEEN_CLOSE = 1 / 8  # A material that fills this much of another's close-up needs none of its own.


class Quality(NamedTuple):
    size_px: int = 384
    samples: int = 4  # For Cycles.
    views: int = len(SIDES)  # At screen size.
    far_views: int = len(FAR_SIDES)  # Only with EEVEE, as Cycles has no mips.
    grazing_views: int = 2
    close_ups: int = 96  # Every render prepares every material, so without a limit the time would be quadratic.
    is_eevee: bool = False


class Before(NamedTuple):
    quality: Quality
    views: list[View]
    pictures: list[Floats]
    owners: list[Ints]
    names: list[str]


def render_before(objects: list[Drawable], quality: Quality, as_restored: bool = False) -> Steps[Before]:
    bounds, records = bounds_of(objects), Records()
    with Scratch() as scratch:

        def restore(copy: Drawable) -> None:
            if as_restored and records.is_merged(copy):
                copy.data = scratch.keep(copy.data.copy())
                restore_mesh(copy.data, {read_slots(copy): [copy]}, records, discard_uv_edits=True)

        studio = Studio(objects, scratch, restore)
        views, owners = yield from _choose_views(studio, bounds, quality)
        pictures = yield from _pictures(studio, views, quality, 0.1, "Rendering before")
        return Before(quality, views, pictures, owners, [material.name for material in studio.materials])


def _wide_views(bounds: Bounds, spots: list[Spot], quality: Quality) -> list[View]:
    size, far_sides = quality.size_px, FAR_SIDES[: quality.far_views * quality.is_eevee]
    views = [whole_view(bounds, side, Vantage.SCREEN, size) for side in SIDES[: quality.views]]
    views += [whole_view(bounds, side, Vantage.FAR, size // 4) for side in far_sides]
    views += [grazing_view(bounds, spot, size) for spot in spots[: quality.grazing_views]]
    return views


def _choose_views(studio: Studio, bounds: Bounds, quality: Quality) -> Steps[tuple[list[View], list[Ints]]]:
    """With the material that each pixel shows. Close-ups go first to the materials that the other views show least."""
    spots = studio.spots() if quality.grazing_views or quality.close_ups else {}
    views, owners, count = _wide_views(bounds, list(spots.values()), quality), [], len(studio.materials)
    for view in views:
        owners.append(studio.owners(view))
        yield Progress(0.05 * len(owners) / len(views), "Choosing views")
    seen, seen_close, limit = (
        _shares(np.concatenate(owners, None), count),
        np.zeros(count),
        quality.close_ups + len(views),
    )
    for done, number in enumerate(sorted(spots, key=lambda number: seen[number]), 1):
        if len(views) < limit and seen_close[number] < _SEEN_CLOSE:
            views.append(close_up(bounds, spots[number], quality.size_px // 2))
            owners.append(studio.owners(views[-1]))
            seen_close += _shares(owners[-1], count)
            yield Progress(0.05 + 0.05 * done / len(spots), "Choosing views")
    return views, owners


def _shares(owners: Ints, count: int) -> Floats:
    return np.bincount(owners.ravel().clip(0, count + 1), minlength=count + 1)[1 : count + 1] / owners.size


def _pictures(studio: Studio, views: list[View], quality: Quality, start: float, label: str) -> Steps[list[Floats]]:
    pictures = []
    for view in views:
        pictures.append(studio.picture(view, quality.is_eevee, quality.samples))
        yield Progress(start + 0.45 * len(pictures) / len(views), label)
    return pictures


def judge(before: Before, objects: list[Drawable]) -> Steps[Verdict]:
    with Scratch() as scratch:
        pictures = yield from _pictures(Studio(objects, scratch), before.views, before.quality, 0.55, "Rendering after")
    shots = list(map(Shot, [view.vantage for view in before.views], before.pictures, pictures, before.owners))
    return compare(shots, before.names, before.quality.is_eevee)


def _best_quality() -> Steps[Quality]:
    return Quality(is_eevee=(yield from can_use_eevee(Progress(0, "Looking for a GPU"))))


def verify_scene(scope: str) -> Steps[Verdict]:
    """Merged objects against what Restore would bring back."""
    with object_mode(blender.context):
        objects = drawn(objects_in_scope(blender.context, scope))
        check_not_edited(objects)
        if not any(map(Records().is_merged, objects)):
            raise AtlasError(
                "Nothing visible here was merged by Atlas. Select merged objects, or set the scope to Scene"
            )
        before = yield from render_before(objects, (yield from _best_quality()), as_restored=True)
        return (yield from judge(before, objects))


def verify_files(original: Path, merged: Path) -> Steps[Verdict]:
    open_model(original)
    with object_mode(blender.context):
        before = yield from render_before(drawn(blender.context.scene.objects), (yield from _best_quality()))
    open_model(merged)
    with object_mode(blender.context):
        return (yield from judge(before, drawn(blender.context.scene.objects)))
