"""Which decoded images are held for a second use."""

from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import pytest

from atlas_addon.core.images.cache import TexelCache


@pytest.mark.parametrize(
    ("side", "is_planning", "decodes"), [(110, False, 1), (150, False, 2), (5000, True, 1), (7000, True, 2)]
)
def test_small_images_are_held_and_large_ones_only_while_planning_has_room(side, is_planning, decodes):
    cache, load = TexelCache(), Mock(return_value=np.broadcast_to(np.uint8(7), (side, side, 4)))
    with cache.keeping_all() if is_planning else nullcontext():
        assert cache.get(load) is cache.get(load)
    assert load.call_count == decodes
