"""Blender properties, derived from the settings' declarations."""

from collections.abc import Callable
from typing import Any, TypeVar

import bpy
from bpy.types import Operator

from ..core.errors import UsageError
from ..core.names import own_name_of
from ..core.options import Option, options_of
from ..core.settings import MaterialSettings, MergeSettings
from ..formats.json_files import parse_json
from ..formats.settings_file import with_values
from .results import mark_stale

_props: Any = bpy.props
Class = TypeVar("Class", bound=type)


def _property(option: Option, is_keyword: bool) -> object:
    # An operator must not remember keywords from its last call: unset ones follow the sidebar.
    flags = {"SKIP_SAVE", "HIDDEN"} if is_keyword else set()
    details = {"name": option.label, "description": option.tip, "default": option.default, "options": flags}
    if not is_keyword:
        details["update"] = mark_stale
    if option.choices:
        items = [(key, *words) for key, words in option.choices.items()]
        if isinstance(option.default, frozenset):
            details |= {"default": set(option.default), "options": flags | {"ENUM_FLAG"}}
        return _props.EnumProperty(items=items, **details)
    if option.limits:
        kind = type(option.default)
        details |= {"min": kind(option.limits[0]), "max": kind(option.limits[1])}
    if option.path:
        details["subtype"] = f"{option.path}_PATH"
        if bpy.app.version >= (4, 5):
            flags.add("PATH_SUPPORTS_BLEND_RELATIVE")
    kind_name = {bool: "Bool", int: "Int", float: "Float", str: "String"}[type(option.default)]
    return getattr(_props, f"{kind_name}Property")(**details)


def with_options(settings_type: type, only: tuple[str, ...] = (), **extra: object) -> Callable[[Class], Class]:
    """Give a property group or an operator a property for each setting."""

    def decorate(cls: Class) -> Class:
        is_keyword = issubclass(cls, bpy.types.Operator)
        options = {name: option for name, option in options_of(settings_type).items() if name in only or not only}
        cls.__annotations__ = {name: _property(option, is_keyword) for name, option in options.items()} | extra
        return cls

    return decorate


def values_of(settings_type: type, group: object, operator: Operator | None = None) -> dict[str, Any]:
    """The group's values, except where the operator was given a keyword."""
    return {
        name: getattr(operator if operator and operator.properties.is_property_set(name) else group, name)
        for name in options_of(settings_type)
    }


@with_options(MaterialSettings, material=_props.PointerProperty(type=bpy.types.Material, name="Material"))
class ATLAS_PG_material(bpy.types.PropertyGroup):
    """A row of the material list."""


@with_options(
    MergeSettings,
    materials=_props.CollectionProperty(type=ATLAS_PG_material),
    active_material=_props.IntProperty(name="Material", description="The material whose details are shown"),
)
class ATLAS_PG_merge(bpy.types.PropertyGroup):
    pass


def merge_settings(scene: Any, operator: Any = None) -> MergeSettings:
    materials = {
        own_name_of(row.material.name): values_of(MaterialSettings, row)
        for row in scene.atlas.materials
        if row.material
    }
    settings = with_values(MergeSettings(), values_of(MergeSettings, scene.atlas, operator) | {"materials": materials})
    try:
        return with_values(settings, {"materials": parse_json(operator.materials)}) if operator else settings
    except ValueError as error:
        raise UsageError(f"materials must be JSON: {error}") from error
