"""Whatever goes wrong, and wherever, the scene and the disk are as they were."""

import errno
import itertools
import tempfile
import threading
from pathlib import Path

import bpy
import pytest
import support as s
from support import fail_at

from atlas_addon.formats.staged_files import StagedFiles
from atlas_addon.jobs import encoding, merge, planning, rebuild, restore, verify
from atlas_addon.scene.apply import atlas as apply_atlas
from atlas_addon.scene.apply import edits as apply
from atlas_addon.scene.apply import join
from atlas_addon.scene.bake import cycles as bake
from atlas_addon.scene.images import atlas_images
from atlas_addon.scene.mesh import cuts
from atlas_addon.scene.rendering import studio as snapshots
from atlas_addon.scene.restore import record
from atlas_addon.scene.restore import take_back as restoring

pytestmark = pytest.mark.usefixtures("blank")


def busy_scene():
    shader = s.Shader("Clouds")
    s.cube(shader.set(Base_Color=shader.node("TexNoise", {"Scale": 1.0, "Detail": 0.0}, out="Color"), Roughness=0.1))
    floor = s.grid([s.textured("Floor", s.waves(256)), s.plain()], (0, 0, 5.5, 5.5), cuts=2)
    floor.shape_key_add()
    first = s.quads([s.textured(), s.textured()], [(0, 0, 1, 1)] * 2)
    twin = s.place(first.copy())
    twin.material_slots[0].link = "OBJECT"
    twin.material_slots[0].material = s.textured()
    s.cube(s.plain("No UVs"))


def everything():
    return s.scene_state(), s.files_below(), threading.active_count(), set(Path(tempfile.gettempdir()).iterdir())


@pytest.fixture(autouse=True)
def _own_temporary_folder(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path_factory.mktemp("temporary")))


MERGE_STEPS = [
    (planning, "take_snapshot", 1),
    (merge, "plan_atlas", 2),
    (bake, "fill_mesh", 2),
    (encoding, "paint_blits", 2),
    (encoding, "write_png", 2),
    (StagedFiles, "_move", 2),
    (atlas_images, "load", 2),
    (apply_atlas, "build_material", 1),
    (apply, "give_copy", 1),
    (cuts, "rewrite_faces", 1),
    (apply, "_write_uvs", 4),
    (apply, "write_slots", 5),
    (join, "_join", 1),
    (record.Record, "save", 1),
]


@pytest.mark.parametrize("is_second_merge", [False, True])
@pytest.mark.parametrize(("owner", "name", "call"), MERGE_STEPS, ids=[step[1] for step in MERGE_STEPS])
def test_a_failing_merge_leaves_no_trace(owner, name, call, is_second_merge, monkeypatch):
    busy_scene()
    if is_second_merge:
        s.merge()
        s.place(bpy.data.objects["Floor"].copy()).hide_render = True
        bpy.data.objects["Floor.001"].material_slots[0].link = "OBJECT"
        bpy.data.objects["Floor.001"].material_slots[0].material = s.plain("Late")
    before = everything()
    fail_at(monkeypatch, owner, name, call, ValueError("injected"))
    with pytest.raises(RuntimeError, match=r"^Error: Atlas stopped on an unexpected ValueError: injected\n$"):
        bpy.ops.atlas.merge(scope="SCENE", directory=str(Path("new/folder").resolve()), join=True)
    assert everything() == before


LATER_STEPS = [
    ("restore", restoring, "write_slots", 3),
    ("restore", restoring, "remove_cuts", 4),
    ("rebuild", bake, "fill_mesh", 2),
    ("rebuild", encoding, "write_png", 2),
    ("rebuild", StagedFiles, "_move", 1),
    ("verify", snapshots, "read_pixels", 2),
]


@pytest.mark.parametrize(("operator", "owner", "name", "call"), LATER_STEPS)
def test_later_jobs_that_fail_leave_no_trace(operator, owner, name, call, monkeypatch):
    busy_scene()
    s.merge()
    s.save_pixels(s.nodes_of(bpy.data.materials["Floor"], "TexImage")[0].image.filepath, s.waves(256, seed=9))
    before = everything()
    fail_at(monkeypatch, owner, name, call, OSError(errno.ENOSPC, "No space left on device"))
    with pytest.raises(RuntimeError, match="No space left on device"):
        getattr(bpy.ops.atlas, operator)(scope="SCENE")
    assert everything() == before


def test_stopping_at_any_step_changes_nothing():
    busy_scene()
    bpy.context.view_layer.update()
    for start in (
        lambda: merge.merge(s.settings()),
        lambda: rebuild.rebuild("SCENE"),
        lambda: restore.restore("SCENE"),
    ):
        for count in itertools.count(1):
            before, steps = everything(), start()
            if len(list(itertools.islice(steps, count))) < count:
                break
            steps.close()
            assert everything() == before
        assert count > 1
    s.merge()
    before, steps = everything(), verify.verify_scene("SCENE")
    next(steps)
    steps.close()
    assert everything() == before


def test_nothing_selected():
    s.quad(s.textured())
    with pytest.raises(RuntimeError, match="No mesh is selected"):
        bpy.ops.atlas.merge()


def test_a_folder_that_cannot_be_written():
    s.quad(s.textured())
    s.quad(s.textured())
    Path("file").touch()
    before = everything()
    with pytest.raises(RuntimeError, match="cannot be written"):
        bpy.ops.atlas.merge(scope="SCENE", directory=str(Path("file/below").resolve()))
    assert everything() == before


def test_strict_changes_nothing():
    s.quad(s.textured("Endless", s.waves(256)), (0, 0, 999, 999))
    s.quad(s.textured())
    before = everything()
    with pytest.raises(RuntimeError, match='"Endless" would be left out'):
        bpy.ops.atlas.merge(scope="SCENE", strict=True)
    assert everything() == before


def test_endless_node_chains_are_left_out():
    shader = s.Shader("Endless")
    color = shader.texture(s.waves(8))
    for _ in range(150):
        color = shader.node("Invert", {"Color": color})
    s.quad(shader.set(Base_Color=color))
    assert "nodes in a row" in s.analyze().left_out[0].reason


@pytest.mark.parametrize("name", ["../../x", "CON", "n" * 250, "a/b\\c:d", "木目" * 60, "...", "frame_####", "a\nb"])
def test_names_stay_inside_the_folder(name):
    obj, _ = s.quad(s.textured()), s.quad(s.textured())
    s.merge(name=name)
    (path,) = (path for path in Path().rglob("*.png") if path.parent.name != "sources")
    assert (path.parent, len(path.name.encode()) < 130) == (Path("atlas"), True)
    assert s.nodes_of(s.material_of(obj), "TexImage")[0].image.size[0] > 0


def test_a_failure_while_tidying_up_leaves_the_merge_whole(monkeypatch):
    busy_scene()
    before = s.remember_look()
    fail_at(monkeypatch, apply, "remove_unused", 1, ValueError("injected"))
    with pytest.raises(ValueError, match="injected"):
        s.merge()
    s.assert_same_look(before)
