"""A plan's layout and wiring as plain data, so that the same pages can be painted again from changed sources."""

import hashlib
import json
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, TypedDict

from ..pictures import IDENTITY
from ..shading.look import Shell, ShellLink
from .atlas_pages import AtlasPage, PageImage
from .families import Family
from .members import Member
from .plan import Plan
from .target import Target

IndexOf = Callable[[Any], int]
# These only shaped the layout and the files, which are stored as they came out.
_UNKEPT_OF_TARGET = ("engine_maps", "suffixes", "max_size")


class StoredInput(TypedDict):
    key: Any  # An InputKey.
    default: Any  # Its constant terms.
    uv_set: int | None  # None unless it has a map.


class StoredFamily(TypedDict):
    facts: dict[str, Any]
    inputs: list[StoredInput]
    is_cut_out: bool


class Wrapping(TypedDict):
    """Faces were moved and cut on the strength of these. See Frame."""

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


class StoredRegion(TypedDict):
    members: list[int]
    frame_size: Any  # None for a cell of plain values.
    window: Any
    inner: Any
    outer: Any


class StoredPage(TypedDict):
    uv_set: int
    images: list[StoredImage]
    regions: list[StoredRegion]


class Recipe(TypedDict):
    bake_density: float
    single_material: bool
    target: dict[str, Any]  # The fields that differ from a plain Target's.
    families: list[StoredFamily]
    members: list[StoredMember]
    pages: list[StoredPage]


def shader_facts(shell: Shell, traits: Mapping[Any, Any]) -> dict[str, Any]:
    """By name, so that a socket or setting which a later Blender adds is not taken for a change."""
    facts = {"nodes": repr([(n.kind, [pair for pair in n.fixed if isinstance(pair[1], ShellLink)]) for n in shell])}
    for number, node in enumerate(shell):
        facts |= {f"{number} {name}": repr(value) for name, value in (*node.props, *node.fixed)}
    digests = {name: hashlib.sha1(text.encode()).hexdigest()[:8] for name, text in facts.items()}
    return digests | {json.dumps(name): value for name, value in traits.items()}


def mapping_of(member: Member, layer: str, uv_set: int) -> StoredMapping:
    frame, to_tile, _ = member.textured[layer]
    return StoredMapping(
        uv_set=uv_set,
        layer=layer,
        to_tile=list(to_tile) if to_tile == IDENTITY else [round(number, 5) for number in to_tile],
        unwrap="" if member.own_uvs is None else hashlib.sha1(member.own_uvs.round(5).tobytes()).hexdigest()[:12],
        wrapping=Wrapping(periods=list(frame.periods), clamps=list(frame.clamps)),
    )


def baked_faces_of(member: Member) -> int:
    return sum(patch.selection.face_count for patch in member.surface.patches) if member.bake else 0


def recipe_of(plan: Plan, index_of: IndexOf, image_numbers: Mapping[PageImage, int]) -> Recipe:
    families = {family: number for number, family in enumerate(plan.families)}
    members = {member: number for number, member in enumerate(m for f in plan.families for m in f.members)}
    groups = {group: number for number, group in enumerate(dict.fromkeys(family.group for family in families))}
    target = {f.name: getattr(plan.target, f.name) for f in fields(Target) if f.name not in _UNKEPT_OF_TARGET}
    return Recipe(
        bake_density=plan.settings.bake_density,
        single_material=plan.settings.single_material,
        target={name: value for name, value in target.items() if value != getattr(Target(), name)},
        families=[_stored_family(family) for family in families],
        members=[
            _stored_member(member, family, number, groups[family.group], index_of)
            for family, number in families.items()
            for member in family.members
        ],
        pages=[_stored_page(page, families, members, image_numbers) for page in plan.pages],
    )


def _stored_family(family: Family) -> StoredFamily:
    return StoredFamily(
        facts=shader_facts(family.shell, family.traits),
        inputs=[
            StoredInput(key=key, default=terms, uv_set=family.varying.get(key))
            for key, terms in family.defaults.items()
        ],
        is_cut_out=family.is_cut_out,
    )


def _stored_member(member: Member, family: Family, number: int, group: int, index_of: IndexOf) -> StoredMember:
    surface = member.surface
    render_layer, other_layers = surface.names
    return StoredMember(
        material=index_of(surface.material.handle),
        render_layer=render_layer,
        other_layers=sorted(other_layers),
        tile=list(surface.tile) if surface.tile else None,
        group=group,
        family=number,
        baked_faces=baked_faces_of(member),
        mappings=[mapping_of(member, layer, uv_set) for uv_set, layer in family.sources[member].items()],
    )


def _stored_page(
    page: AtlasPage, families: dict[Family, int], members: dict[Member, int], numbers: Mapping[PageImage, int]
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
                StoredContent(family=families[family], channels=[channel._asdict() for channel in spec.channels])
                for family, spec in image.specs.items()
            ],
        )
        for image in page.images.values()
    ]
    regions = [
        StoredRegion(
            members=[members[member] for member in chart.members],
            frame_size=chart.frame and chart.frame.size,
            window=window,
            inner=inner,
            outer=outer,
        )
        for chart, _, window, inner, outer in page.placements
    ]
    return StoredPage(uv_set=page.placements[0].chart.uv_set, images=images, regions=regions)
