"""Part the merge groups by cost. Staying on its own textures is a candidate for every material.

Everything starts merged. While that takes more memory than is allowed, the change that saves most for each material
that it adds is made. After that, only a change that is worth its materials.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ..cost import ImageCost, allowed_texels, distinct, is_worth_a_material, memory_of
from ..maps.channels import GroupMaps
from ..materials.groups import MergeGroup
from ..materials.preparing import Request
from ..ndarrays import Floats, Ints
from ..passes import Rejections
from ..report import megabytes
from ..snapshot import Material
from .estimates import GroupEstimate, estimate_of
from .loners import is_forced, may_stay, needs_no_page
from .placing import AtlasPage
from .sources import TextureSource, sources_by_group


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
        by_group = sources_by_group(source for source in sources if not source.group.is_converted)
        self._estimates = [estimate_of(own, maps[group], request.settings) for group, own in by_group.items()]
        drawn = {material for (material, _), patches in request.patches.items() if patches}
        replaced = {material for group in maps for material in group.materials}
        self._held = {image.key: image.texels for image in self._images(drawn - replaced)}
        free = {m for group in by_group for m in group.materials if not is_forced(m, request)}
        baked = {m.use.material for group in by_group for m in group.members if m.bake}
        # What a setting or a bake asks for counts as a source.
        asked = sum(
            estimate.texels_of(np.array([row]))
            for estimate in self._estimates
            for row, (first, *_) in enumerate(estimate.units)
            if first in baked or first not in free
        )
        images = self._images((drawn - replaced) | (free - baked))
        self._allowed = allowed_texels(asked + sum(image.texels for image in images)) if free else np.inf

    def review(self, pages: list[AtlasPage], known: Rejections) -> Rejections:
        """Rejects pages that break the allowance after all. Rounding and padding that were asked for do not count."""
        settings, merged = self._request.settings, (p for p in pages if not p.regions[0].source.group.is_converted)
        texels = sum(image.cost.texels for page in merged for image in page.images.values() if image.is_wired)
        is_asked = settings.page_shape not in ("AUTO", "TIGHT") or settings.padding >= 0 or settings.mip_level
        if is_asked or texels + sum(self._held.values()) <= self._allowed:
            return Rejections()
        if settings.page_shape == "AUTO" and not known.needs_tight_pages:
            return Rejections(needs_tight_pages=True)
        return self.rejections(texels)

    def rejections(self, real_texels: float | None = None) -> Rejections:
        """With `real_texels` of the pages that were placed, the estimates are corrected to that."""
        parts = [_Part(estimate, np.arange(len(estimate.units))) for estimate in self._estimates]
        estimated = sum(estimate.texels_of(rows) for estimate, rows in parts)
        correction = real_texels / estimated if real_texels and estimated else 1.0
        held, alone, apart = dict(self._held), dict[Material, str](), dict[frozenset[Material], str]()
        while self._allowed < np.inf:
            total = correction * sum(estimate.texels_of(rows) for estimate, rows in parts) + sum(held.values())
            changes = self._changes(parts, held, correction)
            wanted = (one for one in changes if self._is_wanted(one, parts[one.part], held, total))
            if not (best := max(wanted, key=lambda one: one.saving / max(one.materials_added, 0.01), default=None)):
                break
            estimate, rows = parts.pop(best.part)
            leaving, saved = estimate.materials_of(best.rows), megabytes(max(memory_of(best.saving), 2**20 / 10))
            parts += [_Part(estimate, rest) for rest in [np.setdiff1d(rows, best.rows)] if len(rest)]
            if best.map_name:
                parts.append(_Part(estimate, best.rows))
                apart[frozenset(leaving)] = f"With the others, the {best.map_name} map would take {saved} more"
            else:
                held |= {image.key: image.texels for image in self._images(leaving)}
                alone |= dict.fromkeys(leaving, f"In an atlas it would take {saved} more")
        return Rejections(alone=alone, apart=apart)

    def _images(self, materials: Iterable[Material]) -> list[ImageCost]:
        return distinct(image for material in materials for image in self._request.images_of(material))

    def _is_wanted(self, change: _Change, part: _Part, held: dict[object, int], total: float) -> bool:
        if change.saving <= 0 or total > self._allowed:
            return change.saving > 0
        saving, materials = change.saving, part.estimate.materials_of(change.rows)
        if not change.map_name:
            if not all(needs_no_page(material, self._request) for material in materials):
                return False
            saving = part.estimate.texels_of(part.rows) - part.estimate.texels_of(np.setdiff1d(part.rows, change.rows))
            saving -= sum(image.texels for image in self._images(materials) if image.key not in held)
        return is_worth_a_material(saving / change.materials_added, total) if change.materials_added else saving >= 0

    def _changes(self, parts: list[_Part], held: dict[object, int], correction: float) -> Iterator[_Change]:
        images = [[self._images(estimate.units[row]) for row in rows.tolist()] for estimate, rows in parts]
        users = Counter(image.key for of_part in images for own in of_part for image in own)
        for number, ((estimate, rows), of_part) in enumerate(zip(parts, images)):
            yield from _splits(number, estimate, rows, correction)
            staying = np.array([sum(i.texels / users[i.key] for i in own if i.key not in held) for own in of_part])
            savings: Floats = correction * estimate.texels[rows] @ estimate.map_shares(rows) - staying
            counts = np.array([len(estimate.units[row]) for row in rows.tolist()])
            for place in np.argsort(-savings / counts, kind="stable").tolist():
                if all(may_stay(material, self._request) for material in estimate.units[rows[place]]):
                    yield _Change(number, rows[[place]], savings[place], counts[place] - (len(rows) == 1))
                    break


def _splits(number: int, estimate: GroupEstimate, rows: Ints, correction: float) -> Iterator[_Change]:
    """For each map and size of it: those that need as much, apart from those that do not."""
    whole = estimate.texels_of(rows)
    for spec, shares in zip(estimate.maps, estimate.shares[rows].T):
        for least in np.unique(shares)[1:]:
            needy, rest = rows[shares >= least], rows[shares < least]
            saving = whole - estimate.texels_of(needy) - estimate.texels_of(rest)
            yield _Change(number, needy, correction * saving, 1, spec.name)
