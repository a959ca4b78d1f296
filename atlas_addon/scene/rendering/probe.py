"""Find out whether EEVEE can render here. Without a GPU context Blender aborts, so another process tries it."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import bpy

from ...core.errors import AtlasError, UsageError
from ..compat import blender

Waiting = TypeVar("Waiting")

# Without a graphics card, a first render compiles shaders for some 20 seconds. A driver that hangs gets no longer.
_PATIENCE_SECONDS = 180.0
_POLL_SECONDS = 0.05
# The factory scene has EEVEE and a lit cube. The folder travels in the environment, so that no path becomes code.
_TRIAL = """
import ctypes, os, bpy
if os.name == "nt":  # A crash must not wait in a dialog.
    ctypes.windll.kernel32.SetErrorMode(0x8003)
bpy.ops.wm.read_factory_settings()
scene, folder = bpy.context.scene, os.environ["ATLAS_TRIAL_FOLDER"]
scene.render.resolution_x = scene.render.resolution_y = 16
scene.render.film_transparent, scene.render.filepath = True, os.path.join(folder, "trial.png")
scene.eevee.taa_render_samples, scene.eevee.use_shadows, scene.world.probe_resolution = 1, False, "128"
bpy.ops.render.render(write_still=True)
if 0 < sum(bpy.data.images.load(scene.render.filepath).pixels[:][3::4]) < 16 * 16:
    os.mkdir(os.path.join(folder, "drawn"))
os._exit(0)
"""
_answers: dict[tuple[str, ...], bool] = {}


def can_use_eevee(waiting: Waiting) -> Generator[Waiting, None, bool]:
    """Yields `waiting` until it knows. ATLAS_RENDERER can rule EEVEE out, or insist on it."""
    wanted = os.environ.get("ATLAS_RENDERER", "").strip().lower()
    if wanted not in ("", "eevee", "cycles"):
        raise UsageError(f'ATLAS_RENDERER is "{wanted}". Set it to eevee or cycles, or leave it out')
    if wanted == "cycles":
        return False
    works = yield from has_gpu_context(waiting)
    if wanted and not works:
        raise AtlasError(
            "ATLAS_RENDERER asks for EEVEE, but Blender finds no GPU context. "
            "Install a graphics driver; on Linux, Mesa's EGL will do"
        )
    return works


def has_gpu_context(waiting: Waiting) -> Generator[Waiting, None, bool]:
    if not bpy.app.background:  # It draws the window.
        return True
    command = _trial_command()
    if command not in _answers:
        _answers[command] = yield from _draws(command, waiting)
    return _answers[command]


def _trial_command() -> tuple[str, ...]:
    if not bpy.app.binary_path:
        return sys.executable, "-P", "-c", _TRIAL  # With -P, no script in the working folder is taken for a module.
    given = [name for flag, name in zip(sys.argv, sys.argv[1:]) if flag == "--gpu-backend"]
    backend = given[-1] if given else blender.context.preferences.system.gpu_backend.lower()
    options = ("--background", "--factory-startup", "--disable-crash-handler", "--gpu-backend", backend)
    return bpy.app.binary_path, *options, "--python-expr", _TRIAL


def _draws(command: tuple[str, ...], waiting: Waiting) -> Generator[Waiting, None, bool]:
    with tempfile.TemporaryDirectory(prefix="atlas-", ignore_cleanup_errors=True) as folder:
        # Whatever a crash leaves behind goes with the folder.
        environment = os.environ | dict.fromkeys(("ATLAS_TRIAL_FOLDER", "TMPDIR", "TEMP"), folder)
        nowhere = subprocess.DEVNULL
        try:
            trial = subprocess.Popen(command, env=environment, stdin=nowhere, stdout=nowhere, stderr=nowhere)
        except OSError:
            return False
        deadline = time.monotonic() + _PATIENCE_SECONDS
        try:
            while trial.poll() is None and time.monotonic() < deadline:
                yield waiting
                with suppress(subprocess.TimeoutExpired):
                    trial.wait(_POLL_SECONDS)
        finally:
            trial.kill()
            trial.wait()
        return Path(folder, "drawn").exists()
