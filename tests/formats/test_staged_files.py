import pytest

from atlas_addon.core.errors import AtlasError
from atlas_addon.core.names import DistinctStems
from atlas_addon.formats.staged_files import Receipt, StagedFiles


def write(folder, text, fails=False):
    receipt = Receipt(folder / "a.txt")
    with StagedFiles(folder, receipt.unchanged()) as pending:
        pending.stage("a.txt").write_text(text)
        pending.stage("below/b.txt").write_text(text)
        pending.publish(receipt)
        if fails:
            raise KeyError


def contents(folder):
    return {path: path.is_file() and path.read_text() for path in folder.rglob("*")}


def test_a_failure_after_publishing_takes_everything_back(tmp_path):
    with pytest.raises(KeyError):
        write(tmp_path / "new/folder", "first", fails=True)
    assert contents(tmp_path) == {}
    write(tmp_path, "first")
    before = contents(tmp_path)
    with pytest.raises(KeyError):
        write(tmp_path, "second", fails=True)
    assert contents(tmp_path) == before


def test_only_unchanged_files_of_an_earlier_run_are_replaced(tmp_path):
    write(tmp_path, "first")
    write(tmp_path, "second")
    (tmp_path / "below/b.txt").write_text("edited")
    with pytest.raises(AtlasError, match="exists already"):
        write(tmp_path, "third")
    assert (tmp_path / "a.txt").read_text() == "second"


def test_stems_are_safe_and_distinct_on_every_system():
    stems = DistinctStems()
    names = ["Wood", "wood", "../x", "nul.txt", "COM1", "a. ", "\u00e9", "e\u0301", ""]
    expected = ["Wood", "wood_2", "_x", "_nul.txt", "_COM1", "a", "\u00e9", "\u00e9_2", "untitled"]
    assert [stems.claim(name) for name in names] == expected
