"""What differs between Blender versions and builds."""

import importlib
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from typing import Any

import bpy

# The stubs describe one version and leave out registered properties, so Blender's data is handled as Any.
blender: Any = bpy


def uses_nodes(material: Any) -> bool:
    return bool(bpy.app.version >= (5, 0) or material.use_nodes) and material.node_tree is not None


def new_node_material(name: str) -> Any:
    """A material with an empty node tree."""
    material = blender.data.materials.new(name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.node_tree.nodes.clear()
    return material


def animated_paths(datablock: Any) -> Iterator[str]:
    animation = datablock.animation_data
    if animation is None:
        return
    yield from (driver.data_path for driver in animation.drivers if not driver.mute)
    for user in (animation, *(strip for track in animation.nla_tracks for strip in track.strips)):
        if user.action and bpy.app.version < (4, 4):
            yield from (curve.data_path for curve in user.action.fcurves)
        elif user.action and user.action_slot:
            bags = (strip.channelbag(user.action_slot) for layer in user.action.layers for strip in layer.strips)
            yield from (curve.data_path for bag in bags if bag for curve in bag.fcurves)


def attributes_named_by(modifier: Any) -> Iterator[str]:
    """Those that the inputs and outputs of a Geometry Nodes modifier are set to."""
    if not hasattr(modifier, "properties"):
        yield from (name for key, name in modifier.items() if key.endswith("_attribute_name"))
    elif modifier.node_group:
        for sockets in (modifier.properties.inputs, modifier.properties.outputs):
            own = (getattr(sockets, socket.identifier) for socket in sockets.bl_rna.properties)
            yield from (socket.attribute_name for socket in own if hasattr(socket, "attribute_name"))


def clear_custom_normals(mesh: Any) -> None:
    if "custom_normal" in mesh.attributes:
        mesh.attributes.remove(mesh.attributes["custom_normal"])
    elif mesh.has_custom_normals:  # Not an attribute before 4.4.
        holder = blender.data.objects.new("normals", mesh)
        with blender.context.temp_override(object=holder, active_object=holder, mesh=mesh):
            blender.ops.mesh.customdata_custom_splitnormals_clear()
        blender.data.objects.remove(holder)


def exit_if_teardown_would_crash(status: int) -> None:
    """The 4.2 wheel crashes at exit once the glTF exporter has run."""
    if bpy.app.version < (4, 3) and not bpy.app.binary_path:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def has_standard_working_space() -> bool:
    colorspace = getattr(blender.data, "colorspace", None)
    return colorspace is None or colorspace.working_space in ("", "Linear Rec.709")


@cache
def openimageio() -> Any:
    """Blender's bundled OpenImageIO, or None where the build has none."""
    with suppress(ImportError):
        return _from_the_wheel("OpenImageIO") or importlib.import_module("OpenImageIO")
    return None


def _from_the_wheel(name: str) -> Any:
    """The wheel keeps its bundled packages off the module search path, which an extension may not change."""
    if bpy.app.binary_path or name in sys.modules:
        return None
    library = Path(blender.utils.resource_path("LOCAL"), "python", "lib")
    folders = [str(folder) for pattern in ("site-packages", "*/site-packages") for folder in library.glob(pattern)]
    spec = PathFinder.find_spec(name, folders)
    if not spec or not spec.loader:
        return None
    sys.modules[name] = module = module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except ImportError:
        del sys.modules[name]
        raise
    return module
