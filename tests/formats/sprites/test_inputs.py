"""Finding sprites, and reading the metadata file."""

import json
import sys
import tomllib
from pathlib import Path

import pytest
import sheet_readers as r
import support as s

from atlas_addon.core.errors import AtlasError

pytestmark = pytest.mark.usefixtures("blank")

TOML = '[frames."é"]\norigin = [1.5, 2]\n[animations.walk]\nfps = 5\n'


def test_frames_are_named_by_their_path_and_other_files_are_passed_over():
    sprites = {name: r.draw(name) for name in ("a.b", "deep/er/c")}
    sprites |= {"loose": r.draw("loose", folder="more")}
    r.draw("unasked", folder="more")
    r.draw(".cache/e")
    for name in ("License.txt", "._a.png", "a.b.png.import", "other.json"):
        Path("art", name).write_text("not an image")
    Path("art/sprites.json").write_text('{"frames": [], "meta": {"app": "another packer"}}')
    r.pack("art", "more/loose.png", "art/a.b.png")
    r.assert_rebuilds(sprites)


@pytest.mark.skipif(sys.platform == "win32", reason="Making a link needs special rights")
def test_linked_folders_are_followed_but_not_in_a_circle():
    sprites = {"deep/c": r.draw("deep/c"), "linked/d": r.draw("d", folder="far")}
    Path("art/linked").symlink_to("../far")
    Path("art/deep/loop").symlink_to("..")
    r.pack("art")
    r.assert_rebuilds(sprites)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("suffix", ["toml", "json"])
def test_metadata_reads_the_same_however_it_was_saved(encoding, newline, suffix):
    for name in ("e\u0301", "walk1", "walk2"):
        r.draw(name)
    text = TOML if suffix == "toml" else json.dumps(tomllib.loads(TOML), indent=1, ensure_ascii=False)
    Path(f"art/sprites.{suffix}").write_text(text, encoding, newline=newline)
    sheet = r.pack().sheet
    assert (sheet.frames["é"].marks.origin, sheet.animations["walk"].fps) == ((1.5, 2), 5)


def test_a_subfolder_has_its_own_metadata_and_a_named_file_replaces_all():
    for name in ("coin", "hero/b_10", "hero/b_9"):
        r.draw(name)
    Path("art/sprites.toml").write_text('frames."*".origin = [1, 1]')
    Path("art/hero/sprites.toml").write_text('frames."*".origin = [2, 2]\nanimations.go.frames = ["b_*"]')
    Path("other.toml").write_text("frames.coin.origin = [3, 3]")

    def origins(*paths, **values):
        return [frame.marks.origin for frame in r.pack(*paths, **values).sheet.frames.values()]

    assert origins() == [(1, 1), (2, 2), (2, 2)]
    assert r.read()[1]["hero/go"] == ["hero/b_9", "hero/b_10"]
    assert origins("art/coin.png") == [(1, 1)]
    assert origins(metadata="other.toml") == [(3, 3), None, None]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"animations": {"go": {"frames": ["walk_1", "walk_3"]}}}', 'animation "go" names "walk_3"'),
        ('{"animations": {"go": {"frames": []}}}', "one or more names"),
        ('{"animations": {"wlak": {"fps": 3}}}', 'Did you mean "walk"'),
        ('{"animations": {"walk": {"fps": 0}}}', "fps of"),
        ('{"animations": {"walk": {"fps": NaN}}}', "fps of"),
        ('{"animations": {"walk": {"fps": 5, "duration": 200}}}', "both fps and duration"),
        ('{"animations": {"walk": {"loop": "no"}}}', "true or false"),
        ('{"animations": {"walk": {"tags": {"t": {"start": 0, "end": 2}}}}}', 'end of the tag "t"'),
        ('{"animations": {"walk": {"tags": {"t": {"start": 1, "end": 0}}}}}', 'end of the tag "t"'),
        ('{"animations": {"\\ud800": {"frames": ["walk_1"]}}}', "surrogates"),
        ('{"frames": {"hero": {}}}', "no such sprite"),
        ('{"frames": {"walk_1": {"orign": [1, 2]}}}', 'Did you mean "origin"'),
        ('{"frames": {"walk_1": {"origin": [1, true]}}}', "must be a number"),
        ('{"frames": {"walk_1": {"origin": "1, 2"}}}', "[x, y]"),
        ('{"frames": {"walk_1": {"boxes": {"hit": {"x": 1, "y": 1}}}}}', "needs w, h"),
        ('{"frames": {"walk_1": {"borders": {"left": 1.5}}}}', "whole number"),
        ('{"frames": {"walk_1": {}, "walk_1": {}}}', "given twice"),
        ('{"frames": {},\n}', "not valid JSON"),
        ("[]", "must be a table"),
        pytest.param("[" * 100_000, "", id="deeply nested"),
    ],
)
def test_wrong_metadata_names_the_file_and_the_cause(text, words):
    r.draw("walk_1"), r.draw("walk_2")
    Path("art/sprites.json").write_text(text)
    before = s.files_below()
    with pytest.raises(AtlasError, match=r"sprites\.json") as failure:
        r.pack()
    assert words in str(failure.value)
    assert s.files_below() == before
