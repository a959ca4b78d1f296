"""Atlas files keep their names, and none that something else may show is replaced."""

import os
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s
import work_support as w
from work_support import workshop

from atlas_addon.formats.staged_files import digest_of
from atlas_addon.jobs.model_files import merge_files

pytestmark = pytest.mark.usefixtures("blank")


def pair(*names):
    return [s.quad(s.textured(name, s.waves(64, seed=sum(name.encode())))) for name in names or ("First", "Second")]


def merge(**values):
    return s.merge(**{"directory": ""} | values)


def start_project():
    Path("project").mkdir()
    os.chdir("project")
    pair()
    s.save_blend("v1.blend")
    bpy.ops.file.make_paths_relative()
    os.chdir("..")


def grow(seed):
    """Gives the next merge another layout."""
    s.quad(s.textured(f"Added {seed}", s.waves(96, seed=seed)))


@pytest.mark.parametrize("has_receipts", [True, False])
@pytest.mark.parametrize("job", ["rebuild", "merge"])
@pytest.mark.parametrize("opened", ["v1.blend", "v2.blend"])
def test_a_saved_copy_keeps_its_atlas_after_the_project_has_moved(opened, job, has_receipts):
    start_project()
    merge(name="Shared")
    s.save_blend("project/v1.blend"), s.save_blend("project/v2.blend")
    Path("project").rename("moved")
    if not has_receipts:
        shutil.rmtree("moved/textures/.made-by-atlas")
    before = w.atlases_in("moved/textures")
    w.open_blend(f"moved/{opened}")
    for seed in (1, 2):
        w.repaint("First", seed)
        w.rebuild() if job == "rebuild" else merge(name="Shared")
    after = w.atlases_in("moved/textures")
    assert (after.items() > before.items(), len(after)) == (True, 2)
    assert np.array_equal(s.texels_under(bpy.data.objects["First"], "basecolor")[..., :3], s.waves(64, seed=2))


@pytest.mark.parametrize("is_compressed", [False, True])
def test_a_copy_that_was_made_outside_blender_keeps_its_atlas(is_compressed):
    start_project()
    bpy.ops.wm.save_as_mainfile(
        filepath=str(Path("project/unrelated.blend").resolve()), compress=is_compressed, copy=True
    )
    merge()
    bpy.ops.wm.save_mainfile(compress=is_compressed)
    w.repaint("First")
    assert not w.rebuild().warnings()
    shutil.copy("project/v1.blend", "project/backup.blend")
    assert w.rebuild().warnings()


@pytest.mark.parametrize("opened", ["project/v1.blend", "copies/v2.blend"])
def test_a_copy_in_another_folder_keeps_its_atlas(opened):
    start_project()
    merge()
    Path("copies").mkdir()
    s.save_blend("project/v1.blend"), s.save_blend("copies/v2.blend")
    before = w.atlases_in("project/textures")
    w.open_blend(opened)
    w.repaint("First")
    assert "v1_basecolor_2.png" in w.rebuild().warnings()[0]
    assert w.atlases_in("project/textures").items() > before.items()


def test_a_renamed_and_moved_file_still_owns_its_atlas():
    start_project()
    merge()
    s.save_blend("project/v1.blend")
    Path("project").rename("moved")
    Path("moved/v1.blend").rename("moved/final.blend")
    before = w.atlases_in("moved/textures")
    w.open_blend("moved/final.blend")
    w.repaint("First")
    w.rebuild()
    after = w.atlases_in("moved/textures")
    assert (after.keys() == before.keys(), after != before) == (True, True)


@pytest.mark.parametrize("is_saved", [False, True])
def test_two_files_of_one_name_never_take_each_others_atlas(is_saved):
    for folder in ("one", "two"):
        bpy.ops.wm.read_homefile(use_empty=True)
        pair(folder, "Other")
        if is_saved:
            Path(folder).mkdir()
            s.save_blend(f"{folder}/level.blend")
        s.merge(name="level")
    assert len(set(w.atlases_in("atlas").values())) == 2


@pytest.mark.parametrize("between", ["nothing", "save", "restore", "restore and reopen", "reopen unsaved"])
def test_merging_five_times_leaves_one_set_of_files(between):
    pair()
    s.save_blend()
    seen = set()
    for seed in range(5):
        grow(seed)
        merge()
        assert [path.name for path in Path("textures").glob("m*")] == ["model_basecolor.png"]
        seen |= set(w.atlases_in("textures").values())
        if "restore" in between:
            w.restore()
        if between == "reopen unsaved":
            w.open_blend("model.blend")
        elif "reopen" in between or between == "save":
            s.reopen()
    assert len(seen) == 5


def test_region_files_are_replaced_with_their_atlas_unless_they_were_changed():
    pair()
    s.save_blend()
    formats = ["JSON", "GODOT", "UNITY", "LIBGDX"]
    merge(region_format=formats)
    names = set(Path("textures").glob("*"))
    Path("textures/model_basecolor.png.meta").write_text(Path("textures/model_basecolor.png.meta").read_text() + "\n")
    merge(region_format=formats, padding=16)
    assert set(Path("textures").glob("*")) == names
    Path("textures/model_frames/First.tres").write_text("mine")
    merge(region_format=formats)
    assert Path("textures/model_frames/First.tres").read_text() == "mine"
    assert Path("textures/model_2_frames/First.tres").is_file()


def test_a_stored_receipt_of_version_1_frees_its_file():
    pair()
    s.save_blend()
    old = s.save_pixels("textures/model_basecolor.png", s.waves(8))
    text = (s.ROOT / "tests/stored/atlas_receipt_v1.json").read_text("utf-8")
    Path("textures/.made-by-atlas").mkdir()
    Path("textures/.made-by-atlas/model_basecolor.png.json").write_text(text.replace("DIGEST", digest_of(old)))
    s.merge_alike(directory="")
    assert list(w.atlases_in("textures")) == ["model_basecolor.png"]


def undo_steps(*steps):
    bpy.ops.ed.undo_push()
    for step in steps:
        step()
        bpy.ops.ed.undo_push()


@pytest.mark.parametrize("is_saved", [False, True])
def test_merge_undo_merge_leaves_one_set_of_files(is_saved):
    pair()
    if is_saved:
        s.save_blend()
    undo_steps(s.merge)
    first = w.atlases_in("atlas")
    bpy.ops.ed.undo()
    grow(1)
    s.merge_alike()
    second = w.atlases_in("atlas")
    assert (second.keys() == first.keys(), second != first) == (True, True)


def test_undo_to_an_earlier_merge_shows_that_merges_atlas():
    pair()
    s.save_blend()
    look = s.remember_look()
    undo_steps(merge, lambda: merge(padding=16), lambda: merge(padding=32))
    for step in ("undo", "undo", "redo", "redo"):
        getattr(bpy.ops.ed, step)()
        w.reload_images()
        s.assert_same_look(look)
    assert len(w.atlases_in("textures")) == 1


def test_a_file_that_was_not_saved_after_a_later_merge_shows_its_own_atlas():
    pair()
    s.save_blend(), merge(), s.save_blend()
    look = s.remember_look()
    merge(padding=16), merge(padding=32)
    for path in Path(bpy.app.tempdir).glob("atlas-*"):  # As after a restart.
        path.unlink()
    files = w.atlases_in("textures")
    w.open_blend("model.blend")
    s.assert_same_look(look)
    w.rebuild()
    s.assert_same_look(look)
    assert w.atlases_in("textures") == files


@pytest.mark.parametrize("user", ["permanent", "unselected", "new face", "own material", "unsaved paint"])
def test_an_atlas_that_something_still_shows_is_not_replaced(user):
    first, second = pair()
    s.save_blend(), merge()
    before, atlas = w.atlases_in("textures"), s.maps_of(s.material_of(first))["basecolor"]
    grow(1)
    if user == "permanent":
        w.make_permanent(second)
    elif user == "new face":
        w.edit(first, lambda mesh: mesh.faces.new([mesh.verts.new((x, y, 1)) for x, y in ((0, 0), (1, 0), (0, 1))]))
    elif user == "own material":
        shader = s.Shader("Poster")
        s.quad(shader.set(Base_Color=shader.texture(atlas)))
    elif user == "unsaved paint":
        atlas.pixels[0] = 0.5
    w.select(first, bpy.data.objects["Added 1"], *[second] * (user not in ("permanent", "unselected")))
    merge(scope="SELECTED")
    assert w.atlases_in("textures").items() > before.items()


def test_two_merges_in_an_unsaved_file_keep_their_own_images_when_unpacked():
    groups = pair("A", "B"), pair("C", "D")
    look = s.remember_look()
    for objects in groups:
        w.select(*objects)
        merge(scope="SELECTED")
    s.save_pixels("textures/Atlas_basecolor.png", s.solid((255, 0, 0)))  # Another file's.
    s.save_blend()
    bpy.ops.file.unpack_all(method="USE_LOCAL")
    s.reopen()
    assert not any(image.packed_file for image in bpy.data.images)
    s.assert_same_look(look)
    w.repaint("A")
    assert not w.rebuild().warnings()


@pytest.mark.parametrize("directory", ["", "//../textures", "//..\\shared\\textures\\", "//"])
@pytest.mark.parametrize("is_linked", [False, True])
def test_the_atlas_is_found_after_the_project_has_moved(directory, is_linked):
    Path("project/scenes").mkdir(parents=True)
    if is_linked:
        s.link_to("project", "link")
    pair()
    look, blend = s.remember_look(), Path("link" if is_linked else "project", "scenes/model.blend").absolute()
    bpy.ops.wm.save_as_mainfile(filepath=str(blend))
    merge(directory=directory)
    w.rebuild()
    bpy.ops.wm.save_mainfile()
    Path("project").rename("moved")
    w.open_blend("moved/scenes/model.blend")
    assert s.maps_of(s.material_of(bpy.data.objects["First"]))["basecolor"].filepath.startswith("//")
    s.assert_same_look(look)


@pytest.mark.parametrize("source", ["input.blend", "input.glb"])
def test_the_command_keeps_a_relative_folder_relative(source):
    pair()
    look = s.remember_look()
    s.save_blend("input.blend"), s.export_gltf("input.glb")
    s.run(
        merge_files([Path(source).resolve()], [Path("out/a/b.blend").resolve()], s.settings(directory="//../t"), False)
    )
    Path("out").rename("moved")
    w.open_blend("moved/a/b.blend")
    s.assert_same_look(look)


def paint_on(image):
    image.pixels.foreach_set(np.tile(np.float32([1, 0, 1, 1]), image.size[0] * image.size[1]))
    image.pack() if image.packed_file else image.save()


@pytest.mark.parametrize("is_packed", [False, True])
@pytest.mark.parametrize("job", ["rebuild", "restore", "merge"])
def test_paint_on_an_atlas_is_never_lost(job, is_packed):
    mixed, _, _ = workshop()
    where = {"directory": ""} if is_packed else {}
    s.merge(**where)
    original = s.texel(mixed, "basecolor")
    paint_on(s.maps_of(s.material_of(mixed))["basecolor"])
    if job == "merge":
        assert "edited by hand" in s.merge(**where).text()
    else:
        getattr(bpy.ops.atlas, job)(scope="SCENE")
    if job != "restore":
        assert s.texel(mixed, "basecolor") == original
    s.save_blend(), s.reopen()
    kept = [*bpy.data.images, *(bpy.data.images.load(str(path.resolve())) for path in Path().glob("atlas/*.png"))]
    assert (1, 0, 1, 1) in [image.pixels[:4] for image in kept]


def test_rebuild_never_writes_to_a_file_that_the_atlas_image_was_pointed_at():
    mixed, _, _ = workshop()
    s.merge()
    other = s.save_pixels("atlas/mine.png", s.waves(16))
    s.maps_of(s.material_of(mixed))["basecolor"].filepath = str(other)
    files = w.atlases_in("atlas")
    bpy.ops.atlas.rebuild(scope="SCENE")
    assert w.atlases_in("atlas").items() > files.items()
