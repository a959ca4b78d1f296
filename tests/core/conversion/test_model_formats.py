"""What each model format holds of a material. Every test reads the file that Blender's exporter wrote."""

import json
from pathlib import Path

import bpy
import pytest
import support as s
from written_models import Glb, colors_in, fbx_materials, reopened, write

from atlas_addon.core.errors import AtlasError
from atlas_addon.scene.files.models import open_model

pytestmark = pytest.mark.usefixtures("blank")

RED, GREEN = (200, 40, 30), (30, 180, 60)


def gltf_with(*materials):
    """A .gltf of one quad for each material, named A and B. Their textures are red and green with alpha 200."""
    for name, color in zip("AB", (RED, GREEN)):
        shader = s.Shader(name)
        texture = shader.texture(s.solid((*color, 200), 16))
        s.quad(shader.set(Base_Color=texture, Alpha=s.alpha_of(texture)))
    bpy.ops.export_scene.gltf(filepath=str(Path("source.gltf").resolve()), export_format="GLTF_SEPARATE")
    data = json.loads(Path("source.gltf").read_text())
    for material, own in zip(data["materials"], materials):
        material |= {"alphaMode": "OPAQUE"} | own
    data["extensionsUsed"] = sorted({name for own in materials for name in own.get("extensions", ())})
    Path("source.gltf").write_text(json.dumps(data))
    open_model(Path("source.gltf").resolve())


def through(way):
    """From the open scene to a .glb: by the command, or by the sidebar and then Blender's exporter."""
    if way == "command":
        return write("model.glb"), Glb()
    report = s.merge()
    s.export_gltf()
    return {material.name: material.differences for material in report.materials if material.differences}, Glb(
        "exported.glb"
    )


both_ways = pytest.mark.parametrize("way", ["command", "sidebar"])


@both_ways
@pytest.mark.parametrize("mode", ["MASK", "BLEND"])
def test_unlit_materials_with_alpha_keep_their_colors(mode, way):
    gltf_with(*[{"alphaMode": mode, "alphaCutoff": 0.9, "extensions": {"KHR_materials_unlit": {}}}] * 2)
    differences, glb = through(way)
    (material,) = glb.data["materials"]
    assert (material["alphaMode"], list(material["extensions"]), differences) == (mode, ["KHR_materials_unlit"], {})
    assert (glb.color("A")[:3], glb.color("B")[:3]) == ([*RED], [*GREEN])
    alpha = glb.color("A")[3] * material["pbrMetallicRoughness"].get("baseColorFactor", [1] * 4)[3]
    assert alpha == pytest.approx(200, abs=1) if mode == "BLEND" else alpha < 128


@both_ways
@pytest.mark.parametrize("is_tinted", [False, True])
def test_unlit_with_a_constant_or_a_vertex_alpha_keeps_its_texture(is_tinted, way):
    for name, color in zip("AB", (RED, GREEN)):
        m = s.Shader(name, surface_render_method="BLENDED")
        texture = m.texture(s.solid((*color, 200 if is_tinted else 255), 16))
        alpha = m.math("MULTIPLY", s.alpha_of(texture), m.node("VertexColor", out="Alpha")) if is_tinted else 200 / 255
        obj = s.quad(m.surface(mix(m, alpha, m.node("BsdfTransparent"), unlit(m, texture))))
        obj.data.color_attributes.new("Color", "FLOAT_COLOR", "POINT")
    differences, glb = through(way)
    assert (glb.color("A"), glb.color("B"), differences) == ([*RED, 200], [*GREEN, 200], {})


# Extension, its values, the one to check, that one's default and channel, and the materials that result.
EXTENSIONS = {
    "specular": ("specular", {"specularFactor": 0.6}, "specular", 1, 3, 1),
    "specular color": ("specular", {"specularColorFactor": [2, 0.5, 0.2]}, "specularColor", [1] * 3, None, 1),
    "sheen": ("sheen", {"sheenColorFactor": [1, 0.5, 0], "sheenRoughnessFactor": 0.4}, "sheenColor", [0] * 3, None, 1),
    "coat": ("clearcoat", {"clearcoatFactor": 0.7, "clearcoatRoughnessFactor": 0.2}, "clearcoat", 0, 0, 1),
    "ior": ("ior", {"ior": 2.4}, "ior", 1.5, 0, 2),
    "anisotropy": ("anisotropy", {"anisotropyStrength": 0.6}, "anisotropyStrength", 0, 0, 2),
    "transmission": ("transmission", {"transmissionFactor": 0.8}, "transmission", 0, 0, 2),
    "iridescence": ("iridescence", {"iridescenceFactor": 0.9}, "iridescence", 0, 0, 2),
}


@both_ways
@pytest.mark.parametrize("case", EXTENSIONS)
def test_an_extension_on_one_of_two_materials_is_written_as_it_came(case, way):
    extension, values, stem, default, channel, count = EXTENSIONS[case]
    gltf_with({"extensions": {f"KHR_materials_{extension}": values}}, {})
    if case == "iridescence" and not s.nodes_of(bpy.data.materials["A"], "Group"):
        pytest.skip("This Blender's importer does not read iridescence")
    differences, glb = through(way)
    assert (len(glb.data["materials"]), differences) == (count, {})
    for name, expected in (("A", next(iter(values.values()))), ("B", default)):
        assert glb.value(name, extension, stem, default, channel) == pytest.approx(expected, abs=0.02)


def test_values_that_share_an_image_each_reach_their_channel():
    s.quad(s.plain("A", Transmission_Weight=0.4, Specular_IOR_Level=0.2, Sheen_Weight=0.5, Sheen_Roughness=0.3))
    s.quad(s.plain("B", Transmission_Weight=0.9, Specular_IOR_Level=0.8, Sheen_Weight=1.0, Sheen_Roughness=0.7))
    assert write("model.glb") == {}
    glb = Glb()
    assert len(glb.data["materials"]) == 1
    for name, expected in {"A": (0.4, 0.4, 0.5, 0.3), "B": (0.9, 1.6, 1, 0.7)}.items():
        specular = glb.value(name, "specular", "specular", 1, 3) * glb.value(name, "specular", "specularColor", [1], 0)
        sheen = glb.value(name, "sheen", "sheenColor", 0, None)[0], glb.value(name, "sheen", "sheenRoughness", 0, 3)
        found = glb.value(name, "transmission", "transmission", 0, 0), specular[0], *sheen
        assert found == pytest.approx(expected, abs=0.02)


def test_thin_film_is_reported_where_the_exporter_drops_it():
    s.quad(s.plain("Bubble", Thin_Film_Thickness=400.0))
    assert "Thin Film" in write("model.glb")["Bubble"]


@pytest.mark.parametrize("suffix", ["fbx", "obj"])
def test_soft_alpha_from_an_importer_keeps_straight_texels(suffix):
    for name, color in (("Hair", (200, 200, 200, 128)), ("Veil", (*GREEN, 90))):
        shader = s.Shader(name)
        texture = shader.texture(s.solid(color, 16))
        s.quad(shader.set(Base_Color=texture, Alpha=s.alpha_of(texture)))
    (bpy.ops.export_scene.fbx if suffix == "fbx" else bpy.ops.wm.obj_export)(
        filepath=str(Path(f"in.{suffix}").resolve())
    )
    assert write("model.fbx", f"in.{suffix}") == {}
    (material,) = fbx_materials().values()
    assert {(200, 200, 200, 128), (*GREEN, 90)} <= colors_in(material["DiffuseColor file"])
    assert material["TransparencyFactor file"] == material["DiffuseColor file"]


def mix(m, factor, first, second):
    return m.node("MixShader", {"Fac": factor, "Shader": first, "Shader_001": second})


def diffuse(m, color):
    return m.node("BsdfDiffuse", {"Color": color})


def principled(m, **inputs):
    m.set(**inputs)
    return m.bsdf.outputs[0]


def unlit(m, color):
    return mix(m, m.node("LightPath"), m.node("BsdfTransparent"), m.node("Emission", {"Color": color}))


EXACT = {
    "diffuse": diffuse,
    "emission": lambda m, color: m.node("Emission", {"Color": color, "Strength": 0.8}),
    "cut-out diffuse": lambda m, color: mix(
        m, m.math("GREATER_THAN", m.data(s.disc(256)), 0.3), m.node("BsdfTransparent"), diffuse(m, color)
    ),
    "added glow": lambda m, color: m.node(
        "AddShader", {"Shader": m.node("Emission", {"Color": (0, 0.1, 0.3, 1)}), "Shader_001": diffuse(m, color)}
    ),
    "masked colors": lambda m, color: mix(m, m.data(s.disc(64)), diffuse(m, color), diffuse(m, (0.1, 0.2, 0.9, 1))),
    "inverted": lambda m, color: principled(m, Base_Color=m.node("Invert", {"Color": color})),
    "procedural": lambda m, color: principled(m, Base_Color=m.node("TexNoise", {"Scale": 2.0}, out="Color")),
}


def row_of(shaders, box=(0, 0, 1, 1)):
    for number, (name, make) in enumerate(shaders.items()):
        shader = s.Shader(name)
        s.quad(shader.surface(make(shader, shader.texture(s.waves(64, seed=number)))), box)


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_what_can_be_converted_exactly_looks_the_same_and_passes_strict(suffix):
    row_of(EXACT)
    before = s.remember_look()
    assert write(f"model.{suffix}", strict=True) == {}
    reopened(f"model.{suffix}")
    if suffix == "fbx":
        as_engines_read_it()
    s.assert_same_look(before)


def as_engines_read_it():
    """Blender's FBX importer reads alpha through a node of its own, which darkens the color."""
    for material in s.used_materials():
        (shader,) = s.nodes_of(material, "BsdfPrincipled")
        color, alpha = (shader.inputs[name].links for name in ("Base Color", "Alpha"))
        if color and alpha:
            material.node_tree.links.new(color[0].from_node.outputs["Alpha"], shader.inputs["Alpha"])


@pytest.mark.parametrize("shader", [name for name in EXACT if name != "emission"])  # The exporter reads that.
def test_a_lone_material_is_converted_in_the_sidebar_and_restored(shader):
    row_of({shader: EXACT[shader]})
    s.quad(s.Shader("Other", use_backface_culling=True).material)
    before, state = s.remember_look(), s.scene_state()
    s.merge_alike(materials=2, strict=True)
    s.export_gltf()
    bpy.ops.atlas.restore(scope="SCENE")
    assert s.scene_state() == state
    open_model(Path("exported.glb").resolve())
    s.assert_same_look(before)


NEAR = {
    "varnish": lambda m, color: mix(m, m.node("Fresnel"), diffuse(m, color), m.node("BsdfAnisotropic")),
    "metal": lambda m, color: m.node("BsdfAnisotropic", {"Color": color}),
    "leaf": lambda m, color: mix(m, 0.3, diffuse(m, color), m.node("BsdfTranslucent", {"Color": color})),
    "skin": lambda m, color: principled(m, Base_Color=color, Subsurface_Weight=0.5),
    "lined": lambda m, color: principled(
        m, Base_Color=m.mix("MIX", m.node("NewGeometry", out="Backfacing"), color, (0, 0, 0, 1))
    ),
}


def near_row():
    for name, make in NEAR.items():
        shader = s.Shader(name)
        s.quad(shader.surface(make(shader, shader.texture(s.solid(RED)))))


@both_ways
def test_what_cannot_be_held_keeps_its_texture_and_is_listed(way):
    near_row()
    before = s.remember_look()
    differences, glb = through(way)
    assert differences.keys() == NEAR.keys()
    assert {name: tuple(glb.color(name)[:3]) for name in NEAR} == dict.fromkeys(NEAR, RED)
    if way == "sidebar":
        s.assert_same_look(before)


def test_a_difference_fails_strict_unless_the_output_is_a_blend():
    near_row()
    for name in ("model.glb", "model.fbx", "model.obj"):
        with pytest.raises(AtlasError, match=r"would differ: \w+ cannot hold"):
            write(name, strict=True)
    assert not Path("out").exists()
    assert s.atlas_command("merge", "model.blend", "-o", "out/model.glb", "--strict", "--dry-run").returncode == 1
    assert write("model.blend", strict=True) == {}


def test_a_merge_for_an_engine_exports_as_fbx_and_can_be_rebuilt_and_restored():
    near_row()
    row_of({"Floor": diffuse, "Leaves": EXACT["cut-out diffuse"]}, (0, 0, 400, 400))
    state = s.scene_state()
    report = s.merge(target="UNITY")
    assert {material.name for material in report.materials if material.is_converted} == {"Floor", "Leaves"}
    bpy.ops.export_scene.fbx(filepath=str(Path("model.fbx").resolve()), path_mode="RELATIVE")
    materials = fbx_materials("model.fbx")
    assert [own["DiffuseColor file"].is_file() for own in materials.values()] == [True] * 3
    assert "TransparencyFactor file" in materials["Leaves"]
    files = s.files_below("atlas")
    bpy.ops.atlas.rebuild(scope="SCENE")
    assert s.files_below("atlas") == files
    bpy.ops.atlas.restore(scope="SCENE")
    assert s.scene_state() == state


@pytest.mark.parametrize(("target", "slot"), [("UNITY", "EmissiveColor"), ("VRCHAT_MOBILE", "DiffuseColor")])
def test_unlit_in_fbx_has_its_texture_where_the_engine_shows_it(target, slot):
    shader = s.Shader("Sign")
    s.quad(shader.surface(unlit(shader, shader.texture(s.solid(RED)))))
    assert "unlit" in write("model.fbx", target=target)["Sign"]
    (material,) = fbx_materials().values()
    assert (*RED, 255) in colors_in(material[f"{slot} file"])


def with_hair(obj):
    """That needs its UVs as they are, so the whole object is left out."""
    hair = bpy.data.hair_curves.new("Hair")
    hair.surface, hair.surface_uv_map, hair.use_fake_user = obj, "UVMap", True
    return {}


LEFT_OUT = {
    "tiling": lambda obj: {"tiling": "LEAVE_OUT"},
    "excluded": lambda obj: {"materials": {"Floor": {"include": False}}},
    "hair": with_hair,
}


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
@pytest.mark.parametrize("why", LEFT_OUT)
def test_a_material_that_is_left_out_is_converted_and_still_repeats(why, suffix):
    shader = s.Shader("Floor")
    turned = shader.mapping(Scale=(1.5, 0.7, 1), Rotation=(0, 0, 0.4), Location=(0.2, 0.1, 0))
    is_mapped = (why, suffix) != ("hair", "fbx")
    color = shader.node("Invert", {"Color": shader.texture(s.waves(64), turned if is_mapped else None)})
    values = LEFT_OUT[why](s.quad(shader.surface(diffuse(shader, color)), (0, 0, 3, 3)))
    row_of({"Wall": diffuse, "Door": diffuse})
    before = s.remember_look()
    assert write(f"model.{suffix}", **values) == {}
    reopened(f"model.{suffix}")
    assert {material.name for material in s.used_materials()} == {"Floor", "model"}
    assert s.nodes_of(bpy.data.materials["Floor"], "TexImage")[0].image.size[:] == (64, 64)
    s.assert_same_look(before)


def test_a_left_out_material_that_the_exporter_reads_keeps_its_own_image():
    s.quad(s.textured("Floor"), (0, 0, 400, 400))
    source = Path(bpy.data.images[0].filepath).read_bytes()
    assert write("model.glb") == {}
    assert source in Glb().binary


def test_troubled_materials_are_still_written_with_their_textures():
    for name in ("Moving", "Fine", "Broken"):
        shader = s.Shader(name)
        node = diffuse(shader, shader.texture(s.solid(RED, 64))).node
        s.quad(shader.surface(node.outputs[0]))
        if name == "Moving":
            node.inputs["Roughness"].keyframe_insert("default_value")
        elif name == "Fine":
            shader.builder.feed(
                node.inputs["Normal"], shader.node("Bump", {"Height": shader.node("TexNoise", {"Scale": 9000.0})})
            )
        else:
            shader.builder.feed(node.inputs["Normal"], shader.normal_map(s.image(s.bumps(8), "Non-Color", "gone.png")))
            Path("sources/gone.png").unlink()
    differences, glb = through("command")
    for name, words in {"Moving": "animation", "Fine": "Bump", "Broken": "missing"}.items():
        assert words in differences[name]
        assert (glb.material(name)["name"], glb.color(name)[:3]) == (name, [*RED])


def test_a_color_above_one_does_not_darken_the_others():
    s.quad(s.plain("Blinding", (4, 4, 4)))
    s.quad(s.textured("Wall", s.solid(RED)))
    assert list(write("model.glb")) == ["Blinding"]
    assert Glb().color("Wall")[:3] == [*RED]


def test_a_tinted_texture_is_written_to_fbx_without_its_tint():
    shader = s.Shader("Tinted")
    obj = s.quad(
        shader.set(Base_Color=shader.mix("MULTIPLY", 1.0, shader.texture(s.solid(RED)), shader.node("VertexColor")))
    )
    obj.data.color_attributes.new("Color", "FLOAT_COLOR", "POINT")
    assert "Color Attribute" in write("model.fbx")["Tinted"]
    (material,) = fbx_materials().values()
    assert (*RED, 255) in colors_in(material["DiffuseColor file"])


@pytest.mark.parametrize("roughness", [0.2, 0.6])
def test_unity_gets_the_smoothness_of_the_map_unscaled(roughness):
    s.quad(s.plain("Steel", Metallic=1.0, Roughness=0.2))
    s.quad(s.plain("Wood", Roughness=roughness))
    write("model.fbx", target="UNITY")
    (material,) = fbx_materials().values()
    assert material["Shininess"] == [100]
    found = {(color[0], color[3]) for color in colors_in("out/textures/model_metallic_smoothness.png")}
    assert {(255, 204), (0, round(255 * (1 - roughness)))} <= found


def test_in_unity_a_bright_lamp_stays_out_of_the_emission_map():
    s.quad(s.plain("Lamp", Emission_Color=(1, 0.5, 0.5, 1), Emission_Strength=10.0))
    s.quad(s.plain("Ember", Emission_Color=(1, 0, 0, 1), Emission_Strength=1.0))
    s.quad(s.textured())
    shader = s.Shader("Screen")
    s.quad(shader.set(Emission_Color=shader.texture(s.solid((255, 255, 0))), Emission_Strength=5.0))
    assert list(write("model.fbx", target="UNITY")) == ["Screen"]
    materials = fbx_materials()
    assert (materials["Lamp"]["EmissiveFactor"], "EmissiveColor file" in materials["Lamp"]) == ([10], False)
    (merged,) = (own for own in materials.values() if own.get("EmissiveFactor", [1]) == [1])
    assert (255, 0, 0, 255) in colors_in(merged["EmissiveColor file"])


def bumpy_pair():
    shader = s.Shader("Bumpy")
    s.quad(shader.set(Normal=shader.normal_map(s.solid((128, 188, 240), 16)), Metallic=1.0))
    s.quad(s.textured())


def test_unity_imports_data_maps_with_srgb_off_and_keeps_their_guids():
    bumpy_pair()
    write("model.fbx", target="UNITY")
    metas = {
        name: Path(f"out/textures/model_{name}.png.meta").resolve()
        for name in ("basecolor", "normal", "metallic_smoothness")
    }
    read = [s.node_script("read_yaml.mjs", path)[0]["TextureImporter"] for path in metas.values()]
    assert [(own["mipmaps"]["sRGBTexture"], own["textureType"]) for own in read] == [(1, 0), (0, 1), (0, 0)]
    metas["normal"].write_text(edited := metas["normal"].read_text() + "  userData: mine\n")
    write("model.fbx", "model.blend", target="UNITY", padding=8)
    assert metas["normal"].read_text() == edited


@pytest.mark.parametrize("is_left_out", [False, True])
def test_an_fbx_for_unreal_links_the_normal_map_with_y_down(is_left_out):
    bumpy_pair()
    write("model.fbx", target="UNREAL", materials={"Bumpy": {"include": not is_left_out}})
    (path,) = (own["NormalMap file"] for own in fbx_materials().values() if "NormalMap file" in own)
    assert path.name.endswith("_N.png")
    assert (128, 67, 240, 255) in colors_in(path)


def test_textures_on_a_later_uv_map_are_right_in_obj_and_reported_for_fbx():
    obj = s.quad(s.textured("Sign"), (0, 0, 0.1, 0.1))
    s.set_uvs(obj.data, "Paint", s.box_uvs(0, 0, 1, 1))
    obj.data.uv_layers["Paint"].active_render, obj.data.uv_layers.active_index = True, 0
    before = s.remember_look()
    assert "first UV map" in write("model.fbx")["Sign"]
    assert write("model.obj", "model.blend") == {}
    reopened("model.obj")
    s.assert_same_look(before)


def test_a_material_that_ends_in_a_lost_group_is_written_with_its_image():
    shader = s.Shader("Gate")
    color = shader.texture(s.solid(RED))
    tree = bpy.data.node_groups.new("Combiner", "ShaderNodeTree")
    tree.interface.new_socket("Color", socket_type="NodeSocketColor")
    tree.interface.new_socket("Shader", in_out="OUTPUT", socket_type="NodeSocketShader")
    bpy.data.libraries.write(library := str(Path("library.blend").resolve()), {tree}, fake_user=True)
    with bpy.data.libraries.load(library, link=True) as (_, linked):
        linked.node_groups = ["Combiner"]
    group = shader.builder.add("Group", node_tree=linked.node_groups[0])
    shader.builder.feed(group.inputs[0], color)
    s.quad(shader.surface(group.outputs[0]))
    Path(library).unlink()
    assert list(write("model.glb")) == ["Gate"]
    assert Glb().color("Gate")[:3] == [*RED]


def endless_copies(count, side):
    """Materials that cannot merge, and that the exporter would misread."""
    source = s.image(s.noise(side))
    for number in range(count):
        shader = s.Shader(f"Copy{number}")
        s.quad(shader.set(Base_Color=shader.node("Invert", {"Color": shader.texture(source)})), (0, 0, 999, 999))


@pytest.mark.parametrize(("count", "is_converted"), [(2, True), (4, False)])
def test_conversions_in_blender_keep_to_the_memory_rule(count, is_converted):
    endless_copies(count, 512)
    report = s.merge()
    assert {(one.is_converted, bool(one.differences)) for one in report.materials} == {(is_converted, not is_converted)}


def test_equal_conversions_share_their_images_in_a_written_file():
    endless_copies(4, 512)
    assert s.atlas_command("merge", s.save_blend(), "-o", "out.glb").returncode == 0
    document, _ = s.read_glb("out.glb")
    assert (len(document["materials"]), len(document["images"])) == (4, 1)
