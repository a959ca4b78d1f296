"""Name the materials that a merge makes. Blender and the glTF writer share this rule."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

from ..names import first_free, safe_stem
from ..snapshot import Material
from .plan import Plan
from .remapping import AtlasMaterial, MeshEdit


def atlas_materials(edits: Iterable[MeshEdit]) -> list[AtlasMaterial]:
    return list(dict.fromkeys(slot for edit in edits for slot in edit.slots if isinstance(slot, AtlasMaterial)))


def only_source(material: AtlasMaterial) -> Material | None:
    """The material that it stands for, if that merged with nothing."""
    return next(iter(material.group.materials)) if len(material.group.materials) == 1 else None


def material_names(materials: Sequence[AtlasMaterial], plan: Plan, taken: Collection[str]) -> dict[AtlasMaterial, str]:
    """Each gets the shortest of its names that no other could have. Engines match materials by name."""
    stem, atlas_per = safe_stem(plan.settings.name or plan.snapshot.name), plan.settings.atlas_per
    is_only_merge = sum(not only_source(material) for material in materials) == 1
    choices = {material: _choices(material, stem, is_only_merge, atlas_per) for material in materials}
    claims = Counter(name for own in choices.values() for name in set(own))
    names: dict[AtlasMaterial, str] = {}
    used = set(taken)
    for material, own in sorted(choices.items(), key=lambda pair: not only_source(pair[0])):
        free = (name for name in own if name not in used and (claims[name] == 1 or only_source(material)))
        names[material] = name = next(free, None) or first_free(own[-1], used.__contains__)
        used.add(name)
    return names


def _choices(material: AtlasMaterial, stem: str, is_only_merge: bool, atlas_per: str) -> list[str]:
    group = material.group
    place = [group.members[0].surface.patches[0].mesh.name] if atlas_per != "ALL" else []
    if source := only_source(material):
        return [source.name, *(f"{source.name}_{word}" for word in place or ["converted"])]
    kind = f"{stem}_{'Blend' if group.traits.get('is_soft') else 'Cutout' if group.is_cut_out else 'Opaque'}"
    return [*[stem] * is_only_merge, kind, *(f"{kind}_{word}" for word in place or [_largest_member(material)])]


def _largest_member(material: AtlasMaterial) -> str:
    areas: Counter[str] = Counter()
    for region in (region for page in material.pages for region in page.regions):
        if region.source.group is material.group:
            counted = region.placement.window if region.is_reduced else region.placement.outer
            areas[region.source.members[0].name] += counted.width * counted.height
    return max(areas, key=areas.__getitem__, default=material.group.members[0].name)
