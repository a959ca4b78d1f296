"""Decide which materials are better off on their own textures."""

from dataclasses import replace

from ..materials.groups import MergeGroup
from ..materials.preparing import Request
from ..passes import Rejections
from ..target import Target
from .placing import AtlasPage
from .tiling import saves_no_material


def stays(group: MergeGroup, request: Request, known: Rejections) -> bool:
    if group.is_converted or request.settings.single_material or len(group.materials) > 1:
        return False
    if any(map(request.conversions.is_needed, group.materials)):
        return False
    is_costly = request.snapshot.keeps_loners or any(member.bake for member in group.members)
    return group.materials <= known.alone or not group.set_of or (is_costly and not request.has_one_material)


def only_lose_detail(pages: list[AtlasPage], request: Request) -> Rejections:
    """Rejects each page that is a squeezed copy of one material's images, unless a setting asks for that."""
    settings = request.settings
    is_asked = settings.max_size or settings.region_format or settings.join
    is_asked = is_asked or (settings.overflow, settings.atlas_per) != ("PAGES", "ALL")
    if is_asked or replace(request.target, format="", output="SCENE") != Target():
        return Rejections()
    copies = (page.regions[0].source for page in pages if len(page.regions) == 1 and page.regions[0].is_resized)
    return Rejections(
        alone=frozenset(
            source.members[0].use.material
            for source in copies
            if (source.scale, source.tiling) == (1, "AUTO") and saves_no_material(source.group, request)
            if all(member.method == "COPIED" for member in source.group.members)
            if not any(map(request.conversions.is_needed, source.group.materials))
        )
    )
