"""The figures of the report."""

from pathlib import Path

import bpy
import pytest
import support as s
from formats.gltf.viewing import merge

from atlas_addon.jobs.model_files import analyze_files

pytestmark = pytest.mark.usefixtures("blank")


@pytest.mark.parametrize("space", ["sRGB", "Non-Color"])
def test_a_file_that_was_loaded_twice_counts_once(space):
    first = s.image(s.waves(64))
    second = bpy.data.images.load(first.filepath)
    second.colorspace_settings.name = space
    s.quad(s.textured("First", first))
    s.quad(s.textured("Second", second))
    before = s.analyze().before
    assert (before.images, before.texels) == (1, 64 * 64)


def bytes_in(folder):
    return sum(path.stat().st_size for path in Path(folder).glob("*.png"))


def test_file_sizes_are_estimated_in_a_plan_and_exact_in_a_merge():
    for seed in range(4):
        s.quad(s.textured(f"Noise{seed}", s.noise(128, seed=seed) // 16))
    plan, report = s.analyze(), s.merge()
    assert report.as_data()["image_files"] == {
        "before": {"bytes": bytes_in("sources"), "is_estimate": False},
        "after": {"bytes": bytes_in("atlas"), "is_estimate": False},
    }
    assert plan.image_files["after"].bytes == pytest.approx(bytes_in("atlas"), rel=0.2)
    assert ("~" in plan.comparison()[-1][2], "estimate" in plan.text(), "~" in report.text()) == (True, True, False)


def test_the_report_says_what_join_would_save():
    for name in ("Wall", "Roof", "Door", "Floor-col"):
        s.quad(s.textured(name))
    s.export_gltf("model.glb")
    source = Path("model.glb").resolve()
    reports = s.analyze(), s.run(analyze_files([source], [], s.settings())), merge([source], ["out.glb"]), s.merge()
    for report in reports:
        assert (report.join_would_save, report.after.draw_calls) == (2, 4)
        assert "Join would take the draw calls from 4 to 2" in report.text()
    joined = s.merge(join=True)
    assert (joined.join_would_save, joined.after.draw_calls) == (0, 2)


@pytest.mark.parametrize(("count", "expected"), [(250, 249), (251, None)])
def test_a_merge_of_very_many_objects_leaves_that_to_the_plan(count, expected):
    materials = [s.plain("Red", (1, 0, 0)), s.plain("Blue", (0, 0, 1))]
    for number in range(count):
        s.quad(materials[number % 2]).location = (0, 0, 0)
    assert (s.analyze().join_would_save, s.merge().join_would_save) == (count - 1, expected)


def test_the_summary_has_no_line_for_each_material():
    for number in range(12):
        s.grid([s.textured(f"Tiled{number}", s.waves(128, seed=number)), s.plain()], (0, 0, 1.5 + number / 9, 3))
    report = s.merge(tiling="cut", materials={f"Tiled{number}": {"scale": 0.3 + number / 20} for number in range(12)})
    assert sum(bool(material.triangles_added) for material in report.materials) >= 12
    assert len(report.text().splitlines()) <= 13
    assert "Kept 30% to 85% of the resolution" in report.text()


@pytest.mark.parametrize(("count", "shown"), [(6, 6), (7, 5)])
def test_the_summary_lists_only_the_first_pages(count, shown):
    for number in range(count):
        s.grid([s.textured(f"A{number}"), s.textured(f"B{number}")])
    text = s.analyze(atlas_per="object").text()
    assert (text.count("Page "), "And 2 more" in text) == (shown, count > shown)
