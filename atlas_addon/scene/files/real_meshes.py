"""Make plain meshes of what a model file can only hold as such. Done before the merge, their materials take part."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import bpy
import numpy as np
from bpy.types import ID, Depsgraph, Light, Mesh, Modifier, Object
from mathutils import Matrix

from ...core.errors import AtlasError
from ...core.ndarrays import Floats
from ..blender_types import MeshObject, is_mesh
from ..compat import blender, custom_properties
from ..mesh.mesh_arrays import read_attribute, shape_points, write_attribute
from ..read.modifiers import limits_of
from ..scratch import Scratch, inside
from .takes import Owner, stash, takes_of

# Each becomes an object and a node in the file. Exporters take minutes for this many.
MAX_INSTANCES = 100_000

_CURVE_TYPES = ("CURVE", "FONT", "SURFACE")
_PLACEMENT = ("parent", "parent_type", "parent_bone", "matrix_parent_inverse", "rotation_mode", "matrix_basis")
_KEY_SETTINGS = ("slider_min", "slider_max", "slider_min", "value", "mute", "vertex_group", "interpolation")
# A shape key that pulls welded vertices apart changes their number. A hundredth of it seldom does, and is scaled up.
_KEY_STRENGTHS = (1.0, 0.01)


def make_real(objects: list[Object]) -> list[str]:
    """Returns the objects whose modifiers had to give way to their shape keys."""
    instancers = [obj for obj in objects if _may_instance(obj)]
    real_instancers = _realize_instances(instancers, objects) if instancers else set()
    _convert_curves([obj for obj in objects if obj.type in _CURVE_TYPES and obj not in real_instancers])
    # Other modifiers are left to the exporter, since the merge has less to do on the simpler mesh.
    modified = [obj for obj in objects if is_mesh(obj) and _applied_modifiers(obj)]
    pending = [obj for obj in modified if obj.data.shape_keys or obj in real_instancers or limits_of([obj]).problem]
    unapplied = _apply_modifiers(pending) if pending else []
    for obj in (obj for obj in real_instancers if obj.instance_type in ("VERTS", "FACES")):
        _stop_instancing(obj, objects)
    for obj in (obj for obj in real_instancers if obj.type not in ("MESH", "EMPTY")):
        _replace_with_empty(obj)  # Any surface of its own came as one of the instances.
    return unapplied


@contextmanager
def _evaluating(objects: Iterable[Object]) -> Iterator[Any]:
    """A scene of their own reaches objects that are only in an instanced collection, and evaluates no others."""
    with Scratch() as scratch:
        scene = scratch.scene()
        scene.frame_current = blender.context.scene.frame_current
        for obj in objects:
            scene.collection.objects.link(obj)
        with inside(scene):
            yield blender.context.evaluated_depsgraph_get()


def _applied_modifiers(obj: Object) -> list[Modifier]:
    return [modifier for modifier in obj.modifiers if modifier.type != "ARMATURE" and modifier.show_viewport]


def _may_instance(obj: Object) -> bool:
    kinds = {modifier.type for modifier in _applied_modifiers(obj)}
    return bool(kinds & {"NODES", "PARTICLE_SYSTEM"} or obj.instance_type in ("VERTS", "FACES"))


def _realize_instances(instancers: list[Object], objects: list[Object]) -> set[Object]:
    """Each instance becomes a child, and those of one mesh share it. Returns the objects that had any."""
    meshes: dict[Hashable, Mesh] = {}
    found: list[tuple[Object, str, Mesh | Light, Matrix]] = []
    repeated = [obj for obj in objects if obj.parent and obj.parent.instance_type in ("VERTS", "FACES")]
    parents = set(instancers)
    with _evaluating([*{*instancers, *repeated}]) as depsgraph:
        for instance in depsgraph.object_instances:
            shown = instance.object
            is_drawn = shown.type == "LIGHT" or (shown.type == "MESH" and shown.data.polygons)
            if not (instance.is_instance and is_drawn) or (parent := instance.parent.original) not in parents:
                continue
            if len(found) == MAX_INSTANCES:
                raise AtlasError(
                    f'With those of "{parent.name}" there are more than {MAX_INSTANCES:,} instances. '
                    "Lower their number, or write a .blend"
                )
            data = _shared_mesh(shown, meshes) if shown.type == "MESH" else shown.original.data
            matrix = instance.parent.matrix_world.inverted_safe() @ instance.matrix_world
            found.append((parent, shown.name, data, matrix))
    homes = {parent: (parent.users_collection, parent.select_get()) for parent in {parent for parent, *_ in found}}
    taken = set(blender.data.objects.keys())
    for number, (parent, name, data, matrix) in enumerate(found, 1):
        # The number goes first, so that an engine still reads the end of the name.
        child = blender.data.objects.new(f"{number}_{name}" if name in taken else name, data)
        child.parent, child.matrix_basis = parent, matrix
        for collection in homes[parent][0]:
            collection.objects.link(child)
    blender.context.view_layer.update()
    for obj in blender.context.view_layer.objects:
        if obj.name not in taken and homes[obj.parent][1]:
            obj.select_set(True)
    return set(homes)


def _shared_mesh(shown: MeshObject, meshes: dict[Hashable, Mesh]) -> Mesh:
    materials = tuple(slot.material and slot.material.original for slot in shown.material_slots)
    if (key := (shown.data.as_pointer(), materials)) not in meshes:
        meshes[key] = blender.data.meshes.new_from_object(shown)
        for index, material in enumerate(materials[: len(meshes[key].materials)]):
            meshes[key].materials[index] = material
    return meshes[key]


def _replace_with_empty(obj: Object) -> None:
    """Exporters fail on a curve or a point cloud with nothing in it, and an object cannot change its type."""
    name, obj.name = obj.name, "Atlas replaced"
    empty = blender.data.objects.new(name, None)
    for setting in _PLACEMENT:
        setattr(empty, setting, getattr(obj, setting))
    for key in custom_properties(obj):
        empty[key] = obj[key]
    for constraint in obj.constraints:
        empty.constraints.copy(constraint)
    _copy_takes(obj, empty)
    obj.user_remap(empty)


def _copy_takes(old: Owner, new: Owner) -> None:
    for name, clips in takes_of([old]).items():
        stash(new, name, clips[0].action, clips[0].slot)


def _stop_instancing(obj: Any, originals: list[Object]) -> None:
    """An object that repeats its children on its vertices or faces draws none of them in their own places."""
    for source in (child for child in originals if child.parent == obj):
        for collection in source.users_collection:
            collection.objects.unlink(source)
    obj.instance_type = "NONE"
    if not obj.show_instancer_for_render:
        obj.data = blender.data.meshes.new(obj.data.name)


def _convert_curves(curves: list[Any]) -> None:
    """One that another object follows or is shaped by has to stay a curve. The exporter converts that itself."""
    if not curves:
        return
    users = blender.data.user_map(subset=curves)
    free = [obj for obj in curves if not any(_depends_on(user, obj) for user in users[obj])]
    with _evaluating(free) as depsgraph:
        shown = (own for own in depsgraph.object_instances if own.object.type == "MESH" and own.object.data.polygons)
        drawn = {(own.parent if own.is_instance else own.object).original for own in shown}
    if not drawn:
        return
    for obj in drawn:
        if obj.data.users > 1:  # Converting one user of a curve would convert all, without their modifiers.
            obj.data = obj.data.copy()
    # Only the operator changes an object's type, and it works on what is selected in the window's scene.
    scene, objects = blender.context.scene, blender.context.view_layer.objects
    with Scratch() as scratch:
        scene.collection.children.link(holder := scratch.keep(blender.data.collections.new("Atlas scratch")))
        for obj in drawn:
            holder.objects.link(obj)
        selected = set(objects.selected)
        for obj in selected | drawn:
            obj.hide_set(False)
            obj.select_set(obj in drawn)
        objects.active = next(iter(drawn))
        blender.ops.object.convert(target="MESH")
        for obj in selected | drawn:
            obj.select_set(obj in selected)


def _depends_on(user: ID, obj: Any) -> bool:
    if not isinstance(user, Object):
        return user.id_type not in ("COLLECTION", "SCENE")
    return bool(user.parent != obj or user.modifiers or user.constraints or obj.data.animation_data)


def _apply_modifiers(objects: list[MeshObject]) -> list[str]:
    """All but Armature. They are evaluated on stand-ins, so that objects that read each other see no change."""
    with Scratch() as scratch:
        stand_ins = {obj: _stand_in(obj, scratch) for obj in objects}
        with _evaluating(list(stand_ins.values())) as depsgraph:
            results = {obj: _modified(stand_in, depsgraph) for obj, stand_in in stand_ins.items()}
            keyed = (obj for obj in objects if obj.data.shape_keys)
            offsets = {obj: _modified_offsets(obj, stand_ins[obj], results[obj], depsgraph) for obj in keyed}
    unapplied = [obj for obj, own in offsets.items() if own is None]
    for obj, mesh in results.items():
        is_emitter_only = obj.particle_systems and not obj.show_instancer_for_render
        for modifier in [modifier for modifier in obj.modifiers if modifier.type != "ARMATURE"]:
            obj.modifiers.remove(modifier)
        if obj in unapplied:
            continue
        old, obj.data = obj.data, mesh
        if not old.users:
            name, old.name = old.name, "Atlas unmodified"
            mesh.name = name
        if is_emitter_only:
            mesh.clear_geometry()
        elif own := offsets.get(obj):
            _copy_shape_keys(old.shape_keys, obj, own)
    return [obj.name for obj in unapplied]


def _stand_in(obj: MeshObject, scratch: Scratch) -> MeshObject:
    copy = scratch.keep(obj.copy())
    for modifier in [modifier for modifier in copy.modifiers if modifier.type == "ARMATURE"]:
        copy.modifiers.remove(modifier)
    if obj.data.shape_keys:
        copy.data = scratch.keep(obj.data.copy())
        copy.shape_key_clear()
        write_attribute(copy.data, "position", shape_points(obj.data.shape_keys.reference_key))
    return copy


def _modified(obj: Object, depsgraph: Depsgraph) -> Mesh:
    evaluated = obj.evaluated_get(depsgraph)
    return bpy.data.meshes.new_from_object(evaluated, preserve_all_data_layers=True, depsgraph=depsgraph)


def _modified_offsets(obj: Any, stand_in: MeshObject, result: Mesh, depsgraph: Depsgraph) -> list[Floats] | None:
    """How far each shape key moves the modified vertices. None if one leads to other vertices altogether."""
    keys, base = obj.data.shape_keys, read_attribute(result, "position")
    rest, verts = shape_points(keys.reference_key), read_attribute(result, ".corner_vert")
    # These pick vertices by shape, so an equal number does not mean that they are the same ones.
    may_reorder = any(modifier.type in ("DECIMATE", "REMESH", "BOOLEAN") for modifier in _applied_modifiers(obj))
    found = []
    for key in keys.key_blocks:
        offset = shape_points(key) - shape_points(key.relative_key)
        for strength in _KEY_STRENGTHS:
            write_attribute(stand_in.data, "position", rest + strength * offset)
            stand_in.data.update()
            depsgraph.update()
            shaped = stand_in.evaluated_get(depsgraph).data
            is_reordered = may_reorder and not np.array_equal(read_attribute(shaped, ".corner_vert"), verts)
            if len(shaped.vertices) == len(result.vertices) > 0 and not is_reordered:
                found.append((read_attribute(shaped, "position") - base) / strength)
                break
        else:
            return None
    return found


def _copy_shape_keys(old: Any, obj: Any, offsets: list[Floats]) -> None:
    base = read_attribute(obj.data, "position")
    for block, offset in zip(old.key_blocks, offsets):
        key = obj.shape_key_add(name=block.name, from_mix=False)
        key.data.foreach_set("co", (base + offset).ravel())
        for setting in _KEY_SETTINGS:  # Each end of the slider's range limits the other, so the first is set twice.
            setattr(key, setting, getattr(block, setting))
    new = obj.data.shape_keys
    _copy_takes(old, new)
    for driver in old.animation_data.drivers if old.animation_data else ():
        for variable in new.animation_data_create().drivers.from_existing(src_driver=driver).driver.variables:
            for target in (target for target in variable.targets if target.id == old):
                target.id = new
