"""What differs between Blender versions and builds."""

import importlib
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import bpy
from bpy.types import ID, AnimData, FCurve, Material, Mesh, NlaStrip

from .blender_types import NodeMaterial

# The stubs describe one version and leave out registered properties, so Blender's data is handled as Any.
blender: Any = bpy


def uses_nodes(material: Material) -> bool:
    return bool(bpy.app.version >= (5, 0) or material.use_nodes) and material.node_tree is not None


def new_node_material(name: str) -> NodeMaterial:
    """A material with an empty node tree."""
    material: NodeMaterial = blender.data.materials.new(name)
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    material.node_tree.nodes.clear()
    return material


def is_animated(datablock: Any) -> bool:
    animation = datablock and datablock.animation_data
    return bool(animation and (animation.action or animation.drivers or animation.nla_tracks))


def animated_paths(datablock: Any) -> Iterator[str]:
    animation = datablock.animation_data
    if animation is None:
        return
    yield from (driver.data_path for driver in animation.drivers if not driver.mute)
    for user in (animation, *(strip for track in animation.nla_tracks for strip in track.strips)):
        for slot, curves in curves_by_slot(user.action) if user.action else ():
            yield from (curve.data_path for curve in curves if slot == slot_of(user))


def curves_by_slot(action: Any) -> list[tuple[object, Iterable[FCurve]]]:
    """Before 4.4 an action has no slots, and its curves come under None."""
    if bpy.app.version < (4, 4):
        return [(None, action.fcurves)]
    return [(bag.slot, bag.fcurves) for layer in action.layers for strip in layer.strips for bag in strip.channelbags]


def slot_of(player: AnimData | NlaStrip) -> object:
    """Of animation data or an NLA strip."""
    return getattr(player, "action_slot", None)


def custom_properties(datablock: ID) -> list[str]:
    """Before Blender 5, the settings of add-ons are stored among the custom properties."""
    return [name for name in datablock.keys() if name not in datablock.bl_rna.properties]  # noqa: SIM118


def known_options(operator: Any, **options: object) -> dict[str, object]:
    """Those that this version of an importer or exporter has."""
    return {name: value for name, value in options.items() if name in operator.get_rna_type().properties}


def has_operator(group: str, name: str) -> bool:
    return name in dir(getattr(blender.ops, group))


def fbx_module(name: str) -> Any:
    return importlib.import_module(f"io_scene_fbx.{name}")


def fbx_smoothing() -> str:
    """The exporter writes real smoothing groups from 4.5 on."""
    return "SMOOTH_GROUP" if bpy.app.version >= (4, 5) else "EDGE"


def attributes_named_by(modifier: Any) -> Iterator[str]:
    """Those that the inputs and outputs of a Geometry Nodes modifier are set to."""
    if not hasattr(modifier, "properties"):
        yield from (name for key, name in modifier.items() if key.endswith("_attribute_name"))
    elif modifier.node_group:
        for sockets in (modifier.properties.inputs, modifier.properties.outputs):
            own = (getattr(sockets, socket.identifier) for socket in sockets.bl_rna.properties)
            yield from (socket.attribute_name for socket in own if hasattr(socket, "attribute_name"))


def clear_custom_normals(mesh: Mesh) -> None:
    if "custom_normal" in mesh.attributes:
        mesh.attributes.remove(mesh.attributes["custom_normal"])
    elif mesh.has_custom_normals:  # Not an attribute before 4.4.
        holder = blender.data.objects.new("normals", mesh)
        with blender.context.temp_override(object=holder, active_object=holder, mesh=mesh):
            blender.ops.mesh.customdata_custom_splitnormals_clear()
        blender.data.objects.remove(holder)


def exit_if_teardown_would_crash(status: int) -> None:
    """The 4.2 wheel crashes at exit once the glTF exporter has run, and any wheel can hang after an avatar add-on."""
    has_avatar_addon = "io_scene_vrm" in sys.modules or "mmd_tools" in sys.modules
    if (bpy.app.version < (4, 3) or has_avatar_addon) and not bpy.app.binary_path:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


def has_standard_working_space() -> bool:
    colorspace = getattr(blender.data, "colorspace", None)
    return colorspace is None or colorspace.working_space in ("", "Linear Rec.709")


def cycles_multiplies_webp() -> bool:
    """Before OpenImageIO 3, Cycles always gets a WebP's color times its alpha. Since then it never does."""
    return bpy.app.version < (4, 4)


@cache
def openimageio() -> Any:
    """Blender's bundled OpenImageIO, or None where the build has none."""
    with suppress(ImportError):
        return _from_the_wheel("OpenImageIO") or importlib.import_module("OpenImageIO")
    return None


def _from_the_wheel(name: str) -> ModuleType | None:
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
