"""Lay sources out on pages, and decide the images of each page."""

import math
from dataclasses import dataclass, field
from itertools import starmap
from typing import NamedTuple

import numpy as np

from ..layout.arrange import SQUEEZABLE_PX, Item, Sized, arrange
from ..layout.packers import Spot
from ..layout.padding import BLOCK_PX
from ..maps.channels import GroupMaps, MapSpec, channel_terms
from ..materials.groups import MergeGroup
from ..ndarrays import components
from ..paint.light import Encoding
from ..paint.page import Blit
from ..paint.sampling import Window
from ..settings import MergeSettings
from ..shading.split_material import ALPHA, DATA, UNLINKED_ALPHA, InputKey
from ..shading.terms import Terms, samplers_of
from .sources import TextureSource

_STRIP_SIDE_PX = 32


class Placement(NamedTuple):
    source: TextureSource
    region: int
    window: Window  # In the source's grid.
    inner: Window  # On the page.
    outer: Window  # With its padding.

    @staticmethod
    def at(source: TextureSource, region: int, window: Window, spot: Spot, size: Sized) -> "Placement":
        (x, y), (width, height, padding) = spot, size
        inner = Window(x + padding, y + padding, width, height)
        return Placement(source, region, window, inner, Window(x, y, *size.outer))

    @property
    def padding(self) -> int:
        return self.inner.x - self.outer.x

    @property
    def is_resized(self) -> bool:
        return self.source.grid is not None and self.inner[2:] != self.window[2:]


@dataclass(eq=False)
class PageImage:
    name: str  # Of its map.
    width: int
    height: int
    channels: int
    encoding: Encoding
    reduction: int  # Page pixels per pixel of this image, along each side.
    specs: dict[MergeGroup, MapSpec]
    is_straight: bool = False  # Blender should treat its alpha as coverage.

    @property
    def has_unlinked_alpha(self) -> bool:
        return any(spec.channels[-1].key == UNLINKED_ALPHA for spec in self.specs.values())

    @property
    def is_wired(self) -> bool:
        return any(spec.is_wired for spec in self.specs.values())


@dataclass(eq=False)
class AtlasPage:
    width: int
    height: int
    placements: list[Placement]
    images: dict[str, PageImage] = field(default_factory=dict)

    def blits(self, image: PageImage) -> list[Blit]:
        return [
            Blit(terms, source.grid, placement.window, placement.inner, placement.outer)
            for placement in self.placements
            if (terms := _terms_in(image, source := placement.source))
        ]


def _terms_in(image: PageImage, source: TextureSource) -> Terms:
    spec = image.specs.get(source.group)
    return channel_terms(source.inputs, spec.channels, image.channels) if spec else ()


def lay_out(
    sources: list[TextureSource], maps: dict[MergeGroup, GroupMaps], settings: MergeSettings
) -> list[AtlasPage]:
    sheets: dict[tuple[str, int], dict[MergeGroup, list[TextureSource]]] = {}
    for source in sources:
        sheets.setdefault((source.group.atlas_id, source.uv_set), {}).setdefault(source.group, []).append(source)
    pages = []
    for by_group in sheets.values():
        options = [[[source for own in by_group.values() for source in own]]]
        if len(by_group) > 1 and settings.overflow != "SHRINK":
            options.append(list(by_group.values()))
        pages += min(
            ([page for own in option for page in _pages(own, maps, settings)] for option in options), key=_cost
        )
    return pages


def _cost(pages: list[AtlasPage]) -> tuple[int, int]:
    materials = sum(len({placement.source.group for placement in page.placements}) for page in pages)
    return materials, sum(image.width * image.height for page in pages for image in page.images.values())


def _pages(sources: list[TextureSource], maps: dict[MergeGroup, GroupMaps], settings: MergeSettings) -> list[AtlasPage]:
    regions = [(source, number, window) for source in sources for number, window in enumerate(source.regions.windows)]
    weights = _weights(sources) if settings.overflow == "SHRINK" and settings.density == "AREA" else {}
    items = [_item(source, window, weights.get(source, 1.0)) for source, _, window in regions]
    arrangement = arrange(items, _bundles(sources), settings)
    pages = []
    for packed in arrangement.pages:
        spots = sorted(packed.spots.items())
        placements = [Placement.at(*regions[index], spot, arrangement.sizes[index]) for index, spot in spots]
        pages.append(page := AtlasPage(packed.width, packed.height, placements))
        add_images(page, maps)
    return pages


def _item(source: TextureSource, window: Window, weight: float) -> Item:
    if source.grid is None:
        return Item(0, 0, 0)
    is_large = max(window[2:]) * source.scale >= SQUEEZABLE_PX
    may_squeeze = is_large and not (source.grid.is_crisp or any(starmap(_is_delicate, source.inputs.items())))
    return Item(*window[2:], max(source.grid.size), source.scale, may_squeeze, weight)


def _is_delicate(key: InputKey, terms: Terms) -> bool:
    """Resampling shows at once in alpha edges, in what live nodes magnify, and in a strip, which is stretched far."""
    sizes = [(sampler.picture.width, sampler.picture.height) for sampler in samplers_of(terms)]
    is_strip = any(min(size) < _STRIP_SIDE_PX and max(size) >= SQUEEZABLE_PX for size in sizes)
    return is_strip or bool(sizes and (key == ALPHA or key.role == DATA))


def _weights(sources: list[TextureSource]) -> dict[TextureSource, float]:
    """Scales that would give every source the same texels per meter."""
    per_texel = {source: math.sqrt(source.surface_area() / source.regions.area) for source in sources if source.grid}
    largest = max(per_texel.values(), default=0) or 1
    return {source: max(meters / largest, 1e-3) for source, meters in per_texel.items()}


def _bundles(sources: list[TextureSource]) -> list[list[int]]:
    """The regions of sources that some mesh uses together."""
    first_source: dict[object, int] = {}
    pairs = [(i, first_source.setdefault(part.draft, i)) for i, source in enumerate(sources) for part in source.parts]
    labels = components(len(sources), *np.array(pairs).T).tolist()
    bundles: list[list[int]] = [[] for _ in range(max(labels) + 1)]
    start = 0
    for source, label in zip(sources, labels):
        bundles[label] += range(start, start := start + len(source.regions.windows))
    return bundles


def add_images(page: AtlasPage, maps: dict[MergeGroup, GroupMaps]) -> None:
    uv_set = page.placements[0].source.uv_set
    by_name: dict[str, dict[MergeGroup, MapSpec]] = {}
    for group in dict.fromkeys(placement.source.group for placement in page.placements):
        for spec in maps[group].specs:
            if spec.uv_set == uv_set:
                # Two shaders may use one name for different kinds of data.
                clashes = any(other.encoding[:2] != spec.encoding[:2] for other in by_name.get(spec.name, {}).values())
                by_name.setdefault(spec.name + "_data" * clashes, {})[group] = spec
    for name, specs in by_name.items():
        encoding = max((spec.encoding for spec in specs.values()), key=lambda encoding: encoding.bits)
        channels = max(len(spec.channels) for spec in specs.values())
        page.images[name] = image = PageImage(name, page.width, page.height, channels, encoding, 1, specs)
        if encoding.is_srgb and channels == 4:
            is_coverage = has_straight_alpha([placement.source for placement in page.placements])
            image.is_straight = image.has_unlinked_alpha or (encoding.bits == 8 and is_coverage)
    # Base color keeps its size: its cells have to survive compression.
    for image in page.images.values():
        if image.name != "basecolor" and len(page.images) > 1:
            image.reduction = _reduction(page, image)
            image.width, image.height = page.width // image.reduction, page.height // image.reduction


def has_straight_alpha(sources: list[TextureSource]) -> bool:
    """Follow the sources: Cycles filters straight and channel-packed alpha differently."""
    alphas = [source.inputs.get(ALPHA, ()) for source in sources]
    colors = [term for source in sources for terms in source.inputs.values() if len(terms) == 3 for term in terms]
    with_color = {sampler.picture for sampler in samplers_of(colors)}
    votes = [s.picture.is_straight and s.picture in with_color for alpha in alphas for s in samplers_of(alpha)]
    return 2 * sum(votes) > len(votes)


def _reduction(page: AtlasPage, image: PageImage) -> int:
    """A smaller image samples the same if it holds only plain values, or coarser texels that stay on its grid."""
    textured = [placement for placement in page.placements if placement.source.grid]
    for factor in (4, 2) if textured else ():
        is_whole = page.width % (factor * BLOCK_PX) == 0 == page.height % (factor * BLOCK_PX)
        if is_whole and all(_survives(placement, image, factor) for placement in textured):
            return factor
    return 1


def _survives(placement: Placement, image: PageImage, factor: int) -> bool:
    grid, padding = placement.source.grid, placement.padding
    assert grid
    is_aligned = (placement.window.x - padding) % factor == 0 == (placement.window.y - padding) % factor
    return 2 * padding >= factor and all(
        sampler.matrix == (1, 0, 0, 0, 1, 0)
        and grid.width % (sampler.picture.width * factor) == 0 == grid.height % (sampler.picture.height * factor)
        and is_aligned
        and not placement.is_resized
        for sampler in samplers_of(_terms_in(image, placement.source))
    )
