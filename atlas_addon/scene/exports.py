"""Write model files."""

import shutil
from pathlib import Path
from typing import Any

from ..core.errors import AtlasError
from ..core.names import DistinctStems
from ..core.report import listed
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


def write_model(path: Path, final: Path, objects: list[Any] | None = None) -> None:
    """Write to a staging folder that stands in for the folder of `final`. `objects` limits what is written."""
    suffix, is_part = path.suffix.lower(), objects is not None
    chosen = set(objects or ())
    for obj in blender.context.view_layer.objects if chosen else ():
        obj.select_set(obj in chosen)
    if suffix in (".fbx", ".obj"):
        _gather_images(path.parent, final)
    with explained(final, "cannot be written"):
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
    images = images_in([material.node_tree for material in in_use])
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
