"""A map has one scale for all its materials. Values of very different strengths cannot share it."""

from ..atlas.sources import TextureSource, sources_by_group
from ..materials.groups import MergeGroup
from ..passes import Rejections
from ..shading.split_material import COLOR
from .channels import GroupMaps
from .ranges import range_of

# Engines read 8 bits. Beside a value this much stronger, a faint one shows steps, and a trace of it in a mip glows.
_STRENGTH_RATIO = 16


def review_scales(sources: list[TextureSource], maps: dict[MergeGroup, GroupMaps]) -> Rejections:
    """Parts the strongest materials from their group, unless the others only have plain zeros there."""
    apart = {}
    for group, own in sources_by_group(sources).items():
        for key, (spec, first, _) in maps[group].feeds.items():
            least = spec.channels[first].scale / _STRENGTH_RATIO
            if least <= 1 or (key.role != COLOR and spec.encoding.bits > 8):
                continue
            peaks = {s: range_of(key, s.inputs[key], s.grid, s.regions.windows)[1] for s in own if key in s.inputs}
            strong = frozenset(use.material for source, peak in peaks.items() if peak > least for use in source.uses)
            if any((source.grid or peak) and source.uses[0].material not in strong for source, peak in peaks.items()):
                apart[strong] = f"Its {key.socket} is too strong to share a map with the others"
    return Rejections(apart=apart)
