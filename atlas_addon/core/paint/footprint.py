"""The texels of a grid that faces read, and how to average only those."""

import base64
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..ndarrays import Bools, Floats, Pixels
from .sampling import Window

# Less is left over from rounding, where the edge of a coarse texel just meets the footprint.
_LEAST_WEIGHT = np.float32(1e-7)


@dataclass(frozen=True, eq=False)
class Footprint:
    """A bit for each texel of the area, whose width is a multiple of eight."""

    area: Window
    bits: Pixels  # (rows, bytes), bottom row first.

    def within(self, window: Window) -> Bools:
        mask = np.zeros((window.height, window.width), bool)
        x, y = window.x - self.area.x, window.y - self.area.y
        left, right = max(x, 0), min(x + window.width, self.area.width)
        bottom, top = max(y, 0), min(y + window.height, self.area.height)
        if left < right and bottom < top:
            own = np.unpackbits(self.bits[bottom:top, left // 8 : -(-right // 8)], axis=1)
            mask[bottom - y : top - y, left - x : right - x] = own[:, left % 8 : left % 8 + right - left]
        return mask

    def as_text(self) -> str:
        return " ".join([*map(str, self.area), base64.b64encode(zlib.compress(self.bits.tobytes())).decode()])

    @staticmethod
    def from_text(text: str) -> "Footprint":
        *numbers, packed = text.split()
        area = Window(*map(int, numbers))
        return Footprint(area, np.frombuffer(zlib.decompress(base64.b64decode(packed)), np.uint8).reshape(area[3], -1))


def averages(sums: Floats, weights: Floats, reach: Sequence[float] = (1,)) -> Floats:
    """(components, rows, columns) sums over their weights. A texel with no weight takes the average of those near it.

    `reach` is how much a texel counts at each distance from 1 on.
    """
    is_empty = weights < _LEAST_WEIGHT
    if is_empty.any():
        sums, weights = (np.where(is_empty, _blurred(own, reach), own) for own in (sums, weights))
    result: Floats = sums * ((weights >= _LEAST_WEIGHT) / np.maximum(weights, _LEAST_WEIGHT))
    return result


def _blurred(cells: Floats, reach: Sequence[float]) -> Floats:
    for _ in range(2):
        total = cells.copy(order="K")
        for distance, weight in enumerate(reach, 1):
            shares = cells if weight == 1 else cells * weight
            total[..., distance:] += shares[..., :-distance]
            total[..., :-distance] += shares[..., distance:]
        cells = total.swapaxes(-1, -2)
    return cells
