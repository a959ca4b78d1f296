"""Where a value is near enough to what a format holds."""

from types import SimpleNamespace

import plain_support as p
import pytest

from atlas_addon.core.atlas.own_pages import fits_own_page
from atlas_addon.core.conversion.limits import within_format
from atlas_addon.core.conversion.model_formats import is_usual_ior
from atlas_addon.core.conversion.principled import Reducer
from atlas_addon.core.conversion.stills import Stiller
from atlas_addon.core.geometry.regions import Regions
from atlas_addon.core.paint.sampling import Window
from atlas_addon.core.shading.dependence import Dependence, UvNames
from atlas_addon.core.shading.graph import BLACK, WHITE
from atlas_addon.core.shading.split import split_graph
from atlas_addon.core.target import Target


@pytest.mark.parametrize(("ior", "expected"), [(1.45, True), (1.42, False)])
def test_the_old_default_ior_counts_as_the_new_one(ior, expected):
    assert is_usual_ior(ior) == expected


@pytest.mark.parametrize(("red", "is_lost"), [(1.015, False), (1.03, True)])
def test_a_color_barely_above_one_is_clamped_without_a_warning(red, is_lost):
    split = split_graph(p.material(Color=(red, 0.5, 0.5, 1.0)).graph, UvNames())
    assert bool(within_format(split, Target(format="FBX", output="FILE")).lost) == is_lost


@pytest.mark.parametrize(("share", "is_metal"), [(0.25, False), (0.5, True)])
def test_a_little_gloss_is_a_highlight_and_much_of_it_a_metal(share, is_metal):
    defaults = dict.fromkeys(("Metallic", "Transmission Weight", "Emission Strength"), 0.0) | {
        "Base Color": WHITE,
        "Emission Color": BLACK,
        "Specular Tint": WHITE,
        "Specular IOR Level": 0.5,
        "Roughness": 0.5,
        "IOR": 1.5,
    }
    glossy = p.shader("BsdfAnisotropic", Color=WHITE, Roughness=0.2)
    mix = p.shader("MixShader", Fac=share, Shader=p.shader(Color=WHITE), Shader_001=glossy)
    shade = Reducer(defaults, Stiller(Dependence(UvNames()), {}), {}).shade(mix)
    assert (shade.inputs["Metallic"] > 0) == is_metal


@pytest.mark.parametrize(("side", "expected"), [(3000, True), (6000, False)])
def test_a_converted_material_gets_a_page_no_larger_than_every_platform_takes(side, expected):
    source = SimpleNamespace(samplers=[p.texel(p.noise(64)).sampler], regions=Regions([Window(0, 0, side, 64)]))
    assert fits_own_page(source) == expected
