"""The built zip in a real `blender` program, which ATLAS_BLENDER names."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import support as s
from PIL import Image

MODEL = s.ROOT / "examples/market.glb"


@pytest.fixture(scope="module")
def blender(tmp_path_factory):
    program = os.environ.get("ATLAS_BLENDER")
    s.needs(program, "A blender program in ATLAS_BLENDER")
    resources = tmp_path_factory.mktemp("resources")

    def start(*arguments, prefix=()):
        environment = os.environ | {"BLENDER_USER_RESOURCES": str(resources), "PYTHONPATH": ""}
        command = [*prefix, program, *map(str, arguments)]
        return subprocess.run(command, cwd=s.ROOT, env=environment, capture_output=True, text=True, timeout=400)

    built = subprocess.run(
        [sys.executable, s.ROOT / "tools/build_extension.py", resources], capture_output=True, text=True
    )
    for arguments in (["validate"], ["install-file", "--repo", "user_default", "--enable"]):
        done = start("--offline-mode", "--command", "extension", *arguments, built.stdout.strip())
        assert done.returncode == 0, done.stdout + done.stderr
    return start


def test_the_installed_command_merges(blender, tmp_path):
    done = blender("--command", "atlas", "merge", MODEL, "-o", tmp_path / "merged.glb")
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(s.read_glb(tmp_path / "merged.glb")[0]["materials"]) == 1


def test_the_batch_script_merges_the_open_file_and_fails_with_an_exit_code(blender, tmp_path):
    script = ("--python", s.ROOT / "examples/batch.py", "--", "merge")
    shutil.copy(MODEL, tmp_path)
    assert (
        blender("--background", *script, tmp_path, "-o", tmp_path / "out", "--to", "blend", "--jobs", 2).returncode == 0
    )
    assert blender("--background", tmp_path / "out/market.blend", *script, "-o", tmp_path / "again.glb").returncode == 0
    assert len(s.read_glb(tmp_path / "again.glb")[0]["materials"]) == 1
    failed = blender("--background", tmp_path / "out/market.blend", *script, "-o", tmp_path / "out/market.blend")
    assert (failed.returncode, "is an input" in failed.stderr, "Traceback" in failed.stderr) == (1, True, False)


def test_clicking_through_the_sidebar(blender, tmp_path):
    s.needs(shutil.which("xvfb-run"), "xvfb-run")
    script = Path(__file__).with_name("window_walkthrough.py")
    arguments = (
        "--enable-event-simulate",
        "--window-geometry",
        0,
        0,
        1400,
        1100,
        "--python",
        script,
        "--",
        MODEL,
        tmp_path,
    )
    done = blender(
        *arguments, prefix=("xvfb-run", "--auto-servernum", f"--server-args=-screen 0 1400x1100x24 -fbdir {tmp_path}")
    )
    for dump in tmp_path.glob("*.xwd"):
        Image.frombytes("RGB", (1400, 1100), dump.read_bytes()[-1400 * 1100 * 4 :], "raw", "BGRX").save(
            dump.with_suffix(".png")
        )
    assert ("walkthrough passed" in done.stdout, "Traceback" in done.stderr) == (True, False), (
        f"{done.stderr}\nSee {tmp_path}"
    )
