"""The commands and scripts that the README and the manual show really run."""

import re
import shlex
import shutil
from pathlib import Path

import bpy
import pytest
import support as s
from formats.gltf.viewing import merge

from atlas_addon.core.options import options_of
from atlas_addon.core.settings import MergeSettings

pytestmark = pytest.mark.usefixtures("blank")
PAGES = [s.ROOT / "README.md", *sorted((s.ROOT / "docs").glob("*.md"))]
MODEL = s.ROOT / "examples/market.glb"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def atlas_commands(page):
    lines = (line.removeprefix("uv run ") for block in blocks(page, "sh") for line in block.splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("atlas ")]


def make_the_files_that_the_pages_name(page):
    for name in ("model.glb", "level.glb", "a.glb", "b.glb", "examples/market.glb", "kit/stall.glb", "kit/booth.glb"):
        Path(name).parent.mkdir(exist_ok=True)
        shutil.copy(MODEL, name)
    for name in ("art/hero/walk_1.png", "art/hero/walk_2.png", "ground_sets/rock_basecolor.png"):
        s.save_pixels(name, s.waves(16, seed=len(name)))
    for text in blocks(page, "toml")[:1]:
        Path("atlas.toml").write_text(text, "utf-8")
    bpy.ops.import_scene.gltf(filepath=str(MODEL))
    s.save_blend("avatar.blend")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if atlas_commands(page) or blocks(page, "python")], ids=lambda page: page.name
)
def test_what_a_page_shows_runs(page):
    make_the_files_that_the_pages_name(page)
    for arguments in atlas_commands(page):
        done = s.atlas_command(*arguments)
        assert done.returncode == 0, f"{arguments}: {done.stdout}{done.stderr}"
    for script in blocks(page, "python"):
        exec(script, {"bpy": bpy})


def test_every_merge_setting_is_documented():
    text = (s.ROOT / "docs/command-line.md").read_text("utf-8")
    assert [name for name in options_of(MergeSettings) if f"| `{name}` |" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_example_gets_cheaper_in_every_way():
    report = merge([MODEL], ["merged.glb"])
    assert report.after.draw_calls < report.before.draw_calls / 2
    assert report.after.gpu_bytes < report.before.gpu_bytes
    assert Path("merged.glb").stat().st_size < 0.8 * MODEL.stat().st_size
