"""Which sources may lose texels to make a page fit."""

import plain_support as p
import pytest

from atlas_addon.core.atlas import plan as planning


@pytest.fixture
def item_for(monkeypatch):
    """What is handed to placing for the one textured mesh."""
    choose, chosen = planning.choose_resolution, []
    monkeypatch.setattr(planning, "choose_resolution", lambda *given: chosen.append(choose(*given)) or chosen[-1])

    def item_for(pixels, box=(0, 0, 1, 1), **settings):
        mesh = p.quads(p.material(Color=p.texture(pixels)), box, forbids_cuts="Subdivision")
        p.plan_of(mesh, p.quads(p.material("Plain", Color=(1.0,) * 4)), detail="EXACT", **settings)
        return next(own[0] for source, own in chosen[-1].items.items() if source.grid)

    return item_for


@pytest.mark.parametrize(("height", "expected"), [(24, False), (48, True)])
def test_a_thin_strip_is_never_squeezed(height, expected, item_for):
    assert item_for(p.noise(512, height)).may_squeeze == expected


@pytest.mark.parametrize(("used_px", "expected"), [(506, True), (500, False)])
def test_faces_that_nearly_fill_a_large_texture_may_be_squeezed(used_px, expected, item_for):
    assert item_for(p.noise(512), (0, 0, used_px / 512, used_px / 512)).may_squeeze == expected


def test_repeats_that_must_be_stored_take_about_a_quarter_of_a_page(item_for):
    item = item_for(p.noise(512), (0, 0, 20, 20), single_material=True)
    assert 0.2 < item.width * item.height / 4096**2 < 0.3
