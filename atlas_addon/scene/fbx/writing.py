"""Write an FBX file: the source with the merge put into it where that is possible, or else Blender's export."""

import os
from collections.abc import Callable
from pathlib import Path, PureWindowsPath
from typing import Any

from bpy.types import Object

from ..blender_types import is_mesh
from ..compat import blender
from ..files.texture_files import TextureFiles
from .document import Document, Element, child, children, element, name_of, properties_of, swap_children, value_of
from .exporting import export_fbx
from .graft import CannotGraftError, Origins, graft, mesh_models
from .reading import Source, beyond_blender, imported_ids, origin_of

_PATH_ELEMENTS = {b"FileName": 0, b"Filename": 0, b"RelativeFilename": 1}  # Absolute, or relative.
_PATH_PROPERTIES = {b"Path": 0, b"RelPath": 1}


def write_fbx(path: Path, objects: list[Object], is_part: bool, has_tangents: bool, files: TextureFiles) -> list[str]:
    """Returns notes for the report."""
    sources = {origin.source for obj in objects if (origin := origin_of(obj))}
    source = next(iter(sources)) if len(sources) == 1 else None

    def export(has_takes: bool) -> Document:
        export_fbx(path, source, is_part, has_tangents, has_takes)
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
        graft(document, export(False), Origins(ids, materials, absorbed))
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
