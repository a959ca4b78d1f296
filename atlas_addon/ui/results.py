"""What the sidebar shows of the last job. Drawing reads only this, and never the scene."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import bpy

if TYPE_CHECKING:
    from ..core.ndarrays import Pixels
    from ..core.report import MaterialReport, Report
    from ..jobs.progress import Progress, Steps

    class Context(bpy.types.Context):
        scene: Any  # Its settings are properties that are made at run time.
        view_layer: bpy.types.ViewLayer
        window_manager: bpy.types.WindowManager
        region: bpy.types.Region
        preferences: bpy.types.Preferences

else:
    Context = bpy.types.Context

blender: Any = bpy  # As in the scene package, which is not loaded until a job starts.
_PLAN_DATA = ("MESH", "MATERIAL", "IMAGE", "NODETREE", "COLLECTION", "KEY")


@dataclass
class Results:
    steps: "Steps[object] | None" = None  # The job that is running.
    progress: "Progress | None" = None
    report: "Report | None" = None
    materials: "dict[str, MaterialReport]" = field(default_factory=dict)
    is_plan: bool = False  # Else the report is of a merge that has happened.
    is_stale: bool = False
    scope: object = None  # What the plan was made for.
    verdict: str = ""
    has_kept_uv_edits: bool = False  # The last Restore did.
    array_lines: list[str] = field(default_factory=list)  # The report of the last texture array.
    previews: Any = None


shown = Results()


def mark_stale(settings: object, context: Context) -> None:
    shown.is_stale = shown.is_plan


def scope_stamp(context: Any) -> object:
    layer, scope = context.view_layer, context.scene.atlas.scope
    if scope == "SELECTED":
        return context.scene.session_uid, [obj.session_uid for obj in layer.objects.selected]
    return context.scene.session_uid, layer.active_layer_collection.name if scope == "COLLECTION" else ""


def show_report(report: "Report | None", is_plan: bool = False) -> None:
    shown.report, shown.is_plan, shown.is_stale, shown.verdict = report, is_plan, False, ""
    shown.has_kept_uv_edits = False
    shown.materials = {material.name: material for material in report.materials} if report else {}


def set_picture(name: str, pixels: "Pixels") -> None:
    """Keep RGBA bytes as an icon."""
    import bpy.utils.previews

    shown.previews = shown.previews or bpy.utils.previews.new()
    shown.previews.pop(name, None)
    preview = shown.previews.new(name)
    preview.image_size = pixels.shape[1], pixels.shape[0]
    preview.image_pixels.foreach_set(pixels.view("i4").ravel())


def icon_of(name: str) -> int:
    return int(shown.previews[name].icon_id) if shown.previews and name in shown.previews else 0


def note_changes(scene: object, depsgraph: Any) -> None:
    if shown.is_plan and not shown.is_stale and not shown.progress:
        is_changed = any(update.id.id_type in _PLAN_DATA or update.is_updated_geometry for update in depsgraph.updates)
        shown.is_stale = is_changed or scope_stamp(bpy.context) != shown.scope


def note_undo(*_: object) -> None:
    if shown.is_plan:
        shown.is_stale = True
    else:
        show_report(None)
    recover_atlases()


def stop_job(*_: object) -> None:
    """Also before undo and loading, which free the data that the job holds."""
    steps, shown.steps, shown.progress = shown.steps, None, None
    if steps:
        steps.close()


def forget(*_: object) -> None:
    stop_job()
    show_report(None)
    shown.array_lines = []
    if shown.previews is not None:
        bpy.utils.previews.remove(shown.previews)
        shown.previews = None


def _has_records() -> bool:
    """Asked first, since it needs no import."""
    return any(text.get("atlas_record") for text in bpy.data.texts)


def recover_atlases(*_: object) -> None:
    if _has_records():
        from ..scene.images.atlas_files import recover_replaced

        recover_replaced()


def note_save(path: str, *_: object) -> None:
    if path and _has_records():
        from ..scene.images.atlas_files import note_saved

        note_saved(Path(path))


HANDLERS = {
    "depsgraph_update_post": note_changes,
    "undo_pre": stop_job,
    "redo_pre": stop_job,
    "undo_post": note_undo,
    "redo_post": note_undo,
    "load_pre": forget,
    "load_post": recover_atlases,
    "save_post": note_save,
}
