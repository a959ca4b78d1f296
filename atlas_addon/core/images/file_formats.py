"""The formats of atlas files, and the qualities at which they are tried."""

from typing import NamedTuple

# As Blender names them.
PNG, JPEG, WEBP = "PNG", "JPEG", "WEBP"
SUFFIXES = {PNG: ".png", JPEG: ".jpg", WEBP: ".webp"}
FORMAT_NAMES = {PNG: "PNG", JPEG: "JPEG", WEBP: "WebP"}
MAX_WEBP_SIDE = 16383  # The format has 14 bits for it.


class Quality(NamedTuple):
    format: str
    level: int
    keeps_chroma: bool = False  # Else hue is stored at half the resolution, which smears the channels of a data map.


# Each from the smallest file to the largest. Below 80, fine grain is wiped out even where the error is small.
# Blender's encoder takes 100 for lossless WebP, and lossy WebP always halves chroma.
QUALITIES = {
    JPEG: (
        Quality(JPEG, 80),
        Quality(JPEG, 86),
        Quality(JPEG, 82, True),
        Quality(JPEG, 90),
        Quality(JPEG, 88, True),
        Quality(JPEG, 94),
        Quality(JPEG, 93, True),
        Quality(JPEG, 97, True),
        Quality(JPEG, 100, True),
    ),
    WEBP: (Quality(WEBP, 84), Quality(WEBP, 89), Quality(WEBP, 94), Quality(WEBP, 100, True)),
}


def format_of(file_name: str) -> str:
    return next((name for name, suffix in SUFFIXES.items() if file_name.lower().endswith(suffix)), PNG)
