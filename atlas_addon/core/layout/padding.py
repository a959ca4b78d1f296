"""How wide padding is, and how far down the mip chain it protects."""

from itertools import count

import numpy as np

from ..ndarrays import Ints
from ..settings import MergeSettings

BLOCK_PX = 4  # Of GPU texture compression.


def padding_for(source_side_px: float, settings: MergeSettings) -> int:
    wanted = min(max(int(source_side_px / 128), 2), 16) if settings.padding < 0 else settings.padding
    # Filtering reads up to one and a half texels of a mip level beyond the point that it samples.
    return max(wanted, 3 << settings.mip_level - 1) if settings.mip_level else wanted


def safe_mip_level(inner: Ints, outer: Ints) -> int:
    """The last level at which filtering within each inner rectangle stays inside its outer one, or -1.

    Rectangles are rows of x, y, width and height.
    """
    low, high = inner[:, :2], inner[:, :2] + inner[:, 2:]
    least, greatest = outer[:, :2], outer[:, :2] + outer[:, 2:]

    def bleeds(texel: int) -> bool:
        first, last = np.floor(low / texel - 0.5) * texel, np.ceil(high / texel + 0.5) * texel
        return bool((first < least).any() or (last > greatest).any())

    return next(level for level in count() if bleeds(2**level)) - 1


def mip_level_within(padding_px: int) -> int:
    """The last level at which filtering stays within this padding, wherever an outline runs. Or -1."""
    # Outlines run between texels, so filtering ends a texel short of its full reach.
    return next(level for level in count() if (1 if level == 0 else (3 << level - 1) - 1) > padding_px) - 1
