"""Whether repeats are stored, cut or left out."""

import plain_support as p
import pytest


def repeating(name, side, repeats, **fields):
    textured = p.material(name, Color=p.texture(p.noise(side, seed=len(name))))
    return p.quads(textured, (0, 0, repeats, repeats), **fields)


def cut_names(plan):
    return [edit.mesh.name for edit in plan.edits if edit.cut]


def test_a_small_model_stores_a_few_repeats_and_cuts_the_rest():
    assert cut_names(p.plan_of(repeating("Few", 32, 9), repeating("More", 32, 10))) == ["More"]


def test_a_larger_atlas_has_room_for_more_repeats():
    meshes = repeating("Few", 32, 12), repeating("More", 32, 13), repeating("Large", 1024, 1)
    assert cut_names(p.plan_of(*meshes)) == ["More"]


@pytest.mark.parametrize(
    ("tiling", "instances", "is_cut"),
    [("AUTO", 4, True), ("AUTO", 8, False), ("CUT", 1500, True), ("CUT", 3000, False)],
)
def test_cuts_add_no_more_triangles_than_their_budget(tiling, instances, is_cut):
    plan = p.plan_of(repeating("Floor", 64, 20, instances=instances), repeating("Wall", 64, 1), tiling=tiling)
    assert (cut_names(plan), [entry.name for entry in plan.left_out]) == (
        (["Floor"], []) if is_cut else ([], ["Floor"])
    )
