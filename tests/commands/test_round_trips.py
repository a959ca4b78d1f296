"""Rigs, takes, shape keys, instances and text come through the command. The written files are read without Blender."""

import importlib.util
import json
import shutil
import zipfile
from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s

from atlas_addon.cli import main
from atlas_addon.scene.compat import has_operator
from atlas_addon.scene.fbx.document import Document, child, element, name_of, properties_of, value_of
from atlas_addon.scene.files.models import open_model, start_empty

pytestmark = pytest.mark.usefixtures("blank")


def atlas(*arguments):
    start_empty()
    return main(list(map(str, arguments)))


def merged(source, output, *flags, others=()):
    assert atlas("merge", source, *others, "-o", output, "--report", "report.json", *flags) == 0
    return json.loads(Path("report.json").read_text("utf-8"))


def assert_alike(source, output):
    open_model(Path(source).resolve())
    before = s.remember_look()
    open_model(Path(output).resolve())
    s.assert_same_look(before)


def gltf(name):
    document = s.read_glb(name)[0]
    return document, {node["name"]: node for node in document["nodes"]}


def values(name, index):
    document, data = s.read_glb(name)
    accessor = document["accessors"][index]
    width = {"SCALAR": 1, "VEC3": 3, "VEC4": 4}[accessor["type"]]
    start = document["bufferViews"][accessor["bufferView"]].get("byteOffset", 0) + accessor.get("byteOffset", 0)
    return np.frombuffer(data, np.float32, accessor["count"] * width, start).reshape(-1, width)


def clip_lengths(name):
    document = s.read_glb(name)[0]
    return {
        clip["name"]: max(np.ptp(values(name, sampler["input"])) for sampler in clip["samplers"])
        for clip in document["animations"]
    }


def in_three(name):
    return s.node_script("read_fbx.mjs", Path(name).resolve())


def fbx_models(document):
    return {name_of(model): model for model in document.of_kind(b"Model")}


def export_fbx(name="model.fbx", **options):
    """The scene's timeline is its one take."""
    defaults = {"bake_anim_use_all_actions": False, "bake_anim_use_nla_strips": False, "add_leaf_bones": False}
    bpy.ops.export_scene.fbx(filepath=str(Path(name).resolve()), use_custom_props=True, **defaults | options)
    return Path(name)


def rigged(*objects):
    rig = s.place(bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig")))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for name in ("Hip", "Arm"):
        rig.data.edit_bones.new(name).tail = (0, 0, 1)
    bpy.ops.object.mode_set(mode="OBJECT")
    for obj in objects:
        obj.parent = obj.modifiers.new("Armature", "ARMATURE").object = rig
        obj.vertex_groups.new(name="Hip").add(range(len(obj.data.vertices)), 1, "REPLACE")
    return rig


def slide(thing, last_frame, distance=1.0):
    for frame, x in ((last_frame, thing.location.x + distance), (0, thing.location.x)):
        thing.location.x = x
        thing.keyframe_insert("location", frame=frame)


def with_smile(obj):
    obj.shape_key_add()
    key = obj.shape_key_add(name="Smile")
    key.value = 0
    for point in key.data:
        point.co.z += 0.25
    return key


def door_fbx():
    """One take over two objects at 30 frames a second, in meters."""
    scene = bpy.context.scene
    scene.name, scene.render.fps, scene.frame_start, scene.frame_end = "Open", 30, 0, 20
    left, right = s.grid(s.textured("Left")), s.grid(s.textured("Right"))
    slide(left, 20, -1), slide(right, 20)
    left["health"], left["kind"] = 7, "door"
    s.quad(s.textured("Bolt")), s.quad(s.textured("Hinge"))
    return export_fbx(apply_scale_options="FBX_SCALE_ALL", mesh_smooth_type="FACE")


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_a_hidden_rig_is_written_and_a_hidden_outfit_takes_no_room(suffix):
    outfit = s.quad(s.textured("Outfit"))
    rigged(s.quad(s.textured("Body")), s.quad(s.textured("Head")), outfit).hide_viewport = True
    outfit.hide_set(True)
    report = merged(s.save_blend(), f"out{suffix}")
    assert [region["materials"] for region in report["pages"][0]["regions"]] == [["Body"], ["Head"]]
    assert any("Hidden" in note and '"Outfit"' in note for note in report["notes"])
    if suffix == ".glb":
        nodes = gltf("out.glb")[1]
        assert "skin" in nodes["Body"] and "Hip" in nodes and "Outfit" not in nodes
    else:
        nodes = in_three("out.fbx")["nodes"]
        assert (nodes["Body"]["type"], nodes["Hip"]["type"], "Outfit" in nodes) == ("SkinnedMesh", "Bone", False)


def test_a_hidden_parent_still_moves_its_children():
    parent, own = s.quad(s.textured("Parent")), s.quad(s.textured("Child"))
    own.parent = parent
    slide(parent, 10)
    parent.hide_set(True)
    merged(s.save_blend(), "out.glb")
    document, nodes = gltf("out.glb")
    assert "mesh" not in nodes["Parent"] and document["nodes"][nodes["Parent"]["children"][0]]["name"] == "Child"
    assert len(document["animations"]) == 1


@pytest.mark.parametrize("flags", [(), ("--join",), ("--together",)])
def test_fbx_keeps_its_take_scale_and_properties(flags):
    before, others = in_three(door_fbx()), []
    if "--together" in flags:  # With a second model in it, the file has to be written anew.
        start_empty()
        s.quad(s.textured("Wall"))
        others.append(s.save_blend())
    report = merged("model.fbx", "out/door.fbx", *flags, others=others)
    after, document = in_three("out/door.fbx"), Document(Path("out/door.fbx"))
    assert any("written anew" in note for note in report["notes"]) == bool(others)
    assert ("Hinge" in after["nodes"]) == ("--join" not in flags)
    assert list(after["clips"]) == ["Open"] and after["clips"]["Open"]["duration"] == pytest.approx(20 / 30)
    for name in ("Left", "Right"):
        track = f"{name}.position"
        assert after["clips"]["Open"]["ends"][track] == pytest.approx(before["clips"]["Open"]["ends"][track], abs=1e-5)
        assert after["nodes"][name]["box"] == pytest.approx(before["nodes"][name]["box"], abs=1e-5)
        assert after["nodes"][name]["scale"] == pytest.approx([1, 1, 1])
    assert len({name for node in after["nodes"].values() for name in node["materials"]}) == 1
    settings, own = properties_of(child(document.root, b"GlobalSettings")), properties_of(fbx_models(document)["Left"])
    assert (settings[b"UnitScaleFactor"].props[4], settings[b"CustomFrameRate"].props[4]) == (100, 30)
    assert (own[b"health"].props[4], own[b"kind"].props[4]) == (7, b"door")
    assert all(value_of(child(mesh, b"LayerElementSmoothing"), b"Smoothing") for mesh in document.of_kind(b"Geometry"))
    for holder in document.of_kind(b"Texture", b"Video"):
        absolute = Path((value_of(holder, b"FileName") or value_of(holder, b"Filename")).decode())
        assert absolute.is_file() and absolute.samefile(Path("out", value_of(holder, b"RelativeFilename").decode()))
    assert b".atlas-" not in Path("out/door.fbx").read_bytes()


def test_fbx_keeps_all_that_blender_cannot_hold():
    source = Document(door_fbx())
    pivot = element(b"P", b"SSSSDDD", b"RotationPivot", b"Vector3D", b"Vector", b"", 1.0, 2.0, 3.0)
    child(fbx_models(source)["Bolt"], b"Properties70").elems.append(pivot)
    value_of(child(source.of_kind(b"Geometry")[0], b"LayerElementSmoothing"), b"Smoothing")[0] = 0b1010
    source.write(source.path)
    merged("model.fbx", "out/door.fbx", "--exclude", "Hinge")
    result = Document(Path("out/door.fbx"))
    kept = [obj for obj in source.objects.values() if obj.id not in (b"Geometry", b"Material", b"Texture", b"Video")]
    assert len(kept) >= 10 and all(result.objects[obj.props[0]] == obj for obj in kept)
    for mesh in source.of_kind(b"Geometry"):
        changed = {own.id for own in mesh.elems if own not in result.objects[mesh.props[0]].elems}
        assert changed <= {b"LayerElementUV", b"LayerElementMaterial", b"Layer"}
    (hinge,) = (material for material in source.of_kind(b"Material") if name_of(material) == "Hinge")
    assert result.objects[hinge.props[0]] == hinge and len(result.of_kind(b"Material")) == 2
    shutil.rmtree("sources")
    start_empty()
    open_model(Path("out/door.fbx").resolve())
    assert [image.size[0] > 0 for image in bpy.data.images] == [True, True]


def test_fbx_that_is_cut_keeps_its_weights_and_shapes_and_looks_the_same():
    tiled, hidden = s.grid(s.textured("Tiled", s.waves(256)), (0, 0, 2.5, 2.5)), s.quad(s.textured("Hidden"))
    with_smile(tiled), rigged(tiled)
    hidden.hide_viewport = True
    shared = s.quad(s.textured("Shared"))
    slot = s.place(shared.copy()).material_slots[0]
    slot.link, slot.material = "OBJECT", s.textured("Own")
    report = merged(export_fbx(), "out.fbx", "--tiling", "cut")
    assert report["after"]["triangles"] > report["before"]["triangles"] and "anew" not in str(report["notes"])
    node = in_three("out.fbx")["nodes"]["Tiled"]
    assert node["morphs"] == ["Smile"] and set(node["weights"]) == {1}
    document = Document(Path("out.fbx"))
    assert properties_of(fbx_models(document)["Hidden"])[b"Visibility"].props[4] == 0
    (shape,) = (own for own in document.of_kind(b"Geometry") if own.props[2] == b"Shape")
    assert len(value_of(shape, b"Indexes")) > 25
    assert_alike("model.fbx", "out.fbx")


def test_joined_fbx_meshes_bring_their_bones_and_shapes_along():
    body, hat = s.quad(s.textured("Body")), s.quad(s.textured("Hat"))
    rig = rigged(body, hat)
    hat.vertex_groups[0].name = "Arm"
    with_smile(hat).value = 1
    slide(rig.pose.bones["Arm"], 10)
    bpy.context.scene.frame_set(10)
    source = Document(export_fbx(bake_anim=False))
    # As most programs write it: no cluster for a bone that moves nothing of the mesh.
    unused = {
        own.props[0]
        for own in source.of_kind(b"Deformer")
        if own.props[2] == b"Cluster" and not value_of(own, b"Indexes")
    }
    source.links[:] = [link for link in source.links if unused.isdisjoint(link.props[1:3])]
    source.objects = {fbx_id: obj for fbx_id, obj in source.objects.items() if fbx_id not in unused}
    source.write(source.path)
    assert "anew" not in str(merged("model.fbx", "out.fbx", "--join")["notes"])
    nodes = in_three("out.fbx")["nodes"]
    assert "Hat" not in nodes and nodes["Body"]["morphs"] == ["Smile"] and set(nodes["Body"]["weights"]) == {1}
    assert_alike("model.fbx", "out.fbx")


def test_an_fbx_mesh_that_is_off_its_pivot_does_not_move_its_children():
    parent, own = s.quad(s.textured("Parent")), s.quad(s.textured("Child"))
    own.parent = parent
    source = Document(export_fbx(apply_scale_options="FBX_SCALE_ALL"))
    offset = element(b"P", b"SSSSDDD", b"GeometricTranslation", b"Vector3D", b"Vector", b"", 5.0, 0.0, 0.0)
    child(fbx_models(source)["Parent"], b"Properties70").elems.append(offset)
    source.write(source.path)
    merged("model.fbx", "out.glb")
    nodes = gltf("out.glb")[1]
    assert nodes["Parent"]["translation"][0] + nodes["Child"]["translation"][0] == pytest.approx(1.1)
    assert nodes["Parent"]["translation"][0] == pytest.approx(5)


def test_a_maya_joint_does_not_take_its_parents_scale():
    rig = rigged(s.quad(s.textured()))
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones["Arm"].parent = rig.data.edit_bones["Hip"]
    bpy.ops.object.mode_set(mode="OBJECT")
    rig.pose.bones["Hip"].scale = (2, 2, 2)
    source = Document(export_fbx(bake_anim=False))
    properties_of(fbx_models(source)["Arm"])[b"InheritType"].props[4] = 2
    source.write(source.path)
    merged("model.fbx", "out.glb")
    nodes = gltf("out.glb")[1]
    assert np.multiply(nodes["Hip"]["scale"], nodes["Arm"]["scale"]) == pytest.approx([1, 1, 1], abs=1e-4)


def test_a_skin_stays_on_its_own_object_where_a_mesh_is_shared():
    body = s.quad(s.textured("Body"))
    s.place(body.copy()).name = "Statue"
    rigged(body)
    merged(s.save_blend(), "out.fbx")
    nodes = in_three("out.fbx")["nodes"]
    assert (nodes["Body"]["type"], nodes["Statue"]["type"]) == ("SkinnedMesh", "Mesh")


def test_fbx_faces_that_blender_drops_are_named_unless_they_have_no_area():
    for name, second in (("Card", (2, 1, 0)), ("Sliver", (0, 1, 3))):
        s.add_object(name, np.eye(4, 3), [(0, 1, 2), second], None, [s.plain(name)])
    source = Document(export_fbx())
    (sliver,) = (mesh for mesh in source.of_kind(b"Geometry") if name_of(mesh) == "Sliver")
    value_of(sliver, b"PolygonVertexIndex")[-1] = ~1
    source.write(source.path)
    (loss,) = merged("model.fbx", "out.fbx")["losses"]
    assert loss.endswith(': "Card"')


def test_an_fbx_take_is_one_gltf_clip_and_a_gltf_clip_keeps_its_rate_in_fbx():
    merged(door_fbx(), "door.glb")
    document = gltf("door.glb")[0]
    assert clip_lengths("door.glb") == {"Open": pytest.approx(20 / 30)}
    assert len({channel["target"]["node"] for channel in document["animations"][0]["channels"]}) >= 2
    merged("door.glb", "back.fbx")
    settings = properties_of(child(Document(Path("back.fbx")).root, b"GlobalSettings"))
    assert settings[b"CustomFrameRate"].props[4] == 30
    assert in_three("back.fbx")["clips"]["Open"]["duration"] == pytest.approx(20 / 30)


def test_each_action_of_a_blend_is_a_take_whether_or_not_it_plays():
    body = s.quad(s.textured("Body"))
    rig, key = rigged(body), with_smile(body)
    for name, bone, length in (("Wave", "Arm", 12), ("Walk", "Hip", 24)):
        rig.animation_data_create().action = None
        slide(rig.pose.bones[bone], length)
        rig.animation_data.action.name, rig.animation_data.action.use_fake_user = name, True
    for frame in (6, 0):
        key.value = frame / 6
        key.keyframe_insert("value", frame=frame)
    body.data.shape_keys.animation_data.action.name = "Grin"
    lengths = pytest.approx({"Wave": 0.5, "Walk": 1, "Grin": 0.25})
    merged(s.save_blend(), "out.glb"), merged("model.blend", "out.fbx")
    result = in_three("out.fbx")
    assert clip_lengths("out.glb") == lengths
    assert {name: clip["duration"] for name, clip in result["clips"].items()} == lengths
    assert result["nodes"]["Rig"]["scale"] == pytest.approx([1, 1, 1])
    assert result["clips"]["Grin"]["ends"]["Body.morphTargetInfluences[0]"] == [1]
    walk, wave = (result["clips"][name]["ends"] for name in ("Walk", "Wave"))
    assert (walk["Hip.position"][0], wave["Arm.position"][0]) == pytest.approx((1, 1))
    assert max(abs(walk["Arm.position"][0]), abs(wave["Hip.position"][0])) < 0.01


def scatter(obj, source):
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("GroupInput", "GroupOutput"), ("ObjectInfo", "InstanceOnPoints", "JoinGeometry")
    start, end = (tree.nodes.new(f"Node{kind}") for kind in kinds[0])
    info, place, both = (tree.nodes.new(f"GeometryNode{kind}") for kind in kinds[1])
    info.inputs[0].default_value = source
    tree.links.new(info.outputs["Geometry"], place.inputs["Instance"])
    for first, second in ((start, place), (start, both), (place, both), (both, end)):
        tree.links.new(first.outputs[0], second.inputs[0])
    obj.modifiers.new("Scatter", "NODES").node_group = tree


@pytest.mark.parametrize("suffix", [".glb", ".fbx"])
def test_instances_curves_and_text_are_written_and_merged(suffix):
    rock = s.cube(s.plain("Rock", (0.8, 0.1, 0.1)))
    rock.hide_set(True)
    scatter(s.quad(s.textured("Ground")), rock)
    text = s.place(bpy.data.objects.new("Sign", bpy.data.curves.new("Sign", "FONT")))
    text.data.materials.append(s.plain("Ink", (0.1, 0.8, 0.1)))
    text["says"] = "Text"
    bpy.ops.curve.primitive_bezier_circle_add(location=(1, 3, 0))
    pipe = bpy.context.object
    pipe.name, pipe.data.bevel_depth = "Pipe", 0.1
    pipe.data.materials.append(s.plain("Steel"))
    path = s.place(bpy.data.objects.new("Path", pipe.data.copy()))
    path.data.bevel_depth, path.location = 0, (4, 3, 0)
    scatter(path, rock)
    report = merged(s.save_blend(), f"out{suffix}", "--strict")
    assert {entry["name"]: entry["status"] for entry in report["materials"]} == dict.fromkeys(
        ("Ground", "Rock", "Ink", "Steel"), "MERGED"
    )
    if suffix == ".glb":
        document, nodes = gltf("out.glb")
        assert [len(document[kind]) for kind in ("nodes", "meshes", "materials")] == [12, 5, 1]
        assert nodes["Sign"]["extras"] == {"says": "Text"} and len(nodes["Ground"]["children"]) == 4
    else:
        document = Document(Path("out.fbx"))
        assert [len(document.of_kind(kind)) for kind in (b"Model", b"Geometry", b"Material")] == [12, 5, 1]
    assert_alike("model.blend", f"out{suffix}")


def test_particles_and_children_on_vertices_become_instances():
    weed, post = s.cube(s.plain("Weed", (0.1, 0.8, 0.1))), s.cube(s.plain("Post"))
    weed.hide_set(True)
    particles = s.quad(s.textured("Lawn")).modifiers.new("Weeds", "PARTICLE_SYSTEM").particle_system.settings
    particles.type, particles.render_type, particles.instance_object, particles.count = "HAIR", "OBJECT", weed, 5
    post.parent = s.quad(s.textured("Fence"))
    post.parent.instance_type = "VERTS"
    assert merged(s.save_blend(), "out.glb", "--strict")["after"]["materials"] == 1
    document, nodes = gltf("out.glb")
    assert (len(nodes["Lawn"]["children"]), len(nodes["Fence"]["children"]), len(document["meshes"])) == (5, 4, 4)


@pytest.mark.parametrize("suffix", [".glb", ".fbx", ".obj"])
def test_a_linked_collection_that_is_instanced_is_written_and_merged(suffix):
    kit = bpy.data.collections.new("Kit")
    for name in ("Bench", "Lamp"):
        kit.objects.link(s.quad(s.textured(name)))
    bpy.data.libraries.write(str(Path("kit.blend").resolve()), {kit})
    start_empty()
    with bpy.data.libraries.load(str(Path("kit.blend").resolve()), link=True) as (_, loaded):
        loaded.collections = ["Kit"]
    for row in range(2):
        placed = s.place(bpy.data.objects.new("Placed", None))
        placed.instance_type, placed.instance_collection, placed.location = (
            "COLLECTION",
            loaded.collections[0],
            (0, 2 * row, 0),
        )
    assert merged(s.save_blend(), f"out{suffix}", "--strict")["after"]["materials"] == 1
    assert_alike("model.blend", f"out{suffix}")


@pytest.mark.parametrize("modifier", ["SOLIDIFY", "SUBSURF", "MIRROR"])
def test_shape_keys_under_a_modifier_are_written(modifier):
    face = s.grid(s.textured("Face"))
    key = with_smile(face)
    key.data[0].co.x += 0.02  # Off the mirror's plane.
    key.keyframe_insert("value", frame=0)
    rigged(face), s.quad(s.textured("Other"))
    face.modifiers.new("Outline", modifier)
    merged(s.save_blend(), "out.glb", "--strict"), merged("model.blend", "out.fbx", "--strict")
    document, nodes = gltf("out.glb")
    mesh = document["meshes"][nodes["Face"]["mesh"]]
    (primitive,) = mesh["primitives"]
    assert mesh["extras"]["targetNames"] == ["Smile"] and "JOINTS_0" in primitive["attributes"]
    assert document["accessors"][primitive["attributes"]["POSITION"]]["count"] >= 45
    offsets = document["accessors"][primitive["targets"][0]["POSITION"]]
    assert (offsets["min"][1], offsets["max"][1]) == pytest.approx((0.25, 0.25), abs=0.005)
    assert document["animations"][0]["channels"][0]["target"]["path"] == "weights"
    assert in_three("out.fbx")["nodes"]["Face"]["morphs"] == ["Smile"]


def test_what_cannot_be_written_is_named_and_fails_strict():
    face = s.grid(s.textured("Face"))
    with_smile(face).data[12].co.z += 3
    face.modifiers.new("Fewer", "DECIMATE").ratio = 0.3
    s.place(bpy.data.objects.new("Fog", bpy.data.volumes.new("Fog")))
    first, second = merged(s.save_blend(), "out.glb")["losses"]
    assert '"Fog"' in first and '"Face"' in second
    assert gltf("out.glb")[0]["meshes"][0]["extras"]["targetNames"] == ["Smile"]
    assert atlas("merge", "model.blend", "-o", "strict.glb", "--strict") == 1
    assert atlas("merge", "model.blend", "-o", "strict.glb", "--strict", "--dry-run") == 1
    assert not Path("strict.glb").exists() and not merged("model.blend", "out.blend")["losses"]


def test_pieces_of_a_kit_keep_their_own_objects_names_and_frame_rates():
    Path("kit").mkdir()
    for piece, rate in (("a", 24), ("b", 30)):
        start_empty()
        bpy.context.scene.render.fps = rate
        for name in ("Rock", "Stone", "Wall-col", "Door", "Backup"):
            obj = s.quad(s.plain(name, (rate / 30, len(name) / 9, 0)))
        obj.hide_viewport = True
        slide(bpy.data.objects["Door"], 7)
        s.save_blend(f"kit/{piece}.blend")
    merged("kit", "out", "--together", "--join", "--to", "glb")
    for piece, rate in (("a", 24), ("b", 30)):
        assert sorted(gltf(f"out/{piece}.glb")[1]) == ["Door", "Rock", "Wall-col"]
        assert clip_lengths(f"out/{piece}.glb") == {"DoorAction": pytest.approx(7 / rate)}


@pytest.mark.parametrize("suffix", [".usda", ".usdc", ".usdz"])
def test_usd_is_read_with_its_textures_and_motion(suffix):
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 0, 12
    slide(s.quad(s.textured("Moving")), 12), s.quad(s.textured("Still"))
    bpy.ops.wm.usd_export(filepath=str(Path(f"stage{suffix.replace('z', 'c')}").resolve()), export_animation=True)
    if suffix == ".usdz":
        with zipfile.ZipFile("stage.usdz", "w") as archive:
            for path in (Path("stage.usdc"), *Path("textures").iterdir()):
                archive.write(path)
        shutil.rmtree("textures"), shutil.rmtree("sources")
    report = merged(f"stage{suffix}", "out")
    assert (report["before"]["images"], report["after"]["materials"]) == (2, 1)
    assert clip_lengths("out/stage.glb") == {"stage": pytest.approx(0.5)}


def test_a_usd_point_instancer_becomes_instances():
    Path("forest.usda").write_text("""#usda 1.0
(
    metersPerUnit = 1
    upAxis = "Z"
)
def PointInstancer "Forest" {
    point3f[] positions = [(0, 0, 0), (3, 0, 0), (6, 0, 0)]
    int[] protoIndices = [0, 0, 0]
    rel prototypes = [</Forest/Prototypes/Tree>]
    def Scope "Prototypes" {
        def Mesh "Tree" {
            int[] faceVertexCounts = [3]
            int[] faceVertexIndices = [0, 1, 2]
            point3f[] points = [(0, 0, 0), (1, 0, 0), (0, 1, 0)]
        }
    }
}
""")
    merged("forest.usda", "out.glb", "--strict")
    trees = [node for node in gltf("out.glb")[0]["nodes"] if "mesh" in node]
    assert sorted((node["mesh"], node.get("translation", [0])[0]) for node in trees) == [(0, 0), (0, 3), (0, 6)]
    assert s.node_script("validate_gltf.mjs", Path("out.glb").resolve())["numErrors"] == 0


@pytest.mark.skipif(bool(importlib.util.find_spec("io_scene_vrm")), reason="The VRM add-on is installed")
def test_a_vrm_without_its_addon_is_read_as_gltf():
    s.quad(s.textured()), s.quad(s.textured())
    s.export_gltf("avatar.glb")
    report = merged(Path("avatar.glb").rename("avatar.vrm"), "out.fbx")
    assert report["after"]["materials"] == 1 and any("VRM add-on" in note for note in report["notes"])


@pytest.mark.skipif(bool(importlib.util.find_spec("mmd_tools")), reason="MMD Tools is installed")
def test_a_pmx_without_its_addon_names_the_remedy(capsys):
    Path("dancer.pmx").write_bytes(b"PMX ")
    result = atlas("merge", "dancer.pmx", "-o", "out.glb")
    assert result == 1 and "needs MMD Tools" in capsys.readouterr().err and not Path("out.glb").exists()


def test_a_text_fbx_is_read_where_blender_can(capsys):
    Path("text.fbx").write_text("""; FBX 7.4.0 project file
FBXHeaderExtension: { FBXVersion: 7400 }
Objects: {
    Geometry: 1, "Geometry::Sail", "Mesh" {
        Vertices: *9 { a: 0,0,0,1,0,0,0,1,0 }
        PolygonVertexIndex: *3 { a: 0,1,-3 }
    }
    Model: 2, "Model::Sail", "Mesh" { }
}
Connections: {
    C: "OO",1,2
    C: "OO",2,0
}
""")
    result = atlas("merge", "text.fbx", "-o", "out.glb")
    if has_operator("wm", "fbx_import"):
        assert result == 0 and "mesh" in gltf("out.glb")[1]["Sail"]
    else:
        assert result == 1 and "binary FBX" in capsys.readouterr().err
