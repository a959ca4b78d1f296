"""A merged glTF material gives each place the values that it had."""

from pathlib import Path

import numpy as np
import pytest
import support as s
from formats.gltf.building import Texture, bumps, khr, material, model, sheet, tangents, texture, transform, write
from formats.gltf.viewing import Model, assert_valid, merge, merged
from PIL import Image

from atlas_addon.core.errors import AtlasError
from atlas_addon.formats.png import write_png

pytestmark = pytest.mark.usefixtures("blank")


def see_through(seed, **rest):
    return material(pbr={"baseColorTexture": texture(seed, channels=4)}, **rest)


@pytest.mark.parametrize("mode", ["MASK", "BLEND"])
def test_unlit_materials_keep_their_colors_and_alpha(mode):
    pair = (see_through(seed, alphaMode=mode, extensions=khr(unlit={})) for seed in (1, 2))
    _, after, _ = merged(write(model(*pair)))
    assert after.json["materials"][0]["alphaMode"] == mode


def test_cutoffs_keep_their_edges_and_opaque_ignores_alpha():
    masks = (see_through(seed, alphaMode="MASK", alphaCutoff=cutoff) for seed, cutoff in enumerate((0.3, 0.7)))
    merged(write(model(*masks, see_through(3), see_through(4, alphaMode="BLEND"))), materials=2)


def test_every_core_map_and_factor_is_kept():
    packed = texture(5)
    full = material(
        pbr={"baseColorFactor": [0.9, 0.5, 0.2, 1], "metallicRoughnessTexture": packed, "metallicFactor": 0.7},
        occlusionTexture=packed | {"strength": 0.6},
        normalTexture=bumps(scale=1.7),
        emissiveTexture=texture(6),
        emissiveFactor=[1, 0.5, 0],
        extensions=khr(emissive_strength={"emissiveStrength": 3}),
    )
    merged(write(model(full, material(1, {"roughnessFactor": 0.3}), {"emissiveFactor": [0.1, 0.2, 0.3]})))
    assert_valid("out/merged.glb")


@pytest.mark.parametrize(
    ("extension", "materials"),
    [
        (khr(specular={"specularFactor": 0.8}), 1),
        (khr(specular={"specularColorFactor": [2, 0.5, 0.1], "specularTexture": texture(3, channels=4)}), 1),
        (khr(sheen={"sheenColorFactor": [1, 1, 0], "sheenRoughnessFactor": 0.5}), 1),
        (khr(clearcoat={"clearcoatFactor": 1, "clearcoatRoughnessFactor": 1, "clearcoatTexture": texture(3)}), 1),
        (khr(ior={"ior": 1.5}, transmission={"transmissionFactor": 0}), 1),
        (khr(ior={"ior": 2.4}), 2),
        (khr(anisotropy={"anisotropyStrength": 0.6, "anisotropyRotation": 1}), 2),
        (
            khr(
                transmission={"transmissionFactor": 0.9}, volume={"thicknessFactor": 2, "thicknessTexture": texture(3)}
            ),
            2,
        ),
        (khr(iridescence={"iridescenceFactor": 1, "iridescenceIor": 1.8}), 2),
        (khr(pbrSpecularGlossiness={"diffuseTexture": texture(3), "glossinessFactor": 0.4}), 2),
        (khr(unlit={}), 2),
    ],
)
def test_an_extension_stays_on_the_faces_that_had_it(extension, materials):
    sheets = [sheet(2.0 * number, TANGENT=tangents) for number in range(4)]
    own = (material(seed, extensions=extension) for seed in (0, 1))
    merged(write(model(*own, material(2), material(3), primitives=sheets)), materials=materials)


def test_a_material_that_merges_with_nothing_keeps_its_place_its_image_and_its_sampler():
    odd = material(pbr={"baseColorTexture": texture(9, sampler={"wrapS": 33648})}, extensions=khr(ior={"ior": 2}))
    before, after, _ = merged(write(model(material(), odd, material(1), material(2), material(3))), materials=2)
    assert after.resolved(after.primitives[1]) == before.resolved(before.primitives[1])
    assert (after.material_names, len(after.json["images"])) == (["B", "merged"], 2)


def test_a_lamp_does_not_share_a_map_with_a_faint_glow():
    lamp = material(emissiveFactor=[1, 1, 1], extensions=khr(emissive_strength={"emissiveStrength": 200}))
    merged(
        write(model(lamp, material(1, emissiveFactor=[0.1] * 3, emissiveTexture=texture(2)), material(3))), materials=2
    )


def test_transforms_wrapping_and_further_uv_sets_are_followed():
    def second(u, v):
        return np.c_[v, u] * 0.8

    moved = texture(1, sampler={"wrapS": 33648, "wrapT": 33071}, **transform(offset=[0.3, -0.2], scale=[2, 1.5]))
    turned = texture(2, **transform(rotation=0.4, offset=[0.1, 0.2], scale=[0.5, 0.7], texCoord=1))
    materials = [material(pbr={"baseColorTexture": moved}, occlusionTexture=texture(3, texCoord=1)) for _ in "ab"]
    sheets = [sheet(2.0 * number, TEXCOORD_1=second) for number in range(2)]
    merged(write(model(*materials, primitives=sheets)))
    merged(
        write(
            model(
                *(material(pbr={"baseColorTexture": own}) for own in (turned, texture(4, texCoord=1))),
                primitives=sheets,
            )
        ),
        "turned.glb",
    )


def test_a_uv_set_that_no_material_reads_is_not_touched():
    sheets = [sheet(2.0 * number, TEXCOORD_1=lambda u, v: np.c_[v, u]) for number in range(2)]
    before, after, _ = merged(write(model(material(), material(1), primitives=sheets)))
    for old, new in zip(before.primitives, after.primitives):
        assert (before.values(old["attributes"]["TEXCOORD_1"]) == after.values(new["attributes"]["TEXCOORD_1"])).all()


def test_vertex_alpha_counts_only_where_it_did():
    sheets = [sheet(2.0 * number, COLOR_0=lambda u, v: np.c_[u, v, u, v]) for number in range(4)] + [sheet(8.0)]
    blended = (material(seed, alphaMode="BLEND") for seed in (0, 1))
    source = write(model(*blended, material(2), material(3), see_through(4, alphaMode="MASK"), primitives=sheets))
    merged(source, materials=3)


def test_materials_with_other_extras_stay_apart():
    materials = (material(seed, extras={"footsteps": sound}) for seed, sound in enumerate(["wood", "wood", "metal"]))
    _, after, _ = merged(write(model(*materials)), materials=2)
    assert sorted(own["extras"]["footsteps"] for own in after.json["materials"]) == ["metal", "wood"]


def test_what_depends_on_derived_tangents_is_left_out():
    brushed = material(extensions=khr(anisotropy={"anisotropyStrength": 1}))
    flipped = material(1, normalTexture=bumps(**transform(scale=[1, -1])))
    merged(write(model(brushed, flipped, material(2), material(3))), materials=3, left_out="AB")


def test_nearest_filtering_is_kept():
    crisp = [
        material(pbr={"baseColorTexture": texture(i, sampler={"magFilter": 9728, "minFilter": 9728})}) for i in (0, 1)
    ]
    _, after, _ = merged(write(model(*crisp, material(2))), materials=2)
    assert after.json["samplers"] == [{"magFilter": 9728, "minFilter": 9728, "wrapS": 33071, "wrapT": 33071}]


def test_stand_in_images_need_no_map():
    flat, black = ({"index": Texture(s.solid(color))} for color in ((128, 128, 255), (0, 0, 0)))
    own = material(normalTexture=flat, emissiveTexture=black, emissiveFactor=[1, 1, 1])
    _, _, report = merged(write(model(own, material(1))))
    assert list(report.pages[0].files) == ["basecolor"]


@pytest.mark.parametrize("name", ["deep.png", "photo.jpg", "small.webp"])
def test_other_kinds_of_image_are_read(name):
    source = write(model(material(pbr={"baseColorTexture": texture(file=name)}), material(1)), "model.gltf")
    Image.fromarray(s.waves(32)).save(name)
    if name == "deep.png":
        write_png(Path(name), s.waves(32)[::-1].astype(np.uint16) * 257)
    merged(source, image_format="png")


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[:200])])
def test_a_material_with_an_unreadable_image_is_left_and_named(damage):
    source = write(model(material(pbr={"baseColorTexture": texture(file="my wood.png")}), {}, material(1)), "a.gltf")
    damage(Path("my wood.png"))
    report = merge([source], ["out/a.glb"])
    assert [(entry.name, '"my wood.png"' in entry.reason) for entry in report.left_out] == [("A", True)]
    assert Model("out/a.glb").material_names == ["A", "a"]
    with pytest.raises(AtlasError, match="Strict is on"):
        merge([source], ["b.glb"], strict=True)


def test_settings_of_single_materials_apply():
    settings = {"A": {"include": False}, "B": {"scale": 2}, "Nil": {"scale": 2}}
    source = write(model(material(), material(1), material(2)))
    report = merge([source], ["b.glb"], materials=settings)
    assert [(own.status, own.scale) for own in report.materials] == [("EXCLUDED", 1), ("MERGED", 2), ("MERGED", 1)]
    assert '"Nil"' in report.notes[0]


def test_single_material_makes_one_of_anything_and_says_what_that_cost():
    odd = [
        see_through(1, alphaMode="BLEND", doubleSided=True),
        material(2, extensions=khr(unlit={})),
        material(3, extensions=khr(ior={"ior": 2}, anisotropy={"anisotropyStrength": 1})),
        material(pbr={"baseColorTexture": texture(file="gone.png")}),
    ]
    source = write(model(material(), *odd))
    Path("gone.png").unlink()
    report = merge([source], ["one.glb"], single_material=True)
    assert Model("one.glb").material_names == ["one"]
    assert all(own.notes for own in report.materials)
    assert_valid("one.glb")
