"""Which materials may stay on their own textures, and which do so because they merge with nothing."""

from collections.abc import Hashable, Iterable

from ..atlas.placing import AtlasPage
from ..cost import MANY_SHARERS, UNNOTICED_BYTES, UV_BYTES
from ..materials.groups import MergeGroup, reasons_apart, staying_because
from ..materials.preparing import Request
from ..options import parse_size
from ..passes import Rejections
from ..report import listed, megabytes
from ..settings import MergeSettings
from ..snapshot import Material

# Whoever sets one of these wants pages, even for a material that is alone.
_LAYOUT_SETTINGS = ("page_shape", "packer", "padding", "mip_level", "join")
REPEATS_TOO_OFTEN = "It repeats so often that an atlas would show a grid of lines from a distance"
_MERGE_ANYWAY = "Set its tiling to Cut to merge it anyway, or use a texture array (atlas array)"


def is_forced(material: Material, request: Request) -> bool:
    """Whether a setting asks for something that the material can only get in an atlas. That wins over any cost."""
    settings, name = request.settings, material.name
    if settings.overflow == "SHRINK" or settings.atlas_per != "ALL" or settings.region_format:
        return True
    return settings.tiling_of(name) in ("CUT", "REPEAT") or settings.of_material(name).scale != 1


def may_stay(material: Material, request: Request) -> bool:
    limit = parse_size(request.settings.max_size)
    is_too_large = limit and any(i.width > limit[0] or i.height > limit[1] for i in request.images_of(material))
    return not is_too_large and not is_forced(material, request)


def needs_no_page(material: Material, request: Request) -> bool:
    """Whether a page would give the material nothing but company."""
    settings, target = request.given_settings, request.target
    is_asked = any(getattr(settings, name) != getattr(MergeSettings, name) for name in _LAYOUT_SETTINGS)
    lacks_maps = not target.format and (target.engine_maps or not target.packs_channels)  # In a glTF that is edited.
    return not (is_asked or lacks_maps or request.conversions.is_needed(material)) and may_stay(material, request)


def loners_among(groups: list[MergeGroup], request: Request, known: Rejections) -> list[MergeGroup]:
    """The groups of one material that stay as they are. One whose images others bring into an atlas is weighed."""
    lone = [group for group in groups if len(group.materials) == 1 and not group.is_converted]
    merging = _image_keys(
        (m for group in groups if lone and len(group.materials) > 1 for m in group.materials), request
    )

    def stays(group: MergeGroup, material: Material) -> bool:
        if request.settings.single_material or material in known.alone:
            return material in known.alone
        if not group.set_of or (any(member.bake for member in group.members) and not request.has_one_material):
            return not request.conversions.is_needed(material)
        return needs_no_page(material, request) and merging.isdisjoint(_image_keys([material], request))

    return [group for group in lone if stays(group, *group.materials)]


def alone_on_pages(pages: list[AtlasPage], request: Request) -> Rejections:
    """Rejects the materials that could merge, but that fill their pages by themselves."""
    sharing: dict[tuple[AtlasPage, MergeGroup], dict[Material, None]] = {}
    for page in pages if len(pages) > 1 else ():
        for source in dict.fromkeys(region.source for region in page.regions):
            sharing.setdefault((page, source.group), {}).update({use.material: None for use in source.uses})
    merging = {material for own in sharing.values() if len(own) > 1 for material in own}
    lone = [m for (_, group), own in sharing.items() if len(group.materials) > 1 for m in own if m not in merging]
    shared = _image_keys(merging if lone else (), request)
    staying = (m for m in lone if needs_no_page(m, request) and shared.isdisjoint(_image_keys([m], request)))
    return Rejections(alone=dict.fromkeys(staying, "It would fill a page by itself"))


def sharing_vertices(groups: list[MergeGroup], request: Request) -> Rejections:
    """Rejects the materials that all show one set of vertices. In an atlas, each would need UVs of its own."""
    merging = {material for group in groups if len(group.materials) > 1 for material in group.materials}
    added = {
        material: vertices * UV_BYTES
        for mesh in request.snapshot.meshes
        for material, (vertices, sharers) in zip(mesh.slots, mesh.shared_vertices)
        if sharers >= MANY_SHARERS and material in merging and may_stay(material, request)
    }
    reason = (
        f"Materials that share their vertices would each need UVs of their own, {megabytes(sum(added.values()))} in all"
    )
    return Rejections(alone=dict.fromkeys(added, reason) if sum(added.values()) > UNNOTICED_BYTES else {})


def explained(
    loners: list[MergeGroup], groups: list[MergeGroup], known: Rejections
) -> tuple[dict[Material, str], list[str]]:
    """Why each material stays on its own textures, and a note on each group that was parted from a larger one."""
    parted = {material: reason for own, reason in known.apart.items() for material in own} | known.alone
    alone = reasons_apart(loners, [group for group in groups if not group.is_converted], parted)
    for material, reason in parted.items():
        if reason == REPEATS_TOO_OFTEN:
            alone[material] = f"{staying_because(reason)}. {_MERGE_ANYWAY}"
        elif material in alone or material in known.alone:
            alone[material] = staying_because(reason)
    merging = ((sorted(m.name for m in own if m not in alone), reason) for own, reason in known.apart.items())
    return alone, [f"Merged apart from the rest: {listed(names)}. {reason}" for names, reason in merging if names]


def _image_keys(materials: Iterable[Material], request: Request) -> set[Hashable]:
    return {image.key for material in materials for image in request.images_of(material)}
