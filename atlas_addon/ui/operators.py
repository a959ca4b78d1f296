"""The operators around merging."""

from typing import Any

import bpy

from ..core.names import SET_ASIDE, own_name_of
from ..core.settings import MaterialSettings, MergeSettings
from ..jobs.progress import Steps
from . import results
from .job_operator import JobOperator
from .properties import merge_settings, values_of, with_options
from .results import Context, blender, shown

_with_scope = with_options(MergeSettings, only=("scope",))
_MATERIALS_TIP = 'Settings for single materials, as JSON: {"Hair": {"scale": 0.5}}'
_MATERIALS = blender.props.StringProperty(
    name="Materials", description=_MATERIALS_TIP, default="{}", options={"SKIP_SAVE", "HIDDEN"}
)


class SceneOperator(JobOperator):
    bl_options = {"UNDO"}  # Even Analyze changes something: it fills the list of materials.

    def scope_of(self, context: Context) -> str:
        return str((self if self.properties.is_property_set("scope") else context.scene.atlas).scope)

    def complete(self, context: Context, result: Any) -> set[str]:
        outcome = super().complete(context, result)
        # An undo step pushed in Edit Mode holds only the mesh, so one with the materials has to come before it.
        if self.is_interactive and context.mode != "OBJECT":
            from ..scene.scratch import object_mode

            was_stale = shown.is_stale
            with object_mode(context):
                blender.ops.ed.undo_push(message=self.bl_label)
            context.view_layer.update()
            shown.is_stale = was_stale  # Changing the mode has not changed the plan.
        return outcome


def _list_materials(context: Context, names: list[str]) -> None:
    """Rows keep their choices. Those out of scope go, unless the user has set something on them."""
    rows, materials = context.scene.atlas.materials, blender.data.materials
    wanted, listed = set(names), set()
    for index in reversed(range(len(rows))):
        row = rows[index]
        is_default = MaterialSettings(**values_of(MaterialSettings, row)) == MaterialSettings()
        if row.material and (own_name_of(row.material.name) in wanted or not is_default):
            row.name = own_name_of(row.material.name)
            listed.add(row.name)
        else:
            rows.remove(index)
    for name in (name for name in names if name not in listed):
        row = rows.add()
        row.name, row.material = name, materials.get(name + SET_ASIDE) or materials[name]


def _show(context: Context, report: Any, is_plan: bool) -> None:
    from ..core.images.diagram import layout_diagram

    _list_materials(context, [material.name for material in report.materials])
    context.view_layer.update()  # Our own changes must not make the plan stale.
    results.show_report(report, is_plan)
    shown.scope = results.scope_stamp(context)
    results.set_picture("layout", layout_diagram(report))


@with_options(MergeSettings, materials=_MATERIALS)
class ATLAS_OT_merge(SceneOperator):
    bl_idname = "atlas.merge"
    bl_label = "Merge Materials"
    bl_description = "Pack the textures into an atlas and leave the fewest materials that look the same"

    def steps(self, context: Context) -> Steps[object]:
        from ..jobs.merge import merge

        return merge(merge_settings(context.scene, self))

    def finish(self, context: Context, result: Any) -> None:
        if self.is_interactive:
            _show(context, result, is_plan=False)
        left = f"; {len(result.left_out)} left as they were" if result.left_out else ""
        self.tell(result.headline() + left, result.warnings())


@with_options(MergeSettings, materials=_MATERIALS)
class ATLAS_OT_analyze(SceneOperator):
    bl_idname = "atlas.analyze"
    bl_label = "Analyze"
    bl_description = "Show what merging would do, without changing anything"

    def steps(self, context: Context) -> Steps[object]:
        from ..jobs.merge import analyze

        return analyze(merge_settings(context.scene, self))

    def finish(self, context: Context, result: Any) -> None:
        if not bpy.app.background:
            _show(context, result, is_plan=True)
        self.tell(result.headline(), result.warnings())


_DISCARD_UV_EDITS = blender.props.BoolProperty(
    name="Discard UV Edits", description="Also restore faces whose UVs were edited on the atlas", options={"SKIP_SAVE"}
)


@with_options(MergeSettings, only=("scope",), discard_uv_edits=_DISCARD_UV_EDITS)
class ATLAS_OT_restore(SceneOperator):
    bl_idname = "atlas.restore"
    bl_label = "Restore"
    bl_description = "Bring back the original materials, slots and UVs, keeping later edits to the mesh"

    def steps(self, context: Context) -> Steps[object]:
        from ..jobs.restore import restore

        return restore(self.scope_of(context), self.discard_uv_edits)

    def finish(self, context: Context, result: Any) -> None:
        results.show_report(None)
        shown.has_kept_uv_edits = result.has_kept_uv_edits
        self.tell(f"Restored {result.meshes} mesh(es)", result.warnings())


@_with_scope
class ATLAS_OT_make_permanent(SceneOperator):
    bl_idname = "atlas.make_permanent"
    bl_label = "Make Permanent"
    bl_description = "Drop the data that Restore and Rebuild need, so that the original materials can be purged"

    def steps(self, context: Context) -> Steps[object]:
        from ..jobs.restore import make_permanent

        return make_permanent(self.scope_of(context))

    def finish(self, context: Context, result: Any) -> None:
        _list_materials(context, [])  # A row counts as a user of its material.
        results.show_report(None)
        self.tell(f"Dropped the restore data of {result} mesh(es)", [])


@_with_scope
class ATLAS_OT_rebuild(SceneOperator):
    bl_idname = "atlas.rebuild"
    bl_label = "Rebuild"
    bl_description = "Repaint the atlas from its source textures as they are now, keeping layout, UVs and file names"

    def steps(self, context: Context) -> Steps[object]:
        from ..jobs.rebuild import rebuild

        return rebuild(self.scope_of(context))

    def finish(self, context: Context, result: Any) -> None:
        self.tell(f"Repainted {result.images} image(s)", result.warnings())


@_with_scope
class ATLAS_OT_verify(SceneOperator):
    bl_idname = "atlas.verify"
    bl_label = "Verify"
    bl_description = "Render the merged objects and their originals, and show where they differ"

    def steps(self, context: Context) -> Steps[object]:
        from ..jobs.verify import verify_scene

        return verify_scene(self.scope_of(context))

    def finish(self, context: Context, result: Any) -> None:
        from ..scene.images.buffers import show_pixels

        image = show_pixels("Atlas Verify", result.picture)
        shown.verdict = result.text()
        summary, *details = shown.verdict.splitlines()
        self.tell(summary, [] if result.is_same else [summary, *details])
        if self.is_interactive:
            _open_in_editor(context, image)


def _open_in_editor(context: Any, image: bpy.types.Image) -> None:
    windows = context.window_manager.windows
    area = next((area for window in windows for area in window.screen.areas if area.ui_type == "IMAGE_EDITOR"), None)
    if area is None:
        blender.ops.wm.window_new()
        area = windows[-1].screen.areas[0]
        area.ui_type = "IMAGE_EDITOR"
    area.spaces.active.image = image
