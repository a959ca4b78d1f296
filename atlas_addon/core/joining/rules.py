"""Decide which meshes become one. The preview and the merge share this decision, for Blender objects and glTF nodes."""

import math
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..grouping import grouped
from ..ndarrays import Floats
from ..report import Report, listed
from ..snapshot import MAX_UV_LAYERS
from .engine_names import is_lod_group, meaning_of, names_depended_on, plain, users_own

# An engine culls whole meshes. This is about a building: a prop stays in one piece, and most of a level can be skipped.
CELL_METERS = 32.0
# Joining an instance stores its triangles again. All copies together may add this share to what is stored,
_COPIED_SHARE = 0.25
# or this many triangles, which is under a megabyte.
_COPIED_TRIANGLES = 10_000
# Planning a join only to say what it would save takes a third of a merge of many objects. Past this, only a plan does.
MOST_DRAW_CALLS_TO_TRY = 250


@dataclass(eq=False, kw_only=True)
class JoinNode:
    """A place in the hierarchy, with or without a mesh."""

    name: str
    parent: "JoinNode | None" = None
    properties: Sequence[str] = ()  # The names of its custom properties, and of its mesh's.
    moves: bool = False  # It is animated or constrained, or is a bone.


@dataclass(eq=False, kw_only=True)
class JoinPart:
    """One placed mesh, as it is after the merge."""

    node: JoinNode
    handle: Any
    mesh: Hashable  # Equal for instances.
    mesh_name: str = ""
    materials: Collection[Hashable]  # One for each draw call.
    triangles: int
    bounds: Floats  # (2, 3): the lowest and highest corner in the world, in meters.
    rig: Hashable = None  # Equal for parts that one skeleton deforms alike. None for a rigid one.
    kind: Hashable = None  # Whatever else must be equal, such as the scene, visibility and mirroring.
    traits: Mapping[str, Hashable] = field(default_factory=dict)  # Must agree where both have one. Keys are shown.
    extra_uv_maps: Collection[str] = ()  # All but the main one.
    lightmap: str = ""  # The first of those that has a layout. Engines take it for baked light.
    has_shape_keys: bool = False
    is_blended: bool = False
    is_referred_to: bool = False  # It must live on, so it can only be the one that others join.
    obstacle: str = ""  # The reader's own reason to keep it apart, as a sentence without its period.


class Joining(NamedTuple):
    """Which meshes become one, and why the others do not."""

    groups: list[list[JoinPart]]  # The first of each takes in the others, which are in the order that they were given.
    apart: dict[str, list[str]]  # Names, by the reason that they are not joined.

    @property
    def draw_calls_saved(self) -> int:
        return sum(map(_draw_calls_saved, self.groups))

    def add_to(self, report: Report) -> None:
        report.after.draw_calls -= self.draw_calls_saved
        if self.groups:
            report.notes.append(f"{sum(map(len, self.groups)):,} meshes are joined into {len(self.groups):,}")
        report.not_joined = self.apart
        report.notes += [f"Not joined: {listed(names)}. {reason}" for reason, names in self.apart.items()]


def plan_joins(parts: Sequence[JoinPart], names: Iterable[str]) -> Joining:
    """`names` are those of all nodes in the file, since a collision shape often has no material and is no part."""
    depended_on, carriers = names_depended_on(names), _Carriers()
    reasons = {part: reason for part in parts if (reason := _reason_apart(part, depended_on))}
    costly = _costly_instances(parts, reasons)
    reasons |= dict.fromkeys(costly, "It stays an instance, since copies of its mesh would cost much memory")
    free = (part for part in parts if part not in reasons)
    alike = grouped(((part.rig, part.kind, carriers.of(part.node.parent)), part) for part in free)
    cells = (cell for own in alike.values() for cell in (_cells(own) if own[0].rig is None else [own]))
    groups = [group for cell in cells if (group := _group_in(cell, reasons))]
    apart = grouped((reasons[part], part.node.name) for part in parts if part in reasons)
    return Joining(groups, apart if len(parts) > 1 else {})


def has_layout(uvs: Floats) -> bool:
    """Exporters fill a UV map that is not in use with one point."""
    return bool((uvs != uvs[:1]).any())


def _reason_apart(part: JoinPart, depended_on: set[str]) -> str:
    node = part.node
    if meaning := meaning_of(node.name) or meaning_of(part.mesh_name):
        return f"Its name marks {meaning}"
    if _is_level(node):
        return "It is one level of a LOD group"
    if plain(node.name) in depended_on:
        return "A collision shape or a level of detail is named for it"
    if own := users_own(node.properties):
        return f'It has the custom property "{own[0]}"'
    if node.moves:
        return "It is animated or constrained"
    # Engines bake no light for a skinned mesh, so there only the name tells.
    if part.lightmap and (part.rig is None or "light" in part.lightmap.lower()):
        return f'Its UV map "{part.lightmap}" can hold a lightmap, which would overlap the others'
    if part.is_blended and part.rig is None:
        return "It is see-through, and engines sort such meshes one by one"
    if part.has_shape_keys and part.rig is None:
        return "Its shape keys would have to be stored for all that it joins"
    return part.obstacle


def _costly_instances(parts: Sequence[JoinPart], apart: Collection[JoinPart]) -> Iterator[JoinPart]:
    """The smallest meshes are copied first, since each copy saves a draw call whatever its size."""
    users = grouped((part.mesh, part) for part in parts)
    allowance = max(_COPIED_TRIANGLES, _COPIED_SHARE * sum(own[0].triangles for own in users.values()))
    for own in sorted(users.values(), key=lambda own: own[0].triangles):
        free = [part for part in own if part not in apart]
        cost = own[0].triangles * min(len(free), len(own) - 1)
        if cost > allowance:
            yield from free
        else:
            allowance -= cost


class _Carriers:
    """Finds the nearest node at or above a node that moves, or that a game may move, hide or remove as a whole."""

    def __init__(self) -> None:
        self._known: dict[JoinNode | None, JoinNode | None] = {None: None}

    def of(self, node: JoinNode | None) -> JoinNode | None:
        passed = []
        while node and node not in self._known:
            if node.moves or meaning_of(node.name) or users_own(node.properties) or _is_level(node):
                self._known[node] = node
            else:
                passed.append(node)
                node = node.parent
        self._known |= dict.fromkeys(passed, self._known[node])
        return self._known[node]


def _is_level(node: JoinNode) -> bool:
    return bool(node.parent and is_lod_group(node.parent.name, node.parent.properties))


def _cells(parts: list[JoinPart]) -> Iterable[list[JoinPart]]:
    """Parts go by their centers. One that is larger than a cell goes to a coarser grid, or it would bloat its cell."""
    bounds = np.nan_to_num(np.array([part.bounds for part in parts], float), posinf=0, neginf=0)
    centers, sizes = bounds.mean(axis=1), np.ptp(bounds, axis=1).max(axis=1)
    # A model that was made in centimeters has huge parts, and is no level for that.
    side = max(CELL_METERS, 2 * float(np.median(sizes)))
    levels = np.ceil(np.log2(np.maximum(sizes / side, 1)))
    spans, offsets = np.ptp(centers, axis=0), centers - centers.min(axis=0)
    counts = np.ceil(spans / (side * 2 ** levels[:, None])).clip(1)
    places = np.minimum(np.floor(offsets / spans.clip(math.ulp(1)) * counts), counts - 1)
    return grouped(zip(map(tuple, np.column_stack([levels, places]).tolist()), parts)).values()


def _group_in(cell: list[JoinPart], reasons: dict[JoinPart, str]) -> list[JoinPart]:
    """Those that fit together, leader first. The others get a reason."""
    leader = next((part for part in cell if part.is_referred_to), cell[0])
    group, traits, uv_maps = [leader], dict(leader.traits), set(leader.extra_uv_maps)
    for part in (part for part in cell if part is not leader):
        if part.is_referred_to:
            reasons[part] = "Something refers to it, such as a child, a driver, a clip or an expression"
        elif clash := next((name for name, value in part.traits.items() if traits.get(name, value) != value), ""):
            reasons[part] = f"It differs from the others in {clash}"
        elif len(uv_maps.union(part.extra_uv_maps)) >= MAX_UV_LAYERS:
            reasons[part] = f"The joined mesh would need more than {MAX_UV_LAYERS} UV maps"
        else:
            group.append(part)
            traits.update(part.traits)
            uv_maps.update(part.extra_uv_maps)
    # Each skinned mesh has a cost of its own, so these are worth joining even with no material in common.
    if len(group) > 1 and (leader.rig is not None or _draw_calls_saved(group)):
        return group
    reasons |= dict.fromkeys(group, "Nothing near it shares its material, its motion and its visibility")
    return []


def _draw_calls_saved(group: list[JoinPart]) -> int:
    return sum(len(part.materials) for part in group) - len({own for part in group for own in part.materials})
