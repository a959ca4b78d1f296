"""The names of the materials that a merge makes."""

import bpy
import pytest
import support as s
import work_support as w
import written_models
from formats.gltf.viewing import Model, merge

pytestmark = pytest.mark.usefixtures("blank")
ATLAS = {"padding": 4}  # Asks for an atlas also where a material merges with nothing.


def names():
    return sorted(material.name for material in s.used_materials())


def glass(name):
    shader = s.Shader(name, surface_render_method="BLENDED")
    return shader.set(Base_Color=shader.texture(s.waves(32, seed=len(name))), Alpha=0.5)


def room():
    culled = [s.textured(name, s.waves(side, seed=side)) for name, side in (("Door", 32), ("Wall", 128))]
    for material in culled:
        material.use_backface_culling = True
    for material in (s.textured("Wood"), s.textured("Brick", s.waves(128)), *culled, glass("Pane"), glass("Bottle")):
        s.quad(material)


@pytest.mark.parametrize("way", ["scene", "export", "gltf"])
def test_merged_materials_are_named_for_their_kind_and_then_their_largest_part(way):
    room()
    if way == "scene":
        s.merge(name="Room")
    elif way == "export":
        written_models.write("Room.glb")
    else:
        s.export_gltf("model.glb")
        merge([Model("model.glb").path], ["out/Room.glb"])
    found = names() if way == "scene" else sorted(Model("out/Room.glb").material_names)
    assert found == ["Room_Blend", "Room_Opaque_Brick", "Room_Opaque_Wall"]


def test_atlases_per_object_are_named_for_their_objects():
    materials = [s.textured("Wood"), s.textured("Brick")]
    for name in ("House", "Shed"):
        s.grid(materials).name = name
    s.merge(name="Farm", atlas_per="object")
    assert names() == ["Farm_Opaque_House", "Farm_Opaque_Shed"]


def test_a_second_set_in_one_file_gets_no_bare_number():
    for pair in ("AB", "CD"):
        w.select(*(s.quad(s.textured(name)) for name in pair))
        s.merge(name="Farm", scope="selected")
    assert names() == ["Farm", "Farm_Opaque"]


def lone_pane():
    s.quad(s.textured("Wood")), s.quad(s.textured("Brick"))
    return s.quad(glass("Pane"))


def test_a_material_that_merges_with_nothing_keeps_its_name_until_restore_gives_it_back():
    pane = lone_pane()
    original, state = s.material_of(pane), s.scene_state()
    for scale in (1, 0.5):
        report = s.merge(name="Room", materials={"Pane": {"scale": scale}}, **ATLAS)
        assert (names(), original.name) == (["Pane", "Room"], "Pane (before Atlas)")
        assert {material.name: material.scale for material in report.materials}["Pane"] == scale
    w.restore()
    assert (s.scene_state(), original.name) == (state, "Pane")


def test_merging_again_without_it_gives_the_name_back():
    s.grid([s.textured("Wood"), s.textured("Brick"), original := glass("Pane")])
    s.merge(name="Room", **ATLAS)
    s.merge(name="Room", materials={"Pane": {"include": False}})
    assert (names(), original.name) == (["Pane", "Room"], "Pane")


def test_an_original_that_is_still_in_use_keeps_the_name():
    original = s.material_of(lone_pane())
    w.select(*bpy.context.scene.objects)
    s.quad(original)
    s.merge(name="Room", scope="selected", **ATLAS)
    assert (names(), original.name) == (["Pane", "Pane_converted", "Room"], "Pane")


def test_restoring_one_of_two_objects_gives_the_name_back():
    original = s.material_of(first := lone_pane())
    s.quad(original)
    s.merge(name="Room", **ATLAS)
    w.select(first)
    bpy.ops.atlas.restore(scope="SELECTED")
    assert (names(), original.name) == (["Pane", "Pane_converted", "Room"], "Pane")


def test_a_name_with_no_room_for_an_ending_is_not_lost():
    original = s.material_of(lone_pane())
    original.name = "x" * 300
    name = original.name
    s.merge(name="Room", **ATLAS)
    w.restore()
    assert original.name == name
