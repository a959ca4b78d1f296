"""Which other .blend files in a folder could show an atlas."""

import os
import time
from pathlib import Path

import pytest
import support as s

from atlas_addon.formats.atlas_receipts import AtlasReceipt, receipt_path
from atlas_addon.scene.images.atlas_files import FileOwnership

pytestmark = pytest.mark.usefixtures("blank")


@pytest.mark.parametrize(("minutes_older", "is_own"), [(45, False), (90, True)])
def test_a_file_that_is_a_little_older_than_an_atlas_may_be_a_copy_that_shows_it(minutes_older, is_own):
    blend, atlas = s.save_blend(), s.save_pixels("atlas.png", s.solid((1, 2, 3)))
    receipt_path(atlas).parent.mkdir()
    receipt_path(atlas).write_text(AtlasReceipt("digest", "identity", blend.name).text())
    Path("copy.blend").write_bytes(b"BLENDER\0//atlas.png\0")
    os.utime(atlas, (time.time() + 60 * minutes_older,) * 2)
    assert FileOwnership([], []).is_own(atlas) == is_own
