"""How wide padding is, and how far down the mip chain it protects."""

import math

from ..settings import MergeSettings

BLOCK_PX = 4  # Of GPU texture compression.


def padding_for(source_side_px: float, settings: MergeSettings) -> int:
    wanted = min(max(int(source_side_px / 128), 2), 16) if settings.padding < 0 else settings.padding
    # Filtering reads up to one and a half texels of a mip level beyond the point that it samples.
    return max(wanted, 3 << settings.mip_level - 1) if settings.mip_level else wanted


def safe_mip_level(outer_start: int, start: float, end: float, outer_end: int) -> int:
    """Along one axis, the last level at which filtering within start..end stays inside the outer span. -1 if none."""
    level = 0
    while (
        math.floor(start / 2**level - 0.5) * 2**level >= outer_start
        and math.ceil(end / 2**level + 0.5) * 2**level <= outer_end
    ):
        level += 1
    return level - 1
