"""Which faces and materials can take part as they are."""

import plain_support as p
import pytest

from atlas_addon.core.errors import CannotMergeError
from atlas_addon.core.materials.groups import is_alike
from atlas_addon.core.materials.prepared import check_slide, prepare
from atlas_addon.core.target import Target


@pytest.mark.parametrize(("u", "is_left_out"), [(6000, False), (12000, True)])
def test_faces_whose_uvs_are_too_coarse_for_texels_are_left_out(u, is_left_out):
    mesh = p.quads(p.material(Color=p.texture(p.noise(4))), (u, 0, u + 1, 1))
    assert bool(p.finder_of(mesh).faces_left_out) == is_left_out


@pytest.mark.parametrize(("overhang", "is_left_out"), [(1e-5, False), (1e-3, True)])
def test_rounding_does_not_take_a_face_across_a_udim_border(overhang, is_left_out):
    mesh = p.quads(p.material(Color=p.texture(p.noise(4), is_udim=True)), (0, 0, 1 + overhang, 1))
    assert bool(p.finder_of(mesh).faces_left_out) == is_left_out


@pytest.mark.parametrize(("difference", "expected"), [(1e-6, True), (1e-4, False)])
def test_values_that_differ_only_by_rounding_need_no_map(difference, expected):
    assert is_alike((0.5 + difference,), (0.5,)) == expected


def test_a_texture_may_slide_under_subdivision_by_less_than_half_a_texel():
    def check(slide_px):
        textured, box = p.material(Color=p.texture(p.noise(64))), (0, 0, 1, 1)
        (surface,) = p.finder_of(p.quads(textured, box, box, slide=lambda *_: slide_px / 64)).surfaces
        surface.patches[0] = surface.patches[0].narrowed([0])
        check_slide(prepare(surface, None, Target()))

    check(0.4)
    with pytest.raises(CannotMergeError, match="would slide"):
        check(0.7)
