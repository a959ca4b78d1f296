"""The compression libraries that come with Blender's glTF add-on. Some bpy wheels and Linux distributions lack them."""

import importlib
from inspect import signature
from pathlib import Path

from ..compat import blender


def _library(*names: str) -> Path | None:
    # Each version of the add-on finds its libraries in its own way, and its importer has the function that does.
    name = "draco_compression_extension" if blender.app.version >= (4, 3) else "gltf2_io_draco_compression_extension"
    locate = importlib.import_module(f"io_scene_gltf2.blender.imp.{name}").dll_path
    path: Path | None = locate(*names) if signature(locate).parameters else locate()
    return path if path and path.is_file() else None


def draco_library() -> Path | None:
    return _library("bf_intern_draco_bridge", "Draco")


def meshopt_library() -> Path | None:
    return _library("bf_intern_meshopt_bridge", "MeshOptimizer") if blender.app.version >= (5, 2) else None
