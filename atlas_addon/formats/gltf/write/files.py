"""Write a document as a .glb, or as a .gltf with its buffer beside it."""

import json
import struct
from pathlib import Path
from urllib.parse import quote

from ....core.errors import AtlasError
from ...real_paths import seen_from
from ...staged_files import StagedFiles
from ..document import BINARY_CHUNK, GLB_MAGIC, JSON_CHUNK, Bytes, Document, Json
from ..read.textures import mime_type

_MAX_GLB_BYTES = 2**32 - 1
_ALIGNMENT = 8  # glTF itself needs 4, and extensions that store 64-bit numbers need this.


def is_binary(path: Path) -> bool:
    return path.suffix.lower() in (".glb", ".vrm")


def embed(document: Document, image: Json, data: Bytes) -> None:
    image.pop("uri", None)
    image |= {"bufferView": document.add_view(data), "mimeType": image.get("mimeType") or mime_type(data)}


def link(image: Json, path: Path, output: Path) -> None:
    image.pop("bufferView", None)
    way = seen_from(output.parent, path)
    image["uri"] = path.as_uri() if Path(way).is_absolute() else quote(way)


def write_document(document: Document, pending: StagedFiles, name: str) -> None:
    """All views go into one buffer."""
    path = pending.stage(name)
    parts: list[Bytes] = []
    size = 0
    for view, data in zip(document.all("bufferViews"), document.views):
        view |= {"buffer": 0, "byteOffset": size, "byteLength": len(data)}
        parts += [data, padding := bytes(-len(data) % _ALIGNMENT)]
        size += len(data) + len(padding)
    first = document.json.pop("buffers", None) or [{}]
    buffer = {key: value for key, value in first[0].items() if key in ("name", "extras")} | {"byteLength": size}
    if parts:
        document.json["buffers"] = [buffer]
    if not is_binary(path):
        if parts:
            _write(side_file := pending.stage(pending.free_name(Path(name).with_suffix(".bin"))), parts)
            buffer["uri"] = quote(side_file.name)
        _write(path, [json.dumps(document.json, indent=1).encode()])
        return
    text = json.dumps(document.json, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 4)
    if (length := 20 + len(text) + (size and 8 + size)) > _MAX_GLB_BYTES:
        raise AtlasError(f'"{path.name}" would be larger than the 4 GB that a .glb can hold. Write a .gltf')
    head = [struct.pack("<4sII", GLB_MAGIC, 2, length), struct.pack("<I4s", len(text), JSON_CHUNK), text]
    _write(path, [*head, struct.pack("<I4s", size, BINARY_CHUNK), *parts] if size else [*head])


def _write(path: Path, parts: list[Bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(parts)
