"""A material that merges with nothing keeps its name. Blender has each name once, so the original steps aside."""

from collections.abc import Collection
from typing import Any

from ..core.names import SET_ASIDE, own_name_of
from .compat import blender


def in_use(materials: Collection[Any]) -> set[Any]:
    """By anything but a restore record or the sidebar's list."""
    users = blender.data.user_map(subset=materials) if materials else {}
    return {
        material
        for material, own in users.items()
        if material.asset_data or any(user.users and user.id_type not in ("TEXT", "SCENE") for user in own)
    }


def set_aside(original: Any, must_free_name: bool) -> None:
    """It keeps its name if there is no room for the ending, since the name could not be read back."""
    name = original.name
    original.name = wanted = own_name_of(name) + SET_ASIDE
    if original.name != wanted and not must_free_name:
        original.name = name


def give_names_back(merged: Collection[Any]) -> None:
    """To the originals whose name is free again. One that is in use again takes it from any of the `merged`."""
    local = {material.name: material for material in blender.data.materials if not material.library}
    aside = {material: own_name_of(name) for name, material in local.items() if name.endswith(SET_ASIDE)}
    needed = in_use([original for original, name in aside.items() if local.get(name) in merged])
    for original, name in aside.items():
        if original in needed:
            local.pop(name).name = f"{name}_converted"
        if name not in local:
            original.name = name
