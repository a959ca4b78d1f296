"""Every place that holds an index: for certain where the format is known, and possibly in other extensions."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from .document import Document, InvalidGltfError, Json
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
        "animations.*.channels.*.target.node",
    ),
    "skins": ("nodes.*.skin",),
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
_KNOWN = {
    *EXTENSIONS, *_TEXTURE_FORMATS, "KHR_texture_transform", "KHR_materials_variants", "KHR_draco_mesh_compression",
    "EXT_mesh_gpu_instancing", "KHR_lights_punctual", "KHR_xmp", "KHR_xmp_json_ld", "MSFT_lod", "VRMC_vrm",
    "VRMC_springBone", "VRMC_springBone_extended_collider", "VRMC_node_constraint", "OMI_physics_body",
    "OMI_physics_joint", "OMI_physics_gravity",
}  # fmt: skip
# What a key says that its number points at. The first match counts.
_HINTS = {
    r"physicsmaterial|count$|version$|factor$|scale$|offset$": (),
    r"texcoord": ("uvs",),
    r"bufferview": ("bufferViews",),
    r"accessor|indices|attributes": ("accessors",),
    r"texture|image|maps?$": ("textures", "images"),
    r"material": ("materials",),
    r"sampler": ("samplers",),
    r"primitive": ("primitives",),
    r"mesh(es)?$": ("meshes",),
    r"nodes?$|joints?$|bones?$": ("nodes",),
}
_ANY_KIND = (*_PLACES, "primitives")
_POINTER = re.compile(r"/(\w+)/(\d+|\{)")

Item = tuple[str, int]  # A top-level list, and a place in it.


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


def references(document: Document) -> Iterator[Reference]:
    for kind, places in _PLACES.items():
        for place in places:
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
        if (found := _POINTER.match(holder[key])) and found[2].isdigit():
            yield holder, (found[1], int(found[2]))


class Mention(NamedTuple):
    """A number in an unknown extension or in extras, which may be an index."""

    kinds: tuple[str, ...]
    number: int | None  # None if it is worked out while the model is shown, and so may be any.
    source: str  # The extension's name, or "extras".

    @property
    def is_certain(self) -> bool:
        """Whether its key names what it points at."""
        return self.kinds != _ANY_KIND


def mentions(value: Any) -> Iterator[Mention]:
    """Those anywhere in a part of the JSON. Extras hold all sorts of numbers, so there the key has to name a kind."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if key == "extras":
            yield from (mention for mention in _numbers(inner, "", key) if mention.is_certain and mention.kinds)
        elif key == "extensions" and isinstance(inner, dict):
            for name, extension in inner.items():
                if name in _KNOWN or name == "KHR_animation_pointer":
                    yield from mentions([extension])
                else:
                    yield from (mention for mention in _numbers(extension, "", name) if mention.kinds)
        elif isinstance(inner, dict | list):
            yield from mentions(inner)


def _numbers(value: Any, key: str, source: str) -> Iterator[Mention]:
    if isinstance(value, dict):
        for inner, item in value.items():
            says_nothing = inner in ("index", "id", "ids") or key == "attributes"
            yield from _numbers(item, key if says_nothing else inner, source)
    elif isinstance(value, list):
        for item in value:
            yield from _numbers(item, key, source)
    elif type(value) is int and value >= 0:
        hinted = (kinds for words, kinds in _HINTS.items() if re.search(words, key, re.IGNORECASE))
        yield Mention(next(hinted, _ANY_KIND), value, source)
    elif isinstance(value, str) and (pointer := _POINTER.match(value)):
        yield Mention((pointer[1],), int(pointer[2]) if pointer[2].isdigit() else None, source)


def mentioned_items(document: Document, found: Mention) -> list[Item]:
    return [
        (kind, index)
        for kind in found.kinds
        for every in [range(len(document.all(kind)))]
        for index in (every if found.number is None else [found.number] * (found.number in every))
    ]
