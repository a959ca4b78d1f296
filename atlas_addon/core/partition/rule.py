"""Part the merge groups by cost. Staying on its own textures is a candidate for every material.

Everything starts merged. While that takes more memory than is allowed, the change that saves most for each material
that it adds is made. After that, only a change that is worth its materials.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import numpy as np

from ..atlas.own_pages import LARGEST_SIDE_PX
from ..atlas.placing import AtlasPage
from ..atlas.sources import TextureSource, rejecting, sources_by_group
from ..cost import allowed_texels, is_worth_a_material, memory_of
from ..errors import CannotMergeError
from ..maps.channels import GroupMaps
from ..materials.groups import MergeGroup
from ..materials.preparing import Request
from ..ndarrays import Floats, Ints
from ..passes import Rejections
from ..report import megabytes
from ..snapshot import Material
from .estimates import GroupEstimate, estimate_of
from .loners import REPEATS_TOO_OFTEN, is_forced, may_stay, needs_no_page

_Texels = dict[Hashable, float]  # By image.


class _Part(NamedTuple):
    """Units of one group that are to be one material."""

    estimate: GroupEstimate
    rows: Ints


class _Change(NamedTuple):
    """Some units leave a part, for a material of their own or for their own textures."""

    part: int
    rows: Ints
    saving: float  # Texels. An image that several could stay on is charged to them in equal shares.
    materials_added: int
    map_name: str = ""  # The map that they no longer bring upon the others. Empty if they stay.


class Partition:
    """The groups of one attempt, with what each choice would cost."""

    def __init__(self, sources: list[TextureSource], maps: dict[MergeGroup, GroupMaps], request: Request) -> None:
        self._request = request
        # Beside cut-outs, a margin may be against holes instead.
        widened = (source for source in sources if source.margin_px and not source.group.is_cut_out)
        self._repeating = {use.material for source in widened for use in source.uses}
        by_group = sources_by_group(source for source in sources if not source.group.is_converted)
        self._estimates = {group: estimate_of(own, maps[group], request.settings) for group, own in by_group.items()}
        replaced = {(material, group.is_pinned) for group in maps for material in group.materials}
        held = self._images(use[0] for use, patches in request.patches.items() if patches and use not in replaced)
        baked = {member.use.material for group in by_group for member in group.members if member.bake}
        self._own = {
            group: [self._own_texels(estimate, row, unit[0] in baked) for row, unit in enumerate(estimate.units)]
            for group, estimate in self._estimates.items()
        }
        apart = dict(chain(held.items(), *(own.items() for own in chain(*self._own.values()))))
        # Where the look in Blender comes first, a material can do without its conversion, so that is charged too.
        self._conversions = {
            source: source.regions.area * sum(spec.uv_set == source.uv_set for spec in maps[source.group].specs)
            for source in (sources if request.target.keeps_look else ())
            if source.group.is_converted and not source.members[0].bake
        }
        originals = self._images(source.members[0].use.material for source in self._conversions)
        self._originals = sum(size for key, size in originals.items() if key not in apart)
        self._held = held | {"conversions": sum(self._conversions.values())}
        is_free = not all(is_forced(material, request) for group in by_group for material in group.materials)
        self._allowed = allowed_texels(sum(apart.values()) + self._originals) if is_free else np.inf

    def review(self, pages: list[AtlasPage], known: Rejections) -> Rejections:
        """Rejects pages that break the allowance after all. Rounding and padding that were asked for do not count."""
        settings, real = self._request.settings, dict.fromkeys(self._estimates, 0.0)
        for page in (page for page in pages if not page.regions[0].source.group.is_converted):
            texels = sum(image.cost.texels for image in page.images.values() if image.is_wired)
            areas = [(region.source.group, region.placement.area) for region in page.regions]
            filled = sum(area for _, area in areas)
            for group, area in areas:
                real[group] += texels * area / filled
        is_asked = settings.page_shape not in ("AUTO", "TIGHT") or settings.padding >= 0 or settings.mip_level
        if is_asked or sum(real.values()) + sum(self._held.values()) <= self._allowed:
            return Rejections()
        if settings.page_shape == "AUTO" and not known.needs_tight_pages:
            return Rejections(needs_tight_pages=True)
        return self._rejections([own.scaled_to(real[group]) for group, own in self._estimates.items()])

    def rejections(self) -> Rejections:
        """By the estimates, before anything is placed."""
        if self._held["conversions"] > allowed_texels(self._originals):
            return rejecting(self._conversions, CannotMergeError("Converting it takes too much memory", ""))
        return self._rejections(list(self._estimates.values()))

    def _rejections(self, estimates: list[GroupEstimate]) -> Rejections:
        parts = [_Part(estimate, np.arange(len(estimate.units))) for estimate in estimates]
        held, alone, apart = dict(self._held), dict[Material, str](), dict[frozenset[Material], str]()
        while self._allowed < np.inf:
            total = sum(estimate.texels_of(rows) for estimate, rows in parts) + sum(held.values())
            changes = self._changes(parts, held, total - self._allowed)
            wanted = (one for one in changes if self._is_wanted(one, parts[one.part], held, total))
            # A change that adds no material comes first.
            if not (best := max(wanted, key=lambda one: one.saving / max(one.materials_added, 0.01), default=None)):
                break
            estimate, rows = parts.pop(best.part)
            leaving = estimate.materials_of(best.rows)
            parts += [_Part(estimate, rest) for rest in [np.setdiff1d(rows, best.rows)] if len(rest)]
            if best.map_name:
                parts.append(_Part(estimate, best.rows))
                apart[frozenset(leaving)] = (
                    f"With the others, the {best.map_name} map would take {_size(best.saving)} more"
                )
            else:
                held.update(pair for row in best.rows.tolist() for pair in self._own[estimate.group][row].items())
                dear = f"In an atlas it would take {_size(best.saving / len(best.rows))} more"
                alone |= {one: REPEATS_TOO_OFTEN if one in self._repeating else dear for one in leaving}
        return Rejections(alone=alone, apart=apart)

    def _images(self, materials: Iterable[Material]) -> _Texels:
        return {image.key: image.texels for material in materials for image in self._request.images_of(material)}

    def _own_texels(self, estimate: GroupEstimate, row: int, is_baked: bool) -> _Texels:
        """What a unit takes by itself: its images, or what a setting, a bake or the format would make of them."""
        request, (first, *_) = self._request, estimate.units[row]
        is_converted = not request.target.keeps_look and request.conversions.is_needed(first)
        if is_forced(first, request) or is_baked or is_converted:
            largest = np.inf if is_forced(first, request) else LARGEST_SIDE_PX**2
            return {(estimate.group, row): float(estimate.texels[row].clip(max=largest) @ estimate.shares[row])}
        return self._images(estimate.units[row])

    def _is_wanted(self, change: _Change, part: _Part, held: _Texels, total: float) -> bool:
        if change.saving <= 0 or total > self._allowed:
            return change.saving > 0
        saving, materials = change.saving, part.estimate.materials_of(change.rows)
        if not change.map_name:
            if not all(needs_no_page(material, self._request) for material in materials):
                return False
            saving = part.estimate.texels_of(part.rows) - part.estimate.texels_of(np.setdiff1d(part.rows, change.rows))
            saving -= sum(
                size for key, size in self._own[part.estimate.group][change.rows[0]].items() if key not in held
            )
        return is_worth_a_material(saving / change.materials_added, total) if change.materials_added else saving >= 0

    def _changes(self, parts: list[_Part], held: _Texels, excess: float) -> Iterator[_Change]:
        owns = [[self._own[estimate.group][row] for row in rows.tolist()] for estimate, rows in parts]
        users = Counter(key for of_part in owns for own in of_part for key in own)
        for number, ((estimate, rows), of_part) in enumerate(zip(parts, owns)):
            yield from _splits(number, estimate, rows)
            staying = np.array(
                [sum(size / users[key] for key, size in own.items() if key not in held) for own in of_part]
            )
            savings: Floats = estimate.texels[rows] @ estimate.map_shares(rows) - staying
            counts = np.array([len(estimate.units[row]) for row in rows.tolist()])
            order = np.argsort(-savings / counts, kind="stable")
            # Among thousands, many go at once: as many as make up half of the excess.
            count = max(1, np.count_nonzero((savings[order].cumsum() < excess / 2) & (savings[order] > 0)))
            free = (n for n in order.tolist() if all(may_stay(one, self._request) for one in estimate.units[rows[n]]))
            if places := list(islice(free, count)):
                yield _Change(
                    number, rows[places], savings[places].sum(), counts[places].sum() - (len(places) == len(rows))
                )


def _size(texels: float) -> str:
    return megabytes(max(memory_of(texels), 2**20 / 10))


def _splits(number: int, estimate: GroupEstimate, rows: Ints) -> Iterator[_Change]:
    """For each map and size of it: those that need as much, apart from those that do not."""
    whole = estimate.texels_of(rows)
    for spec, shares in zip(estimate.maps, estimate.shares[rows].T):
        for least in np.unique(shares)[1:]:
            needy, rest = rows[shares >= least], rows[shares < least]
            saving = whole - estimate.texels_of(needy) - estimate.texels_of(rest)
            yield _Change(number, needy, saving, 1, spec.name)
