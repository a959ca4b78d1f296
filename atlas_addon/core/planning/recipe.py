"""A plan's layout and wiring as plain data, so that the same pages can be painted again from changed sources."""

import hashlib
import json
from collections.abc import Callable, Mapping
from typing import Any

from ..pictures import IDENTITY
from ..shading.look import Shell, ShellLink
from .atlas_pages import PageImage
from .families import Family
from .members import Member
from .plan import Plan

IndexOf = Callable[[Any], int]
Data = dict[str, Any]
# Those that decide how materials are read. The rest only shaped the layout, which is stored.
_KEPT_SETTINGS = ("atlas_per", "bake_density", "single_material")


def member_key(member: Member, index_of: IndexOf) -> str:
    surface = member.surface
    render, others = surface.names
    return f"{index_of(surface.material.handle)} {[render, sorted(others), surface.tile, surface.group]}"


def shader_facts(shell: Shell, traits: Mapping[Any, Any]) -> dict[str, Any]:
    """By name, so that a socket or setting which a later Blender adds is not taken for a change."""
    facts = {"nodes": repr([(n.kind, [pair for pair in n.fixed if isinstance(pair[1], ShellLink)]) for n in shell])}
    for number, node in enumerate(shell):
        facts |= {f"{number} {name}": repr(value) for name, value in (*node.props, *node.fixed)}
    digests = {name: hashlib.sha1(text.encode()).hexdigest()[:8] for name, text in facts.items()}
    return digests | {json.dumps(name): value for name, value in traits.items()}


def mapping_of(member: Member, layer: str) -> list[Any]:
    """Changes if the faces would need other UVs."""
    unwrap = "" if member.own_uvs is None else hashlib.sha1(member.own_uvs.round(5).tobytes()).hexdigest()[:12]
    to_tile = member.textured[layer].to_tile
    return [layer, to_tile if to_tile == IDENTITY else [round(number, 5) for number in to_tile], unwrap]


def _family_data(family: Family) -> Data:
    return {
        "facts": shader_facts(family.shell, family.traits),
        "inputs": [[key, terms, family.varying.get(key)] for key, terms in family.defaults.items()],
        "is_cut_out": family.is_cut_out,
    }


def recipe_of(plan: Plan, index_of: IndexOf, files: Mapping[PageImage, tuple[int, str]]) -> Data:
    """`files` gives each image's datablock index and file name."""
    numbers = {family: number for number, family in enumerate(plan.families)}
    members = {member: number for number, member in enumerate(m for f in plan.families for m in f.members)}
    stored_members = [
        [
            member_key(m, index_of),
            numbers[f],
            [[uv_set, mapping_of(m, layer)] for uv_set, layer in f.sources[m].items()],
        ]
        for f in plan.families
        for m in f.members
    ]
    pages = []
    for page in plan.pages:
        images = [
            {
                "index": files[image][0],
                "file": files[image][1],
                "shape": [image.name, image.width, image.height, image.channels, image.encoding, image.reduction],
                "channels": [[numbers[family], spec.channels] for family, spec in image.specs.items()],
            }
            for image in page.images.values()
        ]
        regions = [
            [[members[m] for m in p.chart.members], p.chart.frame and p.chart.frame.size, p.window, p.inner, p.outer]
            for p in page.placements
        ]
        pages.append({"uv_set": page.placements[0].chart.uv_set, "images": images, "regions": regions})
    return {
        "settings": {name: getattr(plan.settings, name) for name in _KEPT_SETTINGS},
        "rounds_alpha": plan.target.rounds_alpha,
        "format": {"format": plan.target.format, "output": plan.target.output},
        "families": [_family_data(family) for family in plan.families],
        "members": stored_members,
        "pages": pages,
    }
