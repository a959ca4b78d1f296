"""A plan's layout as plain data, so that the same pages can be painted again from changed sources."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import asdict, replace
from typing import Any

from ..errors import AtlasError
from ..options import options_of
from ..paint.page import Stroke
from ..paint.resample import Encoding
from ..paint.sampling import Window
from ..settings import MaterialSettings, MergeSettings
from .charts import Chart
from .families import Family
from .maps import channel_terms
from .members import Member
from .plan import Plan
from .sheets import PageImage

IndexOf = Callable[[Any], int]


def _key(member: Member, index_of: IndexOf) -> str:
    surface = member.surface
    render, others = surface.names
    return f"{index_of(surface.material.handle)} {render} {sorted(others)} {surface.tile} {surface.group}"


def _family_signature(family: Family, plan: Plan) -> str:
    """All of the merged material that is not in its images."""
    shared = [
        (key, [f"{term:.4f}" for term in terms]) for key, terms in family.defaults.items() if key not in family.varying
    ]
    specs = [
        (spec.name, spec.uv_set, spec.channels, spec.encoding, spec.interpolation) for spec in plan.maps[family].specs
    ]
    described = (family.shell, sorted(shared), specs, sorted(map(repr, family.traits.items())), family.is_cut_out)
    return hashlib.sha1(repr(described).encode()).hexdigest()[:12]


def _signatures(plan: Plan, index_of: IndexOf) -> dict[Member, tuple[str, str]]:
    """Each member's key, and a text that changes if its UVs or its merged material would."""
    found = {}
    for family in plan.families:
        shared = _family_signature(family, plan)
        for member in family.members:
            unwrap = "" if member.own_uvs is None else hashlib.sha1(member.own_uvs.round(5).tobytes()).hexdigest()[:12]
            found[member] = _key(member, index_of), f"{shared} {[t.to_tile for t in member.textured.values()]} {unwrap}"
    return found


def recipe_of(plan: Plan, index_of: IndexOf, files: Mapping[PageImage, tuple[int, str]]) -> dict[str, Any]:
    """`files` gives each image's datablock index and file name."""
    signatures = _signatures(plan, index_of)
    materials = {member.surface.material for member in signatures}
    overrides = [
        (index_of(m.handle), asdict(plan.settings.materials[m.name]))
        for m in materials
        if m.name in plan.settings.materials
    ]
    return {
        "settings": {name: getattr(plan.settings, name) for name in options_of(MergeSettings)},
        "overrides": sorted(overrides, key=lambda pair: pair[0]),
        "wiring": [plan.target.packs_channels, plan.target.rounds_alpha],
        "members": dict(signatures.values()),
        "pages": [
            {
                "images": [
                    [*files[i], i.name, i.width, i.height, i.channels, i.encoding, i.reduction]
                    for i in page.images.values()
                ],
                "regions": [
                    [
                        [signatures[m][0] for m in p.chart.members],
                        p.chart.uv_set,
                        p.chart.frame and p.chart.frame.size,
                        p.window,
                        p.inner,
                        p.outer,
                    ]
                    for p in page.placements
                ],
            }
            for page in plan.pages
        ],
    }


def settings_of(recipe: dict[str, Any], name_of: Callable[[int], str], all_names: set[str]) -> MergeSettings:
    """The settings that the merge had, for just the materials that it merged."""
    merged = {name_of(int(key.split()[0])) for key in recipe["members"]}
    materials = {name: MaterialSettings(include=False) for name in all_names - merged}
    materials |= {name_of(index): MaterialSettings(**own) for index, own in recipe["overrides"]}
    return replace(MergeSettings(**recipe["settings"]), materials=materials, strict=False)


def repaint_jobs(
    recipe: dict[str, Any], plan: Plan, index_of: IndexOf
) -> Iterator[tuple[PageImage, list[Stroke], int, str]]:
    """The stored layout, filled from a new plan of the same materials. Also each image's index and file name."""
    if problem := next((entry for entry in plan.left_out if entry.kind == "MATERIAL"), None):
        raise AtlasError(f'"{problem.name}" cannot be repainted: {problem.reason}. {problem.remedy}')
    signatures = _signatures(plan, index_of)
    changed = [m.name for m, (key, signature) in signatures.items() if recipe["members"].get(key) != signature]
    if changed := changed or [material.name for material in plan.alone]:
        raise _needs_merge(changed[0])
    charts = {(signatures[member][0], chart.uv_set): chart for chart in plan.charts for member in chart.members}
    for page in recipe["pages"]:
        regions = [
            (chart, *rest) for keys, uv_set, *rest in page["regions"] if (chart := _chart_of(keys, uv_set, charts))
        ]
        for index, file_name, name, width, height, channels, encoding, reduction in page["images"]:
            image = PageImage(name, width, height, channels, Encoding(*encoding), reduction, {})
            if strokes := [stroke for region in regions if (stroke := _stroke(image, plan, *region))]:
                yield image, strokes, index, file_name


def _needs_merge(name: str) -> AtlasError:
    return AtlasError(
        f'"{name}" has changed in more than its texels, so the atlas no longer fits it. Merge again instead'
    )


def _chart_of(keys: list[str], uv_set: int, charts: dict[tuple[str, int], Chart]) -> Chart | None:
    found = list(dict.fromkeys(charts[key, uv_set] for key in keys if (key, uv_set) in charts))
    if len(found) > 1:  # They shared their texels, and now they differ.
        raise _needs_merge(found[-1].members[0].name)
    return found[0] if found else None


def _stroke(
    image: PageImage, plan: Plan, chart: Chart, old_size: Any, window: Any, inner: Any, outer: Any
) -> Stroke | None:
    specs = (spec for spec in plan.maps[chart.family].specs if spec.uv_set == chart.uv_set)
    spec = next(
        (s for s in specs if image.name in (s.name, f"{s.name}_data") and s.encoding[:2] == image.encoding[:2]), None
    )
    if chart.frame and not old_size:
        raise _needs_merge(chart.members[0].name)
    if spec is None:
        return None
    if chart.frame and list(chart.frame.size) != old_size:
        window = [value * new / old for value, new, old in zip(window, chart.frame.size * 2, old_size * 2)]
    terms = (*channel_terms(chart.inputs, spec.channels), 1.0, 1.0, 1.0)[: image.channels]
    return Stroke(terms, chart.frame, Window(*window), Window(*inner), Window(*outer))
