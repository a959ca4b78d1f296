"""The settings of a merge."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from .options import PACKERS, Choices, option
from .sprites.settings import SHEET_FORMATS

SCOPES: Choices = {
    "SELECTED": ("Selected", "The selected objects"),
    "COLLECTION": ("Collection", "The active collection and the collections inside it"),
    "SCENE": ("Scene", "Every object in the scene"),
}
TARGETS: Choices = {
    "GLTF": ("glTF and Godot", "Base color with alpha, ORM, normal and emission maps"),
    "UNITY": ("Unity Built-in/URP", "Adds a map of metallic, occlusion and smoothness"),
    "UNITY_HDRP": ("Unity HDRP", "Adds a mask map"),
    "UNREAL": ("Unreal", "Adds an ORM map and a normal map with Y pointing down"),
    "SEPARATE": ("FBX and OBJ", "One image per input, linked so that these exporters find it"),
    "VRCHAT_PC": ("VRChat PC", "Unity's maps, on pages of up to 2048 pixels"),
    "VRCHAT_MOBILE": ("VRChat Mobile", "Unity's maps, as one material on a page of up to 1024 pixels"),
    "ROBLOX": ("Roblox", "Separate maps, as one material on a page of up to 1024 pixels"),
}
TILINGS: Choices = {
    "AUTO": ("Automatic", "The cheapest way that is exact"),
    "REPEAT": ("Repeat", "Store the repeats in the atlas and never cut faces"),
    "CUT": ("Cut", "Cut faces at tile borders, even past the triangle budget"),
    "LEAVE_OUT": ("Leave Out", "Keep the material as it is if its faces cross tile borders"),
}

REGION_PACKERS: Choices = {
    **PACKERS,
    "AUTO": ("Automatic", "Shelves, or MaxRects or nesting where that gives fewer or smaller pages"),
    "NEST": ("Nest", "Islands by their outline, with small ones in the holes of large ones"),
}


@dataclass(frozen=True)
class MaterialSettings:
    include: bool = option(True, "Include", "Merge this material")
    scale: float = option(1.0, "Scale", "Share of its resolution that this material keeps", limits=(0.001, 4))
    tiling: str = option("AUTO", "Tiling", "What to do where this material's texture repeats", choices=TILINGS)


@dataclass(frozen=True)
class MergeSettings:
    scope: str = option("SELECTED", "Scope", "Whose materials to merge", choices=SCOPES)
    target: str = option("GLTF", "Target", "Engine or format that the maps are made for", choices=TARGETS)
    max_size: str = option(
        "", "Max Size", "Hard limit for a page, as 2048 or 2048x1024. Empty allows 4096, or more for a larger source"
    )
    single_material: bool = option(
        False, "Single Material", "Make exactly one material on one page, even where that changes the look"
    )
    join: bool = option(False, "Join Meshes", "Join merged meshes that are static or share an armature")
    overflow: str = option(
        "PAGES",
        "Overflow",
        "What to do when one page is not enough",
        choices={
            "PAGES": ("More Pages", "Keep the resolution, with a material for each page"),
            "SHRINK": ("Shrink", "Lower the resolution until one page holds everything"),
        },
    )
    density: str = option(
        "EVEN",
        "Shrink By",
        "Which textures give up texels when shrinking",
        choices={
            "EVEN": ("Same Factor", "Every texture shrinks alike"),
            "AREA": ("Surface Area", "Aim for the same texels per meter on every surface"),
        },
    )
    page_shape: str = option(
        "AUTO",
        "Page Shape",
        "Sizes that a page may have",
        choices={
            "POWER_OF_TWO": ("Power of Two", "Each side is a power of two"),
            "SQUARE": ("Square", "Both sides are the same power of two"),
            "TIGHT": ("Tight", "Each side is a multiple of 4"),
            # Last, since a .blend file stores a choice by its place in the list.
            "AUTO": ("Automatic", "A power of two where the target needs it or it costs little, and otherwise tight"),
        },
    )
    detail: str = option(
        "AUTO",
        "Detail",
        "Whether textures with little detail are stored smaller",
        choices={
            "AUTO": ("Automatic", "Store flat and soft textures smaller, where no part would show the difference"),
            "EXACT": ("Exact", "Keep the resolution of every texture, however little is in it"),
        },
    )
    packer: str = option("AUTO", "Packer", "How regions are arranged on a page", choices=REGION_PACKERS)
    padding: int = option(
        -1, "Padding", "Pixels on each side of a region. -1 follows the size of its source", limits=(-1, 256)
    )
    mip_level: int = option(
        0, "Safe Mip Level", "Widen the padding so that no color bleeds down to this mip level", limits=(0, 7)
    )
    tiling: str = option("AUTO", "Tiling", "What to do where a texture repeats", choices=TILINGS)
    atlas_per: str = option(
        "ALL",
        "Atlas Per",
        "Which objects share an atlas",
        choices={
            "ALL": ("Everything", "One atlas for all objects"),
            "COLLECTION": ("Collection", "One atlas for each collection"),
            "OBJECT": ("Object", "One atlas for each object"),
        },
    )
    bake_density: float = option(
        0.0, "Bake Density", "Texels per meter for baked inputs. 0 finds what each pattern needs", limits=(0, 100000)
    )
    memory_limit: int = option(
        8192, "Memory Limit", "Refuse a plan whose images need more megabytes than this", limits=(16, 1 << 20)
    )
    directory: str = option("", "Folder", "Where the images go. Empty means textures, beside the file", path="DIR")
    name: str = option("", "Name", "Start of the image and material names. Empty means the model's name")
    image_format: str = option(
        "AUTO",
        "Image Format",
        "File format of the maps. A map that it cannot hold is a PNG",
        choices={
            "AUTO": ("Automatic", "PNG. In a written glTF file, maps from JPEG or WebP sources stay so"),
            "PNG": ("PNG", "Exact, and the largest"),
            "JPEG": ("JPEG", "At the lowest quality that does not show. It has no alpha"),
            "WEBP": ("WebP", "At the lowest quality that does not show. glTF readers need EXT_texture_webp"),
        },
    )
    region_format: frozenset[str] = option(
        frozenset(), "Region Files", "Also write where each material lies in the atlas", choices=SHEET_FORMATS
    )
    strict: bool = option(
        False, "Strict", "Fail and change nothing if any material would be left out, or differ in the target's format"
    )
    materials: Mapping[str, MaterialSettings] = field(default_factory=dict)

    def of_material(self, name: str) -> MaterialSettings:
        return self.materials.get(name, _NO_OVERRIDES)

    def tiling_of(self, name: str) -> str:
        own = self.of_material(name).tiling
        return self.tiling if own == "AUTO" else own


_NO_OVERRIDES = MaterialSettings()
