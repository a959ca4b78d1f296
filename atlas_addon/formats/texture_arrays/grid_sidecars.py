"""The files that make Godot and Unity import a grid image as an array."""

import hashlib
import re
from pathlib import Path

from ...core.options import MAX_PAGE_SIDE
from ...core.texture_arrays.catalog import ArrayMap, Grid, Wraps

_GODOT_LOSSLESS, _GODOT_VRAM_COMPRESSED = 0, 2
_GODOT_SRGB, _GODOT_DATA, _GODOT_NORMAL_MAP = 0, 1, 2
_UNITY_WRAPS = {"REPEAT": 0, "EXTEND": 1, "MIRROR": 2}
_CONTRACT_LINE = re.compile(rb"(?m)^ *(slices/horizontal=|slices/vertical=|flipbook(?:Columns|Rows): |wrap[UV]: )-?\d+")
_SAYS_ARRAY = (b'importer="2d_array_texture"', b"textureShape: 4")


def godot_import(array_map: ArrayMap, grid: Grid) -> str:
    """Color and data become BC7, as BC1 would mix unrelated channels. Normals become BC5, which holds only X and Y."""
    encoding = array_map.encoding
    # Blocks would smear pixel art, and Godot would first blur it to a power of two.
    mode = _GODOT_LOSSLESS if array_map.interpolation == "Closest" else _GODOT_VRAM_COMPRESSED
    packing = _GODOT_NORMAL_MAP if encoding.is_normal else _GODOT_SRGB if encoding.is_srgb else _GODOT_DATA
    return f"""[remap]

importer="2d_array_texture"
type="CompressedTexture2DArray"

[params]

compress/mode={mode}
compress/high_quality={"false" if encoding.is_normal else "true"}
compress/channel_pack={packing}
mipmaps/generate=true
slices/horizontal={grid.columns}
slices/vertical={grid.rows}
"""


def unity_meta(image_name: str, array_map: ArrayMap, grid: Grid, wraps: Wraps) -> str:
    guid = hashlib.sha256(f"atlas array {image_name}".encode()).hexdigest()[:32]
    return f"""fileFormatVersion: 2
guid: {guid}
TextureImporter:
  serializedVersion: 11
  mipmaps:
    enableMipMap: 1
    sRGBTexture: {int(array_map.encoding.is_srgb)}
  maxTextureSize: {MAX_PAGE_SIDE}
  textureSettings:
    serializedVersion: 2
    filterMode: {0 if array_map.interpolation == "Closest" else 2}
    aniso: 1
    wrapU: {_UNITY_WRAPS[wraps[0]]}
    wrapV: {_UNITY_WRAPS[wraps[1]]}
  nPOTScale: 0
  alphaUsage: 1
  textureType: 0
  textureShape: 4
  flipbookRows: {grid.rows}
  flipbookColumns: {grid.columns}
  platformSettings:
  - serializedVersion: 3
    buildTarget: DefaultTexturePlatform
    maxTextureSize: {MAX_PAGE_SIDE}
    textureFormat: -1
    textureCompression: 1
"""


def brought_up_to_date(sidecar: Path, fresh: bytes) -> bytes | None:
    """Engines rewrite a sidecar, adding ids and the user's choices. Those stay. None if it is not an array's."""
    text = sidecar.read_bytes() if sidecar.is_file() else b""
    lines = {line[1]: line[0] for line in _CONTRACT_LINE.finditer(fresh)}
    if set(_CONTRACT_LINE.findall(text)) != lines.keys() or not any(mark in text for mark in _SAYS_ARRAY):
        return None
    return _CONTRACT_LINE.sub(lambda line: lines[line[1]], text)
