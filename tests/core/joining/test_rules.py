"""How far apart, and how large, meshes may be and still be joined."""

import numpy as np
import pytest

from atlas_addon.core.joining.rules import JoinNode, JoinPart, plan_joins


def part(mesh, x=0, triangles=2, side=1):
    bounds = np.array([[x, 0, 0], [x + side, side, side]], float)
    return JoinPart(node=JoinNode(name=mesh), handle=None, mesh=mesh, materials=[0], triangles=triangles, bounds=bounds)


@pytest.mark.parametrize(
    ("side", "meters", "is_joined"), [(1, 24, True), (1, 48, False), (100, 150, True), (100, 300, False)]
)
def test_parts_are_joined_only_within_a_cell_that_an_engine_would_cull_whole(side, meters, is_joined):
    assert bool(plan_joins([part("Near", side=side), part("Far", meters, side=side)], []).groups) == is_joined


@pytest.mark.parametrize(
    ("copied", "others", "is_joined"),
    [(7_000, 0, True), (15_000, 0, False), (20_000, 80_000, True), (35_000, 65_000, False)],
)
def test_instances_are_joined_while_their_copies_add_little(copied, others, is_joined):
    parts = [part("Chair", triangles=copied), part("Chair", 2, copied), part("Room", triangles=others)]
    assert bool(plan_joins(parts, []).groups) == is_joined
