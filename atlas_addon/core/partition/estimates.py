"""Estimate the texels that any subset of a merge group would take, before anything is placed."""

from dataclasses import dataclass, replace

import numpy as np

from ..atlas.pieces import page_texels
from ..atlas.sources import TextureSource
from ..maps.channels import GroupMaps, MapSpec
from ..materials.groups import MergeGroup
from ..ndarrays import Floats, Ints, components
from ..resolution.reduction import map_factors
from ..settings import MergeSettings
from ..shading.terms import is_constant
from ..snapshot import Material

_PLAIN_MAP_SHARE = 1 / 16  # Of its page. A map of plain values is stored at a quarter of each side.


@dataclass(frozen=True, eq=False)
class GroupEstimate:
    """A row for each unit: the materials that share texels, and so merge or stay together. A column for each map."""

    group: MergeGroup
    units: list[list[Material]]
    maps: list[MapSpec]
    texels: Floats  # What the unit takes of the page that the map covers.
    shares: Floats  # The map's least size for this unit, as a share of its page. 0 where the unit is plain.
    values: Ints  # Equal where plain units have equal values.

    def map_shares(self, rows: Ints) -> Floats:
        shares: Floats = self.shares[rows].max(axis=0)
        return np.where(shares, shares, _PLAIN_MAP_SHARE * (np.ptp(self.values[rows], axis=0) > 0))

    def texels_of(self, rows: Ints) -> float:
        """As one material, each of whose maps covers all of them."""
        return float(self.texels[rows].sum(axis=0) @ self.map_shares(rows)) if len(rows) else 0.0

    def scaled_to(self, texels: float) -> "GroupEstimate":
        """Corrected by what all of it really took."""
        return replace(self, texels=self.texels * texels / (self.texels_of(np.arange(len(self.units))) or 1))

    def materials_of(self, rows: Ints) -> list[Material]:
        return [material for row in rows.tolist() for material in self.units[row]]


def estimate_of(sources: list[TextureSource], maps: GroupMaps, settings: MergeSettings) -> GroupEstimate:
    """For the sources of one group."""
    usual = replace(settings, padding=-1, mip_level=0)  # Padding that is asked for never parts materials.
    units, rows_of = _units(sources)
    specs = [spec for spec in maps.specs if spec.is_wired]
    texels, shares = np.zeros((2, len(units), len(specs)))
    values, numbers = np.zeros(texels.shape, int), dict[object, int]()
    keys = [[key for key, feed in maps.feeds.items() if feed.spec is spec] for spec in specs]
    for source, rows in zip(sources, rows_of):
        factors, taken = map_factors(source), page_texels(source, usual)
        for column in (column for column, spec in enumerate(specs) if spec.uv_set == source.uv_set):
            texels[rows[0], column] += taken
            if textured := [factors[key] for key in keys[column] if not is_constant(source.inputs[key])]:
                shares[rows[0], column] = max(shares[rows[0], column], min(textured) ** -2)
            else:
                values[rows, column] = numbers.setdefault(tuple(map(source.inputs.get, keys[column])), len(numbers))
    return GroupEstimate(sources[0].group, units, specs, texels, shares, values)


def _units(sources: list[TextureSource]) -> tuple[list[list[Material]], list[list[int]]]:
    """Also the units that show each source. A cell of plain values is too cheap to tie its materials together."""
    numbers: dict[Material, int] = {}
    users = [[numbers.setdefault(use.material, len(numbers)) for use in source.uses] for source in sources]
    ties = [(own[0], other) for source, own in zip(sources, users) if source.grid for other in own]
    labels = components(len(numbers), *np.array([(0, 0), *ties]).T).tolist()
    units: list[list[Material]] = [[] for _ in range(max(labels) + 1)]
    for material, label in zip(numbers, labels):
        units[label].append(material)
    return units, [[labels[number] for number in own] for own in users]
