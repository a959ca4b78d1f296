"""What an engine or a file format needs of the maps."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from .conversion.model_formats import MODEL_FORMATS, ModelFormat
from .settings import MergeSettings


class EngineMap(NamedTuple):
    """A file for an engine to read. Channels are "roughness", "1-roughness", "normal.y", "0" and the like."""

    name: str
    channels: tuple[str, ...]


@dataclass(frozen=True)
class Target:
    packs_channels: bool = True  # FBX and OBJ exporters see no image that is behind Separate Color.
    rounds_alpha: bool = True  # Nor one that is behind a Math node.
    hardens_alpha: bool = False  # If it is rarely soft. Layouts that were stored as version 1 count on that.
    engine_maps: tuple[EngineMap, ...] = ()
    suffixes: dict[str, str] = field(default_factory=dict)
    max_size: str = ""
    single_material: bool = False
    needs_power_of_two: bool = False  # The engine would resize other pages, or give them no mips.
    format: str = ""  # A key of MODEL_FORMATS. Empty holds whatever Blender shows.
    output: str = "SCENE"  # The merge stays in the open SCENE, is saved as a BLEND, or is exported as a FILE.

    @property
    def model(self) -> ModelFormat | None:
        return MODEL_FORMATS.get(self.format)

    @property
    def keeps_look(self) -> bool:
        """glTF is the target of those who chose none, so for it nothing may look different in Blender."""
        return self.format in ("", "GLTF") and self.output != "FILE"

    def applied_to(self, settings: MergeSettings) -> MergeSettings:
        """Fill in what follows from the target and from `single_material`."""
        settings = replace(settings, max_size=settings.max_size or self.max_size)
        if self.needs_power_of_two and settings.page_shape == "AUTO":
            settings = replace(settings, page_shape="POWER_OF_TWO")
        if settings.single_material or self.single_material:
            return replace(settings, single_material=True, overflow="SHRINK", atlas_per="ALL")
        return settings
