"""What was done after a merge survives Restore and a new merge, or is named."""

import shutil
from pathlib import Path

import bpy
import bmesh
import numpy as np
import pytest
import support as s
import work_support as w

from atlas_addon.scene.mesh.mesh_arrays import fetch, read_attribute, write_attribute

pytestmark = pytest.mark.usefixtures("blank")
STORED = s.ROOT / "tests/stored"


def two_faces():
    return s.quads([s.textured("Wood"), s.textured("Brick")], [(0, 0, 1, 1)] * 2)


def add_group(material):
    group = bpy.data.node_groups.new("Weathering", "ShaderNodeTree")
    material.node_tree.nodes.new("ShaderNodeGroup").node_tree = group


MATERIAL_EDITS = {
    "Metallic": lambda material: setattr(w.bsdf_of(material).inputs["Metallic"], "default_value", 1),
    "Group": add_group,
    "Base Color": lambda material: material.node_tree.links.remove(w.bsdf_of(material).inputs["Base Color"].links[0]),
    "image": lambda material: setattr(s.nodes_of(material, "TexImage")[0], "image", s.image(s.waves(8))),
    "use_backface_culling": lambda material: setattr(material, "use_backface_culling", True),
    "animation": lambda material: w.bsdf_of(material).inputs["Roughness"].keyframe_insert("default_value"),
    "custom properties": lambda material: material.__setitem__("footsteps", "wood"),
}


@pytest.mark.parametrize("what", MATERIAL_EDITS)
def test_an_edited_merged_material_is_named_and_kept(what):
    obj = two_faces()
    s.merge(name="Atlas")
    MATERIAL_EDITS[what](merged := s.material_of(obj))
    state = s.scene_state()
    (entry,) = s.merge().left_out
    assert (entry.name, what in entry.reason, s.scene_state()) == ("Wood", True, state)
    assert "Atlas_edited" in w.restore()
    assert (merged.name, s.material_of(obj, 1).name) == ("Atlas_edited", "Brick")
    s.reopen()
    assert "Atlas_edited" in bpy.data.materials
    assert ("Weathering" in bpy.data.node_groups) == (what == "Group")


def test_an_edited_material_that_is_made_permanent_merges_as_it_looks():
    obj = two_faces()
    s.merge()
    MATERIAL_EDITS["Metallic"](s.material_of(obj))
    w.make_permanent(obj)
    s.quad(s.textured())
    s.merge_alike()
    assert s.texel(obj, "orm")[2] == 255


def test_renaming_moving_nodes_and_appending_are_no_edits():
    obj = two_faces()
    s.merge()
    merged = s.material_of(obj)
    merged.name = s.maps_of(merged)["basecolor"].name = "Mine"
    w.bsdf_of(merged).location.x += 100
    s.save_blend()
    bpy.ops.wm.read_homefile(use_empty=True)
    w.append("model.blend", "Wood")
    assert not s.merge().left_out


@pytest.mark.parametrize("version", [1, 2])
def test_a_users_node_group_is_never_deleted(version):
    w.open_blend(shutil.copy(STORED / f"merged_v{version}.blend", "stored.blend"))
    add_group(s.material_of(bpy.data.objects["Wood"]))
    s.merge()
    w.restore()
    assert "Weathering" in bpy.data.node_groups


def test_uvs_that_were_moved_on_the_atlas_stay_until_they_are_discarded():
    obj = two_faces()
    original = s.uvs_of(obj)
    s.merge()
    s.set_uvs(obj.data, "UVMap", np.tile(s.uvs_of(obj)[4:], (2, 1)))
    look = s.remember_look()
    (entry,) = s.merge().left_out
    assert "UVs of 1 of its faces have been edited" in entry.reason
    assert '1 faces of "Wood" keep the atlas: their UVs have been edited' in w.restore()
    assert s.material_of(obj, 1).name == "Brick"
    s.reopen()
    s.assert_same_look(look)
    bpy.ops.atlas.restore(scope="SCENE", discard_uv_edits=True)
    obj = bpy.data.objects["Wood"]
    assert (np.array_equal(s.uvs_of(obj), original), obj.data.materials.keys()) == (True, ["Wood", "Brick"])
    assert (bpy.data.texts.keys(), [a.name for a in obj.data.attributes if a.name.startswith(".atlas")]) == ([], [])


def tiled_floor():
    floor = s.grid(s.textured("Floor", s.waves(256)), (-1.2, 0.3, 4.1, 3.9), cuts=3)
    s.quad(s.textured())
    return floor


def middle_vertex(floor):
    """One that cutting has added."""
    positions = read_attribute(floor.data, "position")
    return 16 + int(np.linalg.norm(positions[16:, :2] - 0.5, axis=1).argmin())


def paint(floor, domain="POINT", kind="FLOAT_COLOR"):
    owners = np.arange(len(floor.data.vertices)) if domain == "POINT" else read_attribute(floor.data, ".corner_vert")
    write_attribute(floor.data, "Paint", np.outer(owners == middle_vertex(floor), np.ones(4)), kind, domain)
    return lambda: read_attribute(floor.data, "Paint").max() == 1


def sculpt(floor):
    floor.shape_key_add()
    floor.shape_key_add(name="Dent").data[middle_vertex(floor)].co.z = -1
    return lambda: fetch(floor.data.shape_keys.key_blocks["Dent"].data, "co", np.float32, 3).min() == -1


def weigh(floor):
    floor.vertex_groups.new(name="Bone").add([middle_vertex(floor)], 1, "REPLACE")
    return lambda: any(group.weight == 1 for vertex in floor.data.vertices for group in vertex.groups)


def unwrap(floor):
    uvs = np.random.default_rng(1).random((len(floor.data.loops), 2), np.float32)
    s.set_uvs(floor.data, "Lightmap", uvs)
    return lambda: np.isin(uvs, s.uvs_of(floor, 1)).all()


def mark_seams(floor):
    at_vertex = (read_attribute(floor.data, ".edge_verts") == middle_vertex(floor)).any(axis=1)
    floor.data.edges.foreach_set("use_seam", at_vertex)
    return lambda: sum(edge.use_seam for edge in floor.data.edges) >= at_vertex.sum()


def flip(floor):
    floor.data.flip_normals()
    return lambda: all(face.normal.z < 0 for face in floor.data.polygons)


WORK = [paint, lambda floor: paint(floor, "CORNER", "BYTE_COLOR"), sculpt, weigh, unwrap, mark_seams, flip]


@pytest.mark.parametrize("work", WORK)
@pytest.mark.parametrize("job", ["restore", "merge"])
def test_cuts_that_hold_work_stay(job, work):
    floor = tiled_floor()
    s.merge()
    cut, is_there = s.triangles_of(floor), work(floor)
    look = s.remember_look()
    if job == "merge":
        assert not s.merge().left_out
        assert is_there()
    assert "stay cut" in w.restore() or job == "merge"
    assert is_there()
    assert (s.triangles_of(floor) == cut) == (work in (unwrap, flip))
    assert not floor.data.validate()
    s.assert_same_look(look)


@pytest.mark.parametrize("version", [1, 2])
def test_work_on_the_cuts_of_a_stored_file_stays(version):
    w.open_blend(shutil.copy(STORED / f"merged_v{version}.blend", "stored.blend"))
    floor = bpy.data.objects["Floor"]
    cut, is_there = s.triangles_of(floor), paint(floor)
    w.restore()
    assert is_there()
    assert 18 < s.triangles_of(floor) < cut / 2


@pytest.mark.parametrize("distance", [0, 2000])
def test_apply_scale_and_set_origin_are_no_work_on_cuts(distance):
    floor = tiled_floor()
    write_attribute(floor.data, "position", read_attribute(floor.data, "position") + distance)
    write_attribute(floor.data, "Paint", np.random.default_rng(1).random((36, 4)), "BYTE_COLOR", "CORNER")
    floor.shape_key_add()
    floor.shape_key_add().data[5].co.z += 1
    s.merge()
    floor.scale, floor.rotation_euler = (3, 0.5, 2), (0.3, 0.2, 1)
    w.select(floor)
    bpy.ops.object.transform_apply()
    bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY")
    assert (w.restore(), s.triangles_of(floor)) == ("", 18)


def faces_of(*objects):
    return [
        (s.material_of(obj, face.index), s.uvs_of(obj)[face.loop_start : face.loop_start + face.loop_total].tolist())
        for obj in objects
        for face in obj.data.polygons
    ]


def test_two_merges_of_one_name_are_restored_after_joining():
    objects = [two_faces(), s.quads([s.textured(), s.plain(), s.textured()], [(0, 0, 0.5, 1)] * 3)]
    faces = faces_of(*objects)
    for obj in objects:
        w.select(obj)
        s.merge(scope="SELECTED", name="Same", directory="")
    w.join(*objects)
    assert (w.restore(), faces_of(objects[0])) == ("", faces)


@pytest.mark.parametrize("version", [1, 2])
def test_one_object_appended_twice_is_restored_after_joining(version):
    objects = []
    for name in ("one.blend", "two.blend"):
        objects += w.append(shutil.copy(STORED / f"merged_v{version}.blend", name), "Wood")
    w.join(*objects)
    assert w.restore() == ""
    names = [material.name for material, _ in faces_of(objects[0])]
    assert names == [name for name in ("Wood", "Paint", "Wood.001", "Paint.001") for _ in range(8)]


def test_two_files_of_one_name_are_restored_after_appending_and_joining():
    for folder in ("one", "two"):
        bpy.ops.wm.read_homefile(use_empty=True)
        s.quads(
            [s.plain(f"{folder} {n}", (n / 3, 0, 1)) for n in range(len(folder) + (folder == "two"))],
            [(0, 0, 1, 1)] * 4,
            "Prop",
        )
        Path(folder).mkdir()
        s.save_blend(f"{folder}/model.blend"), s.merge(directory=""), s.save_blend(f"{folder}/model.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    objects = [obj for folder in ("one", "two") for obj in w.append(f"{folder}/model.blend", "Prop")]
    w.join(*objects)
    w.restore()
    assert "".join(material.name[0] + material.name[-1] for material, _ in faces_of(objects[0])) == "o0o1o2o0t0t1t2t3"


@pytest.mark.parametrize("changed", [0, 1])
@pytest.mark.parametrize("make", [s.plain, s.textured])
def test_a_linked_duplicate_keeps_its_own_material(changed, make):
    first = two_faces()
    faces = faces_of(first)
    s.merge()
    objects = [first, s.place(first.copy())]
    slot = objects[changed].material_slots[0]
    slot.link, slot.material = "OBJECT", (own := make("Own"))
    assert w.restore() == ""
    assert faces_of(objects[1 - changed]) == faces
    assert faces_of(objects[changed]) == [(own, uvs) for _, uvs in faces]
    assert objects[0].data == objects[1].data


@pytest.mark.parametrize("name", ["Wood", "Brick"])
@pytest.mark.parametrize("is_everywhere", [False, True])
def test_faces_that_were_given_an_original_material_get_their_uvs_back(name, is_everywhere):
    obj = two_faces()
    faces, material = faces_of(obj), bpy.data.materials[name]
    s.merge()
    if is_everywhere:
        obj.data.materials[0] = material
    else:
        w.assign(obj, 0, material)
    assert w.restore() == ""
    assert faces_of(obj) == [(material, faces[0][1]), (material if is_everywhere else faces[1][0], faces[1][1])]


def test_a_face_with_a_new_texture_keeps_its_look_and_its_restore_data():
    obj = two_faces()
    faces = faces_of(obj)
    s.merge()
    w.assign(obj, 0, s.textured("Painted for the atlas"))
    look = s.remember_look()
    assert "keep their UVs" in w.restore()
    s.reopen()
    s.assert_same_look(look)
    obj = bpy.data.objects["Wood"]
    obj.data.polygons[0].material_index = 0
    assert (w.restore(), [uvs for _, uvs in faces_of(obj)]) == ("", [uvs for _, uvs in faces])
    assert not bpy.data.texts


def test_a_mesh_that_is_being_edited_in_another_scene_keeps_its_restore_data():
    edited, other = two_faces(), s.quads([s.textured(), s.textured()], [(0, 0, 1, 1)] * 2)
    for obj in (other, edited):
        w.select(obj)
        s.merge(scope="SELECTED")
    bpy.ops.object.mode_set(mode="EDIT")
    scene = bpy.data.scenes.new("Other")
    scene.collection.objects.link(other)
    with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
        w.restore()
    assert edited.data.is_editmode
    bpy.ops.object.mode_set(mode="OBJECT")
    w.restore()
    assert edited.data.materials.keys() == ["Wood", "Brick"]


def test_subdividing_is_no_edit_of_the_uvs():
    obj = two_faces()
    s.merge()
    w.edit(obj, lambda mesh: bmesh.ops.subdivide_edges(mesh, edges=mesh.edges[:], cuts=6, use_grid_fill=True))
    s.merge_alike()
