"""What Windows and macOS do in another way than Linux."""

import os
import sys
import unicodedata
from pathlib import Path

import pytest
import support as s

from atlas_addon.cli import main
from atlas_addon.commands.model_paths import models_in
from atlas_addon.formats.real_paths import real_path
from atlas_addon.formats.staged_files import StagedFiles

pytestmark = pytest.mark.usefixtures("blank")
COMPOSED, DECOMPOSED = (unicodedata.normalize(form, "café") for form in ("NFC", "NFD"))


def model(path, seed=0):
    s.quad(s.textured("髪", s.waves(16, seed=seed)))
    s.quad(s.textured("First", s.waves(16, seed=seed + 1)))
    s.quad(s.plain())
    Path(path).parent.mkdir(exist_ok=True)
    s.save_blend(path)


@pytest.fixture
def lookups_of_macos(blank, monkeypatch):
    """APFS finds a name in any case and any Unicode form, and lists it as it was first written."""
    real_stat, real_listdir = os.stat, os.listdir

    def key(name):
        return unicodedata.normalize("NFD", name).casefold()

    def found(path):
        if os.path.lexists(path) or not os.path.lexists(folder := found(path.parent)):
            return path
        return folder / next((name for name in real_listdir(folder) if key(name) == key(path.name)), path.name)

    monkeypatch.setattr(Path, "stat", lambda path, **options: real_stat(found(path.absolute()), **options))


@pytest.fixture
def disk_that_ignores_case(blank):
    Path("probe").touch()
    if not Path("PROBE").exists():
        pytest.skip("This disk tells cases apart")


@pytest.mark.parametrize("source", ["kit/髪.blend", "kit"])
def test_a_name_that_the_pipes_code_page_lacks_is_printed_as_an_escape(source, monkeypatch):
    model("kit/髪.blend")
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    done = s.atlas_command("merge", source, "-o", "out", "--exclude", "髪", encoding="cp1252")
    assert (done.returncode, done.stderr, Path("out/髪.blend").is_file()) == (0, "", True)
    assert r"\u9aea.blend" in done.stdout


def test_files_are_staged_in_a_folder_with_ordinary_rights(tmp_path):
    """On Windows a file has the rights of the folder that it was made in, wherever it is moved."""
    Path("ordinary").mkdir()
    with StagedFiles(tmp_path) as pending:
        modes = {folder.stat().st_mode for folder in (pending.staging, pending.staging.parent)}
    assert modes == {Path("ordinary").stat().st_mode}


@pytest.mark.skipif(sys.platform != "win32", reason="Other systems replace a file that is open")
def test_a_file_that_is_open_elsewhere_is_named_and_the_rest_taken_back(capfd):
    model("model.blend")
    arguments = ["merge", "model.blend", "-o", "out/model.obj"]
    assert main(arguments) == 0
    files = s.files_below()
    with Path("out/textures/model_basecolor.png").open("rb"):
        assert main([*arguments, "--padding", "9"]) == 1
    assert 'model_basecolor.png" cannot be replaced' in capfd.readouterr().err
    assert s.files_below() == files


@pytest.mark.usefixtures("lookups_of_macos")
@pytest.mark.parametrize("typed", [DECOMPOSED, COMPOSED.upper()])
def test_an_output_folder_in_another_spelling_is_still_no_input(typed):
    Path(COMPOSED, "out").mkdir(parents=True)
    for name in ("a.glb", "out/a.glb"):
        Path(COMPOSED, name).touch()
    assert list(models_in([Path(COMPOSED)], real_path(Path(typed, "out"))).values()) == [Path("a.glb")]


@pytest.mark.usefixtures("lookups_of_macos")
def test_a_file_is_known_in_any_spelling(tmp_path):
    for name in (f"{DECOMPOSED}.png", "Theirs.png"):
        Path(name).touch()
    pending = StagedFiles(tmp_path, [tmp_path / f"{COMPOSED}.png"])
    with pending:
        assert pending.free_name(Path(f"{COMPOSED}.png")).name == f"{COMPOSED}.png"
        assert pending.free_name(Path("theirs.png")).name == "theirs_2.png"
        pending.protect([Path(f"{COMPOSED.upper()}.png")])
        assert pending.free_name(Path(f"{COMPOSED}.png")).name == f"{COMPOSED}_2.png"


@pytest.mark.usefixtures("disk_that_ignores_case")
def test_a_run_that_is_typed_in_another_case_is_the_same_run(capfd):
    model("Kit/Model.blend")
    assert main(["merge", "Kit/Model.blend", "-o", "Kit/Out/Merged.gltf"]) == 0
    files = set(s.files_below())
    assert main(["merge", "kit/model.blend", "-o", "kit/out/merged.gltf", "--padding", "9"]) == 0
    assert set(s.files_below()) == files
    assert main(["merge", "Kit", "-o", "kit/out", "--together", "--to", "glb"]) == 0
    assert [path.name for path in Path("Kit/Out").glob("*.glb")] == ["Model.glb"]
    assert main(["merge", "Kit/Model.blend", "-o", "KIT/MODEL.BLEND", "--overwrite"]) == 1
    assert "is an input" in capfd.readouterr().err
