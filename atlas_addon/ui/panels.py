"""The Atlas tab of the 3D Viewport's sidebar, with users' own targets as presets."""

import textwrap
from typing import Any

import bpy
from bl_operators import presets
from bl_ui import utils
from bpy.types import UILayout

from ..core.names import own_name_of
from ..core.options import options_of
from ..core.settings import MergeSettings
from .results import Context, icon_of, shown

_Panel: Any = bpy.types.Panel
_List: Any = bpy.types.UIList
_CHARACTER_PX, _MARGIN_PX, _ICON_UNIT_PX = 6.2, 50, 20
_PresetPanel: Any = utils.PresetPanel
_AddPreset: Any = presets.AddPresetBase
_PRESET_FOLDER = "atlas/merge"
_PER_MODEL = ("scope", "name", "directory")


class ATLAS_PT_presets(_PresetPanel, bpy.types.Panel):  # type: ignore[misc]
    bl_label = "Atlas Presets"
    preset_subdir = _PRESET_FOLDER
    preset_operator = "script.execute_preset"
    preset_add_operator = "atlas.add_preset"


class ATLAS_OT_add_preset(_AddPreset, bpy.types.Operator):  # type: ignore[misc]
    bl_idname = "atlas.add_preset"
    bl_label = "Add Atlas Preset"
    bl_description = "Add or remove a preset of the merge settings"
    preset_menu = "ATLAS_PT_presets"
    preset_subdir = _PRESET_FOLDER
    preset_defines = ["atlas = bpy.context.scene.atlas"]
    preset_values = [f"atlas.{name}" for name in options_of(MergeSettings) if name not in _PER_MODEL]


def _usable_width(context: Context) -> float:
    return float(context.region.width / context.preferences.system.ui_scale - _MARGIN_PX)


def paragraph(layout: UILayout, context: Context, text: str) -> None:
    """Labels do not wrap by themselves."""
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(12, int(_usable_width(context) / _CHARACTER_PX))):
        column.label(text=line, translate=False)


class SidebarPanel(_Panel):  # type: ignore[misc]
    bl_space_type = "VIEW_3D"
    bl_region_type = "UI"
    bl_category = "Atlas"

    def form(self) -> UILayout:
        layout: UILayout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        return layout


class SubPanel(SidebarPanel):
    bl_parent_id = "ATLAS_PT_merge"
    bl_options = {"DEFAULT_CLOSED"}


def draw_job_button(layout: UILayout, operator: str) -> None:
    """The progress bar takes the button's place, so that nothing jumps."""
    row = layout.row()
    row.scale_y = 1.5
    if shown.progress:
        row.progress(factor=shown.progress.share, text=f"{shown.progress.label} (Esc stops)", translate=False)
    else:
        row.operator(operator)


class ATLAS_PT_merge(SidebarPanel):
    bl_label = "Merge"

    def draw_header_preset(self, context: Context) -> None:
        ATLAS_PT_presets.draw_panel_header(self.layout)

    def draw(self, context: Context) -> None:
        layout, settings = self.form(), context.scene.atlas
        column = layout.column()
        column.prop(settings, "scope")
        column.prop(settings, "target")
        column.prop(settings, "max_size", placeholder="Automatic")
        draw_job_button(layout, "atlas.merge")


class ATLAS_UL_materials(_List):  # type: ignore[misc]
    def draw_item(
        self, context: Context, layout: UILayout, data: object, item: Any, icon: int, active: object, name: str
    ) -> None:
        layout.use_property_split = False
        row = layout.row(align=True)
        row.prop(item, "include", text="")
        if item.material:
            row.label(text=own_name_of(item.material.name), icon_value=layout.icon(item.material), translate=False)
            if found := shown.materials.get(own_name_of(item.material.name)):
                status = row.row()
                status.alignment = "RIGHT"
                status.active = found.status == "LEFT_OUT"
                words = (found.method or found.status).replace("ALONE", "STAYS").replace("_", " ").capitalize()
                status.label(text=words, icon="ERROR" if status.active else "NONE")


class ATLAS_PT_plan(SubPanel):
    bl_label = "Plan"

    def draw_header_preset(self, context: Context) -> None:
        if shown.report and shown.report.left_out:
            self.layout.label(text=f"{len(shown.report.left_out)} left out ", icon="ERROR")

    def draw(self, context: Context) -> None:
        layout, settings, report = self.form(), context.scene.atlas, shown.report
        layout.operator("atlas.analyze", icon="VIEWZOOM")
        if shown.is_stale:
            layout.label(text="Out of date: analyze again", icon="FILE_REFRESH")
        if report:
            self._draw_totals(layout.column(align=True), report)
        if settings.materials:
            layout.template_list("ATLAS_UL_materials", "", settings, "materials", settings, "active_material", rows=7)
        if 0 <= settings.active_material < len(settings.materials):
            self._draw_material(context, settings.materials[settings.active_material])
        if report:
            for entry in [entry for entry in report.left_out if entry.kind != "MATERIAL"][:8]:
                paragraph(layout.box(), context, f"{entry.name}: {entry.reason}. {entry.remedy}.")
            if report.pages:
                layout.template_icon(icon_value=icon_of("layout"), scale=_usable_width(context) / _ICON_UNIT_PX)
                sizes = [f"{page.width} \u00d7 {page.height}, {page.fill:.0%} full" for page in report.pages]
                more = [f"{len(sizes)} pages in all"] if len(sizes) > 4 else []
                paragraph(layout, context, "; ".join(sizes[:4] + more))
            for note in report.notes:
                paragraph(layout, context, note + ".")

    def _draw_totals(self, column: UILayout, report: Any) -> None:
        column.active, column.scale_y = not shown.is_stale, 0.85
        for label, *figures in [("", "Before", "After"), *report.comparison()]:
            split = column.split(factor=0.4)
            split.label(text=label)
            for figure in figures:
                cell = split.row()
                cell.alignment = "RIGHT"
                cell.label(text=figure)

    def _draw_material(self, context: Context, row: Any) -> None:
        column = self.layout.column()
        column.active = row.include
        column.prop(row, "scale")
        column.prop(row, "tiling")
        if found := row.material and shown.materials.get(own_name_of(row.material.name)):
            kept = [f"Keeps {found.scale_text} of its resolution"] * (found.scale != 1)
            if notes := kept + found.notes:
                paragraph(self.layout.box(), context, ". ".join(notes) + ".")


class ATLAS_PT_after(SubPanel):
    bl_label = "After Merging"

    def draw(self, context: Context) -> None:
        column = self.form().column()
        column.operator("atlas.verify", icon="CHECKMARK")
        for line in shown.verdict.splitlines()[:8]:
            paragraph(column, context, line)
        column.operator("atlas.rebuild", icon="FILE_REFRESH")
        column.operator("atlas.restore", icon="LOOP_BACK")
        if shown.has_kept_uv_edits:
            column.operator("atlas.restore", text="Restore and Discard UV Edits", icon="TRASH").discard_uv_edits = True
        column.operator("atlas.make_permanent", icon="LOCKED")


class ATLAS_PT_layout(SubPanel):
    bl_label = "Layout"

    def draw(self, context: Context) -> None:
        layout, settings = self.form(), context.scene.atlas
        column = layout.column()
        column.active = not settings.single_material
        column.prop(settings, "atlas_per")
        column.prop(settings, "overflow")
        row = layout.row()
        row.active = settings.overflow == "SHRINK" or settings.single_material
        row.prop(settings, "density")
        column = layout.column()
        for name in ("detail", "page_shape", "packer", "padding", "mip_level", "tiling", "bake_density"):
            column.prop(settings, name)


class ATLAS_PT_output(SubPanel):
    bl_label = "Output"

    def draw(self, context: Context) -> None:
        column, settings = self.form().column(), context.scene.atlas
        column.prop(settings, "directory", placeholder="//textures")
        column.prop(settings, "name", placeholder="Model's name")
        column.prop(settings, "image_format")
        column.column().prop(settings, "region_format")
        column.prop(settings, "memory_limit")
        for name in ("single_material", "join", "strict"):
            column.prop(settings, name)
