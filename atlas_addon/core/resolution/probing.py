"""Tell from a few rows that an input is full of fine detail, so that photographs are spared the analysis."""

from dataclasses import dataclass

import numpy as np

from ..images.pictures import IDENTITY, Picture
from ..ndarrays import Bools, Ints, Pixels
from ..paint.sampling import Window
from ..shading.grids import TexelGrid
from ..shading.split_material import InputKey
from ..shading.terms import Terms, samplers_of
from .analysis import measure_of
from .pyramid import BLOCK_PX, Measure, shows_halving

_ROWS = 4  # Of blocks.
_WORTH_PROBING_BLOCKS = 24 * 24  # Up to here, the whole analysis takes no longer.
# Where this share of the blocks has fine detail, hardly an island is without any.
_MOSTLY_FINE = 0.5
# Less will do for the first rows of a file, whose size has already shown that there is much in it.
_OFTEN_FINE = 0.2


@dataclass(frozen=True, eq=False)
class Probe:
    grid: TexelGrid
    area: Window
    used: Bools  # Some of the blocks that faces touch.

    def is_hopeless(self, measure: Measure, visible: Bools | None) -> bool:
        needed = self.used if visible is None else self.used & visible
        is_worth_it = needed.size > _WORTH_PROBING_BLOCKS
        return is_worth_it and self._fine_share(measure, needed, np.arange(len(needed))) > _MOSTLY_FINE

    def is_fine_at_top(self, picture: Picture, first_rows: Pixels, inputs: dict[InputKey, Terms]) -> bool:
        """Whether the rows that a file starts with have fine detail where faces use them."""
        pixels = np.zeros((picture.height, *first_rows.shape[1:]), first_rows.dtype)  # Zeros take no memory.
        pixels[-len(first_rows) :] = first_rows
        bottom = self.grid.height * (1 - len(first_rows) / picture.height)
        starts = self.area.y + BLOCK_PX * np.arange(len(self.used))
        rows = np.flatnonzero((starts >= bottom + BLOCK_PX) & (starts <= self.grid.height - 2 * BLOCK_PX))
        return any(
            self._fine_share(measure_of(key, terms, self.grid, {picture: pixels}), self.used, rows) > _OFTEN_FINE
            for key, terms in inputs.items()
            if {(sampler.picture, sampler.matrix) for sampler in samplers_of(terms)} == {(picture, IDENTITY)}
        )

    def _fine_share(self, measure: Measure, needed: Bools, rows: Ints) -> float:
        """Of the needed blocks in a few of these rows, which are spread as the blocks are."""
        totals = np.cumsum(needed[rows].sum(axis=1))
        if not totals.any():
            return 0.0
        chosen = np.unique(rows[np.searchsorted(totals, (np.arange(_ROWS) + 0.5) / _ROWS * totals[-1])])
        strips = (self.area._replace(y=self.area.y + row * BLOCK_PX, height=BLOCK_PX) for row in chosen.tolist())
        return float(np.vstack([shows_halving(measure, strip) for strip in strips])[needed[chosen]].mean())
