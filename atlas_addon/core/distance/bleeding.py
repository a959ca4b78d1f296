"""What the deep mips of a page will show. There, each region is one flat color in every map."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..atlas.placing import AtlasPage, PageImage
from ..atlas.sources import TextureSource
from ..images import color
from ..ndarrays import Bools, Floats, Ints
from ..paint.gutters import bleed
from ..paint.light import Encoding
from ..paint.page import Blit
from ..paint.resample import resize
from ..paint.texels import load_pictures, values_at
from ..shading.split_material import ALPHA
from ..tolerances import VISIBLE_ERROR_FAR_AWAY

_CELLS = 256  # At most, along a page. Mips that are finer than a cell stay within the padding.
POINTS = 256  # Sampled on each source. Enough to tell a few percent of it from none.
_RANDOM = np.random.default_rng(0).random((3, POINTS))
# A bilinear read of a box-filtered mip weighs the page by a quadratic B-spline, three of that mip's texels wide.
_TAPS = (np.arange(8) - 3.5) * 3 / 8
_WEIGHTS = np.where(np.abs(_TAPS) < 0.5, 0.75 - _TAPS**2, (1.5 - np.abs(_TAPS)) ** 2 / 2)
_WEIGHTS = np.outer(_WEIGHTS, _WEIGHTS).ravel() / _WEIGHTS.sum() ** 2
_LIT = 0.1  # Emission and the like show on top of about this much reflected light.
# How far a step in another kind of map changes the picture, beside one in color. Most only shape the highlights.
_WEIGHT_OF = {"Metallic": 0.4, "Occlusion": 0.3}
_OTHER_WEIGHT = 0.15


class Reads(NamedTuple):
    """Filtered reads at points of one source."""

    owners: Ints  # (points, taps) sources, as numbered on the page.
    beyond_px: Floats  # (points, taps) how far outside the region each tap lies.


class DistantPage:
    """A page as a coarse grid of cells, each of which knows its source."""

    def __init__(self, page: AtlasPage) -> None:
        self._page, self._cell = page, max(4, -(-max(page.width, page.height) // _CELLS))
        self.numbers = {source: n for n, source in enumerate(dict.fromkeys(region.source for region in page.regions))}
        self._regions = np.full((-(-page.height // self._cell), -(-page.width // self._cell)), -1)
        for number, (_, _, placement) in enumerate(page.regions):
            for x, y, width, height in placement.parts:
                left, bottom, right, top = (round(at / self._cell) for at in (x, y, x + width, y + height))
                self._regions[bottom:top, left:right] = number
        self._source_of = np.array([self.numbers[region.source] for region in page.regions] + [-1])
        self._inners = np.array([region.placement.inner for region in page.regions])
        self._own_cells = self._source_of[self._regions]
        self._owners = self._own_cells.copy()
        bleed(self._owners, self._owners >= 0)  # As the painter fills the gaps.
        self._means: dict[PageImage, Floats] = {}

    def reads(self, source: TextureSource, footprints: Floats) -> Reads:
        """With a footprint for each point, in texels of the source's grid."""
        rows, columns = np.nonzero(self._own_cells == self.numbers[source])
        if not len(rows):  # It is smaller than a cell.
            return Reads(np.full((POINTS, len(_WEIGHTS)), self.numbers[source]), np.zeros((POINTS, len(_WEIGHTS))))
        chosen = (_RANDOM[0] * len(rows)).astype(np.intp)
        regions = self._regions[rows[chosen], columns[chosen]]
        low, size = self._inners[regions, :2], self._inners[regions, 2:]
        outers = np.array([self._page.regions[number].placement.outer for number in regions.tolist()])
        points = (np.column_stack([columns[chosen], rows[chosen]]) + _RANDOM[1:].T) * self._cell
        points = low + (points - outers[:, :2]) * size / outers[:, 2:]  # No face reads the padding.
        scales = size[:, 0] / [self._page.regions[number].placement.window.width for number in regions.tolist()]
        taps = points[..., None] + (footprints * scales)[:, None, None] * _TAPS
        beyond = np.maximum(low[..., None] - taps, taps - (low + size)[..., None])
        x, y = (taps[:, axis] // self._cell for axis in (0, 1))
        x, y = x.clip(0, self._owners.shape[1] - 1).astype(np.intp), y.clip(0, len(self._owners) - 1).astype(np.intp)
        owners = self._owners[y[:, :, None], x[:, None]]
        farthest = np.maximum(beyond[:, 1, :, None], beyond[:, 0, None]) / scales[:, None, None]
        return Reads(owners.reshape(POINTS, -1), farthest.reshape(POINTS, -1))

    def wrong_share(self, source: TextureSource, reads: Reads, margin_px: int = 0) -> float:
        """If the source had this margin, in its own texels."""
        is_foreign = (reads.beyond_px > margin_px) & (reads.owners != self.numbers[source])
        owners = np.where(is_foreign, reads.owners, self.numbers[source])[is_foreign.any(axis=1)]
        return np.count_nonzero(self._is_wrong(source, owners, _WEIGHTS)) / POINTS if len(owners) else 0.0

    def with_holes(self, solid: list[TextureSource]) -> list[TextureSource]:
        """Those of these opaque sources that some mip makes clear in places."""
        images, group = self._page.images.values(), solid[0].group
        image = next(one for one in images if group in one.specs and one.specs[group].channels[-1].key == ALPHA)
        level = np.nan_to_num(self._means_of(image)[:, -1:], nan=1)[self._owners].astype(np.float32)
        lowest, (height, width) = level, self._owners.shape
        while level.size > 1:
            level = resize(level, max(level.shape[1] // 2, 1), max(len(level) // 2, 1), Encoding())
            lowest = np.minimum(lowest, resize(level, width, height, Encoding()))
        # A region's outermost cells are its padding.
        around = sliding_window_view(np.pad(self._own_cells, 1, constant_values=-1), (3, 3))
        is_read = (around == self._own_cells[..., None, None]).all(axis=(2, 3))
        clear = set(self._own_cells[is_read & (lowest[..., 0] < 0.5)].tolist())
        return [source for source in solid if self.numbers[source] in clear]

    def lookalikes(self, source: TextureSource) -> list[TextureSource]:
        """The sources that it could be blended with evenly and look the same, itself among them."""
        pairs = np.column_stack([np.full(len(self.numbers), self.numbers[source]), np.arange(len(self.numbers))])
        return [
            other for other, differs in zip(self.numbers, self._is_wrong(source, pairs, np.full(2, 0.5))) if not differs
        ]

    def _is_wrong(self, source: TextureSource, owners: Ints, weights: Floats) -> Bools:
        errors = np.zeros(len(owners))
        for image in self._page.images.values():
            if (spec := image.specs.get(source.group)) is None or not spec.is_wired:
                continue
            means = self._means_of(image)[:, : len(spec.channels)]
            own = means[self.numbers[source]]
            mixed = weights @ np.where(np.isnan(means), own, means)[owners]
            for channel, (values, before, (key, _, scale, _)) in enumerate(zip(mixed.T, own, spec.channels)):
                if key == ALPHA:
                    error = (values < 0.5) != (before < 0.5) if source.group.is_cut_out else np.abs(values - before)
                elif spec.encoding.is_srgb and channel < 3:
                    lit = 0 if spec.name == "basecolor" else _LIT
                    error = np.abs(color.perceived(values * scale + lit) - color.perceived(before * scale + lit))
                else:
                    error = _WEIGHT_OF.get(key.socket if key else "", _OTHER_WEIGHT) * np.abs(values - before)
                errors = np.maximum(errors, error)
        return errors > VISIBLE_ERROR_FAR_AWAY

    def _means_of(self, image: PageImage) -> Floats:
        """(sources, channels), linear. NaN for a source that is not in this image."""
        if image not in self._means:
            largest: dict[TextureSource, Blit] = {}
            regions = (region for region in self._page.regions if region.source.group in image.specs)
            for region, blit in zip(regions, self._page.blits(image)):
                if region.source not in largest or blit.placement.area > largest[region.source].placement.area:
                    largest[region.source] = blit
            self._means[image] = np.full((len(self.numbers), image.channels), np.nan)
            for source, blit in largest.items():
                self._means[image][self.numbers[source]] = _mean_of(blit)
        return self._means[image]


def _mean_of(blit: Blit) -> Floats:
    terms, grid, placement, _ = blit
    x, y, width, height = placement.window
    across, up = grid.size if grid else (1, 1)
    points = (x + _RANDOM[1] * width) / across, (y + _RANDOM[2] * height) / up
    means: Floats = values_at(terms, load_pictures(terms), *points).mean(axis=1)
    return means
