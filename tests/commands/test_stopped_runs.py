"""A full disk, and Ctrl+C."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import bpy
import pytest
import support as s

from atlas_addon.cli import main
from atlas_addon.commands import merge as merge_command

pytestmark = pytest.mark.usefixtures("blank")


@contextmanager
def files_of_at_most(size):
    """Blender's writers fail under this limit as they do on a full disk."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def dense_model(name):
    s.grid([s.textured("First"), s.textured("Second", s.waves(16, seed=1))], cuts=90)
    s.save_blend(name)


@pytest.mark.parametrize(
    "arguments",
    [
        *(f"merge a.blend -o out/a.{suffix}" for suffix in ("blend", "glb", "gltf", "fbx", "obj")),
        "merge a.blend b.blend -o out --together",
        "array a.blend -o out/a",
    ],
)
def test_no_short_file_is_published_and_the_cause_is_named(arguments, capfd):
    dense_model("a.blend")
    s.save_blend("b.blend")
    files = s.files_below()
    capfd.readouterr()
    with files_of_at_most(40_000):
        status = main(arguments.split())
    message = capfd.readouterr().err
    assert (status, "File too large" in message, message.count("\n")) == (1, True, 1), message
    assert s.files_below() == files


@pytest.mark.parametrize("is_swallowed", [False, True])
def test_ctrl_c_inside_an_importer_stops_the_run(is_swallowed, monkeypatch, capfd):
    s.quad(s.textured())
    bpy.ops.export_scene.fbx(filepath=str(Path("model.fbx").resolve()))
    bpy.ops.import_scene.fbx(filepath=str(Path("model.fbx").resolve()))
    importer = sys.modules["io_scene_fbx.import_fbx"]
    load = importer.load

    def load_after_ctrl_c(*arguments, **keywords):
        with suppress(*[KeyboardInterrupt] * is_swallowed):
            signal.raise_signal(signal.SIGINT)
        return load(*arguments, **keywords)

    monkeypatch.setattr(importer, "load", load_after_ctrl_c)
    monkeypatch.setattr("atlas_addon.scene.files.models.start_empty", lambda: None)  # It would load the importer anew.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts with it ignored.
    capfd.readouterr()
    try:
        status = main(["merge", "model.fbx", "-o", "out/model.glb"])
    finally:
        signal.signal(signal.SIGINT, previous)
    assert (status, capfd.readouterr().err.splitlines()[-1], Path("out").exists()) == (1, "atlas: stopped", False)


def test_ctrl_c_while_blender_starts_stops_the_run():
    s.quad(s.textured())
    s.save_blend()
    script = (
        "import signal, sys; from atlas_addon.cli import run\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.addaudithook(lambda event, about: event == 'import' and about[0] == 'bl_ui'"
        " and signal.raise_signal(signal.SIGINT)); run()"
    )
    command = [sys.executable, "-c", script, "merge", "model.blend", "-o", "out/model.blend"]
    environment = os.environ | {"PYTHONPATH": str(s.ROOT)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (done.returncode, "atlas: stopped" in done.stderr, Path("out").exists()) == (1, True, False)


@pytest.mark.parametrize("error", [ValueError("late"), OSError(28, "No space left on device")])
def test_a_failure_after_writing_does_not_deny_what_was_written(error, monkeypatch, capfd):
    s.quad(s.textured())
    s.quad(s.plain())
    s.save_blend()
    s.fail_at(monkeypatch, merge_command, "_report_file", 2, error)
    assert main(["merge", "model.blend", "-o", "out.blend", "--report", "report.json"]) == 1
    printed = capfd.readouterr()
    assert (Path("out.blend").is_file(), "Wrote" in printed.out) == (True, True)
    assert "nothing" not in printed.err.lower()
