"""Read a .glb or a .gltf, and refuse one that is broken."""

import json
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import unquote

from ....core.errors import AtlasError
from ...real_paths import real_path
from ..accessors import check_accessors
from ..document import BINARY_CHUNK, GLB_MAGIC, JSON_CHUNK, Bytes, Document, InvalidGltfError, Json
from ..meshopt import decompressed
from ..references import check_references

_MESHOPT, _BASIS = ("EXT_meshopt_compression", "KHR_meshopt_compression"), "KHR_texture_basisu"

Locator = Callable[[], Path | None]


@contextmanager
def as_gltf_fault(path: Path) -> Iterator[None]:
    """For code that reads the JSON, in which any value may be missing or of the wrong type."""
    try:
        yield
    except (LookupError, TypeError, ValueError, AttributeError, RecursionError, OverflowError, struct.error) as error:
        fault = f"a required property, {error}, is missing" if isinstance(error, KeyError) else str(error)
        raise AtlasError(f'"{path}" cannot be read as glTF: {fault}. Export it again') from error


def read_document(path: Path, meshopt: Locator = lambda: None) -> Document:
    """`meshopt` finds the library for that compression."""
    text, chunk = _chunks(memoryview(path.read_bytes()))
    try:
        document = Document(path, json.loads(bytes(text)))
    except ValueError as error:
        raise InvalidGltfError(f"its JSON is damaged ({error})") from error
    if not isinstance(document.json, dict) or not str(document.json["asset"]["version"]).startswith("2."):
        raise InvalidGltfError("it is not version 2")
    if _BASIS in document.json.get("extensionsRequired", []):
        raise unreadable_compression(document, _BASIS)
    uris = (item["uri"] for kind in ("buffers", "images") for item in document.all(kind) if "uri" in item)
    document.files = {real_path(file) for file in map(document.file_at, uris) if file}
    buffers = {number: _buffer(document, buffer, chunk) for number, buffer in enumerate(document.all("buffers"))}
    document.views = [_view_data(document, view, buffers, meshopt) for view in document.all("bufferViews")]
    _forget_meshopt(document)
    check_references(document)
    check_accessors(document)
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


def _view_data(document: Document, view: Json, buffers: dict[int, Bytes], meshopt: Locator) -> Bytes:
    """A compressed view comes out uncompressed, from its fallback if it has one."""
    extensions = view.get("extensions", {})
    name = next((name for name, extension in extensions.items() if "buffer" in extension), None)
    if name is None:
        return _slice(buffers, view)
    extension, data = extensions.pop(name), None
    if name in _MESHOPT and name not in document.json.get("extensionsRequired", []):
        data = _slice(buffers, view)
    elif name in _MESHOPT and (library := meshopt()):
        data = decompressed(library, extension, _slice(buffers, extension))
    if data is None:
        raise unreadable_compression(document, name)
    if not extensions:
        del view["extensions"]
    return data


def _slice(buffers: dict[int, Bytes], view: Json) -> Bytes:
    start, length = int(view.get("byteOffset", 0)), int(view["byteLength"])
    data = buffers.get(view["buffer"], b"")[start : start + length]
    if start < 0 or len(data) != length:
        raise InvalidGltfError("a buffer view reaches past the end of its buffer")
    return data


def _forget_meshopt(document: Document) -> None:
    for key in ("extensionsUsed", "extensionsRequired"):
        if any(name in _MESHOPT for name in document.json.get(key, [])):
            note = f'"{document.path.name}" is written without its meshopt compression. Compress it again'
            document.notes[:] = [note]
            if rest := [name for name in document.json.pop(key) if name not in _MESHOPT]:
                document.json[key] = rest


def unreadable_compression(document: Document, extension: str) -> AtlasError:
    return AtlasError(
        f'"{document.path}" is compressed with {extension}, which this Blender cannot read. '
        "Merge the uncompressed model, and compress the result"
    )
