"""Shared meshes, odd slots, UV maps, modifiers and modes."""

import json
from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s

from atlas_addon.scene.mesh.mesh_arrays import corner_normals, fetch, read_attribute
from atlas_addon.scene.read import snapshot

VARIANTS = "KHR_materials_variants"
pytestmark = pytest.mark.usefixtures("blank")


def with_second_map(obj, box=(0.1, 0.2, 0.7, 0.9), name="Second"):
    s.set_uvs(obj.data, name, s.uvs_of(obj)[:, ::-1] * np.subtract(box[2:], box[:2]) + box[:2])
    return obj


def test_each_texture_is_read_through_its_own_uv_map():
    shader = s.Shader()
    second = shader.data(s.waves(64, seed=4, channels=1), shader.node("UVMap", uv_map="UVMap"))
    shader.occlusion(second)
    obj = with_second_map(s.grid(shader.set(Base_Color=shader.texture(s.waves(32)), Roughness=second)))
    obj.data.uv_layers["Second"].active_render = True
    obj.data.uv_layers.active_index = 0
    other = s.quad(s.textured())
    other.data.uv_layers[0].name = "Other name"
    before = [s.uvs_of(obj, layer) for layer in (0, 1)]
    report = s.merge_alike()
    assert len(report.pages) == 2
    assert not any(np.array_equal(s.uvs_of(obj, layer), before[layer]) for layer in (0, 1))
    assert (obj.data.uv_layers.active_index, obj.data.uv_layers["Second"].active_render) == (0, True)


def test_a_lightmap_is_not_sacrificed_to_another_materials_second_atlas():
    shader = s.Shader()
    glow = shader.texture(s.waves(16), shader.node("UVMap", uv_map="Second"))
    with_second_map(
        s.quad(shader.set(Base_Color=shader.texture(s.waves(32)), Emission_Color=glow, Emission_Strength=1.0))
    )
    lit = with_second_map(s.quad(s.textured()))
    lightmap = s.uvs_of(lit, "Second")
    s.merge_alike(materials=2, padding=2)
    assert np.array_equal(s.uvs_of(lit, "Second"), lightmap)


def test_what_is_out_of_scope_is_unchanged():
    obj = with_second_map(s.grid([s.textured(), s.plain()]), name="Lightmap")
    obj.shape_key_add()
    obj.shape_key_add(name="Smile").data[3].co.z += 1
    obj.vertex_groups.new(name="Bone").add([2, 3], 0.25, "REPLACE")
    obj.data.normals_split_custom_set_from_vertices([(0, 0.6, 0.8)] * len(obj.data.vertices))

    def facts():
        shape = obj.data.shape_keys.key_blocks["Smile"].data[3].co[:]
        weights = [[group.weight for group in vertex.groups] for vertex in obj.data.vertices]
        return obj.data.uv_layers.keys(), s.uvs_of(obj, 1).tolist(), shape, weights, corner_normals(obj.data).tolist()

    before = facts()
    s.merge_alike()
    assert facts() == before
    gltf, binary = s.export_gltf()
    (primitive,) = gltf["meshes"][0]["primitives"]
    assert set(primitive["attributes"]) == {"POSITION", "NORMAL", "TEXCOORD_0", "TEXCOORD_1"}
    view = gltf["bufferViews"][gltf["accessors"][primitive["attributes"]["TEXCOORD_1"]]["bufferView"]]
    exported = np.frombuffer(binary, np.float32, view["byteLength"] // 4, view["byteOffset"]).reshape(-1, 2)
    assert np.allclose(np.unique(exported[:, 0]), np.unique(s.uvs_of(obj, 1)[:, 0]))


def linked_duplicates():
    first = s.quads([s.textured("A"), s.textured("B")], [(0, 0, 1, 1)] * 4)
    twin, unselected, special = (s.place(first.copy()) for _ in range(3))
    special.material_slots[0].link = "OBJECT"
    special.material_slots[0].material = s.textured("C")
    bpy.context.view_layer.update()
    for obj in (first, twin, special):
        obj.select_set(True)
    return first, twin, unselected, special


def test_linked_duplicates():
    first, twin, unselected, special = linked_duplicates()
    shared, uvs, state = first.data, s.uvs_of(first), s.scene_state()
    before = s.remember_look()
    s.merge(scope="SELECTED")
    s.assert_same_look(before)
    assert first.data == twin.data
    assert len({first.data, unselected.data, special.data}) == 3
    assert (unselected.data, [slot.name for slot in unselected.material_slots]) == (shared, ["A", "B"])
    assert np.array_equal(s.uvs_of(unselected), uvs)
    assert s.material_of(special) == s.material_of(first, 1)
    bpy.ops.atlas.restore(scope="SCENE")
    assert s.scene_state() == state


def test_odd_slots():
    first, second = s.textured("A"), s.plain("B")
    obj = s.quads([first, None, first, second], [(0, 0, 1, 1)] * 6, "Odd")
    obj.data.materials.append(s.textured("Unused"))
    obj.data.materials.append(second)
    obj.data.polygons[5].material_index = 40
    while len(obj.data.uv_layers) < 8:
        obj.data.uv_layers.new()
    faceless = bpy.data.meshes.new("Faceless")
    faceless.materials.append(first)
    s.place(bpy.data.objects.new("Faceless", faceless))
    s.add_object("Bare", [(0, 0, 0), (1, 0, 0), (0, 1, 0)], [(0, 1, 2)], None, [])
    s.merge_alike()
    assert [slot.name for slot in obj.material_slots] == ["Atlas", ""]
    assert [face.material_index for face in obj.data.polygons] == [0, 1, 0, 0, 0, 0]


def geometry_nodes(kind, **inputs):
    tree = bpy.data.node_groups.new(kind, "GeometryNodeTree")
    for direction in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=direction, socket_type="NodeSocketGeometry")
    node = tree.nodes.new(kind)
    tree.links.new(tree.nodes.new("NodeGroupInput").outputs[0], node.inputs[0])
    tree.links.new(node.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    for name, value in inputs.items():
        node.inputs[name].default_value = value
    return tree


MODIFIERS = {
    "mirror": ("MIRROR", {}, True),
    "mirror with offset": ("MIRROR", {"offset_u": 0.5}, False),
    "array": ("ARRAY", {}, True),
    "array with offset": ("ARRAY", {"offset_v": 0.25}, False),
    "solidify": ("SOLIDIFY", {}, True),
    "solidify with offset": ("SOLIDIFY", {"material_offset": 1}, False),
    "weights masked by UVs": ("VERTEX_WEIGHT_EDIT", {"mask_tex_mapping": "UV"}, False),
    "project": ("UV_PROJECT", {}, False),
    "smooth by nodes": ("NODES", {"node_group": lambda: geometry_nodes("GeometryNodeSetShadeSmooth")}, True),
    "material by nodes": (
        "NODES",
        {"node_group": lambda: geometry_nodes("GeometryNodeSetMaterial", Material=s.textured())},
        False,
    ),
}


@pytest.mark.parametrize("case", MODIFIERS)
def test_modifiers(case):
    kind, values, is_merged = MODIFIERS[case]
    s.quad(s.textured())
    s.quad(s.plain())
    obj = s.grid([s.textured("Modified"), s.textured()])
    modifier = obj.modifiers.new("Modifier", kind)
    for name, value in values.items():
        setattr(modifier, name, value() if callable(value) else value)
    s.merge_alike(materials=1 if is_merged else 3, left_out=[] if is_merged else ["Modified"])


@pytest.mark.parametrize(("repeats", "is_merged"), [(3, True), (30, False)])
def test_nothing_is_cut_under_subdivision(repeats, is_merged):
    obj = s.grid(s.textured("Subdivided"), (0, 0, repeats, repeats), cuts=2)
    obj.modifiers.new("Subdivide", "SUBSURF")
    s.quad(s.textured())
    s.merge_alike(materials=1 if is_merged else 2, left_out=[] if is_merged else ["Subdivided"])
    assert s.triangles_of(obj) == 8


@pytest.mark.parametrize("is_uneven", [False, True])
def test_subdivision_across_a_material_border(is_uneven):
    obj = s.grid([s.textured("A", s.waves(256)), s.textured("B", s.waves(256, seed=1))])
    if is_uneven:
        s.set_uvs(obj.data, "UVMap", s.uvs_of(obj) ** 3)
    obj.modifiers.new("Subdivide", "SUBSURF").levels = 2
    s.merge_alike(materials=2 if is_uneven else 1, left_out=["A", "B"] if is_uneven else [])


def test_edit_mode_hidden_objects_and_curves():
    shared = s.textured("Shared")
    edited, hidden, bystander = s.quad(shared), s.quad(s.textured()), s.quad(s.plain())
    text = s.place(bpy.data.objects.new("Text", bpy.data.curves.new("Text", "FONT")))
    text.data.materials.append(shared)
    bpy.context.view_layer.update()
    hidden.hide_set(True)
    before = s.remember_look()
    edited.select_set(True)
    bpy.context.view_layer.objects.active = edited
    bpy.ops.object.mode_set(mode="EDIT")
    bystander.select_set(True)
    report = s.merge()
    assert [obj.mode for obj in (edited, bystander)] == ["EDIT", "OBJECT"]
    assert (set(bpy.context.view_layer.objects.selected), hidden.hide_get()) == ({edited, bystander}, True)
    bpy.ops.object.mode_set(mode="OBJECT")
    s.assert_same_look(before)
    assert s.material_of(hidden) == s.material_of(edited) != shared == text.data.materials[0]
    assert [entry.name for entry in report.left_out] == ["Text"]


@pytest.mark.parametrize("is_overridden", [False, True])
def test_linked_objects_are_named_and_left(is_overridden):
    bpy.data.libraries.write(str(Path("library.blend").resolve()), {s.quad(s.plain("Theirs"))})
    bpy.ops.wm.read_homefile(use_empty=True)
    s.quad(s.textured())
    s.quad(s.plain())
    with bpy.data.libraries.load(str(Path("library.blend").resolve()), link=True) as (_, linked):
        linked.objects = ["Theirs"]
    obj = s.place(linked.objects[0])
    if is_overridden:
        bpy.context.view_layer.update()
        obj = obj.override_hierarchy_create(bpy.context.scene, bpy.context.view_layer)
    uvs = s.uvs_of(obj)
    (entry,) = s.merge().left_out
    assert (entry.name, entry.kind, s.material_of(obj).name) == (obj.name_full, "OBJECT", "Theirs")
    assert np.array_equal(s.uvs_of(obj), uvs)


def test_collection_scope_and_one_atlas_per_collection():
    collections = {}
    for name in ("Props", "Walls"):
        bpy.context.scene.collection.children.link(collection := bpy.data.collections.new(name))
        collections[name] = [s.quad(s.textured()), s.quad(s.textured())]
        for obj in collections[name]:
            collection.objects.link(obj)
            bpy.context.scene.collection.objects.unlink(obj)
    layer = bpy.context.view_layer
    layer.active_layer_collection = layer.layer_collection.children["Props"]
    assert s.analyze(scope="COLLECTION").before.materials == 2
    assert s.analyze(atlas_per="OBJECT").after.materials == 4
    s.merge_alike(materials=2, atlas_per="COLLECTION")
    assert all(s.material_of(first) == s.material_of(second) for first, second in collections.values())


def test_join_keeps_shape_keys_weights_and_uv_maps():
    rig = s.place(bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig")))
    body, hat = with_second_map(s.grid(s.textured("Body"))), s.grid(s.textured("Hat", s.waves(256)), (0, 0, 2.5, 2.5))
    hat.data.uv_layers[0].name = "Hat UVs"
    hat.shape_key_add()
    hat.shape_key_add(name="Tip").data[0].co.z += 0.2
    hat.data.shape_keys.key_blocks["Tip"].value = 0
    hat.vertex_groups.new(name="Head").add([0, 1], 0.5, "REPLACE")
    for obj in (body, hat):
        obj.modifiers.new("Armature", "ARMATURE").object = rig
    moving = s.quad(s.textured("Moving"))
    moving.keyframe_insert("location")
    s.quad(s.textured("Rock"))
    s.quad(s.plain("Stone"))
    before = s.remember_look()
    report = s.merge_alike(join=True)
    assert sorted(bpy.data.objects.keys()) == ["Body", "Moving", "Rig", "Rock"]
    assert (report.before.draw_calls, report.after.draw_calls, len(bpy.data.meshes)) == (5, 3, 3)
    assert (body.data.uv_layers.keys(), body.vertex_groups.keys()) == (["UVMap", "Second"], ["Head"])
    offsets = fetch(body.data.shape_keys.key_blocks["Tip"].data, "co", np.float32, 3) - read_attribute(
        body.data, "position"
    )
    assert offsets.max() == pytest.approx(0.2)
    bpy.ops.atlas.restore(scope="SCENE")
    s.assert_same_look(before)
    assert ([slot.name for slot in body.material_slots], s.triangles_of(body)) == (["Body", "Hat"], 64)


def test_join_keeps_objects_with_their_own_visibility_or_properties_apart():
    def tinted_by_object(name):
        shader = s.Shader(name)
        obj = s.quad(shader.set(Base_Color=shader.node("Attribute", attribute_type="OBJECT", attribute_name="color")))
        obj.color = (len(name) / 5, 0.5, 0.2, 1)

    tinted_by_object("A"), tinted_by_object("Four")
    s.quad(s.plain("Plain")), s.quad(s.plain("Joined"))
    s.quad(s.plain("Shadowless")).visible_shadow = False
    s.merge_alike(materials=2, join=True)
    assert sorted(bpy.data.objects.keys()) == ["A", "Four", "Joined", "Shadowless"]


@pytest.mark.parametrize("job", ["merge", "restore", "rebuild", "verify", "make_permanent"])
def test_a_mesh_in_edit_mode_behind_the_active_object_is_refused(job):
    edited, active = s.quads([s.textured(), s.textured()], [(0, 0, 1, 1)] * 2, "Edited"), s.quad(s.plain())
    s.merge()
    state, objects = s.scene_state(), bpy.context.view_layer.objects
    bpy.context.scene.tool_settings.lock_object_mode = False
    objects.active = edited
    bpy.ops.object.mode_set(mode="EDIT")
    objects.active = active
    with pytest.raises(RuntimeError, match='"Edited" is being edited'):
        getattr(bpy.ops.atlas, job)(scope="SCENE")
    objects.active = edited
    bpy.ops.object.mode_set(mode="OBJECT")
    assert bpy.ops.atlas.restore(scope="SCENE") == {"FINISHED"}
    assert (len(edited.material_slots), s.scene_state() != state) == (2, True)


@pytest.mark.parametrize(("layer", "is_merged"), [("UVMap", False), ("Second", True)])
def test_the_uv_map_that_holds_hair_stays(layer, is_merged):
    scalp = with_second_map(s.grid([s.textured("Scalp"), s.textured()]))
    hair = s.place(bpy.data.objects.new("Hair", bpy.data.hair_curves.new("Hair")))
    hair.data.surface, hair.data.surface_uv_map = scalp, layer
    uvs = s.uvs_of(scalp, layer)
    report = s.merge()
    assert [entry.name for entry in report.left_out] == ([] if is_merged else ["Scalp"])
    assert np.array_equal(s.uvs_of(scalp, layer), uvs)


@pytest.mark.parametrize(("attribute", "is_merged"), [("UVMap", False), ("other", True)])
def test_a_modifier_input_that_is_set_to_a_uv_map(attribute, is_merged):
    modifier = s.grid([s.textured("Modified"), s.textured()]).modifiers.new("Nodes", "NODES")
    tree = geometry_nodes("GeometryNodeSetPosition")
    socket = tree.interface.new_socket("Offset", socket_type="NodeSocketVector").identifier
    given, mover = (next(node for node in tree.nodes if node.type == kind) for kind in ("GROUP_INPUT", "SET_POSITION"))
    tree.links.new(given.outputs["Offset"], mover.inputs["Offset"])
    modifier.node_group = tree
    if hasattr(modifier, "properties"):
        own = getattr(modifier.properties.inputs, socket)
        own.type, own.attribute_name = "ATTRIBUTE", attribute
    else:
        modifier[f"{socket}_use_attribute"], modifier[f"{socket}_attribute_name"] = True, attribute
    s.merge_alike(materials=1 if is_merged else 2, left_out=[] if is_merged else ["Modified"])


def test_too_many_faces_are_refused_by_name(monkeypatch):
    s.grid(s.textured("Dense"))
    monkeypatch.setattr(snapshot, "MAX_FACES", 15)
    with pytest.raises(RuntimeError, match='"Dense" has more than 15 faces'):
        bpy.ops.atlas.merge(scope="SCENE")


def test_an_object_with_gltf_material_variants_is_left_out():
    s.quad(s.textured("Shoe")), s.quad(s.textured("Laces")), s.quad(s.textured("Spare"))
    bpy.ops.export_scene.gltf(filepath=str(Path("shoe.gltf").resolve()), export_format="GLTF_SEPARATE")
    data = json.loads(Path("shoe.gltf").read_text())
    data["extensionsUsed"], data["extensions"] = [VARIANTS], {VARIANTS: {"variants": [{"name": "Red"}]}}
    shoe = next(mesh for mesh in data["meshes"] if mesh["name"] == "Shoe")
    shoe["primitives"][0]["extensions"] = {VARIANTS: {"mappings": [{"material": 1, "variants": [0]}]}}
    Path("shoe.gltf").write_text(json.dumps(data))
    done = s.atlas_command("merge", "shoe.gltf", "-o", "shoe.blend", "--dry-run")
    assert 'Left "Shoe" as it was: Its glTF material variants' in done.stdout
