"""A run writes all of a sheet or nothing, and touches only its own files."""

import errno
import itertools
import os
from pathlib import Path

import bpy
import pytest
import sheet_readers as r
import support as s

from atlas_addon.core.errors import AtlasError, CannotMergeError
from atlas_addon.core.sprites import limits, packing
from atlas_addon.formats.sprites.metadata import Metadata
from atlas_addon.formats.staged_files import StagedFiles
from atlas_addon.jobs import sprites

pytestmark = pytest.mark.usefixtures("blank")
SEVERAL_PAGES = {"format": r.EVERY_FORMAT, "max_size": "16"}


def three_sprites(seed=0):
    drawn = {name: r.draw(name, seed=seed + number) for number, name in enumerate(("a", "b", "sub/c"))}
    Path("art/sprites.toml").write_text("frames.a.origin = [1, 1]")
    return drawn


def assert_refused(words, *paths, **values):
    before = s.files_below()
    with pytest.raises((AtlasError, CannotMergeError), match=words):
        r.pack(*paths, **values)
    assert (s.files_below(), len(bpy.data.images)) == (before, 0)


@pytest.mark.parametrize("is_rerun", [False, True])
@pytest.mark.parametrize(
    ("owner", "name", "call"),
    [
        (sprites, "find_sources", 1),
        (Metadata, "read", 1),
        (sprites, "open_sprite", 2),
        (sprites, "cut_out", 2),
        (sprites, "lay_out", 1),
        (packing, "bleed", 2),
        (sprites, "write_png", 2),
        (StagedFiles, "stage", 7),
        (sprites, "stage_descriptions", 1),
        (StagedFiles, "_move", 1),
        (StagedFiles, "_move", 4),
    ],
)
def test_a_failure_at_any_step_writes_nothing(monkeypatch, owner, name, call, is_rerun):
    if is_rerun:
        three_sprites(seed=9), r.draw("gone")
        r.pack(**SEVERAL_PAGES)
        Path("art/gone.png").unlink()
    three_sprites()
    before = s.files_below()
    s.fail_at(monkeypatch, owner, name, call, OSError(errno.ENOSPC, "No space left"))
    with pytest.raises(OSError, match="No space"):
        r.pack(**SEVERAL_PAGES)
    assert (s.files_below(), len(bpy.data.images)) == (before, 0)


def test_stopping_at_any_step_writes_nothing():
    three_sprites()
    before, labels = s.files_below(), set()
    for count in itertools.count(1):
        steps = r.packing(**SEVERAL_PAGES)
        if len(taken := list(itertools.islice(steps, count))) < count:
            break
        steps.close()
        labels.add(taken[-1].label)
        assert s.files_below() == before
    assert labels == {"Finding sprites", "Reading", "Packing", "Painting", "Writing"}


@pytest.mark.parametrize("trim", [False, True])
def test_a_sprite_larger_than_the_page_is_named(trim):
    r.draw("small"), r.draw("giant", 70, 9)
    assert_refused(r'giant\.png" needs 70x9 pixels.*64x64', max_size="100", power_of_two=True, trim=trim)


@pytest.mark.parametrize("kept_bytes", [0, 12, 2000])
def test_an_unreadable_image_is_named(kept_bytes):
    r.draw("good"), r.draw("cut", 40, 40)
    os.truncate("art/cut.png", kept_bytes)
    assert_refused(r'cut\.png" is missing, damaged')


def test_other_bad_inputs_are_named():
    r.draw("coin"), r.draw("coin", folder="more")
    Path("empty").mkdir()
    Path("notes.txt").write_text("words")
    assert_refused(r'art.coin\.png" and ".*more.coin\.png" would both be', "art", "more")
    assert_refused(r'no sprites in "empty"', "empty")
    assert_refused(r'"nowhere" does not exist', "nowhere")
    assert_refused(r'"notes\.txt" is not an image', "notes.txt")
    assert_refused(r'"none\.toml" cannot be read', metadata="none.toml")
    Path("art/sprites.toml").write_text("frames.coin.borders = {left = 5, right = 5}")
    assert_refused(r'borders of ".*coin\.png" overlap')
    Path("art/sprites.toml").write_text("frames = {}", "utf-16")
    assert_refused("is not UTF-8")


def test_limits_are_refused_before_anything_is_cut_out(monkeypatch):
    three_sprites(), r.draw("wide", 1100, 1)
    monkeypatch.setattr(sprites, "cut_out", None)
    assert_refused("more than 16,384 pixels a side", scale=16, trim=True)
    for limit, value, words in [
        ("MAX_TEXELS", 150, "megapixels"),
        ("MAX_SPRITES_FOR_MAXRECTS", 3, "Use the shelf packer"),
        ("MAX_SPRITES", 3, "more than 3 sprites"),
    ]:
        monkeypatch.setattr(limits, limit, value)
        assert_refused(words, packer="maxrects")


def test_too_many_pages_are_refused():
    for number in range(limits.MAX_PAGES + 1):
        r.draw(f"s{number}", 4, 4, seed=number)
    assert_refused("more than 256 pages", max_size="4")


@pytest.mark.parametrize("output", ["art/sprites", "art/packed/sheet"])
def test_a_rerun_never_packs_its_own_output_and_leaves_no_stale_page(output):
    drawn = three_sprites()
    r.pack(output=output, **SEVERAL_PAGES)
    first = s.files_below()
    r.pack(output=output, **SEVERAL_PAGES)
    assert s.files_below() == first
    r.pack(output="art/another")
    Path("art/sub/c.png").unlink()
    del drawn["sub/c"]
    for paths in (["art"], ["art/a.png", "art/b.png", f"{output}.png"]):
        r.pack(*paths, output=output)
        r.assert_rebuilds(drawn, prefix=output)
    left = {path.name for path in Path(output).parent.glob(f"{Path(output).name}*")} - {"sprites.toml"}
    assert left == {f"{Path(output).name}.{suffix}" for suffix in ("png", "json")}


def test_another_format_of_the_same_sheet_stays_until_it_would_be_wrong():
    drawn = three_sprites()
    r.pack(format="libgdx")
    r.pack(format="json")
    r.assert_rebuilds(drawn, r.libgdx)
    r.pack(format="json", padding=5)
    assert not Path("out/sheet.atlas").exists()


def test_files_of_others_and_changed_files_need_overwrite_and_inputs_are_never_replaced():
    drawn = three_sprites()
    Path("out").mkdir()
    Path("out/sheet.json").write_text("mine")
    assert_refused(r'sheet\.json" exists already')
    r.pack(overwrite=True, max_size="16")
    Path("out/sheet_2.png").write_text("retouched")
    assert_refused(r'sheet_2\.png" exists already')
    r.pack(overwrite=True)
    r.assert_rebuilds(drawn)
    assert_refused(r'a\.png" is an input', output="art/a", overwrite=True)
