"""Where reading a glTF file takes two values for the same, and where it stops."""

from pathlib import Path

import numpy as np
import plain_support as p
import pytest
from formats.gltf.building import model, sheet, write

from atlas_addon.core.shading.terms import is_constant
from atlas_addon.formats.gltf.accessors import Column, check_accessors
from atlas_addon.formats.gltf.document import Document, InvalidGltfError
from atlas_addon.formats.gltf.read.files import read_document
from atlas_addon.formats.gltf.read.materials import MaterialSplitter, Usage
from atlas_addon.formats.gltf.read.textures import Pictures, Textures
from atlas_addon.formats.gltf.slots import BASE_COLOR
from atlas_addon.formats.gltf.vrm0 import as_extension
from atlas_addon.formats.gltf.write.joins import plan_node_joins
from atlas_addon.formats.gltf.write.shapes import Shape

TEXTURED = {"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}


def textures_of(pixels):
    document = Document(Path("a.gltf"), {"textures": [{"source": 0}], "images": [{"uri": "data:,pixels"}]})
    return document, Textures(document, Pictures(lambda *_: p.picture(pixels)))


def split_of(material, side=4, byte=255):
    document, textures = textures_of(np.full((side, side, 3), byte, np.uint8))
    return MaterialSplitter(document, material, textures, Usage(False, False)).split()


@pytest.mark.parametrize(("side", "byte", "is_dropped"), [(16, 255, True), (20, 255, False), (16, 254, False)])
def test_a_tiny_white_image_is_no_texture(side, byte, is_dropped):
    assert is_constant(split_of(TEXTURED, side, byte).inputs[BASE_COLOR]) == is_dropped


@pytest.mark.parametrize("middle", [127, 128])
def test_a_tiny_flat_normal_map_is_no_texture_whichever_way_it_was_rounded(middle):
    assert not split_of({"normalTexture": {"index": 0}}, byte=(middle, middle, 255)).textured_inputs()


@pytest.mark.parametrize(("radians", "is_quarter_turn"), [(1.5707963, True), (1.570795, False)])
def test_a_rounded_quarter_turn_moves_whole_texels(radians, is_quarter_turn):
    info = {"index": 0, "extensions": {"KHR_texture_transform": {"rotation": radians}}}
    assert (textures_of(p.noise(4))[1].sampler(info, is_srgb=True).matrix[0] == 0) == is_quarter_turn


@pytest.mark.parametrize(("gray", "is_shared"), [(0.2141, True), (0.22, False)])
def test_a_vrm_color_that_was_written_twice_counts_as_one(gray, is_shared):
    properties, base_color = (
        {"shader": "VRM/MToon", "vectorProperties": {"_Color": [0.5, 0.5, 0.5, 1]}},
        [gray] * 3 + [1],
    )
    assert (as_extension(properties, base_color)["_Color"] == base_color) == is_shared


def test_an_accessor_may_not_claim_more_values_than_the_largest_mesh_has():
    check_accessors(Document(Path("a.gltf"), {"accessors": [{"count": 100_000_000}]}))
    with pytest.raises(InvalidGltfError, match="the limit"):
        check_accessors(Document(Path("a.gltf"), {"accessors": [{"count": 200_000_000}]}))


@pytest.mark.parametrize(("lean", "expected"), [(1e-5, (0, 0, 1)), (1e-3, (1, 0, 0))])
def test_a_new_vertex_between_opposite_normals_takes_the_nearest(lean, expected):
    normals = Column(np.array([(lean, 0, 1), (lean, 0, -1)], np.float32), "VEC3")
    shape = Shape({"NORMAL": normals}, [], np.zeros((0, 3), int), {}, is_draco=False)
    blended = shape.with_blends(np.array([[0, 1, 1]]), np.array([[0.5, 0.5, 0]]))
    assert blended.attributes["NORMAL"].values[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize(("depth", "is_joined"), [(1.5e-12, True), (0.7e-12, False)])
def test_a_node_that_is_scaled_flat_is_not_joined(depth, is_joined, tmp_path):
    two = model({}, primitives=[sheet(x) | {"material": 0} for x in (0, 2)])
    two["nodes"][0]["scale"] = [1, 1, depth]
    assert bool(plan_node_joins(read_document(write(two, tmp_path / "a.glb")), {0, 1}).groups) == is_joined
