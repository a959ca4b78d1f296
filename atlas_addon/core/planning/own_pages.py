"""Pages for leftovers. Each holds one tile of one material, which goes on repeating as it did."""

import math

import numpy as np

from ..errors import CannotMergeError
from ..geometry.regions import Regions, bounding_window
from ..geometry.tiling import is_affordable_repeat
from ..options import parse_size
from ..paint.sampling import Window
from ..pictures import IDENTITY, Affine
from ..settings import MergeSettings
from ..shading.terms import samplers_of
from .atlas_pages import AtlasPage, Placement, add_images
from .channels import FamilyMaps
from .charts import Chart, LeftOutError
from .families import Family, Tile
from .target import Target

# Textures with no common tile are stored as far as faces reach. Every platform takes a texture of this size.
_LARGEST_SIDE_PX = 4096


def fit_tiles(charts: list[Chart], target: Target) -> list[Chart]:
    """Give each chart its one region. Returns those that had to be made coarser."""
    coarsened, is_gltf = [], bool(target.model and target.model.is_gltf)
    for chart in charts:
        window, frame = _window(chart, is_gltf), chart.frame
        assert frame
        if target.keeps_look and not (_is_small(chart, window) and is_affordable_repeat(frame, math.prod(window[2:]))):
            raise LeftOutError({chart: CannotMergeError("Its textures have no common tile", "")})
        if not _is_small(chart, window):
            width, height = (max(1, min(a, a * _LARGEST_SIDE_PX // b)) for a, b in zip(frame.size, window[2:]))
            chart.frame = frame._replace(width=width, height=height)
            window = _window(chart, is_gltf)
            coarsened.append(chart)
        chart.regions = Regions([window])
        chart.family.tiles[chart.uv_set] = Tile(_to_page(chart, window), any(frame.periods))
    for family in {chart.family for chart in charts}:
        # Only glTF states a texture's mapping in a way that engines agree on.
        can_map = is_gltf and not any(t.is_sheared for t in family.tiles.values())
        family.keeps_uvs = family.is_pinned or (can_map and family.members[0].own_uvs is None)
    return coarsened


def _is_small(chart: Chart, window: Window) -> bool:
    pictures = [sampler.picture for terms in chart.inputs.values() for sampler in samplers_of(terms)]
    return max(window[2:]) <= max(_LARGEST_SIDE_PX, *(max(picture.width, picture.height) + 2 for picture in pictures))


def _window(chart: Chart, can_clamp: bool) -> Window:
    """Where the format cannot be relied on to clamp, all that faces reach is stored."""
    chart.read_faces()
    frame, used = chart.frame, bounding_window(chart.points)
    assert frame
    is_clipped = any("CLIP" in sampler.wraps for terms in chart.inputs.values() for sampler in samplers_of(terms))
    margin = int(is_clipped or any(frame.periods))  # Holds what lies beyond, where the page itself would repeat.
    spans = []
    for side, period, is_clamped, first, length in zip(frame.size, frame.periods, frame.clamps, used[:2], used[2:]):
        if period:
            spans.append((0, side * period))
        elif is_clamped and not any(frame.periods):
            low, high = (-margin, side + margin) if can_clamp else (min(first, 0), max(first + length, side))
            spans.append((low, high - low))
        else:
            spans.append((first - margin, length + 2 * margin))
    return Window(spans[0][0], spans[1][0], spans[0][1], spans[1][1])


def _to_page(chart: Chart, window: Window) -> Affine:
    assert chart.frame
    rows = np.reshape(chart.parts[0].to_tile, (2, 3)) * np.c_[list(chart.frame.size)]
    rows[:, 2] -= window[:2]
    a, b, c, d, e, f = (rows / np.c_[list(window[2:])]).ravel().tolist()
    return IDENTITY if np.allclose((a, b, c, d, e, f), IDENTITY, 0, 1e-9) else (a, b, c, d, e, f)


def own_page(chart: Chart, maps: dict[Family, FamilyMaps], settings: MergeSettings) -> AtlasPage:
    (window,) = chart.regions.windows
    sides = [max(1, round(side * chart.scale)) for side in window[2:]]
    whole = Window(0, 0, *map(min, sides, parse_size(settings.max_size) or sides))
    page = AtlasPage(whole.width, whole.height, [Placement(chart, 0, window, whole, whole)])
    add_images(page, maps)
    return page
