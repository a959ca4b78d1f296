"""What an engine or a file format needs of the maps."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from ..settings import MergeSettings


class EngineMap(NamedTuple):
    """A file for an engine to read. Channels are "roughness", "1-roughness", "normal.y", "0" and the like."""

    name: str
    channels: tuple[str, ...]


@dataclass(frozen=True)
class Target:
    packs_channels: bool = True  # FBX and OBJ exporters see no image that is behind Separate Color.
    rounds_alpha: bool = True  # Nor one that is behind a Math node.
    engine_maps: tuple[EngineMap, ...] = ()
    suffixes: dict[str, str] = field(default_factory=dict)
    max_size: str = ""
    single_material: bool = False

    def applied_to(self, settings: MergeSettings) -> MergeSettings:
        """Fill in what follows from the target and from `single_material`."""
        settings = replace(settings, max_size=settings.max_size or self.max_size)
        if settings.single_material or self.single_material:
            return replace(settings, single_material=True, overflow="SHRINK", atlas_per="ALL")
        return settings
