"""Whole plans on plain data, with no Blender."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from atlas_addon.core.atlas import packing
from atlas_addon.core.atlas.pieces import page_texels
from atlas_addon.core.atlas.plan import plan_atlas
from atlas_addon.core.images.pictures import Picture
from atlas_addon.core.materials.preparing import Request
from atlas_addon.core.paint.page import paint_blits
from atlas_addon.core.passes import until_accepted
from atlas_addon.core.settings import MergeSettings
from atlas_addon.core.shading.graph import Graph, Link, Node
from atlas_addon.core.snapshot import Material, Mesh, SceneSnapshot
from atlas_addon.core.target import Target
from atlas_addon.jobs.progress import run

SETTINGS = {"use_backface_culling": False, "use_backface_culling_shadow": False, "surface_render_method": "DITHERED"}
PAD_MODES = {"REPEAT": "wrap", "MIRROR": "symmetric", "EXTEND": "edge"}


def material(pixels, extension):
    picture = Picture("source", *pixels.shape[1::-1], lambda: pixels, is_srgb=True)
    image = SimpleNamespace(is_tiled=False, has_plain_color_space=True, picture=lambda *_: picture)
    props = {"image": image, "projection": "FLAT", "extension": extension, "interpolation": "Closest"}
    texture = Node("TexImage", props, {"Vector": Link(Node("TexCoord", {}, {}), "UV", "VECTOR")})
    shader = Node("BsdfDiffuse", {}, {"Color": Link(texture, "Color", "RGBA")})
    output = Node("OutputMaterial", {}, {"Surface": Link(shader, "BSDF", "SHADER")})
    return Material("Material", None, Graph(output, SETTINGS), None, None, list)


def loose_triangles(uvs, slot):
    count = len(uvs)
    geometry = SimpleNamespace(
        uvs=lambda _: uvs,
        corner_verts=lambda: np.arange(count),
        positions=lambda: np.zeros((count, 3)),
        diagonals=lambda: np.zeros((1, 2, 3)),
        triangles=lambda: np.arange(count).reshape(-1, 3),
    )
    return Mesh("Mesh", None, geometry, np.arange(0, count + 1, 3), None, [slot], "UVMap", frozenset({"UVMap"}))


def plan_of(meshes, settings):
    return run(until_accepted(partial(plan_atlas, Request(SceneSnapshot("Model", meshes), settings, Target()))))


def middles(values, starts):
    return np.add.reduceat(values.astype(float), starts[:-1]) / np.diff(starts)[:, None]


@pytest.mark.parametrize("seed", range(40))
def test_uvs_stay_inside_the_page_and_sample_the_texel_that_they_did(seed):
    random, sources = np.random.default_rng(seed), {}
    for _ in range(random.integers(1, 6)):
        pixels = random.integers(0, 256, (*random.integers(3, 300, 2), 3), np.uint8)
        extension, count = random.choice(list(PAD_MODES)), random.integers(1, 30)
        centers = random.uniform(0, 1, (count, 1, 2)) + random.integers(-2, 3, (count, 1, 2)) * (seed % 2)
        uvs = centers + random.uniform(-1, 1, (count, 3, 2)) * random.choice([0.02, 0.2, 1.3])
        sources[loose_triangles(uvs.reshape(-1, 2).astype(np.float32), material(pixels, extension))] = pixels, extension
    shape, padding = random.choice(["POWER_OF_TWO", "TIGHT", "AUTO"]), int(random.choice([-1, 0, 5]))
    settings = MergeSettings(
        page_shape=shape,
        padding=padding,
        max_size="1024",
        atlas_per="COLLECTION",
        packer="NEST" if seed % 4 < 2 else "AUTO",
    )
    plan = plan_of(list(sources), settings)
    assert (plan.left_out, len(plan.edits)) == ([], len(sources))

    canvases = {}
    for page in plan.pages:
        image, cover = page.images["basecolor"], np.zeros((page.height, page.width), int)
        canvases[page] = np.empty((page.height, page.width, 3), np.uint8)
        list(paint_blits(page.blits(image), image.encoding, 1, canvases[page]))
        for x, y, width, height in (part for region in page.regions for part in region.placement.parts):
            assert x % 4 == y % 4 == 0
            cover[y : y + height, x : x + width] += 1
        assert (cover.max(), cover.sum()) == (1, sum(region.placement.area for region in page.regions))
    for edit in plan.edits:
        (pixels, extension), old, new = sources[edit.mesh], edit.mesh.geometry.uvs(""), edit.uvs[""]
        assert 0 <= new.min() <= new.max() <= 1
        starts, size = edit.cut.starts if edit.cut else edit.mesh.starts, np.array(pixels.shape[1::-1])
        points = middles(edit.cut.blend(old) if edit.cut else old, starts) * size
        tiled = np.pad(pixels, [(4 * size[1],) * 2, (4 * size[0],) * 2, (0, 0)], PAD_MODES[extension])
        for point, uv, slot in zip(points, middles(new, starts), edit.face_slots):
            if np.abs(point - point.round()).min() > 0.05:
                canvas, (x, y) = canvases[edit.slots[slot].pages[0]], np.floor(point).astype(int) + 4 * size
                assert np.array_equal(canvas[int(uv[1] * len(canvas)), int(uv[0] * canvas.shape[1])], tiled[y, x])


@pytest.mark.parametrize("seed", range(20))
def test_all_within_the_padding_of_a_nested_face_is_what_the_sampler_saw(seed):
    random, sources, padding = np.random.default_rng(seed), {}, [1, 2, 5, 8][seed % 4]
    for _ in range(random.integers(2, 6)):
        pixels = random.integers(0, 256, (*random.integers(100, 400, 2), 3), np.uint8)
        count, extension = random.integers(1, 30), random.choice(list(PAD_MODES))
        uvs = random.uniform(0, 1, (count, 1, 2)) + random.uniform(-1, 1, (count, 3, 2)) * random.choice([0.03, 0.2])
        mesh = loose_triangles(uvs.clip(0, 1).reshape(-1, 2).astype(np.float32), material(pixels, extension))
        sources[mesh] = np.pad(pixels, [(16, 16), (16, 16), (0, 0)], PAD_MODES[extension])
    plan = plan_of(list(sources), MergeSettings(packer="NEST", padding=padding, max_size=["512", ""][seed % 2]))
    canvases = {page: np.empty((page.height, page.width, 3), np.uint8) for page in plan.pages}
    for page, canvas in canvases.items():
        list(paint_blits(page.blits(image := page.images["basecolor"]), image.encoding, 1, canvas))
    assert any(region.placement.outline for page in plan.pages for region in page.regions)
    weights = random.dirichlet([0.3] * 3, 40)
    around = np.stack(np.mgrid[-padding : padding + 1, -padding : padding + 1], -1).reshape(-1, 2)
    for edit in plan.edits:
        source, old = sources[edit.mesh], edit.mesh.geometry.uvs("").reshape(-1, 3, 2)
        for before, after, slot in zip(old, edit.uvs[""].reshape(-1, 3, 2), edit.face_slots):
            canvas = canvases[edit.slots[slot].pages[0]]
            before, after = before * np.subtract(source.shape[1::-1], 32) + 16, after * canvas.shape[1::-1]
            shift = (after - before)[0].round().astype(int)
            assert np.abs(after - before - shift).max() < 0.01
            points = weights @ before
            points = points[np.abs(points - points.round()).min(axis=1) > 0.03]
            x, y = (points.astype(int)[:, None] + around).reshape(-1, 2).T
            assert np.array_equal(canvas[y + shift[1], x + shift[0]], source[y, x])


@pytest.mark.parametrize("seed", range(5))
def test_the_estimate_of_a_page_is_close(seed):
    random, settings = np.random.default_rng(seed), MergeSettings(page_shape="TIGHT")
    meshes = []
    for _ in range(6):
        uvs = random.uniform(0.1, 0.9, (20, 1, 2)) + random.uniform(-0.1, 0.1, (20, 3, 2))
        pixels = random.integers(0, 256, (512, 512, 3), np.uint8)
        meshes.append(loose_triangles(uvs.reshape(-1, 2).astype(np.float32), material(pixels, "REPEAT")))
    plan = plan_of(meshes, settings)
    estimate = sum(page_texels(source, settings) for source in plan.sources)
    assert estimate == pytest.approx(sum(page.width * page.height for page in plan.pages), rel=0.15)


@pytest.mark.parametrize(("hole", "has_pieces"), [(0.1, False), (0.25, True)])
def test_a_dense_mesh_that_fills_its_texture_is_not_traced(hole, has_pieces):
    random = np.random.default_rng(0)
    centers = random.uniform(0, 1, (20_000, 1, 2))
    centers = centers[np.abs(centers - 0.5).max(axis=(1, 2)) > hole / 2]
    uvs = (centers + random.uniform(-0.002, 0.002, (len(centers), 3, 2))).clip(0, 1).reshape(-1, 2).astype(np.float32)
    slots = (material(random.integers(0, 256, (256, 256, 3), np.uint8), "REPEAT") for _ in range(2))
    plan = plan_of([loose_triangles(uvs, slot) for slot in slots], MergeSettings(packer="NEST"))
    assert [source.pieces is not None for source in plan.sources] == [has_pieces] * 2


@pytest.mark.parametrize(("limit", "is_nested"), [(8, True), (7, False)])
def test_too_many_pieces_are_nested_only_when_asked(limit, is_nested, monkeypatch):
    monkeypatch.setattr(packing, "MOST_NESTED_PIECES", limit)
    random, halves = np.random.default_rng(0), np.float32([[(0, 0), (1, 0), (0, 1)], [(1, 1), (1, 0), (0, 1)]])
    slots = (material(random.integers(0, 256, (128, 128, 3), np.uint8), "REPEAT") for _ in range(8))
    meshes = [loose_triangles(halves[number % 2], slot) for number, slot in enumerate(slots)]
    assert plan_of(meshes, MergeSettings(page_shape="TIGHT")).pages[0].is_nested == is_nested
    assert plan_of(meshes, MergeSettings(packer="NEST")).pages[0].is_nested


@pytest.mark.parametrize(("side", "block"), [(1536, 4), (1600, 8)])
def test_a_large_page_is_nested_on_larger_blocks(side, block):
    random, half = np.random.default_rng(0), np.float32([(0, 0), (1, 0), (0, 1)])
    slots = (material(random.integers(0, 256, (side, side, 3), np.uint8), "REPEAT") for _ in range(3))
    (page,) = plan_of(
        [loose_triangles(half, slot) for slot in slots], MergeSettings(packer="NEST", atlas_per="COLLECTION")
    ).pages
    assert {region.placement.outline.block_px for region in page.regions} == {block}
