"""What a page may grow by, and what another way of packing has to save."""

import pytest

from atlas_addon.core.layout.choice import Way, best_layout
from atlas_addon.core.layout.packers import Shape
from atlas_addon.core.layout.pages import PageRules

TIGHT = PageRules(4096, 4096, "TIGHT")


def size_for(width, height):
    return best_layout([Way([Shape(width, height)])], TIGHT, prefers_power_of_two=True).pages[0].size


@pytest.mark.parametrize(("height", "expected"), [(928, 1024), (864, 864)])
def test_a_page_that_is_nearly_a_power_of_two_becomes_one(height, expected):
    assert size_for(1024, height) == (1024, expected)


@pytest.mark.parametrize(("side", "expected"), [(1260, 1280), (1124, 1124)])
def test_a_side_grows_a_little_so_that_its_mips_halve_evenly(side, expected):
    assert size_for(side, side) == (expected, expected)


@pytest.mark.parametrize(
    ("is_squeezed", "height", "is_taken"),
    [(False, 1380, False), (False, 1356, True), (True, 1300, False), (True, 1200, True)],
)
def test_a_later_way_has_to_save_something_and_a_squeeze_much(is_squeezed, height, is_taken):
    ways = [Way([Shape(1400, 1400)]), Way([Shape(1400, height)], is_squeezed=is_squeezed)]
    assert best_layout(ways, TIGHT, prefers_power_of_two=False).way == is_taken


@pytest.mark.parametrize(("height", "is_padded"), [(820, False), (760, True)])
def test_a_page_of_fixed_proportions_may_be_slightly_off(height, is_padded):
    assert (PageRules(4096, 4096, "TIGHT", aspect=1).around(1000, height)[1] > height) == is_padded
