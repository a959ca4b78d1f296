"""Painting has quick paths and works in strips. Each gives the texels that the plain way does."""

import numpy as np
import plain_support as p
import pytest

from atlas_addon.core import threads
from atlas_addon.core.images.pictures import Sampler
from atlas_addon.core.paint import page, resample, squeeze, texels
from atlas_addon.core.paint.light import Encoding
from atlas_addon.core.paint.sampling import Window, on_grid
from atlas_addon.core.paint.spans import Span
from atlas_addon.core.shading.terms import Texel


def resampled(pixels, step, encoding=None):
    span = Span(2, step, int((len(pixels) - 8) / step))
    return resample.resample(pixels, span, span, encoding or Encoding())


@pytest.mark.parametrize(("module", "step"), [(resample, 1.7), (squeeze, 1.03)])
def test_resampling_in_strips_leaves_no_seams(module, step, monkeypatch):
    whole = resampled(p.noise(96), step)
    monkeypatch.setattr(module, "_STRIP_TEXELS", 1)
    assert np.array_equal(resampled(p.noise(96), step), whole)


@pytest.mark.parametrize("factor", [1.0, 0.5])
def test_painting_in_strips_leaves_no_seams(factor, monkeypatch):
    sampler = Sampler(p.picture(p.noise(32)), "")
    terms, canvases = [Texel(sampler, channel) * factor for channel in range(3)], np.zeros((2, 50, 50, 3), np.uint8)
    for canvas in canvases:
        texels.paint_window(terms, (32, 32), Window(-9, -9, 50, 50), texels.load_pictures(terms), Encoding(), canvas)
        monkeypatch.setattr(texels, "_STRIP_TEXELS", 200)
    assert canvases.any() and np.array_equal(*canvases)


def test_batches_and_threads_do_not_change_a_page(monkeypatch):
    meshes = [p.quads(p.material(f"M{seed}", Color=p.texture(p.noise(16, seed=seed)))) for seed in range(20)]
    (atlas,) = p.plan_of(*meshes).pages
    image, canvases = atlas.images["basecolor"], np.zeros((2, atlas.height, atlas.width, 3), np.uint8)
    for canvas in canvases:
        list(page.paint_blits(atlas.blits(image), image.encoding, 1, canvas))
        monkeypatch.setattr(page, "_BATCH_TEXELS_PER_WORKER", 1)
        monkeypatch.setattr(threads, "WORTH_A_THREAD_TEXELS", 1)
    assert canvases.any() and np.array_equal(*canvases)


@pytest.mark.parametrize(("shift_px", "is_copied"), [(0.007, True), (0.015, False)])
def test_texels_that_nearly_lie_on_the_grid_are_copied(shift_px, is_copied):
    pixels = p.noise(32).astype(np.float32)
    sampler = Sampler(p.picture(pixels), "", (1, 0, shift_px / 32, 0, 1, 0))
    assert np.array_equal(on_grid(sampler, pixels, (32, 32), Window(0, 0, 32, 32)), pixels) == is_copied


@pytest.mark.parametrize(("step", "is_averaged"), [(1.07, False), (1.15, True)])
def test_only_a_real_reduction_blurs_a_texel_that_lies_on_the_new_grid(step, is_averaged):
    pixels = np.zeros((9, 9, 1), np.uint8)
    pixels[4, 4] = 255
    span = Span(4.5 - step / 2, step, 1)
    assert (resample.resample(pixels, span, span, Encoding()).item() < 255) == is_averaged


@pytest.mark.parametrize(
    ("lines", "contrast", "overshoots"),
    [(2, 110, True), (2, 60, False), (1, 110, False)],
    ids=["fine", "faint", "rare"],
)
def test_a_squeeze_sharpens_only_detail_that_is_strong_and_common(lines, contrast, overshoots):
    pixels = np.full((560, 560, 1), 100, np.uint8)
    for column in (100, 200)[:lines]:
        pixels[:, column:] = 200 + contrast - pixels.item(0, column, 0)
    assert (resampled(pixels, 1.013).min() < 100) == overshoots


@pytest.mark.parametrize(("side", "is_smooth"), [(400, True), (600, False)])
def test_only_a_small_image_is_enlarged_as_floats_before_a_steep_function(side, is_smooth):
    terms = [p.texel((np.indices((2, side))[1] % 2).astype(np.uint8)) * 255.0]
    ((_, (values,)),) = texels.value_strips(terms, (4 * side, 2), Window(0, 0, 16, 1), texels.load_pictures(terms))
    assert (len(np.unique(values.round(3))) > 2) == is_smooth


def test_hidden_colors_survive_resizing_and_do_not_tint_visible_ones():
    pixels = np.array([[(255, 0, 0, 0)] * 3 + [(0, 0, 255, 255)]], np.uint8)
    hidden, edge = resample.resize(pixels, 2, 1, Encoding(is_srgb=True))[0].tolist()
    assert (hidden, edge[:3]) == ([255, 0, 0, 0], [0, 0, 255])
