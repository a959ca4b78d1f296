"""Find the maps that can be smaller than their page."""

from collections.abc import Sequence

from ..images.pictures import IDENTITY
from ..layout.padding import BLOCK_PX
from ..paint.page import Blit
from ..shading.terms import samplers_of
from .sharpness import stays_sharp


def reduction_of(blits: Sequence[Blit], page_width: int, page_height: int) -> int:
    """A smaller image samples the same if it holds only plain values, or coarser texels that stay on its grid."""
    textured = [blit for blit in blits if blit.grid]
    for factor in (4, 2) if textured else ():  # Regions are aligned to blocks, so a larger one would mix them.
        is_whole = page_width % (factor * BLOCK_PX) == 0 == page_height % (factor * BLOCK_PX)
        if is_whole and all(_survives(blit, factor) for blit in textured):
            return factor
    return 1


def _survives(blit: Blit, factor: int) -> bool:
    terms, grid, placement = blit
    assert grid
    window, padding = placement.window, placement.padding
    is_aligned = (window.x - padding) % factor == 0 == (window.y - padding) % factor
    return 2 * padding >= factor and all(
        sampler.matrix == IDENTITY
        and grid.width % (sampler.picture.width * factor) == 0 == grid.height % (sampler.picture.height * factor)
        and is_aligned
        and placement.inner[2:] == window[2:]
        and stays_sharp(terms, grid, factor)
        for sampler in samplers_of(terms)
    )
