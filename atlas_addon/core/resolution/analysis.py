"""Measure the detail of one source's inputs, each by what it does to the look."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from ..maps.ranges import unmultiplied
from ..ndarrays import Bools, Floats
from ..paint.footprint import Footprint
from ..paint.sampling import Window, channel_of
from ..paint.texels import Loaded, values_in
from ..shading.grids import TexelGrid
from ..shading.split_material import ALPHA, COLOR, DATA, NORMAL, InputKey
from ..shading.terms import Terms, Texel, bounds, is_constant, samplers_of, texels_of
from ..tolerances import VISIBLE_ERROR
from .appearance import appearance_of, gloss_gain
from .pyramid import BLOCK_PX, TOP_LEVEL, Levels, Measure, block_ranges, coarsest_levels, spread

_CLEAR = 0.25 / 255  # Alpha that is stored as zero.
_CUBIC_GAIN = 2.0  # Cubic filtering blurs twice as much as linear filtering.


def measure_of(key: InputKey, terms: Terms, grid: TexelGrid, loaded: Loaded) -> Measure:
    return Measure(partial(values_in, terms, grid.size, loaded=loaded), appearance_of(key), key.role == NORMAL)


def may_resample(terms: Terms) -> bool:
    """A bake has found its own density, and has no texels yet while the first plan is made."""
    return not any(sampler.interpolation == "Closest" or sampler.picture.is_baked for sampler in samplers_of(terms))


def roughness_for(normal: InputKey, inputs: Mapping[InputKey, Terms]) -> InputKey | None:
    wanted = normal.node, normal.socket.replace("Normal", "Roughness")
    return next((key for key in inputs if key[:2] == wanted and key != normal), None)


@dataclass(frozen=True, eq=False)
class Analysis:
    """An input whose pictures are not all loaded keeps its texels wherever it can be seen."""

    grid: TexelGrid
    inputs: Mapping[InputKey, Terms]  # With the plain roughness of each normal.
    cutoff: float | None  # Where alpha is cut off, if it is.
    area: Window
    footprint: Callable[[], Footprint]
    loaded: Loaded

    def levels(self, key: InputKey, is_hopeless: Callable[[Measure, Bools | None], bool] | None = None) -> Levels:
        """`is_hopeless` may spare the work, given which blocks are not clear."""
        terms, shape = self.inputs[key], (self.area.height // BLOCK_PX, self.area.width // BLOCK_PX)
        if not may_resample(terms):
            return np.zeros(shape, np.uint8)
        if self._can_read(terms) and all(map(self._is_flat, texels_of(terms))):
            return np.full(shape, TOP_LEVEL, np.uint8)
        # Displacement and outlines move vertices, which shows even where the surface does not.
        shows_anyway = key == ALPHA or key.role == DATA or "Outline" in key.socket
        visible = self._alpha_range[1] > _CLEAR if not shows_anyway and self._alpha_range else None
        measure = self._measure(key) if self._can_read(terms) else None
        if measure is None or (is_hopeless and is_hopeless(measure, visible)):
            return np.zeros(shape, np.uint8) if visible is None else (~visible * TOP_LEVEL).astype(np.uint8)
        needed = self._used if visible is None else visible
        levels = coarsest_levels(measure, self.footprint(), needed & ~self._cut_edges(key), self._gain(key))
        levels[~needed] = TOP_LEVEL
        return levels

    def _can_read(self, terms: Terms) -> bool:
        return all(sampler.picture in self.loaded for sampler in samplers_of(terms))

    def _is_flat(self, texel: Texel) -> bool:
        values = channel_of(self.loaded[texel.sampler.picture], texel.channel)
        is_even = all((own == values[0, 0]).all() for own in (values[::16, ::16], values))
        return is_even and "CLIP" not in texel.sampler.wraps

    def _measure(self, key: InputKey) -> Measure:
        terms = self.inputs[key]
        if key.role == COLOR and not is_constant(unmultiplied(terms)[1]):  # That alpha may be stored beside it.
            alpha = Texel(samplers_of(terms)[0], 3)
            terms = terms if self._is_flat(alpha) else (*terms, alpha)
        return measure_of(key, terms, self.grid, self.loaded)

    def _range(self, key: InputKey) -> tuple[Floats, Floats] | None:
        terms = self.inputs.get(key)
        if not terms or is_constant(terms) or not self._can_read(terms):
            return None
        return block_ranges(self._measure(key).read, self.footprint())

    @cached_property
    def _alpha_range(self) -> tuple[Floats, Floats] | None:
        return self._range(ALPHA)

    @cached_property
    def _used(self) -> Bools:
        bits = self.footprint().bits
        used: Bools = bits.reshape(-1, BLOCK_PX, bits.shape[1]).any(axis=1)
        return used

    def _cut_edges(self, key: InputKey) -> Bools | np.bool_:
        """However soft alpha is, its cut-off is a sharp edge, which the least error moves."""
        if key != ALPHA or self.cutoff is None or not self._alpha_range:
            return np.False_
        low, high = self._alpha_range
        return spread((low < self.cutoff + VISIBLE_ERROR) & (high > self.cutoff - VISIBLE_ERROR))

    def _gain(self, key: InputKey) -> Floats | float:
        gain = 1.0 if all(s.interpolation == "Linear" for s in samplers_of(self.inputs[key])) else _CUBIC_GAIN
        return gain * gloss_gain(self._least_roughness(key)) if key.role == NORMAL else gain

    def _least_roughness(self, normal: InputKey) -> Floats:
        """A shader with none, such as a toon shader with its sharp steps, counts as a mirror."""
        if not (key := roughness_for(normal, self.inputs)):
            return np.zeros(1)
        found = self._range(key)
        return np.nan_to_num(found[0] if found else np.array([bounds(self.inputs[key][0])[0]])).clip(0, 1)
