"""Open model files, or add them to the open one."""

import importlib
import importlib.util
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from bpy.types import ID, Object

from ...core.errors import AtlasError
from ..compat import blender, has_operator
from ..fbx.reading import forget_sources, import_fbx
from . import takes
from .blender_io import explained


def open_model(path: Path) -> list[str]:
    """Replace the open file. None of the model's scripts or drivers' Python is run. Returns notes for the report."""
    if path.suffix.lower() != ".blend":
        start_empty()
        return import_model(path).notes
    old_scene = blender.context.scene.session_uid
    try:
        with explained(path, "cannot be read"):
            blender.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)
    except AtlasError as error:
        if blender.context.scene.session_uid == old_scene:
            raise
        return [str(error).replace("cannot be read", "was read only in part", 1)]  # Such as old sequencer strips.
    return []


def start_empty() -> None:
    forget_sources()
    blender.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


class Imported(NamedTuple):
    objects: list[Object]
    notes: list[str]


def import_model(path: Path) -> Imported:
    """Add a model to the open file. If it is animated, the scene takes its frame rate."""
    scene, suffix = blender.context.scene, path.suffix.lower()
    old_objects, old_actions, old_rate = set(blender.data.objects), set(blender.data.actions), takes.frame_rate(scene)
    with explained(path, "cannot be read"):
        notes = _IMPORTERS[suffix](path) or []
    if old_actions:
        rate = takes.frame_rate(scene) if len(blender.data.actions) > len(old_actions) else old_rate
        takes.set_frame_rate(old_rate)
        takes.set_frame_rate(rate, old_actions)
    added = [obj for obj in blender.data.objects if obj not in old_objects]
    if not any(obj.data.polygons if obj.type == "MESH" else obj.type in ("CURVE", "FONT", "SURFACE") for obj in added):
        raise AtlasError(f'"{path}" holds no mesh. Check that it is a {suffix} file')
    return Imported(added, notes)


class KitPiece:
    """One of several models in the open file. Its names are set aside, so that the next model can have the same."""

    def __init__(self, path: Path, number: int) -> None:
        before = set(_named())
        objects, self.notes = import_model(path)
        # A collection follows what is added and removed later. Its property keeps Join from mixing the pieces.
        self._collection = blender.data.collections.new(path.stem)
        self._collection["atlas_piece"] = number
        in_scene = set(blender.context.scene.objects)
        for obj in filter(in_scene.__contains__, objects):
            self._collection.objects.link(obj)
        self._frame_rate = takes.frame_rate(blender.context.scene)
        self._own_names = {own.session_uid: own.name for own in _named() if own not in before}
        # Like the number of a copy, which Join's rules for names see through.
        self._spare_names = {uid: f"{name[:56]}.{9000 + number}" for uid, name in self._own_names.items()}
        _rename(self._spare_names)

    @property
    def objects(self) -> list[Object]:
        return list(self._collection.objects)

    @contextmanager
    def under_own_names(self) -> Iterator[None]:
        takes.set_frame_rate(self._frame_rate, blender.data.actions)
        for clip in (clip for clips in takes.takes_of(takes.owners_among(self.objects)).values() for clip in clips):
            if clip.action and clip.track.name == clip.action.name:  # The take was named after the spare name.
                clip.track.name = self._own_names.get(clip.action.session_uid, clip.track.name)
        _rename(self._own_names)
        yield
        _rename(self._spare_names)


def _named() -> list[ID]:
    """What keeps its name in a model file, and so must not be renamed just because another file has the same name."""
    data = blender.data
    return [*data.objects, *data.meshes, *data.armatures, *data.actions, *data.cameras, *data.lights]


def _rename(names: dict[int, str]) -> None:
    """By session UID, since Join removes some of them."""
    for datablock in [own for own in _named() if own.session_uid in names]:
        datablock.name = names[datablock.session_uid]


def image_files() -> set[Path]:
    images = (image for image in blender.data.images if image.source == "FILE" and image.filepath)
    return set(filter(Path.is_file, (Path(image.filepath_from_user()) for image in images)))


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
        takes.stash_spare_actions(loaded.actions, scene.objects)
        takes.set_frame_rate(takes.frame_rate(scene))
        blender.data.scenes.remove(scene)


def _import_obj(path: Path) -> None:
    blender.ops.wm.obj_import(filepath=str(path))


def _import_gltf(path: Path) -> None:
    before = set(blender.data.actions)
    blender.ops.import_scene.gltf(filepath=str(path))
    actions = set(blender.data.actions) - before
    takes.set_frame_rate(takes.rate_of_keys(actions), actions)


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
    takes.stash_active(takes.owners_among(added), path.stem)
    for clips in takes.takes_of(takes.owners_among(added)).values():
        takes.play(clips)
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


# An importer may return notes for the report.
_IMPORTERS: dict[str, Callable[[Path], list[str] | None]] = {
    ".blend": _append,
    ".fbx": import_fbx,
    ".obj": _import_obj,
    ".pmx": _import_pmx,
    ".vrm": _import_vrm,
    **dict.fromkeys((".glb", ".gltf"), _import_gltf),
    **dict.fromkeys((".usd", ".usda", ".usdc", ".usdz"), _import_usd),
}
