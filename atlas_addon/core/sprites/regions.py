"""The regions of a material merge as a sheet, with a frame for each material."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..atlas.placing import AtlasPage, PageImage
from ..report import PageReport
from .settings import SpriteSettings
from .sheet import Frame, Rect, Sheet, SheetPage


def sheet_of_regions(
    name: str, pages: Sequence[AtlasPage], reports: Sequence[PageReport], files: Mapping[PageImage, Path]
) -> Sheet:
    """Each page is described by its first image of full size. A material's further regions are numbered."""
    taken = {material for report in reports for region in report.regions for material in region.materials}
    seen: Counter[str] = Counter()

    def frame(material: str, rect: Rect) -> Frame:
        seen[material] += 1
        while seen[material] > 1 and f"{material}_{seen[material]}" in taken:
            seen[material] += 1
        return Frame(f"{material}_{seen[material]}" if seen[material] > 1 else material, rect, (0, 0), rect[2:])

    described, filters = [], set()
    for page, report in zip(pages, reports):
        if image := min(page.images.values(), key=lambda image: image.reduction, default=None):
            frames = [
                frame(material, Rect(*(value // image.reduction for value in region.rect)))
                for region in report.regions
                for material in region.materials
            ]
            described.append(SheetPage(files[image].name, image.width, image.height, frames))
            filters |= {spec.interpolation for spec in image.specs.values()}
    return Sheet(name, described, {}, filters == {"Closest"}, SpriteSettings.pixels_per_unit)
