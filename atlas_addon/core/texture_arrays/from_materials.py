"""Plan arrays from a scene's materials, which are read and baked exactly as for a merge."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Any, NamedTuple

from ..atlas.placement import has_straight_alpha
from ..atlas.plan import Plan
from ..atlas.remapping import AtlasMaterial
from ..atlas.sources import LeftOutError, Part, TextureSource, sources_of
from ..errors import CannotMergeError
from ..images.pictures import RENDER_LAYER
from ..maps.assignment import maps_of
from ..maps.channels import GroupMaps, input_names
from ..materials.groups import MergeGroup, merge_groups_of, reasons_apart
from ..materials.prepared import PreparedMaterial, check_slide
from ..materials.roster import Roster
from ..settings import MergeSettings
from ..shading.split_material import ALPHA, UNLINKED_ALPHA, is_avatar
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


@dataclass(kw_only=True)
class ArrayPlan(Plan):
    arrays: list[TextureArray]
    uv_set: int  # The position of the UV map with the slice index.
    readers: dict[AtlasMaterial, Reader] = field(default_factory=dict)
    moved: list[str] = field(default_factory=list)  # Slices whose faces get other UVs.


def array_roster(snapshot: SceneSnapshot, reading: MergeSettings) -> Roster:
    for mesh in snapshot.meshes:
        if not mesh.problem and len(mesh.layers - {SLICE_LAYER}) >= MAX_UV_LAYERS:
            mesh.problem = CannotMergeError("It has no room for a UV map with the slice index", "Remove one")
    return Roster(snapshot, reading, Target(), _check_suits_array)


def _check_suits_array(member: PreparedMaterial) -> None:
    if is_avatar(member.split.shell):
        raise CannotMergeError("Its avatar shader cannot read an array", "Merge it into an atlas instead")
    if len(member.textured) > 1:
        raise CannotMergeError(
            "It reads textures through several UV maps", "Use one UV map, or merge it into an atlas instead"
        )


def plan_arrays(roster: Roster, settings: ArraySettings, known_indices: KnownIndices) -> ArrayPlan:
    while True:
        try:
            return _attempt(roster, settings, known_indices)
        except LeftOutError as error:
            roster.leave_out(error.problems)


def _attempt(roster: Roster, settings: ArraySettings, known_indices: KnownIndices) -> ArrayPlan:
    members = {member.surface: member for member in roster.members()}
    groups, alone = _without_loners(_array_groups(list(members.values())), known_indices)
    sources = _named_sources(groups, roster.settings)
    slices = {}
    for name, source in sources.items():
        with _leaving_out(source):
            slices[source] = slice_of(name, source)
    maps, catalogs = {}, []
    for group in groups:
        own = {source: held for source, held in slices.items() if source.group is group}
        maps[group] = maps_of(group, list(own), roster.target, _MAX_MAPS)
        catalogs.append(_catalog(group, own, maps[group]))
    plan = ArrayPlan(
        snapshot=roster.snapshot,
        settings=roster.settings,
        target=roster.target,
        groups=groups,
        maps=maps,
        left_out=roster.left_out(),
        alone=alone,
        arrays=arrays_of(catalogs, settings, known_indices),
        uv_set=slice_uv_set(part.patch.mesh for source in slices for part in source.parts),
    )
    assignments = [one for array in plan.arrays for one in _assign(array, sources, members, plan)]
    plan.edits = slice_edits(assignments, plan.uv_set)
    return plan


@contextmanager
def _leaving_out(source: TextureSource) -> Iterator[None]:
    try:
        yield
    except CannotMergeError as problem:
        raise LeftOutError({source: problem}) from problem


def _without_loners(
    groups: list[MergeGroup], known_indices: KnownIndices
) -> tuple[list[MergeGroup], dict[Material, str]]:
    """Beside a real array, one for a single material with a shader of its own would gain nothing."""
    shared = [group for group in groups if len(group.materials) > 1] or groups
    kept = [group for group in groups if group in shared or group.members[0].name in known_indices.places]
    return kept, reasons_apart([group for group in groups if group not in kept], groups)


def _array_groups(members: list[PreparedMaterial]) -> list[MergeGroup]:
    """Culling and blending part materials, but not arrays: of the traits, only filtering belongs to a texture."""
    first_layer = min((layer for member in members for layer in member.textured), default=RENDER_LAYER)
    by_layer: dict[str, list[PreparedMaterial]] = {}
    for member in members:
        traits = {name: value for name, value in member.split.traits.items() if name[1] == "interpolation"}
        relaxed = replace(member, split=replace(member.split, traits=traits))
        by_layer.setdefault(next(iter(member.textured), first_layer), []).append(relaxed)
    groups = [group for own in by_layer.values() for group in merge_groups_of(own, may_overwrite_uvs=True)]
    for group in groups:
        keys = {name: key for key, name in input_names(group).items()}
        if not group.varying:  # Even materials that are all alike get slices.
            group.varying[keys.get("basecolor", ALPHA)] = 0
        if keys["occlusion"] in group.varying and "roughness" in keys:  # Alone, it would get a second map.
            group.varying[keys["roughness"]] = 0
    return groups


def _named_sources(groups: list[MergeGroup], settings: MergeSettings) -> dict[str, TextureSource]:
    """A source for each material, or several if its look differs between meshes or UDIM tiles."""
    found = []
    for source in sources_of(groups, settings)[0]:
        parts: dict[tuple[Material, Any], list[Part]] = {}
        for part in source.parts:
            parts.setdefault((part.member.surface.material, part.member.surface.tile), []).append(part)
        for (material, tile), own in parts.items():
            name = f"{material.name} ({1001 + tile[0] + 10 * tile[1]})" if tile else material.name
            found.append((name, replace(source, inputs=dict(source.inputs), parts=own)))
    named: dict[str, TextureSource] = {}
    for wanted, source in sorted(found, key=lambda pair: (pair[0], pair[1].parts[0].patch.mesh.name)):
        name, number = wanted, 1
        while name in named:
            name = f"{wanted} ({(number := number + 1)})"
        named[name] = source
    return named


def _catalog(group: MergeGroup, slices: dict[TextureSource, Slice], wired: GroupMaps) -> Catalog:
    for source, held in slices.items():
        held.inputs = group.defaults | {UNLINKED_ALPHA: (1.0,)} | source.inputs
        held.details["sources"] = sorted({PurePath(name).name for name in source.picture_names})
    names = input_names(group)
    fallback = Slice("", fallback_inputs(names, group.defaults))
    return Catalog(list(slices.values()), fallback, array_maps(names, group.defaults, wired))


def _assign(
    array: TextureArray, sources: dict[str, TextureSource], members: dict[Any, PreparedMaterial], plan: ArrayPlan
) -> list[Assignment]:
    """Make the fewest materials that can read this array, and give each slice's faces to one of them."""
    own = [sources[held.name] for held in array.indices]
    shared, wired = own[0].group, plan.maps[own[0].group]
    material_of: dict[PreparedMaterial, AtlasMaterial] = {}
    firsts = {source: members[source.parts[0].member.surface] for source in own}
    for group in merge_groups_of(dict.fromkeys(firsts.values()), may_overwrite_uvs=True):
        material, maps = AtlasMaterial(group, ()), wired
        group.defaults, group.layers = shared.defaults, shared.layers
        if all(member.split.inputs[ALPHA] == (1.0,) for member in group.members):
            group.defaults = shared.defaults | {ALPHA: (1.0,)}
            maps = GroupMaps(wired.specs, {key: feed for key, feed in wired.feeds.items() if key != ALPHA})
        plan.readers[material] = Reader(array, maps, has_straight_alpha(own))
        material_of |= dict.fromkeys(group.members, material)

    assignments = []
    for source, (held, index) in zip(own, array.indices.items()):
        split, window = firsts[source].split, held.window_at(array.size)
        assignments.append(Assignment(source, window, index, material_of[firsts[source]]))
        held.details |= {
            "meters_per_tile": meters_per_tile(source, window),
            "alpha": "blend" if split.traits["is_soft"] else "cutout" if split.is_cut_out else "opaque",
            "two_sided": not split.traits["use_backface_culling"],
        }
        if assignments[-1].moves_uvs:
            plan.moved.append(held.name)
            with _leaving_out(source):
                for member in source.members:
                    check_slide(member)
    return assignments
