"""Runs a job: at once from a script, or step by step from the sidebar, with a progress bar and Esc."""

import os
import time
from typing import Any

import bpy
from bpy.types import Event

from ..core.errors import AtlasError
from ..jobs.progress import Progress, Steps, explain, run, without_garbage_collection
from .results import Context, blender, shown, stop_job

_Operator: Any = bpy.types.Operator
_SECONDS_PER_TICK = 0.05
# Anything else could change the scene under the job.
_HARMLESS_EVENTS = {"MIDDLEMOUSE", "WHEELUPMOUSE", "WHEELDOWNMOUSE", "MOUSEMOVE", "TRACKPADPAN", "TRACKPADZOOM"}


class JobOperator(_Operator):  # type: ignore[misc]
    """Subclasses import their job inside `steps`, which keeps numpy and the jobs out of Blender's start."""

    is_interactive = False

    def steps(self, context: Context) -> Steps[object]:
        raise NotImplementedError

    def finish(self, context: Context, result: Any) -> None:
        self.tell(result.headline(), result.warnings())

    def complete(self, context: Context, result: Any) -> set[str]:
        self.finish(context, result)
        return {"FINISHED"}

    def tell(self, summary: str, warnings: list[str]) -> None:
        for warning in warnings:
            self.report({"WARNING"}, warning)
        self.report({"INFO"}, summary)

    def execute(self, context: Context) -> set[str]:
        try:
            _check_idle()
            result = run(self.steps(context))
        except Exception as error:
            return self._fail(error)
        return self.complete(context, result)

    def invoke(self, context: Context, event: Event) -> set[str]:
        if bpy.app.background:
            return self.execute(context)
        try:
            _check_idle()
            self._steps = self.steps(context)
        except Exception as error:
            return self._fail(error)
        self.is_interactive, shown.steps, shown.progress = True, self._steps, Progress(0, "Starting")
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        context.window_manager.modal_handler_add(self)
        for window in [window for window in context.window_manager.windows if window != context.window]:
            with context.temp_override(window=window):
                blender.ops.atlas.wait("INVOKE_DEFAULT")
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if event.type == "ESC" or shown.steps is not self._steps:
            self.cancel(context)
            self.report({"INFO"}, "Stopped. Nothing was changed")
            return {"CANCELLED"}
        if event.type != "TIMER":
            return _held_back(event)
        deadline = time.monotonic() + _SECONDS_PER_TICK
        try:
            with without_garbage_collection():
                while time.monotonic() < deadline:
                    shown.progress = next(self._steps)
        except StopIteration as end:
            self.cancel(context)
            return self.complete(context, end.value)
        except Exception as error:
            self.cancel(context)
            return self._fail(error)
        _redraw(context)
        return {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        context.window_manager.event_timer_remove(self._timer)
        if shown.steps is self._steps:
            stop_job()
        _redraw(context)

    def _fail(self, error: Exception) -> set[str]:
        if os.environ.get("ATLAS_DEBUG"):
            raise error
        self.report({"ERROR"}, explain(error))
        return {"CANCELLED"}


class ATLAS_OT_wait(_Operator):  # type: ignore[misc]
    bl_idname = "atlas.wait"
    bl_label = "Wait for Atlas"
    bl_description = "Keep another window from changing the scene while a job runs"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Context, event: Event) -> set[str]:
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> set[str]:
        if not shown.steps:
            return {"CANCELLED", "PASS_THROUGH"}
        if event.type == "ESC":
            stop_job()
        return {"PASS_THROUGH"} if event.type == "TIMER" else _held_back(event)


def _held_back(event: Event) -> set[str]:
    return {"PASS_THROUGH" if event.type in _HARMLESS_EVENTS else "RUNNING_MODAL"}


def _check_idle() -> None:
    if shown.steps:
        raise AtlasError("Another Atlas job is running. Wait for it, or stop it with Esc")


def _redraw(context: Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()
