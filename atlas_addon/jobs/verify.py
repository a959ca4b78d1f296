"""Render before and after, and compare."""

from pathlib import Path
from typing import Any, NamedTuple

from ..core.errors import AtlasError
from ..core.images.comparison import Verdict, compare
from ..core.ndarrays import Floats, Ints
from ..scene.compat import blender
from ..scene.files.models import open_model
from ..scene.mesh.slots import read_slots
from ..scene.read.scope import objects_in_scope
from ..scene.restore.record import Records
from ..scene.restore.take_back import restore_mesh
from ..scene.scratch import Scratch, check_not_edited, object_mode
from ..scene.studio import Studio, View, drawn, views_of
from .progress import Progress, Steps


class Quality(NamedTuple):
    size_px: int = 320
    samples: int = 8
    views: int = 7


class Before(NamedTuple):
    quality: Quality
    views: list[View]
    pictures: list[Floats]
    owners: list[Ints]
    names: list[str]


def render_before(objects: list[Any], quality: Quality, as_restored: bool = False) -> Steps[Before]:
    views, pictures, owners = views_of(objects, quality.views), [], []
    with Scratch() as scratch:
        studio, records = Studio(objects, scratch, quality.size_px), Records()
        for copy in filter(records.is_merged, studio.copies if as_restored else ()):
            copy.data = scratch.keep(copy.data.copy())
            restore_mesh(copy.data, {read_slots(copy): [copy]}, records, discard_uv_edits=True)
        for picture in studio.pictures(views, quality.samples):
            pictures.append(picture)
            yield Progress(0.4 * len(pictures) / len(views), "Rendering before")
        names, maps = studio.owners(views)
        for owner in maps:
            owners.append(owner)
            yield Progress(0.4 + 0.2 * len(owners) / len(views), "Rendering before")
    return Before(quality, views, pictures, owners, names)


def judge(before: Before, objects: list[Any]) -> Steps[Verdict]:
    pictures = []
    with Scratch() as scratch:
        for picture in Studio(objects, scratch, before.quality.size_px).pictures(before.views, before.quality.samples):
            pictures.append(picture)
            yield Progress(0.6 + 0.4 * len(pictures) / len(before.views), "Rendering after")
    return compare(before.pictures, pictures, before.owners, before.names)


def verify_scene(scope: str) -> Steps[Verdict]:
    """Merged objects against what Restore would bring back."""
    with object_mode(blender.context):
        objects = drawn(objects_in_scope(blender.context, scope))
        check_not_edited(objects)
        if not any(map(Records().is_merged, objects)):
            raise AtlasError(
                "Nothing visible here was merged by Atlas. Select merged objects, or set the scope to Scene"
            )
        before = yield from render_before(objects, Quality(), as_restored=True)
        return (yield from judge(before, objects))


def verify_files(original: Path, merged: Path) -> Steps[Verdict]:
    open_model(original)
    with object_mode(blender.context):
        before = yield from render_before(drawn(blender.context.scene.objects), Quality())
    open_model(merged)
    with object_mode(blender.context):
        return (yield from judge(before, drawn(blender.context.scene.objects)))
