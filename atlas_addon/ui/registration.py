"""Add Atlas to Blender, and take it out again."""

import atexit
from types import ModuleType
from typing import Any

import bpy

from . import array, job_operator, operators, panels, presets, properties, results, sprites

_blender: Any = bpy
_MODULES: tuple[ModuleType, ...] = (properties, job_operator, operators, presets, panels, sprites, array)
_commands: list[object] = []


def _run_command(arguments: list[str]) -> int:
    from ..cli import main

    return main(arguments)


def register() -> None:
    for module in _MODULES:
        for cls in module.CLASSES:
            bpy.utils.register_class(cls)
        for name, group in getattr(module, "SCENE_GROUPS", {}).items():
            setattr(bpy.types.Scene, name, _blender.props.PointerProperty(type=group))
    for name, handler in results.HANDLERS.items():
        getattr(bpy.app.handlers, name).append(handler)
    _commands.append(_blender.utils.register_cli_command("atlas", _run_command))
    if not bpy.app.binary_path:  # The bpy module hangs or crashes at exit while classes are registered.
        atexit.register(unregister)


def unregister() -> None:
    atexit.unregister(unregister)
    _blender.utils.unregister_cli_command(_commands.pop())
    for name, handler in results.HANDLERS.items():
        getattr(bpy.app.handlers, name).remove(handler)
    results.forget()
    for module in reversed(_MODULES):
        for name in getattr(module, "SCENE_GROUPS", {}):
            delattr(bpy.types.Scene, name)
        for cls in reversed(module.CLASSES):
            bpy.utils.unregister_class(cls)
