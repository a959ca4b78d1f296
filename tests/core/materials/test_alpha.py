"""Where opaque ends and a cut-out begins, and where that becomes see-through."""

import numpy as np
import plain_support as p
import pytest

from atlas_addon.core.materials.alpha import settle_alpha
from atlas_addon.core.shading.split_material import ALPHA, ShellNode, SplitMaterial
from atlas_addon.core.shading.terms import evaluate, less


def settled(alpha, patches=None, may_harden=False):
    split = SplitMaterial((ShellNode("OutputMaterial", (), ()),), {ALPHA: (alpha,)}, {}, None, p.SETTINGS, set())
    return settle_alpha(split, patches, can_round=True, may_harden=may_harden)


def kind_of(alpha, patches=None):
    split = settled(alpha, patches)
    return "soft" if split.traits["is_soft"] else "cut-out" if split.is_cut_out else "opaque"


def rows(*counts_and_values, interpolation="Closest"):
    values = np.concatenate([np.full((count, 4), value, np.float32) for count, value in counts_and_values])
    return p.texel(values, interpolation=interpolation)


@pytest.mark.parametrize(("alpha", "kind"), [(0.9993, "opaque"), (0.9985, "soft")])
def test_alpha_that_a_byte_cannot_tell_from_one_is_opaque(alpha, kind):
    assert kind_of(alpha) == kind


@pytest.mark.parametrize(("soft_rows", "kind"), [(3, "cut-out"), (6, "soft")])
def test_alpha_is_rounded_only_where_texels_that_are_all_but_solid_are_rare(soft_rows, kind):
    assert kind_of(rows((200 - soft_rows, 1), (soft_rows, 0.98), (200, 0))) == kind


@pytest.mark.parametrize("alpha", [0.05, 0.5, 0.95])
def test_soft_alpha_is_never_hardened(alpha):
    assert kind_of(rows((400, 1), (1, alpha), (200, 0))) == "soft"


@pytest.mark.parametrize(
    ("clear", "solid", "kind"), [(0.007, 1, "cut-out"), (0.015, 1, "soft"), (0, 0.993, "cut-out"), (0, 0.985, "soft")]
)
def test_compression_noise_does_not_make_a_cut_out_soft(clear, solid, kind):
    assert kind_of(rows((8, clear), (8, solid))) == kind


@pytest.mark.parametrize(("interpolation", "kind"), [("Closest", "cut-out"), ("Linear", "soft")])
def test_filtering_makes_a_fine_mesh_of_holes_soft(interpolation, kind):
    assert kind_of(rows(*[(2, 0), (2, 1)] * 8, interpolation=interpolation)) == kind


def test_a_layout_of_version_1_still_counts_a_gentle_ramp_as_cut_out():
    ramp = rows((20, 0), (1, 0.3), (1, 0.7), (120, 1), interpolation="Linear")
    assert settled(ramp, may_harden=True).is_cut_out


@pytest.mark.parametrize(("top_px", "kind"), [(100, "opaque"), (102, "cut-out")])
def test_clear_texels_just_beside_the_faces_do_not_count(top_px, kind):
    (surface,) = p.finder_of(p.quads(p.material(), (0, 0, 1, top_px / 1024))).surfaces
    assert kind_of(rows((100, 1), (924, 0)), surface.patches) == kind


@pytest.mark.parametrize(("peak", "is_kept"), [(70.0, True), (150.0, False)])
def test_a_huge_range_before_a_cutoff_is_clamped_to_keep_the_edge_precise(peak, is_kept):
    (stored,) = settled(less(0.5, p.texel(np.array([[0, 255]], np.uint8)) * peak)).inputs[ALPHA]
    at_cutoff, far_above = evaluate([stored], lambda _: np.array([0.5, 10]) / peak)[0]
    assert (at_cutoff, far_above < 1) == (pytest.approx(0.5), is_kept)
