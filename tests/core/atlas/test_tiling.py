"""UVs beyond 0..1, and mappings."""

import math

import bpy
import numpy as np
import pytest
import support as s

from atlas_addon.scene.mesh.mesh_arrays import corner_normals, fetch, read_attribute

pytestmark = pytest.mark.usefixtures("blank")
EXTENSIONS = ["REPEAT", "EXTEND", "CLIP", "MIRROR"]


def regions_of(report, name):
    return [region for page in report.pages for region in page.regions if name in region.materials]


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_small_overhang_is_taken_into_the_region(extension):
    obj = s.quad(s.textured("Over", s.waves(256), extension=extension), (-0.01, 0, 1.01, 1))
    s.quad(s.textured())
    (region,) = regions_of(s.merge_alike(detail="EXACT"), "Over")
    assert (region.rect[2:], s.triangles_of(obj)) == ([262, 256], 2)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_a_large_overhang_is_cut(extension):
    obj = s.grid(s.textured("Over", s.waves(256), extension=extension), (-2.3, -1.6, 3.1, 2.2), cuts=3)
    s.quad(s.textured())
    (region,) = regions_of(s.merge_alike(), "Over")
    assert max(region.rect[2:]) <= (512 if extension == "MIRROR" else 260)
    assert s.triangles_of(obj) > 18


def test_far_tiles_share_one_copy():
    obj = s.quads(s.textured("Far", s.waves(256)), [(3, 0, 4, 1), (-1, 0, 0, 1), (0.9, 0, 1.1, 1)])
    s.quad(s.textured())
    (region,) = regions_of(s.merge_alike(), "Far")
    assert region.rect[2] * region.rect[3] <= 1.11 * 256**2
    assert s.triangles_of(obj) == 6


def test_islands_move_as_a_whole():
    material = s.textured("Straddling", s.waves(256))
    objects = [s.grid(material, (2.7, 0.1, 3.1, 0.5)), s.grid(material, (-0.9, 5.1, -0.1, 5.9))]
    s.merge_alike()
    for obj in objects:
        assert len(np.unique(s.uvs_of(obj).round(5), axis=0)) == len(obj.data.vertices)


@pytest.mark.parametrize("by_mapping", [False, True])
def test_a_floor_is_cut_within_the_budget(by_mapping):
    shader = s.Shader("Floor")
    color = shader.texture(s.waves(128), shader.mapping(Scale=(30, 30, 1)) if by_mapping else None)
    floor = s.quad(shader.set(Base_Color=color), (0, 0, 1, 1) if by_mapping else (0, 0, 30, 30))
    s.quad(s.textured())
    report = s.merge_alike()
    assert s.triangles_of(floor) == 1800 == report.after.triangles - 2
    assert report.after.texels <= 256**2


def test_the_triangle_budget_holds_for_all_materials_together():
    for seed in range(8):
        s.grid(s.textured(pixels=s.waves(256, seed=seed)), (0, 0, 11.3, 11.3), cuts=6)
    report = s.analyze()
    assert 3500 < report.after.triangles - report.before.triangles <= 5000
    assert 0 < len(report.left_out) < 8


def test_endless_repeats_are_left_out_with_their_cost():
    s.quad(s.textured("Field", bpy.data.images.new("Field", 4096, 4096)), (0, 0, 128, 128))
    s.quad(s.textured())
    s.quad(s.plain())
    report = s.merge()
    (entry,) = report.left_out
    assert (entry.name, report.after.triangles) == ("Field", 6)
    assert "triangles" in entry.reason
    assert "262,144.0 megapixels" in entry.reason
    assert "array" in entry.remedy


@pytest.mark.parametrize(("tiling", "triangles", "width"), [("REPEAT", 2, 96), ("CUT", 18, 32), ("LEAVE_OUT", 2, None)])
def test_tiling_can_be_chosen_per_material(tiling, triangles, width):
    obj = s.quad(s.textured("Tiles", s.waves(32)), (0, 0, 3, 3))
    s.quad(s.textured())
    before = s.remember_look()
    report = s.merge(materials={"Tiles": {"tiling": tiling}})
    s.assert_same_look(before)
    assert s.triangles_of(obj) == triangles
    assert [region.rect[2] for region in regions_of(report, "Tiles")] == [width] * bool(width)


def test_stacked_faces_share_a_patch_and_bad_faces_keep_their_material():
    material = s.textured("Stack", s.waves(512))
    boxes = [(0.25, 0.25, 0.375, 0.375), (0.375, 0.25, 0.25, 0.375)] * 100
    obj = s.quads(material, [*boxes, (0, 0, 23372, 1), (0, 0, math.nan, 1)])
    s.quad(s.textured())
    report = s.merge_alike(materials=2, left_out=["Stack"])
    assert [region.rect[2:] for region in regions_of(report, "Stack")] == [[64, 64]]
    assert report.left_out[0].reason.startswith("2 of its faces")
    assert [s.material_of(obj, face) == material for face in (0, 200, 201)] == [False, True, True]


MAPPINGS = {
    "quarter turn": {"Rotation": (0, 0, math.pi / 2)},
    "half turn": {"Rotation": (0, 0, math.pi), "Scale": (2, 3, 1)},
    "mirror": {"Scale": (-1, 1, 1), "Location": (0.3, 0.1, 0)},
    "slant": {"Rotation": (0, 0, 0.6), "Scale": (1.5, 1, 1)},
}


@pytest.mark.parametrize("mapping", MAPPINGS)
@pytest.mark.parametrize("has_normal_map", [False, True])
def test_turned_and_mirrored_mappings(mapping, has_normal_map):
    shader = s.Shader()
    vector = shader.mapping(**MAPPINGS[mapping])
    normal = shader.normal_map(s.bumps(64), vector) if has_normal_map else None
    s.grid(shader.set(Base_Color=shader.texture(s.waves(64, 32), vector), Normal=normal))
    s.quad(s.textured())
    s.merge_alike()


@pytest.mark.parametrize("detail_scale", [4, 2.5])
def test_maps_with_different_mappings(detail_scale):
    shader = s.Shader()
    detail = shader.texture(s.waves(32, seed=1), shader.mapping(Scale=(detail_scale,) * 3))
    s.quad(shader.set(Base_Color=shader.mix("MULTIPLY", 1.0, shader.texture(s.waves(64)), detail)), (-0.4, 0, 1.7, 1))
    s.quad(s.textured())
    assert s.merge_alike().materials[0].method == "COMPUTED"


def test_the_texture_nodes_own_mapping_counts():
    material = s.textured("Tucked away")
    s.nodes_of(material, "TexImage")[0].texture_mapping.scale = (2, 0.5, 1)
    s.quad(material)
    s.quad(s.textured())
    s.merge_alike()


def test_gltf_wrap_modes_and_texture_transform():
    shader = s.Shader("Wrapped")
    u, v, _ = shader.node(
        "SeparateXYZ", {"Vector": shader.mapping(Scale=(3, 2.5, 1), Location=(0.2, -1, 0))}
    ).node.outputs
    repeated = shader.node("Math", {"Value": u, "Value_001": 0.0, "Value_002": 1.0}, operation="WRAP")
    vector = shader.node("CombineXYZ", {"X": repeated, "Y": shader.math("PINGPONG", v, 1.0)})
    s.quad(shader.set(Base_Color=shader.texture(s.waves(128), vector, extension="EXTEND")))
    s.quad(s.textured())
    assert {material.method for material in s.merge_alike().materials} == {"COPIED"}


def test_an_imported_mesh_can_be_cut_and_restored():
    """Importers leave attributes stored in other ways than meshes made in code have them."""
    s.grid([s.textured("Floor", s.waves(256)), s.plain()], (0, 0, 9.5, 9.5))
    s.export_gltf()
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath="exported.glb")
    before = s.remember_look()
    assert s.merge_alike().after.triangles > 100
    bpy.ops.atlas.restore(scope="SCENE")
    assert s.triangles_of(bpy.data.objects["Floor"]) == 32
    s.assert_same_look(before)


def dressed_grid():
    """Everything that a cut has to carry along, each as a straight function of the position."""
    obj = s.grid([s.textured("Tiled", s.waves(256)), s.plain()], (-0.7, -0.6, 2.4, 2.3), cuts=3)
    mesh, points = obj.data, read_attribute(obj.data, "position")
    s.set_uvs(mesh, "Lightmap", points[read_attribute(mesh, ".corner_vert"), :2] / 2)
    mesh.color_attributes.new("Tint", "FLOAT_COLOR", "POINT").data.foreach_set("color", points[:, [0, 1, 0, 1]].ravel())
    obj.shape_key_add()
    obj.shape_key_add(name="Wide").data.foreach_set("co", (points * np.float32([2, 1, 1])).ravel())
    mesh.shape_keys.key_blocks["Wide"].value = 0
    group = obj.vertex_groups.new(name="Bone")
    for index, x in enumerate(points[:, 0].tolist()):
        group.add([index], x, "REPLACE")
    mesh.normals_split_custom_set_from_vertices([(0.6, 0, 0.8)] * len(points))
    mesh.edges[0].use_seam = True
    return obj


def test_cuts_carry_everything_along():
    obj = dressed_grid()
    vertex_count, open_length = len(obj.data.vertices), outline_length(obj.data)
    obj.data.uv_layers.active_index = 1
    s.merge_alike(tiling="CUT")
    assert [(layer.active, layer.active_render) for layer in obj.data.uv_layers] == [(False, True), (True, False)]
    mesh, points = obj.data, read_attribute(obj.data, "position")
    assert len(points) > vertex_count
    assert not mesh.validate()
    assert outline_length(mesh) == pytest.approx(open_length)
    assert np.allclose(s.uvs_of(obj, "Lightmap"), points[read_attribute(mesh, ".corner_vert"), :2] / 2, atol=1e-5)
    assert np.allclose(read_attribute(mesh, "Tint")[:, :2], points[:, :2], atol=1e-5)
    assert np.allclose(
        fetch(mesh.shape_keys.key_blocks["Wide"].data, "co", np.float32, 3), points * (2, 1, 1), atol=1e-5
    )
    assert np.allclose([sum(g.weight for g in vertex.groups) for vertex in mesh.vertices], points[:, 0], atol=1e-5)
    assert np.allclose(corner_normals(mesh), (0.6, 0, 0.8), atol=0.02)


def outline_length(mesh):
    """A crack would lengthen it."""
    is_open = np.bincount(read_attribute(mesh, ".corner_edge")) == 1
    ends = read_attribute(mesh, "position")[read_attribute(mesh, ".edge_verts")[is_open]]
    return float(np.linalg.norm(ends[:, 0] - ends[:, 1], axis=1).sum())


def test_text_attributes_survive_cutting_and_restoring():
    obj, _ = s.quad(s.textured(pixels=s.waves(256)), (0, 0, 3.5, 3.5)), s.quad(s.textured())
    label = obj.data.attributes.new("label", "STRING", "FACE").data[0]
    label.value = text = b"door" if isinstance(label.value, bytes) else "door"
    s.merge()
    assert len(obj.data.polygons) > 1
    assert {item.value for item in obj.data.attributes["label"].data} == {text}
    bpy.ops.atlas.restore(scope="SCENE")
    assert [item.value for item in obj.data.attributes["label"].data] == [text]
