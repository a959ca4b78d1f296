import numpy as np
import pytest

from atlas_addon.core.geometry.cutting import cut_faces
from atlas_addon.core.geometry.faces import face_bounds, flat_areas
from atlas_addon.core.geometry.tiling import cut_lines_of
from atlas_addon.core.ndarrays import components, next_in_loop, pair_keys
from atlas_addon.core.shading.grids import TexelGrid

TILE = 64


@pytest.mark.parametrize("seed", range(40))
def test_parts_lie_in_one_tile_cover_their_face_and_leave_no_cracks(seed):
    random, side = np.random.default_rng(seed), 4
    positions = np.indices((side + 1, side + 1)).reshape(2, -1).astype(float)
    firsts = np.arange((side + 1) ** 2).reshape(side + 1, -1)[:-1, :-1].reshape(-1, 1)
    verts, starts = (firsts + np.array([0, side + 1, side + 2, 1])).ravel(), np.arange(side * side + 1) * 4
    triangles = (starts[:-1, None, None] + np.array([[0, 1, 2], [0, 2, 3]])).reshape(-1, 3)
    # Odd seeds put many corners exactly on borders. Some faces are moved, which makes seams.
    matrix = random.integers(-2, 3, (2, 2)) / 2 if seed % 2 else random.uniform(-1.5, 1.5, (2, 2))
    points = (matrix @ positions[:, verts] + np.repeat(random.choice([0, 0, 3, 0.3], side * side), 4)) * TILE
    borders = cut_lines_of(points, side * side, TexelGrid(TILE, TILE, (1, 1), (False, False), False))
    cut = cut_faces(starts, verts, positions.shape[1], triangles, borders)

    low, high = face_bounds(cut.blend(points.T).T, cut.starts)
    assert (high <= (np.floor((low + 0.05) / TILE) + 1) * TILE + 0.05).all()
    corners = cut.blend(positions[:, verts].T)
    assert np.allclose(np.bincount(cut.face_sources, flat_areas(corners.T, cut.starts)), 1)
    assert np.diff(cut.starts).min() >= 3
    following = next_in_loop(cut.starts)
    _, first, uses = np.unique(pair_keys(cut.corner_verts, cut.corner_verts[following]), True, return_counts=True)
    assert uses.max() <= 2
    assert np.linalg.norm(corners[following] - corners, axis=1)[first[uses == 1]].sum() == pytest.approx(4 * side)


@pytest.mark.parametrize("seed", range(5))
def test_components_agree_with_a_plain_search(seed):
    first, second = np.random.default_rng(seed).integers(0, 200, (2, 150))
    groups = [{item} for item in range(200)]
    for a, b in zip(first, second):
        joined = groups[a] | groups[b]
        for item in joined:
            groups[item] = joined
    labels = components(200, first, second)
    assert all(set(np.flatnonzero(labels == labels[item])) == groups[item] for item in range(200))
