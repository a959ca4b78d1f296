"""The figures of the report."""

import bpy
import pytest
import support as s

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
