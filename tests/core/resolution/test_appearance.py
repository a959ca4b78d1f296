"""Which changes of a value count as visible."""

import numpy as np
import pytest

from atlas_addon.core.resolution.appearance import appearance_of, gloss_gain
from atlas_addon.core.shading.split_material import DATA, FACTOR, InputKey
from atlas_addon.core.tolerances import VISIBLE_ERROR


@pytest.mark.parametrize(
    ("socket", "role", "start", "unseen", "seen"),
    [
        ("Metallic", FACTOR, 0, 2.2 / 255, 3 / 255),
        ("Roughness", FACTOR, 0.5, 6 / 255, 11 / 255),
        ("A", DATA, 0, 2e-6, 5e-6),
    ],
)
def test_a_small_change_is_unseen_and_a_larger_one_shows(socket, role, start, unseen, seen):
    looks = appearance_of(InputKey(1, socket, role))(start + np.array([[[0, unseen, seen]]])).ravel()
    assert (np.abs(looks[1:] - looks[0]) > VISIBLE_ERROR).tolist() == [False, True]


@pytest.mark.parametrize(("roughness", "is_stricter"), [(0.4, True), (0.55, False)])
def test_normals_are_judged_more_strictly_under_a_small_highlight(roughness, is_stricter):
    assert (gloss_gain(np.array(roughness)) > 1) == is_stricter
