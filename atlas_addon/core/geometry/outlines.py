"""The part of a rectangle that something takes, as a mask of square blocks."""

import base64
import zlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..ndarrays import Bools, Ints
from ..paint.sampling import Window


@dataclass(frozen=True, eq=False)
class Outline:
    """It starts at the bottom left of the window that it belongs to. Its last blocks may reach past that window."""

    block_px: int
    mask: Bools  # (rows, columns), bottom row first.

    @staticmethod
    def whole(width: int, height: int, block_px: int) -> "Outline":
        return Outline(block_px, np.ones((-(-height // block_px), -(-width // block_px)), bool))

    @cached_property
    def share(self) -> float:
        return int(np.count_nonzero(self.mask)) / self.mask.size

    def area_within(self, width: int, height: int) -> int:
        rows, columns = (
            np.minimum(side - np.arange(count) * self.block_px, self.block_px)
            for side, count in zip((height, width), self.mask.shape)
        )
        return int(rows @ self.mask @ columns)

    @cached_property
    def boxes(self) -> Ints:
        """Rows of x, y, width and height in blocks, narrowest first. They cover the mask once."""
        rows, edges = np.nonzero(np.diff(self.mask, axis=1, prepend=False, append=False))
        order = np.lexsort((edges[::2], edges[1::2] - edges[::2]))
        y, left, right = rows[::2][order], edges[::2][order], edges[1::2][order]
        goes_on = (left[1:] == left[:-1]) & (right[1:] == right[:-1]) & (y[1:] == y[:-1] + 1)
        firsts = np.flatnonzero(np.concatenate([[True], ~goes_on]))
        return np.column_stack([left[firsts], y[firsts], (right - left)[firsts], np.diff(firsts, append=len(y))])

    def padded(self, old_size: tuple[int, int], size: tuple[int, int], padding: int, block_px: int) -> "Outline":
        """What it takes of a page once its window has been resized and padded. It starts where the padding does."""
        mask = self.mask
        for old, new in zip(old_size, size):
            edges = np.minimum(np.arange(mask.shape[1] + 1) * self.block_px, old) * new
            low, high = edges[:-1] // old, -(-edges[1:] // old) + 2 * padding
            starts = np.arange(0, new + 2 * padding, block_px)
            totals = np.zeros((mask.shape[1] + 1, len(mask)), np.int16)
            np.cumsum(mask.T, axis=0, out=totals[1:])
            # This leaves it transposed, for the other axis.
            mask = totals[np.searchsorted(low, starts + block_px)] > totals[np.searchsorted(high, starts, "right")]
        return Outline(block_px, mask)

    def as_text(self) -> str:
        bits = base64.b64encode(zlib.compress(np.packbits(self.mask).tobytes())).decode()
        return f"{self.block_px} {len(self.mask)} {self.mask.shape[1]} {bits}"

    @staticmethod
    def from_text(text: str) -> "Outline":
        *numbers, bits = text.split()
        block_px, rows, columns = map(int, numbers)
        mask = np.unpackbits(np.frombuffer(zlib.decompress(base64.b64decode(bits)), np.uint8), count=rows * columns)
        return Outline(block_px, mask.reshape(rows, columns).astype(bool))


def windows_of(window: Window, outline: Outline | None) -> list[Window]:
    """Rectangles that cover the outline's part of its window once. Without an outline that is all of it."""
    if outline is None:
        return [window]
    boxes = outline.boxes * outline.block_px
    boxes[:, 2:] = np.minimum(boxes[:, 2:], window[2:] - boxes[:, :2])
    boxes[:, :2] += window[:2]
    return list(map(Window._make, boxes.tolist()))
