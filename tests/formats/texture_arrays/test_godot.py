"""What Godot is given for an array. The files are read back as text: no Godot 4 runs here."""

import configparser
import json
import re
from pathlib import Path

import numpy as np
import pytest
import support as s
from array_support import array_settings, build, build_sets, manifest

from atlas_addon.core.errors import AtlasError
from atlas_addon.jobs.array import array_from_sets
from atlas_addon.jobs.progress import run

pytestmark = pytest.mark.usefixtures("blank")


def assigned(material):
    """Each property's file."""
    text = Path(material).read_text(encoding="utf-8")
    references = re.findall(r'(?m)^\[ext_resource type="\w+" path=("(?:[^"\\]|\\.)*") id="(\w+)"\]$', text)
    files = {key: Path(material).parent / json.loads(path) for path, key in references}
    return {name: files[key] for name, key in re.findall(r'(?m)^(\S+) = ExtResource\("(\w+)"\)$', text)}


def compression(map_name):
    sidecar = configparser.ConfigParser()
    sidecar.read(f"out/kit_{map_name}.png.import")
    return [sidecar["params"][f"compress/{key}"] for key in ("mode", "high_quality", "channel_pack")]


def test_each_kind_of_surface_has_a_material_with_all_its_arrays():
    lamp, leaf, glass = s.Shader("Lamp", use_backface_culling=True), s.Shader("Leaf"), s.Shader("Glass")
    s.quad(lamp.set(Emission_Color=lamp.texture(s.waves(16)), Emission_Strength=5.0))
    s.quad(leaf.set(Alpha=leaf.math("ROUND", leaf.data(s.disc(16)))))
    s.quad(glass.set(Alpha=0.5))
    build()
    materials = {path.stem: assigned(path) for path in Path("out").glob("*.tres")}
    shaders = {name: files.pop("shader").read_text() for name, files in materials.items()}
    marks = ("cull_disabled", "ALPHA =", "ALPHA_SCISSOR")
    assert {name: [mark in text for mark in marks] for name, text in shaders.items()} == {
        "kit_opaque": [False, False, False],
        "kit_cutout_two_sided": [True, True, True],
        "kit_blend_two_sided": [True, True, False],
    }
    maps = manifest()["contracts"][0]["maps"]
    for name, files in materials.items():
        samplers = dict(re.findall(r"uniform sampler2DArray (\w+)_array : (.*);", shaders[name]))
        assert files == {f"shader_parameter/{own}_array": Path("out", maps[own]["files"]["grid"]) for own in samplers}
        assert {own: "source_color" in hints for own, hints in samplers.items()} == {
            own: entry["color_space"] == "srgb" for own, entry in maps.items()
        }
    assert "texture(emission_array, at) * vec4(5.000000, 5.000000, 5.000000, 1.000000)" in shaders["kit_opaque"]


def test_each_map_is_compressed_as_its_kind():
    build_sets({"a.png": s.waves(16), "a_normal.png": s.bumps(16), "a_rough.png": s.disc(16)})
    assert [compression(name) for name in ("basecolor", "normal", "orm")] == [
        ["2", "true", "0"],
        ["2", "false", "2"],
        ["2", "true", "1"],
    ]
    assert "default_slice = 1;" in Path("out/kit_opaque.gdshader").read_text()


def test_pixel_art_stays_lossless_and_crisp():
    for _ in range(2):
        s.quad(s.textured(interpolation="Closest"))
    build()
    assert compression("basecolor")[0] == "0"
    assert "basecolor_array : source_color, filter_nearest" in Path("out/kit_opaque_two_sided.gdshader").read_text()


@pytest.mark.parametrize(("layers", "attribute"), [(1, "CUSTOM0.x"), (3, "CUSTOM0.z"), (4, "CUSTOM1.x")])
def test_the_shader_finds_the_slice_index_in_any_uv_set(layers, attribute):
    mesh = s.quads([s.textured(), s.textured()], [(0, 0, 1, 1)] * 2).data
    for number in range(1, layers):
        s.set_uvs(mesh, f"Other {number}", np.zeros((8, 2)))
    build()
    assert f"round({attribute})" in Path("out/kit_opaque_two_sided.gdshader").read_text()


@pytest.mark.parametrize(
    ("wrap", "marks"), [("REPEAT", "repeat_enable"), ("EXTEND", "clamp("), ("MIRROR", "clamp( mod(")]
)
def test_the_shader_wraps_as_the_array_does(wrap, marks):
    build_sets({"a.png": s.waves(16)}, wrap=wrap)
    text = Path("out/kit_opaque.gdshader").read_text()
    assert [mark for mark in ("repeat_enable", "clamp(", "mod(") if mark in text] == marks.split()


def test_names_stay_text():
    s.save_pixels("sets/石; ALPHA = 0.png", s.waves(16))
    run(array_from_sets(Path("sets").resolve(), Path("out/石 ]; [x'é").resolve(), array_settings()))
    files = assigned("out/石 ]; [x'é_opaque.tres")
    assert [path.is_file() for path in files.values()] == [True] * 4
    assert (
        "石" in Path("out/石 ]; [x'é_opaque.tres").read_text(encoding="utf-8"),
        files["shader"].read_bytes().isascii(),
    ) == (True, True)


def test_a_material_that_godot_saved_stays_until_it_lacks_a_map():
    build_sets({"a.png": s.waves(16)})
    material = Path("out/kit_opaque.tres")
    saved = material.read_text().replace('path="', 'uid="uid://b1" path="res://out/') + "render_priority = 2\n"
    material.write_text(saved)
    for name in ("b.png", "c.png"):
        build_sets({name: s.waves(16, seed=1)})
    assert material.read_text() == saved
    with pytest.raises(AtlasError, match=r"kit_opaque\.tres.*exists already"):
        build_sets({"a_emission.png": s.waves(16)})
    assert material.read_text() == saved


def test_an_untouched_material_gains_a_new_map():
    build_sets({"a.png": s.waves(16)})
    build_sets({"b.png": s.waves(16, seed=1)})
    build_sets({"a_emission.png": s.waves(16)})
    assert assigned("out/kit_opaque.tres")["shader_parameter/emission_array"].is_file()
