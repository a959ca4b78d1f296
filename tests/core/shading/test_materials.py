"""Principled materials as people and importers wire them."""

from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s

from atlas_addon.scene.nodes.builder import NodeBuilder

pytestmark = pytest.mark.usefixtures("blank")


def full_pbr(name, seed):
    shader = s.Shader(name)
    orm = shader.node("SeparateColor", {"Color": shader.data(s.waves(64, seed=seed + 1))}).node.outputs
    shader.occlusion(orm[0])
    return shader.set(
        Base_Color=shader.texture(s.waves(64, seed=seed)),
        Roughness=orm[1],
        Metallic=orm[2],
        Normal=shader.normal_map(s.bumps(64, seed)),
        Emission_Color=shader.texture(s.waves(64, seed=seed + 2) // 2),
        Emission_Strength=1.0,
    )


def test_full_pbr_is_copied_and_passes_through_gltf_export():
    first, _ = s.grid(full_pbr("A", 0)), s.grid(full_pbr("B", 10))
    report = s.merge_alike()
    assert {material.method for material in report.materials} == {"COPIED"}
    assert set(s.maps_of(s.material_of(first))) == {"basecolor", "orm", "normal", "emission"}
    gltf, binary = s.export_gltf()
    (material,) = gltf["materials"]
    assert material.get("alphaMode", "OPAQUE") == "OPAQUE"
    occlusion, rough = material["occlusionTexture"], material["pbrMetallicRoughness"]["metallicRoughnessTexture"]
    assert gltf["textures"][occlusion["index"]]["source"] == gltf["textures"][rough["index"]]["source"]
    assert len(gltf["images"]) == 4
    assert all(path.read_bytes() in binary for path in Path("atlas").glob("*.png"))


def tangled_material():
    shader = s.Shader("Tangled")
    tree = shader.material.node_tree
    shader.texture(s.solid((255, 0, 255)))
    decoy = shader.builder.add("OutputMaterial", {"Surface": shader.node("Emission")})
    muted = shader.node("Invert", {"Color": shader.texture(s.waves(32, seed=5))})
    muted.node.mute = True
    reroute = tree.nodes.new("NodeReroute")
    tree.links.new(muted, reroute.inputs[0])
    shader.output.is_active_output = True
    assert not decoy.is_active_output
    return shader.set(Base_Color=reroute.outputs[0])


def test_only_links_count():
    tangled = tangled_material()
    obj, _ = s.quad(tangled), s.quad(s.textured())
    s.merge_alike(directory="first")
    assert np.array_equal(s.texels_under(obj, "basecolor")[..., :3], s.waves(32, seed=5))
    bpy.ops.atlas.restore(scope="SCENE")
    for number, node in enumerate(tangled.node_tree.nodes):
        node.name = f"ノード{99 - number}"
    s.merge(directory="second")
    assert Path("first/Atlas_basecolor.png").read_bytes() == Path("second/Atlas_basecolor.png").read_bytes()


@pytest.mark.parametrize("unused", [0.8, 0.0])
def test_the_unused_socket_value_does_not_tint(unused):
    shader = s.Shader()
    shader.set(Base_Color=(unused, unused, unused, 1))
    obj, _ = s.quad(shader.set(Base_Color=shader.texture(s.solid((255, 0, 0))))), s.quad(s.textured())
    s.merge_alike()
    assert s.texel(obj, "basecolor")[:3] == [255, 0, 0]


def in_group(name, sockets, build):
    tree = bpy.data.node_groups.new(name, "ShaderNodeTree")
    for socket_name, kind in sockets.items():
        tree.interface.new_socket(socket_name, socket_type=f"NodeSocket{kind}")
    tree.interface.new_socket("Out", in_out="OUTPUT", socket_type="NodeSocketShader")
    builder = NodeBuilder(tree)
    result = build(builder, tree.nodes.new("NodeGroupInput").outputs)
    tree.links.new(result, tree.nodes.new("NodeGroupOutput").inputs[0])
    return tree


def use_group(builder, tree, *sources):
    group = builder.add("Group", node_tree=tree)
    for socket, source in zip(group.inputs, sources):
        builder.feed(socket, source)
    return group.outputs[0]


def test_shader_two_groups_deep():
    def innermost(builder, given):
        orm = builder.add("SeparateColor", {"Color": given[1]}).outputs
        rough = builder.add("Invert", {"Color": orm[1]}).outputs[0]
        return builder.add("BsdfPrincipled", {"Base Color": given[0], "Roughness": rough, "Metallic": orm[2]}).outputs[
            0
        ]

    sockets = {"Color": "Color", "ORM": "Color"}
    inner = in_group("Inner", sockets, innermost)
    outer = in_group("Outer", sockets, lambda builder, given: use_group(builder, inner, given[0], given[1]))
    shader, color, orm = s.Shader(), s.noise(16, seed=1), s.noise(16, seed=2)
    obj = s.quad(shader.surface(use_group(shader.builder, outer, shader.texture(color), shader.data(orm))))
    s.quad(s.textured())
    s.merge_alike()
    assert np.array_equal(s.texels_under(obj, "basecolor")[..., :3], color)
    stored = s.texels_under(obj, "orm").astype(int)
    assert np.abs(stored[..., 1] - (255 - orm[..., 1])).max() <= 1
    assert np.array_equal(stored[..., 2], orm[..., 2])


def test_a_group_socket_passes_a_color_on_unconverted_as_eevee_does():
    tree = in_group(
        "Gray", {"Value": "Float"}, lambda b, given: b.add("BsdfPrincipled", {"Base Color": given[0]}).outputs[0]
    )
    shader = s.Shader()
    obj, _ = s.quad(shader.surface(use_group(shader.builder, tree, shader.texture(s.waves(32))))), s.quad(s.textured())
    s.merge()  # Not compared by rendering: before Blender 5, Cycles turns it gray.
    assert np.array_equal(s.texels_under(obj, "basecolor")[..., :3], s.waves(32))


def test_tints_are_worked_out_in_linear_light():
    tinted, ramped = s.Shader("Tinted"), s.Shader("Ramped")
    product = tinted.mix("MULTIPLY", 1.0, tinted.texture(s.solid((188, 188, 188))), (0.5, 1, 0, 1))
    obj = s.quad(tinted.set(Base_Color=tinted.node("HueSaturation", {"Color": product, "Hue": 0.5 + 1 / 3})))
    ramp = ramped.node("ValToRGB", {"Fac": ramped.texture(s.waves(64))})
    ramp.node.color_ramp.elements.new(0.4).color = (1, 0.2, 0, 1)
    s.quad(ramped.set(Base_Color=ramp))
    report = s.merge_alike()
    assert {material.method for material in report.materials} == {"COMPUTED"}
    assert s.texel(obj, "basecolor")[:3] == pytest.approx([0, 137, 188], abs=1)


def test_plain_values_without_uvs():
    cubes = [s.cube(s.plain(f"Plain{n}", (n / 11, 0.5, 0.5), Roughness=0.5 if n else 0.1)) for n in range(11)]
    without_nodes = bpy.data.materials.new("No nodes")
    without_nodes.diffuse_color = (0.9, 0.1, 0.1, 1)
    s.cube(without_nodes)
    s.merge_alike()
    assert s.texel(cubes[3], "basecolor")[1] == 188
    assert s.texel(cubes[3], "orm")[1] == 128


def test_missing_maps_get_neutral_cells_and_brightness_is_kept():
    mapped = s.Shader("Mapped")
    s.grid(mapped.set(Normal=mapped.normal_map(s.bumps(64)), Roughness=mapped.data(s.waves(64, channels=1))))
    obj = s.quad(s.plain(Roughness=0.8, Emission_Color=(1, 0.5, 0, 1), Emission_Strength=5.0))
    s.merge_alike()
    assert s.texel(obj, "normal")[:3] == [128, 128, 255]
    assert s.texel(obj, "orm")[1] == 204
    assert s.texel(obj, "emission")[:3] == [255, 188, 0]
    assert s.nodes_of(s.material_of(obj), "BsdfPrincipled")[0].inputs["Emission Strength"].default_value == 5


def test_a_value_that_all_share_stays_a_value():
    for name in "AB":
        shader = s.Shader(name)
        obj = s.quad(shader.set(Base_Color=shader.texture(s.waves(16, seed=ord(name))), Roughness=0.33, Metallic=1.0))
    s.merge_alike()
    material = s.material_of(obj)
    assert list(s.maps_of(material)) == ["basecolor"]
    assert s.maps_of(material)["basecolor"].depth == 24
    assert s.nodes_of(material, "BsdfPrincipled")[0].inputs["Roughness"].default_value == pytest.approx(0.33)


def test_alpha_from_a_gray_image_and_alpha_that_is_not_linked():
    mask = (s.disc(512) > 20) * np.uint8(255)
    cut = s.Shader("Cut")
    s.quad(cut.set(Base_Color=cut.texture(s.waves(512)), Alpha=cut.data(mask)))
    unlinked = s.quad(s.textured("Unlinked", np.dstack([s.waves(512, seed=3), mask])))
    s.merge_alike()
    assert s.export_gltf()[0]["materials"][0]["alphaMode"] == "MASK"
    assert s.texels_under(unlinked, "basecolor")[0, 0].tolist() == [0, 0, 0, 255]


def test_an_unlinked_alpha_is_kept_where_the_atlas_needs_no_other():
    pixels = np.dstack([s.waves(32), s.disc(32)])
    obj, _ = s.quad(s.textured("Unlinked", pixels)), s.quad(s.textured())
    s.merge_alike()
    assert np.array_equal(s.texels_under(obj, "basecolor"), pixels)
    assert "alphaMode" not in s.export_gltf()[0]["materials"][0]


def test_one_image_in_three_looks_and_copies_share_texels():
    pixels = s.waves(64)
    source = s.image(pixels)
    faint, tinted = s.Shader("Faint"), s.Shader("Tinted")
    first = s.quad(s.textured("First", source))
    s.quad(faint.set(Base_Color=faint.texture(source), Alpha=0.3))
    s.quad(tinted.set(Base_Color=tinted.mix("MULTIPLY", 1.0, tinted.texture(source), (1, 0.3, 0.3, 1))))
    copies = [s.quad(s.material_of(first).copy()), s.quad(s.textured("Other file", pixels))]
    report = s.merge_alike(materials=2, padding=2)
    assert sum(len(page.regions) for page in report.pages) == 3
    assert all(np.array_equal(s.uvs_of(copy), s.uvs_of(first)) for copy in copies)


def leaf(cutoff):
    shader = s.Shader(f"Leaf {cutoff}")
    color = shader.texture(np.dstack([s.waves(32), s.disc(32)]))
    color.node.image.alpha_mode = "CHANNEL_PACKED"
    alpha = shader.math("SUBTRACT", 1.0, shader.math("LESS_THAN", s.alpha_of(color), cutoff))
    return shader.set(Base_Color=color, Alpha=alpha)


def test_opaque_cut_out_and_blended():
    opaque = s.textured("Opaque")
    opaque.use_backface_culling = True
    solid = s.quad(opaque)
    leaves = [s.quad(leaf(0.25)), s.quad(leaf(0.75)), s.quad(s.textured("Bark"))]
    glass = s.Shader("Glass", surface_render_method="BLENDED")
    pane = s.quad(glass.set(Base_Color=glass.texture(s.waves(16)), Alpha=0.4))
    s.merge_alike(materials=3)
    modes = {
        m["name"]: (m.get("alphaMode", "OPAQUE"), m.get("doubleSided", False)) for m in s.export_gltf()[0]["materials"]
    }
    assert modes[s.material_of(solid).name] == ("OPAQUE", False)
    assert {modes[s.material_of(obj).name] for obj in leaves} == {("MASK", True)}
    assert modes[s.material_of(pane).name] == ("BLEND", True)
    assert s.material_of(pane).surface_render_method == "BLENDED"


def test_alpha_is_judged_by_the_texels_in_use():
    shader = s.Shader(surface_render_method="BLENDED")
    color = shader.texture(
        np.dstack([s.waves(64), s.disc(64) // 255 * 255 | (np.arange(64) < 32)[:, None, None] * np.uint8(255)])
    )
    s.quad(shader.set(Base_Color=color, Alpha=s.alpha_of(color)), (0.1, 0.1, 0.9, 0.4))
    s.quad(s.textured())
    s.merge_alike()
    assert "alphaMode" not in s.export_gltf()[0]["materials"][0]


@pytest.mark.parametrize("kind", ["keyed", "driven", "sequence"])
def test_animated_materials_are_left_out(kind):
    shader = s.Shader("Moving")
    mapping = shader.mapping()
    color = shader.texture(s.waves(16), mapping)
    material, node = (
        shader.set(Base_Color=color),
        {"keyed": shader.bsdf, "driven": mapping.node}.get(kind, color.node),
    )
    if kind == "keyed":
        shader.bsdf.inputs["Emission Strength"].keyframe_insert("default_value")
    elif kind == "driven":
        mapping.node.inputs["Location"].driver_add("default_value", 0).driver.expression = "frame / 10"
    else:
        color.node.image.source = "SEQUENCE"
    obj, _, _ = s.quad(material), s.quad(s.textured()), s.quad(s.plain())
    (entry,) = s.merge_alike(materials=2, left_out=["Moving"]).left_out
    assert f'"{node.name}"' in entry.reason
    assert entry.remedy
    assert s.material_of(obj) == material


def test_materials_as_fbx_import_leaves_them():
    first, second = s.Shader("First", surface_render_method="BLENDED"), s.Shader("Second")
    color = first.texture(np.dstack([s.waves(32), s.solid((255,), 32)]))
    obj = s.grid(first.set(Base_Color=color, Alpha=s.alpha_of(color), Normal=first.node("NormalMap")))
    s.quad(second.set(Base_Color=second.data(s.waves(32, seed=2))))
    s.quad(s.plain(Alpha=0.0))
    s.merge_alike()
    assert list(s.maps_of(s.material_of(obj))) == ["basecolor"]
    assert s.texel(obj, "basecolor")[3] == 255
    assert s.export_gltf()[0]["materials"][0]["alphaMode"] == "MASK"


def test_a_color_attribute_still_tints_only_its_own_faces():
    products = [
        lambda m, tint: m.mix("MULTIPLY", 1.0, m.texture(s.waves(32)), tint),
        lambda m, tint: m.mix("MULTIPLY", 1.0, m.mix("MULTIPLY", 1.0, tint, m.texture(s.waves(32))), (1, 0.5, 0.2, 1)),
        lambda m, tint: tint,
    ]
    shaders = [s.Shader() for _ in products]
    tinted = [
        m.set(Base_Color=product(m, m.node("VertexColor", layer_name="Tint"))) for m, product in zip(shaders, products)
    ]
    obj = s.grid([*tinted, s.textured(), s.plain()])
    colors = obj.data.color_attributes.new("Tint", "FLOAT_COLOR", "POINT")
    colors.data.foreach_set("color", np.random.default_rng(0).random(len(colors.data) * 4, np.float32))
    s.merge_alike(materials=2)
    gltf, _ = s.export_gltf()
    first = gltf["meshes"][0]["primitives"][0]
    assert "COLOR_0" in first["attributes"]
    assert "baseColorTexture" in gltf["materials"][first["material"]]["pbrMetallicRoughness"]


def test_what_eevee_shows_counts():
    both = s.Shader("Both")
    both.output.target = "CYCLES"
    both.set(Base_Color=(1, 0, 0, 1))
    for_eevee = both.node("BsdfPrincipled", {"Base Color": (0, 1, 0, 1)})
    both.builder.add("OutputMaterial", {"Surface": for_eevee}, target="EEVEE")
    obj, _ = s.quad(both.material), s.quad(s.textured())
    if bpy.app.version < (5, 0):
        switched_off = s.textured("Switched off")
        switched_off.use_nodes, switched_off.diffuse_color = False, (0, 0, 1, 1)
        s.quad(switched_off)
    s.merge_alike()
    assert s.texel(obj, "basecolor")[:3] == [0, 255, 0]


def test_shader_to_rgb_stays_live_and_is_never_baked():
    for name in "AB":
        shader = s.Shader(name)
        light = shader.node("ShaderToRGB", {"Shader": shader.node("BsdfDiffuse")})
        toon = shader.mix(
            "MULTIPLY", 1.0, shader.texture(s.waves(32, seed=ord(name))), shader.node("ValToRGB", {"Fac": light})
        )
        obj = s.quad(shader.surface(shader.node("Emission", {"Color": toon})))
    report = s.merge()
    assert (report.after.materials, {material.method for material in report.materials}) == (1, {"COPIED"})
    assert s.nodes_of(s.material_of(obj), "ShaderToRGB")
    assert np.array_equal(s.texels_under(obj, "basecolor")[..., :3], s.waves(32, seed=ord("B")))


@pytest.mark.parametrize("has_lost_group", [False, True])
def test_broken_materials_are_not_merged_into_one_black_one(has_lost_group):
    for name in "AB":
        shader = s.Shader(name)
        shader.builder.tree.nodes.remove(shader.bsdf)
        if has_lost_group:
            tree = in_group("Lost", {}, lambda builder, _: builder.add("Emission").outputs[0])
            bpy.data.libraries.write(str(Path(f"{name}.blend").resolve()), {tree})
            with bpy.data.libraries.load(str(Path(f"{name}.blend").resolve()), link=True) as (_, linked):
                linked.node_groups = [tree.name]
            shader.surface(use_group(shader.builder, linked.node_groups[0]))
            Path(f"{name}.blend").unlink()
        s.quad(shader.material)
    s.reopen()
    assert [entry.name for entry in s.merge().left_out] == ["A", "B"]


def test_every_principled_input_that_gltf_has_a_map_for_can_differ():
    s.grid(s.plain("A", Specular_IOR_Level=1.0, Coat_Weight=1.0, Coat_Tint=(1, 0.5, 0.2, 1), Coat_Roughness=0.3))
    s.grid(s.plain("B", IOR=1.45, Sheen_Weight=0.8, Sheen_Tint=(0, 1, 0, 1), Specular_Tint=(1, 0, 0, 1)))
    s.grid(s.plain("C", Transmission_Weight=0.7))
    s.grid(s.plain("D", Transmission_Weight=1.0))
    s.grid(s.textured())
    s.merge_alike(materials=2)


def unlit(shader, color):
    is_camera = shader.node("LightPath", out="Is Camera Ray")
    inputs = {
        "Fac": is_camera,
        "Shader": shader.node("BsdfTransparent"),
        "Shader_001": shader.node("Emission", {"Color": color}),
    }
    return shader.node("MixShader", inputs)


SHELLS = {
    "diffuse": lambda m, color, n: m.node(
        "BsdfDiffuse", {"Color": color, "Roughness": n / 2 * (bpy.app.version >= (4, 3))}
    ),
    "emission": lambda m, color, n: m.node("Emission", {"Color": color, "Strength": 0.5 + 3 * n}),
    "color as surface": lambda m, color, n: color,
    "unlit": lambda m, color, n: unlit(m, color),
    "unlit cut-out": lambda m, color, n: (
        m.node(
            "MixShader",
            {
                "Fac": m.math("GREATER_THAN", m.data(s.disc(32))),
                "Shader": m.node("BsdfTransparent"),
                "Shader_001": unlit(m, color),
            },
        )
        if n
        else unlit(m, color)
    ),
    "fresnel mix": lambda m, color, n: m.node(
        "MixShader",
        {
            "Fac": m.node("Fresnel", {"IOR": 1.3 + n}),
            "Shader": m.node("BsdfDiffuse", {"Color": color}),
            "Shader_001": m.node("BsdfAnisotropic", {"Roughness": 0.3 + 0.3 * n}),
        },
    ),
    "ramp on facing": lambda m, color, n: m.node(
        "BsdfDiffuse",
        {"Color": m.mix("MIX", m.node("ValToRGB", {"Fac": m.node("LayerWeight", out="Facing")}), color, (n, 1, 0, 1))},
    ),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_any_shell_merges_with_its_like(shell):
    for number in range(2):
        shader = s.Shader(f"Shell{number}")
        s.grid(shader.surface(SHELLS[shell](shader, shader.texture(s.waves(32, seed=number)), float(number))))
    s.grid(s.textured())
    s.merge_alike(materials=1 if shell == "diffuse" else 2)
    if shell.startswith("unlit"):
        assert sum("KHR_materials_unlit" in m.get("extensions", {}) for m in s.export_gltf()[0]["materials"]) == 1


def test_displacement_is_carried_over_and_volumes_keep_materials_apart():
    for number in range(2):
        shader = s.Shader(f"Displaced{number}")
        height = shader.node(
            "Displacement", {"Height": shader.data(s.waves(64, seed=number, channels=1)), "Scale": 0.05}
        )
        shader.builder.feed(shader.output.inputs["Displacement"], height)
        obj = s.grid(shader.material)
        foggy = s.Shader(f"Foggy{number}")
        foggy.builder.feed(foggy.output.inputs["Volume"], foggy.node("VolumeAbsorption", {"Density": 1.0 + number}))
        s.quad(foggy.material)
    s.merge_alike(materials=3)
    assert s.nodes_of(s.material_of(obj), "Displacement")[0].inputs["Height"].is_linked


def test_wide_ranges_get_16_bits():
    s.quad(s.plain("Sun", Emission_Color=(1, 1, 1, 1), Emission_Strength=2000.0))
    dim = s.quad(s.plain("Ember", (0, 0, 0), Emission_Color=(0.3, 0.1, 0.05, 1), Emission_Strength=1.0))
    s.merge_alike(single_material=True)
    assert s.maps_of(s.material_of(dim))["emission"].is_float


def test_uvs_that_feed_live_nodes_keep_the_material_out():
    shader = s.Shader("Parallax")
    shifted = shader.node(
        "VectorMath",
        {"Vector": shader.node("TexCoord", out="UV"), "Vector_001": shader.node("NewGeometry", out="Incoming")},
    )
    s.quad(shader.set(Base_Color=shader.texture(s.waves(32), shifted)))
    s.quad(s.textured())
    s.merge_alike(materials=2, left_out=["Parallax"])


def test_single_material_approximates_and_says_how():
    moving, diffuse = s.Shader("Moving", use_backface_culling=True), s.Shader("Diffuse")
    moving.bsdf.inputs["Roughness"].keyframe_insert("default_value")
    s.quad(moving.set(Base_Color=moving.texture(s.waves(16))))
    obj = s.quad(diffuse.surface(diffuse.node("BsdfToon", {"Color": diffuse.texture(s.solid((10, 200, 30)))})))
    s.quad(s.textured("Crisp", interpolation="Closest"))
    s.quad(s.textured("Floor", s.waves(512)), (0, 0, 300, 300))
    broken = s.textured("Broken")
    Path(s.nodes_of(broken, "TexImage")[0].image.filepath).unlink()
    s.quad(broken)
    s.quad(s.Shader("Glass", surface_render_method="BLENDED").set(Alpha=0.5))
    report = s.merge(single_material=True, max_size=256)
    assert (len(s.used_materials()), len(report.pages), report.left_out) == (1, 1, [])
    notes = {material.name: " ".join(material.notes) for material in report.materials}
    expected = {"Moving": "animated", "Diffuse": "shader differs", "Crisp": "filtering", "Glass": "dithered"}
    expected |= {"Floor": "lower resolution", "Broken": "viewport color"}
    for name, words in [*expected.items(), ("Moving", "two-sided")]:
        assert words in notes[name]
    assert s.texel(obj, "basecolor")[:3] == [10, 200, 30]


def test_the_material_index_is_each_materials_own():
    for index in (1, 2):
        shader = s.Shader(pass_index=index)
        s.quad(shader.set(Base_Color=shader.math("MULTIPLY", shader.node("ObjectInfo", out="Material Index"), 0.4)))
    s.merge_alike()


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="Vector sockets have three dimensions")
@pytest.mark.parametrize("value", [(0.3, 0.8), (0.3, 0.8, 0.2, 0.5)])
def test_group_vectors_of_two_and_four_dimensions(value):
    tree = bpy.data.node_groups.new("Through", "ShaderNodeTree")
    tree.interface.new_socket("In", socket_type="NodeSocketVector").dimensions = len(value)
    tree.interface.new_socket("Out", in_out="OUTPUT", socket_type="NodeSocketColor")
    tree.links.new(tree.nodes.new("NodeGroupInput").outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    shader = s.Shader()
    group = shader.builder.add("Group", node_tree=tree)
    group.inputs[0].default_value = value
    s.quad(shader.set(Base_Color=group.outputs[0])), s.quad(s.textured())
    s.merge_alike()


@pytest.mark.parametrize("setting", ["use_transparent_shadow", "use_backface_culling_shadow"])
def test_cut_outs_that_cast_different_shadows_stay_apart(setting):
    for value in (False, False, True, True):
        shader = s.Shader(**{setting: value})
        s.quad(shader.set(Alpha=shader.math("ROUND", shader.data(s.waves(32, seed=len(bpy.data.images), channels=1)))))
    s.merge()
    assert [getattr(s.material_of(obj), setting) for obj in bpy.data.objects] == [False, False, True, True]
    assert len(s.used_materials()) == 2


@pytest.mark.skipif("base" not in bpy.types.ShaderNodeNormalMap.bl_rna.properties, reason="Normal Map has no base")
def test_normal_maps_keep_their_base_under_true_displacement():
    for seed in (1, 2):
        shader = s.Shader(displacement_method="DISPLACEMENT")
        normal = shader.normal_map(s.bumps(32, seed))
        normal.node.base = "ORIGINAL"
        shader.builder.feed(shader.output.inputs["Displacement"], shader.node("Displacement"))
        obj = s.quad(shader.set(Normal=normal))
    s.merge()
    assert [node.base for node in s.nodes_of(s.material_of(obj), "NormalMap")] == ["ORIGINAL"]
    assert len(s.used_materials()) == 1


def test_aov_outputs_are_mentioned():
    shader = s.Shader("Masked")
    shader.builder.add("OutputAOV")
    s.quad(shader.material), s.quad(s.textured())
    assert 'no AOV outputs. These have some: "Masked"' in s.merge().text()


def test_another_add_ons_node_is_left_out():
    class OwnNode(bpy.types.ShaderNode):
        bl_idname, bl_label = "ShaderNodeOfAnotherAddOn", "Own"

    bpy.utils.register_class(OwnNode)
    try:
        shader = s.Shader("Foreign")
        source = shader.material.node_tree.nodes.new(OwnNode.bl_idname).outputs.new("NodeSocketColor", "Color")
        s.quad(shader.set(Base_Color=source)), s.quad(s.textured())
        assert [(entry.name, "cannot be read" in entry.reason) for entry in s.merge().left_out] == [("Foreign", True)]
    finally:
        bpy.data.batch_remove([*bpy.data.materials])  # 4.2 crashes on a node that outlives its class.
        bpy.utils.unregister_class(OwnNode)


def test_materials_that_differ_only_in_images_each_keep_their_own():
    def product(first, second):
        shader = s.Shader()
        return shader.set(Base_Color=shader.mix("MULTIPLY", 1.0, shader.texture(first), shader.texture(second)))

    a, b, c = (s.image(s.waves(32, seed=seed)) for seed in range(3))
    clear = s.image(s.disc(32))
    for pair in ((a, a), (a, b), (b, a), (c, b), (clear, b), (c, c)):
        s.quad(product(*pair))
    s.merge_alike()


@pytest.mark.parametrize(("depth", "uses", "is_merged"), [(110, 1, True), (130, 1, False), (15, 2, False)])
def test_groups_nest_deep_but_not_without_end(depth, uses, is_merged):
    tree = in_group("Core", {}, lambda builder, _: builder.add("BsdfPrincipled").outputs[0])
    for _ in range(depth):

        def around(builder, _, inner=tree):
            shaders = [use_group(builder, inner) for _ in range(uses)]
            return (
                builder.add("AddShader", dict(zip(("Shader", "Shader_001"), shaders))).outputs[0]
                if uses > 1
                else shaders[0]
            )

        tree = in_group("Layer", {}, around)
    shader = s.Shader("Nested")
    s.quad(shader.surface(use_group(shader.builder, tree))), s.quad(s.textured())
    assert ["nodes in a row" in entry.reason for entry in s.analyze().left_out] == ([] if is_merged else [True])


def test_a_material_that_stays_says_what_keeps_it_apart():
    s.quad(s.plain("Wall")), s.quad(s.plain("Floor", (1, 0, 0)))
    s.quad(s.Shader("Sign", use_backface_culling=True).material)
    assert '"Sign": It differs from "Floor" in back-face culling, so it stays' in s.analyze().text()


def test_hardened_alpha_edges_are_mentioned():
    shader = s.Shader("Round")
    hard = (s.disc(1024) > 0) * np.uint8(255)
    s.quad(shader.set(Alpha=shader.data(hard))), s.quad(s.textured())
    assert '"Round": Its alpha edges are now a texel sharper' in s.merge_alike().text()


def test_small_masks_that_were_made_finer_stay_so_in_a_map_of_their_own():
    for number in range(9):
        shader = s.Shader()
        mask = shader.math("GREATER_THAN", shader.data(s.waves(16, seed=number, channels=1)))
        last = s.quad(shader.set(Base_Color=(number / 9, 0.2, 0.2, 1), Emission_Color=mask, Emission_Strength=1.0))
    s.merge_alike(single_material=True, quality=s.FROM_ABOVE._replace(size_px=384, samples=16))
    assert len(s.texels_under(last, "emission")) > 480


@pytest.mark.parametrize(("roughness", "materials"), [(0.4, 1), (0.7, 2)])
def test_rough_surfaces_keep_their_distribution(roughness, materials):
    for number, distribution in enumerate(["GGX", "GGX", "MULTI_GGX"]):
        shader = s.Shader()
        shader.bsdf.distribution = distribution
        s.quad(shader.set(Base_Color=(number / 3, 0.2, 0.2, 1), Roughness=roughness))
    s.merge_alike(materials=materials)
    assert (
        len({node.distribution for one in s.used_materials() for node in s.nodes_of(one, "BsdfPrincipled")})
        == materials
    )
