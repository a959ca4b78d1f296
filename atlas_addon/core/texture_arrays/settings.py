"""The settings of a texture array."""

from dataclasses import dataclass

from ..errors import UsageError
from ..options import Choices, option, parse_size
from ..settings import SCOPES

WRAPS: Choices = {
    "AUTO": ("Automatic", "Follow the sources"),
    "REPEAT": ("Repeat", "Every slice tiles"),
    "EXTEND": ("Extend", "Every slice is clamped at its edges"),
    "MIRROR": ("Mirror", "Every slice tiles, flipped each time"),
}
_SIZES: Choices = {
    "RESAMPLE": ("Resample", "Bring them all to the size of a slice"),
    "SPLIT": ("Split", "Make one array for each size class"),
}
_REFUSE = ("Refuse", "Stop and name it")
_OVERFLOWS: Choices = {"REFUSE": _REFUSE, "SPLIT": ("Split", "Go on in another array")}
_ASPECTS: Choices = {
    "REFUSE": _REFUSE,
    "STRETCH": ("Stretch", "Fill the slice with all of it"),
    "CROP": ("Crop", "Fill the slice with its middle"),
}
_SPACES: Choices = {
    "REFUSE": _REFUSE,
    "CONVERT": ("Convert", "Believe the file, and convert its texels"),
    "IGNORE": ("Ignore", "Take its texels as they are"),
}
_DUPLICATES: Choices = {"REFUSE": _REFUSE, "FIRST": ("First", "Use the first by name")}
_FORMATS: Choices = {
    "KTX2": ("KTX2", "An array with mips, for WebGL, Vulkan and three.js"),
    "DDS": ("DDS", "An array with mips, for Direct3D"),
    "GRID": ("Grid", "A PNG that Godot and Unity import as an array"),
}


@dataclass(frozen=True)
class ArraySettings:
    scope: str = option("SELECTED", "Scope", "Whose materials become slices", choices=SCOPES)
    source: str = option("", "Texture Sets", "A folder of PBR sets to use instead of materials", path="DIR")
    size: str = option("", "Size", "Size of a slice, as 1024 or 1024x512. Empty means the largest source's")
    other_sizes: str = option("RESAMPLE", "Other Sizes", "What to do with sources of different sizes", choices=_SIZES)
    overflow: str = option("REFUSE", "Overflow", "What to do past 256 slices or 2 GB", choices=_OVERFLOWS)
    wrap: str = option("AUTO", "Wrap", "How slices go on past their edges", choices=WRAPS)
    aspect: str = option(
        "REFUSE",
        "Other Aspect",
        "What to do with an image of another aspect ratio in a folder of sets",
        choices=_ASPECTS,
    )
    color_space: str = option(
        "REFUSE",
        "Other Color Space",
        "What to do with a file that states another color space than its map has",
        choices=_SPACES,
    )
    duplicates: str = option(
        "REFUSE", "Duplicates", "What to do when two files or folders claim the same map or name", choices=_DUPLICATES
    )
    formats: frozenset[str] = option(
        frozenset(_FORMATS), "Formats", "The files to write for each map", choices=_FORMATS
    )
    bake_density: float = option(
        0.0, "Bake Density", "Texels per meter for baked inputs. 0 finds what each pattern needs", limits=(0, 100000)
    )
    directory: str = option("", "Folder", "Where the files go. Empty means textures, beside the file", path="DIR")
    name: str = option("", "Name", "Start of the file and material names. Empty means the model's name and _array")
    strict: bool = option(False, "Strict", "Fail and change nothing if any material would be left out")

    def __post_init__(self) -> None:
        if self.slice_size and self.other_sizes == "SPLIT":
            raise UsageError("size asks for one size, and other_sizes Split for several. Choose one of them")
        if not self.formats:
            raise UsageError("Choose at least one of the formats")

    @property
    def slice_size(self) -> tuple[int, int] | None:
        return parse_size(self.size, "size")
