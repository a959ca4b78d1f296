"""A binary FBX file as a tree of elements, read and written by Blender's own code."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from ...core.grouping import grouped
from ..compat import fbx_module

# Has an `id`, values in `props` with a type code each in `props_type`, and child `elems`.
Element = Any

_ADDERS = {
    "B": "bool", "C": "char", "Z": "int8", "Y": "int16", "I": "int32", "L": "int64", "F": "float32", "D": "float64",
    "R": "bytes", "S": "string", "i": "int32_array", "l": "int64_array", "f": "float32_array", "d": "float64_array",
    "b": "bool_array", "c": "byte_array",
}  # fmt: skip


def element(name: bytes, types: bytes = b"", *values: object) -> Element:
    return fbx_module("parse_fbx").FBXElem(name, list(values), bytearray(types), [])


def children(parent: Element, *names: bytes) -> list[Element]:
    return [own for own in parent.elems if own.id in names]


def child(parent: Element, name: bytes) -> Element:
    """An empty one if there is none."""
    return next((own for own in parent.elems if own.id == name), None) or element(name)


def value_of(parent: Element, name: bytes, default: Any = None) -> Any:
    return next(iter(child(parent, name).props), default)


def swap_children(parent: Element, old: Iterable[Element], new: Iterable[Element]) -> None:
    """The new ones go where the first old one was, or else at the end."""
    gone = set(map(id, old))
    at = next((index for index, own in enumerate(parent.elems) if id(own) in gone), len(parent.elems))
    parent.elems[at:] = [*new, *(own for own in parent.elems[at:] if id(own) not in gone)]


def name_of(obj: Element) -> str:
    return str(obj.props[1].split(b"\x00\x01")[0].decode(errors="replace"))


def properties_of(obj: Element) -> dict[bytes, Element]:
    return {own.props[0]: own for own in child(obj, b"Properties70").elems}


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.root, self.version = fbx_module("parse_fbx").parse(str(path))
        self.objects = {obj.props[0]: obj for obj in child(self.root, b"Objects").elems}
        # Each joins one object to another that uses it: a mesh to its model, or a texture to its material.
        self.links: list[Element] = child(self.root, b"Connections").elems
        self.index()

    def index(self) -> None:
        """Call this after changing the links."""
        self._into = grouped((link.props[2], link) for link in self.links)

    def links_into(self, user: Element, *kinds: bytes) -> list[Element]:
        links = (link for link in self._into.get(user.props[0], ()) if link.props[1] in self.objects)
        return [link for link in links if not kinds or self.objects[link.props[1]].id in kinds]

    def parts_of(self, user: Element, *kinds: bytes) -> list[Element]:
        return [self.objects[link.props[1]] for link in self.links_into(user, *kinds)]

    def of_kind(self, *kinds: bytes) -> list[Element]:
        return [obj for obj in self.objects.values() if obj.id in kinds]

    def write(self, path: Path) -> None:
        child(self.root, b"Objects").elems[:] = self.objects.values()
        encoder = fbx_module("encode_bin")
        with encoder.FBXElem.enable_multithreading_cm():
            root = _encoded(self.root, encoder.FBXElem)
        encoder.write(str(path), root, self.version)


def _encoded(parsed: Element, kind: Any) -> Any:
    result = kind(parsed.id)
    for code, value in zip(parsed.props_type.decode(), parsed.props):
        getattr(result, f"add_{_ADDERS[code]}")(value)
    result.elems += [_encoded(own, kind) for own in parsed.elems]
    return result
