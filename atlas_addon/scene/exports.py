"""Write model files."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ..core.errors import AtlasError
from ..core.names import safe_stem
from ..core.report import listed
from ..formats.outbox import Outbox
from ..formats.side_files import TEXTURES, stage_gltf
from .compat import blender
from .image_data import images_in
from .models import explained
from .scratch import Scratch


def losses_in(suffix: str) -> list[str]:
    """What Blender's exporter for this format leaves behind without a word."""
    if suffix.lower() == ".blend":
        return []
    meshes = [obj for obj in blender.context.scene.objects if obj.type == "MESH"]
    hidden = [obj.name for obj in meshes if not obj.visible_get() and obj.material_slots]
    reshaped = [
        obj.name
        for obj in meshes
        if obj.data.shape_keys and any(m.type != "ARMATURE" and m.show_viewport for m in obj.modifiers)
    ]
    losses = {
        "Hidden objects are not written. Show them, or write a .blend": hidden,
        "Modifiers are applied, which drops shape keys. Remove the modifiers, or write a .blend": reshaped,
    }
    return [f"{loss}: {listed(names)}" for loss, names in losses.items() if names]


def write_model(outbox: Outbox, name: str, objects: list[Any] | None = None) -> None:
    """Stage a model, and its side files under names that nothing else has. `objects` limits what is written."""
    final, is_part = outbox.folder / name, objects is not None
    suffix, chosen = final.suffix.lower(), set(objects or ())
    for obj in blender.context.view_layer.objects if chosen else ():
        obj.select_set(obj in chosen)
    if suffix in (".fbx", ".obj"):
        _gather_images(outbox, final)
    path = outbox.stage(name)
    if suffix == ".blend":
        _write_blend(path, final, objects)
    elif suffix == ".obj":
        _write_obj(outbox, final, is_part)
    elif suffix == ".fbx":
        with _written_whole(final, path):
            blender.ops.export_scene.fbx(
                filepath=str(path), path_mode="RELATIVE", add_leaf_bones=False, use_selection=is_part, use_visible=True
            )
    elif suffix == ".glb":
        _export_gltf(path, final, is_part)
    else:
        with TemporaryDirectory(dir=outbox.staging.parent) as folder:  # The exporter picks its own file names.
            _export_gltf(Path(folder, name), final, is_part)
            stage_gltf(Path(folder, name), outbox)
    if not path.is_file():
        raise AtlasError(f'"{final}" cannot be written. Check that the disk has room')


@contextmanager
def _written_whole(final: Path, *paths: Path) -> Iterator[None]:
    """On a full disk Blender leaves a short file without a word, or names a wrong cause.

    Such a file cannot grow by one more byte, and the system then says why.
    """
    try:
        with explained(final, "cannot be written"):
            yield
    finally:
        for path in filter(Path.is_file, paths):
            try:
                with path.open("ab", buffering=0) as file:
                    file.write(b"\n")
                    file.truncate(file.tell() - 1)
            except OSError as error:
                message = f'"{final}" cannot be written: {error.strerror}. Make room, or choose another output'
                raise AtlasError(message) from error


def _export_gltf(path: Path, final: Path, is_part: bool) -> None:
    with _written_whole(final, path):
        blender.ops.export_scene.gltf(
            filepath=str(path),
            export_format="GLB" if path.suffix.lower() == ".glb" else "GLTF_SEPARATE",
            export_texture_dir=TEXTURES.name,
            export_apply=True,
            export_cameras=True,
            export_lights=True,
            export_extras=True,
            use_visible=True,
            use_selection=is_part,
        )


def _write_obj(outbox: Outbox, final: Path, is_part: bool) -> None:
    """The exporter names the .mtl after the .obj, so that is written under the name that is free for the .mtl."""
    library = outbox.stage(outbox.free_name(Path(f"{final.stem}.mtl")))
    path = library.with_suffix(final.suffix)
    with _written_whole(final, path, library):
        blender.ops.wm.obj_export(
            filepath=str(path),
            path_mode="RELATIVE",
            export_pbr_extensions=True,
            export_colors=True,
            export_selected_objects=is_part,
        )
    library.touch()  # Holds the name even for a model without materials.
    path.replace(outbox.stage(final.name))


def _gather_images(outbox: Outbox, final: Path) -> None:
    """FBX and OBJ only name their images, so those of materials that were left out must lie beside the output too."""
    in_use = {slot.material for obj in blender.context.scene.objects for slot in obj.material_slots if slot.material}
    images = images_in([material.node_tree for material in in_use])
    for image in sorted(images, key=lambda image: image.name):
        source = Path(image.filepath_from_user())
        is_staged = source.is_relative_to(outbox.staging)
        if is_staged or not (image.packed_file or image.source == "GENERATED" or source.is_file()):
            continue
        suffix = source.suffix or (
            ".jpg" if image.packed_file and image.packed_file.data[:2] == b"\xff\xd8" else ".png"
        )
        stem = safe_stem(f"{final.stem}_{source.stem or image.name}")
        copy = outbox.stage(outbox.free_name(TEXTURES / f"{stem}{suffix}"))
        if image.packed_file:
            copy.write_bytes(image.packed_file.data)
        elif image.source == "GENERATED":
            with _written_whole(final, copy):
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
    # Blender writes to NAME@ and deletes that if it fails. A second name keeps the short file, to learn the cause from.
    unfinished, witness = hidden.with_suffix(".blend@"), path.parent.parent / "unfinished.blend"
    try:
        with suppress(OSError):  # FAT has no links. Blender's own message has to do there.
            unfinished.touch()
            os.link(unfinished, witness)
        with _written_whole(final, witness):
            _save_blend(hidden, final.stem, objects)
        hidden.replace(path)
    finally:
        for leftover in (hidden, unfinished, witness):
            leftover.unlink(missing_ok=True)


def _save_blend(path: Path, scene_name: str, objects: list[Any] | None) -> None:
    if objects is None:
        blender.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
        return
    with Scratch() as scratch:
        scene = scratch.scene()
        scene.name = scene_name
        for obj in objects:
            scene.collection.objects.link(obj)
        blender.data.libraries.write(str(path), {scene})
