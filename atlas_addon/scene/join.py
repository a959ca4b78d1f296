"""Join merged meshes, since some platforms count material slots per mesh."""

from contextlib import ExitStack
from operator import attrgetter
from typing import Any, NamedTuple

from .avatars import is_outline_modifier
from .compat import blender
from .cuts import note_rest_positions
from .mesh_arrays import read_attribute, render_layer_name
from .node_types import nodes_within
from .record import Record
from .scope import first_collections
from .scratch import Scratch, inside
from .slots import read_slots, write_slots

_OBJECT_BOUND_NODES = ("OBJECT_INFO", "VECT_TRANSFORM", "TEX_COORD")
_VISIBILITY = attrgetter(
    "hide_render", "is_holdout", "is_shadow_catcher", "visible_camera", "visible_diffuse", "visible_glossy",
    "visible_shadow", "visible_transmission", "visible_volume_scatter",
)  # fmt: skip


class Join(NamedTuple):
    leader: Any
    old_mesh: Any
    absorbed: list[Any]
    draw_calls_saved: int


def join_meshes(objects: list[Any], record: Record, scratch: Scratch, undo: ExitStack) -> list[Join]:
    """Each leader gets a new mesh with the others' faces. Call `finish_joins` once nothing can fail any more."""
    users = blender.data.user_map(subset=objects)
    groups: dict[tuple[Any, ...], list[Any]] = {}
    scenes, collections = {scene: set(scene.objects) for scene in blender.data.scenes}, first_collections()
    for obj in objects:
        if (kind := _kind_of(obj)) is not None:
            home = tuple(scene for scene, own in scenes.items() if obj in own) or collections.get(obj)
            groups.setdefault((*kind, home), []).append(obj)
    joins = []
    for group in groups.values():
        # An object that something refers to must live on, so it can only be the one that the others join.
        anchored = [obj for obj in group if _is_referred_to(obj, users[obj])]
        leader = (anchored or group)[0]
        layer = render_layer_name(leader.data)
        others = [obj for obj in group if obj != leader and obj not in anchored and _fits(obj.data, layer, leader.data)]
        if others:
            old_mesh, slots = leader.data, sum(len(obj.material_slots) for obj in (leader, *others))
            _join(leader, others, layer, record, scratch, undo)
            joins.append(Join(leader, old_mesh, others, slots - len(leader.material_slots)))
    return joins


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


def _is_animated(datablock: Any) -> bool:
    animation = datablock and datablock.animation_data
    return bool(animation and (animation.action or animation.drivers or animation.nla_tracks))


def _kind_of(obj: Any) -> tuple[Any, ...] | None:
    """Equal for objects that always move together. None for those whose look or motion is their own."""
    modifiers = [modifier for modifier in obj.modifiers if not is_outline_modifier(modifier)]
    if any(modifier.type != "ARMATURE" for modifier in modifiers) or obj.constraints or _is_animated(obj):
        return None
    trees = [slot.material.node_tree for slot in obj.material_slots if slot.material]
    if any(map(_follows_object, nodes_within(trees, _is_users_own))):
        return None
    carrier = obj
    while carrier.parent and carrier.parent_type == "OBJECT" and not _moves(carrier.parent):
        carrier = carrier.parent
    rig = tuple(modifier.object for modifier in modifiers)
    return rig, carrier.parent, carrier.parent_bone, _VISIBILITY(obj), obj.visible_get(), obj.matrix_world.is_negative


def _moves(obj: Any) -> bool:
    return bool(obj.type == "ARMATURE" or obj.constraints or _is_animated(obj))


def _is_users_own(group_node: Any) -> bool:
    return not group_node.name.startswith(("Mtoon1", "mmd_"))


def _follows_object(node: Any) -> bool:
    if node.type in _OBJECT_BOUND_NODES:
        return any(output.is_linked and output.name != "UV" for output in node.outputs)
    if node.type == "ATTRIBUTE":
        return node.attribute_type in ("OBJECT", "INSTANCER")
    # Without a link, a procedural texture uses Generated coordinates.
    return node.type.startswith("TEX_") and node.type != "TEX_IMAGE" and not any(s.is_linked for s in node.inputs[:1])


def _is_referred_to(obj: Any, users: set[Any]) -> bool:
    return _is_animated(obj.data.shape_keys) or any(user.id_type not in ("COLLECTION", "SCENE") for user in users)


def _fits(mesh: Any, layer: str | None, leader: Any) -> bool:
    """Its render UV map has to take the leader's name, since joining goes by names."""
    own = render_layer_name(mesh)
    return len({*mesh.uv_layers.keys(), *leader.uv_layers.keys()}) <= 8 and (
        own == layer or bool(layer and layer not in mesh.uv_layers)
    )


def _join(leader: Any, others: list[Any], layer: str | None, record: Record, scratch: Scratch, undo: ExitStack) -> None:
    undo.callback(blender.data.meshes.remove, joined := leader.data.copy())
    undo.callback(write_slots, leader.data, [leader], read_slots(leader), read_attribute(leader.data, "material_index"))
    undo.callback(setattr, leader, "data", leader.data)
    leader.data = joined
    scene, copies = scratch.scene(), []
    # Without this second user, joining would delete each copy by itself, and search the whole file each time.
    keeper = scratch.keep(blender.data.collections.new("Atlas scratch"))
    values: dict[str, float] = {}
    for obj in others:
        copies.append(copy := scratch.keep(obj.copy()))
        copy.data = scratch.keep(obj.data.copy())
        keeper.objects.link(copy)
        scene.collection.objects.link(copy)
        if layer and (own := render_layer_name(copy.data)) not in (layer, None):
            copy.data.uv_layers[own].name = layer
            record.note_renamed_layer(copy.data, own, layer)
        values |= {block.name: block.value for block in obj.data.shape_keys.key_blocks} if obj.data.shape_keys else {}
    had = set(leader.data.shape_keys.key_blocks.keys()) if leader.data.shape_keys else set()
    scene.collection.objects.link(leader)
    with inside(scene, active_object=leader, object=leader, selected_editable_objects=[leader, *copies]):
        blender.context.view_layer.update()
        blender.ops.object.join()
    scene.collection.objects.unlink(leader)
    for name in values.keys() - had:
        leader.data.shape_keys.key_blocks[name].value = values[name]
    note_rest_positions(leader.data)
