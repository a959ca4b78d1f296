"""Outputs that share a folder, and running the command again. These run in this process, which is quicker."""

import json
import shutil
from pathlib import Path

import bpy
import pytest
import support as s
import written_models

from atlas_addon.cli import main
from atlas_addon.formats.side_files import side_files_of
from atlas_addon.scene.files.models import open_model, start_empty
from atlas_addon.scene.images.buffers import read_pixels

pytestmark = pytest.mark.usefixtures("blank")
STORED = s.ROOT / "tests/stored"
WITH_SIDE_FILES = ["blend", "gltf", "fbx", "obj"]


def piece(path, seed):
    """Two materials that merge, and "Kept" with its diffuse.png."""
    start_empty()
    for offset, name in enumerate(["First", "Second", "Kept"]):
        file = f"{seed}/diffuse.png" if name == "Kept" else f"{seed}/{name}.png"
        s.quad(s.textured(name, s.image(s.waves(16, seed=3 * seed + offset), name=file)))
    Path(path).parent.mkdir(exist_ok=True)
    if path.endswith(".blend"):
        s.save_blend(path)
    else:
        bpy.ops.export_scene.gltf(filepath=str(Path(path).resolve()), export_format="GLTF_SEPARATE")


def merge(*arguments):
    assert main(["merge", *arguments, "--exclude", "Kept"]) == 0


def shown(path):
    """The texels of each image that a model shows."""
    open_model(Path(path).resolve())
    images = {node.image for material in s.used_materials() for node in s.nodes_of(material, "TexImage")}
    assert images
    assert all(image.size[0] for image in images)
    return sorted(read_pixels(image).tobytes() for image in images)


def names(folder="out"):
    return {path.as_posix() for path in s.files_below(folder)}


@pytest.mark.parametrize("suffix", WITH_SIDE_FILES)
def test_a_kit_that_loses_and_gains_pieces(suffix):
    for seed, name in enumerate("bcd"):
        piece(f"kit/{name}.blend", seed)
    arguments = ("kit", "-o", "out", "--together", "--to", suffix)
    merge(*arguments)
    before = shown(f"out/b.{suffix}")
    Path("kit/b.blend").unlink()
    merge(*arguments, "--overwrite")
    assert shown(f"out/b.{suffix}") == before != shown(f"out/c.{suffix}")
    piece("kit/a.blend", 7)
    merge(*arguments)
    assert shown(f"out/b.{suffix}") == before != shown(f"out/a.{suffix}")
    files = names()
    merge(*arguments, "--padding", "5")
    assert names() == files


@pytest.mark.parametrize("suffix", ["gltf", "fbx", "obj"])
@pytest.mark.parametrize("way", ["--overwrite", "--together"])
def test_images_with_one_name_stay_apart(suffix, way):
    piece("kit/a.blend", 0)
    piece("kit/b.blend", 1)
    bpy.data.materials["Kept"].name = "Kept too"
    s.save_blend("kit/b.blend")
    for arguments in [["kit"]] if way == "--together" else [["kit/a.blend"], ["kit/b.blend"]]:
        merge(*arguments, "-o", "out", "--to", suffix, way, "--exclude", "Kept too")
    for seed, name in enumerate("ab"):
        open_model(Path(f"out/{name}.{suffix}").resolve())
        (kept,) = (material for material in s.used_materials() if material.name.startswith("Kept"))
        (node,) = s.nodes_of(kept, "TexImage")
        assert (read_pixels(node.image)[..., :3] == s.waves(16, seed=3 * seed + 2)).all()


def test_a_parallel_batch_gives_each_model_its_own_images():
    models = ["one/a.blend", "two/b.gltf", "three/c.gltf"]
    for seed, path in enumerate(models):
        piece(path, seed)
    merge(*models, "-o", "out", "--to", "gltf", "--jobs", "2", "--overwrite")
    assert len({texels for name in "abc" for texels in shown(f"out/{name}.gltf")}) == 6


def test_a_renamed_glb_of_a_kit_keeps_the_images_that_it_links_to():
    models = ["one/a.gltf", "two/b.gltf"]
    for seed, path in enumerate(models):
        piece(path, seed)
    merge(*models, "-o", "out", "--together", "--to", "glb")
    before = shown(Path("out/a.glb").rename("out/approved.glb"))
    piece("one/a.gltf", 5)
    merge(*models, "-o", "out", "--together", "--to", "glb")
    assert shown("out/approved.glb") == before != shown("out/a.glb")


@pytest.mark.parametrize("suffix", WITH_SIDE_FILES)
@pytest.mark.parametrize("directory", ["", "//maps", "elsewhere"])
def test_merging_again_keeps_the_file_names(suffix, directory):
    runs = []
    for seed in range(2):
        piece("model.blend", seed)
        merge("model.blend", "-o", f"out/100% of a%20b.{suffix}", "--directory", directory)
        runs.append((names() | names("elsewhere"), set(shown(f"out/100% of a%20b.{suffix}"))))
    assert runs[0][0] == runs[1][0]
    assert not runs[0][1] & runs[1][1]


@pytest.mark.parametrize("suffix", WITH_SIDE_FILES)
@pytest.mark.parametrize("keep", [shutil.copyfile, shutil.move])
def test_a_copy_of_an_output_keeps_its_files(suffix, keep):
    piece("model.blend", 0)
    merge("model.blend", "-o", f"out/model.{suffix}")
    keep(f"out/model.{suffix}", f"out/approved.{suffix}")
    before = shown(f"out/approved.{suffix}")
    named = side_files_of(Path(f"out/approved.{suffix}"))
    side_files = {path: path.read_bytes() for path in named if path.exists()}
    piece("model.blend", 1)
    merge("model.blend", "-o", f"out/model.{suffix}", "--overwrite")
    assert shown(f"out/approved.{suffix}") == before != shown(f"out/model.{suffix}")
    assert {path: path.read_bytes() for path in side_files} == side_files


@pytest.mark.parametrize(("suffix", "part"), [("gltf", "bin"), ("obj", "mtl")])
def test_a_side_file_is_written_beside_a_strangers_and_an_edited_one_is_refused(suffix, part, capfd):
    piece("model.blend", 0)
    Path(f"merged.{part}").write_text("of another model")
    merge("model.blend", "-o", f"merged.{suffix}", "--overwrite")
    before = shown(f"merged.{suffix}")
    Path(f"merged_2.{part}").write_text("my own edits")
    assert main(["merge", "model.blend", "-o", f"merged.{suffix}"]) == 1
    assert f'merged_2.{part}" exists already' in capfd.readouterr().err
    merge("model.blend", "-o", f"merged.{suffix}", "--overwrite")
    assert (shown(f"merged.{suffix}"), Path(f"merged.{part}").read_text()) == (before, "of another model")


def test_a_batch_notices_a_changed_buffer_whatever_it_is_called(capfd):
    piece("model.blend", 0)
    Path("kit").mkdir()
    bpy.ops.export_scene.gltf(filepath=str(Path("kit/scene.gltf").resolve()), export_format="GLTF_SEPARATE")
    Path("kit/scene.gltf").rename("kit/model.gltf")
    merge("kit", "-o", "out")
    with Path("kit/scene.bin").open("ab") as file:
        file.write(bytes(4))
    merge("kit", "-o", "out")
    assert capfd.readouterr().out.count("1 merged, 0 skipped") == 2


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_kit_is_merged_again(version):
    shutil.copytree(STORED / f"receipt_v{version}", "out")
    assert json.loads(Path("out/.b.gltf.atlas").read_bytes())["version"] == version
    files, before = names(), shown("out/c.gltf")
    for seed, name in enumerate("abc"):
        piece(f"kit/{name}.blend", seed)
    arguments = ("-o", "out", "--together", "--to", "gltf", "--name", "kit")
    merge("kit/a.blend", "kit/b.blend", *arguments)
    assert shown("out/c.gltf") == before
    assert "out/b_2.bin" not in names()
    merge("kit", *arguments)
    assert shown("out/c.gltf") != before
    assert files <= names()
    assert Path("out/textures/kit_basecolor.png") in side_files_of(Path("out/c.gltf"))


def test_a_file_that_packs_its_images_automatically_gets_its_atlas_packed():
    s.grid([s.textured("Wood"), s.textured("Brick")])
    bpy.data.use_autopack = True
    written_models.write("merged.blend")
    written_models.reopened("merged.blend")
    (material,) = s.used_materials()
    assert s.maps_of(material)["basecolor"].packed_file.data == Path("out/textures/merged_basecolor.png").read_bytes()
