import pytest

from atlas_addon.core.names import safe_stem


@pytest.mark.parametrize(("letters", "is_whole"), [(70, True), (150, False)])
def test_only_a_name_that_could_overflow_a_windows_path_is_shortened(letters, is_whole):
    assert (safe_stem("a" * letters) == "a" * letters) == is_whole
