"""JPEG and WebP: which map gets which format, and that nothing of it shows."""

import io
from pathlib import Path

import bpy
import numpy as np
import pytest
import support as s
import work_support as w
import written_models
from formats.gltf.building import Texture, model, write
from formats.gltf.viewing import Model, assert_valid, merge
from PIL import Image

from atlas_addon.core.errors import AtlasError
from atlas_addon.scene.images import encoders

pytestmark = pytest.mark.usefixtures("blank")
WEBP = "EXT_texture_webp"


def photo(seed, side=64, alpha=None):
    grain = np.random.default_rng(seed).normal(0, 4, (side, side, 1))
    pixels = (s.waves(side, seed=seed) * 0.3 + 90 + grain).astype(np.uint8)
    return pixels if alpha is None else np.dstack([pixels, alpha])


def colored(seed, kind, side=64, alpha=None, **rest):
    texture = {"index": Texture(photo(seed, side, alpha), format=kind)}
    return {"pbrMetallicRoughness": {"baseColorTexture": texture}, **rest}


def merged_gltf(*materials, output="merged.glb", **settings):
    """One material, so that all share their maps."""
    document = model(*materials)
    merge([write(document)], [output], single_material=True, **settings)
    return Model(output)


def formats_in(written):
    found = [Image.open(io.BytesIO(written.image(number))).format for number in range(len(written.json["images"]))]
    assert [image["mimeType"] for image in written.json["images"]] == [f"image/{kind.lower()}" for kind in found]
    return found


def scene_of(kind, count=2):
    for number in range(count):
        path = s.save_pixels(f"sources/photo{number}.{kind}", photo(number), quality=92)
        s.quad(s.textured(f"Photo{number}", bpy.data.images.load(str(path))))
    return list(bpy.context.scene.objects)


def atlas_files():
    return sorted(path.name for path in Path("atlas").glob("[!.]*"))


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP"])
def test_in_gltf_a_map_keeps_the_format_of_its_sources(kind):
    after = merged_gltf(colored(0, kind), colored(1, kind))
    assert formats_in(after) == [kind]
    declared = [WEBP] if kind == "WEBP" else None
    assert after.json.get("extensionsUsed") == after.json.get("extensionsRequired") == declared
    assert after.path.stat().st_size < 1.5 * Path("model.glb").stat().st_size
    assert_valid(after.path)


@pytest.mark.parametrize(("jpeg_side", "expected"), [(32, "PNG"), (64, "JPEG")])
def test_mixed_sources_go_lossy_once_png_would_double_the_download(jpeg_side, expected):
    assert formats_in(merged_gltf(colored(0, "PNG", 128), colored(1, "JPEG", jpeg_side))) == [expected]


def test_flat_art_from_jpeg_is_a_png_since_that_is_smaller():
    flat = [{"index": Texture(s.solid((40 * n, 90, 200), 64), format="JPEG")} for n in range(2)]
    assert formats_in(merged_gltf(*({"pbrMetallicRoughness": {"baseColorTexture": own}} for own in flat))) == ["PNG"]


def test_no_piece_of_a_kit_comes_to_need_webp():
    sources = [write(model(colored(n, kind)), f"{kind}.glb") for n, kind in enumerate(("WEBP", "JPEG"))]
    merge(sources, ["out/a.glb", "out/b.glb"])
    for piece in map(Model, ("out/a.glb", "out/b.glb")):
        assert (formats_in(piece), piece.json.get("extensionsUsed")) == (["JPEG"], None)


def test_asking_for_webp_declares_it_and_asking_for_png_drops_it():
    after = merged_gltf(colored(0, "PNG"), colored(1, "PNG"), output="a.gltf", image_format="webp")
    assert (after.json["extensionsRequired"], after.json["images"][0]["uri"]) == ([WEBP], "textures/a_basecolor.webp")
    assert_valid(after.path)
    after = merged_gltf(colored(0, "WEBP"), colored(1, "WEBP"), image_format="png")
    assert formats_in(after) == ["PNG"]
    assert not {"extensionsUsed", "extensionsRequired"} & after.json.keys()


def test_the_same_input_gives_the_same_bytes():
    materials = colored(0, "WEBP", 512), colored(1, "WEBP", 512)
    first, second = (merged_gltf(*materials, output=f"{folder}/merged.glb") for folder in "ab")
    assert first.path.read_bytes() == second.path.read_bytes()


@pytest.mark.parametrize(("source", "setting", "expected"), [("jpg", "auto", "JPEG"), ("png", "webp", "WEBP")])
def test_an_exported_scene_holds_the_atlas_as_it_was_encoded(source, setting, expected):
    scene_of(source)
    written_models.write("model.gltf", image_format=setting)
    after = Model("out/model.gltf")
    assert formats_in(after) == [expected]
    assert len(list(Path("out/textures").iterdir())) == 1
    assert (WEBP in after.json.get("extensionsRequired", [])) == (expected == "WEBP")


def test_in_blender_jpeg_sources_give_png():
    scene_of("jpg")
    assert "For a small download, set the image format" in s.merge(name="set").text()
    assert atlas_files() == ["set_basecolor.png"]
    assert "download" not in s.analyze(image_format="jpeg").text()


@pytest.mark.parametrize("has_openimageio", [True, False])
@pytest.mark.parametrize(("setting", "suffix"), [("JPEG", "jpg"), ("WEBP", "webp")])
def test_a_lossy_atlas_looks_the_same_and_keeps_its_name(setting, suffix, has_openimageio, monkeypatch):
    if not has_openimageio:
        monkeypatch.setattr(encoders, "openimageio", lambda: None)
    scene_of("png")
    s.save_blend()
    s.merge_alike(image_format=setting)
    s.reopen()
    w.repaint("Photo0")
    bpy.ops.atlas.merge(scope="SCENE", directory="//atlas", image_format=setting)
    assert atlas_files() == [f"model_basecolor.{suffix}"]
    assert Image.open(f"atlas/model_basecolor.{suffix}").format == setting


def test_a_jpeg_that_another_blend_shows_is_not_replaced():
    scene_of("png")
    s.save_blend()
    s.merge(image_format="jpeg")
    bpy.ops.wm.save_as_mainfile(filepath=str(Path("copy.blend").resolve()), copy=True)
    w.repaint("Photo0")
    s.merge(image_format="jpeg")
    assert atlas_files() == ["model_2_basecolor.jpg", "model_basecolor.jpg"]


@pytest.mark.parametrize("setting", ["jpeg", "webp"])
def test_plain_values_and_pixel_art_keep_their_colors(setting):
    colors = np.random.default_rng(0).integers(12, 256, (12, 3))
    cubes = [s.cube(s.plain(f"Plain{n}", ((color / 255 + 0.055) / 1.055) ** 2.4)) for n, color in enumerate(colors)]
    art = s.quad(s.textured("Art", pixels := s.noise(16, channels=1).repeat(3, 2), interpolation="Closest"))
    s.merge(image_format=setting)
    assert np.abs([s.texel(cube, "basecolor")[:3] for cube in cubes] - colors).max() <= 3
    assert np.abs(s.texels_under(art, "basecolor")[..., :3].astype(int) - pixels).max() <= 3


@pytest.mark.parametrize("setting", ["jpeg", "webp"])
def test_fine_bumps_are_not_smeared(setting):
    y, x = np.indices((64, 64))
    normals = np.dstack([88 + x % 2 * 80, 88 + y % 2 * 80, 0 * x + 242]).astype(np.uint8)
    shader = s.Shader("Knurled")
    knurled = s.quad(shader.set(Normal=shader.normal_map(normals)))
    s.quad(s.plain())
    report = s.merge(image_format=setting, single_material=True)
    error = np.abs(s.texels_under(knurled, "normal")[..., :3].astype(int) - normals).mean()
    can_keep_chroma = setting == "webp" or bool(encoders.openimageio())
    assert error < 8
    assert ("The normal map is a PNG" in report.text()) != can_keep_chroma


def test_a_jpeg_that_shows_even_at_its_best_is_reported(monkeypatch):
    monkeypatch.setattr(encoders, "openimageio", lambda: None)
    for seed in range(2):
        s.quad(s.textured(f"Confetti{seed}", s.noise(64, seed=seed)))
    assert "JPEG changes the basecolor map visibly" in s.merge(image_format="jpeg").text()


def leaf(name, seed):
    shader = s.Shader(name)
    color = shader.texture(photo(seed, alpha=(s.disc(64) > 180) * np.uint8(255)))
    return s.quad(shader.set(Base_Color=color, Alpha=shader.math("ROUND", s.alpha_of(color))))


def test_webp_keeps_a_cut_out_and_the_color_under_it():
    first, _ = leaf("First", 0), leaf("Second", 1)
    s.merge_alike(image_format="webp", name="set")
    assert atlas_files() == ["set_basecolor.webp"]
    texels = s.texels_under(first, "basecolor").astype(int)
    assert np.array_equal(texels[..., 3:] > 127, s.disc(64) > 180)
    assert np.abs(texels[..., :3] - photo(0)).mean() < 3


def test_a_map_that_jpeg_cannot_hold_is_a_png_and_the_report_says_so():
    leaf("First", 0), leaf("Second", 1)
    assert "The basecolor map is a PNG, since JPEG has no alpha" in s.analyze(image_format="jpeg").notes
    assert "The basecolor map is a PNG, since JPEG has no alpha" in s.merge(image_format="jpeg", name="set").notes
    assert atlas_files() == ["set_basecolor.png"]


def test_a_blended_webp_gets_no_haze():
    after = merged_gltf(*(colored(n, "WEBP", alpha=s.disc(64), alphaMode="BLEND") for n in range(2)))
    assert formats_in(after) == ["WEBP"]
    alpha = np.array(Image.open(io.BytesIO(after.image(0))))[..., 3]
    assert np.count_nonzero(alpha) < 2 * 1.15 * np.count_nonzero(s.disc(64))


@pytest.mark.parametrize("is_packed", [False, True])
def test_rebuild_keeps_the_format(is_packed):
    first, _ = scene_of("png")
    s.merge(image_format="jpeg", **{"directory": ""} if is_packed else {})
    files = atlas_files()
    s.save_pixels(w.source_of("Photo0"), photo(7))
    w.rebuild()
    image = s.maps_of(s.material_of(first))["basecolor"]
    assert np.abs(s.texels_under(first, "basecolor")[..., :3].astype(int) - photo(7)).mean() < 4
    assert (image.file_format, atlas_files()) == ("JPEG", files)


@pytest.mark.parametrize("setting", ["jpeg", "webp"])
def test_regions_that_rebuild_keeps_do_not_decay(setting):
    _, second = scene_of("png")
    s.merge(image_format=setting)
    kept = s.texels_under(second, "basecolor").astype(int)
    w.make_permanent(second)
    for seed in range(5):
        s.save_pixels(w.source_of("Photo0"), photo(seed + 7))
        w.rebuild()
    can_keep_chroma = setting == "webp" or encoders.openimageio()
    assert np.abs(s.texels_under(second, "basecolor") - kept).mean() < (0.5 if can_keep_chroma else 1.5)


def test_rebuild_tells_encoding_from_a_change_in_shared_texels():
    first = s.quad(s.textured("First", photo(0)))
    twin = s.quad(s.textured("Twin", s.nodes_of(s.material_of(first), "TexImage")[0].image))
    s.quad(s.textured("Other", photo(1)))
    s.merge(image_format="jpeg")
    w.make_permanent(twin)
    w.rebuild()
    s.save_pixels(w.source_of("First"), photo(0) + 12)
    with pytest.raises(AtlasError, match="whose texels it shared"):
        w.rebuild()


def test_fbx_region_files_and_unity_settings_name_the_jpeg():
    scene_of("png")
    written_models.write("model.fbx", image_format="jpeg", target="unity", region_format=["libgdx"])
    (material,) = written_models.fbx_materials().values()
    assert Image.open(file := material["DiffuseColor file"]).format == "JPEG"
    assert Path(f"{file}.meta").is_file()
    assert file.name == "model_basecolor.jpg"
    assert file.name in next(file.parent.glob("*.atlas")).read_text()
