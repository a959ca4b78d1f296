"""Write model files."""

import os
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from bpy.types import Object, ShaderNodeTree

from ...core.errors import AtlasError
from ...formats.side_files import TEXTURES, stage_gltf
from ...formats.staged_files import StagedFiles
from ..compat import blender, known_options
from ..fbx.writing import write_fbx
from ..images.buffers import images_in
from ..nodes.kinds import nodes_within
from ..read.scope import with_instanced
from ..scratch import Scratch
from .blender_io import written_whole
from .takes import takes_of
from .texture_files import TextureFiles


def write_model(pending: StagedFiles, name: str, objects: list[Object] | None = None) -> list[str]:
    """Stage a model, and its side files under names that nothing else has. Returns notes for the report.

    `objects` limits what is written. The scene has been through `prepare_for`.
    """
    final, path, is_part = pending.folder / name, pending.stage(name), objects is not None
    suffix, chosen, notes = final.suffix.lower(), set(objects or ()), []
    blender.context.view_layer.update()  # Until then it lists objects that Join has removed.
    for obj in blender.context.view_layer.objects if chosen else ():
        obj.select_set(obj in chosen)
    written = with_instanced(objects or list(blender.context.scene.objects))
    if suffix == ".blend":
        _write_blend(path, final, objects)
    elif suffix == ".obj":
        files = TextureFiles(pending, final)
        for image in sorted(images_in(_node_trees(written)), key=lambda image: image.name):
            files.copy_of_image(image)
        _write_obj(pending, final, is_part)
    elif suffix == ".fbx":
        with written_whole(final, path):
            notes = write_fbx(path, written, is_part, _has_normal_maps(written), TextureFiles(pending, final))
    elif suffix == ".glb":
        _export_gltf(path, final, is_part, written)
    else:
        with TemporaryDirectory(dir=pending.staging.parent) as folder:  # The exporter picks its own file names.
            _export_gltf(Path(folder, name), final, is_part, written)
            stage_gltf(Path(folder, name), pending)
    if not path.is_file():
        raise AtlasError(f'"{final}" cannot be written. Check that the disk has room')
    return notes


def _node_trees(objects: list[Object]) -> list[ShaderNodeTree | None]:
    return [slot.material.node_tree for obj in objects for slot in obj.material_slots if slot.material]


def _has_normal_maps(objects: list[Object]) -> bool:
    """Without tangents in the file, each engine makes up its own, and the bumps differ from Blender's."""
    nodes = nodes_within(_node_trees(objects))
    return any(node.type == "NORMAL_MAP" and node.inputs["Color"].is_linked for node in nodes)


def _export_gltf(path: Path, final: Path, is_part: bool, objects: list[Object]) -> None:
    rigs = [obj for obj in objects if obj.type == "ARMATURE"]
    export = blender.ops.export_scene.gltf
    with written_whole(final, path):
        export(
            filepath=str(path),
            export_format="GLB" if path.suffix.lower() == ".glb" else "GLTF_SEPARATE",
            export_texture_dir=TEXTURES.name,
            export_apply=True,
            export_tangents=_has_normal_maps(objects),
            export_attributes=True,
            export_all_influences=True,
            export_cameras=True,
            export_lights=True,
            export_extras=True,
            export_current_frame=True,
            export_rest_position_armature=bool(takes_of(rigs)),  # Without clips, the pose is all that anyone sees.
            export_anim_single_armature=False,  # Spare actions have their tracks already.
            use_active_scene=True,
            use_visible=True,
            use_selection=is_part,
            **known_options(export, export_merge_animation="NLA_TRACK"),
        )


def _write_obj(pending: StagedFiles, final: Path, is_part: bool) -> None:
    """The exporter names the .mtl after the .obj, so that is written under the name that is free for the .mtl."""
    library = pending.stage(pending.free_name(Path(f"{final.stem}.mtl")))
    path = library.with_suffix(final.suffix)
    for layers in (mesh.uv_layers for mesh in blender.data.meshes if mesh.uv_layers):  # It writes only the active one.
        layers.active_index = next((index for index, layer in enumerate(layers) if layer.active_render), 0)
    with written_whole(final, path, library), ExitStack() as renamed:
        # Blender's importer also reads the .mtl that has the model's name, and in Blender 5 its materials win.
        number = library.stem.removeprefix(final.stem)
        for material in [material for material in blender.data.materials if number and not material.library]:
            renamed.callback(setattr, material, "name", material.name)
            material.name += number
        blender.ops.wm.obj_export(
            filepath=str(path),
            path_mode="RELATIVE",
            export_pbr_extensions=True,
            export_colors=True,
            export_selected_objects=is_part,
        )
    library.touch()  # Holds the name even for a model without materials.
    path.replace(pending.stage(final.name))


def _write_blend(path: Path, final: Path, objects: list[Object] | None) -> None:
    """Blender makes paths relative to where it saves, so the file is saved in its final folder and then moved."""
    for image in blender.data.images:
        staged = Path(image.filepath_from_user())
        if image.filepath and staged.is_relative_to(path.parent):
            inside = staged.relative_to(path.parent)
            if blender.data.use_autopack:  # Saving would look for the file in its final folder.
                image.pack()
            is_saved, absolute = blender.data.filepath, str(final.parent / inside)
            image.filepath_raw = blender.path.relpath(absolute) if is_saved else f"//{inside.as_posix()}"
    hidden = final.with_name(f"{path.parent.parent.name}.blend")
    # Blender writes to NAME@ and deletes that if it fails. A second name keeps the short file, to learn the cause from.
    unfinished, witness = hidden.with_suffix(".blend@"), path.parent.parent / "unfinished.blend"
    try:
        with suppress(OSError):  # FAT has no links, so there the cause is a guess.
            unfinished.touch()
            os.link(unfinished, witness)
        with written_whole(final, witness):
            _save_blend(hidden, final.stem, objects)
        hidden.replace(path)
    except AtlasError as error:
        if witness.exists():
            raise
        raise AtlasError(f'"{final}" cannot be written. Check that the disk has room') from error
    finally:
        for leftover in (hidden, unfinished, witness):
            leftover.unlink(missing_ok=True)


def _save_blend(path: Path, scene_name: str, objects: list[Object] | None) -> None:
    if objects is None:
        blender.ops.wm.save_as_mainfile(filepath=str(path), copy=True)
        return
    with Scratch() as scratch:
        scene = scratch.scene()
        scene.name = scene_name
        own = blender.context.scene.render
        scene.render.fps, scene.render.fps_base = own.fps, own.fps_base
        for obj in objects:
            scene.collection.objects.link(obj)
        for obj in (obj for obj in objects if obj.hide_get()):
            obj.hide_set(True, view_layer=scene.view_layers[0])
        blender.data.libraries.write(str(path), {scene})
