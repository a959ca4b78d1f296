"""The size of a slice whose maps have no common tile."""

from types import SimpleNamespace

import plain_support as p
import pytest

from atlas_addon.core.errors import CannotMergeError
from atlas_addon.core.texture_arrays.fitting import slice_of


def side_for(texels):
    faces, group = SimpleNamespace(points=p.corners((0, 0, texels, texels))), SimpleNamespace(defaults={})
    source = SimpleNamespace(grid=p.tile(64, periods=(0, 0)), faces=faces, group=group, inputs={}, samplers=[])
    return slice_of("Brick", source).size[0]


@pytest.mark.parametrize(("texels", "side"), [(256, 512), (512, 512), (1038, 1024), (1054, 2048)])
def test_a_large_slice_shrinks_a_little_instead_of_doubling(texels, side):
    assert side_for(texels) == side


def test_faces_that_span_more_than_a_usual_slice_are_refused():
    assert side_for(4096) == 4096
    with pytest.raises(CannotMergeError, match="no common tile"):
        side_for(5000)
