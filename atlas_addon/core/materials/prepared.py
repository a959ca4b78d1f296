"""Make a surface ready for merging."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from ..conversion.limits import within_format
from ..errors import CannotMergeError
from ..images.pictures import Affine, Sampler
from ..ndarrays import Floats
from ..passes import Use
from ..resolution.sharpness import sharpened
from ..shading.grids import TexelGrid, fit_grid
from ..shading.split_material import NORMAL, InputKey, SplitMaterial, is_avatar
from ..shading.terms import Operation, Terms, samplers_of, with_samplers
from ..target import Target
from ..tolerances import VISIBLE_SLIDE_PX
from .alpha import settle_alpha
from .bakes import Bake
from .surfaces import Surface


class Textured(NamedTuple):
    """The inputs that a surface reads through one UV map."""

    grid: TexelGrid
    to_tile: Affine
    inputs: dict[InputKey, Terms]


@dataclass(frozen=True, eq=False)
class PreparedMaterial:
    """A surface with its alpha settled, and its textured inputs on a grid for each UV map."""

    surface: Surface
    split: SplitMaterial
    bake: Bake | None
    textured: dict[str, Textured]  # By UV map.

    @property
    def use(self) -> Use:
        return self.surface.use

    @property
    def name(self) -> str:
        return self.surface.material.name

    @property
    def method(self) -> str:
        """Where its texels come from: PLAIN, COPIED, COMPUTED or BAKED."""
        if self.bake or not self.textured:
            return "BAKED" if self.bake else "PLAIN"
        return "COMPUTED" if any(_is_computed(textured.inputs) for textured in self.textured.values()) else "COPIED"

    @property
    def own_uvs(self) -> Floats | None:
        return self.bake.canvas.own_uvs if self.bake else None


def prepare(surface: Surface, bake: Bake | None, target: Target, is_forced: bool = False) -> PreparedMaterial:
    has_own_uvs = bake is not None and bake.canvas.own_uvs is not None
    split = within_format(bake.split() if bake else surface.split, target, is_forced)
    can_round = target.rounds_alpha and not is_avatar(split.shell)
    split = settle_alpha(split, None if has_own_uvs else surface.patches, can_round, target.hardens_alpha)
    by_layer: dict[str, dict[InputKey, Terms]] = {}
    samplers: dict[str, dict[Sampler, None]] = {}
    traits = dict(split.traits)
    for key, terms in split.textured_inputs().items():
        own = samplers_of(terms)
        densest = max(own, key=lambda sampler: sampler.picture.width * sampler.picture.height)
        by_layer.setdefault(densest.layer, {})[key] = terms
        samplers.setdefault(densest.layer, {}).update(dict.fromkeys(own))
        traits[key, "interpolation"] = densest.interpolation
    textured = {}
    for layer, inputs in by_layer.items():
        grid, to_tile, changed = fit_grid(list(samplers[layer]), any(key.role == NORMAL for key in inputs))
        if changed:
            inputs = {key: with_samplers(terms, changed) for key, terms in inputs.items()}
        if changed or len(samplers[layer]) > 1 or _is_computed(inputs):
            grid = sharpened(grid, inputs)
        textured[layer] = Textured(grid, to_tile, inputs)
    return PreparedMaterial(surface, replace(split, traits=traits), bake, textured)


def _is_computed(inputs: dict[InputKey, Terms]) -> bool:
    return any(Operation in map(type, terms) for terms in inputs.values())


def check_slide(member: PreparedMaterial) -> None:
    """Subdivision smooths UVs across material borders. In an atlas those borders become seams, where it does not."""
    for mesh, selection in member.surface.patches:
        if not mesh.slide or isinstance(selection.faces, slice):
            continue
        for layer, (grid, to_tile, _) in member.textured.items():
            texels_per_uv = max(grid.size) * max(map(abs, to_tile[:2] + to_tile[3:5]))
            if (texels := mesh.slide(layer, selection.faces) * texels_per_uv) > VISIBLE_SLIDE_PX:
                raise CannotMergeError(
                    f'Subdividing "{mesh.name}" would slide its texture by {texels:.0f} texels at material borders',
                    "Apply the modifier, or set its UV Smooth to None",
                )
