"""Numbers in unknown extensions and in extras, any of which may be an index."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from .document import Document, Item
from .references import KINDS, KNOWN_EXTENSIONS, POINTER

# What a word in a key speaks of. The first match counts.
_WORDS = {
    "physics_?material|count|version|factor|scale": (),
    "tex_?coord": ("uvs",),
    "buffer_?view": ("bufferViews",),
    "accessor": ("accessors",),
    "texture|image": ("textures", "images"),
    "material": ("materials",),
    "sampler": ("samplers",),
    "primitive": ("primitives",),
    "mesh": ("meshes",),
    "node|joint|bone": ("nodes",),
    "indices|attribute": ("accessors",),
    "map": ("textures", "images", "accessors", "bufferViews"),
}


class Mention(NamedTuple):
    number: int | None  # None if it is worked out while the model is shown, and so may be any.
    kinds: tuple[str, ...]  # All that it can be an index of.
    topic: tuple[str, ...]  # What the keys above it speak of. Empty if they give no hint.
    source: str  # The extension's name, or "extras".

    def speaks_of(self, *kinds: str) -> bool:
        return any(kind in self.topic for kind in kinds)

    def items(self, document: Document) -> list[Item]:
        ranges = ((kind, range(len(document.all(kind)))) for kind in self.kinds)
        if self.number is None:
            return [(kind, index) for kind, every in ranges for index in every]
        return [(kind, self.number) for kind, every in ranges if self.number in every]


def mentions(value: Any) -> Iterator[Mention]:
    """Those anywhere in a part of the JSON. Extras hold all sorts of numbers, so there the key has to name a kind."""
    for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
        if key == "extras":
            yield from (found for found in _numbers(inner, Mention(None, KINDS, (), key)) if found.kinds != KINDS)
        elif key == "extensions" and isinstance(inner, dict):
            for name, extension in inner.items():
                is_known = name in KNOWN_EXTENSIONS
                yield from mentions([extension]) if is_known else _numbers(extension, Mention(None, KINDS, (), name))
        elif isinstance(inner, dict | list):
            yield from mentions(inner)


def _numbers(value: object, so_far: Mention) -> Iterator[Mention]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _numbers(item, _under(key, so_far))
    elif isinstance(value, list):
        for item in value:
            yield from _numbers(item, so_far)
    elif type(value) is int and value >= 0 and so_far.kinds:
        yield so_far._replace(number=value)
    elif isinstance(value, str) and (pointer := POINTER.match(value)) and pointer[1] in KINDS:
        yield Mention(int(pointer[2]) if pointer[2].isdigit() else None, (pointer[1],), (pointer[1],), so_far.source)


@lru_cache(maxsize=1024)
def _under(key: str, outer: Mention) -> Mention:
    """Only a key that ends in a kind's name rules the other kinds out."""
    if key in ("index", "id", "ids"):
        # With no other hint, "index" is how glTF names a texture.
        return outer._replace(topic=outer.topic or ("textures",) * (key == "index"))
    for words, kinds in _WORDS.items():
        if re.search(rf"(?:{words})(?:e?s)?_?(?:index|indices|ids?)?$", key, re.IGNORECASE):
            return outer._replace(kinds=kinds, topic=kinds)
    spoken_of = (kinds for words, kinds in _WORDS.items() if re.search(words, key, re.IGNORECASE))
    return outer._replace(kinds=KINDS, topic=next(spoken_of, outer.topic))
