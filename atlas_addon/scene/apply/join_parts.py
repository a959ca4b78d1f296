"""Describe objects to the rules of joining, as they will be once a plan is applied."""

from collections.abc import Hashable, Iterator
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from bpy.types import ID, Collection, Object

from ...core.atlas.plan import Plan
from ...core.atlas.remapping import AtlasMaterial, MeshEdit
from ...core.geometry.faces import triangle_count
from ...core.joining.rules import Joining, JoinNode, JoinPart, has_layout, plan_joins
from ...core.ndarrays import Floats
from ...core.snapshot import Material
from ..avatars.mtoon import is_mtoon, is_outline_modifier
from ..blender_types import is_mesh
from ..compat import blender, custom_properties, is_animated
from ..mesh.mesh_arrays import shape_keys
from ..nodes.kinds import nodes_within
from ..read.scope import first_collections, meters_per_unit

# A trait of the meshes whose materials ask for their render UV map by name, so that it cannot take another's.
NAMED_UV_MAP = "the name of the UV map that its materials read"

_OBJECT_BOUND_NODES = ("OBJECT_INFO", "VECT_TRANSFORM", "TEX_COORD")
_VISIBILITY = attrgetter(
    "hide_render", "is_holdout", "is_shadow_catcher", "visible_camera", "visible_diffuse", "visible_glossy",
    "visible_shadow", "visible_transmission", "visible_volume_scatter",
)  # fmt: skip
_SKINNING = attrgetter(
    "object", "show_viewport", "show_render", "use_deform_preserve_volume", "use_vertex_groups", "use_bone_envelopes",
    "vertex_group", "invert_vertex_group",
)  # fmt: skip


def joining_of(plan: Plan) -> Joining:
    """What Join does, or would do."""
    objects = [obj for edit in plan.edits for obj in edit.mesh.handle.objects]
    reader = _PartReader(objects)
    parts = sorted((part for edit in plan.edits for part in reader.parts_of(edit)), key=attrgetter("node.name"))
    joining = plan_joins(parts, blender.data.objects.keys())
    edited = set(objects)
    if unmerged := [obj.name for mesh in plan.snapshot.meshes for obj in mesh.handle.objects if obj not in edited]:
        joining.apart["None of its materials is merged"] = unmerged
    return joining


class _Shading(NamedTuple):
    follows_object: bool
    is_blended: bool


class _PartReader:
    def __init__(self, objects: list[Object]) -> None:
        self._users = blender.data.user_map(subset=[*objects, *blender.data.collections])
        self._nodes, self._shading = _nodes(), cache(_shading_of)
        self._homes: dict[Object, list[Hashable]] = {}
        for scene in blender.data.scenes:
            for obj in scene.objects:
                self._homes.setdefault(obj, []).append(scene)
        for obj, collection in first_collections().items():
            self._homes.setdefault(obj, [collection])
        for collection in filter(self._is_a_whole, blender.data.collections):
            for obj in collection.all_objects:
                self._homes[obj].append(collection)

    def _is_a_whole(self, collection: Collection) -> bool:
        """Whether it is instanced, hidden or exported as one, so that nothing may move in or out."""
        is_marked = collection.hide_render or collection.exporters or collection.asset_data
        return bool(is_marked or custom_properties(collection) or _referrers(self._users[collection]))

    def parts_of(self, edit: MeshEdit) -> Iterator[JoinPart]:
        mesh, data = edit.mesh, edit.mesh.handle.objects[0].data
        materials = [mesh.slots[slot] if isinstance(slot, int) else slot for slot in edit.slots]
        extra = sorted({*mesh.layers, *edit.uvs} - {mesh.render_layer, ""})
        shared: dict[str, Any] = {
            "mesh": mesh,
            "mesh_name": data.name,
            "materials": materials,
            "triangles": triangle_count((edit.cut or mesh).starts),
            "traits": dict(_traits(edit, extra)),
            "extra_uv_maps": extra,
            "lightmap": next((name for name in extra if has_layout(mesh.geometry.uvs(name))), ""),
            "has_shape_keys": bool(data.shape_keys),
            "is_blended": any(map(self._is_blended, materials)),
        }
        # The originals count, not only what is left of them, since Restore brings them back on the joined mesh.
        follows_object = any(self._shading(material).follows_object for material in mesh.slots if material)
        for obj in mesh.handle.objects:
            referrers = _referrers(self._users[obj])
            yield JoinPart(
                node=self._nodes[obj],
                handle=obj,
                bounds=_world_bounds(obj),
                rig=tuple(_SKINNING(own) for own in obj.modifiers if own.type == "ARMATURE" and own.object) or None,
                kind=(*self._homes.get(obj, ()), _VISIBILITY(obj), obj.visible_get(), obj.matrix_world.is_negative),
                is_referred_to=bool(referrers) or is_animated(data.shape_keys),
                obstacle=_obstacle(obj, referrers, follows_object),
                **shared,
            )

    def _is_blended(self, material: Material | AtlasMaterial | None) -> bool:
        if isinstance(material, AtlasMaterial):
            return bool(material.group.traits.get("is_soft"))
        return material is not None and self._shading(material).is_blended


def _nodes() -> dict[Object, JoinNode]:
    nodes = {obj: JoinNode(name=obj.name) for obj in blender.data.objects}
    mounts: dict[Hashable, JoinNode] = {}  # Bones and vertices that objects hang from.
    for obj, node in nodes.items():
        node.properties = custom_properties(obj) + (custom_properties(obj.data) if is_mesh(obj) else [])
        is_driven = bool(obj.constraints or obj.rigid_body or is_animated(obj))
        node.moves = is_driven or obj.type == "ARMATURE" or obj.instance_type != "NONE"
        node.parent = nodes.get(obj.parent)
        if obj.parent and obj.parent_type not in ("OBJECT", "ARMATURE"):
            mount = (obj.parent, obj.parent_type, obj.parent_bone, *obj.parent_vertices)
            node.parent = mounts.setdefault(mount, JoinNode(name="", parent=node.parent, moves=True))
    return nodes


def _referrers(users: set[ID]) -> list[ID]:
    return [user for user in users if user.id_type not in ("COLLECTION", "SCENE")]


def _world_bounds(obj: Object) -> Floats:
    matrix = np.array(obj.matrix_world)
    corners = (np.array(obj.bound_box) @ matrix[:3, :3].T + matrix[:3, 3]) * meters_per_unit()
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _traits(edit: MeshEdit, extra_uv_maps: list[str]) -> Iterator[tuple[str, Hashable]]:
    """Joining goes by names, so what has one name must mean the same on each mesh."""
    mesh, data = edit.mesh, edit.mesh.handle.objects[0].data
    main = mesh.render_layer or "UVMap"
    yield from ((f'the use of the UV map "{name}"', name == main) for name in (main, *extra_uv_maps))
    if any(main in material.graph.layer_names for material in mesh.slots if material and material.graph):
        yield NAMED_UV_MAP, main
    if data.color_attributes:
        yield "its main color attribute", data.color_attributes.default_color_name
    for block in shape_keys(data)[1:]:
        yield f'the value of the shape key "{block.name}"', (block.value, block.mute, block.vertex_group)


def _obstacle(obj: Object, referrers: list[ID], follows_object: bool) -> str:
    if own := next((m for m in obj.modifiers if m.type != "ARMATURE" and not is_outline_modifier(m)), None):
        return f'It has the modifier "{own.name}"'
    if follows_object:
        return "Its material uses the object's coordinates or properties"
    if any(_uses_shape(user, obj) for user in referrers):
        return "A modifier, particles or hair use its shape"
    return "" if obj.matrix_world.determinant() else "Its scale is zero"


def _uses_shape(user: ID, obj: Object) -> bool:
    if not isinstance(user, Object):
        return user.id_type in ("NODETREE", "PARTICLE", "CURVES")
    pointers = (getattr(m, p.identifier) for m in user.modifiers for p in m.bl_rna.properties if p.type == "POINTER")
    return any(own.type == "NODES" and not is_outline_modifier(own) for own in user.modifiers) or obj in pointers


def _shading_of(material: Material) -> _Shading:
    # A toon shader's own nodes only stand in for the engine's, which has no use for the object's coordinates.
    tree = material.handle.node_tree
    within = nodes_within([tree], enters=lambda group: not group.name.startswith("mmd_"))
    nodes = list(within) if tree and not is_mtoon(material.handle) else []
    is_blended = material.handle.surface_render_method == "BLENDED" or any(map(_lets_light_through, nodes))
    return _Shading(any(map(_follows_object, nodes)), is_blended)


def _follows_object(node: Any) -> bool:
    if node.type in _OBJECT_BOUND_NODES:
        return any(output.is_linked and output.name != "UV" for output in node.outputs)
    if node.type == "ATTRIBUTE":
        return node.attribute_type in ("OBJECT", "INSTANCER")
    # Without a link, a procedural texture uses Generated coordinates.
    return node.type.startswith("TEX_") and node.type != "TEX_IMAGE" and not any(s.is_linked for s in node.inputs[:1])


def _lets_light_through(node: Any) -> bool:
    """Exporters write any alpha as blended, unless a Math node makes a cut-out of it."""
    if node.type != "BSDF_PRINCIPLED":
        return bool(node.type == "BSDF_TRANSPARENT")
    alpha = node.inputs["Alpha"]
    return bool(alpha.links[0].from_node.type != "MATH" if alpha.is_linked else alpha.default_value < 1)
