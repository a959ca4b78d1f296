import pytest

from atlas_addon.core.errors import UsageError
from atlas_addon.core.settings import MaterialSettings, MergeSettings
from atlas_addon.formats.settings_file import read_settings

TEXT = 'max_size = 2048\ntarget = "unity-hdrp"\n\n[materials."髪 1"]\nscale = 1\ntiling = "cut"\n'


def read(tmp_path, data):
    (tmp_path / "atlas.toml").write_bytes(data)
    return read_settings(tmp_path / "atlas.toml", MergeSettings())


@pytest.mark.parametrize("data", [TEXT.encode(), TEXT.encode("utf-8-sig"), TEXT.replace("\n", "\r\n").encode()])
def test_files_read_the_same_however_they_were_saved(data, tmp_path):
    expected = MergeSettings(max_size="2048", target="UNITY_HDRP", materials={"髪 1": MaterialSettings(tiling="CUT")})
    assert read(tmp_path, data) == expected


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"paddin = 4", 'no setting "paddin". Did you mean "padding"'),
        (b'padding = "4"', "padding must be a whole number, not '4'"),
        (b"padding = true", "padding must be a whole number"),
        (b"padding = 999", "padding must be from -1 to 256"),
        (b'packer = "best"', "packer must be one of auto, shelf, maxrects"),
        (b"max_size = 2048x1024", "line 1"),
        (b"materials = 3", "a table for each material"),
        (b"[materials.Hair]\nsize = 1", 'For material "Hair"'),
        (TEXT.encode("utf-16"), "not UTF-8"),
    ],
)
def test_mistakes_are_named(data, words, tmp_path):
    with pytest.raises(UsageError, match=r"atlas\.toml") as failure:
        read(tmp_path, data)
    assert words in str(failure.value)
