"""The sizes that regions get where room is short."""

import plain_support as p
import pytest

from atlas_addon.core.layout.pages import PageRules, fits_one_page
from atlas_addon.core.resolution.fitting import Division, fits_of, page_rules
from atlas_addon.core.resolution.sizes import Item, Sized, squeezed
from atlas_addon.core.settings import MergeSettings

SHRINKING = MergeSettings(overflow="SHRINK", padding=0)


def shrunk(items, side):
    return fits_of([Division(items, is_nested=False)], PageRules(side, side), SHRINKING)[0]


@pytest.mark.parametrize(("cells", "side"), [(100, 16), (180, 8), (400, 8), (700, 4)])
def test_cells_of_plain_values_leave_most_of_a_crowded_page_to_the_textures(cells, side):
    assert shrunk([Item(0, 0, 0)] * cells + [Item(2000, 2000, 2000)], 512).sizes[0].outer == (side, side)


def test_shrinking_fills_the_page():
    assert all(shrunk([Item(side, side, side)], 4096).sizes[0].width > 4086 for side in range(4200, 16000, 900))


@pytest.mark.parametrize("count", [90, 200, 700])
def test_quicker_packers_for_many_regions_still_fill_most_of_a_page(count):
    sides = p.noise(count, 1, channels=2)[0].astype(int) + 100
    fit = shrunk([Item(width, height, 400) for width, height in sides.tolist()], 1024)
    assert fits_one_page(fit.shapes, PageRules(1024, 1024))
    assert sum(shape.area for shape in fit.shapes) > 0.8 * 1024**2


@pytest.mark.parametrize(("side", "limit"), [(100, 4096), (5000, 8192)])
def test_a_page_outgrows_what_every_platform_takes_only_for_a_region_that_needs_it(side, limit):
    assert page_rules([Item(side, side, side)], MergeSettings(), aspect=0).largest == (limit, limit)


@pytest.mark.parametrize(
    ("height", "padding", "is_squeezed"), [(200, 4, False), (300, 4, True), (300, 30, True), (300, 50, False)]
)
def test_a_side_gives_up_its_padding_only_where_that_is_a_small_part_of_it(height, padding, is_squeezed):
    size = squeezed(Item(1024, height, 1024, may_squeeze=True), Sized(1024, height, padding), only_to_fit=False)
    assert (size.height < height) == is_squeezed
