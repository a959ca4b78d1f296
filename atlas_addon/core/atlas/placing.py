"""Lay regions out on pages, and decide the images of each page."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..cost import Cost, ImageCost, check_working_memory
from ..errors import AtlasError
from ..layout.packers import Spot
from ..layout.pages import Page, PageRules, pages_cost, paginate
from ..layout.placement import Placement
from ..maps.channels import GroupMaps, MapSpec, channel_terms
from ..materials.groups import MergeGroup
from ..ndarrays import components
from ..paint.light import Encoding
from ..paint.page import Blit
from ..paint.sampling import Window
from ..passes import Outcome, Rejections
from ..resolution.choosing import Items
from ..resolution.reduction import reduction_of
from ..resolution.sizes import Sized, size_choices
from ..settings import MergeSettings
from ..shading.split_material import ALPHA, UNLINKED_ALPHA
from ..shading.terms import samplers_of
from .sources import TextureSource, sources_by_group

_Maps = dict[MergeGroup, GroupMaps]


class PlacedRegion(NamedTuple):
    source: TextureSource
    number: int  # Among the source's regions.
    placement: Placement

    @property
    def is_resized(self) -> bool:
        return self.source.grid is not None and self.placement.inner[2:] != self.placement.window[2:]


@dataclass(frozen=True, eq=False)
class PageImage:
    """One map of a page: a file to be written."""

    name: str  # Of its map.
    width: int
    height: int
    channels: int
    encoding: Encoding
    reduction: int  # Page pixels per pixel of this image, along each side.
    specs: dict[MergeGroup, MapSpec]
    is_straight: bool = False  # Blender should treat its alpha as coverage.

    @property
    def is_wired(self) -> bool:
        return any(spec.is_wired for spec in self.specs.values())

    @property
    def cost(self) -> ImageCost:
        return ImageCost(self, self.width, self.height, self.channels == 4, self.encoding.bits)


@dataclass(frozen=True, eq=False)
class AtlasPage:
    """One layout of regions, with an image for each map."""

    width: int
    height: int
    regions: list[PlacedRegion]
    images: dict[str, PageImage]

    def blits(self, image: PageImage) -> list[Blit]:
        return [
            Blit(channel_terms(source.inputs, spec.channels, image.channels), source.grid, placement)
            for source, _, placement in self.regions
            if (spec := image.specs.get(source.group))
        ]


def place(items: Items, maps: _Maps, settings: MergeSettings, known: Rejections) -> Outcome[list[AtlasPage]]:
    """Groups share pages where that costs less than pages of their own."""
    sheets: dict[tuple[str, int], list[TextureSource]] = {}
    for source in (source for source in items if not source.group.is_converted):
        sheets.setdefault((source.group.atlas_id, source.uv_set), []).append(source)
    pages = []
    for sources in sheets.values():
        if not (together := _pages(sources, items, maps, settings)):
            if not known.keeps_regions_whole:  # Fewer regions need less padding.
                return Outcome([], Rejections(keeps_regions_whole=True))
            count = sum(len(items[source]) for source in sources)
            raise AtlasError(f"A page is too small for {count:,} padded region(s). Raise max_size or lower padding")
        by_group = sources_by_group(sources).values()
        may_part = len(by_group) > 1 and settings.overflow != "SHRINK"
        apart = [page for own in by_group for page in _pages(own, items, maps, settings)] if may_part else together
        pages += min(together, apart, key=_cost)
    for source, ((width, height, *_), *_) in (pair for pair in items.items() if pair[0].group.is_converted):
        pages.append(_page(width, height, [_placed(source, 0, (0, 0), Sized(width, height, 0), (width, height))], maps))
    windows = (region.placement.window for page in pages for region in page.regions)
    images = (image.cost for page in pages for image in page.images.values())
    check_working_memory(images, max((w.width * w.height for w in windows), default=0), settings.memory_limit)
    return Outcome(pages)


def _cost(pages: list[AtlasPage]) -> Cost:
    materials = sum(len({region.source.group for region in page.regions}) for page in pages)
    return Cost(materials, sum(image.cost.texels for page in pages for image in page.images.values()))


def _pages(sources: list[TextureSource], items: Items, maps: _Maps, settings: MergeSettings) -> list[AtlasPage]:
    """Empty if the regions cannot fit."""
    choices, rules = size_choices([item for source in sources for item in items[source]], settings)
    if not choices:
        return []
    regions = [(source, number) for source in sources for number in range(len(items[source]))]
    sizes, packed = _best_of(choices, rules, _bundles(sources))
    return [
        _page(width, height, [_placed(*regions[i], spot, sizes[i], sizes[i].outer) for i, spot in sorted(spots)], maps)
        for width, height, spots in ((page.width, page.height, page.spots.items()) for page in packed)
    ]


def _placed(source: TextureSource, number: int, spot: Spot, size: Sized, outer: tuple[int, int]) -> PlacedRegion:
    (x, y), (width, height, padding) = spot, size
    inner = Window(x + padding, y + padding, width, height)
    return PlacedRegion(source, number, Placement(source.regions.windows[number], inner, Window(x, y, *outer)))


def _best_of(
    choices: list[list[Sized]], rules: PageRules, bundles: Sequence[Sequence[int]]
) -> tuple[list[Sized], list[Page]]:
    """A later choice has given up texels, and so has to save a page or halve one."""
    chosen, best = choices[0], paginate([size.outer for size in choices[0]], rules, bundles)
    for sizes in choices[1:]:
        outers = [size.outer for size in sizes]
        if len(best) == 1 and 2 * sum(w * h for w, h in outers) > best[0].area:
            continue
        pages = paginate(outers, rules, bundles)
        if len(pages) < len(best) or (rules.shape != "TIGHT" and pages_cost(pages) < pages_cost(best)):
            chosen, best = sizes, pages
    return chosen, best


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


def _page(width: int, height: int, regions: list[PlacedRegion], maps: _Maps) -> AtlasPage:
    by_name: dict[str, dict[MergeGroup, MapSpec]] = {}
    for group in dict.fromkeys(region.source.group for region in regions):
        for spec in (spec for spec in maps[group].specs if spec.uv_set == regions[0].source.uv_set):
            # Two shaders may use one name for different kinds of data.
            clashes = any(other.encoding[:2] != spec.encoding[:2] for other in by_name.get(spec.name, {}).values())
            by_name.setdefault(spec.name + "_data" * clashes, {})[group] = spec
    bare = AtlasPage(width, height, regions, {})
    return replace(bare, images={name: _image(bare, name, specs, len(by_name) > 1) for name, specs in by_name.items()})


def _image(page: AtlasPage, name: str, specs: dict[MergeGroup, MapSpec], has_others: bool) -> PageImage:
    encoding = max((spec.encoding for spec in specs.values()), key=lambda encoding: encoding.bits)
    channels = max(len(spec.channels) for spec in specs.values())
    is_straight = (encoding.is_srgb and channels == 4) and (
        any(spec.channels[-1].key == UNLINKED_ALPHA for spec in specs.values())
        or (encoding.bits == 8 and has_straight_alpha([region.source for region in page.regions]))
    )
    image = PageImage(name, page.width, page.height, channels, encoding, 1, specs, is_straight)
    if name == "basecolor" or not has_others:  # Its cells have to survive compression.
        return image
    plain = [Blit((), source.grid, placement) for source, _, placement in page.regions if source.group not in specs]
    factor = reduction_of(page.blits(image) + plain, page.width, page.height)
    return replace(image, width=page.width // factor, height=page.height // factor, reduction=factor)


def has_straight_alpha(sources: list[TextureSource]) -> bool:
    """Follow the sources: Cycles filters straight and channel-packed alpha differently."""
    alphas = [source.inputs.get(ALPHA, ()) for source in sources]
    colors = [term for source in sources for terms in source.inputs.values() if len(terms) == 3 for term in terms]
    with_color = {sampler.picture for sampler in samplers_of(colors)}
    votes = [s.picture.is_straight and s.picture in with_color for alpha in alphas for s in samplers_of(alpha)]
    return 2 * sum(votes) > len(votes)
