"""The command line, and what other programs make of its output."""

import base64
import json
import shutil
from pathlib import Path

import bpy
import numpy as np
import pytest
from array_support import build_sets, dds_levels, indices, manifest
from support import (
    Shader,
    assert_same_look,
    atlas_command,
    files_below,
    needs,
    node_script,
    noise,
    plain,
    quads,
    remember_look,
    save_blend,
    save_pixels,
    solid,
    textured,
    uvs_of,
)

from atlas_addon import cli
from atlas_addon.core.images.color import srgb_to_linear
from atlas_addon.scene.files.models import open_model

pytestmark = pytest.mark.usefixtures("blank")
CORNERS = np.array([[(230, 40, 40), (40, 200, 40)], [(40, 40, 230), (220, 220, 40)]], np.uint8)


def command(*arguments):
    done = atlas_command("array", *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def level():
    """Four quads in a unit square. The first repeats a texture of four colors twice each way."""
    tilted = Shader("Tilted")
    materials = [
        textured("Tiles", CORNERS.repeat(16, 0).repeat(16, 1)),
        plain("Paint", (0.8, 0.1, 0.5)),
        plain("Lamp", (0, 0, 0), Emission_Color=(0, 0.2, 1, 1), Emission_Strength=1.0),
        tilted.set(Base_Color=(0.5, 0.5, 0.5, 1), Normal=tilted.normal_map(solid((191, 191, 218)))),
    ]
    quads(materials, [(5, -3, 7, -1), *[(0, 0, 1, 1)] * 3])
    return save_blend()


def export_level(suffix):
    """In this process: after any glTF export, the bpy 4.2 wheel crashes at exit, which would hide the exit code."""
    assert cli.main(["array", str(level()), "-o", "out/kit", "--to", suffix]) == 0


@pytest.mark.parametrize("size", [(16, 8), (12, 5)])
def test_ktx_parse_reads_every_layer_and_level(size):
    sources = [noise(*size, seed=seed) for seed in range(3)]
    build_sets({f"s{n}_{kind}.png": pixels for n, pixels in enumerate(sources) for kind in ("color", "normal")})
    for name, vk_format, transfer in (("basecolor", 43, 2), ("normal", 37, 1)):
        read, expected = node_script("read_ktx2.mjs", f"out/kit_{name}.ktx2"), dds_levels(f"out/kit_{name}.dds")
        header = [read[key] for key in ("vkFormat", "pixelWidth", "pixelHeight", "pixelDepth", "layerCount")]
        assert header == [vk_format, *size, 0, 4]
        assert read["descriptor"]["transferFunction"] == transfer
        assert [sample["bitOffset"] for sample in read["descriptor"]["samples"]] == [0, 8, 16, 24]
        assert read["keyValue"]["KTXorientation"] == "rd"
        assert len(read["levels"]) == size[0].bit_length()
        for number, texels in enumerate(read["levels"]):
            assert base64.b64decode(texels) == b"".join(layer[number].tobytes() for layer in expected)
        top = np.frombuffer(base64.b64decode(read["levels"][0]), np.uint8).reshape(4, size[1], size[0], 4)
        assert np.array_equal(top[1:, ::-1, :, :3], sources)


def test_three_js_draws_each_face_from_its_own_slice():
    browser = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    needs(browser, "Chromium")
    export_level("glb")
    assert node_script("validate_gltf.mjs", "out/kit.glb")["numErrors"] == 0
    tilted = indices()["Tilted"]
    shots = [
        {},
        {"showSliceId": True},
        {"blend": 1, "blendSlice": indices()["Paint"]},
        *({"sun": sun} for sun in ((1, 1, 1.4), (-1, 1, 1.4), (1, -1, 1.4), (-1, -1, 1.4))),
        {"sun": (-1, -1, 1.4), "blend": 0.5, "blendSlice": 0},
    ]
    job = {"model": "kit.glb", "manifest": "kit.json", "side": 64, "span": 1, "shots": shots}
    drawn = node_script("draw_array.mjs", browser, Path("out").resolve(), json.dumps(job))
    assert drawn["errors"] == []
    lit, ids, blended, *suns, half = np.array(drawn["pictures"]).reshape(-1, 64, 64, 4)[..., :3]

    light, reflected = srgb_to_linear(lit / 255), 0.045  # Every surface mirrors a little of the ambient light.
    assert np.abs(light[4:32:8, 4:32:8] - srgb_to_linear(np.tile(CORNERS, (2, 2, 1)) / 255)).max() < reflected
    assert light[16, 48] == pytest.approx((0.8, 0.1, 0.5), abs=reflected)
    assert light[48, 16] == pytest.approx((0, 0.2, 1), abs=reflected)
    assert np.abs(blended - lit[16, 48]).max() <= 2
    assert len(np.unique(ids.reshape(-1, 3), axis=0)) == 4
    assert np.abs(ids[48, 48] - (tilted + 1) * np.array([0.618, 0.414, 0.732]) % 1 * 255).max() <= 1
    facing, left, below, away = (sun[48, 48, 0] for sun in suns)
    assert facing > left + 30 and abs(left - below) <= 3 and left > away + 30
    assert half[48, 48, 0] > away + 30


@pytest.mark.parametrize("suffix", ["glb", "fbx"])
def test_the_index_survives_export(suffix):
    export_level(suffix)
    open_model(Path(f"out/kit.{suffix}").resolve())
    (obj,) = bpy.context.scene.objects
    assert len(obj.material_slots) == 1
    index = uvs_of(obj, manifest()["slice_uv_set"])[:, 0]
    by_place = {}
    for face in obj.data.polygons:
        x, y, _ = obj.matrix_world @ face.center
        by_place.setdefault((y > 0.5, x > 0.5), set()).update(index[list(face.loop_indices)].tolist())
    expected = [{indices()[name]} for name in ("Tiles", "Paint", "Lamp", "Tilted")]
    assert [by_place[place] for place in sorted(by_place)] == expected


def test_the_command_writes_a_model_that_looks_the_same_wherever_its_folder_goes():
    model, before = level(), remember_look()
    assert "Materials 4 to 1" in command(model, "-o", "out/kit")
    command(model, "-o", "out/kit")
    open_model(Path("out").rename("moved").resolve() / "kit.blend")
    assert_same_look(before)


def test_the_command_takes_a_folder_of_sets():
    save_pixels("sets/mørk sten_albedo.png", solid((1, 2, 3)))
    command("sets", "-o", "out/kit", "--formats", "dds", "--size", "4")
    assert indices() == {"mørk sten": 1}
    assert {path.suffix for path in Path("out").glob("kit_basecolor*")} == {".dds"}


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        (["missing.glb", "-o", "out/kit"], 1, "does not exist"),
        (["model.blend", "-o", "model", "--overwrite"], 1, "never replaced"),
        (["empty", "-o", "out/kit"], 1, "holds no image"),
        (["model.blend", "-o", "out/kit.glb"], 2, "without an extension"),
        (["model.blend", "-o", "out/kit", "--size", "big"], 2, "must look like"),
        (["model.blend", "-o", "out/kit", "--size", "8", "--other-sizes", "split"], 2, "Choose one"),
    ],
)
def test_the_command_fails_in_one_sentence(arguments, code, message):
    level(), Path("empty").mkdir()
    files = files_below()
    done = atlas_command("array", *arguments)
    assert (done.returncode, len(done.stderr.splitlines())) == (code, 1)
    assert message in done.stderr
    assert files_below() == files
