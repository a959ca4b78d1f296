"""three.js derives tangents from the UVs where a mesh has none, so under a normal map they must keep their shape."""

import numpy as np
import pytest
import support as s
from formats.gltf.building import Texture, material, model, sheet, tangents, write
from formats.gltf.viewing import merged

pytestmark = pytest.mark.usefixtures("blank")


def bumpy(seed, width=96):
    pixels = np.tile(s.bumps(96, seed), (1, width // 96, 1))
    return material(seed, normalTexture={"index": Texture(pixels)})


def stretches(after):
    """How much wider than high the unit square of each sheet has become."""
    spans = (np.ptp(after.values(own["attributes"]["TEXCOORD_0"]), axis=0) for own in after.primitives)
    return [across / up for across, up in spans]


@pytest.mark.parametrize("shape", ["AUTO", "POWER_OF_TWO", "TIGHT"])
def test_a_page_stretches_uvs_only_where_there_are_tangents(shape):
    _, after, _ = merged(write(model(bumpy(1), bumpy(2))), page_shape=shape)
    assert stretches(after) == pytest.approx([1, 1], abs=0.26)
    primitives = [sheet(2.0 * number, TANGENT=tangents) for number in range(2)]
    _, after, _ = merged(write(model(bumpy(1), bumpy(2), primitives=primitives)), "other/merged.glb", page_shape=shape)
    assert all(abs(np.log2(stretch)) > 0.8 for stretch in stretches(after))


def test_normal_maps_of_other_proportions_get_a_page_of_theirs():
    _, after, _ = merged(write(model(bumpy(1), bumpy(2), bumpy(3, 192), bumpy(4, 192))), materials=2)
    assert stretches(after) == pytest.approx([1] * 4, abs=0.26)
