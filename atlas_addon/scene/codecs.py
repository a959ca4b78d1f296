"""The compression libraries that come with Blender's glTF add-on."""

import importlib
from pathlib import Path

from .compat import blender


def draco_library() -> Path | None:
    """None where the build has none, as some bpy wheels and Linux distributions do."""
    # Each version of the add-on finds it in its own way, and its importer has the function that does.
    name = "draco_compression_extension" if blender.app.version >= (4, 3) else "gltf2_io_draco_compression_extension"
    locate = importlib.import_module(f"io_scene_gltf2.blender.imp.{name}").dll_path
    path: Path | None = locate("bf_intern_draco_bridge", "Draco") if locate.__code__.co_argcount else locate()
    return path if path and path.is_file() else None
