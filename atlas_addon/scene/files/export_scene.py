"""Reduce the open scene to what a format will hold, before the merge, and name what it cannot hold."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from bpy.types import ArmatureModifier, Object

from ...core.joining.engine_names import meaning_of, users_own
from ...core.report import Report, listed
from ..avatars.mtoon import is_outline_modifier
from ..blender_types import is_mesh
from ..compat import animated_paths, blender, custom_properties
from ..fbx.reading import beyond_blender, lacks_faces, origin_of, take_default_poses
from ..read.scope import with_instanced
from .real_meshes import make_real
from .takes import follows_others, gather_takes, owners_among, stash_spare_actions, takes_of

_SURFACE_TYPES = ("MESH", "CURVE", "FONT", "SURFACE", "META")
_UNWRITABLE_TYPES = ("CURVES", "POINTCLOUD", "VOLUME", "GPENCIL", "GREASEPENCIL")
_UNWRITABLE = "Hair, points, volumes and Grease Pencil are not written. Convert them to meshes, or write a .blend"
_FACES_DROPPED = "Blender drops faces that share all their vertices or repeat one. Give those faces their own vertices"
_FITS_NO_RIG = "Actions that fit no rig are not written. Push each onto an NLA track of its object"
_NOT_APPLIED = "Modifiers are not applied, since they would drop shape keys. Apply them, or write a .blend"
_SIMULATIONS = {
    "BUILD", "CLOTH", "DYNAMIC_PAINT", "EXPLODE", "FLUID", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "SOFT_BODY", "WAVE",
}  # fmt: skip


class Omissions(NamedTuple):
    notes: list[str]  # What was not part of the look, or what nobody expects of the format.
    losses: list[str]  # What makes the written model look or move differently.

    def added_to(self, report: Report) -> Report:
        report.notes += self.notes
        report.losses += self.losses
        return report


def prepare_for(suffix: str) -> Omissions:
    """This changes the scene for good, which is safe since only a .blend is ever saved."""
    suffix, context = suffix.lower(), blender.context
    # An FBX output is grafted onto its source, and says for itself if that fails.
    unread = beyond_blender(context.scene.objects) if suffix not in ("", ".fbx", ".obj") else []
    unread += _sentences({_FACES_DROPPED: filter(lacks_faces, context.scene.objects)})
    if suffix in ("", ".blend"):
        return Omissions([], unread)
    if context.view_layer.objects.active and context.view_layer.objects.active.mode != "OBJECT":
        blender.ops.object.mode_set(mode="OBJECT")
    if blender.data.libraries:
        blender.ops.object.make_local(type="ALL")
    context.view_layer.update()
    shown = [obj for obj in context.scene.objects if _is_shown(obj, suffix)]
    instanced = set(with_instanced(shown)) - set(shown)
    drawn = [*shown, *(obj for obj in instanced if not (obj.hide_viewport or obj.hide_render))]
    carriers = _carriers_of(shown) - set(shown)
    hidden = {*context.scene.objects, *instanced} - set(drawn)

    written, other_scenes = [*drawn, *carriers], [own for own in blender.data.scenes if own != context.scene]
    notes: dict[str, Iterable[Any]] = {
        "Hidden objects are not written. Show them, or write a .blend": filter(_is_worth_naming, hidden),
        "Only the active scene is written, and not these": (scene for scene in other_scenes if scene.objects),
        "MToon outlines are not written, since the engine's toon shader draws them": _remove_outlines(drawn),
        _FITS_NO_RIG: stash_spare_actions(blender.data.actions, written),
    }
    gather_takes(written)
    take_default_poses(written)
    notes |= _beyond_obj(drawn) if suffix == ".obj" else {}
    losses = _beyond_format(drawn, suffix)
    for obj in [*shown, *carriers]:
        _show(obj)
    losses[_NOT_APPLIED] = make_real(drawn)
    # Points that only placed instances have no users any more.
    losses[_UNWRITABLE] += [obj for obj in drawn if obj.type in _UNWRITABLE_TYPES and obj.users]
    _take_out(hidden - carriers)
    for obj in filter(is_mesh, carriers):
        obj.modifiers.clear()
        obj.data = blender.data.meshes.new(obj.data.name)
    context.view_layer.update()
    return Omissions(list(_sentences(notes)), [*_sentences(losses), *unread])


def _sentences(found: Mapping[str, Iterable[Any]]) -> Iterator[str]:
    for sentence, things in found.items():
        if names := sorted(getattr(thing, "name", thing) for thing in things):
            yield f"{sentence}: {listed(names)}"


def _is_shown(obj: Object, suffix: str) -> bool:
    """What an FBX file held stays in it, and is marked as hidden again. Collision shapes are seldom rendered."""
    if suffix == ".fbx" and origin_of(obj):
        return True
    is_helper = obj.hide_render and obj.type in _SURFACE_TYPES and not meaning_of(obj.name)
    return obj.visible_get() and not is_helper


def _is_worth_naming(obj: Object) -> bool:
    """Bone shapes and cutters have no material, and MMD's rigid bodies are no part of the look."""
    has_look = any(slot.material for slot in obj.material_slots) and getattr(obj, "mmd_type", "NONE") == "NONE"
    return has_look or obj.type in ("LIGHT", "CAMERA") or bool(meaning_of(obj.name))


def _carriers_of(objects: list[Object]) -> set[Object]:
    """Parents and rigs are written even if they are hidden."""
    queue, found = list(objects), set(objects)
    for obj in queue:
        rigs = (modifier.object for modifier in obj.modifiers if isinstance(modifier, ArmatureModifier))
        fresh = {other for other in (obj.parent, *rigs) if other and other not in found}
        queue += fresh
        found |= fresh
    return found


def _show(obj: Object) -> None:
    if not obj.visible_get():
        obj.hide_viewport = False
        if obj.name not in blender.context.scene.collection.objects:
            blender.context.scene.collection.objects.link(obj)
        obj.hide_set(False)


def _take_out(hidden: set[Object]) -> None:
    """Out of the scene, so that they take no room in the atlas. Constraints and modifiers still find them."""
    for collection in (blender.context.scene.collection, *blender.data.collections) if hidden else ():
        for obj in [obj for obj in collection.objects if obj in hidden]:
            collection.objects.unlink(obj)


def _remove_outlines(objects: list[Object]) -> list[Object]:
    outlines = [(obj, modifier) for obj in objects for modifier in obj.modifiers if is_outline_modifier(modifier)]
    for obj, modifier in outlines:
        obj.modifiers.remove(modifier)
    return list({obj for obj, _ in outlines})


def _beyond_obj(objects: list[Object]) -> dict[str, Iterable[object]]:
    def has_more(obj: Object) -> bool:
        has_data = getattr(obj.data, "shape_keys", None) or users_own(custom_properties(obj))
        return bool(has_data) or obj.type in ("ARMATURE", "LIGHT", "CAMERA")

    remedy, with_more = "Write .glb or .fbx to keep them", list(filter(has_more, objects))
    return {
        f"OBJ holds no rigs, shape keys, lights, cameras or custom properties. {remedy}": with_more,
        f"OBJ holds no animation clips. {remedy}": takes_of(owners_among(objects)),
    }


def _beyond_format(objects: list[Any], suffix: str) -> dict[str, list[Any]]:
    lights = [obj for obj in objects if obj.type == "LIGHT"]
    hairy = [obj for obj in objects if any(own.settings.render_type == "PATH" for own in obj.particle_systems)]
    losses = {
        _UNWRITABLE: hairy,
        "Simulations and caches are written as they are on the current frame. Bake them to shape keys": [
            obj for obj in objects if any(own.type in _SIMULATIONS and own.show_viewport for own in obj.modifiers)
        ],
        "The animation of a light's color or power is not written. Write a .blend": [
            obj for obj in lights if any(animated_paths(obj.data))
        ],
    }
    if suffix in (".glb", ".gltf"):
        is_animated = bool(takes_of(owners_among(objects)))
        losses["Motion that comes only from constraints or drivers is not written. Bake it to an action"] = [
            obj for obj in objects if is_animated and follows_others(obj) and not takes_of([obj])
        ]
        losses["glTF has no area lights. Use spot lights"] = [obj for obj in lights if obj.data.type == "AREA"]
    return losses
