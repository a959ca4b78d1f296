"""Pages for leftovers. Each holds one tile of one material, which goes on repeating as it did."""

import math

import numpy as np

from ..errors import CannotMergeError
from ..geometry.regions import Regions, bounding_window
from ..geometry.tiling import is_affordable_repeat
from ..images.pictures import IDENTITY, Affine
from ..maps.channels import GroupMaps
from ..materials.groups import MergeGroup, Tile
from ..options import parse_size
from ..paint.sampling import Window
from ..settings import MergeSettings
from ..shading.terms import samplers_of
from ..target import Target
from .placement import AtlasPage, Placement, add_images
from .sources import LeftOutError, TextureSource

# Textures with no common tile are stored as far as faces reach. Every platform takes a texture of this size.
_LARGEST_SIDE_PX = 4096


def fit_tiles(sources: list[TextureSource], target: Target) -> list[TextureSource]:
    """Give each source its one region. Returns those that had to be made coarser."""
    coarsened, is_gltf = [], bool(target.model and target.model.is_gltf)
    for source in sources:
        window, grid = _window(source, is_gltf), source.grid
        assert grid
        if target.keeps_look and not (_is_small(source, window) and is_affordable_repeat(grid, math.prod(window[2:]))):
            raise LeftOutError({source: CannotMergeError("Its textures have no common tile", "")})
        if not _is_small(source, window):
            width, height = (max(1, min(a, a * _LARGEST_SIDE_PX // b)) for a, b in zip(grid.size, window[2:]))
            source.grid = grid._replace(width=width, height=height)
            window = _window(source, is_gltf)
            coarsened.append(source)
        source.regions = Regions([window])
        source.group.tiles[source.uv_set] = Tile(_to_page(source, window), any(grid.periods))
    for group in {source.group for source in sources}:
        # Only glTF states a texture's mapping in a way that engines agree on.
        can_map = is_gltf and not any(t.is_sheared for t in group.tiles.values())
        group.keeps_uvs = group.is_pinned or (can_map and group.members[0].own_uvs is None)
    return coarsened


def _is_small(source: TextureSource, window: Window) -> bool:
    pictures = [sampler.picture for terms in source.inputs.values() for sampler in samplers_of(terms)]
    return max(window[2:]) <= max(_LARGEST_SIDE_PX, *(max(picture.width, picture.height) + 2 for picture in pictures))


def _window(source: TextureSource, can_clamp: bool) -> Window:
    """Where the format cannot be relied on to clamp, all that faces reach is stored."""
    source.read_faces()
    grid, used = source.grid, bounding_window(source.points)
    assert grid
    is_clipped = any("CLIP" in sampler.wraps for terms in source.inputs.values() for sampler in samplers_of(terms))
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
    return IDENTITY if np.allclose((a, b, c, d, e, f), IDENTITY, 0, 1e-9) else (a, b, c, d, e, f)


def own_page(source: TextureSource, maps: dict[MergeGroup, GroupMaps], settings: MergeSettings) -> AtlasPage:
    (window,) = source.regions.windows
    sides = [max(1, round(side * source.scale)) for side in window[2:]]
    whole = Window(0, 0, *map(min, sides, parse_size(settings.max_size) or sides))
    page = AtlasPage(whole.width, whole.height, [Placement(source, 0, window, whole, whole)])
    add_images(page, maps)
    return page
