"""Vertices keep all their data through splits and cuts, however it is stored."""

from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s
from formats.gltf.building import Stored, material, model, sheet, tangents, write
from formats.gltf.viewing import Model, assert_same_surfaces, assert_valid, merge, merged

from atlas_addon.core.errors import AtlasError
from atlas_addon.jobs import gltf
from atlas_addon.jobs.model_files import analyze_files
from atlas_addon.jobs.progress import run
from atlas_addon.scene.files.codecs import draco_library
from atlas_addon.scene.files.models import open_model

pytestmark = pytest.mark.usefixtures("blank")
TILED = (-0.3, -0.2, 3.4, 2.1)


def rich_sheet(x, uvs):
    """Eight weights over joints that differ from vertex to vertex, a dense and a sparse morph target, and more."""

    def joints(first):
        return lambda u, v: ((np.arange(4) + first + (u * 2)[:, None]) % 8).astype(np.uint8)

    def weights(u, v):
        return np.c_[v, 1 - v, u, 1 - u] / 4

    primitive = sheet(
        x,
        uvs,
        TANGENT=tangents,
        COLOR_0=lambda u, v: Stored((np.c_[u, v, u] * 254).astype(np.uint8), is_normalized=True),
        _WIND=lambda u, v: u * v,
        _PART=lambda u, v: np.full((len(u), 4), 7, np.uint8),
        JOINTS_0=joints(0),
        JOINTS_1=joints(4),
        WEIGHTS_0=weights,
        WEIGHTS_1=weights,
    )
    points = primitive["attributes"]["POSITION"]
    lift = Stored(np.outer(np.arange(len(points)) == 4, [0, 0, 1.0]), is_sparse=True)
    return primitive | {"targets": [{"POSITION": points**2}, {"POSITION": lift}]}


def rigged(document):
    count = len(document["nodes"])
    for node in document["nodes"]:
        node["skin"] = 0
    document["nodes"] += [{"name": f"Joint {i}"} | ({"children": [count + i + 1]} if i < 7 else {}) for i in range(8)]
    document["scenes"][0]["nodes"].append(count)
    matrices = np.tile(np.eye(4).ravel(), (8, 1))
    return document | {"skins": [{"joints": list(range(count, count + 8)), "inverseBindMatrices": matrices}]}


@pytest.mark.parametrize("uvs", [(0, 0, 1, 1), TILED])
def test_every_attribute_and_morph_target_is_carried(uvs):
    sheets = [rich_sheet(0.0, uvs), rich_sheet(2.0, (0, 0, 1, 1))]
    source = write(rigged(model(material(), material(1), primitives=sheets, is_one_mesh=True)))
    before, after, report = merged(source, tiling="CUT")
    (primitive,) = after.primitives
    assert primitive["attributes"].keys() == before.primitives[0]["attributes"].keys()
    assert (len(after.triangles(primitive)) > 16, report.after.triangles) == (
        uvs == TILED,
        len(after.triangles(primitive)),
    )
    assert "sparse" in after.json["accessors"][primitive["targets"][1]["POSITION"]]
    assert_valid("out/merged.glb")


def test_a_cut_opens_no_crack_at_a_neighbor_with_its_own_vertices():
    source = write(model(material(), material(1), primitives=[sheet(0.0, TILED), sheet(1.0)], is_one_mesh=True))
    _, after, _ = merged(source, tiling="CUT")
    ((_, _, corners),) = after.placed()
    left, right = (corners[(corners[..., 0].mean(axis=1) - 1) * side > 0].reshape(-1, 3) for side in (-1, 1))
    assert {*left[left[:, 0] == 1, 1]} == {*right[right[:, 0] == 1, 1]} > {0, 0.5, 1}


def test_faces_on_several_pages_become_several_primitives():
    source = write(model(*map(material, range(3)), is_one_mesh=True))
    _, after, report = merged(source, materials=3, max_size="64")
    assert len(after.primitives) == report.after.draw_calls == 3


def test_a_primitive_that_only_gets_new_uvs_keeps_its_other_accessors():
    before, after, _ = merged(
        write(model(material(), material(1), primitives=[rich_sheet(x, (0, 0, 1, 1)) for x in (0, 2)]))
    )
    old, new = (own.resolved(own.primitives[0]) for own in (before, after))
    for primitive in (old, new):
        del primitive["material"], primitive["attributes"]["TEXCOORD_0"]
    assert new == old


def test_quantized_plain_and_unindexed_primitives_become_one():
    small = sheet(
        POSITION=lambda u, v: Stored((np.c_[u, v, 0 * u] * 32767).astype(np.int16), is_normalized=True),
        NORMAL=lambda u, v: Stored(np.tile(np.int8([0, 0, 127]), (len(u), 1)), is_normalized=True),
        TEXCOORD_0=lambda u, v: Stored((np.c_[u, v] * 65535).astype(np.uint16), is_normalized=True),
    )
    loose = sheet(2.0, COLOR_0=lambda u, v: np.c_[u, v, u])
    loose = {"attributes": {name: values[loose["indices"]] for name, values in loose["attributes"].items()}}
    document = model(
        material(), material(1), {}, primitives=[small, loose, sheet(4.0, TEXCOORD_0=None)], is_one_mesh=True
    )
    _, after, _ = merged(write(document | {"extensionsRequired": ["KHR_mesh_quantization"]}))
    assert len(after.primitives) == 1
    assert_valid("out/merged.glb")


def test_one_interleaved_view_loses_the_data_that_nothing_reads():
    def interleave(document, data):
        start = len(data)
        for primitive in (own for mesh in document["meshes"] for own in mesh["primitives"]):
            accessors = [document["accessors"][index] for index in primitive["attributes"].values()]
            views = [document["bufferViews"][accessor["bufferView"]] for accessor in accessors]
            columns = [
                np.frombuffer(bytes(data[v["byteOffset"] :][: v["byteLength"]]), "f4").reshape(9, -1) for v in views
            ]
            for accessor, offset in zip(accessors, (0, 12, 24)):
                accessor |= {"bufferView": len(document["bufferViews"]), "byteOffset": len(data) - start + offset}
            data += np.hstack(columns).tobytes()
        document["bufferViews"].append(
            {"buffer": 0, "byteOffset": start, "byteLength": len(data) - start, "byteStride": 32}
        )

    two_sided = material(9, doubleSided=True)
    document = model(material(), two_sided, material(1), two_sided | {"extras": 1}, is_one_mesh=True)
    _, after, _ = merged(write(document, edit=interleave), materials=3)
    kept = after.json["accessors"][after.primitives[1]["attributes"]["POSITION"]]
    assert len(after.view(kept["bufferView"])) == 2 * 9 * 32
    assert_valid("out/merged.glb")


@pytest.mark.parametrize(("uvs", "modes"), [((0, 0, 1, 1), [5, 6, 3, 0]), (TILED, [4, 3, 0])])
def test_strips_and_fans_merge_and_lines_and_points_stay(uvs, modes):
    orders = {5: [0, 1, 2, 3], 6: [0, 1, 3, 2], 3: [0, 1, 3], 0: [0, 3]}
    primitives = [
        sheet(2.0 * mode, uvs, cells=1) | {"mode": mode, "indices": np.uint8(order), "material": mode % 2}
        for mode, order in orders.items()
    ]
    before, after, _ = merged(
        write(model(material(), material(1), primitives=primitives, is_one_mesh=True)), materials=3, tiling="CUT"
    )
    assert [primitive.get("mode", 4) for primitive in after.primitives] == modes
    assert after.resolved(after.primitives[-2:]) == before.resolved(before.primitives[-2:])


def test_a_primitive_whose_uvs_are_morphed_stays():
    scrolling = sheet() | {"targets": [{"POSITION": np.ones((9, 3)), "TEXCOORD_0": np.ones((9, 2))}]}
    source = write(model(*map(material, range(3)), primitives=[scrolling, sheet(2.0), sheet(4.0)]))
    merged(source, materials=2, left_out=["Node 0"])


def test_faces_with_bad_uvs_keep_their_material():
    broken = sheet()
    broken["attributes"]["TEXCOORD_0"][0] = 20_000
    _, after, _ = merged(
        write(model(material(), material(1), primitives=[broken, sheet(2.0)])), materials=2, left_out="A"
    )
    assert sorted(len(after.triangles(primitive)) for primitive in after.primitives) == [2, 6, 8]


def test_meshes_that_shared_their_vertices_do_not_get_a_copy_each():
    first, second = sheet(cells=30), sheet(2.0, cells=30)
    document = model(material(), material(1), primitives=[first, second], is_one_mesh=True)
    document["meshes"] *= 8
    document["nodes"] = [{"mesh": number, "translation": [0, 2 * number, 0]} for number in range(8)]
    document["scenes"][0]["nodes"] = list(range(8))
    merge([source := write(document)], ["merged.glb"])
    assert len(Model("merged.glb").primitives) == 8
    assert Path("merged.glb").stat().st_size < 1.2 * source.stat().st_size
    assert_valid("merged.glb")


def draco_model():
    if not draco_library():
        pytest.skip("This build of Blender has no Draco library")
    s.grid([s.textured("A"), s.textured("B", s.waves(32, seed=1))], (0, 0, 2.5, 1))
    s.quad(s.textured("C", s.waves(32, seed=2))).shape_key_add()
    for point in bpy.data.objects["C"].shape_key_add().data:
        point.co.z += point.co.y
    s.export_gltf("model.glb", export_draco_mesh_compression_enable=True)
    return Path("model.glb").resolve()


def test_draco_in_gives_draco_out():
    source = draco_model()
    merge([source], ["merged.glb"], tiling="CUT")
    after = Model("merged.glb")
    assert [list(own["extensions"]) for own in after.primitives] == [["KHR_draco_mesh_compression"]] * 2
    assert (after.json["extensionsRequired"], len(after.json["materials"])) == (["KHR_draco_mesh_compression"], 1)
    open_model(source)
    look = s.remember_look()
    open_model(after.path)
    s.assert_same_look(look)
    rest, lifted = bpy.data.objects["C"].data.shape_keys.key_blocks
    assert [b.co.z - a.co.z for a, b in zip(rest.data, lifted.data)] == pytest.approx(
        [a.co.y for a in rest.data], abs=1e-3
    )
    assert_valid("merged.glb")


def test_draco_tangents_are_compressed_too():
    if not draco_library():
        pytest.skip("This build of Blender has no Draco library")
    s.grid([s.textured("A", s.waves(8)), s.textured("B", s.waves(8, seed=1))], cuts=60)
    s.export_gltf("model.glb", export_draco_mesh_compression_enable=True, export_tangents=True)
    merge([Path("model.glb").resolve()], ["merged.glb"])
    vertices = 61 * 61
    assert Path("merged.glb").stat().st_size < 16 * vertices  # What exact tangents alone would take.


def test_draco_is_refused_where_blender_has_no_library(monkeypatch):
    def compress(document, _):
        primitive = document["meshes"][0]["primitives"][0]
        view = document["accessors"][primitive["attributes"]["POSITION"]].pop("bufferView")
        primitive["extensions"] = {"KHR_draco_mesh_compression": {"bufferView": view, "attributes": {"POSITION": 0}}}

    source = write(model(material()), edit=compress)
    if draco_library():
        with pytest.raises(AtlasError, match="a Draco mesh is damaged"):
            merged(source)
    monkeypatch.setattr(gltf, "draco_library", lambda: None)
    with pytest.raises(AtlasError, match="compressed with KHR_draco_mesh_compression, which this Blender cannot read"):
        merged(source)


def placed_at(x, y, stretch=1.0):
    return np.array([[0, -1, 0, x], [stretch, 0, 0, y], [0.5, 0, 1, 0], [0, 0, 0, 1]]).T.ravel().tolist()


def test_join_changes_only_the_joined_nodes():
    document = model(*map(material, range(5)), primitives=[sheet() for _ in range(5)])
    for number, node in enumerate(document["nodes"]):
        node["matrix"] = placed_at(2 * number, number, 1 + number)
    document["nodes"][1]["name"], document["nodes"][3]["extras"] = "Wall-col", {"loot": 1}
    document["nodes"].append({"mesh": 0, "matrix": placed_at(-4, 0)})
    document["scenes"][0]["nodes"].append(5)
    source = write(document)
    before, after, report = merged(source, join=True)
    assert ["mesh" in node for node in after.json["nodes"]] == [True, True, False, True, False, False]
    assert [node | {"mesh": 0} for node in after.json["nodes"]] == [node | {"mesh": 0} for node in before.json["nodes"]]
    assert (len(after.json["meshes"]), report.before.draw_calls, report.after.draw_calls) == (3, 6, 3)
    assert run(analyze_files([source], [], s.settings(join=True))).after == report.after


def test_skinned_meshes_join_the_one_with_morph_targets():
    sheets = [rich_sheet(x, (0, 0, 1, 1)) for x in (0.0, 2.0, 4.0)]
    del sheets[0]["targets"], sheets[2]["targets"]
    document = rigged(model(material(), material(1), material(2), primitives=sheets))
    before, after, _ = merged(write(document), join=True)
    assert [node.get("mesh") for node in after.json["nodes"][:3]] == [None, 0, None]
    assert len(after.primitives) == 1
    assert_same_surfaces(after, before)
    assert_valid("out/merged.glb")


@pytest.mark.parametrize(("count", "cells", "materials"), [(4, 70, 4), (3, 70, 1), (4, 40, 1)])
def test_materials_on_one_large_set_of_vertices_do_not_each_get_uvs(count, cells, materials):
    def share(document, _):
        for mesh in document["meshes"][1:]:
            mesh["primitives"][0] |= {
                name: document["meshes"][0]["primitives"][0][name] for name in ("attributes", "indices")
            }

    source = write(
        model(*map(material, range(count)), primitives=[sheet(cells=cells) for _ in range(count)]), edit=share
    )
    assert merge([source], [Path("out/merged.glb").resolve()]).after.materials == materials
