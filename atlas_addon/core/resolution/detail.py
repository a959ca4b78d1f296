"""How much coarser each part of a source can be stored."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from ..geometry.outlines import Outline
from ..paint.footprint import Footprint
from ..paint.sampling import Window
from ..shading.split_material import InputKey
from .pyramid import BLOCK_PX, TOP_LEVEL, Levels


@dataclass(frozen=True, eq=False)
class Detail:
    """The coarsest level that each block of a source tolerates. Blocks that nobody sees are at the top level."""

    area: Window  # In the source's grid, on whole blocks.
    levels: dict[InputKey, Levels]  # Of the inputs that have texels.
    footprint: Callable[[], Footprint]  # The levels hold only if just these texels are averaged.
    padding_px: int = 0  # What a small region gets.

    @cached_property
    def _of_all(self) -> Levels:
        return reduce(np.minimum, self.levels.values())

    def factor(self, window: Window, outline: Outline | None, keys: Iterable[InputKey | None] | None = None) -> int:
        """How many times as wide the texels of these inputs, or of all, may be."""
        maps = [self._of_all] if keys is None else [self.levels[key] for key in set(keys) if key in self.levels]
        found = (int(self._under(levels, window, outline).min(initial=TOP_LEVEL)) for levels in maps)
        return 1 << min(found, default=TOP_LEVEL)

    def region_factor(self, window: Window, outline: Outline | None) -> int:
        """Once its padding is as wide as a region, shrinking saves little, and paints ever more of its surroundings."""
        most = max(min(window.width, window.height) // (2 * max(self.padding_px, 2)), 1)
        return min(self.factor(window, outline), 1 << most.bit_length() - 1)

    def _under(self, levels: Levels, window: Window, outline: Outline | None) -> Levels:
        x, y = window.x - self.area.x, window.y - self.area.y
        if outline is None:
            rows, columns = (
                slice(max(start // BLOCK_PX, 0), max(-(-(start + length) // BLOCK_PX), 0))
                for start, length in ((y, window.height), (x, window.width))
            )
            return levels[rows, columns]
        step = math.gcd(BLOCK_PX, outline.block_px, x, y)
        up = np.arange(max(-y, 0), min(window.height, self.area.height - y), step)
        across = np.arange(max(-x, 0), min(window.width, self.area.width - x), step)
        is_inside = outline.mask[up // outline.block_px][:, across // outline.block_px]
        found: Levels = levels[(y + up) // BLOCK_PX][:, (x + across) // BLOCK_PX][is_inside]
        return found
