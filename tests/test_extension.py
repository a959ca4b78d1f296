"""The built zip, against the rules of Blender's extension platform."""

import re
import subprocess
import sys
import zipfile

import pytest
import support as s

from tools.build_extension import build

# Loads the unpacked zip as Blender does, with nothing else of the project in reach, and merges a folder through it.
RUN_THE_ZIP = """
import importlib.util as util, sys
import bpy
spec = util.spec_from_file_location("extension", "unpacked/__init__.py")
sys.modules["extension"] = package = util.module_from_spec(spec)
spec.loader.exec_module(package)
from extension.cli import main
from extension.scene.compat import exit_if_teardown_would_crash, openimageio
before = list(sys.path)
package.register()
assert main(["merge", "kit/model.blend", "-o", "one.blend"]) == main(["merge", "kit", "-o", "out"]) == 0
assert bool(openimageio()) == hasattr(bpy.utils, "expose_bundled_modules")
package.unregister()
assert set(sys.path) - set(before) <= set(bpy.utils.script_paths(subdir="modules")), sys.path
exit_if_teardown_would_crash(0)
"""


@pytest.fixture
def archive(tmp_path):
    with zipfile.ZipFile(build(tmp_path)) as opened:
        yield opened


def test_nothing_in_the_zip_names_the_module_search_path(archive):
    changes = re.compile(rb"sys\.path\b|from sys import|addsitedir|expose_bundled_modules|PYTHONPATH")
    assert "commands/batch_worker.py" in archive.namelist()
    assert [name for name in archive.namelist() if changes.search(archive.read(name))] == []


@pytest.mark.usefixtures("blank")
def test_the_zip_merges_and_starts_workers_without_changing_the_search_path(archive, tmp_path):
    archive.extractall("unpacked")
    s.quad(s.textured())
    s.quad(s.plain())
    (tmp_path / "kit").mkdir()
    s.save_blend("kit/model.blend")
    (tmp_path / "json.py").write_text("raise SystemExit('A worker took this for the standard module')")
    done = subprocess.run([sys.executable, "-P", "-c", RUN_THE_ZIP], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert (tmp_path / "out/model.blend").is_file()
