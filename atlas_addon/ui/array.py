"""The operator and the sidebar section for texture arrays."""

from typing import Any

import bpy

from ..core.options import checked_values
from ..core.texture_arrays.settings import ArraySettings
from ..jobs.progress import Steps
from .operators import SceneOperator
from .panels import SidebarPanel, SubPanel, draw_job_button, paragraph
from .properties import values_of, with_options
from .results import Context, shown

_MAX_LINES = 12
_props: Any = bpy.props


@with_options(ArraySettings, identity=_props.StringProperty(options={"HIDDEN"}))  # Of this file, as an array's owner.
class ATLAS_PG_array(bpy.types.PropertyGroup):
    pass


@with_options(ArraySettings)
class ATLAS_OT_build_array(SceneOperator):
    bl_idname = "atlas.build_array"
    bl_label = "Build Texture Array"
    bl_description = "Give each material a slice of a texture array, so that tiling needs no cuts"

    def steps(self, context: Context) -> Steps[object]:
        from ..jobs.array import build_array

        values = values_of(ArraySettings, context.scene.atlas_array, self)
        return build_array(ArraySettings(**checked_values(ArraySettings, values)))

    def finish(self, context: Context, result: Any) -> None:
        shown.array_lines = result.lines()
        self.tell(result.headline(), result.warnings())


class ATLAS_PT_array(SidebarPanel):
    bl_label = "Texture Array"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Context) -> None:
        layout, settings = self.form(), context.scene.atlas_array
        row = layout.row()
        row.active = not settings.source
        row.prop(settings, "scope")
        column = layout.column()
        column.prop(settings, "size", placeholder="Largest source")
        column.prop(settings, "other_sizes")
        draw_job_button(layout, "atlas.build_array")
        layout.operator("atlas.restore", icon="LOOP_BACK").scope = settings.scope
        for line in shown.array_lines[:_MAX_LINES]:
            paragraph(layout, context, line)
        if len(shown.array_lines) > _MAX_LINES:
            layout.label(text=f"And {len(shown.array_lines) - _MAX_LINES} more lines")


class ATLAS_PT_array_sets(SubPanel):
    bl_parent_id = "ATLAS_PT_array"
    bl_label = "From a Folder"

    def draw(self, context: Context) -> None:
        layout, settings = self.form(), context.scene.atlas_array
        layout.prop(settings, "source", placeholder="Use materials")
        column = layout.column()
        column.active = bool(settings.source)
        for name in ("aspect", "color_space", "duplicates"):
            column.prop(settings, name)


class ATLAS_PT_array_output(SubPanel):
    bl_parent_id = "ATLAS_PT_array"
    bl_label = "Output"

    def draw(self, context: Context) -> None:
        column, settings = self.form().column(), context.scene.atlas_array
        column.prop(settings, "directory", placeholder="//textures")
        column.prop(settings, "name", placeholder="Model's name")
        for name in ("formats", "wrap", "overflow", "bake_density", "strict"):
            column.prop(settings, name)
