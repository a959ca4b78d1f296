"""The bounds on what a lossy encoder may do."""

import numpy as np
import pytest

from atlas_addon.core.images.artifacts import EXACT, FILTERED, UNREAD, Reference


def passes(error, blocks=100, contrast=0, reading=FILTERED, gain=1.0):
    """For an image of 100 blocks, of which so many are off by the error."""
    pixels = np.full((8, 800, 3), 100, np.uint8)
    pixels[::2] += contrast
    decoded = pixels.copy()
    decoded[:, : 8 * blocks] += error
    return Reference(pixels, np.full((8, 800), reading, np.uint8), gain).looks_like(decoded)


@pytest.mark.parametrize(
    ("largest", "case"),
    [
        (2, {}),
        (6, {"contrast": 20}),
        (10, {"blocks": 5}),
        (2, {"blocks": 6}),
        (3, {"blocks": 1, "contrast": 20, "reading": EXACT}),
        (1, {"gain": 2}),
    ],
)
def test_the_largest_error_that_does_not_show(largest, case):
    assert passes(largest, **case)
    assert not passes(largest + 1, **case)


def test_texels_that_no_face_reads_do_not_count():
    assert passes(100, reading=UNREAD)


def test_a_sample_holds_only_tiles_that_faces_read():
    pixels, reading = np.zeros((1000, 1000, 3), np.uint8), np.zeros((1000, 1000), np.uint8)
    pixels[512:640], reading[512:640] = 9, FILTERED
    sample = Reference(pixels, reading).sample()
    assert sample.pixels.size < pixels.size / 4
    assert (sample.pixels == 9).all()
    assert np.count_nonzero(reading) == 128 * 1000
