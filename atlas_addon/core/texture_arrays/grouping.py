"""Sort a catalog's slices by what all slices of one array must share: size and wrap mode."""

from collections import Counter
from typing import NamedTuple

from ..layout.packers import Size
from ..ndarrays import power_of_two_above
from .catalog import PLAIN_SIZE, Catalog, Slice, Wraps
from .settings import ArraySettings


class SliceGroup(NamedTuple):
    catalog: Catalog
    slices: list[Slice]
    size: Size
    wraps: Wraps


def groups_of(catalog: Catalog, settings: ArraySettings) -> list[SliceGroup]:
    textured = [held for held in catalog.slices if held.grid]
    groups = [
        SliceGroup(catalog, own, settings.slice_size or _largest(own), wraps)
        for wraps, alike in _by_wrap(textured, settings.wrap).items()
        for own in _by_size(alike, settings)
    ]
    wrap = "REPEAT" if settings.wrap == "AUTO" else settings.wrap
    groups = groups or [SliceGroup(catalog, [], settings.slice_size or PLAIN_SIZE, (wrap, wrap))]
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
    classes: dict[Size, list[Slice]] = {}
    for held in slices:
        width, height = map(power_of_two_above, held.size if settings.other_sizes == "SPLIT" else (1, 1))
        classes.setdefault((width, height), []).append(held)
    return [own for alike in classes.values() for own in _with_even_texels(alike)]


def _with_even_texels(slices: list[Slice]) -> list[list[Slice]]:
    """Unfiltered texels look the same only if each becomes a whole number of texels."""
    width, height = _largest(slices)
    uneven = [s for s in slices if s.grid and s.grid.is_crisp and (width % s.size[0] or height % s.size[1])]
    by_size: dict[Size | None, list[Slice]] = {}
    for held in slices:
        by_size.setdefault(held.size if held in uneven else None, []).append(held)
    return list(by_size.values())
