"""What is refused before it can take minutes or all the memory."""

from collections.abc import Sequence

from ..errors import AtlasError
from ..layout.packers import Size
from ..layout.pages import PageRules
from ..options import MAX_PAGE_SIDE

MAX_SPRITES = 50_000  # Each is a file to open, and a frame in every description.
MAX_SPRITES_FOR_MAXRECTS = 5_000  # Its time grows faster than their number.
MAX_TEXELS = 1 << 30  # 4 GB as RGBA.
MAX_PAGES = 256  # More comes from a wrong max size or padding.


def check_count(count: int) -> None:
    if count > MAX_SPRITES:
        raise AtlasError(f"There are more than {MAX_SPRITES:,} sprites. Pack them as several sheets")


def check_packer(count: int, packer: str) -> None:
    if packer == "MAXRECTS" and count > MAX_SPRITES_FOR_MAXRECTS:
        raise AtlasError(
            f"MaxRects takes up to {MAX_SPRITES_FOR_MAXRECTS:,} sprites, and there are {count:,}. Use the shelf packer"
        )


def check_texels(source: str, scaled: Size, total: int) -> None:
    """`total` counts the sprites so far, this one too."""
    if max(scaled) > MAX_PAGE_SIDE:
        raise AtlasError(f'"{source}" would be more than {MAX_PAGE_SIDE:,} pixels a side. Lower the scale')
    if total > MAX_TEXELS:
        raise AtlasError(
            f'The sprites up to "{source}" have more than {MAX_TEXELS >> 20:,} megapixels. Pack them as several sheets'
        )


def check_fits(source: str, size: Size, rules: PageRules) -> None:
    width, height = rules.largest
    if size[0] > width or size[1] > height:
        raise AtlasError(
            f'"{source}" needs {size[0]}x{size[1]} pixels, and a page has at most {width}x{height}. '
            "Raise the max size, or make the sprite smaller"
        )


def check_area(sizes: Sequence[Size], rules: PageRules) -> None:
    width, height = rules.largest
    if sum(w * h for w, h in sizes) > MAX_PAGES * width * height:
        raise AtlasError(
            f"The sprites would fill more than {MAX_PAGES} pages of {width}x{height}. "
            "Raise the max size, or lower the padding"
        )
