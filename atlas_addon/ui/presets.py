"""Users' own targets, through Blender's preset system."""

from typing import Any

import bpy
from bl_operators import presets
from bl_ui import utils

from ..core.options import options_of
from ..core.settings import MergeSettings

_PresetPanel: Any = utils.PresetPanel
_AddPreset: Any = presets.AddPresetBase
_FOLDER = "atlas/merge"
_PER_MODEL = ("scope", "name", "directory")


class ATLAS_PT_presets(_PresetPanel, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "Atlas Presets"
    preset_subdir = _FOLDER
    preset_operator = "script.execute_preset"
    preset_add_operator = "atlas.add_preset"


class ATLAS_OT_add_preset(_AddPreset, bpy.types.Operator):  # type: ignore[misc]
    bl_idname = "atlas.add_preset"
    bl_label = "Add Atlas Preset"
    bl_description = "Add or remove a preset of the merge settings"
    preset_menu = "ATLAS_PT_presets"
    preset_subdir = _FOLDER
    preset_defines = ["atlas = bpy.context.scene.atlas"]
    preset_values = [f"atlas.{name}" for name in options_of(MergeSettings) if name not in _PER_MODEL]
