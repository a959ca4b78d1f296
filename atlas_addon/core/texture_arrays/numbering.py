"""Give every slice an array and an index. What an earlier build gave out is kept."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import AtlasError
from ..layout.packers import Size
from ..names import without_copy_number
from ..options import MAX_PAGE_SIDE
from .catalog import MAX_SLICES, Catalog, Slice, TextureArray, raw_bytes
from .grouping import SliceGroup, groups_of
from .settings import ArraySettings

MAX_BYTES = 2**31  # Of one map. Unity takes no more.


class Place(NamedTuple):
    array: int
    layer: int


@dataclass
class KnownIndices:
    """The places given out so far, to materials that are still there or not."""

    places: dict[str, Place] = field(default_factory=dict)
    layer_counts: list[int] = field(default_factory=list)


def arrays_of(catalogs: list[Catalog], settings: ArraySettings, known_indices: KnownIndices) -> list[TextureArray]:
    groups = [group for catalog in catalogs for group in groups_of(catalog, settings)]
    for group in groups:
        group.slices.sort(key=lambda held: held.name)
    groups.sort(key=lambda group: (-len(group.slices), group.slices[0].name))
    counts, arrays = list(known_indices.layer_counts), []
    for group, numbers in zip(groups, _inherited(groups, known_indices)):
        own = {n: TextureArray(n, group.catalog, group.size, group.wraps, counts[n]) for n in numbers}
        capacity, limit = _capacity(group.size, "GRID" in settings.formats)
        shared: dict[Any, tuple[TextureArray, int]] = {}
        for held in _keep_places(group, own, known_indices, shared):
            if _twin_key(held) not in shared:
                may_fill = (a for a in own.values() if a.layer_count < capacity or settings.overflow == "REFUSE")
                if (array := next(may_fill, None)) is None:
                    array = own[len(counts)] = TextureArray(len(counts), group.catalog, group.size, group.wraps, 1)
                    counts.append(1)
                shared[_twin_key(held)] = array, array.layer_count
                array.layer_count += 1
            array, index = shared[_twin_key(held)]
            array.indices[held] = index
        arrays += [array for array in own.values() if array.indices]
        if (most := max(array.layer_count for array in own.values() if array.indices)) > capacity:
            raise AtlasError(
                f"With the fallback, the array would have {most:,} slices of {group.size[0]}x{group.size[1]}, and "
                f"{limit} allows {capacity}. Set a smaller size, use fewer materials, or set overflow to Split"
            )
    return sorted(arrays, key=lambda array: array.number)


def _inherited(groups: list[SliceGroup], known_indices: KnownIndices) -> list[list[int]]:
    """Each earlier array goes to the group that has most of its materials, or else to a group without any."""
    votes = Counter(
        (known_indices.places[held.name].array, position)
        for position, group in enumerate(groups)
        for held in group.slices
        if held.name in known_indices.places
    )
    owners: dict[int, int] = {}
    for (number, position), _ in votes.most_common():
        owners.setdefault(number, position)
    abandoned = [number for number in range(len(known_indices.layer_counts)) if number not in owners]
    owners |= zip(abandoned, [position for position in range(len(groups)) if position not in owners.values()])
    return [sorted(number for number in owners if owners[number] == position) for position in range(len(groups))]


def _keep_places(
    group: SliceGroup,
    arrays: dict[int, TextureArray],
    known_indices: KnownIndices,
    shared: dict[Any, tuple[TextureArray, int]],
) -> list[Slice]:
    """Returns the slices that need a new place."""
    contents: dict[Place, Any] = {}
    homeless = []
    for held in group.slices:
        place = known_indices.places.get(held.name)
        if place and place.array in arrays and contents.setdefault(place, held.content) == held.content:
            arrays[place.array].indices[held] = place.layer
            shared.setdefault(_twin_key(held), (arrays[place.array], place.layer))
        else:
            homeless.append(held)
    return homeless


def _twin_key(held: Slice) -> tuple[Any, ...]:
    """Copies such as "Brick.001" share a slice. Other materials get their own, as they may come to differ."""
    return without_copy_number(held.name), held.content


def _capacity(size: Size, needs_grid: bool) -> tuple[int, str]:
    limits = [(MAX_SLICES, "the limit on slices"), (MAX_BYTES // raw_bytes(size), "the limit of 2 GB")]
    if needs_grid:
        cells = (MAX_PAGE_SIDE // size[0]) * (MAX_PAGE_SIDE // size[1])
        limits.append((cells, f"a grid image of {MAX_PAGE_SIDE} pixels a side"))
    return min(limits, key=lambda limit: limit[0])
