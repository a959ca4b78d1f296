"""A plan's layout and wiring as plain data, so that the same pages can be painted again from changed sources."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NotRequired, TypedDict

from ..atlas.packing import PlacedRegion
from ..atlas.placing import AtlasPage, PageImage
from ..atlas.plan import Plan
from ..images.pictures import IDENTITY
from ..materials.groups import MergeGroup
from ..materials.prepared import PreparedMaterial
from ..paint.footprint import Footprint
from ..shading.split_material import Shell, ShellLink
from ..target import Target

IndexOf = Callable[[Any], int]
# These only shaped the layout and the files, which are stored as they came out.
_UNKEPT_OF_TARGET = ("engine_maps", "suffixes", "max_size", "needs_power_of_two")


class StoredInput(TypedDict):
    key: Any  # An InputKey.
    default: Any  # Its constant terms.
    uv_set: int | None  # None unless it has a map.


class StoredGroup(TypedDict):
    facts: dict[str, Any]
    inputs: list[StoredInput]
    is_cut_out: bool


class Wrapping(TypedDict):
    """Faces were moved and cut on the strength of these. See TexelGrid."""

    periods: list[int]
    clamps: list[bool]


class StoredMapping(TypedDict):
    uv_set: int
    layer: str
    to_tile: list[float]
    unwrap: str  # A digest of the UVs that a bake made.
    wrapping: Wrapping | None  # Version 1 has none.


class StoredMember(TypedDict):
    material: int  # Among the record's datablocks.
    render_layer: str | None
    other_layers: list[str]
    tile: list[int] | None
    group: int
    family: int
    baked_faces: int
    mappings: list[StoredMapping]


class StoredContent(TypedDict):
    family: int
    channels: list[dict[str, Any]]  # The fields of each Channel.


class StoredImage(TypedDict):
    number: int  # Among the record's images.
    name: str
    width: int
    height: int
    channel_count: int
    encoding: dict[str, Any]
    reduction: int
    contents: list[StoredContent]


class StoredDetail(TypedDict):
    """Of a region that some image holds smaller for having little detail."""

    footprint: int  # Among the layout's.
    outline: str | None  # In the source's grid.
    is_reduced: bool  # In every image, and not only in those that are smaller than the page.


class StoredRegion(TypedDict):
    members: list[int]
    frame_size: Any  # None for a cell of plain values.
    window: Any
    inner: Any
    outer: Any
    outline: NotRequired[str]  # See Outline.as_text.
    measured: NotRequired[list[Any]]  # The parts of `window` that the maps' ranges allow for, if not all of it.
    detail: NotRequired[StoredDetail]


class StoredPage(TypedDict):
    uv_set: int
    images: list[StoredImage]
    regions: list[StoredRegion]


class StoredLayout(TypedDict):
    """Its keys are a stored format. They call a merge group a family, an atlas a group, and a grid a frame."""

    bake_density: float
    single_material: bool
    target: dict[str, Any]  # The fields that differ from a plain Target's.
    families: list[StoredGroup]
    members: list[StoredMember]
    pages: list[StoredPage]
    footprints: NotRequired[list[str]]  # Without it, Rebuild does not check for new detail.


def shader_facts(shell: Shell, traits: Mapping[Any, Any]) -> dict[str, Any]:
    """By name, so that a socket or setting which a later Blender adds is not taken for a change."""
    facts = {"nodes": repr([(n.kind, [pair for pair in n.fixed if isinstance(pair[1], ShellLink)]) for n in shell])}
    for number, node in enumerate(shell):
        facts |= {f"{number} {name}": repr(value) for name, value in (*node.props, *node.fixed)}
    digests = {name: hashlib.sha1(text.encode()).hexdigest()[:8] for name, text in facts.items()}
    return digests | {json.dumps(name): value for name, value in traits.items()}


def mapping_of(member: PreparedMaterial, layer: str, uv_set: int) -> StoredMapping:
    grid, to_tile, _ = member.textured[layer]
    return StoredMapping(
        uv_set=uv_set,
        layer=layer,
        to_tile=list(to_tile) if to_tile == IDENTITY else [round(number, 5) for number in to_tile],
        unwrap="" if member.own_uvs is None else hashlib.sha1(member.own_uvs.round(5).tobytes()).hexdigest()[:12],
        wrapping=Wrapping(periods=list(grid.periods), clamps=list(grid.clamps)),
    )


def baked_faces_of(member: PreparedMaterial) -> int:
    return sum(patch.selection.face_count for patch in member.surface.patches) if member.bake else 0


def layout_of(plan: Plan, index_of: IndexOf, image_numbers: Mapping[PageImage, int]) -> StoredLayout:
    groups = {group: number for number, group in enumerate(plan.groups)}
    members = {member: number for number, member in enumerate(m for f in plan.groups for m in f.members)}
    atlas_ids = {atlas_id: number for number, atlas_id in enumerate(dict.fromkeys(group.atlas_id for group in groups))}
    target = {f.name: getattr(plan.target, f.name) for f in fields(Target) if f.name not in _UNKEPT_OF_TARGET}
    footprints: dict[Footprint, int] = {}
    return StoredLayout(
        bake_density=plan.settings.bake_density,
        single_material=plan.settings.single_material,
        target={name: value for name, value in target.items() if value != getattr(Target(), name)},
        families=[_stored_group(group) for group in groups],
        members=[
            _stored_member(member, group, number, atlas_ids[group.atlas_id], index_of)
            for group, number in groups.items()
            for member in group.members
        ],
        pages=[_stored_page(page, groups, members, image_numbers, footprints) for page in plan.pages],
        footprints=[footprint.as_text() for footprint in footprints],
    )


def _stored_group(group: MergeGroup) -> StoredGroup:
    return StoredGroup(
        facts=shader_facts(group.shell, group.traits),
        inputs=[
            StoredInput(key=key, default=terms, uv_set=group.varying.get(key)) for key, terms in group.defaults.items()
        ],
        is_cut_out=group.is_cut_out,
    )


def _stored_member(
    member: PreparedMaterial, group: MergeGroup, number: int, atlas_id: int, index_of: IndexOf
) -> StoredMember:
    surface = member.surface
    render_layer, other_layers = surface.names
    return StoredMember(
        material=index_of(surface.material.handle),
        render_layer=render_layer,
        other_layers=sorted(other_layers),
        tile=list(surface.tile) if surface.tile else None,
        group=atlas_id,
        family=number,
        baked_faces=baked_faces_of(member),
        mappings=[mapping_of(member, layer, uv_set) for uv_set, layer in group.read_layers[member].items()],
    )


def _stored_page(
    page: AtlasPage,
    groups: dict[MergeGroup, int],
    members: dict[PreparedMaterial, int],
    numbers: Mapping[PageImage, int],
    footprints: dict[Footprint, int],
) -> StoredPage:
    images = [
        StoredImage(
            number=numbers[image],
            name=image.name,
            width=image.width,
            height=image.height,
            channel_count=image.channels,
            encoding=image.encoding._asdict(),
            reduction=image.reduction,
            contents=[
                StoredContent(family=groups[group], channels=[channel._asdict() for channel in spec.channels])
                for group, spec in image.specs.items()
            ],
        )
        for image in page.images.values()
    ]
    regions = [_stored_region(region, members) for region in page.regions]
    for region, stored in zip(page.regions, regions):
        if footprint := page.any_footprint(region):
            used, number = region.placement.used, footprints.setdefault(footprint, len(footprints))
            outline = used.as_text() if used else None
            stored["detail"] = StoredDetail(footprint=number, outline=outline, is_reduced=region.is_reduced)
    return StoredPage(uv_set=page.regions[0].source.uv_set, images=images, regions=regions)


def _stored_region(region: PlacedRegion, members: dict[PreparedMaterial, int]) -> StoredRegion:
    source, _, (window, inner, outer, outline, _) = region
    numbers, size = [members[member] for member in source.members], source.grid and source.grid.size
    stored = StoredRegion(members=numbers, frame_size=size, window=window, inner=inner, outer=outer)
    if outline:
        stored["outline"] = outline.as_text()
    if window not in source.regions.windows:
        stored["measured"] = [common for own in source.regions.windows if (common := window.overlap(own))]
    return stored
