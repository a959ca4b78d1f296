"""Nesting, and the choice of a page's shape."""

import numpy as np
import pytest

from atlas_addon.core.geometry.outlines import Outline, windows_of
from atlas_addon.core.layout.choice import Way, best_layout, splits_in_two
from atlas_addon.core.layout.packers import NestBin, Shape
from atlas_addon.core.layout.pages import PageRules, pages_cost, paginate
from atlas_addon.core.paint.sampling import Window

TIGHT = PageRules(4096, 4096, "TIGHT")


def nested(mask):
    return Shape(4 * mask.shape[1], 4 * len(mask), Outline(4, mask))


def blob(random):
    mask = np.zeros(random.integers(1, 16, 2), bool)
    for _ in range(3):
        y, x = random.integers(0, mask.shape)
        mask[y : y + random.integers(1, 9), x : x + random.integers(1, 9)] = True
    return nested(mask)


def rectangles(*sizes, is_squeezed=False):
    return Way([Shape(*size) for size in sizes], (), is_squeezed)


def chosen(*ways, is_auto=False):
    way, (page,) = best_layout(ways, TIGHT, is_auto)
    return way, page.width, page.height


@pytest.mark.parametrize("seed", range(10))
def test_an_outline_takes_the_lowest_place_that_is_free(seed):
    random, bin_, taken = np.random.default_rng(seed), NestBin(132, 120, (0, 0)), np.zeros((30, 33), bool)
    for shape in (blob(random) for _ in range(25)):
        mask = shape.outline.mask
        free = np.argwhere(~(np.lib.stride_tricks.sliding_window_view(taken, mask.shape) & mask).any(axis=(2, 3)))
        assert bin_.add(shape) == (tuple(4 * free[0, ::-1]) if len(free) else None)
        for y, x in free[:1]:
            taken[y : y + len(mask), x : x + mask.shape[1]] |= mask


@pytest.mark.parametrize("seed", range(20))
def test_outlines_never_overlap_and_lie_inside_their_pages(seed):
    random = np.random.default_rng(seed)
    shapes = [blob(random) for _ in range(random.choice([1, 9, 60]))]
    rules = PageRules(*random.choice([64, 100, 256], 2).tolist(), random.choice(["POWER_OF_TWO", "SQUARE", "TIGHT"]))
    pages = paginate(shapes, rules, [list(range(len(shapes)))[start::3] for start in range(min(3, len(shapes)))])
    assert sorted(index for page in pages for index in page.spots) == list(range(len(shapes)))
    for page in pages:
        cover = np.zeros((min(page.height, rules.max_height), min(page.width, rules.max_width)), int)
        for index, spot in page.spots.items():
            for x, y, width, height in windows_of(Window(*spot, *shapes[index][:2]), shapes[index].outline):
                cover[y : y + height, x : x + width] += 1
        assert (cover.max(), cover.sum()) == (1, sum(shapes[index].area for index in page.spots))


@pytest.mark.parametrize("seed", range(40))
def test_tight_pages_are_never_larger_than_powers_of_two(seed):
    random = np.random.default_rng(seed)
    sides = random.choice([16, 32, 64], (random.choice([2, 4, 7, 16]), 2)) + random.choice([0, 0, 4, -4])
    shapes = [nested(np.tri(h // 4, w // 4, int(random.integers(0, 16)), bool)) for w, h in sides.tolist()]
    ways = [rectangles(*sides.tolist()), Way(shapes), rectangles(*(sides - 4).tolist(), is_squeezed=True)]
    limit = int(random.choice([128, 140, 1024]))
    tight, auto, power = (
        pages_cost(best_layout(ways, PageRules(limit, limit, shape), is_auto).pages)
        for shape, is_auto in [("TIGHT", False), ("TIGHT", True), ("POWER_OF_TWO", False)]
    )
    assert tight <= power
    assert auto == power or (tight <= auto <= (tight[0], tight[1] * 1.05) and (tight[0], tight[1] * 1.15) < power)


@pytest.mark.parametrize(("count", "side"), [(2, 1040), (3, 1040), (5, 520), (6, 1040), (7, 520), (15, 260)])
def test_a_few_equal_regions_fill_a_tight_page(count, side):
    _, width, height = chosen(rectangles(*[(side, side)] * count))
    assert width * height == count * side * side


def test_of_two_nearly_equal_pages_the_squarer_is_taken():
    assert chosen(rectangles(*[(200, 200)] * 3, (196, 200))) == (0, 400, 400)


@pytest.mark.parametrize(("width", "page"), [(892, 1024), (888, 896)])
def test_a_power_of_two_may_cost_15_percent(width, page):
    assert chosen(rectangles((width, 1024)), is_auto=True) == (0, page, 1024)


@pytest.mark.parametrize(("side", "page"), [(1456, 1472), (1424, 1440), (1168, 1184), (720, 720)])
def test_a_side_grows_a_little_so_that_more_mips_are_even(side, page):
    assert chosen(rectangles((side, 320)), is_auto=True) == (0, page, 320)
    assert chosen(rectangles((side, 320))) == (0, side, 320)


@pytest.mark.parametrize(("width", "way"), [(1076, 1), (1084, 0)])
def test_a_squeeze_has_to_save_a_tenth_of_a_tight_page(width, way):
    assert chosen(rectangles((1200, 600)), rectangles((width, 600), is_squeezed=True))[0] == way


def test_a_squeeze_may_reach_a_smaller_power_of_two_but_not_a_larger_one():
    assert chosen(rectangles((1040, 1040)), rectangles((1024, 1024), is_squeezed=True), is_auto=True)[0] == 1
    assert chosen(rectangles((1040, 960)), rectangles((1024, 944), is_squeezed=True), is_auto=True)[0] == 0


@pytest.mark.parametrize(("blocks", "empty_rows", "way"), [(293, 20, 1), (295, 20, 0), (293, 4, 0)])
def test_nesting_has_to_save_a_fiftieth_and_is_not_tried_where_it_would_need_a_full_page(blocks, empty_rows, way):
    mask = np.ones((150, blocks), bool)
    mask[1 : 1 + empty_rows, 1:] = False
    assert chosen(rectangles((1200, 600)), Way([nested(mask)]))[0] == way


@pytest.mark.parametrize(("shape", "size"), [("TIGHT", (400, 320)), ("POWER_OF_TWO", (512, 512))])
def test_a_page_keeps_the_proportions_that_are_asked_for(shape, size):
    (page,) = paginate([(400, 100)], PageRules(4096, 4096, shape, aspect=1))
    assert (page.width, page.height) == size


def test_a_split_is_offered_only_where_two_powers_of_two_are_smaller():
    assert splits_in_two({"a": 300, "b": 200, "c": 190}, 1024) == [{"a", "c"}]
    assert splits_in_two({"a": 300, "b": 300, "c": 300}, 1024) == []
