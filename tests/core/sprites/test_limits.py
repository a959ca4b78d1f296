"""The stated limits are taken, and what lies past them is refused."""

import pytest

from atlas_addon.core.errors import AtlasError
from atlas_addon.core.sprites import limits
from atlas_addon.core.sprites.packing import page_rules
from atlas_addon.core.sprites.settings import SpriteSettings
from atlas_addon.core.sprites.sheet import Borders, Marks

RULES = page_rules(SpriteSettings())
CHECKS = {
    "sprites": (limits.check_count, 50_000),
    "MaxRects": (lambda count: limits.check_packer(count, "MAXRECTS"), 5_000),
    "megapixels": (lambda count: limits.check_texels("a.png", (1, 1), count << 20), 1024),
    "pixels a side": (lambda side: limits.check_texels("a.png", (side, 1), 0), 16_384),
    "a page has at most": (lambda side: limits.check_fits("a.png", (side, 1), RULES), 4096),
    "pages": (lambda count: limits.check_area([RULES.largest] * count, RULES), 256),
}


@pytest.mark.parametrize("words", CHECKS)
def test_one_more_than_the_limit_is_refused(words):
    check, limit = CHECKS[words]
    check(limit)
    with pytest.raises(AtlasError, match=words):
        check(limit + 1)


@pytest.mark.parametrize(("scale", "border"), [(0.29, 29), (0.28999, 28), (0.29 - 1e-9, 29), (0.29 - 1e-7, 28)])
def test_scaled_borders_round_down_except_for_float_error(scale, border):
    assert Marks(borders=Borders(100, 0, 0, 0)).scaled(scale, scale).borders.left == border
