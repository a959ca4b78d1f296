"""Data that exists only while Atlas works, and contexts that put things back."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any, TypeVar

import bpy
from bpy.types import ID, Camera, Light, Mesh, Object, Scene

from ..core.errors import AtlasError
from .blender_types import is_mesh
from .compat import blender

Datablock = TypeVar("Datablock", bound=ID)


class Scratch(AbstractContextManager["Scratch", None]):
    """Removes the datablocks that it was given, all at once: one by one would take quadratic time."""

    def __init__(self) -> None:
        self._datablocks: list[ID] = []

    def __exit__(self, *_: object) -> None:
        self.clear()

    def clear(self) -> None:
        for scene in (own for own in self._datablocks if isinstance(own, Scene) and own.render.use_persistent_data):
            scene.render.use_persistent_data = False  # Else the render's dependency graph outlives its scene.
        if self._datablocks:
            bpy.data.batch_remove(self._datablocks)
            self._datablocks = []

    def keep(self, datablock: Datablock) -> Datablock:
        self._datablocks.append(datablock)
        return datablock

    def scene(self) -> Any:
        return self.keep(bpy.data.scenes.new("Atlas scratch"))

    def object_in(self, scene: Scene, data: Mesh | Light | Camera) -> Any:
        obj = self.keep(bpy.data.objects.new("Atlas scratch", data))
        scene.collection.objects.link(obj)
        return obj


def inside(scene: Scene, **members: object) -> AbstractContextManager[object]:
    """Run operators in another scene than the user's."""
    return blender.context.temp_override(scene=scene, view_layer=scene.view_layers[0], **members)  # type: ignore[no-any-return]


@contextmanager
def object_mode(context: Any) -> Iterator[None]:
    """Mesh data is stale in Edit and Sculpt Mode, and writes to it are lost."""
    view_layer = context.view_layer
    active = view_layer.objects.active
    mode = active.mode if active else "OBJECT"
    if mode == "OBJECT":
        yield
        return
    # Edit Mode takes in whatever is selected, so only those that were in it may be selected on the way back.
    outsiders = [obj for obj in view_layer.objects.selected if obj.mode == "OBJECT"]
    _set_mode(active, "OBJECT")
    try:
        yield
    finally:
        outsiders = [obj for obj in view_layer.objects.selected if obj in outsiders]
        for obj in outsiders:
            obj.select_set(False)
        if view_layer.objects.active:
            _set_mode(view_layer.objects.active, mode)
        for obj in outsiders:
            obj.select_set(True)


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    original = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, original)


def check_not_edited(objects: Iterable[Object]) -> None:
    """`object_mode` reaches only the active object and those that are edited with it."""
    for obj in objects:
        if is_mesh(obj) and (obj.data.is_editmode or obj.use_dynamic_topology_sculpting):
            raise AtlasError(f'"{obj.name}" is being edited, here or in another scene. Switch it to Object Mode')


def _set_mode(obj: Object, mode: str) -> None:
    with blender.context.temp_override(active_object=obj, object=obj):
        blender.ops.object.mode_set(mode=mode)
