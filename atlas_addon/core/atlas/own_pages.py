"""Pages for converted materials. Each holds one tile of one material, which goes on repeating as it did."""

from dataclasses import replace

import numpy as np

from ..errors import CannotMergeError
from ..geometry.regions import Regions, bounding_window
from ..geometry.tiling import is_affordable_repeat
from ..images.pictures import IDENTITY, Affine
from ..maps.channels import GroupMaps, Tile
from ..paint.sampling import Window
from ..target import Target
from .sources import TextureSource

# Textures with no common tile are stored as far as faces reach. Every platform takes a texture of this size.
LARGEST_SIDE_PX = 4096


def with_own_tile(source: TextureSource, target: Target) -> TextureSource:
    """The source with its one region. Where the look has to stay, a region that is too large is refused."""
    assert source.grid
    tiled = replace(source, regions=Regions([_window(source, bool(target.model and target.model.is_gltf))]))
    if target.keeps_look and not (fits_own_page(tiled) and is_affordable_repeat(source.grid, tiled.regions.area)):
        raise CannotMergeError("Its textures have no common tile", "")
    return tiled


def fits_own_page(source: TextureSource) -> bool:
    sides = (max(sampler.picture.width, sampler.picture.height) + 2 for sampler in source.samplers)
    return max(source.regions.windows[0][2:]) <= max(LARGEST_SIDE_PX, *sides)


def with_tiles(maps: GroupMaps, sources: list[TextureSource], target: Target) -> GroupMaps:
    """How the material of these sources reads their pages."""
    tiles = {s.uv_set: Tile(_to_page(s, s.regions.windows[0]), any(s.grid.periods)) for s in sources if s.grid}
    # Only glTF states a texture's mapping in a way that engines agree on.
    can_map = bool(target.model and target.model.is_gltf) and not any(tile.is_sheared for tile in tiles.values())
    keeps_uvs = any(s.group.is_pinned or (can_map and s.members[0].own_uvs is None) for s in sources)
    return replace(maps, tiles=tiles, keeps_uvs=keeps_uvs)


def _window(source: TextureSource, can_clamp: bool) -> Window:
    """Where the format cannot be relied on to clamp, all that faces reach is stored."""
    grid, used = source.grid, bounding_window(source.faces.points)
    assert grid
    is_clipped = any("CLIP" in sampler.wraps for sampler in source.samplers)
    margin = int(is_clipped or any(grid.periods))  # Holds what lies beyond, where the page itself would repeat.
    spans = []
    for side, period, is_clamped, first, length in zip(grid.size, grid.periods, grid.clamps, used[:2], used[2:]):
        if period:
            spans.append((0, side * period))
        elif is_clamped and not any(grid.periods):
            low, high = (-margin, side + margin) if can_clamp else (min(first, 0), max(first + length, side))
            spans.append((low, high - low))
        else:
            spans.append((first - margin, length + 2 * margin))
    return Window(spans[0][0], spans[1][0], spans[0][1], spans[1][1])


def _to_page(source: TextureSource, window: Window) -> Affine:
    assert source.grid
    rows = np.reshape(source.parts[0].to_tile, (2, 3)) * np.c_[list(source.grid.size)]
    rows[:, 2] -= window[:2]
    a, b, c, d, e, f = (rows / np.c_[list(window[2:])]).ravel().tolist()
    # Only rounding may differ: a mapping that does nothing is not written.
    return IDENTITY if np.allclose((a, b, c, d, e, f), IDENTITY, 0, 1e-9) else (a, b, c, d, e, f)
