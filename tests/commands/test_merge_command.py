"""`atlas merge` and `atlas verify`. They get a process of their own only where that matters, as it takes seconds."""

import io
import json
import os
import struct
import subprocess
import sys
import zlib
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import bpy
import pytest
import support as s

from atlas_addon.cli import main
from atlas_addon.core.errors import AtlasError
from atlas_addon.scene.files import models
from atlas_addon.scene.files.models import open_model

pytestmark = pytest.mark.usefixtures("blank")


def model(name="model.blend", seed=0):
    bpy.ops.wm.read_homefile(use_empty=True)
    shader = s.Shader("Metal")
    orm = shader.node(
        "SeparateColor", {"Color": shader.data(s.image(s.waves(32), "Non-Color", f"orm{seed}.png"))}
    ).node.outputs
    color = shader.texture(s.image(s.waves(32, seed=seed), name=f"color{seed}.png"))
    normal = shader.normal_map(s.image(s.bumps(32), "Non-Color", f"normal{seed}.png"))
    s.quad(shader.set(Base_Color=color, Roughness=orm[1], Metallic=orm[2], Normal=normal))
    s.quad(s.plain())
    path = Path(name).resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    s.save_blend(name) if path.suffix == ".blend" else s.export_gltf(name)
    return path


def atlas(*arguments):
    models.start_empty()
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as errors:
        status = main(list(map(str, arguments)))
    return SimpleNamespace(returncode=status, stdout=out.getvalue(), stderr=errors.getvalue())


def succeeds(*arguments, command=atlas):
    done = command(*arguments)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def fails(code, words, *arguments, command=atlas):
    files = s.files_below()
    done = command(*arguments)
    assert (done.returncode, done.stderr.count("\n")) == (code, 1), done.stderr
    assert words in done.stderr
    assert s.files_below() == files


@pytest.mark.parametrize("suffix", ["blend", "glb", "gltf", "fbx", "obj"])
def test_every_format_is_written_with_its_maps_and_read_again(suffix):
    model()
    look = s.remember_look()
    output = succeeds("merge", "model.blend", "-o", f"out/merged.{suffix}")
    assert output.split("Materials")[1].split()[:2] == ["2", "1"]
    assert (Path("out/textures").exists(), list(Path("out").glob(".atlas-*"))) == (suffix != "glb", [])
    Path("out").rename("moved")
    open_model(Path(f"moved/merged.{suffix}").resolve())
    (material,) = s.used_materials()
    (shader,) = s.nodes_of(material, "BsdfPrincipled")
    assert all(shader.inputs[name].is_linked for name in ("Base Color", "Roughness", "Metallic", "Normal"))
    assert all(node.image.size[0] for node in s.nodes_of(material, "TexImage"))
    if suffix not in ("fbx", "obj"):  # Their importers change specular by themselves.
        s.assert_same_look(look)
    succeeds("merge", f"moved/merged.{suffix}", "-o", "again.glb")


@pytest.mark.parametrize("name", ["merged.glb", "merged.gltf"])
def test_gltf_output_is_valid(name):
    succeeds("merge", model("model.glb"), "-o", name)
    assert s.node_script("validate_gltf.mjs", Path(name).resolve())["numErrors"] == 0


def test_a_blend_output_keeps_left_out_textures_and_can_be_restored():
    model()
    bpy.ops.file.make_paths_relative()
    s.save_blend()
    succeeds("merge", "model.blend", "-o", "deep/down/merged.blend")
    open_model(Path("deep/down/merged.blend").resolve())
    bpy.ops.atlas.restore(scope="SCENE")
    assert all(image.size[0] == 32 for image in bpy.data.images)


def test_the_same_input_gives_the_same_bytes():
    model()
    for folder in "ab":
        assert "Painting" in succeeds("merge", "model.blend", "-o", f"{folder}/merged.glb", command=s.atlas_command)
    assert Path("a/merged.glb").read_bytes() == Path("b/merged.glb").read_bytes()


def test_only_its_own_unchanged_output_is_replaced():
    model()
    fails(1, "is an input", "merge", "model.blend", "-o", "model.blend", "--overwrite")
    succeeds("merge", "model.blend", "-o", "merged.gltf")
    files = set(s.files_below())
    succeeds("merge", "model.blend", "-o", "merged.gltf", "--padding", "8")
    assert set(s.files_below()) == files
    Path("merged.gltf").write_text("my own edits")
    fails(1, "exists already", "merge", "model.blend", "-o", "merged.gltf")
    succeeds("merge", "model.blend", "-o", "merged.gltf", "--overwrite")


@pytest.mark.parametrize("suffix", ["blend", "glb", "gltf", "fbx", "obj"])
def test_an_unreadable_model(suffix):
    Path(f"broken.{suffix}").write_text("not a model")
    command = s.atlas_command if suffix in ("blend", "fbx") else atlas  # One complains through C, one through Python.
    fails(1, f"broken.{suffix}", "merge", f"broken.{suffix}", "-o", "out/merged.glb", command=command)


@pytest.mark.parametrize(
    ("code", "words", "arguments"),
    [
        (1, "does not exist", ["missing.glb", "-o", "a.glb"]),
        (1, "cannot be written", ["model.blend", "-o", "model.blend/a.glb"]),
        (1, "No mesh is selected", ["model.blend", "-o", "a.glb", "--scope", "selected"]),
        (2, "-o OUTPUT", ["model.blend"]),
        (2, "Name a model", ["-o", "a.glb"]),
        (2, "not a model file", ["model.blend", "-o", "a.stl"]),
        (2, "max_size", ["model.blend", "-o", "a.glb", "--max-size", "huge"]),
        (2, "--together", ["model.blend", "model.blend", "-o", "a.glb"]),
    ],
)
def test_mistakes_get_one_sentence(code, words, arguments):
    model()
    fails(code, words, "merge", *arguments)


def test_a_full_disk_while_painting():
    resource = pytest.importorskip("resource")
    s.quad(s.textured(pixels=s.noise(256)))
    s.save_blend()
    limited = partial(s.atlas_command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000)))
    fails(1, "File too large", "merge", "model.blend", "-o", "out/merged.glb", command=limited)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts mapped memory against the cap")
def test_huge_inputs_are_left_out_within_a_cap_on_memory_and_time():
    import resource

    path = s.save_pixels("huge.png", s.solid((1, 2, 3)))
    header = b"IHDR" + struct.pack(">2I5B", 100_000, 100_000, 8, 2, 0, 0, 0)
    path.write_bytes(path.read_bytes()[:12] + header + struct.pack(">I", zlib.crc32(header)) + path.read_bytes()[33:])
    s.quad(s.textured("Huge", bpy.data.images.load(str(path))))
    s.quad(s.textured("Endless", s.waves(1024)), (0, 0, 8000, 8000))
    s.quad(s.textured())
    s.save_blend()

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    done = s.atlas_command("merge", "model.blend", "-o", "merged.blend", preexec_fn=cap)
    assert (done.returncode, 'Left "Huge"' in done.stdout, 'Left "Endless"' in done.stdout) == (0, True, True)


def test_a_killed_process_leaves_no_half_written_file_under_a_final_name():
    model()
    script = (
        "import os, sys; from atlas_addon.jobs import encoding; from atlas_addon.cli import main\n"
        "def die(path, *_): path.write_bytes(b'half'); os.kill(os.getpid(), 9)\n"
        "encoding.write_png = die; main(['merge', 'model.blend', '-o', 'out/merged.blend'])"
    )
    done = subprocess.run([sys.executable, "-c", script], env=os.environ | {"PYTHONPATH": str(s.ROOT)}, timeout=60)
    assert done.returncode == (9 if sys.platform == "win32" else -9)
    assert all(path.name.startswith(".atlas-") for path in Path("out").iterdir())
    succeeds("merge", "model.blend", "-o", "out/merged.blend")


def test_a_models_scripts_are_not_run():
    model()
    script = bpy.data.texts.new("startup.py")
    script.write(f"open({str(Path('ran').resolve())!r}, 'w')")
    script.use_module = True
    s.save_blend()
    succeeds("merge", "model.blend", "-o", "merged.glb")
    assert not Path("ran").exists()


def test_dry_run_writes_only_the_report():
    model()
    files = set(s.files_below())
    for _ in range(2):
        succeeds("merge", "model.blend", "--dry-run", "--report", "report.json")
    assert set(s.files_below()) - files == {Path("report.json")}
    report = json.loads(Path("report.json").read_text())
    assert (report["before"]["materials"], report["after"]["materials"]) == (2, 1)
    fails(1, "is an input", "merge", "model.blend", "--dry-run", "--report", "model.blend", "--overwrite")


def test_settings_come_from_a_file_and_flags_win():
    model()
    Path("atlas.toml").write_text('page-shape = "square"\nmax_size = 64\n[materials.Metal]\nscale = 0.5\n')
    succeeds(
        "merge", "model.blend", "--dry-run", "--settings", "atlas.toml", "--page-shape", "tight", "--report", "r.json"
    )
    report = json.loads(Path("r.json").read_text())
    assert (report["materials"][0]["scale"], report["pages"][0]["width"] * report["pages"][0]["height"]) == (0.5, 720)


def test_strict_fails_when_a_material_is_left_out():
    model()
    Path("sources/color0.png").unlink()
    fails(1, "color0.png", "merge", "model.blend", "-o", "merged.glb", "--strict")


def test_a_folder_is_merged_file_by_file():
    for seed, name in enumerate(["kit/a.glb", "kit/b.blend", "kit/inner/a.glb"]):
        model(name, seed)
    Path("kit/bad.glb").write_text("broken")
    Path("kit/notes.txt").write_text("not a model")
    arguments = ("merge", "kit", "-o", "kit/out", "--jobs", 2, "--report", "report.json")
    done = atlas(*arguments)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (1, "3 merged, 0 skipped, 1 failed")
    assert "bad.glb" in done.stderr
    assert [file["status"] for file in json.loads(Path("report.json").read_text())["files"]] == [
        "merged",
        "merged",
        "failed",
        "merged",
    ]
    assert all(Path("kit/out", name).is_file() for name in ("a.glb", "b.blend", "inner/a.glb"))
    Path("kit/bad.glb").unlink()
    s.save_pixels("sources/color1.png", s.waves(32, seed=50))
    assert succeeds(*arguments).splitlines()[-1] == "1 merged, 2 skipped, 0 failed"


@pytest.mark.parametrize("suffix", ["gltf", "obj", "blend"])
def test_a_kit_shares_one_atlas(suffix):
    model("kit/a.glb")
    model("kit/b.blend", seed=1)
    look = s.remember_look()
    succeeds("merge", "kit", "-o", "town", "--together", "--to", suffix)
    assert [path.name for path in Path("town/textures").glob("*basecolor*")] == ["town_basecolor.png"]
    open_model(Path(f"town/b.{suffix}").resolve())
    assert sorted(bpy.data.objects.keys()) == ["Metal", "Plain"]
    assert s.texel(bpy.data.objects["Plain"], "basecolor.png" if suffix == "obj" else "basecolor")[:3] == [
        124,
        188,
        231,
    ]
    if suffix != "obj":
        s.assert_same_look(look)


def test_verify_names_the_materials_that_differ():
    model()
    succeeds("merge", "model.blend", "-o", "merged.glb")
    assert "Looks the same" in succeeds("verify", "model.blend", "merged.glb")
    model("other.blend", seed=5)
    done = atlas("verify", "model.blend", "other.blend", "--picture", "look.png")
    assert (done.returncode, '"Metal" differs' in done.stdout, '"Plain"' in done.stdout) == (1, True, False)
    assert Path("look.png").is_file()


def test_a_blend_that_opens_with_a_complaint_is_merged_and_the_complaint_passed_on(monkeypatch):
    path, real_open = model(), bpy.ops.wm.open_mainfile

    def open_and_complain(**keywords):
        real_open(**keywords)
        raise RuntimeError("Error: 1 sequence strips were not read")

    fake = SimpleNamespace(
        context=bpy.context, ops=SimpleNamespace(wm=SimpleNamespace(open_mainfile=open_and_complain))
    )
    monkeypatch.setattr(models, "blender", fake)
    assert open_model(path) == [f'"{path}" was read only in part: 1 sequence strips were not read']
    Path("junk.blend").write_text("junk")
    with pytest.raises(AtlasError, match="cannot be read"):
        open_model(Path("junk.blend").resolve())
