"""Which texels of a source its faces read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..geometry.coverage import touched_blocks
from ..geometry.faces import Selection, face_bounds
from ..geometry.regions import bounding_window
from ..ndarrays import Bools, Floats, Ints, round_up
from ..paint.footprint import Footprint
from ..paint.sampling import Window
from ..shading.grids import TexelGrid
from .pyramid import BLOCK_PX

_BAND_ROWS = 128  # Bounds the memory that drawing faces takes.
_SAMPLED_FACES = 1024  # Enough to see roughly which blocks a dense mesh uses, in no time.
# Where faces end with their tile, filtering blends its far side into their last half texel. From this size on that
# line is under 0.4% of the side. It is a flaw of the source, and would keep every gradient at its full size.
_SEAM_IS_THIN_PX = 256


@dataclass(frozen=True, eq=False)
class Usage:
    points: Floats
    starts: Ints
    grid: TexelGrid

    @cached_property
    def reach(self) -> Window:
        """The bounds of what filtering reads."""
        whole, ends = bounding_window(self.points), []
        for start, length, side in zip(whole[:2], whole[2:], self.grid.size):
            low, high = (side < _SEAM_IS_THIN_PX or end % side != 0 for end in (start, start + length))
            ends.append((start - low, length + low + high))
        (x, width), (y, height) = ends
        return Window(x, y, width, height)

    @property
    def area(self) -> Window:
        return on_blocks(self.reach)

    def sampled_blocks(self) -> Bools:
        """Some of the area's blocks that faces touch. This is quick however many faces there are."""
        area, count = self.area, len(self.starts) - 1
        some = Selection.of(self.starts, np.arange(0, count, count // _SAMPLED_FACES + 1))
        points = (self.points[:, some.corners] - np.c_[list(area[:2])]) / BLOCK_PX
        return touched_blocks(points, some.starts, (area.height // BLOCK_PX, area.width // BLOCK_PX))

    def footprint(self) -> Footprint:
        area, reach = self.area, self.reach
        # Each cell of this grid lies between the centers of the four texels that filtering reads in it.
        cells = self.points - np.c_[[reach.x - 0.5, reach.y - 0.5]]
        low, high = (ends[1] for ends in face_bounds(cells, self.starts))
        bits = np.zeros((area.height, area.width // 8), np.uint8)
        for first in range(0, reach.height, _BAND_ROWS):
            rows = min(_BAND_ROWS, reach.height - first)
            if len(faces := np.flatnonzero((high >= first) & (low < first + rows + 1))):
                own = Selection.of(self.starts, faces)
                # What lies outside the band ends up in a spare row on either side.
                points = cells[:, own.corners] - np.c_[[0, first - 1]]
                touched = touched_blocks(points, own.starts, (rows + 3, reach.width + 1))[1:-1]
                touched = touched[:-1] | touched[1:]
                mask = np.zeros((rows, area.width), bool)
                mask[:, reach.x - area.x :][:, : reach.width] = touched[:, :-1] | touched[:, 1:]
                bits[reach.y - area.y + first :][:rows] = np.packbits(mask, axis=1)
        return Footprint(area, bits)


def on_blocks(window: Window) -> Window:
    x, y = window.x - window.x % BLOCK_PX, window.y - window.y % BLOCK_PX
    right, top = round_up(window.x + window.width, BLOCK_PX), round_up(window.y + window.height, BLOCK_PX)
    return Window(x, y, right - x, top - y)
