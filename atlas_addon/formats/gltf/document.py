"""A glTF file as its JSON and the bytes of its buffer views."""

import re
from binascii import a2b_base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

Json = dict[str, Any]
Bytes = bytes | memoryview
Item = tuple[str, int]  # A top-level list, and a place in it.

GLTF_SUFFIXES = (".glb", ".gltf", ".vrm")
GLB_MAGIC, JSON_CHUNK, BINARY_CHUNK = b"glTF", b"JSON", b"BIN\0"


class InvalidGltfError(ValueError):
    """Says what is wrong, as the end of a sentence about the file."""


@dataclass(eq=False)
class Document:
    path: Path
    json: Json
    views: list[Bytes] = field(default_factory=list)
    files: set[Path] = field(default_factory=set)  # The side files that it names.
    notes: list[str] = field(default_factory=list)  # For the report.
    added: set[Item] = field(default_factory=set)  # Nothing of the source's can point at these.
    new_views: dict[tuple[Any, ...], int] = field(default_factory=dict)  # By content, until they are renumbered.
    # Accessors that were stored compressed, by index.
    decoded: dict[int, Any] = field(default_factory=dict)

    def all(self, kind: str) -> list[Json]:
        items: list[Json] = self.json.get(kind, [])
        return items

    def add(self, kind: str, item: Json) -> int:
        self.json.setdefault(kind, []).append(item)
        self.added.add((kind, index := len(self.json[kind]) - 1))
        return index

    def add_view(self, data: Bytes, **properties: int) -> int:
        self.views.append(data)
        return self.add("bufferViews", {"buffer": 0, "byteLength": len(data), **properties})

    def shared_view(self, data: bytes, **properties: int) -> int:
        """Meshes that shared their vertex data go on sharing it, where a merge changes them alike."""
        if (key := (data, *properties.values())) not in self.new_views:
            self.new_views[key] = self.add_view(data, **properties)
        return self.new_views[key]

    def declare(self, extension: str) -> None:
        if extension not in self.json.setdefault("extensionsUsed", []):
            self.json["extensionsUsed"].append(extension)

    def file_at(self, uri: str) -> Path | None:
        """None for data and for a web address, which is never fetched."""
        if re.match(r"[a-z][a-z0-9+.-]+:|[/\\]{2}", uri, re.IGNORECASE):
            return None
        # Some exporters write a file's name as it is, and some with Windows' separators.
        paths = [self.path.parent / name.replace("\\", "/") for name in (unquote(uri), uri)]
        return next(filter(Path.is_file, paths), paths[0])

    def bytes_at(self, uri: str) -> bytes | None:
        """None if there is no such file."""
        if uri.startswith("data:"):
            header, _, text = uri.partition(",")
            return a2b_base64(unquote_to_bytes(text) + b"==") if header.endswith(";base64") else unquote_to_bytes(text)
        path = self.file_at(uri)
        return path.read_bytes() if path and path.is_file() else None

    def image_bytes(self, image: Json) -> Bytes | None:
        return self.views[image["bufferView"]] if "bufferView" in image else self.bytes_at(image.get("uri", ""))
