"""Give every slice an array and an index. What an earlier build gave out is kept."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..errors import AtlasError
from ..grouping import grouped
from ..layout.packers import Size
from ..names import without_copy_number
from ..ndarrays import power_of_two_above
from ..options import MAX_PAGE_SIDE
from .catalog import MAX_SLICES, PLAIN_SIZE, Catalog, Slice, TextureArray, Wraps, raw_bytes
from .settings import ArraySettings

MAX_BYTES = 2**31  # Of one map. Unity takes no more.
_Shared = dict[Any, tuple[TextureArray, int]]  # The array and the index of each `_twin_key`.


class Place(NamedTuple):
    array: int
    layer: int


@dataclass
class KnownIndices:
    """The places given out so far, to materials that are still there or not."""

    places: dict[str, Place] = field(default_factory=dict)
    layer_counts: list[int] = field(default_factory=list)


class _SliceGroup(NamedTuple):
    """Slices that agree in what all slices of one array must share."""

    catalog: Catalog
    slices: list[Slice]
    size: Size
    wraps: Wraps


def arrays_of(catalogs: list[Catalog], settings: ArraySettings, known: KnownIndices) -> list[TextureArray]:
    groups = [group for catalog in catalogs for group in _groups_of(catalog, settings)]
    for group in groups:
        group.slices.sort(key=lambda held: held.name)
    groups.sort(key=lambda group: (-len(group.slices), group.slices[0].name))
    counts, arrays = list(known.layer_counts), []
    for group, numbers in zip(groups, _inherited(groups, known)):
        own = {n: TextureArray(n, group.catalog, group.size, group.wraps, counts[n]) for n in numbers}
        capacity, limit = _capacity(group.size, "GRID" in settings.formats)
        shared: _Shared = {}
        for held in _keep_places(group, own, known, shared):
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


def _inherited(groups: list[_SliceGroup], known: KnownIndices) -> list[list[int]]:
    """Each earlier array goes to the group that has most of its materials, or else to a group without any."""
    names = ((held.name, position) for position, group in enumerate(groups) for held in group.slices)
    votes = Counter((known.places[name].array, position) for name, position in names if name in known.places)
    owners: dict[int, int] = {}
    for (number, position), _ in votes.most_common():
        owners.setdefault(number, position)
    abandoned = [number for number in range(len(known.layer_counts)) if number not in owners]
    owners |= zip(abandoned, [position for position in range(len(groups)) if position not in owners.values()])
    return [sorted(number for number in owners if owners[number] == position) for position in range(len(groups))]


def _keep_places(
    group: _SliceGroup, arrays: dict[int, TextureArray], known: KnownIndices, shared: _Shared
) -> list[Slice]:
    """Returns the slices that need a new place."""
    contents: dict[Place, Any] = {}
    homeless = []
    for held in group.slices:
        place = known.places.get(held.name)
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


def _groups_of(catalog: Catalog, settings: ArraySettings) -> list[_SliceGroup]:
    textured = [held for held in catalog.slices if held.grid]
    groups = [
        _SliceGroup(catalog, own, settings.slice_size or _largest(own), wraps)
        for wraps, alike in _by_wrap(textured, settings.wrap).items()
        for own in _by_size(alike, settings)
    ]
    wrap = "REPEAT" if settings.wrap == "AUTO" else settings.wrap
    groups = groups or [_SliceGroup(catalog, [], settings.slice_size or PLAIN_SIZE, (wrap, wrap))]
    cheapest = min(groups, key=lambda group: group.size[0] * group.size[1])
    cheapest.slices.extend(held for held in catalog.slices if not held.grid)
    return groups


def _largest(slices: list[Slice]) -> Size:
    return max(held.size[0] for held in slices), max(held.size[1] for held in slices)


def _by_wrap(slices: list[Slice], chosen: str) -> dict[Wraps, list[Slice]]:
    if chosen != "AUTO":
        return {(chosen, chosen): slices} if slices else {}
    groups: dict[Wraps, list[Slice]] = {}
    votes = Counter(held.wraps for held in slices)
    for held in sorted(slices, key=lambda held: (held.wraps.count(None), -votes[held.wraps])):
        across, up = held.wraps
        fitting = (wraps for wraps in groups if across in (None, wraps[0]) and up in (None, wraps[1]))
        groups.setdefault(next(fitting, (across or up or "REPEAT", up or across or "REPEAT")), []).append(held)
    return groups


def _by_size(slices: list[Slice], settings: ArraySettings) -> list[list[Slice]]:
    if settings.slice_size:
        return [slices]
    if settings.other_sizes != "SPLIT":
        return _with_even_texels(slices)
    classes = grouped((tuple(map(power_of_two_above, held.size)), held) for held in slices)
    return [own for alike in classes.values() for own in _with_even_texels(alike)]


def _with_even_texels(slices: list[Slice]) -> list[list[Slice]]:
    """Unfiltered texels look the same only if each becomes a whole number of texels."""
    width, height = _largest(slices)
    uneven = [s for s in slices if s.grid and s.grid.is_crisp and (width % s.size[0] or height % s.size[1])]
    return list(grouped((held.size if held in uneven else None, held) for held in slices).values())
