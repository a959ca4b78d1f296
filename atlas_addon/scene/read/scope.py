"""Find the objects that a job works on."""

from pathlib import Path
from typing import Any

from bpy.types import Object

from ...core.errors import AtlasError
from ..blender_types import MeshObject
from ..compat import blender
from ..restore.record import Records
from ..scratch import check_not_edited

_NOTHING_IN = {
    "SELECTED": "No mesh is selected. Select the objects to work on, or set the scope to Scene",
    "COLLECTION": "The active collection has no mesh. Choose another collection, or set the scope to Scene",
    "SCENE": "The scene has no mesh. Open or import a model first",
}


def objects_in_scope(context: Any, scope: str) -> list[Object]:
    layer = context.view_layer
    whole = context.scene.objects if scope == "SCENE" else layer.active_layer_collection.collection.all_objects
    found = with_instanced(list(layer.objects.selected if scope == "SELECTED" else whole))
    if not any(obj.type == "MESH" for obj in found):
        raise AtlasError(_NOTHING_IN[scope])
    return sorted(found, key=lambda obj: obj.name_full)


def with_instanced(objects: list[Object]) -> list[Object]:
    """These objects, and those in the collections that they instance."""
    found, seen, opened = list(objects), set(objects), set()
    for obj in found:
        if obj.instance_type == "COLLECTION" and (collection := obj.instance_collection) and collection not in opened:
            opened.add(collection)
            found += [inner for inner in collection.all_objects if inner not in seen]
            seen.update(collection.all_objects)
    return found


def merged_in_scope(scope: str, records: Records) -> list[MeshObject]:
    objects = objects_in_scope(blender.context, scope)
    check_not_edited(objects)
    if not (found := [obj for obj in objects if records.is_merged(obj) and is_editable(obj)]):
        raise AtlasError("Nothing here was merged by Atlas. Select merged objects, or set the scope to Scene")
    return found


def first_collections() -> dict[Object, str]:
    """The name of each object's first collection. Asking one object searches all collections."""
    collections = [*blender.data.collections, *(scene.collection for scene in blender.data.scenes)]
    return {obj: collection.name_full for collection in reversed(collections) for obj in collection.objects}


def model_name(objects: list[Object]) -> str:
    return Path(blender.data.filepath).stem or (objects[0].name if len(objects) == 1 else "Atlas")


def meters_per_unit() -> float:
    units = blender.context.scene.unit_settings
    return 1.0 if units.system == "NONE" else float(units.scale_length)


def is_editable(obj: MeshObject) -> bool:
    """Python may write to linked data, but the change is never saved."""
    return not any(datablock.library or datablock.override_library for datablock in (obj, obj.data))
