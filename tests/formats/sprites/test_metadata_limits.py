import json
from contextlib import nullcontext

import pytest

from atlas_addon.core.errors import AtlasError
from atlas_addon.formats.sprites.metadata import Metadata


@pytest.mark.parametrize(("fps", "is_taken"), [(0.0005, False), (0.002, True), (700_000, True), (1_500_000, False)])
def test_numbers_that_no_sheet_has_are_refused(fps, is_taken, tmp_path):
    path, metadata = tmp_path / "sprites.json", Metadata(["walk_1", "walk_2"], fps=10)
    path.write_text(json.dumps({"animations": {"walk": {"fps": fps}}}))
    with nullcontext() if is_taken else pytest.raises(AtlasError, match="must be a number from"):
        metadata.read(path)
    assert metadata.animations["walk"].fps == (fps if is_taken else 10)
