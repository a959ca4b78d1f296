"""The files that a model names and needs beside it: buffers, material libraries and images."""

import filecmp
import json
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

from ..core.names import safe_stem
from .gltf.document import Json
from .staged_files import StagedFiles

TEXTURES = Path("textures")
_FBX_FILE_NAME = re.compile(rb"\x10RelativeFilenameS(.{4})", re.DOTALL)  # A record, whose text starts with its length.
_OBJ_LIBRARY = re.compile(rb"mtllib[ \t]+(.+)")
# Options such as "-bm 1.0" stand between a map's keyword and its file.
_MTL_MAP = re.compile(rb"(?im)^[ \t]*(?:map_\w+|bump|norm|disp|refl)(?: +-\w+(?: +(?:[-\d.]+|on|off)(?= ))*)* +(.+)")


def _external_parts(document: Json) -> list[Json]:
    parts = (*document.get("buffers", ()), *document.get("images", ()))
    return [part for part in parts if not part.get("uri", "data:").startswith("data:")]


def side_files_of(model: Path) -> set[Path]:
    """What a glTF file, a binary .fbx or an .obj with its .mtl names. A file that cannot be read names nothing."""
    suffix = model.suffix.lower()
    with suppress(OSError, ValueError, TypeError, AttributeError):
        if suffix in (".gltf", ".glb"):
            return {model.parent / unquote(part["uri"]) for part in _external_parts(_gltf_json(model))}
        if suffix == ".fbx":
            return _paths(model.parent, _fbx_file_names(model.read_bytes()))
        if suffix == ".obj":
            libraries = _paths(model.parent, _OBJ_LIBRARY.findall(model.read_bytes()))
            libraries.add(model.with_suffix(".mtl"))  # Blender reads this one even if it is not named.
            present = filter(Path.is_file, libraries)
            return libraries.union(*(_paths(path.parent, _MTL_MAP.findall(path.read_bytes())) for path in present))
    return set()


def _gltf_json(model: Path) -> Any:
    """Reads no more of a .glb than its first chunk."""
    with model.open("rb") as file:
        head = file.read(20)
        is_binary = head.startswith(b"glTF")
        return json.loads(file.read(int.from_bytes(head[12:16], "little")) if is_binary else head + file.read())


def _fbx_file_names(data: bytes) -> Iterator[bytes]:
    for match in _FBX_FILE_NAME.finditer(data):
        yield data[match.end() : match.end() + int.from_bytes(match[1], "little")]


def _paths(folder: Path, names: Iterable[bytes]) -> set[Path]:
    return {folder / name.decode(errors="replace").strip().strip('"').replace("\\", "/") for name in names}


def stage_gltf(exported: Path, pending: StagedFiles) -> None:
    """Stage a .gltf from elsewhere. Its images get its name in front, as models that share a folder share names."""
    document, names = json.loads(exported.read_bytes()), dict[Path, Path]()
    for part in _external_parts(document):
        source = exported.parent / unquote(part["uri"])
        if source not in names:
            is_own = source.stem == exported.stem or source.stem.startswith(f"{exported.stem}_")
            stem = source.stem if is_own else safe_stem(f"{exported.stem}_{source.stem}")
            names[source] = _stage_once(source, source.relative_to(exported.parent).with_stem(stem), pending)
        part["uri"] = quote(names[source].as_posix())
    pending.stage(exported.name).write_bytes(json.dumps(document, indent="\t", separators=(",", ":")).encode() + b"\n")


def _stage_once(source: Path, wanted: Path, pending: StagedFiles) -> Path:
    """An image that is staged already, as an atlas or for another model, serves this one too."""
    for name in pending.staged() if wanted.parent == TEXTURES else ():
        if name.suffix == wanted.suffix and filecmp.cmp(source, pending.staging / name, shallow=False):
            return name
    name = pending.free_name(wanted)
    shutil.copyfile(source, pending.stage(name))  # A moved file would keep the rights of its folder on Windows.
    return name
