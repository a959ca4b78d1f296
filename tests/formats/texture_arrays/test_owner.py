"""Several files that build arrays into one folder."""

import shutil
from pathlib import Path

import bpy
import pytest
import support as s
from array_support import build, build_sets, manifest

from atlas_addon.cli import main
from atlas_addon.scene.files.models import open_model, start_empty

pytestmark = pytest.mark.usefixtures("blank")


def level(path, *materials):
    start_empty()
    for name in materials:
        s.quad(s.textured(name, s.image(s.waves(16, seed=len(path)), name=f"{len(path)}.png")), (0, 0, 3, 3))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    s.save_blend(path)


def built(**values):
    return Path(build(**{"name": ""} | values).manifest).stem


def files_of(stem):
    return {path: path.read_bytes() for path in Path("out").glob(f"{stem}[._]*")}


@pytest.mark.parametrize("materials", [("Brick", "Moss"), ("Sand", "Rock")])
def test_two_files_with_one_name_keep_an_array_each(materials):
    level("a/level.blend", "Brick", "Moss")
    assert built() == "level_array"
    s.save_blend("a/level.blend")
    first = files_of("level_array")
    level("other/level.blend", *materials)
    assert '"level_array-2"' in build(name="").warnings()[0]
    assert built() == "level_array-2"
    assert files_of("level_array") == first
    open_model(Path("a/level.blend").resolve())
    assert built() == "level_array"


def test_a_copy_of_the_file_builds_beside_the_original():
    level("a/level.blend", "Brick", "Moss")
    built()
    s.save_blend("a/level.blend")
    shutil.copytree("a", "b")
    open_model(Path("b/level.blend").resolve())
    assert built() == "level_array-2"


def test_the_owner_is_known_after_restore_a_rename_and_a_move():
    level("a/level.blend", "Brick", "Moss")
    built(name="kit")
    bpy.ops.atlas.restore(scope="SCENE")
    s.save_blend("a/level.blend")
    Path("a").rename("moved")
    Path("moved/level.blend").rename("moved/town.blend")
    level("stranger/town.blend", "Brick", "Moss")
    assert built(name="kit") == "kit-2"
    level("a/level.blend", "Sand", "Rock")
    assert built(name="kit") == "kit-3"
    shutil.rmtree("a")
    open_model(Path("moved/town.blend").resolve())
    assert built(name="kit") == "kit"


def test_a_copy_of_the_whole_project_owns_its_copy_of_the_array():
    level("a/level.blend", "Brick", "Moss")
    built(directory="//textures")
    s.save_blend("a/level.blend")
    shutil.copytree("a", "b")
    open_model(Path("b/level.blend").resolve())
    assert built(directory="//textures") == "level_array"


def test_a_build_that_was_never_saved_is_still_the_files_own():
    level("level.blend", "Brick", "Moss")
    built()
    open_model(Path("level.blend").resolve())
    assert built() == "level_array"


@pytest.mark.parametrize(("materials", "stem"), [(("moss", "Sand"), "kit"), (("Sand", "Rock"), "kit-2")])
def test_a_manifest_without_an_owner_goes_to_a_file_that_has_its_materials(materials, stem):
    Path("out").mkdir()
    shutil.copy(s.ROOT / "tests/stored/array_manifest_v1.json", "out/kit.json")
    index = manifest()["slices"]["moss"]["index"]
    level("level.blend", *materials)
    assert (built(name="kit"), manifest()["slices"]["moss"]["index"]) == (stem, index)


def test_two_folders_of_sets_keep_an_array_each():
    build_sets({"brick.png": s.waves(8)})
    s.save_pixels("other/sets/sand.png", s.waves(8))
    assert built(name="kit", source=str(Path("other/sets").resolve())) == "kit-2"
    assert not manifest()["slices"]["brick"]["reserved"]


def test_the_command_refuses_another_models_array(capfd):
    level("a/level.blend", "Brick", "Moss")
    level("other/level.blend", "Sand", "Rock")
    assert main(["array", "a/level.blend", "-o", "out/kit"]) == 0
    files = s.files_below()
    assert main(["array", "other/level.blend", "-o", "out/kit"]) == 1
    assert ("would lose its slices" in capfd.readouterr().err, s.files_below()) == (True, files)
    Path("a").rename("moved")
    assert main(["array", "moved/level.blend", "-o", "out/kit"]) == 0
    assert main(["array", "other/level.blend", "-o", "out/kit", "--overwrite"]) == 0
    open_model(Path("out/kit.blend").resolve())
    assert built(name="kit") == "kit"
