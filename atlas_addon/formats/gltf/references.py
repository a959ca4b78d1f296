"""Every place that holds an index, in glTF itself and in the extensions that Atlas knows."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .document import Document, InvalidGltfError, Item, Json
from .slots import EXTENSIONS

_PRIMITIVE, _BINDS = "meshes.*.primitives.*", "extensions.VRMC_vrm.expressions.*.*"
_VRM0_MATERIALS = "extensions.VRM.materialProperties"
_TEXTURE_FORMATS = (
    "EXT_texture_webp", "EXT_texture_avif", "EXT_texture_astc", "KHR_texture_basisu", "MSFT_texture_dds",
)  # fmt: skip
# A step that starts with * matches every item, and every key with that ending.
_PLACES = {
    "nodes": (
        "scenes.*.nodes.*", "nodes.*.children.*", "skins.*.joints.*", "skins.*.skeleton",
        "animations.*.channels.*.target.node", "nodes.*.extensions.MSFT_lod.ids.*",
    ),
    "skins": ("nodes.*.skin",),
    "cameras": ("nodes.*.camera",),
    "meshes": (
        "nodes.*.mesh", "extensions.VRM.firstPerson.meshAnnotations.*.mesh",
        "extensions.VRM.blendShapeMaster.blendShapeGroups.*.binds.*.mesh",
    ),
    "materials": (
        f"{_PRIMITIVE}.material", f"{_PRIMITIVE}.extensions.KHR_materials_variants.mappings.*.material",
        f"{_BINDS}.materialColorBinds.*.material", f"{_BINDS}.textureTransformBinds.*.material",
        "materials.*.extensions.MSFT_lod.ids.*",
    ),
    "textures": (
        "materials.*.*Texture.index", "materials.*.pbrMetallicRoughness.*Texture.index",
        *(f"materials.*.extensions.{name}.*Texture.index" for name in EXTENSIONS),
        f"{_VRM0_MATERIALS}.*.textureProperties.*", "extensions.VRM.meta.texture",
    ),
    "images": (
        "textures.*.source", *(f"textures.*.extensions.{name}.source" for name in _TEXTURE_FORMATS),
        "extensions.VRMC_vrm.meta.thumbnailImage",
    ),
    "samplers": ("textures.*.sampler",),
    "accessors": (
        f"{_PRIMITIVE}.attributes.*", f"{_PRIMITIVE}.indices", f"{_PRIMITIVE}.targets.*.*",
        "skins.*.inverseBindMatrices", "animations.*.samplers.*.input", "animations.*.samplers.*.output",
        "nodes.*.extensions.EXT_mesh_gpu_instancing.attributes.*",
    ),
    "bufferViews": (
        "accessors.*.bufferView", "accessors.*.sparse.indices.bufferView", "accessors.*.sparse.values.bufferView",
        "images.*.bufferView", f"{_PRIMITIVE}.extensions.KHR_draco_mesh_compression.bufferView",
    ),
}  # fmt: skip
# Extensions whose indices are all listed above, or lead only to things that are never renumbered.
KNOWN_EXTENSIONS = {
    *EXTENSIONS, *_TEXTURE_FORMATS, "KHR_texture_transform", "KHR_materials_variants", "KHR_draco_mesh_compression",
    "EXT_mesh_gpu_instancing", "KHR_lights_punctual", "KHR_xmp", "KHR_xmp_json_ld", "MSFT_lod", "VRMC_vrm",
    "VRMC_springBone", "VRMC_springBone_extended_collider", "VRMC_node_constraint", "OMI_physics_body",
    "OMI_physics_joint", "OMI_physics_gravity", "KHR_animation_pointer",
}  # fmt: skip
KINDS = tuple(_PLACES)
POINTER = re.compile(r"/(\w+)/(\d+|\{)")


class Reference(NamedTuple):
    kind: str  # The list that it points into.
    holder: Any
    key: str | int
    owner: Item | None  # What it is part of. None for the root's extensions.
    place: str

    @property
    def item(self) -> Item:
        return self.kind, self.holder[self.key]


def _walk(holder: Any, steps: list[str], trail: tuple[Any, ...]) -> Iterator[tuple[Any, Any, tuple[Any, ...]]]:
    step = steps[0]
    keys: Any = ()
    if isinstance(holder, list) and step == "*":
        keys = range(len(holder))
    elif isinstance(holder, dict):
        keys = [key for key in holder if key.endswith(step[1:])] if step[0] == "*" else [step] * (step in holder)
    for key in keys:
        if len(steps) == 1:
            yield holder, key, trail
        else:
            yield from _walk(holder[key], steps[1:], (*trail, key))


def references(document: Document, kinds: tuple[str, ...] = KINDS) -> Iterator[Reference]:
    for kind in kinds:
        for place in _PLACES[kind]:
            for holder, key, trail in _walk(document.json, place.split("."), ()):
                owner = None if trail[0] == "extensions" else (trail[0], trail[1])
                if place.startswith(_VRM0_MATERIALS):
                    owner = "materials", trail[3]
                if holder[key] != -1:  # VRM exporters write that for none.
                    yield Reference(kind, holder, key, owner, place)


def check_references(document: Document) -> None:
    for reference in references(document):
        kind, index = reference.item
        if index not in range(len(document.all(kind))):
            raise InvalidGltfError(f"it refers to {kind}[{index!r}], which does not exist")
        reference.holder[reference.key] = int(index)


def animation_pointers(document: Document) -> Iterator[tuple[Json, Item]]:
    """Each KHR_animation_pointer object, and what it points into."""
    place = "animations.*.channels.*.target.extensions.KHR_animation_pointer.pointer"
    for holder, key, _ in _walk(document.json, place.split("."), ()):
        if (found := POINTER.match(holder[key])) and found[2].isdigit():
            yield holder, (found[1], int(found[2]))


def move_pointer(holder: Json, index: int) -> None:
    holder["pointer"] = POINTER.sub(rf"/\1/{index}", holder["pointer"], count=1)
