"""All that is not a merged primitive or its material stays as it was."""

import json
from pathlib import Path

import numpy as np
import pytest
import support as s
from formats.gltf.building import khr, material, model, sheet, tangents, texture, write
from formats.gltf.viewing import Model, assert_same_surfaces, assert_valid, merge, merged

from atlas_addon.core.errors import AtlasError
from atlas_addon.jobs import gltf
from atlas_addon.jobs.model_files import analyze_files
from atlas_addon.jobs.progress import run

pytestmark = pytest.mark.usefixtures("blank")


def random_document(random):
    """Materials A to D merge. The others are used by nothing, by a line, or by an unknown extension."""

    def maybe(**values):
        return {key: value for key, value in values.items() if random.random() < 0.6}

    joints = int(random.integers(4, 9))
    skinning = {
        "JOINTS_0": lambda u, v: np.tile(np.arange(4, dtype=np.uint16), (len(u), 1)),
        "WEIGHTS_0": lambda u, v: np.c_[u, 1 - u, v, 1 - v] / 4 + 0.125,
    }
    sheets = [
        sheet(2.0 * i, (0, 0, *random.uniform(0.5, 3, 2)), **skinning, **maybe(TANGENT=tangents, _HEAT=np.hypot))
        | maybe(extras={"lod": i % 2})
        for i in range(4)
    ]
    for own in sheets:
        own["targets"] = [{"POSITION": random.random((9, 3))}]
    document = model(*map(material, random.integers(99, size=7)), primitives=sheets, is_one_mesh=random.random() < 0.5)
    nodes, first = document["nodes"], len(document["nodes"])
    for node, mesh in zip(nodes, document["meshes"]):
        node |= {"skin": 0} | maybe(
            extras={"loot": [1, 2]}, extensions={"OMI_physics_body": {"collider": {"shape": 0}}}
        )
        mesh |= maybe(weights=[0.25], extras={"targetNames": ["笑"]})
    nodes += [{"name": f"Joint {i}", "translation": random.random(3).tolist()} for i in range(joints)]
    for child in range(first + 1, first + joints):
        nodes[random.integers(first, child)].setdefault("children", []).append(child)
    document["meshes"].append(
        {"primitives": [{"attributes": {"POSITION": np.eye(3), "TEXCOORD_0": np.eye(3, 2)}, "mode": 3, "material": 5}]}
    )
    nodes += [{"mesh": first}, {"camera": 0, "extensions": {"KHR_lights_punctual": {"light": 0}}}]
    clips = []
    for rate in random.choice([24, 30, 60], 2):
        mode, times = str(random.choice(["LINEAR", "STEP", "CUBICSPLINE"])), np.arange(random.integers(2, 40)) / rate
        sampler = {"input": times, "output": random.random((len(times) * (1 + 2 * (mode == "CUBICSPLINE")), 3))}
        target = {"node": first + int(random.integers(joints)), "path": str(random.choice(["scale", "translation"]))}
        clips.append({"samplers": [sampler | {"interpolation": mode}], "channels": [{"sampler": 0, "target": target}]})
    unknown = maybe(
        accessor=random.random((5, 2)), texture=texture(7)["index"], material=6, level=int(random.integers(30))
    )
    document["asset"] |= maybe(copyright="© Someone", extras={"id": 5})
    return document | {
        "scenes": [{"nodes": [*range(first + 1), len(nodes) - 2]}, {"name": "Other", "nodes": [len(nodes) - 1]}],
        "skins": [
            {
                "joints": list(range(first, first + joints)),
                "inverseBindMatrices": np.tile(np.eye(4).ravel(), (joints, 1)),
            }
        ],
        "animations": clips,
        "cameras": [{"type": "perspective", "perspective": {"yfov": 0.7, "znear": 0.1}}],
        "extensions": {"KHR_lights_punctual": {"lights": [{"type": "point"}]}, "ACME_things": unknown},
        "extras": {"author's note": "kept"},
    }


def all_but_materials(own):
    stored = ("materials", "textures", "images", "samplers", "accessors", "bufferViews", "buffers")
    found = {key: value for key, value in own.json.items() if key not in stored}
    found["meshes"] = [
        mesh
        | {"primitives": {(p.get("mode"), str(p.get("extras")), *sorted(p["attributes"])) for p in mesh["primitives"]}}
        for mesh in found["meshes"]
    ]
    return own.resolved(found), own.resolved([one for one in own.json["materials"] if one.get("name", "A") in "EFG"])


def test_random_rigs_clips_and_extensions_are_unchanged():
    outputs = []
    for seed in range(12):
        random = np.random.default_rng(seed)
        suffixes = random.choice(["glb", "gltf"], 2)
        source = write(random_document(random), f"{seed}/model.{suffixes[0]}")
        outputs.append(f"{seed}/out/model.{suffixes[1]}")
        before, after, _ = merged(source, outputs[-1], materials=2, tiling=["AUTO", "CUT"][seed % 2])
        assert all_but_materials(after) == all_but_materials(before), seed
    assert_valid(*outputs)


def test_nothing_unused_is_left_in_the_file():
    _, after, _ = merged(write(model(material(), material(1), is_one_mesh=True)))
    counts = [len(after.json[kind]) for kind in ("materials", "textures", "images", "accessors", "bufferViews")]
    assert counts == [1, 1, 1, 4, 5]
    assert len(after.buffers[0]) < sum(view["byteLength"] + 8 for view in after.json["bufferViews"])


def test_an_unknown_extension_still_finds_what_it_points_at():
    shared = texture(4)
    document = model(material(), material(1, {"baseColorTexture": shared}), material(2), material(3))
    things = {"glow": {"texture": shared["index"]}, "swap": {"material": 2}, "path": {"accessor": np.eye(3)}}
    before, after, _ = merged(write(document | {"extensions": {"ACME_things": things}}), materials=2, left_out="C")
    assert after.json["extensions"] == before.json["extensions"]
    assert after.resolved(after.json["extensions"]) == before.resolved(before.json["extensions"])
    assert after.image(0) != before.image(0)
    assert_valid("out/merged.glb")


def test_a_number_whose_key_says_nothing_may_be_any_index():
    document = model(*map(material, range(4)), is_one_mesh=True) | {"extensions": {"ACME_things": {"favorite": 1}}}
    before, after, _ = merged(write(document))
    for kind in ("texture", "material", "accessor"):
        assert after.resolved({kind: 1}) == before.resolved({kind: 1})
    assert (after.image(1), after.view(1), len(after.json["images"])) == (before.image(1), before.view(1), 2)


def test_unknown_extensions_of_materials_and_primitives():
    same = {"ACME_surface": {"sound": "wood", "friction": 0.5}}
    mapped = material(2, extensions={"ACME_fur": {"length": texture(7)}})
    outlined = sheet(6.0) | {"extensions": {"ACME_outline": {"indices": np.uint16([0, 1])}}}
    materials = material(extensions=same), material(1, extensions=same), mapped, material(3)
    source = write(model(*materials, primitives=[sheet(), sheet(2.0), sheet(4.0), outlined]))
    before, after, _ = merged(source, materials=3, left_out=["C", "Node 3"])
    assert after.resolved(after.primitives[2:]) == before.resolved(before.primitives[2:])
    assert after.json["materials"][after.primitives[0]["material"]]["extensions"] == same


def test_pointers_variants_and_instances_follow_the_new_indices():
    document = model(*map(material, range(5)), primitives=[sheet(2.0 * number) for number in range(4)])
    pointer = {"KHR_animation_pointer": {"pointer": "/materials/2/pbrMetallicRoughness/roughnessFactor"}}
    channel = {"sampler": 0, "target": {"path": "pointer", "extensions": pointer}}
    document["animations"] = [
        {"samplers": [{"input": np.arange(2.0), "output": np.arange(2.0)}], "channels": [channel]}
    ]
    document["extensions"] = khr(variants={"variants": [{"name": "Red"}]})
    document["meshes"][3]["primitives"][0]["extensions"] = khr(
        variants={"mappings": [{"material": 4, "variants": [0]}]}
    )
    document["nodes"][0]["extensions"] = {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": np.eye(3)}}}
    before, after, _ = merged(write(document), materials=3, left_out=["C", "Node 3"])
    assert after.material_names == ["C", "D", "E", "merged"]
    assert after.json["nodes"] == before.json["nodes"]
    assert "/materials/0/pbrMetallicRoughness/roughnessFactor" in json.dumps(after.json["animations"])
    for own in (lambda one: one.primitives[2:], lambda one: one.json["nodes"]):
        assert after.resolved(own(after)) == before.resolved(own(before))
    assert_valid("out/merged.glb")


def test_vrm_1_keeps_its_toon_values_expressions_and_thumbnail():
    matcap = texture(8)

    def toon(seed, **values):
        own = {"specVersion": "1.0", "matcapTexture": matcap, "shadeMultiplyTexture": texture(seed + 10), **values}
        return material(seed, extensions=khr(unlit={}) | {"VRMC_materials_mtoon": own})

    document = model(
        toon(0, shadeColorFactor=[0.5, 0.2, 0.2], shadingShiftFactor=-0.3, outlineWidthFactor=0.9),
        toon(1, shadingShiftTexture=texture(5, scale=0.5), outlineWidthFactor=0.2),
        toon(2),
        toon(3, shadingToonyFactor=0.1),
        toon(4, uvAnimationScrollXSpeedFactor=1),
    )
    expressions = {"preset": {"angry": {"materialColorBinds": [{"material": 2, "type": "color"}]}}}
    document["extensions"] = {"VRMC_vrm": {"meta": {"thumbnailImage": 3}, "expressions": expressions}}
    before, after, report = merged(write(document, "avatar.vrm"), "out/avatar.vrm", materials=4, left_out="CE")
    old, new = (own.json["extensions"]["VRMC_vrm"] for own in (before, after))
    assert after.resolved(new["expressions"]) == before.resolved(old["expressions"])
    assert after.image(new["meta"]["thumbnailImage"]) == before.image(3)
    caps = [own.resolved(own.json["materials"][-1]["extensions"]["VRMC_materials_mtoon"]) for own in (before, after)]
    assert caps[0]["matcapTexture"] == caps[1]["matcapTexture"]
    assert "read as the glTF that it is" in report.notes[0]


def test_vrm_0_gets_shader_settings_for_the_merged_material():
    document = model(*(material(seed, extensions=khr(unlit={})) for seed in range(4)))
    listed = [
        {
            "name": own["name"],
            "shader": "VRM/MToon",
            "floatProperties": {"_ShadeToony": 0.2 if own["name"] == "D" else 0.9},
            "vectorProperties": {"_Color": [1, 1, 1, 1], "_ShadeColor": [0.5, 0.3 * i, 0.8, 1]},
            "textureProperties": dict.fromkeys(
                ("_MainTex", "_ShadeTexture"), own["pbrMetallicRoughness"]["baseColorTexture"]["index"]
            ),
        }
        for i, own in enumerate(document["materials"])
    ]
    blush = {"blendShapeGroups": [{"materialValues": [{"materialName": "B", "propertyName": "_Color"}]}]}
    vrm = {"meta": {"texture": texture(9)["index"]}, "materialProperties": listed, "blendShapeMaster": blush}
    source = write(document | {"extensions": {"VRM": vrm}}, "avatar.vrm")
    before, after, report = merged(source, "out/avatar.vrm", materials=3, left_out="B")
    old, new = (own.resolved(own.json["extensions"]["VRM"]["meta"]) for own in (before, after))
    assert (new, list(report.pages[0].files)) == (old, ["basecolor", "vrm_shade"])


def test_a_vrm_is_written_only_from_gltf():
    s.quad(s.plain())
    s.save_blend()
    with pytest.raises(AtlasError, match="can only be written from"):
        merge([Path("model.blend").resolve()], ["avatar.vrm"])


def test_glb_to_gltf_and_back_keeps_the_images_that_were_not_merged():
    odd = material(pbr={"baseColorTexture": texture(7, file="maps/木 100%.png")}, doubleSided=True)
    inside = material(8, extras={"kind": "other"})
    source = write(model(odd, inside, material(), material(1)), "my #1.gltf")
    before, *_ = merged(source, "a/my #2.gltf", materials=3)
    Path("a").rename("moved")
    merged(Path("moved/my #2.gltf").resolve(), "b/one.glb", materials=3)
    assert [path.name for path in Path("b").glob("[!.]*")] == ["one.glb"]
    _, after, _ = merged(Path("b/one.glb").resolve(), "c/two.gltf", materials=3)
    assert after.resolved(after.json["materials"][:2]) == before.resolved(before.json["materials"][:2])
    assert_valid("moved/my #2.gltf", "b/one.glb", "c/two.gltf")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_is_read(encoding):
    source = write(model(material(name="髪"), material(1)), "model.gltf")
    source.write_text(
        json.dumps(json.loads(source.read_bytes()), indent=2, ensure_ascii=False), encoding, newline="\r\n"
    )
    assert merged(source)[2].materials[0].name == "髪"


def test_a_kit_of_glb_files_stores_its_atlas_once():
    sources = [write(model(material(seed), material(seed + 5)), f"kit/{seed}.glb") for seed in range(3)]
    outputs = [Path("town", source.name).resolve() for source in sources]
    merge(sources, outputs)
    for source, output in zip(sources, outputs):
        assert [image["uri"] for image in Model(output).json["images"]] == ["textures/town_basecolor.png"]
        assert_same_surfaces(Model(source), Model(output))
    assert_valid(*outputs)


def test_several_files_become_one_with_their_rigs_clips_and_credits():
    documents = [random_document(np.random.default_rng(seed)) for seed in (1, 2)]
    for number, document in enumerate(documents):
        del document["extensions"]["ACME_things"]
        document["asset"]["copyright"] = f"Maker {number}"
        document["materials"][4] = material(pbr={"baseColorTexture": texture(number, file="wood.png")})
    sources = [write(document, f"{number}/model.gltf") for number, document in enumerate(documents)]
    merge(sources, ["all.glb"])
    (first, second), whole = map(Model, sources), Model("all.glb")
    offset, clips = len(first.json["nodes"]), second.resolved(second.json["animations"])
    for clip in clips:
        clip["channels"][0]["target"]["node"] += offset
    assert whole.resolved(whole.json["animations"]) == first.resolved(first.json["animations"]) + clips
    assert whole.json["skins"][1]["joints"] == [joint + offset for joint in second.json["skins"][0]["joints"]]
    assert whole.json["nodes"][-1] == {"camera": 1, "extensions": {"KHR_lights_punctual": {"light": 1}}}
    assert whole.json["scenes"][0]["nodes"][-1] == second.json["scenes"][0]["nodes"][-1] + offset
    assert whole.resolved(whole.json["materials"][3]) == second.resolved(second.json["materials"][4])
    assert (whole.json["asset"]["copyright"], whole.material_names[6:]) == ("Maker 0; Maker 1", ["all"])
    assert_same_surfaces(first, whole)
    assert_valid("all.glb")


def test_files_that_cannot_become_one_document_go_through_blender_unless_strict():
    odd = model(material()) | {"extensions": {"ACME_things": {"node": 0}}}
    sources = [write(odd, "a.glb"), write(model(material(1)), "b.glb")]
    with pytest.raises(AtlasError, match=r'cannot hold the ACME_things of "a\.glb"'):
        merge(sources, ["all.glb"], strict=True)
    assert "went through Blender" in merge(sources, ["all.glb"]).notes[-1]
    assert len(Model("all.glb").json["meshes"]) == 2


def test_a_kit_that_blender_exports_stores_its_atlas_once_too():
    s.quad(s.textured()), s.quad(s.plain())
    sources = [Path(name).resolve() for name in ("a.blend", "b.blend")]
    for source in sources:
        s.save_blend(source.name)
    outputs = [Path("town", f"{source.stem}.glb").resolve() for source in sources]
    merge(sources, outputs)
    for output in outputs:
        assert [image["uri"] for image in Model(output).json["images"]] == ["textures/town_basecolor.png"]
    assert [path.name for path in Path("town/textures").iterdir()] == ["town_basecolor.png"]
    assert_valid(*outputs)


@pytest.mark.parametrize(
    ("settings", "files"),
    [
        ({"directory": "maps"}, ["maps/merged_basecolor.png", "maps/merged_orm.png"]),
        ({"target": "UNITY"}, ["out/textures/merged_metallic_smoothness.png"]),
        ({"target": "SEPARATE"}, ["out/textures/merged_roughness.png"]),
        ({"region_format": frozenset({"GODOT"})}, ["out/textures/merged_basecolor.png"]),
    ],
)
def test_settings_that_ask_for_files_get_them(settings, files):
    source = write(model(material(pbr={"roughnessFactor": 0.2}), material(1)))
    for output in ("out/merged.glb", "other/model.gltf"):
        merged(source, output, **settings)
    assert all(Path(file).is_file() for file in files)


def test_a_dry_run_reports_what_the_merge_does():
    source = write(model(material(), material(1), material(2, doubleSided=True), is_one_mesh=True))
    files, planned = s.files_below(), run(analyze_files([source], [], s.settings()))
    assert s.files_below() == files
    report = merged(source, materials=2)[2]
    assert (planned.before, planned.after, planned.materials) == (report.before, report.after, report.materials)
    assert (report.before.draw_calls, report.after.draw_calls, report.before.images) == (3, 2, 3)


def changed(path, value):
    def edit(document, _):
        *steps, last = (int(step) if step.isdigit() else step for step in path.split("."))
        for step in steps:
            document = document[step]
        document[last] = value

    return edit


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (changed("asset.version", "1.0"), "not version 2"),
        (changed("nodes.0.mesh", 7), r"meshes\[7\], which does not exist"),
        (changed("nodes.0.children", [0]), "its own ancestor"),
        (changed("accessors.0.count", 10**12), "the limit is"),
        (changed("accessors.0.count", 10), "accessor 0 reaches past"),
        (changed("accessors.0.count", 8), "differ in length"),
        (changed("bufferViews.0.byteLength", 10**7), "a buffer view reaches past"),
        (changed("meshes.0.primitives.0", {}), "'attributes', is missing"),
        (changed("meshes.0.primitives.0.attributes.POSITION", 2), "POSITION is a VEC2"),
        (changed("materials.0.emissiveFactor", "bright"), "cannot be read as glTF"),
        (changed("extensionsRequired", ["KHR_texture_basisu"]), "compressed with KHR_texture_basisu"),
        (changed("bufferViews.0.extensions", {"ACME_squeeze": {"buffer": 0}}), "compressed with ACME_squeeze"),
    ],
)
def test_a_broken_file_is_named_with_its_fault(edit, words):
    source = write(model(material()), edit=edit)
    with pytest.raises(AtlasError, match=f"model.glb.*{words}"):
        merged(source)
    assert not Path("out").exists()


def test_meshopt_is_read_from_its_fallback_or_refused(monkeypatch):
    monkeypatch.setattr(gltf, "meshopt_library", lambda: None)
    name = "EXT_meshopt_compression"
    compress = changed("bufferViews.0.extensions", {name: {"buffer": 0, "byteLength": 4}})
    document = model(material(), material(1))
    _, after, report = merged(write(document | {"extensionsUsed": [name]}, edit=compress))
    assert (name in json.dumps(after.json), "without its meshopt" in report.notes[0]) == (False, True)
    with pytest.raises(AtlasError, match=f"compressed with {name}, which this Blender cannot read"):
        merged(write(document | {"extensionsRequired": [name]}, edit=compress))


def test_a_file_that_is_cut_short_or_lacks_its_buffer():
    source = write(model(material()))
    source.write_bytes(source.read_bytes()[:-100])
    with pytest.raises(AtlasError, match="cut short"):
        merged(source)
    source = write(model(material()), "model.gltf")
    Path("model data.bin").unlink()
    with pytest.raises(AtlasError, match=r'needs the file "model data\.bin"'):
        merged(source)
