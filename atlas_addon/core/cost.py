"""What images and plans cost. Planning weighs these figures, and the report shows them."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

from .errors import AtlasError
from .images.pictures import Picture

_WITH_MIPS = 4 / 3
# A merge may take this much of its sources' texels, and this many more, so that padding never parts a small model.
_ALLOWED_SHARE, _ALLOWED_EXTRA_TEXELS = 1.25, 0.3 * 2**20
# One more material has to save this share of the memory, and this many bytes.
_WORTHWHILE_SHARE, _WORTHWHILE_BYTES = 1 / 3, 16 * 2**20
# In a .glb. A triangle from a cut shares fewer vertices. Cuts may add this share to the download.
_TRIANGLE_BYTES, _CUT_TRIANGLE_BYTES, _CUT_SHARE = 40, 95, 1 / 3
# From this many materials on, UVs of their own for each add half to the vertices that they share. Below these bytes
# no download notices.
MANY_SHARERS, UV_BYTES, UNNOTICED_BYTES = 4, 8, 100_000


class ImageCost(NamedTuple):
    """An image as an engine holds it."""

    key: Hashable  # Equal for one file or equal content, however often it was loaded and whichever material uses it.
    width: int
    height: int
    has_alpha: bool
    bits: int
    file_bytes: int = 0  # 0 if it has no file.

    @staticmethod
    def of(picture: Picture) -> "ImageCost":
        width, height, bits = picture.width, picture.height, 16 if picture.is_float else 8
        file_bytes = picture.file.size if picture.file else 0
        return ImageCost((picture.name, width, height), width, height, picture.has_alpha, bits, file_bytes)

    @property
    def texels(self) -> int:
        return self.width * self.height

    @property
    def gpu_bytes(self) -> float:
        """As RGBA, with mips."""
        return memory_of(self.texels) * self.bits / 8

    @property
    def compressed_bytes(self) -> float:
        """As BC1, or as BC3, BC6H or BC7 where there is alpha or more than 8 bits."""
        return self.texels * (1 if self.has_alpha or self.bits > 8 else 0.5) * _WITH_MIPS


class Cost(NamedTuple):
    """Of two layouts the lesser is the better: fewer materials, and then fewer texels."""

    materials: int
    texels: int


def memory_of(texels: float) -> float:
    """Bytes on the GPU, as 8-bit RGBA with mips."""
    return texels * 4 * _WITH_MIPS


def allowed_texels(source_texels: float) -> float:
    return _ALLOWED_SHARE * source_texels + _ALLOWED_EXTRA_TEXELS


def is_worth_a_material(saved_texels: float, total_texels: float) -> bool:
    return saved_texels >= _WORTHWHILE_SHARE * total_texels and memory_of(saved_texels) >= _WORTHWHILE_BYTES


def affordable_cut_triangles(triangles: int, images: Iterable[ImageCost]) -> int:
    download = triangles * _TRIANGLE_BYTES + sum(image.file_bytes for image in images)
    return int(_CUT_SHARE * download / _CUT_TRIANGLE_BYTES)


def distinct(images: Iterable[ImageCost]) -> list[ImageCost]:
    return list({image.key: image for image in images}.values())


def check_working_memory(images: Iterable[ImageCost], largest_region_texels: int, limit_mb: int) -> None:
    """Blender holds an image of more than 8 bits as floats."""
    needed = sum(image.texels * (4 if image.bits == 8 else 16) for image in images) + 4 * largest_region_texels
    if needed > limit_mb * 2**20:
        raise AtlasError(
            f"The atlas would need {needed / 2**20:,.0f} MB, and memory_limit is {limit_mb:,}. "
            "Raise it, or set max_size with overflow Shrink"
        )
