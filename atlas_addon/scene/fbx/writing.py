"""Write an FBX file: the source with the merge put into it where that is possible, or else Blender's export."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PureWindowsPath
from typing import Any

from bpy.types import Object

from ...core.grouping import grouped
from ..blender_types import is_mesh
from ..compat import blender, fbx_module, fbx_smoothing
from ..files.takes import Clip, follows_others, owners_among, play, pose_of, set_pose, takes_of
from ..files.texture_files import TextureFiles
from ..read.scope import meters_per_unit
from ..scratch import replaced
from .document import Document, Element, child, children, element, name_of, properties_of, swap_children, value_of
from .graft import CannotGraftError, Graft, Origins, mesh_models
from .reading import Source, beyond_blender, imported_ids, origin_of

_PATH_ELEMENTS = {b"FileName": 0, b"Filename": 0, b"RelativeFilename": 1}  # Absolute, or relative.
_PATH_PROPERTIES = {b"Path": 0, b"RelPath": 1}
# The exporter's own 1.0 drops keys that are a thousandth off, which shows at the end of a long limb.
_SIMPLIFY = 0.05


def write_fbx(path: Path, objects: list[Object], is_part: bool, has_tangents: bool, files: TextureFiles) -> list[str]:
    """Returns notes for the report."""
    sources = {origin.source for obj in objects if (origin := origin_of(obj))}
    source = next(iter(sources)) if len(sources) == 1 else None

    def export(has_takes: bool) -> Document:
        _export_fbx(path, source, is_part, has_tangents, has_takes)
        return Document(path)

    notes = []
    if not (document := source and _grafted(source, objects, export, files)):
        document = export(True)
        _mark_as_in_source(document)
        _place_images(document, lambda video: _exported_image(video, files), files)
        if sources:
            notes.append(
                f'"{files.model.name}" is written anew by Blender, since its meshes no longer match those of one '
                "source. Pivots are baked, animation is sampled on every frame, and constraints are dropped"
            )
            notes += beyond_blender(objects)
    document.write(path)
    return notes


def _grafted(
    source: Source, objects: list[Object], export: Callable[[bool], Document], files: TextureFiles
) -> Document | None:
    """None if a mesh came from another file, or cannot be matched."""
    document = Document(source.path)
    models = {obj.name: origin_of(obj) for obj in objects if is_mesh(obj) and obj.data.polygons}
    ids = {name: origin.fbx_id for name, origin in models.items() if origin}
    if len(ids) < len(models):
        return None
    origins = ((material.name, origin_of(material)) for material in blender.data.materials)
    materials = {name: origin.fbx_id for name, origin in origins if origin and origin.source == source}
    alive = {origin.fbx_id for obj in blender.data.objects if (origin := origin_of(obj)) and origin.source == source}
    absorbed = (imported_ids(source) & mesh_models(document).keys()) - alive
    own_ids = set(document.objects)
    try:
        Graft(document, export(False), Origins(ids, materials, absorbed)).run()
    except CannotGraftError:
        return None
    embedded = {value_of(video, b"Filename") for video in document.of_kind(b"Video") if value_of(video, b"Content")}

    def place(video: Element) -> Path | None:
        if video.props[0] not in own_ids:
            return _exported_image(video, files)
        found = None if _absolute_name(video) in embedded else _file_of(video, source.path.parent)
        return found and files.copy_of_file(found)

    _place_images(document, place, files)
    return document


def _exported_image(video: Element, files: TextureFiles) -> Path | None:
    image = blender.data.images.get(name_of(video))
    return image and files.copy_of_image(image)


def _absolute_name(holder: Element) -> Any:
    return value_of(holder, b"Filename") or value_of(holder, b"FileName", b"")


def _file_of(holder: Element, folder: Path) -> Path | None:
    """Where importers look: by the relative path, by the absolute one, and beside the model."""
    names = (value_of(holder, b"RelativeFilename", b""), _absolute_name(holder))
    paths = [PureWindowsPath(name.decode(errors="replace")) for name in names if name]
    places = [*(folder / path.as_posix() for path in paths), *(folder / path.name for path in paths)]
    return next(filter(os.path.isfile, places), None)


def _place_images(document: Document, place: Callable[[Element], Path | None], files: TextureFiles) -> None:
    """Name each image by the place that it has once it is published."""
    for holder in document.of_kind(b"Texture", b"Video"):
        video = next(iter(document.parts_of(holder, b"Video")), holder)
        if not (relative := place(video)):
            continue
        paths = (str(files.model.parent / relative).encode(), relative.as_posix().encode())
        for own in children(holder, *_PATH_ELEMENTS):
            own.props[0] = paths[_PATH_ELEMENTS[own.id]]
        for name, own in properties_of(holder).items():
            if name in _PATH_PROPERTIES:
                own.props[4] = paths[_PATH_PROPERTIES[name]]


def _mark_as_in_source(document: Document) -> None:
    """Hidden objects were shown for the exporter, since Blender does not work out where a hidden object is."""
    origins = {obj.name: origin_of(obj) for obj in blender.data.objects}
    for model in document.of_kind(b"Model"):
        if model.props[2] == b"LimbNode" or not (origin := origins.get(name_of(model))):
            continue
        model.props[1] = origin.name.encode() + b"\x00\x01Model"
        if origin.is_hidden:
            old = [own for name, own in properties_of(model).items() if name == b"Visibility"]
            new = element(b"P", b"SSSSD", b"Visibility", b"Visibility", b"", b"A", 0.0)
            swap_children(child(model, b"Properties70"), old, [new])


def _export_fbx(path: Path, source: Source | None, is_part: bool, has_tangents: bool, has_takes: bool) -> None:
    """Run Blender's exporter so that takes, units, axes, smoothing and custom properties come through.

    The units and axes are the source's, if there is one. The unit is stated in the file, so no scale changes.
    """
    # The exporter puts the skin on the mesh, and so on every object that shares it.
    for obj in blender.context.scene.objects:
        if obj.type == "MESH" and obj.data.users > 1 and obj.find_armature():
            obj.data = obj.data.copy()
    up, forward = source.axes if source else ("Y", "-Z")
    meters = source.meters_per_unit if source else 1.0
    units = blender.context.scene.unit_settings
    unit = meters_per_unit() * meters  # The exporter takes the file's unit from the scene.
    with (
        replaced(fbx_module("export_fbx_bin"), "fbx_animations", _bake_takes),
        replaced(units, "system", "METRIC"),
        replaced(units, "scale_length", unit),
    ):
        blender.ops.export_scene.fbx(
            filepath=str(path),
            path_mode="ABSOLUTE",
            use_selection=is_part,
            use_visible=True,
            axis_up=up,
            axis_forward=forward,
            global_scale=1 / meters,
            apply_scale_options="FBX_SCALE_UNITS",
            add_leaf_bones=False,
            use_custom_props=True,
            mesh_smooth_type=fbx_smoothing(),
            use_tspace=has_tangents,
            bake_anim=has_takes,
            bake_anim_simplify_factor=_SIMPLIFY,
        )


def _bake_takes(scene_data: Any) -> tuple[list[object], set[tuple[object, object]], float, float]:
    """The exporter's own way makes a take of every action on every object, and names it after both."""
    # An object has one more wrapper for each instance of its collection.
    wrappers = grouped((wrapper.bdata, wrapper) for wrapper in scene_data.objects if not wrapper.is_bone)
    owners = owners_among(wrappers)
    followers = set(filter(follows_others, owners))
    stacks = []
    for clips in takes_of(owners).values():
        moving = followers | {clip.owner for clip in clips}
        shapes = {mesh: own for mesh, own in scene_data.data_deformers_shape.items() if mesh.shape_keys in moving}
        cameras = {camera: key for camera, key in scene_data.data_cameras.items() if camera.bdata.data in moving}
        own_data = scene_data._replace(data_deformers_shape=shapes, data_cameras=cameras)
        # A range comes from ticks, and can miss its frame by rounding.
        start = math.floor(min(clip.action.frame_range[0] for clip in clips) + 1e-3)
        end = math.ceil(max(clip.action.frame_range[1] for clip in clips) - 1e-3)
        objects = {wrapper for owner in moving for wrapper in wrappers.get(owner, ())}
        with _playing(clips):
            bake = fbx_module("export_fbx_bin").fbx_animations_do
            if stack := bake(own_data, clips[0].track, start, end, True, objects=objects, force_keep=True):
                stacks.append(stack)
    animated = {(key, name) for stack in stacks for key, (_, nodes) in stack[1].items() for name in nodes}
    return stacks, animated, 0, max((stack[5] for stack in stacks), default=0)


@contextmanager
def _playing(clips: list[Clip]) -> Iterator[None]:
    """Afterwards all is posed as before, or what one take moved would stay moved in the next."""
    held = [pose_of(clip.owner) for clip in clips]
    play(clips)
    yield
    for clip, pose in zip(clips, held):
        clip.owner.animation_data.action = None
        set_pose(clip.owner, pose)
    blender.context.view_layer.update()
