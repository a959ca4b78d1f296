"""Join merged meshes, since engines draw each mesh by itself."""

from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from bpy.types import DriverTarget, Key, Mesh, Scene

from ...core.joining.rules import Joining, JoinPart
from ..blender_types import MeshObject
from ..compat import blender
from ..mesh.backups import give_copy
from ..mesh.mesh_arrays import read_attribute, render_layer_name, shape_keys, write_attribute
from ..mesh.slots import read_slots, write_slots
from ..restore.record import Record
from ..scratch import Scratch, inside
from .join_parts import NAMED_UV_MAP


class Join(NamedTuple):
    """An object that has taken in others, and what is left to remove."""

    leader: MeshObject
    old_mesh: Mesh
    absorbed: list[MeshObject]
    absorbed_meshes: set[Mesh]


def join_meshes(joining: Joining, record: Record, undo: ExitStack) -> list[Join]:
    """Each leader gets a new mesh with the others' faces. Call `finish_joins` once nothing can fail any more."""
    if not joining.groups:
        return []
    with Scratch() as scratch:
        scene = scratch.scene()
        scene.frame_current = blender.context.scene.frame_current  # Or evaluating it would pose the rigs anew.
        return [_join(group, record, scene, undo) for group in joining.groups]


def finish_joins(joins: list[Join]) -> None:
    if not joins:
        return
    meshes = {obj.data for join in joins for obj in join.absorbed}
    meshes |= {mesh for join in joins for mesh in (join.old_mesh, *join.absorbed_meshes)}
    blender.data.batch_remove([obj for join in joins for obj in join.absorbed])
    heirs = [(join.leader.data, join.old_mesh, join.old_mesh.name) for join in joins if not join.old_mesh.users]
    for mesh, old, _ in heirs:
        for driver_target in _targets_of(old.shape_keys):
            driver_target.id = mesh.shape_keys
    blender.data.batch_remove([mesh for mesh in meshes if not mesh.users])
    for mesh, _, name in heirs:
        mesh.name = name


def _targets_of(keys: Key | None) -> list[DriverTarget]:
    """Driver variables that read these shape keys."""
    users = blender.data.user_map(subset=[keys])[keys] if keys else ()
    curves = (curve for user in users if getattr(user, "animation_data", None) for curve in user.animation_data.drivers)
    return [t for curve in curves for variable in curve.driver.variables for t in variable.targets if t.id == keys]


def _join(group: list[JoinPart], record: Record, scene: Scene, undo: ExitStack) -> Join:
    leader, *others = (part.handle for part in group)
    join = Join(leader, leader.data, others, {obj.data for obj in others})
    undo.callback(write_slots, leader.data, [leader], read_slots(leader), read_attribute(leader.data, "material_index"))
    # A copy that may be changed. Few need one, and removing each searches the whole file.
    own_mesh = cache(lambda obj: give_copy([obj], undo))
    own_mesh(leader)
    layer = _name_render_layers_alike(group, record, own_mesh)
    _fill_in_colors([leader, *others], own_mesh)
    values = {key.name: key.value for obj in (leader, *others) for key in shape_keys(obj.data)}
    # The operator takes the others out of this scene only. They live on in their own, until `finish_joins`.
    for obj in (leader, *others):
        scene.collection.objects.link(obj)
    with inside(scene, active_object=leader, object=leader, selected_editable_objects=[leader, *others]):
        blender.context.view_layer.update()
        blender.ops.object.join()
    scene.collection.objects.unlink(leader)
    for key in shape_keys(leader.data):
        key.value = values.get(key.name, 0)
    if layer:
        leader.data.uv_layers[layer].active_render = True
    return join


def _name_render_layers_alike(
    group: list[JoinPart], record: Record, own_mesh: Callable[[MeshObject], Mesh]
) -> str | None:
    """Joining goes by names."""
    names = [render_layer_name(part.handle.data) for part in group]
    shared: Any = next(filter(None, [*(part.traits.get(NAMED_UV_MAP) for part in group), *names]), None)
    for part, name in zip(group, names):
        if name and name != shared:
            mesh = own_mesh(part.handle)
            mesh.uv_layers[name].name = shared
            record.note_renamed_layer(mesh, name, shared)
    return shared  # type: ignore[no-any-return]


def _fill_in_colors(objects: list[MeshObject], own_mesh: Callable[[MeshObject], Mesh]) -> None:
    """Engines tint by vertex color, and take a mesh without any as white. Joining would make it black."""
    colors = [obj.data.color_attributes for obj in objects]
    kinds = {own.name: (own.data_type, own.domain) for attributes in colors for own in attributes}
    main = next((attributes.default_color_name for attributes in colors if attributes), "")
    for obj in objects:
        if missing := [name for name in kinds if name not in obj.data.attributes]:
            mesh = own_mesh(obj)
            for name in missing:
                count = len(mesh.vertices if kinds[name][1] == "POINT" else mesh.loops)
                write_attribute(mesh, name, np.ones((count, 4), np.float32), *kinds[name])
            mesh.color_attributes.default_color_name = mesh.color_attributes.active_color_name = main
