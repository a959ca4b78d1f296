"""What memory and download a merge may spend, and what one more material has to save."""

import pytest

from atlas_addon.core.cost import ImageCost, affordable_cut_triangles, allowed_texels, is_worth_a_material


@pytest.mark.parametrize(
    ("sources", "atlas", "is_allowed"), [(100, 120, True), (100, 130, False), (0.01, 0.25, True), (0.01, 0.45, False)]
)
def test_an_atlas_may_be_a_little_larger_than_its_sources(sources, atlas, is_allowed):
    assert (atlas * 2**20 <= allowed_texels(sources * 2**20)) == is_allowed


@pytest.mark.parametrize(
    ("saved", "total", "expected"), [(40, 100, True), (25, 100, False), (4, 5, True), (2, 3, False)]
)
def test_a_material_has_to_save_both_a_large_share_and_many_megapixels(saved, total, expected):
    assert is_worth_a_material(saved * 2**20, total * 2**20) == expected


@pytest.mark.parametrize(
    ("triangles", "image_bytes", "added", "is_affordable"),
    [(100_000, 0, 10_000, True), (100_000, 0, 20_000, False), (0, 3 << 20, 8_000, True), (0, 3 << 20, 16_000, False)],
)
def test_cuts_may_add_only_a_part_of_the_download(triangles, image_bytes, added, is_affordable):
    images = [ImageCost("image", 1024, 1024, False, 8, image_bytes)]
    assert (added <= affordable_cut_triangles(triangles, images)) == is_affordable
