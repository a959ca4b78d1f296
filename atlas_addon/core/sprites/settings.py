"""The settings of a sprite sheet."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..errors import UsageError
from ..options import PACKERS, Choices, checked_values, option, parse_size

SHEET_FORMATS: Choices = {
    "JSON": ("JSON", "Rectangles, UVs, origins, boxes and animations, for any engine"),
    "GODOT": ("Godot", "An AtlasTexture for each frame, and SpriteFrames"),
    "UNITY": ("Unity", "A .meta file that slices the sheet, and JSON"),
    "LIBGDX": ("libGDX", "One TextureAtlas file for all pages"),
    "TEXTUREPACKER": ("PixiJS and Phaser", "TexturePacker's JSON hash"),
}
_DEFAULT_SIDE = 4096  # Every platform takes it.


@dataclass(frozen=True)
class SpriteSettings:
    format: frozenset[str] = option(
        frozenset({"JSON"}), "Formats", "Files that describe the sheet. Any number of them", choices=SHEET_FORMATS
    )
    max_size: str = option("", "Max Size", f"Largest page, as 2048 or 2048x1024. Empty means {_DEFAULT_SIDE}")
    padding: int = option(2, "Padding", "Pixels on each side of a sprite that repeat its edge", limits=(0, 256))
    power_of_two: bool = option(False, "Power of Two", "Make each side of a page a power of two")
    trim: bool = option(False, "Trim", "Leave out transparent margins, and record how wide they were")
    packer: str = option("AUTO", "Packer", "How sprites are arranged on a page", choices=PACKERS)
    pixel_art: bool = option(False, "Pixel Art", "Ask engines for nearest filtering, and scale without blending")
    scale: float = option(1.0, "Scale", "Resize each sprite with its origin, boxes and borders", limits=(0.01, 16))
    fps: float = option(10.0, "Frame Rate", "Speed of animations that have none of their own", limits=(0.001, 1000))
    pixels_per_unit: float = option(
        100.0, "Pixels per Unit", "Pixels that make one unit of a Unity scene", limits=(0.001, 100000)
    )
    metadata: str = option(
        "",
        "Metadata",
        "JSON or TOML file of origins, boxes, borders and animations. "
        "Empty means sprites.toml or sprites.json beside the sprites",
        path="FILE",
    )

    @property
    def page_limit(self) -> tuple[int, int]:
        return parse_size(self.max_size) or (_DEFAULT_SIDE, _DEFAULT_SIDE)


def sprite_settings(values: Mapping[str, object]) -> SpriteSettings:
    settings = SpriteSettings(**checked_values(SpriteSettings, values))
    parse_size(settings.max_size)
    if not settings.format:
        raise UsageError(f"format must be at least one of {', '.join(SHEET_FORMATS).lower()}")
    return settings
