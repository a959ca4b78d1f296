"""MToon and MMD. Tests that need the real add-on run where `io_scene_vrm` or `mmd_tools` can be imported."""

import importlib.util
from contextlib import contextmanager
from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s
from written_models import Glb, colors_in, fbx_materials, write

from atlas_addon.scene.nodes.builder import NodeBuilder

pytestmark = pytest.mark.usefixtures("blank")


@contextmanager
def enabled(module):
    if not importlib.util.find_spec(module):
        pytest.skip(f"{module} is not installed")
    import addon_utils  # Only there once bpy has been imported.

    addon_utils.enable(module, default_set=True)
    yield
    addon_utils.disable(module, default_set=True)


@pytest.fixture
def vrm(blank):
    with enabled("io_scene_vrm"):
        yield


@pytest.fixture
def mmd_tools(blank):
    with enabled("mmd_tools"):
        yield


def test_mtoon_without_its_add_on_is_not_mistaken_for_its_stand_in():
    stand_in = s.textured("Skin")
    stand_in.node_tree.nodes.new("NodeReroute").name = "Mtoon1Material.Mtoon1Output"
    s.quad(stand_in)
    s.quad(s.textured())
    (entry,) = s.merge_alike(materials=2, left_out=["Skin"]).left_out
    assert "VRM add-on" in entry.reason


def mtoon(name, seed):
    material = s.plain(name)
    own = material.vrm_addon_extension.mtoon1
    own.enabled = True
    toon = own.extensions.vrmc_materials_mtoon
    own.pbr_metallic_roughness.base_color_texture.index.source = s.image(
        np.dstack([s.waves(64, seed=seed), s.disc(64)])
    )
    own.pbr_metallic_roughness.base_color_factor = (1, 0.5 + seed / 4, 1, 1)
    toon.shade_color_factor, toon.shading_shift_factor = (0.5, 0.2, 0.1 + seed / 3), -0.2 * seed
    if seed:
        own.alpha_mode, own.alpha_cutoff = "MASK", 0.3
        toon.shade_multiply_texture.index.source = s.image(s.waves(32, seed=seed + 10))
        own.normal_texture.index.source = s.image(s.bumps(64), "Non-Color")
        own.emissive_texture.index.source = s.image(s.waves(16, seed=seed + 20) // 4)
        own.emissive_factor, own.extensions.khr_materials_emissive_strength.emissive_strength = (1, 1, 1), 1.0
        toon.rim_multiply_texture.index.source = s.image(s.waves(16, seed=seed + 30))
        own.pbr_metallic_roughness.base_color_texture.extensions.khr_texture_transform.scale = (0.8, 0.5)
    return material


def avatar():
    bpy.ops.icyp.make_basic_armature()
    rig = bpy.context.object
    rig.data.vrm_addon_extension.spec_version = "1.0"
    objects = [s.grid(mtoon(name, seed)) for seed, name in enumerate(["Skin", "Hair", "Dress"])]
    for number, obj in enumerate(objects):
        obj.parent = rig
        toon = s.material_of(obj).vrm_addon_extension.mtoon1.extensions.vrmc_materials_mtoon
        toon.outline_width_factor, toon.outline_width_mode = 0.002 * (number + 1), "worldCoordinates"
    return rig, objects


def test_mtoon_merges_into_mtoon_and_exports_as_vrm(vrm):
    _, objects = avatar()
    outlines = [obj.modifiers.keys() for obj in objects]
    report = s.merge()
    assert (report.after.materials, report.left_out) == (1, [])
    assert {tuple(obj.modifiers.keys()) for obj in objects} == {("MToon Outline (Atlas)",)}
    assert bpy.ops.export_scene.vrm(filepath=str(Path("avatar.vrm").resolve())) == {"FINISHED"}
    (material,) = s.read_glb("avatar.vrm")[0]["materials"]
    toon = material["extensions"]["VRMC_materials_mtoon"]
    assert (material["alphaMode"], material["alphaCutoff"]) == ("MASK", pytest.approx(0.3))
    assert {"normalTexture", "emissiveTexture"} <= material.keys()
    assert {
        "shadeMultiplyTexture",
        "shadingShiftTexture",
        "rimMultiplyTexture",
        "outlineWidthMultiplyTexture",
    } <= toon.keys()
    assert toon["outlineWidthFactor"] == pytest.approx(0.006)
    assert s.node_script("validate_gltf.mjs", Path("avatar.vrm").resolve())["numErrors"] == 0
    bpy.ops.atlas.restore(scope="SCENE")
    assert [obj.modifiers.keys() for obj in objects] == outlines
    assert not any("Atlas" in material.name for material in bpy.data.materials)


def test_mtoon_keeps_its_look_and_its_outlines_in_eevee(vrm):
    avatar()
    before = s.remember_look_at_every_distance()
    assert s.merge().after.materials == 1
    s.assert_same_look(before)


def test_mtoon_is_restored_after_its_add_on_has_built_the_nodes_anew(vrm):
    avatar()
    s.merge()
    bpy.ops.vrm.reset_mtoon1_material_shader_node_group(material_name="Atlas")
    s.reopen()
    assert not s.merge(name="Again").left_out
    toon = bpy.data.materials["Again"].vrm_addon_extension.mtoon1.extensions.vrmc_materials_mtoon
    toon.shading_toony_factor = 0.123
    assert "shading_toony_factor" in s.analyze().left_out[0].reason
    bpy.ops.atlas.restore(scope="SCENE")
    assert s.material_of(bpy.data.objects["Hair"]).name == "Hair"
    assert not any("Record" in name for name in bpy.data.texts.keys())  # noqa: SIM118


def test_mtoon_that_moves_or_is_in_an_expression_stays_apart(vrm):
    rig, objects = avatar()
    rig.data.vrm_addon_extension.vrm1.expressions.preset.happy.material_color_binds.add().material = s.material_of(
        objects[0]
    )
    s.material_of(
        objects[1]
    ).vrm_addon_extension.mtoon1.extensions.vrmc_materials_mtoon.uv_animation_scroll_x_speed_factor = 1
    reasons = {entry.name: entry.reason for entry in s.merge().left_out}
    assert ("happy" in reasons["Skin"], "UV animation" in reasons["Hair"], len(reasons)) == (True, True, 2)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_mtoon_is_written_with_its_tinted_texture(vrm, suffix):
    _, objects = avatar()
    for obj in objects:
        own = s.material_of(obj).vrm_addon_extension.mtoon1
        own.pbr_metallic_roughness.base_color_texture.index.source = s.image(s.solid((255, 255, 40, 200)))
        own.pbr_metallic_roughness.base_color_factor, own.emissive_factor = (1, 0.5, 1, 1), (0, 0, 0)
    assert_written_with(suffix, ["Skin", "Hair", "Dress"], (255, 188, 40))


def assert_written_with(suffix, names, color):
    differences = write(f"model.{suffix}")
    assert all("toon shading" in differences[name] for name in names)
    if suffix == "glb":
        glb = Glb()
        assert all("KHR_materials_unlit" in glb.material(name)["extensions"] for name in names)
        assert {tuple(glb.color(name)[:3]) for name in names} == {color}
    else:
        (material,) = fbx_materials().values()
        assert color in {found[:3] for found in colors_in(material["DiffuseColor file"])}


def mmd_like_group():
    tree = bpy.data.node_groups.new("MMDShaderDev", "ShaderNodeTree")
    tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    for name in ("Ambient Color", "Diffuse Color", "Base Tex", "Toon Tex"):
        tree.interface.new_socket(name, socket_type="NodeSocketColor").default_value = (1, 1, 1, 1)
    for name in ("Base Tex Fac", "Alpha", "Base Alpha"):
        tree.interface.new_socket(name, socket_type="NodeSocketFloat").default_value = 1
    builder, given = NodeBuilder(tree), tree.nodes.new("NodeGroupInput").outputs

    def blend(mode, factor, first, second, **settings):
        return builder.add(
            "MixRGB", {"Fac": factor, "Color1": first, "Color2": second}, blend_type=mode, **settings
        ).outputs[0]

    tint = blend("ADD", 0.6, given["Ambient Color"], given["Diffuse Color"], use_clamp=True)
    color = blend("MULTIPLY", 1.0, blend("MULTIPLY", given["Base Tex Fac"], tint, given["Base Tex"]), given["Toon Tex"])
    tree.links.new(builder.add("BsdfDiffuse", {"Color": color}).outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    return tree


def test_mmd_keeps_its_shader_and_toon_map():
    tree, toons = mmd_like_group(), [s.image(s.waves(8, seed=seed)) for seed in (1, 2)]
    for number in range(4):
        shader = s.Shader(f"Mmd{number}")
        group = shader.builder.add("Group", node_tree=tree)
        sources = {"Ambient Color": (0.1 * number, 0.2, 0.1, 1), "Base Tex": shader.texture(s.waves(32, seed=number))}
        sources["Toon Tex"] = shader.texture(toons[number // 2], shader.node("TexCoord", out="Normal"))
        for name, source in sources.items():
            shader.builder.feed(group.inputs[name], source)
        obj = s.grid(shader.surface(group.outputs[0]))
    s.merge_alike(materials=2)
    (group,) = s.nodes_of(s.material_of(obj), "Group")
    assert (group.node_tree, group.inputs["Toon Tex"].links[0].from_node.image) == (tree, toons[1])
    assert group.inputs["Base Tex"].links[0].from_node.name == "mmd_base_tex"


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_mmd_is_written_with_its_tinted_texture(suffix):
    shader = s.Shader("Dress")
    group = shader.builder.add("Group", node_tree=mmd_like_group())
    sources = {"Ambient Color": (1, 0.5, 1, 1), "Diffuse Color": (0, 0, 0, 1)}
    for name, source in (sources | {"Base Tex": shader.texture(s.solid((255, 255, 40)))}).items():
        shader.builder.feed(group.inputs[name], source)
    s.quad(shader.surface(group.outputs[0]))
    assert_written_with(suffix, ["Dress"], (255, 188, 40))


def test_real_mmd_materials_merge_and_morphed_ones_stay_apart(mmd_tools):
    from mmd_tools.core.material import FnMaterial
    from mmd_tools.core.model import Model

    toon, sphere = (
        str(s.save_pixels(f"{name}.png", s.waves(8, seed=len(name)) // 2 + 100)) for name in ("toon", "sphere")
    )
    objects = []
    for number in range(4):
        material = bpy.data.materials.new(f"Mmd{number}")
        own, helper = material.mmd_material, FnMaterial(material)
        own.diffuse_color, own.ambient_color, own.is_double_sided = (number / 3, 0.5, 1), (0.1, 0.2, 0.1), True
        helper.create_texture(str(s.save_pixels(f"base{number}.png", s.waves(32, seed=number))))
        helper.create_toon_texture(toon)
        helper.create_sphere_texture(sphere)
        own.sphere_texture_type = "1"
        objects.append(s.grid(material))
    morph = Model.create("Model").rootObject().mmd_root.material_morphs.add()
    morph.name, morph.data.add().material = "Blush", "Mmd2"
    objects[3].vertex_groups.new(name="UV_Eyes+X").add([0], 1, "REPLACE")
    s.merge_alike(materials=3, left_out=["Mmd2", "Mmd3"])
    merged = FnMaterial(s.material_of(objects[0]))
    textures = merged.get_texture(), merged.get_toon_texture(), merged.get_sphere_texture()
    assert [bpy.path.basename(t.image.filepath) for t in textures] == ["Atlas_basecolor.png", "toon.png", "sphere.png"]
    assert merged.material.mmd_material.diffuse_color[:] == (1, 1, 1)
