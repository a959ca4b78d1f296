"""Joining is safe for levels: what an engine or a script tells apart stays apart, and the report says why."""

import bpy
import numpy as np
import pytest
import support as s

from atlas_addon.scene.mesh.mesh_arrays import read_attribute

pytestmark = pytest.mark.usefixtures("blank")


def prop(name, at=None, parent=None):
    obj = s.quads(s.plain(f"{name} paint", (len(bpy.data.materials) % 9 / 9, 0.5, 0.2)), [(0, 0, 1, 1)], name)
    obj.location, obj.parent = at or obj.location, parent
    return obj


def empty(name):
    return s.place(bpy.data.objects.new(name, None))


def skinned(*objects):
    rig = s.place(bpy.data.objects.new("Rig", bpy.data.armatures.new("Rig")))
    for obj in objects:
        obj.modifiers.new("Armature", "ARMATURE").object = rig
    return objects


def meshes():
    return sorted(obj.name for obj in bpy.data.objects if obj.type == "MESH")


def join(**values):
    """Merge and join, and check that the preview said what happened."""
    preview, report = s.analyze(join=True, **values), s.merge(join=True, **values)
    drawn = sum(len(bpy.data.objects[name].material_slots) for name in meshes())
    assert preview.after.draw_calls == report.after.draw_calls == drawn
    assert preview.notes == report.notes
    assert all(mesh.users for mesh in bpy.data.meshes)
    return report


def reason_for(name, report):
    (reason,) = (reason for reason, names in report.not_joined.items() if name in names)
    assert reason in report.text()
    return reason


def test_names_that_engines_read_stay_apart():
    reasons = {
        "Wall-col": "Godot",
        "Trigger-colonly.001": "Godot",
        "UCX_Table_01": "Unreal",
        "Table": "named for it",
        "Tree_LOD1": "level of detail",
        "Tree": "named for it",
        "Door": "named for it",
        "Fence": "Godot",
    }
    for name in (*reasons, "Column", "Protocol", "Lodge1"):
        prop(name)
    empty("UBX_Door")
    bpy.data.meshes["Fence"].name = "Fence-convcol"
    report = join()
    assert meshes() == sorted([*reasons, "Column"])
    assert all(words in reason_for(name, report) for name, words in reasons.items())


def test_custom_properties_stay_apart_but_an_exporters_bookkeeping_does_not():
    prop("Coin")["pickup"] = 5
    prop("Chest").data["loot"] = "gold"
    prop("Rock")["MaxHandle"], prop("Stone")["MaxHandle"] = 1, 2
    report = join()
    assert meshes() == ["Chest", "Coin", "Rock"]
    assert '"pickup"' in reason_for("Coin", report) and '"loot"' in reason_for("Chest", report)


def test_nothing_leaves_a_parent_that_a_game_treats_as_a_whole():
    door, levels, folder = empty("Door"), empty("LOD_Statue"), empty("Folder")
    door["opens"] = True
    inner = empty("Inner")
    inner.parent = door
    prop("Leaf", parent=door), prop("Plate", parent=inner), prop("Fine", parent=levels), prop("Coarse", parent=levels)
    prop("Rock", parent=folder), prop("Stone")
    join()
    assert meshes() == ["Coarse", "Fine", "Leaf", "Rock"]
    assert s.triangles_of(bpy.data.objects["Leaf"]) == 4


def test_nothing_moves_into_or_out_of_an_instanced_collection():
    kit = bpy.data.collections.new("Kit")
    bpy.context.scene.collection.children.link(kit)
    for obj in (prop("Bench"), prop("Lamp")):
        kit.objects.link(obj)
    prop("Rock"), prop("Stone")
    placed = empty("Placed")
    placed.instance_type, placed.instance_collection, placed.location = "COLLECTION", kit, (0, 3, 0)
    before = s.remember_look()
    join()
    assert meshes() == ["Bench", "Rock"]
    s.assert_same_look(before)


def test_lightmap_uvs_are_never_stacked():
    for name in ("Floor", "Wall"):
        s.set_uvs(prop(name).data, "UVMap.001", s.box_uvs(0.1, 0.1, 0.9, 0.9))
    for name in ("Rock", "Stone"):
        s.set_uvs(prop(name).data, "Unused", s.box_uvs(0, 0, 0, 0))
    report = join()
    assert meshes() == ["Floor", "Rock", "Wall"]
    assert "lightmap" in reason_for("Wall", report)


def test_many_instances_stay_instances_and_a_few_small_ones_join():
    for original, count in ((s.grid(s.plain("Tree"), cuts=8), 400), (prop("Pebble"), 5)):
        for _ in range(count - 1):
            s.place(original.copy()).location = (0, 0, 0)
    report = join()
    assert (len(meshes()), len(bpy.data.meshes), bpy.data.meshes["Tree"].users) == (401, 2, 400)
    assert "instance" in reason_for("Tree", report)


def test_a_wide_level_is_joined_in_cells():
    for x, y in np.ndindex(8, 8):
        for corner in (0, 2):
            prop("Prop", (x * 28 + corner, y * 28, 0))
    prop("Ground", (0, 0, -1)).scale = (200, 200, 1)
    join()
    bpy.context.view_layer.update()
    sides = sorted(max(bpy.data.objects[name].dimensions) for name in meshes())
    assert 36 <= len(sides) <= 65 and sides[-2] < 34
    assert s.triangles_of(bpy.data.objects["Ground"]) == 2


def test_see_through_panes_keep_their_own_places_in_the_draw_order():
    for name, alpha in (("Front", 0.3), ("Back", 0.6)):
        s.quad(s.plain(name, Alpha=alpha)).active_material.surface_render_method = "BLENDED"
    prop("Rock"), prop("Stone")
    report = join()
    assert meshes() == ["Back", "Front", "Rock"]
    assert "see-through" in reason_for("Front", report)


def test_a_mesh_that_a_modifier_reads_keeps_its_shape():
    ground, moss = prop("Ground"), prop("Moss")
    moss.modifiers.new("Wrap", "SHRINKWRAP").target = ground
    prop("Rock"), prop("Stone")
    report = join()
    assert (meshes(), s.triangles_of(ground)) == (["Ground", "Moss", "Rock"], 2)
    assert '"Wrap"' in reason_for("Moss", report)


def test_shape_keys_of_one_name_and_different_values_stay_apart():
    for obj, value in zip(skinned(prop("Body"), prop("Coat"), prop("Hat")), (0.5, 0.5, 0)):
        obj.shape_key_add()
        key = obj.shape_key_add(name="Wide")
        key.data[0].co.x, key.value = -0.5, value
    before = s.remember_look()
    report = join()
    assert meshes() == ["Body", "Hat"] and '"Wide"' in reason_for("Hat", report)
    s.assert_same_look(before)


def test_a_uv_map_that_a_material_names_keeps_its_name_through_join_and_restore():
    s.quad(s.textured("First"))
    shader = s.Shader("Named")
    named = s.quad(shader.set(Base_Color=shader.texture(s.waves(64, seed=5), shader.node("UVMap", uv_map="Own"))))
    named.data.uv_layers[0].name = "Own"
    before = s.remember_look()
    join()
    assert meshes() == ["First"]
    s.assert_same_look(before)
    bpy.ops.atlas.restore(scope="SCENE")
    s.assert_same_look(before)


def test_a_mesh_without_vertex_colors_is_white_after_a_join():
    prop("Bare")
    prop("Painted").data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT").data[0].color = (1, 0, 0, 1)
    join()
    mesh = bpy.data.objects["Bare"].data
    assert read_attribute(mesh, "Paint")[:5].tolist() == [[1, 1, 1, 1]] * 4 + [[1, 0, 0, 1]]
    assert mesh.color_attributes.default_color_name == "Paint"
