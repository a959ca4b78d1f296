"""What Verify takes for a difference, on pictures made by hand."""

import numpy as np
import pytest

from atlas_addon.core.images.comparison import Shot, Vantage, compare

SIDE, NAMES = 200, ["Floor", "Prop"]  # In blocks of 2x2 pixels.
GRAY = 0.4


def picture(perceived):
    light = np.maximum(perceived.repeat(2, 0).repeat(2, 1) ** 2 - 0.002, 0)
    return np.dstack([light] * 3 + [np.ones_like(light)]).astype(np.float32)


def shot(vantage, count, step=0.3, prop_blocks=0, before=None):
    """The first `count` blocks get brighter by `step`, and the first `prop_blocks` are the prop's."""
    before, number = np.full((SIDE, SIDE), GRAY) if before is None else before, np.arange(SIDE**2).reshape(SIDE, SIDE)
    owners = (1 + (number < prop_blocks)).repeat(2, 0).repeat(2, 1)
    return Shot(vantage, picture(before), picture(before + step * (number < count)), owners)


def differs(one, is_eevee=True):
    return not compare([one], NAMES, is_eevee).is_same


# The vantage, whether there are mips, a step out of 255, the share of all blocks, and blocks out of a prop's 400.
LIMITS = [
    (Vantage.SCREEN, False, 10, 0.01, 20),
    (Vantage.CLOSE, True, 8, 0.05, 88),
    (Vantage.SCREEN, True, 12, 0.02, 132),
    (Vantage.GRAZING, True, 12, 0.02, 132),
    (Vantage.FAR, True, 12, 0.08, 216),
]


@pytest.mark.parametrize(("vantage", "is_eevee", "step", "share", "blocks"), LIMITS)
def test_each_limit_lies_where_the_manual_says(vantage, is_eevee, step, share, blocks):
    for factor in (0.95, 1.05):
        shots = [
            shot(vantage, SIDE**2, factor * step / 255),
            shot(vantage, factor * share * SIDE**2),
            shot(vantage, factor * blocks, prop_blocks=400),
        ]
        assert [differs(one, is_eevee) for one in shots] == [factor > 1] * 3


@pytest.mark.parametrize("vantage", Vantage)
def test_with_mips_an_error_may_be_larger_where_there_was_contrast(vantage):
    stripes = np.tile([0.2, 0.6], (SIDE, SIDE // 2))
    assert not differs(shot(vantage, SIDE**2, 0.12, before=stripes))
    assert differs(shot(vantage, SIDE**2, 0.16, before=stripes))
    assert differs(shot(vantage, SIDE**2, 0.12, before=stripes), is_eevee=False)


def test_it_says_which_material_differs_and_from_where():
    shots = [shot(Vantage.SCREEN, 0, prop_blocks=400), shot(Vantage.FAR, 300, prop_blocks=400)]
    assert compare(shots, NAMES, True).text().splitlines()[1:] == [
        "It shows from far away",
        '"Prop" differs in 75% of its pixels from far away',
    ]


def test_thin_lines_all_over_are_put_down_to_their_material():
    assert list(compare([shot(Vantage.GRAZING, 2000)], NAMES, True).differing) == ["Floor"]


@pytest.mark.parametrize(("blocks", "unseen"), [(11, ["Prop"]), (12, [])])
def test_a_material_of_a_few_pixels_is_not_judged(blocks, unseen):
    verdict = compare([shot(Vantage.SCREEN, blocks, prop_blocks=blocks)], NAMES, False)
    assert (verdict.unseen, verdict.is_same) == (unseen, bool(unseen))


def test_the_picture_has_only_the_close_ups_that_differ_most():
    shots = [shot(Vantage.CLOSE, count) for count in (0, 0, 0, 0, 0, 100)]
    rows = compare(shots, NAMES, True).picture.reshape(4, -1, 3)
    assert [(row[:, 0] != row[:, 1]).any() for row in rows] == [False, False, False, True]
