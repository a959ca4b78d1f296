"""Add Atlas to Blender, and take it out again."""

import atexit

import bpy

from . import array, job_operator, operators, panels, properties, results, sprites

# In the order of their definitions, so that a panel or a property group comes before those that name it.
_CLASSES = dict.fromkeys(
    value
    for module in (properties, job_operator, operators, panels, sprites, array)
    for name, value in vars(module).items()
    if name.startswith("ATLAS_")
)
_SCENE_GROUPS = {
    "atlas": properties.ATLAS_PG_merge,
    "atlas_sprites": sprites.ATLAS_PG_sprites,
    "atlas_array": array.ATLAS_PG_array,
}
_commands: list[object] = []


def _run_command(arguments: list[str]) -> int:
    from ..cli import main

    return main(arguments)


def register() -> None:
    for cls in _CLASSES:
        bpy.utils.register_class(cls)
    for name, group in _SCENE_GROUPS.items():
        setattr(bpy.types.Scene, name, results.blender.props.PointerProperty(type=group))
    for name, handler in results.HANDLERS.items():
        getattr(bpy.app.handlers, name).append(bpy.app.handlers.persistent(handler))
    _commands.append(results.blender.utils.register_cli_command("atlas", _run_command))
    if not bpy.app.binary_path:  # The bpy module hangs or crashes at exit while classes are registered.
        atexit.register(unregister)


def unregister() -> None:
    atexit.unregister(unregister)
    results.blender.utils.unregister_cli_command(_commands.pop())
    for name, handler in results.HANDLERS.items():
        getattr(bpy.app.handlers, name).remove(handler)
    results.forget()
    for name in _SCENE_GROUPS:
        delattr(bpy.types.Scene, name)
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
