"""What an array's material can hold."""

from functools import partial

import plain_support as p
import pytest

from atlas_addon.core.materials.preparing import Request
from atlas_addon.core.passes import until_accepted
from atlas_addon.core.settings import MergeSettings
from atlas_addon.core.snapshot import SceneSnapshot
from atlas_addon.core.target import Target
from atlas_addon.core.texture_arrays.from_materials import plan_arrays
from atlas_addon.core.texture_arrays.numbering import KnownIndices
from atlas_addon.core.texture_arrays.settings import ArraySettings
from atlas_addon.jobs.progress import run


@pytest.mark.parametrize(("count", "is_left_out"), [(10, False), (15, True)])
def test_a_shader_with_more_maps_than_eevee_can_preview_is_left_out(count, is_left_out):
    tints = ({f"Tint {n}": (n / count, blue, blue, 1.0) for n in range(count)} for blue in (0.0, 1.0))
    meshes = [p.quads(p.material(name, **inputs)) for name, inputs in zip("AB", tints)]
    request = Request(SceneSnapshot("Model", meshes), MergeSettings(), Target())
    plan = run(until_accepted(partial(plan_arrays, request, settings=ArraySettings(), indices=KnownIndices())))
    assert bool(plan.left_out) == is_left_out
