"""Every format gives back the sprites that went in. PixiJS and Phaser are the real parsers."""

import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
import sheet_readers as r
import support as s

pytestmark = pytest.mark.usefixtures("blank")
every_reader = pytest.mark.parametrize("reader", r.READERS)

METADATA = """
[frames."hero/*"]
origin = [10, 22]
boxes.hit = {x = 4, y = 1, w = 9, h = 15}
[frames."hero/walk_2"]
origin = [-3, 5]
boxes.hurt = {x = -2, y = 3, w = 30, h = 4}
[frames.panel]
borders = {left = 1, top = 2, right = 3, bottom = 4}
[animations.attack]
frames = ["hero/walk_10", "hero/walk_1", "hero/walk_10"]
duration = 80
loop = false
tags.windup = {start = 0, end = 1}
tags.active = {start = 2, end = 2, loop = true}
"""
TAGS = {"windup": {"start": 0, "end": 1}, "active": {"start": 2, "end": 2, "loop": True}}


def hero():
    sprites = {f"hero/walk_{n}": r.draw(f"hero/walk_{n}", 20, 24, (n % 7, 2, 1, 5), seed=n) for n in (1, 2, 10)}
    Path("art/sprites.toml").write_text(METADATA)
    return sprites | {"panel": r.draw("panel", 12, 14, (2, 2, 2, 2))}


def unity_meta(name="out/sheet.png.meta"):
    return s.node_script("read_yaml.mjs", name)[0]


@every_reader
@pytest.mark.parametrize("trim", [False, True])
@pytest.mark.parametrize("max_size", ["", "64x50"])
def test_every_sprite_is_rebuilt_exactly(reader, trim, max_size):
    random, sprites = np.random.default_rng(5), {"empty": r.draw("empty", 6, 5, (6, 0, 0, 0))}
    for number in range(24):
        name, size, margins = f"set{number % 3}/{number}x", random.integers(9, 40, 2), random.integers(0, 5, 4)
        sprites[name] = r.draw(name, *size, margins, seed=number)
    report = r.pack(format=r.EVERY_FORMAT, trim=trim, max_size=max_size)
    frames = r.assert_rebuilds(sprites, reader)
    assert (len(report.sheet.pages) > 1) == bool(max_size)
    assert any(frame.rect[2:] != frame.size for frame in frames.values()) == trim


@every_reader
@pytest.mark.parametrize("trim", [False, True])
def test_origins_boxes_borders_and_animations_survive_trimming(reader, trim):
    sprites = hero()
    r.pack(format=r.EVERY_FORMAT, trim=trim)
    frames = r.assert_rebuilds(sprites, reader)
    assert frames["hero/walk_1"].origin == pytest.approx([10, 22], abs=1e-3)
    assert frames["hero/walk_2"].origin == pytest.approx([-3, 5], abs=1e-3)
    assert (frames["panel"].borders, frames["panel"].rect[2:]) == ([1, 2, 3, 4], [12, 14])
    if reader not in (r.pixi, r.phaser):  # They have no notion of boxes.
        assert frames["hero/walk_2"].boxes == {"hit": [4, 1, 9, 15], "hurt": [-2, 3, 30, 4]}
    assert r.read(reader)[1] == {
        "hero/walk": ["hero/walk_1", "hero/walk_2", "hero/walk_10"],
        "attack": ["hero/walk_10", "hero/walk_1", "hero/walk_10"],
    }


def test_speed_loop_tags_and_filtering_reach_the_formats_that_can_hold_them():
    hero()
    r.pack(format=r.EVERY_FORMAT, pixel_art=True, fps=24, pixels_per_unit=16)
    generic, unity, web = (json.loads(Path(f"out/sheet{e}.json").read_text()) for e in ("", ".unity", ".texturepacker"))
    attack = generic["animations"]["attack"]
    assert (attack["fps"], attack["loop"], attack["tags"]) == (12.5, False, TAGS)
    assert (generic["animations"]["hero/walk"]["fps"], web["meta"]["animations"]["attack"]) == (24, attack)
    assert web["frames"]["hero/walk_1"]["boxes"] == {"hit": {"x": 4, "y": 1, "w": 9, "h": 15}}
    assert [(a["frameRate"], a["loop"], a.get("tags")) for a in unity["animations"]] == [
        (24, True, None),
        (12.5, False, TAGS),
    ]
    godot, _ = r.godot_resource(Path("out/sheet.tres"))
    assert [(a["speed"], a["loop"]) for a in godot["animations"]] == [(24, True), (12.5, False)]
    assert godot["metadata/tags"] == {"attack": TAGS}
    assert (generic["filter"], unity["filterMode"], unity["pixelsPerUnit"]) == ("nearest", "Point", 16)
    assert "filter: Nearest, Nearest" in Path("out/sheet.atlas").read_text()


def test_uvs_select_the_sprite_with_v_pointing_up():
    sprites = hero()
    r.pack(power_of_two=True)
    data, page = json.loads(Path("out/sheet.json").read_text()), r.rgba("out/sheet.png")[::-1]
    assert data["size"] == [page.shape[1], page.shape[0]]
    for name, frame in data["frames"].items():
        u0, v0, u1, v1 = (round(frame["uv"][k] * n) for k, n in zip(("u0", "v0", "u1", "v1"), data["size"] * 2))
        assert np.array_equal(r.visible(page[v0:v1, u0:u1][::-1]), r.visible(sprites[name]))


@every_reader
def test_an_animation_that_spans_pages(reader):
    names = [f"fly_{number}" for number in range(3)]
    for number, name in enumerate(names):
        r.draw(name, 30, 30, seed=number)
    report = r.pack(format=r.EVERY_FORMAT, max_size="40")
    assert r.read(reader)[1] == ({} if reader is r.pixi else {"fly": names})
    assert report.notes == ['The animation "fly" spans pages, so PixiJS has it only in meta.animations']


AWKWARD = ["a%3Ab", "герой/勇者😀", "a", "[x]"]
if sys.platform == "linux":  # Windows has no files with these names, and macOS takes "A" for "a".
    AWKWARD += ['say "hi"', "a:b", "two\nlines", "back\\slash", " edge ", "A", "con", "[x]*"]


@every_reader
def test_awkward_names_stay_names(reader):
    sprites = {name: r.draw(name, seed=number) for number, name in enumerate(AWKWARD)}
    played = 'x: "y"\n)勇'
    Path("art/sprites.json").write_text(json.dumps({"animations": {played: {"frames": AWKWARD}}}))
    report = r.pack(format=r.EVERY_FORMAT)
    if reader is r.libgdx:
        renamed = {"a:b": "a%3Ab_2", "two\nlines": "two%0Alines", " edge ": "%20edge%20"}
        sprites, played = {renamed.get(name, name): pixels for name, pixels in sprites.items()}, 'x%3A "y"%0A)勇'
        assert ('In libGDX, the sprite "a:b" is called "a%3Ab_2"' in report.notes) == ("a:b" in AWKWARD)
    r.assert_rebuilds(sprites, reader)
    assert r.read(reader)[1] == {played: list(sprites)}
    paths = [path.relative_to(Path("out").resolve()).as_posix() for path in report.files]
    assert len({path.lower() for path in paths}) == len(paths)
    assert not any(re.search(r'[:"\\\n*]|/con\.', path) for path in paths)


def test_libgdx_never_takes_a_sprite_for_a_frame_of_its_namesake():
    for number, name in enumerate(["saw", "saw1", "saw2", "idle", "blink"]):
        r.draw(name, seed=number)
    Path("art/sprites.toml").write_text('animations.idle.frames = ["idle", "blink"]')
    report = r.pack(format="libgdx")
    found = sorted(region[:2] for region in r.read(r.libgdx_regions) if region[0] in ("saw", "saw_2", "idle"))
    assert found == [("idle", 0), ("idle", 1), ("saw", -1), ("saw_2", 0), ("saw_2", 1)]
    assert report.notes == ['In libGDX, the animation "saw" is called "saw_2"']


def test_libgdx_keys_are_in_the_order_that_old_readers_expect():
    hero()
    r.pack(format="libgdx")
    panel = Path("out/sheet.atlas").read_text().partition("\npanel\n")[2]
    assert re.findall(r"(\w+):", panel) == ["rotate", "xy", "size", "split", "orig", "offset", "index"]


def test_the_unity_meta_slices_the_sheet_as_the_json_does():
    hero()
    for number, name in enumerate(AWKWARD):
        r.draw(name, seed=number)
    r.draw("wide", 2100, 2)
    r.pack(format="unity", trim=True)
    importer = unity_meta()["TextureImporter"]
    sprites = json.loads(Path("out/sheet.unity.json").read_bytes())["sprites"]
    slices = importer["spriteSheet"]["sprites"]
    assert (importer["textureType"], importer["spriteMode"], importer["maxTextureSize"]) == (8, 2, 4096)
    assert [(one["name"], list(one["rect"].values())[1:], one["pivot"], one["border"]) for one in slices] == [
        (one["name"], list(one["rect"].values()), one["pivot"], one["border"]) for one in sprites
    ]
    assert importer["spriteSheet"]["nameFileIdTable"] == {one["name"]: one["internalID"] for one in slices}
    assert len({one["internalID"] for one in slices}) == len({one["spriteID"] for one in slices}) == len(sprites)


def test_unity_ids_and_inspector_settings_survive_a_rebuild():
    hero()
    r.pack(format="unity")
    before, path = unity_meta(), Path("out/sheet.png.meta")
    imported = path.read_text().replace(before["guid"], "ab" * 16).replace("enableMipMap: 0", "enableMipMap: 1")
    path.write_text(imported + "  userData: mine\n", newline="\r\n")
    r.draw("added", 2100, 3)
    r.pack(format="unity", pixel_art=True)
    after = unity_meta()
    old, new = (meta["TextureImporter"] for meta in (before, after))
    assert old["spriteSheet"]["nameFileIdTable"].items() < new["spriteSheet"]["nameFileIdTable"].items()
    assert (after["guid"], new["mipmaps"]["enableMipMap"], new["userData"]) == ("ab" * 16, 1, "mine")
    assert (new["platformSettings"][0]["maxTextureSize"], new["textureSettings"]["filterMode"]) == (4096, 0)
    path.write_text(changed := path.read_text() + "  assetBundleName: mine\n")
    r.pack(format="json")
    assert path.read_text() == changed
    r.pack(format="unity", output="elsewhere/sheet")
    assert unity_meta("elsewhere/sheet.png.meta")["guid"] == before["guid"]


@every_reader
def test_a_merge_describes_its_regions(reader):
    textures = {"Brick": s.noise(32, 16, seed=1), "Wood: oak": s.noise(20, seed=2)}
    for name, pixels in textures.items():
        s.quad(s.textured(name, pixels))
    s.merge(region_format=r.EVERY_FORMAT, name="set")
    frames, _ = r.read(reader, "atlas/set" if reader in (r.libgdx, r.godot) else "atlas/set_basecolor")
    for name, pixels in textures.items():
        seen = frames[name.replace(":", "%3A") if reader is r.libgdx else name]
        assert np.array_equal(seen.rebuilt()[::-1, :, :3], pixels)
