"""Inputs that only Cycles can work out."""

import bpy
import numpy as np
import pytest
import support as s

pytestmark = pytest.mark.usefixtures("blank")


def clouds(shader, vector=None, scale=3.0, out="Color"):
    return shader.node("TexNoise", {"Vector": vector, "Scale": scale, "Detail": 0.0}, out=out)


def note_of(report, name):
    (material,) = (material for material in report.materials if material.name == name)
    assert material.method == "BAKED"
    return material.notes[0]


def test_procedural_metal_on_two_objects_leaves_no_trace():
    shader = s.Shader("Metal")
    metal = shader.set(Base_Color=clouds(shader), Metallic=1.0, Roughness=clouds(shader, out="Fac"))
    cubes = [s.cube(metal), s.cube(metal)]
    cubes[1].data.vertices[0].co.z -= 0.5
    s.quad(s.textured())
    render = bpy.context.scene.render
    before = (
        render.engine,
        render.bake.margin,
        bpy.context.scene.cycles.samples,
        len(bpy.data.objects),
        len(bpy.data.meshes),
    )
    report = s.merge_alike(quality=s.ALL_AROUND)
    assert "on a new unwrap" in note_of(report, "Metal")
    assert all(min(s.texel(cube, "basecolor")[:3]) > 100 for cube in cubes)
    assert before == (
        render.engine,
        render.bake.margin,
        bpy.context.scene.cycles.samples,
        len(bpy.data.objects),
        len(bpy.data.meshes),
    )
    assert (len(bpy.data.scenes), len(bpy.data.materials), len(bpy.data.images)) == (1, 3, 3)


@pytest.mark.parametrize(("coordinates", "box", "is_unwrapped"), [
    ("UV", (-0.5, 0, 1.5, 0.5), False), ("Object", (0, 0, 1, 1), False), ("Generated", (0.3, 0.3, 0.3, 0.3), True),
])  # fmt: skip
def test_existing_uvs_are_kept_where_they_can_hold_the_bake(coordinates, box, is_unwrapped):
    shader = s.Shader("Baked")
    pattern = clouds(shader, shader.node("TexCoord", out=coordinates))
    obj = s.grid(shader.set(Base_Color=pattern, Roughness=shader.data(s.waves(64, channels=1))), box)
    obj.scale = (0.9, 0.7, 1)
    s.quad(s.textured())
    assert ("unwrap" in note_of(s.merge_alike(), "Baked")) == is_unwrapped


def test_overlapping_uvs_get_an_unwrap_and_their_normal_map_is_turned_with_it():
    shader = s.Shader("Baked")
    material = shader.set(Base_Color=clouds(shader), Normal=shader.normal_map(s.bumps(32)))
    s.quads(material, [(0, 0, 1, 1), (1, 0, 0, 1), (1, 1, 0, 0), (0, 0, 1, 1)]).data.shade_smooth()
    s.quad(s.textured())
    assert "unwrap" in note_of(s.merge_alike(), "Baked")


def test_a_spiral_does_not_cover_itself():
    turns = np.linspace(0, 4 * np.pi, 49)
    points = [(0.5 + r * np.cos(t), 0.5 + r * np.sin(t), t / 14) for t in turns for r in (0.2, 0.5)]
    shader = s.Shader("Spiral")
    s.add_object(
        "Spiral",
        points,
        [(n, n + 1, n + 3, n + 2) for n in range(0, 96, 2)],
        None,
        [shader.set(Base_Color=clouds(shader))],
    )
    s.quad(s.textured())
    s.merge_alike(quality=s.ALL_AROUND)


def test_bump_becomes_a_normal_map():
    shader = s.Shader("Bumpy")
    bump = shader.node("Bump", {"Height": clouds(shader, out="Fac"), "Distance": 0.15, "Strength": 0.8})
    obj, _ = s.grid(shader.set(Normal=bump), cuts=12), s.quad(s.textured())
    s.merge_alike()
    assert np.ptp(s.texels_under(obj, "normal", 40)[..., 0]) > 10


def test_textures_mixed_across_uv_maps():
    shader = s.Shader("Mixed")
    dirt = shader.texture(s.waves(32, seed=1), shader.node("UVMap", uv_map="Second"))
    obj = s.grid(shader.set(Base_Color=shader.mix("MULTIPLY", 1.0, shader.texture(s.waves(32)), dirt)))
    s.set_uvs(obj.data, "Second", s.uvs_of(obj)[:, ::-1] * 2)
    s.quad(s.textured())
    note_of(s.merge_alike(), "Mixed")


def test_box_projection_and_unsaved_paint_are_baked_as_shown():
    painted = s.image(s.solid((0, 0, 255), 32))
    painted.pixels.foreach_set((np.dstack([s.waves(32), s.solid((255,), 32)]) / 255).astype("f").ravel())
    shader = s.Shader("Boxed")
    s.cube(shader.set(Base_Color=shader.texture(painted, shader.node("TexCoord", out="Object"), projection="BOX")))
    s.quad(s.textured())
    s.merge_alike(quality=s.ALL_AROUND)
    assert painted.is_dirty
    assert np.rint(np.multiply(painted.pixels[:3], 255)).tolist() == s.waves(32)[0, 0].tolist()


def test_many_inputs_share_one_bake_call(monkeypatch):
    from atlas_addon.scene.bake import cycles as bake

    calls = []
    monkeypatch.setattr(bake, "_run", lambda orders, run=bake._run: calls.append(len(orders)) or run(orders))
    for number in range(4):
        shader = s.Shader()
        s.cube(
            shader.set(
                Base_Color=clouds(shader, scale=1.0 + number),
                Roughness=clouds(shader, out="Fac"),
                Metallic=clouds(shader, scale=2.0, out="Fac"),
            )
        )
    s.merge_alike()
    assert calls == [8, 8]  # The probes, then the bakes.


def test_a_pattern_that_is_too_fine_is_left_out_unless_a_density_is_given():
    shader = s.Shader("Grain")
    s.cube(
        shader.set(
            Base_Color=shader.node("TexWhiteNoise", {"Vector": shader.node("TexCoord", out="Object")}, out="Color")
        )
    )
    s.quad(s.textured())
    s.quad(s.plain())
    (entry,) = s.merge_alike(materials=2, left_out=["Grain"]).left_out
    assert "White Noise" in entry.reason
    assert "100 texels per meter" in note_of(s.merge(bake_density=100), "Grain")


def test_a_pattern_under_a_reshaping_modifier_is_left_out():
    shader = s.Shader("Rock")
    s.cube(shader.set(Base_Color=clouds(shader))).modifiers.new("Smooth", "SUBSURF")
    s.quad(s.textured())
    s.merge_alike(materials=2, left_out=["Rock"])


def test_analyze_bakes_nothing(monkeypatch):
    from atlas_addon.scene.bake import cycles as bake

    monkeypatch.delattr(bake, "_run")
    shader = s.Shader("Rock")
    s.cube(shader.set(Base_Color=clouds(shader)))
    s.quad(s.textured())
    assert "has to be baked" in note_of(s.analyze(), "Rock")
