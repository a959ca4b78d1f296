"""Find the pieces in which each source is nested, and what it will take of a page."""

import hashlib
import math
from dataclasses import replace

from ..geometry.faces import flat_areas
from ..geometry.islands import find_pieces
from ..geometry.outlines import Outline
from ..geometry.regions import Regions, sampled_share
from ..layout.padding import padding_for
from ..materials.preparing import Request
from ..paint.sampling import Window
from ..resolution.reduction import stored_scale
from ..resolution.sizes import CELL_PX
from ..settings import MergeSettings
from .sources import TextureSource

SMALLEST_NESTED_TEXELS = 64 * 64  # In a source no larger, blocks and padding fill every gap between islands.
# Of the empty part of a piece's rectangle, about this share stays empty on real models.
_UNFILLED_SHARE = 0.35
_FEW_FACES = 2048  # Adding up the areas of more takes about as long as finding their outline.
# A dense mesh that reaches this share of so many cells a side has no holes worth filling.
_LOOK_CELLS, _FULL_SHARE = 32, 0.98


def may_nest(settings: MergeSettings) -> bool:
    """Region files describe rectangles, and whoever cuts one out expects nothing else in it."""
    return settings.packer in ("AUTO", "NEST") and not settings.region_format


def with_pieces(source: TextureSource, request: Request) -> TextureSource:
    settings, (_, points, starts) = request.settings, source.faces
    if not may_nest(settings) or not _has_outlines(source):
        return source
    assert source.grid
    padding = max(
        math.ceil(padding_for(max(source.grid.size) * source.scale, settings) / source.scale), source.margin_px
    )
    key = "pieces", padding, hashlib.sha1(points.tobytes() + starts.tobytes()).digest()
    return replace(source, pieces=request.remembered(key, lambda: find_pieces(points, starts, padding)))


def page_texels(source: TextureSource, settings: MergeSettings) -> int:
    """An estimate, with padding and the gaps that it will leave."""
    divisions = source.regions, source.pieces
    return round(min(_texels(source, own, settings) for own in divisions if own)) if source.grid else CELL_PX**2


def _has_outlines(source: TextureSource) -> bool:
    """A modifier that blends UVs can move them out of their island's outline, but not out of its rectangle."""
    area = source.regions.area
    if not source.grid or source.group.is_converted or area <= SMALLEST_NESTED_TEXELS:
        return False
    if any(part.patch.mesh.keeps_islands for part in source.parts):
        return False
    _, points, starts = source.faces
    if len(starts) > _FEW_FACES:
        whole, *others = source.regions.windows
        return bool(others) or sampled_share(points, whole, _LOOK_CELLS) < _FULL_SHARE
    # Faces whose areas add up to just that of their regions fill those, barring a coincidence.
    return not math.isclose(float(flat_areas(points, starts).sum()), area, rel_tol=1e-3)


def _texels(source: TextureSource, regions: Regions, settings: MergeSettings) -> float:
    return sum(_piece_texels(source, window, outline, settings) for window, outline in regions.pieces)


def _piece_texels(source: TextureSource, window: Window, outline: Outline | None, settings: MergeSettings) -> float:
    assert source.grid
    scale = stored_scale(source, window, outline)
    padding = padding_for(max(source.grid.size) * scale, settings, source.margin_px * scale)
    width, height = (side * scale + 2 * padding for side in window[2:])
    if outline is None:
        return width * height
    padded = outline.padded(window[2:], window[2:], math.ceil(padding / scale), outline.block_px)
    return width * height * (1 - (1 - _UNFILLED_SHARE) * (1 - padded.share))
