"""Plan arrays from a scene's materials, which are read and baked exactly as for a merge."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import NamedTuple

from ..atlas.placing import has_straight_alpha
from ..atlas.plan import Plan
from ..atlas.remapping import AtlasMaterial
from ..atlas.sources import TextureSource, find_sources, sources_by_group
from ..errors import CannotMergeError
from ..geometry.regions import Regions
from ..grouping import grouped
from ..images.pictures import RENDER_LAYER
from ..maps.assignment import maps_of, with_base_color_for_alpha
from ..maps.channels import GroupMaps, input_names
from ..materials.groups import MergeGroup, merge_groups_of, reasons_apart
from ..materials.prepared import PreparedMaterial, check_slide
from ..materials.preparing import Request, prepare_materials
from ..passes import Passes, Rejections, accepted, for_each
from ..settings import MergeSettings
from ..shading.split_material import ALPHA, is_avatar
from ..snapshot import MAX_UV_LAYERS, Material, SceneSnapshot
from ..target import Target
from .catalog import Catalog, Slice, TextureArray
from .fitting import meters_per_tile, slice_of
from .layouts import array_maps, fallback_inputs
from .mesh_edits import SLICE_LAYER, Assignment, slice_edits, slice_uv_set
from .numbering import KnownIndices, arrays_of
from .settings import ArraySettings

_MAX_MAPS = 12  # Each takes two of EEVEE's 32 samplers, and EEVEE needs some itself.


class Reader(NamedTuple):
    """What one of the new materials reads."""

    array: TextureArray
    maps: GroupMaps
    has_straight_alpha: bool


@dataclass(frozen=True, kw_only=True)
class ArrayPlan(Plan):
    arrays: list[TextureArray]
    uv_set: int  # The position of the UV map with the slice index.
    readers: dict[AtlasMaterial, Reader]
    moved: list[str]  # Slices whose faces get other UVs.


def array_request(snapshot: SceneSnapshot, reading: MergeSettings) -> Request:
    for mesh in snapshot.meshes:
        if not mesh.problem and len(mesh.layers - {SLICE_LAYER}) >= MAX_UV_LAYERS:
            mesh.problem = CannotMergeError("It has no room for a UV map with the slice index", "Remove one")
    return Request(snapshot, reading, Target(), _check_suits_array)


def _check_suits_array(member: PreparedMaterial) -> None:
    if is_avatar(member.split.shell):
        raise CannotMergeError("Its avatar shader cannot read an array", "Merge it into an atlas instead")
    if len(member.textured) > 1:
        remedy = "Use one UV map, or merge it into an atlas instead"
        raise CannotMergeError("It reads textures through several UV maps", remedy)


def plan_arrays(
    request: Request, known: Rejections, settings: ArraySettings, indices: KnownIndices
) -> Passes[ArrayPlan]:
    """One attempt, for `until_accepted`. Slices take the place of tiling and placing."""
    scene = yield from accepted(prepare_materials(request, known))
    groups, alone = _without_loners(_array_groups(scene.members), indices)
    names = _named_sources(find_sources(groups, request, known))
    slices = yield from accepted(for_each(names, lambda source: slice_of(names[source], source), lambda s: s.uses))
    by_group = sources_by_group(slices)
    maps = {}
    for group, own in by_group.items():
        held = [replace(source, regions=Regions([slices[source].window])) for source in own]
        maps[group] = yield from accepted(maps_of(group, held, request.target, _MAX_MAPS))
    catalogs = [_catalog(group, [slices[source] for source in own], maps[group]) for group, own in by_group.items()]
    arrays = arrays_of(catalogs, settings, indices)

    sources, members = {name: s for s, name in names.items()}, {member.surface: member for member in scene.members}
    readers, assignments = dict[AtlasMaterial, Reader](), []
    for array in arrays:
        firsts = {source: members[source.members[0].surface] for source in (sources[s.name] for s in array.indices)}
        assignments += _assign(array, firsts, maps, readers)
    moved = [assignment.source for assignment in assignments if assignment.moves_uvs]
    yield from accepted(for_each(moved, lambda source: [*map(check_slide, source.members)], lambda s: s.uses))
    uv_set = slice_uv_set(part.patch.mesh for source in slices for part in source.parts)
    return ArrayPlan(
        snapshot=request.snapshot,
        settings=request.settings,
        target=request.target,
        groups=groups,
        maps=maps,
        edits=slice_edits(assignments, uv_set),
        left_out=scene.left_out,
        alone=alone,
        arrays=arrays,
        uv_set=uv_set,
        readers=readers,
        moved=[names[source] for source in moved],
    )


def _without_loners(groups: list[MergeGroup], known: KnownIndices) -> tuple[list[MergeGroup], dict[Material, str]]:
    """Beside a real array, one for a single material with a shader of its own would gain nothing."""
    shared = [group for group in groups if len(group.materials) > 1] or groups
    kept = [group for group in groups if group in shared or group.members[0].name in known.places]
    return kept, reasons_apart([group for group in groups if group not in kept], groups)


def _array_groups(members: list[PreparedMaterial]) -> list[MergeGroup]:
    """Culling and blending part materials, but not arrays: of the traits, only filtering belongs to a texture."""
    first_layer = min((layer for member in members for layer in member.textured), default=RENDER_LAYER)
    by_layer: dict[str, list[PreparedMaterial]] = {}
    for member in members:
        traits = {name: value for name, value in member.split.traits.items() if name[1] == "interpolation"}
        relaxed = replace(member, split=replace(member.split, traits=traits))
        by_layer.setdefault(next(iter(member.textured), first_layer), []).append(relaxed)
    groups = (group for own in by_layer.values() for group in merge_groups_of(own, may_overwrite_uvs=True))
    return list(map(_with_usual_maps, groups))


def _with_usual_maps(group: MergeGroup) -> MergeGroup:
    keys = {name: key for key, name in input_names(group).items()}
    if not group.varying:  # Even materials that are all alike get slices.
        group = group.with_map(keys.get("basecolor", ALPHA), 0)
    if keys["occlusion"] in group.varying and "roughness" in keys:  # Alone, it would get a second map.
        group = group.with_map(keys["roughness"], 0)
    return with_base_color_for_alpha(group)


def _named_sources(shared: list[TextureSource]) -> dict[TextureSource, str]:
    """A source for each material, or several if its look differs between meshes or UDIM tiles."""
    found = []
    for source in shared:
        parts = grouped(((part.member.surface.material, part.member.surface.tile), part) for part in source.parts)
        for (material, tile), own in parts.items():
            name = f"{material.name} ({1001 + tile[0] + 10 * tile[1]})" if tile else material.name
            found.append((name, source.with_parts(own) if len(parts) > 1 else source))
    named: dict[str, TextureSource] = {}
    for wanted, source in sorted(found, key=lambda pair: (pair[0], pair[1].parts[0].patch.mesh.name)):
        name, number = wanted, 1
        while name in named:
            name = f"{wanted} ({(number := number + 1)})"
        named[name] = source
    return {source: name for name, source in named.items()}


def _catalog(group: MergeGroup, slices: list[Slice], wired: GroupMaps) -> Catalog:
    names = input_names(group)
    return Catalog(slices, Slice("", fallback_inputs(names, group.defaults)), array_maps(names, group.defaults, wired))


def _assign(
    array: TextureArray,
    firsts: dict[TextureSource, PreparedMaterial],
    maps: dict[MergeGroup, GroupMaps],
    readers: dict[AtlasMaterial, Reader],
) -> list[Assignment]:
    """Add the fewest materials that can read this array to `readers`, and give each slice's faces to one of them."""
    shared = next(iter(firsts)).group
    material_of: dict[PreparedMaterial, AtlasMaterial] = {}
    for group in merge_groups_of(dict.fromkeys(firsts.values()), may_overwrite_uvs=True):
        defaults, wired = shared.defaults, maps[shared]
        if all(member.split.inputs[ALPHA] == (1.0,) for member in group.members):
            defaults = defaults | {ALPHA: (1.0,)}
            wired = GroupMaps(wired.specs, {key: feed for key, feed in wired.feeds.items() if key != ALPHA})
        material = AtlasMaterial(replace(group, defaults=defaults, layers=shared.layers), ())
        readers[material] = Reader(array, wired, has_straight_alpha(list(firsts)))
        material_of |= dict.fromkeys(group.members, material)

    assignments = []
    for (source, first), (held, index) in zip(firsts.items(), array.indices.items()):
        split, window = first.split, held.window_at(array.size)
        assignments.append(Assignment(source, window, index, material_of[first]))
        held.details |= {
            "sources": sorted({PurePath(name).name for name in source.picture_names}),
            "meters_per_tile": meters_per_tile(source, window),
            "alpha": "blend" if split.traits["is_soft"] else "cutout" if split.is_cut_out else "opaque",
            "two_sided": not split.traits["use_backface_culling"],
        }
    return assignments
