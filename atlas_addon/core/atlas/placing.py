"""Lay regions out on pages, and decide the images of each page."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

from ..cost import Cost, ImageCost, check_working_memory
from ..errors import AtlasError
from ..grouping import grouped
from ..layout.choice import splits_in_two
from ..layout.placement import Placement
from ..maps.channels import GroupMaps, MapSpec, channel_terms
from ..materials.groups import MergeGroup
from ..materials.preparing import Request
from ..paint.footprint import Footprint
from ..paint.light import Encoding
from ..paint.page import Blit
from ..paint.sampling import Window
from ..passes import Outcome, Rejections
from ..resolution.choosing import Items
from ..resolution.reduction import Content, footprint_for, reduction_of
from ..settings import MergeSettings
from ..shading.split_material import ALPHA, UNLINKED_ALPHA
from ..shading.terms import samplers_of
from .packing import PackedPage, PlacedRegion, pack, sources_by_aspect
from .sources import TextureSource, sources_by_group

_Maps = dict[MergeGroup, GroupMaps]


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

    def content(self, region: PlacedRegion) -> Content:
        spec = self.specs.get(region.source.group)
        return Content(region.source, region.placement, [channel.key for channel in spec.channels] if spec else [])

    def footprint(self, region: PlacedRegion) -> Footprint | None:
        """If it holds the region smaller for having little detail."""
        return footprint_for(self.content(region), self.reduction) if region.source.detail else None


@dataclass(frozen=True, eq=False)
class AtlasPage:
    """One layout of regions, with an image for each map."""

    width: int
    height: int
    regions: list[PlacedRegion]
    images: dict[str, PageImage]
    is_nested: bool = False  # Its regions are their sources' pieces.

    def any_footprint(self, region: PlacedRegion) -> Footprint | None:
        return next(filter(None, (image.footprint(region) for image in self.images.values())), None)

    def blits(self, image: PageImage) -> list[Blit]:
        return [
            Blit(terms, region.source.grid, region.placement, image.footprint(region))
            for region in self.regions
            if (spec := image.specs.get(region.source.group))
            for terms in [channel_terms(region.source.inputs, spec.channels, image.channels)]
        ]


def place(items: Items, nested: Items, maps: _Maps, request: Request, known: Rejections) -> Outcome[list[AtlasPage]]:
    """Groups share pages where that costs less than pages of their own."""
    settings = request.settings
    if known.needs_tight_pages:
        settings = replace(settings, page_shape="TIGHT")
    sheets: dict[tuple[object, ...], list[TextureSource]] = {}
    for group, own in sources_by_group(source for source in items if not source.group.is_converted).items():
        kind = _kind_of(group, settings, known)
        for source in own:
            sheets.setdefault((group.atlas_id, source.uv_set, kind), []).append(source)
    pages = []
    for sources in sheets.values():
        if not (together := _pages(sources, items, nested, maps, settings)):
            if not known.keeps_regions_whole:  # Fewer regions need less padding.
                return Outcome([], Rejections(keeps_regions_whole=True))
            count = sum(len(items[source]) for source in sources)
            raise AtlasError(f"A page is too small for {count:,} padded region(s). Raise max_size or lower padding")
        apart = (
            [_pages(own, items, nested, maps, settings) for own in sharing]
            for sharing in _sharings(sources, together, settings)
        )
        pages += min([together, *(list(chain(*own)) for own in apart if all(own))], key=_cost)
    pages += _own_pages(items, maps, request.target.output == "FILE")
    windows = (region.placement.window for page in pages for region in page.regions)
    images = (image.cost for page in pages for image in page.images.values())
    check_working_memory(images, max((w.width * w.height for w in windows), default=0), settings.memory_limit)
    return Outcome(pages)


def _own_pages(items: Items, maps: _Maps, is_exported: bool) -> list[AtlasPage]:
    """For converted materials. Those with equal texels share one, unless Rebuild could make them differ."""

    def content(source: TextureSource) -> object:
        specs = (spec for spec in maps[source.group].specs if spec.uv_set == source.uv_set)
        texels = ((spec.name, spec.encoding, channel_terms(source.inputs, spec.channels)) for spec in specs)
        return source.uv_set, source.grid, source.regions.windows[0], items[source][0], *texels

    pages, converted = [], (source for source in items if source.group.is_converted)
    for own in grouped((content(source) if is_exported else source, source) for source in converted).values():
        whole = Window(0, 0, *items[own[0]][0][:2])
        regions = [PlacedRegion(source, 0, Placement(source.regions.windows[0], whole, whole)) for source in own]
        pages.append(_page(PackedPage(whole.width, whole.height, regions, False), maps))
    return pages


def _kind_of(group: MergeGroup, settings: MergeSettings, known: Rejections) -> tuple[bool, ...]:
    """Groups that were parted share no page. Nor do opaque ones get alpha, where one more page costs nothing."""
    has_alpha = ALPHA in group.varying and settings.page_shape in ("AUTO", "TIGHT")
    return () if settings.overflow == "SHRINK" else (has_alpha, *(group.materials <= own for own in known.apart))


def _sharings(
    sources: list[TextureSource], together: list[AtlasPage], settings: MergeSettings
) -> Iterator[list[list[TextureSource]]]:
    """Other ways to share pages that add no material: each group by itself, or two pages for a half-empty one."""
    by_group = sources_by_group(sources)
    if len(by_group) == 1 or settings.overflow == "SHRINK":
        return
    yield list(by_group.values())
    if len(by_group) > 2 and len(together) == 1 and settings.page_shape in ("POWER_OF_TWO", "SQUARE"):
        areas = dict.fromkeys(by_group, 0)
        for source, _, placement in together[0].regions:
            areas[source.group] += placement.area
        for first in splits_in_two(areas, together[0].width * together[0].height):
            yield [[own for own in sources if (own.group in first) == wanted] for wanted in (True, False)]


def _cost(pages: list[AtlasPage]) -> Cost:
    materials = sum(len({region.source.group for region in page.regions}) for page in pages)
    return Cost(materials, sum(image.cost.texels for page in pages for image in page.images.values()))


def _pages(
    sources: list[TextureSource], items: Items, nested: Items, maps: _Maps, settings: MergeSettings
) -> list[AtlasPage]:
    """Empty if the regions cannot fit."""
    pages = []
    for aspect, own in sources_by_aspect(sources, settings).items():
        if not (found := pack(own, items, nested, aspect, settings)):
            return []
        pages += min(([_page(page, maps) for page in option] for option in found), key=_cost)
    return pages


def _page(packed: PackedPage, maps: _Maps) -> AtlasPage:
    width, height, regions, is_nested = packed
    by_name: dict[str, dict[MergeGroup, MapSpec]] = {}
    for group in dict.fromkeys(region.source.group for region in regions):
        for spec in (spec for spec in maps[group].specs if spec.uv_set == regions[0].source.uv_set):
            # Two shaders may use one name for different kinds of data.
            clashes = any(other.encoding[:2] != spec.encoding[:2] for other in by_name.get(spec.name, {}).values())
            by_name.setdefault(spec.name + "_data" * clashes, {})[group] = spec
    bare = AtlasPage(width, height, regions, {}, is_nested)
    return replace(bare, images={name: _image(bare, name, specs, len(by_name) > 1) for name, specs in by_name.items()})


def _image(page: AtlasPage, name: str, specs: dict[MergeGroup, MapSpec], has_others: bool) -> PageImage:
    encoding = max((spec.encoding for spec in specs.values()), key=lambda encoding: encoding.bits)
    channels = max(len(spec.channels) for spec in specs.values())
    is_straight = (encoding.is_srgb and channels == 4) and (
        any(spec.channels[-1].key == UNLINKED_ALPHA for spec in specs.values())
        or (encoding.bits == 8 and has_straight_alpha([region.source for region in page.regions]))
    )
    image = PageImage(name, page.width, page.height, channels, encoding, 1, specs, is_straight)
    has_cells = any(region.source.grid is None for region in page.regions)
    if (name == "basecolor" and has_cells) or not has_others:  # Plain colors have to survive compression.
        return image
    factor = reduction_of(list(map(image.content, page.regions)), page.width, page.height)
    return replace(image, width=page.width // factor, height=page.height // factor, reduction=factor)


def has_straight_alpha(sources: list[TextureSource]) -> bool:
    """Follow the sources: Cycles filters straight and channel-packed alpha differently."""
    alphas = [source.inputs.get(ALPHA, ()) for source in sources]
    colors = [term for source in sources for terms in source.inputs.values() if len(terms) == 3 for term in terms]
    with_color = {sampler.picture for sampler in samplers_of(colors)}
    votes = [s.picture.is_straight and s.picture in with_color for alpha in alphas for s in samplers_of(alpha)]
    return 2 * sum(votes) > len(votes)
