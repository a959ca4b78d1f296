import random

import numpy as np
import pytest

from atlas_addon.core.layout.pages import PageRules, paginate


def assert_valid(sizes, pages, rules):
    assert sorted(index for page in pages for index in page.spots) == list(range(len(sizes)))
    for page in pages:
        assert page.width <= rules.max_width
        assert page.height <= rules.max_height
        cover = np.zeros((page.height, page.width), int)
        for index, (x, y) in page.spots.items():
            assert 0 <= x <= page.width - sizes[index][0]
            assert 0 <= y <= page.height - sizes[index][1]
            cover[y : y + sizes[index][1], x : x + sizes[index][0]] += 1
        assert cover.max() == 1
        sides = (page.width, page.height)
        assert all(side % 4 == 0 if rules.shape == "TIGHT" else side.bit_count() == 1 for side in sides)
        assert rules.shape != "SQUARE" or page.width == page.height


@pytest.mark.parametrize("seed", range(60))
def test_rectangles_never_overlap_and_lie_inside_their_page(seed):
    chance = random.Random(seed)
    shape, packer = chance.choice(["POWER_OF_TWO", "SQUARE", "TIGHT"]), chance.choice(["AUTO", "SHELF", "MAXRECTS"])
    rules = PageRules(chance.choice([64, 100, 256, 1024]), chance.choice([64, 256, 300]), shape, packer)
    longest = chance.choice([5, 20, 64])
    sizes = [(chance.randint(1, longest), chance.randint(1, longest)) for _ in range(chance.choice([1, 7, 150]))]
    bundles = [list(range(start, min(start + 3, len(sizes)))) for start in range(0, len(sizes), 3)]
    pages = paginate(sizes, rules, bundles)
    assert_valid(sizes, pages, rules)
    assert pages == paginate(sizes, rules, bundles)


def test_nothing_to_pack_and_too_wide():
    assert paginate([], PageRules(64, 64)) == []
    with pytest.raises(ValueError, match="larger than a page"):
        paginate([(65, 1)], PageRules(64, 64))


def test_maxrects_is_used_only_where_it_gives_a_smaller_page():
    pinwheel, rows = [(40, 64), *[(24, 16)] * 4], [(16, 16), (16, 12), (12, 16)]

    def packed(sizes, packer):
        return paginate(sizes, PageRules(256, 256, packer=packer))[0]

    assert packed(pinwheel, "AUTO").area == 64 * 64 < packed(pinwheel, "SHELF").area
    assert packed(rows, "AUTO") == packed(rows, "SHELF")


def test_a_tight_page_of_mixed_sizes_is_nearly_full():
    chance = random.Random(1)
    sizes = [(chance.randint(12, 130), chance.randint(12, 130)) for _ in range(250)]
    (page,) = paginate(sizes, PageRules(4096, 4096, "TIGHT", "MAXRECTS"))
    assert sum(width * height for width, height in sizes) / page.area > 0.95
