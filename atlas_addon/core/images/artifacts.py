"""Judge whether what a lossy encoder did to an image would show."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..ndarrays import Floats, Pixels
from ..threads import in_parallel

# How faces read a texel. An EXACT one is seen by itself: it fills a surface, or a square of pixel art.
UNREAD, FILTERED, EXACT = 0, 1, 2

# Errors are in steps of a byte, and are taken over the blocks that the encoders work on.
_BLOCK_PX = 8
# On a flat area this is about what can be seen, and no more than block compression on the GPU adds anyway.
_FLAT_ERROR = 2.5
# Rounding to luma and chroma alone moves a channel by up to two steps.
_EXACT_ERROR = 3
# Detail hides an error up to this share of its steps from texel to texel. A slope, however steep, hides little.
_HIDDEN_SHARE = 0.3
# The sources had such faults too, at hard edges of hue. So a few blocks may be past their bound, but none by far.
_SHARE_PAST_BOUND, _WORST_EXCESS = 0.05, 4.0
# A sample of tiles finds the quality, since encoding a large page takes a second. A tile holds whole macroblocks.
_TILE_PX, _SAMPLE_TILES = 32, 12
_BAND_PX = 128  # Bounds the memory of the float copies, and gives each thread some.


@dataclass
class Reference:
    """An image as it was painted."""

    pixels: Pixels
    reading: Pixels  # For each texel: UNREAD, FILTERED or EXACT.
    gain: float = 1.0  # By how much the material magnifies an error.

    def with_clear_texels_kept(self, is_blended: bool) -> "Reference":
        """WebP discards the color of clear texels, which filtering still reads. With an alpha of 1 it is kept.

        That cuts out the same. Blended it would be a faint haze, so there only the texels at edges get it.
        """
        alpha, reading = self.pixels[..., -1], self.reading
        is_kept = np.ones(alpha.shape, bool)
        if is_blended:
            is_seen = np.pad(alpha > 0, 1)
            is_seen = is_seen[:-2] | is_seen[1:-1] | is_seen[2:]
            is_kept = is_seen[:, :-2] | is_seen[:, 1:-1] | is_seen[:, 2:]
        return Reference(np.dstack([self.pixels[..., :-1], np.maximum(alpha, is_kept)]), reading * is_kept, self.gain)

    def sample(self) -> "Reference":
        """A mosaic of tiles from all over what faces read. A small image is its own sample."""
        rows, columns = (side // _TILE_PX for side in self.reading.shape)

        def tiles(image: Pixels) -> Pixels:
            whole = image[: rows * _TILE_PX, : columns * _TILE_PX]
            return whole.reshape(rows, _TILE_PX, columns, _TILE_PX, -1).swapaxes(1, 2)

        if rows * columns <= 2 * _SAMPLE_TILES**2:
            return self
        read = np.flatnonzero(tiles(self.reading).max(axis=(2, 3, 4)))
        if not len(read):
            return self
        chosen = np.divmod(np.resize(np.random.default_rng(0).permutation(read), (_SAMPLE_TILES,) * 2), columns)

        def mosaic(image: Pixels) -> Pixels:
            picked: Pixels = tiles(image)[chosen].swapaxes(1, 2)
            return picked.reshape(_SAMPLE_TILES * _TILE_PX, _SAMPLE_TILES * _TILE_PX, -1)

        reading = mosaic(self.reading)[..., 0]
        for edge in (slice(0, None, _TILE_PX), slice(_TILE_PX - 1, None, _TILE_PX)):  # Hue runs across the seams.
            reading[edge] = reading[:, edge] = UNREAD
        return Reference(mosaic(self.pixels), reading, self.gain)

    def looks_like(self, decoded: Pixels) -> bool:
        """`decoded` may have more channels than the image. Alpha is stored without loss, and is not compared."""
        found = in_parallel(lambda band: self._errors(band, decoded[band]), self._bands)
        blocks, texels = zip(*found)
        excess = np.concatenate(blocks) * self.gain / self._bounds
        return bool(
            max(texels) * self.gain <= _EXACT_ERROR
            and excess.max(initial=0) <= _WORST_EXCESS
            and np.count_nonzero(excess > 1) <= _SHARE_PAST_BOUND * len(excess)
        )

    @property
    def _bands(self) -> list[slice]:
        return [slice(first, first + _BAND_PX) for first in range(0, len(self.pixels), _BAND_PX)]

    def _colors(self, band: slice) -> Floats:
        return self.pixels[band, :, : 1 if self.pixels.shape[2] < 3 else 3].astype(np.float32)

    def _of_read_blocks(self, band: slice, values: Floats) -> Floats:
        """The root of each block's mean over its channels."""
        is_read = _block_means(self.reading[band, :, None].astype(np.float32))[..., 0] > 0
        roots: Floats = np.sqrt(values[is_read].mean(axis=1).clip(0))
        return roots

    @cached_property
    def _bounds(self) -> Floats:
        def steps(band: slice) -> Floats:
            colors = self._colors(band)
            across, up = (np.diff(colors, axis=axis, append=colors.take([-1], axis)) for axis in (1, 0))
            squares = (across * across + up * up) / 2
            squares[self.reading[band] == UNREAD] = 0
            return self._of_read_blocks(band, _block_means(squares))

        return _FLAT_ERROR + _HIDDEN_SHARE * self.gain * np.concatenate(in_parallel(steps, self._bands))

    def _errors(self, band: slice, decoded: Pixels) -> tuple[Floats, float]:
        """Of each block that is read, and of the worst EXACT texel."""
        errors, reading = self._colors(band), self.reading[band]
        errors -= decoded[..., : errors.shape[2]]
        errors *= errors
        errors[reading == UNREAD] = 0
        return self._of_read_blocks(band, _block_means(errors)), float(errors[reading == EXACT].max(initial=0)) ** 0.5


def _block_means(values: Floats) -> Floats:
    height, width, channels = values.shape
    if height % _BLOCK_PX or width % _BLOCK_PX:
        values = np.pad(values, ((0, -height % _BLOCK_PX), (0, -width % _BLOCK_PX), (0, 0)), "edge")
    rows = values.reshape(len(values) // _BLOCK_PX, _BLOCK_PX, -1).sum(axis=1)
    sums: Floats = np.einsum("yxic->yxc", rows.reshape(len(rows), -1, _BLOCK_PX, channels))
    return sums / _BLOCK_PX**2
