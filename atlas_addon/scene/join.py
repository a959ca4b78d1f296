"""Join merged meshes, since engines draw each mesh by itself."""

from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from ..core.joining import Joining, Part
from .compat import blender
from .join_parts import NAMED_UV_MAP
from .mesh_arrays import read_attribute, render_layer_name, write_attribute
from .record import Record
from .scratch import Scratch, inside
from .slots import read_slots, write_slots


class Join(NamedTuple):
    leader: Any
    old_mesh: Any
    absorbed: list[Any]


class _Bench(NamedTuple):
    scratch: Scratch
    scene: Any
    keeper: Any


def join_meshes(joining: Joining, record: Record, undo: ExitStack) -> list[Join]:
    """Each leader gets a new mesh with the others' faces. Call `finish_joins` once nothing can fail any more."""
    if not joining.groups:
        return []
    # The copies go before the originals do: while they are there, removing each object takes far longer.
    with Scratch() as scratch:
        # Without this second user, joining would delete each copy by itself, and search the whole file each time.
        keeper = scratch.keep(blender.data.collections.new("Atlas scratch"))
        bench = _Bench(scratch, scratch.scene(), keeper)
        return [_join(group, record, bench, undo) for group in joining.groups]


def finish_joins(joins: list[Join]) -> None:
    if not joins:
        return
    meshes = {obj.data for join in joins for obj in join.absorbed} | {join.old_mesh for join in joins}
    blender.data.batch_remove([obj for join in joins for obj in join.absorbed])
    heirs = [(join.leader.data, join.old_mesh, join.old_mesh.name) for join in joins if not join.old_mesh.users]
    for mesh, old, _ in heirs:
        for driver_target in _targets_of(old.shape_keys):
            driver_target.id = mesh.shape_keys
    blender.data.batch_remove([mesh for mesh in meshes if not mesh.users])
    for mesh, _, name in heirs:
        mesh.name = name


def _targets_of(shape_keys: Any) -> list[Any]:
    """Driver variables that read these shape keys."""
    users = blender.data.user_map(subset=[shape_keys])[shape_keys] if shape_keys else ()
    drivers = (
        curve.driver for user in users if getattr(user, "animation_data", None) for curve in user.animation_data.drivers
    )
    return [t for driver in drivers for variable in driver.variables for t in variable.targets if t.id == shape_keys]


def _join(group: list[Part], record: Record, bench: _Bench, undo: ExitStack) -> Join:
    leader, *others = (part.handle for part in group)
    join = Join(leader, leader.data, others)
    undo.callback(blender.data.meshes.remove, joined := leader.data.copy())
    undo.callback(write_slots, leader.data, [leader], read_slots(leader), read_attribute(leader.data, "material_index"))
    undo.callback(setattr, leader, "data", leader.data)
    leader.data = joined
    (scratch, scene, keeper), copies = bench, []
    for obj in others:
        copies.append(copy := scratch.keep(obj.copy()))
        copy.data = scratch.keep(obj.data.copy())
        keeper.objects.link(copy)
        scene.collection.objects.link(copy)
    meshes = [joined, *(copy.data for copy in copies)]
    layer = _name_render_layers_alike(group, meshes, record)
    _fill_in_colors(meshes)
    values = {key.name: key.value for mesh in meshes if mesh.shape_keys for key in mesh.shape_keys.key_blocks}
    scene.collection.objects.link(leader)
    with inside(scene, active_object=leader, object=leader, selected_editable_objects=[leader, *copies]):
        blender.context.view_layer.update()
        blender.ops.object.join()
    scene.collection.objects.unlink(leader)
    for key in joined.shape_keys.key_blocks if joined.shape_keys else ():
        key.value = values.get(key.name, 0)
    if layer:
        joined.uv_layers[layer].active_render = True
    return join


def _name_render_layers_alike(group: list[Part], meshes: list[Any], record: Record) -> str | None:
    """Joining goes by names."""
    names = [render_layer_name(mesh) for mesh in meshes]
    shared: Any = next(filter(None, [*(part.traits.get(NAMED_UV_MAP) for part in group), *names]), None)
    for mesh, name in zip(meshes, names):
        if name and name != shared:
            mesh.uv_layers[name].name = shared
            record.note_renamed_layer(mesh, name, shared)
    return shared  # type: ignore[no-any-return]


def _fill_in_colors(meshes: list[Any]) -> None:
    """Engines tint by vertex color, and take a mesh without any as white. Joining would make it black."""
    kinds = {own.name: (own.data_type, own.domain) for mesh in meshes for own in mesh.color_attributes}
    main = next((mesh.color_attributes.default_color_name for mesh in meshes if mesh.color_attributes), "")
    for mesh in meshes:
        for name in [name for name in kinds if name not in mesh.attributes]:
            count = len(mesh.vertices if kinds[name][1] == "POINT" else mesh.loops)
            write_attribute(mesh, name, np.ones((count, 4), np.float32), *kinds[name])
    if main and meshes[0].color_attributes.default_color_name != main:
        meshes[0].color_attributes.default_color_name = meshes[0].color_attributes.active_color_name = main
