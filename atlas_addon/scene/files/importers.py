"""Add a model of each format to the open file. An importer may return notes for the report."""

import importlib
import importlib.util
from collections.abc import Callable
from pathlib import Path

from ...core.errors import AtlasError
from ..compat import blender, has_operator
from ..fbx.reading import import_fbx
from .takes import (
    frame_rate,
    owners_among,
    play,
    rate_of_keys,
    set_frame_rate,
    stash_active,
    stash_spare_actions,
    takes_of,
)


def _append(path: Path) -> None:
    """The objects come without their collections, so each is hidden by itself if one of those hid it."""
    with blender.data.libraries.load(str(path)) as (source, loaded):
        loaded.scenes, loaded.actions = source.scenes[:1], source.actions
    for scene in loaded.scenes:
        scene.view_layers[0].update()
        hidden = [obj for obj in scene.objects if not obj.visible_get(view_layer=scene.view_layers[0])]
        for obj in scene.objects:
            blender.context.scene.collection.objects.link(obj)
        for obj in hidden:
            obj.hide_set(True)
        stash_spare_actions(loaded.actions, scene.objects)
        set_frame_rate(frame_rate(scene))
        blender.data.scenes.remove(scene)


def _import_obj(path: Path) -> None:
    blender.ops.wm.obj_import(filepath=str(path))


def _import_gltf(path: Path) -> None:
    before = set(blender.data.actions)
    blender.ops.import_scene.gltf(filepath=str(path))
    actions = set(blender.data.actions) - before
    set_frame_rate(rate_of_keys(actions), actions)


def _import_usd(path: Path) -> list[str]:
    """Blender leaves moving objects tied to the file. They get keys, and the whole stage becomes one take."""
    before, scene = set(blender.data.objects), blender.context.scene
    blender.ops.wm.usd_import(filepath=str(path), relative_path=False, validate_meshes=True)
    added = [obj for obj in blender.data.objects if obj not in before]
    if moving := [obj for obj in added if any(own.type == "TRANSFORM_CACHE" for own in obj.constraints)]:
        with blender.context.temp_override(selected_editable_objects=moving):
            blender.ops.nla.bake(
                frame_start=scene.frame_start,
                frame_end=max(scene.frame_end, 1),
                visual_keying=True,
                clear_constraints=True,
                bake_types={"OBJECT"},
            )
    stash_active(owners_among(added), path.stem)
    for clips in takes_of(owners_among(added)).values():
        play(clips)
    if "apply_unit_conversion_scale" in blender.ops.wm.usd_import.get_rna_type().properties:
        return []
    return [f'This Blender takes one unit of "{path.name}" for a meter. Use 4.4 or later if the file has another unit']


def _import_vrm(path: Path) -> list[str] | None:
    if not _has_addon("io_scene_vrm", "import_scene", "vrm"):
        _import_gltf(path)
        return [
            f'"{path.name}" is read as plain glTF, without its toon shading, expressions and springs. '
            "Install the VRM add-on to read those"
        ]
    if "FINISHED" not in blender.ops.import_scene.vrm(filepath=str(path)):
        raise AtlasError(
            f'The VRM add-on asks you to confirm that the license of "{path}" allows changes. '
            "If it does, set BLENDER_VRM_AUTOMATIC_LICENSE_CONFIRMATION to true"
        )
    return None


def _import_pmx(path: Path) -> None:
    if not _has_addon("mmd_tools", "mmd_tools", "import_model"):
        raise AtlasError(
            f'"{path}" needs MMD Tools. Enable that extension and run the command inside Blender, '
            "or install mmd_tools where the command's Python finds it"
        )
    blender.ops.mmd_tools.import_model(filepath=str(path), rename_bones=False, clean_model=False, log_level="ERROR")


def _has_addon(module: str, group: str, operator: str) -> bool:
    """Whether it is enabled, or could be because Python finds it."""
    if not has_operator(group, operator) and importlib.util.find_spec(module):
        importlib.import_module("addon_utils").enable(module, default_set=True)
    return has_operator(group, operator)


IMPORTERS: dict[str, Callable[[Path], list[str] | None]] = {
    ".blend": _append,
    ".fbx": import_fbx,
    ".obj": _import_obj,
    ".pmx": _import_pmx,
    ".vrm": _import_vrm,
    **dict.fromkeys((".glb", ".gltf"), _import_gltf),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), _import_usd),
}
