"""Restore, Make Permanent and merging again."""

import shutil
from pathlib import Path

import bpy
import bmesh
import numpy as np
import pytest
import support as s
from work_support import edit, restore, workshop

from atlas_addon.scene.mesh.mesh_arrays import corner_normals, read_attribute
from atlas_addon.scene.restore.record import FORMAT_VERSION

pytestmark = pytest.mark.usefixtures("blank")
STORED = s.ROOT / "tests/stored"


def test_restore_brings_everything_back_after_purging_and_reopening():
    workshop()
    s.reopen()
    state, normals = s.scene_state(), corner_normals(bpy.data.objects["Floor"].data)
    assert s.merge().after.triangles > 100
    bpy.data.orphans_purge(do_recursive=True)
    s.reopen()
    restore()
    assert s.scene_state() == state
    assert np.allclose(corner_normals(bpy.data.objects["Floor"].data), normals, atol=1e-6)
    assert not bpy.data.objects["Floor"].data.validate()


def test_restore_after_renaming_everything():
    mixed, _, _ = workshop()
    uvs, materials = s.uvs_of(mixed), mixed.data.materials[:]
    s.merge()
    for datablock in (
        *bpy.data.objects,
        *bpy.data.meshes,
        *bpy.data.materials,
        *bpy.data.images,
        mixed.data.uv_layers[0],
    ):
        datablock.name = "Renamed"
    restore()
    assert mixed.data.materials[:] == materials
    assert np.array_equal(s.uvs_of(mixed), uvs)


def test_restore_keeps_later_edits():
    mixed, _, _ = workshop()
    s.merge()

    def change(editable):
        bmesh.ops.subdivide_edges(editable, edges=editable.edges[:], cuts=1, use_grid_fill=True)
        editable.faces.new([editable.verts.new((x, y, 5)) for x, y in ((0, 0), (1, 0), (0, 1))])
        editable.faces.ensure_lookup_table()
        bmesh.ops.delete(editable, geom=[editable.faces[5]], context="FACES")

    edit(mixed, change)
    mixed.data.materials.append(later := s.plain("Later"))
    mixed.data.polygons[0].material_index = 1
    atlas = s.material_of(mixed, 1)
    restore()
    assert (len(mixed.data.polygons), s.material_of(mixed, 0), s.material_of(mixed, 63)) == (64, later, atlas)
    assert {s.material_of(mixed, face).name for face in range(1, 63)} == {"Wood", "Paint"}
    corners = slice(4, -3)
    positions = read_attribute(mixed.data, "position")[read_attribute(mixed.data, ".corner_vert")]
    assert np.allclose(s.uvs_of(mixed)[corners], positions[corners, :2], atol=1e-5)


def test_cuts_stay_only_where_the_mesh_was_edited():
    floor = s.grid(s.textured("Floor", s.waves(256)), (-1.2, 0.3, 4.1, 3.9), cuts=3, height=0)
    s.merge()
    cut_triangles = s.triangles_of(floor)
    floor.data.vertices[0].co.z += 0.01
    before = s.remember_look()
    restore()
    assert 18 < s.triangles_of(floor) < cut_triangles / 3
    assert not floor.data.validate()
    s.assert_same_look(before)


def test_cuts_leave_shape_keys_weights_and_normals_as_they_were():
    _, floor, _ = workshop()
    floor.shape_key_add()
    floor.shape_key_add(name="Dent").data[5].co.z = -1
    floor.vertex_groups.new(name="Bone").add([5, 6], 0.5, "REPLACE")
    floor.data.normals_split_custom_set_from_vertices([(0.6, 0, 0.8)] * 16)

    def facts():
        shape = [point.co[:] for point in floor.data.shape_keys.key_blocks["Dent"].data]
        return (
            shape,
            [[g.weight for g in v.groups] for v in floor.data.vertices],
            corner_normals(floor.data).round(2).tolist(),
        )

    before = facts()
    s.merge()
    restore()
    assert facts() == before


def test_restore_data_shows_in_no_uv_list_and_no_export():
    workshop()
    s.merge()
    assert {len(mesh.uv_layers) for mesh in bpy.data.meshes} == {1}
    gltf, _ = s.export_gltf(export_extras=True, export_attributes=True)
    assert {name for mesh in gltf["meshes"] for name in mesh["primitives"][0]["attributes"]} == {
        "POSITION",
        "NORMAL",
        "TEXCOORD_0",
    }
    bpy.ops.export_scene.fbx(filepath=str(Path("out.fbx").resolve()), use_custom_props=True)
    assert not any(
        word in data
        for word in (b"atlas_record", b".atlas_")
        for data in (Path("out.fbx").read_bytes(), str(gltf).encode())
    )


def test_make_permanent_drops_the_data():
    workshop()
    s.merge()
    before = s.remember_look()
    bpy.ops.atlas.make_permanent(scope="SCENE")
    bpy.data.orphans_purge(do_recursive=True)
    assert (bpy.data.materials.keys(), bpy.data.texts.keys()) == (["Atlas"], [])
    assert not any(attribute.name.startswith(".atlas") for mesh in bpy.data.meshes for attribute in mesh.attributes)
    s.assert_same_look(before)
    with pytest.raises(RuntimeError, match="Nothing here was merged"):
        bpy.ops.atlas.restore(scope="SCENE")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_files_of_every_format_version_open_whole(version):
    """Each file holds `workshop()`, merged and saved by the oldest supported Blender with its images packed."""
    workshop()
    expected = {
        obj.name: ([slot.name for slot in obj.material_slots], [s.uvs_of(obj).tolist() for _ in obj.data.uv_layers])
        for obj in bpy.data.objects
    }
    bpy.ops.wm.open_mainfile(
        filepath=shutil.copy(STORED / f"merged_v{version}.blend", Path("stored.blend").resolve()).as_posix()
    )
    assert bpy.context.scene.atlas.page_shape == "TIGHT"
    assert not s.analyze().left_out
    bpy.ops.atlas.rebuild(scope="SCENE")
    s.reopen()
    bpy.ops.atlas.rebuild(scope="SCENE")
    assert restore() == ""
    assert {
        obj.name: ([slot.name for slot in obj.material_slots], [s.uvs_of(obj).tolist() for _ in obj.data.uv_layers])
        for obj in bpy.data.objects
    } == expected


def test_data_from_a_newer_version_is_refused():
    workshop()
    s.merge()
    (record,) = bpy.data.texts
    record["atlas_record"] = record["atlas_record"].replace(f'"version": {FORMAT_VERSION}', '"version": 99')
    with pytest.raises(RuntimeError, match="newer version"):
        bpy.ops.atlas.restore(scope="SCENE")


def test_merging_again_works_from_the_originals():
    pixels = s.noise(128)
    first, _ = s.quad(s.textured("First", pixels)), workshop()
    s.merge(max_size=64, overflow="SHRINK")
    s.quad(s.textured("Newcomer"))
    state = s.scene_state()
    assert s.analyze().before.materials == 6
    assert s.scene_state() == state
    assert s.merge().after.materials == 1
    assert np.array_equal(s.texels_under(first, "basecolor")[..., :3], pixels)
    assert sum(name.startswith("Atlas") for name in bpy.data.materials.keys()) == len(bpy.data.texts) == 1  # noqa: SIM118
    restore()
    assert (s.material_of(first).name, s.triangles_of(bpy.data.objects["Floor"])) == ("First", 18)


def test_verify_finds_a_damaged_material():
    mixed, _, _ = workshop()
    s.merge()
    state = s.scene_state()
    from atlas_addon.jobs.verify import verify_scene

    assert s.run(verify_scene("SCENE")).is_same
    assert s.scene_state() == state
    uvs = s.uvs_of(mixed)
    uvs[:32] = uvs[-1]
    s.set_uvs(mixed.data, "UVMap", uvs)
    bpy.ops.atlas.verify(scope="SCENE")
    assert "Atlas Verify" in bpy.data.images
    assert list(s.run(verify_scene("SCENE")).differing) == ["Wood"]


def test_an_atlas_that_is_linked_from_a_library_is_not_changed():
    workshop()
    s.merge()
    library = s.save_blend("library.blend")
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(str(library), link=True) as (source, linked):
        linked.objects = source.objects
    for obj in map(s.place, linked.objects):
        local = obj.make_local()
        local.data = local.data.make_local()
    files, (material,) = s.files_below(), s.used_materials()
    with pytest.raises(RuntimeError, match=r'linked from "library\.blend"'):
        bpy.ops.atlas.rebuild(scope="SCENE")
    node_count = len(material.node_tree.nodes)
    bpy.ops.atlas.make_permanent(scope="SCENE")
    assert (s.files_below(), len(material.node_tree.nodes)) == (files, node_count)
