"""What a format cannot hold, and how much a material magnifies its errors."""

import pytest

from atlas_addon.core.atlas.image_formats import _gain_of, obstacle_to
from atlas_addon.core.atlas.placing import PageImage
from atlas_addon.core.maps.channels import Channel
from atlas_addon.core.paint.light import Encoding
from atlas_addon.core.shading.split_material import COLOR, DATA, FACTOR, InputKey


def image(width=64, channels=3, **encoding):
    return PageImage("map", width, 64, channels, Encoding(**encoding), 1, {})


@pytest.mark.parametrize(
    ("own", "holders"),
    [
        (image(), "PNG JPEG WEBP"),
        (image(bits=16), "PNG"),
        (image(channels=4), "PNG WEBP"),
        (image(16383), "PNG JPEG WEBP"),
        (image(16384), "PNG JPEG"),
    ],
)
def test_which_formats_hold_a_map(own, holders):
    assert [name for name in ("PNG", "JPEG", "WEBP") if not obstacle_to(own, name)] == holders.split()


@pytest.mark.parametrize(("role", "scale", "gain"), [(COLOR, 0.5, 1), (COLOR, 100, 8.1), (FACTOR, 1, 1), (DATA, 1, 3)])
def test_strong_emission_and_live_nodes_magnify_errors(role, scale, gain):
    channels = [Channel(InputKey(1, "Socket", role), scale=scale)]
    assert _gain_of(image(is_srgb=role == COLOR), channels) == pytest.approx(gain, abs=0.05)
