"""Which sources are checked for how they look from far away."""

import numpy as np
import plain_support as p
import pytest

from atlas_addon.core.atlas.sources import find_sources
from atlas_addon.core.atlas.tiling import with_regions
from atlas_addon.core.distance.exposure import exposures_of
from atlas_addon.core.materials.preparing import Request, group_materials, prepare_materials
from atlas_addon.core.passes import Rejections
from atlas_addon.core.settings import MergeSettings
from atlas_addon.core.snapshot import SceneSnapshot
from atlas_addon.core.target import Target


def is_checked(repeats, share):
    tiles = p.quads(p.material("Tiles", Color=p.texture(p.noise(16))), *[(0, 0, 1, 1)] * repeats)
    ground = p.quads(p.material("Ground", Color=(1.0,) * 4), sides=[(repeats / share - repeats) ** 0.5])
    for mesh in (tiles, ground):
        points = mesh.geometry.positions()
        mesh.geometry.diagonals = np.array([[points.min(axis=0), points.max(axis=0)]]).copy
    request, known = Request(SceneSnapshot("Model", [tiles, ground]), MergeSettings(), Target()), Rejections()
    groups = group_materials(prepare_materials(request, known).result.members, request, known).result[0]
    sources = [with_regions(source, request, known) for source in find_sources(groups, request, known)]
    return bool(exposures_of([source for source in sources if source.grid], request))


@pytest.mark.parametrize(
    ("repeats", "share", "expected"), [(5, 0.5, True), (3, 0.5, False), (8, 0.007, True), (8, 0.0035, False)]
)
def test_only_a_texture_that_repeats_over_a_noticeable_area_is_checked(repeats, share, expected):
    assert is_checked(repeats, share) == expected
