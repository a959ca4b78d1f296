"""Open and write model files."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import AtlasError
from ..formats.names import DistinctStems
from .compat import blender
from .scratch import Scratch

# What keeps its name in a model file, and so must not be renamed just because another file has the same name.
_NAMED = ("objects", "meshes", "armatures", "actions", "cameras", "lights")


@contextmanager
def _explained(path: Path, failure: str) -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("Location", " "))]
        raise AtlasError(f'"{path}" {failure}: {lines[-1].removeprefix("Error: ").rstrip(".")}') from error


def open_model(path: Path) -> None:
    """Replace the open file. None of the model's scripts or drivers' Python is run."""
    if path.suffix.lower() != ".blend":
        start_empty()
        import_model(path)
        return
    with _explained(path, "cannot be read"):
        blender.ops.wm.open_mainfile(filepath=str(path), use_scripts=False)


def start_empty() -> None:
    blender.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)


def import_model(path: Path) -> list[Any]:
    """Add a model to the open file, and return its objects."""
    before, suffix = set(blender.data.objects), path.suffix.lower()
    with _explained(path, "cannot be read"):
        if suffix == ".blend":
            _append(path)
        elif suffix == ".obj":
            blender.ops.wm.obj_import(filepath=str(path))
        else:
            (blender.ops.import_scene.fbx if suffix == ".fbx" else blender.ops.import_scene.gltf)(filepath=str(path))
    added = [obj for obj in blender.data.objects if obj not in before]
    if not any(obj.type == "MESH" and obj.data.polygons for obj in added):
        raise AtlasError(f'"{path}" holds no mesh. Check that it is a {suffix} file')
    return added


def _append(path: Path) -> None:
    with blender.data.libraries.load(str(path)) as (source, loaded):
        loaded.scenes = source.scenes[:1]
    for scene in loaded.scenes:
        for obj in scene.objects:
            blender.context.scene.collection.objects.link(obj)
        blender.data.scenes.remove(scene)


class KitPiece:
    """One of several models in the open file. Its names are set aside, so that the next model can have the same."""

    def __init__(self, path: Path, number: int) -> None:
        before = {datablock for kind in _NAMED for datablock in getattr(blender.data, kind)}
        self.objects = import_model(path)
        own = [datablock for kind in _NAMED for datablock in getattr(blender.data, kind) if datablock not in before]
        self._names = [
            (datablock, datablock.name, f"{datablock.name[:48]} ({number}.{i})") for i, datablock in enumerate(own)
        ]
        self._rename(2)

    def _rename(self, column: int) -> None:
        for names in self._names:
            names[0].name = names[column]

    @contextmanager
    def under_own_names(self) -> Iterator[None]:
        self._rename(1)
        yield
        self._rename(2)


def image_files() -> set[Path]:
    paths = (
        Path(image.filepath_from_user()) for image in blender.data.images if image.source == "FILE" and image.filepath
    )
    return {path for path in paths if path.is_file()}


def write_model(path: Path, final: Path, objects: list[Any] | None = None) -> None:
    """Write to a staging folder that stands in for the folder of `final`. `objects` limits what is written."""
    suffix, is_part = path.suffix.lower(), objects is not None
    for obj in blender.context.view_layer.objects if objects else ():
        obj.select_set(obj in (objects or ()))
    if suffix in (".fbx", ".obj"):
        _gather_images(path.parent, final)
    with _explained(final, "cannot be written"):
        if suffix == ".blend":
            _write_blend(path, final, objects)
        elif suffix == ".obj":
            blender.ops.wm.obj_export(
                filepath=str(path),
                path_mode="RELATIVE",
                export_pbr_extensions=True,
                export_colors=True,
                export_selected_objects=is_part,
            )
        elif suffix == ".fbx":
            blender.ops.export_scene.fbx(
                filepath=str(path), path_mode="RELATIVE", add_leaf_bones=False, use_selection=is_part, use_visible=True
            )
        else:
            blender.ops.export_scene.gltf(
                filepath=str(path),
                export_format="GLB" if suffix == ".glb" else "GLTF_SEPARATE",
                export_texture_dir="textures",
                export_apply=True,
                export_cameras=True,
                export_lights=True,
                export_extras=True,
                use_visible=True,
                use_selection=is_part,
            )
    if not path.is_file():
        raise AtlasError(f'"{final}" cannot be written. Check that the disk has room')


def _gather_images(staging: Path, final: Path) -> None:
    """FBX and OBJ only name their images, so those of materials that were left out must lie beside the output too."""
    in_use = {slot.material for obj in blender.context.scene.objects for slot in obj.material_slots if slot.material}
    images = {node.image for m in in_use if m.node_tree for node in m.node_tree.nodes if getattr(node, "image", None)}
    stems = DistinctStems()
    for image in sorted(images, key=lambda image: image.name):
        source = Path(image.filepath_from_user())
        if source.is_relative_to(staging) or not (image.packed_file or image.source == "GENERATED" or source.is_file()):
            continue
        suffix = source.suffix or (
            ".jpg" if image.packed_file and image.packed_file.data[:2] == b"\xff\xd8" else ".png"
        )
        copy = staging / "textures" / f"{stems.claim(f'{final.stem}_{source.stem or image.name}')}{suffix}"
        copy.parent.mkdir(exist_ok=True)
        if image.packed_file:
            copy.write_bytes(image.packed_file.data)
        elif image.source == "GENERATED":
            image.save(filepath=str(copy))
        else:
            shutil.copyfile(source, copy)
        image.filepath_raw = str(copy)


def _write_blend(path: Path, final: Path, objects: list[Any] | None) -> None:
    """Blender makes paths relative to where it saves, so the file is saved in its final folder and then moved."""
    for image in blender.data.images:
        staged = Path(image.filepath_from_user())
        if image.filepath and staged.is_relative_to(path.parent):
            inside = staged.relative_to(path.parent)
            image.filepath_raw = (
                blender.path.relpath(str(final.parent / inside)) if blender.data.filepath else f"//{inside.as_posix()}"
            )
    hidden = final.with_name(f"{path.parent.parent.name}.blend")
    try:
        if objects is None:
            blender.ops.wm.save_as_mainfile(filepath=str(hidden), copy=True)
        else:
            with Scratch() as scratch:
                scene = scratch.scene()
                scene.name = final.stem
                for obj in objects:
                    scene.collection.objects.link(obj)
                blender.data.libraries.write(str(hidden), {scene})
        hidden.replace(path)
    finally:
        hidden.unlink(missing_ok=True)
