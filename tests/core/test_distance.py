"""What the plan does about mips. The tests that render use EEVEE, since Cycles has none."""

import bpy
import numpy as np
import pytest
import support as s

pytestmark = pytest.mark.usefixtures("blank")

DARK, BRIGHT, GREEN = (60, 60, 60), (230, 225, 210), (60, 150, 50)


def grainy(color, side=128, seed=0):
    return np.clip(np.array(color) + s.noise(side, seed=seed) / 8 - 16, 0, 255).astype(np.uint8)


def ground(repeats=20, color=DARK, name="Ground", side=128, meters=20):
    obj = s.quad(s.textured(name, grainy(color, side, seed=len(bpy.data.images))), (0, 0, repeats, repeats))
    obj.scale, obj.location = (meters,) * 3, (-meters / 2, -meters / 2, -0.01 * len(bpy.data.objects))
    return obj


def props(count=3, color=BRIGHT, side=128):
    return [s.quad(s.textured(f"Prop{n}", grainy(color, side, seed=n + 20))) for n in range(count)]


def leaf(name="Leaf", clear_px=48):
    shader, alpha = s.Shader(name), np.pad(np.full((128 - 2 * clear_px,) * 2, 255, np.uint8), clear_px)
    color = shader.texture(np.dstack([grainy(GREEN, seed=len(bpy.data.images)), alpha]))
    return shader.set(Base_Color=color, Alpha=shader.math("ROUND", s.alpha_of(color)))


def lamp(name, strength, pixels=None):
    shader = s.Shader(name)
    glow = (1, 0.6, 0.2, 1) if pixels is None else shader.texture(pixels)
    return shader.set(Base_Color=(0, 0, 0, 1), Emission_Color=glow, Emission_Strength=strength)


def merge_alike_at_every_distance(**values):
    before = s.remember_look_at_every_distance()
    report = s.merge(**values)
    s.assert_same_look(before)
    return report


def status_of(report):
    return {material.name: material.status for material in report.materials}


def widest_padding(report, name):
    return max(region.padding for page in report.pages for region in page.regions if name in region.materials)


def test_ground_beside_bright_props_shows_no_grid():
    ground(), props()
    report = merge_alike_at_every_distance()
    assert (report.after.materials, status_of(report)["Ground"]) == (2, "ALONE")
    assert "grid of lines" in report.text()
    assert "tiling to Cut" in report.text() and "atlas array" in report.text()


def test_ground_that_is_merged_anyway_does_show_the_grid():
    ground(), props()
    with pytest.raises(AssertionError, match="Looks different"):
        merge_alike_at_every_distance(materials={"Ground": {"tiling": "CUT"}})
    assert len(s.used_materials()) == 1


def test_ground_beside_leaves_gets_no_holes():
    ground()
    for number in range(4):
        s.quad(leaf(f"Leaf{number}"))
    assert merge_alike_at_every_distance().after.materials == 2


def test_leaves_beside_bark_get_no_specks():
    for number in range(3):
        s.quad(s.textured(f"Bark{number}", grainy((90, 60, 30), seed=number)))
    cards = s.quads([leaf("Light"), leaf("Dark")], [(0, 0, 1, 1)] * 400)
    cards.scale, cards.location = (4, 4, 4), (0, -4.2, 0)
    merge_alike_at_every_distance()
    assert s.material_of(cards, 0) == s.material_of(cards, 1) != s.material_of(bpy.data.objects["Bark0"])


def test_grass_beside_lava_does_not_glow():
    grass = [s.quads(s.textured(f"Grass{n}", grainy(GREEN, 32, n)), [(0, 0, 1, 1)] * 16) for n in range(2)]
    lava = [s.quad(lamp(f"Lava{n}", 1000, grainy((250, 90, 10), 32, n + 2))) for n in range(2)]
    merge_alike_at_every_distance()
    assert s.material_of(grass[0]) == s.material_of(grass[1]) != s.material_of(lava[0]) == s.material_of(lava[1])


@pytest.mark.parametrize(("strength", "materials"), [(12, 1), (24, 2), (200, 2)])
def test_a_faint_glow_keeps_its_steps_beside_a_lamp(strength, materials):
    s.quad(lamp("Lamp", strength)), s.quad(s.plain())
    faint = s.quad(lamp("Faint", 0.3, s.noise(32)))
    assert s.merge_alike(materials=materials)
    assert materials == 1 or len(np.unique(s.texels_under(faint, "emission")[..., :3])) > 130


def test_a_lamp_shares_a_material_with_plain_colors_that_do_not_glow():
    s.quad(lamp("Lamp", 200)), s.quad(s.plain())
    s.merge_alike()


def test_tiling_beside_its_own_colors_goes_on_merging():
    ground(), props(color=(70, 65, 60))
    report = s.analyze()
    assert (report.after.materials, widest_padding(report, "Ground")) == (1, 2)


def test_a_few_repeats_get_a_wider_margin():
    ground(repeats=4), props()
    report = merge_alike_at_every_distance()
    assert report.after.materials == 1
    assert widest_padding(report, "Ground") >= 8 > widest_padding(report, "Prop0")


def test_padding_that_is_given_is_never_widened():
    ground(repeats=4), props()
    assert {region.padding for page in s.analyze(padding=2).pages for region in page.regions if region.images} == {2}


def test_grounds_that_look_alike_merge_with_each_other():
    first, second = ground(name="Tar"), ground(color=(66, 62, 60), name="Gravel")
    second.location.x += 20
    others = props(4)
    report = s.merge()
    assert s.material_of(first) == s.material_of(second) != s.material_of(others[0])
    assert (report.after.materials, "other colors would bleed" in report.text()) == (2, True)


@pytest.mark.parametrize(("meters", "status"), [(0.15, "MERGED"), (0.5, "ALONE")])
def test_repeats_on_a_small_part_of_the_model_do_not_count(meters, status):
    ground(meters=meters), props()
    assert status_of(s.analyze())["Ground"] == status


@pytest.mark.parametrize(("rest", "stays"), [(0.3, False), (0.8, True)])
def test_a_texture_that_hardly_repeats_is_treated_as_any_prop(rest, stays):
    s.quads(s.textured("Wall", grainy(DARK, 256)), [(0, 0, 1, 1)] * 3 + [(0, 0, rest, 1)] * 2), props(2, side=256)
    bpy.data.objects["Prop0"].location.x = 30
    assert (status_of(s.analyze())["Wall"] == "ALONE") == stays


@pytest.mark.parametrize(("clear_px", "materials"), [(8, 1), (48, 2)])
def test_an_opaque_prop_shares_only_with_cut_outs_that_make_no_holes_in_any_mip(clear_px, materials):
    s.quad(s.textured("Wall", grainy(BRIGHT)))
    for number in range(5):
        s.quad(leaf(f"Leaf{number}", clear_px))
    assert ("would make holes" in s.merge_alike(materials=materials).text()) == (materials == 2)


def pane(name, color):
    return s.Shader(name, surface_render_method="BLENDED").set(Base_Color=(*color, 1), Alpha=0.7)


@pytest.mark.parametrize(("face_slots", "shift", "materials"), [((0, 1), 0, 1), ((1, 0), 0, 2), ((1, 0), 1, 1)])
def test_blended_faces_that_overlap_keep_their_order(face_slots, shift, materials):
    square = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
    points = np.vstack([square + np.array([shift, 0, 0.05]) * slot for slot in face_slots])
    panes = [pane("Red", (1, 0, 0)), pane("Blue", (0, 0, 1))]
    s.add_object("Panes", points, [(0, 1, 2, 3), (4, 5, 6, 7)], None, panes, face_slots)
    assert merge_alike_at_every_distance().after.materials == materials


def test_a_blended_material_is_not_drawn_ahead_of_one_that_lies_between():
    square = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
    panes = [pane("Red", (1, 0, 0)), pane("Green", (0, 1, 0)), pane("Blue", (0, 0, 1))]
    panes[1].use_backface_culling = True
    points = np.vstack([square + np.array([0, 0, 0.05 * slot]) for slot in range(3)])
    s.add_object("Panes", points, np.arange(12).reshape(3, 4), None, panes, range(3))
    assert '"Blue": It has to be drawn after other blended faces' in s.analyze().text()


@pytest.mark.parametrize(
    ("own", "others", "is_cured"),
    [
        ({}, {"Emission_Color": (1, 1, 1, 1), "Emission_Strength": 0.07}, False),
        ({}, {"Emission_Color": (1, 1, 1, 1), "Emission_Strength": 0.11}, True),
        ({"Roughness": 1.0}, {"Roughness": 0.4}, False),
        ({"Roughness": 1.0}, {"Roughness": 0.0}, True),
        ({}, {"Metallic": 0.2}, False),
        ({}, {"Metallic": 0.45}, True),
    ],
)
def test_every_map_counts_by_how_much_it_changes_the_picture(own, others, is_cured):
    for number, inputs in enumerate([own, *[others] * 3]):
        shader = s.Shader(f"Prop{number}" if number else "Ground")
        material = shader.set(Base_Color=shader.texture(grainy(DARK, seed=number)), **inputs)
        s.quad(material, (0, 0, 1, 1) if number else (0, 0, 30, 30)).scale = (1 if number else 20,) * 3
    report = s.analyze()
    assert (status_of(report)["Ground"] == "ALONE" or widest_padding(report, "Ground") > 2) == is_cured


@pytest.mark.parametrize(("shift", "materials"), [(0.38, 2), (0.55, 1)])
def test_blended_faces_overlap_if_one_covers_the_middle_of_the_other(shift, materials):
    square = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)])
    panes = [pane("Red", (1, 0, 0)), pane("Blue", (0, 0, 1))]
    points = np.vstack([square + np.array([shift, 0, 0.05]), square])
    s.add_object("Panes", points, [(0, 1, 2, 3), (4, 5, 6, 7)], None, panes, (1, 0))
    assert s.analyze().after.materials == materials
