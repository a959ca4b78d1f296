"""Which materials merge, which merge apart, and which stay on their own textures."""

import numpy as np
import plain_support as p
import pytest

from atlas_addon.core.atlas.reporting import report_of
from atlas_addon.core.shading.graph import Link, Node

MEGAPIXEL = 2**20


def surface(name, side=512, *boxes, seed=0, color=None, rough=0):
    """`rough` is the side of a second map."""
    roughness = p.texture(p.noise(rough, seed=seed + 1, channels=1)) if rough else 0.5
    return p.quads(p.material(name, Color=color or p.texture(p.noise(side, seed=seed)), Roughness=roughness), *boxes)


def row(count, side=512, **maps):
    return [surface(f"Plain{number}", side, seed=10 * number, **maps) for number in range(count)]


def merged(plan):
    return sorted(sorted(material.name for material in group.materials) for group in plan.groups)


def alone(plan):
    return {material.name: reason for material, reason in plan.alone.items()}


def tinted(texture, tint):
    props = {"data_type": "RGBA", "blend_type": "MULTIPLY", "clamp_factor": True, "clamp_result": False}
    inputs = {"Factor_Float": 1.0, "A_Color": texture, "B_Color": (tint, tint, 1.0, 1.0)}
    return Link(Node("Mix", props, inputs), "Result_Color", "RGBA")


def test_a_lone_material_is_left_alone_however_little_of_its_texture_it_uses():
    plan = p.weighed_plan_of(surface("Lone", 512, (0, 0, 0.1, 0.1)))
    assert (plan.pages, plan.edits, list(alone(plan))) == ([], [], ["Lone"])


@pytest.mark.parametrize("settings", [{"padding": 4}, {"max_size": "256"}, {"page_shape": "SQUARE"}, {"tiling": "CUT"}])
def test_a_layout_setting_gives_a_lone_material_its_page(settings):
    assert merged(p.weighed_plan_of(surface("Lone"), **settings)) == [["Lone"]]


def test_a_map_that_few_have_does_not_cover_the_page_of_all():
    worn = [surface(f"Worn{number}", seed=100 + 10 * number, rough=512) for number in range(2)]
    plan = p.weighed_plan_of(*row(6), *worn)
    assert merged(plan) == [[f"Plain{number}" for number in range(6)], ["Worn0", "Worn1"]]
    assert sorted(len(page.images) for page in plan.pages) == [1, 2]
    assert '"Worn0", "Worn1". With the others, the rough' in plan.notes[0]


@pytest.mark.parametrize(("worn", "materials"), [(7, 1), (4, 2)])
def test_a_quarter_more_memory_is_allowed(worn, materials):
    """Two maps for all ten take 1.18 times the sources with seven worn, and 1.43 times with four."""
    others = [surface(f"Worn{number}", seed=200 + 10 * number, rough=512) for number in range(worn)]
    assert len(merged(p.weighed_plan_of(*row(10 - worn), *others))) == materials


@pytest.mark.parametrize(("side", "is_merged"), [(256, True), (384, False)])
def test_a_small_model_may_grow_by_a_third_of_a_megapixel(side, is_merged):
    plan = p.weighed_plan_of(*row(4, side), surface("Worn", side, seed=99, rough=side))
    assert ("Worn" not in alone(plan)) == is_merged


def test_one_fine_map_does_not_set_the_size_of_all():
    plan = p.weighed_plan_of(*row(3, 256, rough=256), surface("Skin", 256, seed=99, rough=1024))
    assert merged(plan) == [["Plain0", "Plain1", "Plain2"]]
    assert " MB more, so it stays as it is" in alone(plan)["Skin"]


def test_tints_of_one_large_image_keep_sharing_it():
    texture = p.texture(p.noise(1024))
    plan = p.weighed_plan_of(*(surface(f"Tint{n}", color=tinted(texture, n / 5 + 0.2)) for n in range(4)))
    assert (plan.pages, len(plan.alone)) == ([], 4)


@pytest.mark.parametrize(("side", "unused", "materials"), [(1024, 1, 2), (768, 1, 1), (1024, 4, 1)])
def test_one_more_material_has_to_save_a_third_and_sixteen_megabytes(side, unused, materials):
    """Half of each image is unused, so memory allows one material. More plain ones make the saving's share smaller."""
    half = (0, 0, 1, 0.4)
    plain = [surface(f"Plain{n}", side, half, seed=10 * n) for n in range(8)]
    worn = [surface(f"Worn{n}", side, half, seed=100 + 10 * n, rough=side) for n in range(2 * unused)]
    assert len(merged(p.weighed_plan_of(*plain, *worn))) == materials


def test_materials_that_would_each_fill_a_page_stay():
    plan = p.weighed_plan_of(*row(3), max_size="512")
    assert (plan.pages, set(alone(plan).values())) == ([], {"It would fill a page by itself, so it stays as it is"})


def test_rounding_that_was_asked_for_parts_nothing():
    plan = p.weighed_plan_of(*row(5, 1024), page_shape="SQUARE")
    assert [(page.width, page.height) for page in plan.pages] == [(4096, 4096)]
    assert not plan.alone


@pytest.mark.parametrize("seed", range(25))
def test_the_memory_rule_is_never_broken(seed):
    random, meshes = np.random.default_rng(seed), []
    shared = p.texture(p.noise(600))
    for number in range(random.integers(2, 9)):
        side, low = int(random.choice([64, 300, 512, 700])), random.uniform(-0.3, 0.5, 2)
        rough = int(random.choice([0, 0, 128, side, 800]))
        box = (*low, *low + random.uniform(0.3, 1.6, 2)) if random.random() < 0.5 else (0, 0, 1, 1)
        color = tinted(shared, random.random()) if random.random() < 0.3 else None
        meshes.append(surface(f"Material{number}", side, box, seed=10 * number, color=color, rough=rough))
    report = report_of(p.weighed_plan_of(*meshes), {}, {})
    assert report.after.texels <= 1.25 * report.before.texels + 0.3 * MEGAPIXEL


def test_a_map_of_plain_values_is_too_cheap_to_part_materials():
    meshes = [
        p.quads(p.material(f"Rough{n}", Color=p.texture(p.noise(1024, seed=n)), Roughness=n / 9)) for n in range(9)
    ]
    assert [len(group.materials) for group in p.weighed_plan_of(*meshes).groups] == [9]
