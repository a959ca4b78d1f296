"""How wide padding is, and how far down the mip chain it protects."""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np

from ..settings import MergeSettings
from .placement import Placement

BLOCK_PX = 4  # Of GPU texture compression.


def padding_for(source_side_px: float, settings: MergeSettings, margin_px: float = 0) -> int:
    """`margin_px` is what the region needs so that its neighbors do not show from a distance."""
    wanted = max(min(int(source_side_px / 128), 16), 2, round(margin_px)) if settings.padding < 0 else settings.padding
    # Filtering reads up to one and a half texels of a mip level beyond the point that it samples.
    return max(wanted, 3 << settings.mip_level - 1) if settings.mip_level else wanted


def safe_mip_level(placements: Sequence[Placement], page_width: int, page_height: int) -> int:
    """The last level at which filtering on any face reads only its own region and padding, or -1."""
    inner, outer = np.array([(placement.inner, placement.outer) for placement in placements]).transpose(1, 0, 2)
    low, high = inner[:, :2], inner[:, :2] + inner[:, 2:]
    least, greatest = outer[:, :2], outer[:, :2] + outer[:, 2:]
    around_outlines = min((own.padding for own in placements if own.outline), default=math.inf)

    def bleeds(texel: int) -> bool:
        if page_width % texel or page_height % texel:  # Engines halve an odd side each in their own way.
            return True
        first, last = np.floor(low / texel - 0.5) * texel, np.ceil(high / texel + 0.5) * texel
        # An outline may run between any two texels of the page.
        reach = max(3 * texel // 2 - 1, 1)
        return bool((first < least).any() or (last > greatest).any()) or reach > around_outlines

    return next(level for level in count() if bleeds(2**level)) - 1
