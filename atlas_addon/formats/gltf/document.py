"""A glTF file as its JSON and the bytes of its buffer views."""

import json
import re
import struct
from binascii import a2b_base64
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

from ...core.errors import AtlasError

Json = dict[str, Any]
Bytes = bytes | memoryview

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
    # Accessors that were stored compressed, by index.
    decoded: dict[int, Any] = field(default_factory=dict)

    def all(self, kind: str) -> list[Json]:
        items: list[Json] = self.json.get(kind, [])
        return items

    def add(self, kind: str, item: Json) -> int:
        self.json.setdefault(kind, []).append(item)
        return len(self.json[kind]) - 1

    def add_view(self, data: Bytes, **properties: int) -> int:
        self.views.append(data)
        return self.add("bufferViews", {"buffer": 0, "byteLength": len(data), **properties})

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


@contextmanager
def as_gltf_fault(path: Path) -> Iterator[None]:
    """For code that reads the JSON, in which any value may be missing or of the wrong type."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError, struct.error) as error:
        fault = f"a required property, {error}, is missing" if isinstance(error, KeyError) else str(error)
        raise AtlasError(f'"{path}" cannot be read as glTF: {fault}. Export it again') from error


def read_document(path: Path) -> Document:
    """The views are read, and indices are not checked yet."""
    text, chunk = _chunks(memoryview(path.read_bytes()))
    try:
        document = Document(path, json.loads(bytes(text)))
    except ValueError as error:
        raise InvalidGltfError(f"its JSON is damaged ({error})") from error
    if not isinstance(document.json, dict) or not str(document.json["asset"]["version"]).startswith("2."):
        raise InvalidGltfError("it is not version 2")
    _refuse_unknown_compression(document)
    uris = (item["uri"] for kind in ("buffers", "images") for item in document.all(kind) if "uri" in item)
    document.files = {file.resolve() for file in map(document.file_at, uris) if file}
    buffers = {number: _buffer(document, buffer, chunk) for number, buffer in enumerate(document.all("buffers"))}
    for number, view in enumerate(document.all("bufferViews")):
        start, length = int(view.get("byteOffset", 0)), int(view["byteLength"])
        data = buffers.get(view["buffer"], b"")[start : start + length]
        if start < 0 or len(data) != length:
            raise InvalidGltfError(f"buffer view {number} reaches past the end of its buffer")
        document.views.append(data)
    return document


def _chunks(data: memoryview) -> tuple[Bytes, Bytes]:
    """The JSON and the binary chunk. What the file starts with counts, and not its suffix."""
    if data[:4] != GLB_MAGIC:
        return data, b""
    if len(data) < 20 or (length := struct.unpack_from("<I", data, 8)[0]) > len(data):
        raise InvalidGltfError("it is cut short")
    if struct.unpack_from("<I", data, 4)[0] != 2:
        raise InvalidGltfError("it is not version 2")
    chunks: dict[bytes, Bytes] = {}
    start = 12
    while start + 8 <= length:
        size, kind = struct.unpack_from("<I4s", data, start)
        chunks.setdefault(kind, data[start + 8 : (start := start + 8 + size)])
    return chunks.get(JSON_CHUNK, b""), chunks.get(BINARY_CHUNK, b"")


def _buffer(document: Document, buffer: Json, chunk: Bytes) -> Bytes:
    if "uri" not in buffer:
        return chunk
    if (data := document.bytes_at(buffer["uri"])) is None:
        raise AtlasError(f'"{document.path}" needs the file "{unquote(buffer["uri"])}". Put it beside the model')
    return memoryview(data)


def _refuse_unknown_compression(document: Document) -> None:
    names = [
        name
        for view in document.all("bufferViews")
        for name, extension in view.get("extensions", {}).items()
        if "buffer" in extension
    ]
    if names := names or [name for name in document.json.get("extensionsRequired", []) if "_basisu" in name]:
        raise unreadable_compression(document, names[0])


def unreadable_compression(document: Document, extension: str) -> AtlasError:
    return AtlasError(
        f'"{document.path}" is compressed with {extension}, which this Blender cannot read. '
        "Merge the uncompressed model, and compress the result"
    )
