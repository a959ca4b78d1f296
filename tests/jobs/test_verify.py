"""What Verify sees with EEVEE, and what it does without."""

import subprocess
import sys

import bpy
import numpy as np
import pytest
import support as s

from atlas_addon.core.errors import AtlasError
from atlas_addon.core.images.comparison import Vantage
from atlas_addon.jobs import verify
from atlas_addon.scene.rendering import probe

pytestmark = pytest.mark.usefixtures("blank")
ONE_VIEW = {"far_views": 0, "grazing_views": 0, "size_px": 128}


def tiled_floor(pixels, repeats=20):
    """A quad for each tile, as a merge cuts them."""
    return s.quads(s.textured("Ground", pixels), [(0, 0, 1, 1)] * repeats**2)


def move_texels(floor, page, corner):
    texture = s.nodes_of(s.material_of(floor), "TexImage")[0]
    s.set_uvs(floor.data, "UVMap", (s.uvs_of(floor) * texture.image.size + corner) / page.shape[1::-1])
    texture.image = s.image(page)


def test_a_bright_neighbor_shows_from_afar_and_at_eye_level():
    ground = s.solid((50, 50, 50), 128)
    floor = tiled_floor(ground)
    before = s.remember_look_at_every_distance()
    page = s.solid((230, 230, 230), 256)
    page[9:141, 9:141] = 50
    move_texels(floor, page, (11, 11))
    verdict = s.verdict_on(before)
    assert ({Vantage.FAR, Vantage.GRAZING} <= set(verdict.vantages), list(verdict.differing)) == (True, ["Ground"])


def test_mips_that_only_start_at_other_texels_are_no_difference():
    ground = s.noise(16).repeat(8, 0).repeat(8, 1)
    floor = tiled_floor(ground, 4)
    before = s.remember_look_at_every_distance(close_ups=1)
    move_texels(floor, np.roll(np.tile(ground, (2, 2, 1)), (53, 43), (0, 1)), (43, 53))
    s.assert_same_look(before)


def test_changed_culling_shows():
    s.quad(material := s.textured("Leaf")).rotation_euler.x = np.pi
    before = s.remember_look_at_every_distance(**ONE_VIEW)
    material.use_backface_culling = True
    assert list(s.verdict_on(before).differing) == ["Leaf"]


def test_a_changed_blend_order_shows():
    colors = {"Red": (1, 0, 0), "Blue": (0, 0, 1)}
    panes = [s.plain(name, color, Alpha=0.6) for name, color in colors.items()]
    for pane in panes:
        pane.surface_render_method = "BLENDED"
    points = [(x, y, z) for z in (0, 0.1) for x, y in s.box_uvs(0, 0, 1, 1)]
    mesh = s.add_object("Panes", points, [(0, 1, 2, 3), (4, 5, 6, 7)], None, panes, [0, 1]).data
    before = s.remember_look_at_every_distance(**ONE_VIEW)
    mesh.materials[0], mesh.materials[1] = panes[::-1]
    mesh.polygons.foreach_set("material_index", [1, 0])
    mesh.update()
    assert not s.verdict_on(before).is_same


def test_a_thin_outline_that_has_gone_shows():
    bpy.ops.mesh.primitive_uv_sphere_add()
    head, ink = bpy.context.object, s.plain("Outline", (0, 0, 0))
    ink.use_backface_culling = True
    for material in (s.textured("Skin"), ink):
        head.data.materials.append(material)
    hull = head.modifiers.new("Outline", "SOLIDIFY")
    hull.thickness, hull.offset, hull.use_flip_normals, hull.material_offset = 0.006, 1, True, 1
    before = s.remember_look_at_every_distance(far_views=0, grazing_views=0, size_px=384)
    head.modifiers.clear()
    assert "Outline" in s.verdict_on(before).differing


def test_verifying_with_eevee_changes_nothing(monkeypatch):
    s.needs_eevee()
    monkeypatch.setenv("ATLAS_RENDERER", "EEVEE")
    monkeypatch.setattr(verify, "Quality", lambda is_eevee: s.FROM_ABOVE._replace(is_eevee=is_eevee))
    s.grid([s.textured("Painted"), s.plain("Glossy", Roughness=0.2, Metallic=1.0)])
    painted = s.nodes_of(bpy.data.materials["Painted"], "TexImage")[0].image
    painted.pixels.foreach_set(np.ones(64 * 64 * 4, np.float32))
    s.merge()
    state = s.scene_state()
    verdict = s.run(verify.verify_scene("SCENE"))
    assert (verdict.is_same, verdict.is_eevee, "Cycles" in verdict.text()) == (True, True, False)
    assert (s.scene_state(), painted.is_dirty, min(painted.pixels[:])) == (state, True, 1)


def test_a_small_material_inside_a_box_gets_a_close_up():
    box, label = s.cube(s.plain("Box")), s.quad(s.textured("Label"))
    label.location, label.scale = np.add(box.location, 0.3), (0.01,) * 3
    before = s.remember_look(s.FROM_ABOVE._replace(close_ups=1))
    s.assert_same_look(before)
    s.nodes_of(s.material_of(label), "TexImage")[0].image = s.image(s.waves(64, seed=9))
    assert s.verdict_on(before).differing == {"Label": (pytest.approx(1, abs=0.1), Vantage.CLOSE)}


def test_close_ups_are_limited_and_shared():
    s.quads([s.plain(f"Tile {number}") for number in range(4)], [(0, 0, 1, 1)] * 4)
    s.quad(s.plain("Far")).location.x = 50
    s.quads([s.plain("Left"), s.plain("Right")], [(0, 0, 1, 1)] * 16).location.x = -50
    counts = [len(s.remember_look(s.FROM_ABOVE._replace(close_ups=limit)).views) - 1 for limit in (2, 96)]
    assert counts[0] == 2 < counts[1] < 7


def test_cycles_samples_as_a_gpu_does_also_inside_groups():
    """Halfway between a black and a white texel is half the light, and not the 0.21 of a byte of 128."""
    shader, group = s.Shader(), bpy.data.node_groups.new("Inner", "ShaderNodeTree")
    group.interface.new_socket("Color", in_out="OUTPUT", socket_type="NodeSocketColor")
    texture = group.nodes.new("ShaderNodeTexImage")
    texture.image = source = s.image(np.array([[[0] * 3, [255] * 3]], np.uint8))
    group.links.new(texture.outputs[0], group.nodes.new("NodeGroupOutput").inputs[0])
    s.quad(shader.surface(shader.node("Group", node_tree=group)), (0.5, 0.5, 0.5, 0.5))
    assert (s.remember_look().pictures[0][96, 96, 0], texture.image) == (pytest.approx(0.5, abs=0.01), source)


@pytest.fixture
def trial(monkeypatch):
    """Replaces the program that tries EEVEE."""
    monkeypatch.delenv("ATLAS_RENDERER")
    return lambda code: monkeypatch.setattr(probe, "_trial_command", lambda: (sys.executable, "-c", code))


@pytest.mark.parametrize("code", ["import os; os._exit(134)", "pass", "import time; time.sleep(60)"])
def test_where_eevee_dies_draws_nothing_or_hangs_cycles_judges_and_says_so(code, trial, monkeypatch):
    trial(code)
    monkeypatch.setattr(probe, "_PATIENCE_SECONDS", 0.3)
    monkeypatch.setattr(verify, "Quality", lambda is_eevee: s.FROM_ABOVE._replace(is_eevee=is_eevee))
    s.quads([s.textured(), s.textured()], [(0, 0, 1, 1)] * 2)
    s.merge()
    verdict = s.run(verify.verify_scene("SCENE"))
    assert (verdict.is_same, "Not judged: mips" in verdict.text()) == (True, True)


def test_stopping_ends_the_trial(trial, monkeypatch):
    trial("import time; time.sleep(61)")
    started, start = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1])
    steps = probe.can_use_eevee(None)
    next(steps)
    steps.close()
    assert started[0].poll() is not None


@pytest.mark.parametrize(("wanted", "message"), [("eevee", "no GPU context"), ("workbench", "eevee or cycles")])
def test_a_renderer_that_cannot_be_had_is_refused(wanted, message, trial, monkeypatch):
    trial("pass")
    monkeypatch.setenv("ATLAS_RENDERER", wanted)
    with pytest.raises(AtlasError, match=message):
        s.run(probe.can_use_eevee(None))
