"""For Unity: a .meta file that slices each page on import, and JSON for editor scripts. Y counts from the bottom."""

import hashlib
import re
from typing import Any

from ...core.ndarrays import power_of_two_above
from ...core.sprites.sheet import Borders, Frame, Rect, Sheet, SheetPage
from .common import Description, json_text, number, tags_entry

_CUSTOM_ALIGNMENT = 9  # With any other, the pivot is ignored.
_SPRITE_CLASS_ID = 213
_USUAL_SIZE_LIMIT = 2048
# A key of the importer with all that is nested in it. Unity does not indent the dashes of a list.
_BLOCK = r"^  {}:.*\n(?:  [ -].*\n)*"
_OWN_BLOCKS = ("internalIDToNameTable", "spriteMode", "spritePixelsToUnits", "textureType", "spriteSheet")


def describe(sheet: Sheet) -> Description:
    files = {}
    for page in sheet.pages:
        sprites = [_sprite(frame, page) for frame in page.frames]
        animations = [
            {"name": name, "frameRate": number(found.fps), "sprites": found.frames, "loop": found.loop}
            | tags_entry(found)
            for name, found in sheet.animations_from(page).items()
        ]
        texture = {
            "texture": page.image,
            "textureSize": {"w": page.width, "h": page.height},
            "pixelsPerUnit": number(sheet.pixels_per_unit),
            "filterMode": "Point" if sheet.is_pixel_art else "Bilinear",
        }
        files[page.file(".unity.json")] = json_text(texture | {"sprites": sprites, "animations": animations})
        files[f"{page.image}.meta"] = _meta(sheet, page, sprites)
    return Description(files)


def updated_meta(old: str, new: str) -> str:
    """The old file with the new sprites, so that its guid and what was set in Unity's inspector survive."""
    old = old.rstrip("\n") + "\n"
    for key in _OWN_BLOCKS:
        block = re.compile(_BLOCK.format(key), re.MULTILINE)
        ours, theirs = block.findall(new)[0], block.search(old)
        old = old[: theirs.start()] + ours + old[theirs.end() :] if theirs else old + ours
    filter_mode, size = re.compile(r"(?m)^    filterMode: .*"), re.compile(r"(?m)^( +maxTextureSize: )(\d{1,9})$")
    needed = int(size.findall(new)[0][1])
    old = size.sub(lambda match: f"{match[1]}{max(int(match[2]), needed)}", old)
    return filter_mode.sub(filter_mode.findall(new)[0], old)


def is_texture_meta(text: str) -> bool:
    return bool(re.search(r"(?m)^guid: [0-9a-f]{32}\nTextureImporter:$", text))


def _sprite(frame: Frame, page: SheetPage) -> dict[str, Any]:
    """A sprite has no field for trimming, so the pivot moves instead and frames still line up."""
    (x, y, w, h), (left, top), (width, height) = frame.rect, frame.offset, frame.source_size
    origin_x, origin_y = frame.marks.origin or (width / 2, height / 2)
    borders = frame.marks.borders or Borders(0, 0, 0, 0)
    data: dict[str, Any] = {
        "name": frame.name,
        "rect": Rect(x, page.height - y - h, w, h)._asdict(),
        "pivot": {"x": number((origin_x - left) / w), "y": number(1 - (origin_y - top) / h)},
        "border": {"x": borders.left, "y": borders.bottom, "z": borders.right, "w": borders.top},
    }
    if frame.is_trimmed:
        data |= {"offset": {"x": left, "y": frame.bottom_trim}, "sourceSize": {"w": width, "h": height}}
    if frame.marks.boxes:  # A list, because Unity's JsonUtility reads no dictionaries.
        data["boxes"] = [
            {"name": name} | box._replace(x=box.x - left, y=top + h - box.y - box.h)._asdict()
            for name, box in frame.marks.boxes.items()
        ]
    return data


def _guid(kind: str, name: str) -> str:
    """From the name alone, so that references survive a rebuild."""
    return hashlib.sha256(f"atlas {kind} {name}".encode()).hexdigest()[:32]


def _string(text: str) -> str:
    def escape(match: re.Match[str]) -> str:
        code = ord(match[0])
        return f"\\u{code:04X}" if code <= 0xFFFF else f"\\U{code:08X}"

    return '"' + re.sub(r'["\\]|[^ -~]', escape, text) + '"'


def _inline(values: dict[str, float]) -> str:
    return "{" + ", ".join(f"{key}: {value}" for key, value in values.items()) + "}"


def _meta(sheet: Sheet, page: SheetPage, sprites: list[dict[str, Any]]) -> str:
    slices, names_by_id, ids_by_name = [], [], []
    for sprite in sprites:
        name, sprite_id, rect = _string(sprite["name"]), _guid("sprite", sprite["name"]), sprite["rect"]
        file_id = int(sprite_id[:15], 16)
        names_by_id.append(f"  - first:\n      {_SPRITE_CLASS_ID}: {file_id}\n    second: {name}\n")
        ids_by_name.append(f"      {name}: {file_id}\n")
        slices.append(f"""\
    - serializedVersion: 2
      name: {name}
      rect:
        serializedVersion: 2
        x: {rect["x"]}
        y: {rect["y"]}
        width: {rect["w"]}
        height: {rect["h"]}
      alignment: {_CUSTOM_ALIGNMENT}
      pivot: {_inline(sprite["pivot"])}
      border: {_inline(sprite["border"])}
      spriteID: {sprite_id}
      internalID: {file_id}
""")
    size_limit = max(_USUAL_SIZE_LIMIT, power_of_two_above(max(page.width, page.height)))
    return f"""\
fileFormatVersion: 2
guid: {_guid("page", page.image)}
TextureImporter:
  internalIDToNameTable:
{"".join(names_by_id)}\
  externalObjects: {{}}
  serializedVersion: 11
  mipmaps:
    enableMipMap: 0
    sRGBTexture: 1
  maxTextureSize: {size_limit}
  textureSettings:
    serializedVersion: 2
    filterMode: {0 if sheet.is_pixel_art else 1}
    wrapU: 1
    wrapV: 1
    wrapW: 1
  nPOTScale: 0
  spriteMode: 2
  spriteMeshType: 0
  spritePixelsToUnits: {number(sheet.pixels_per_unit)}
  alphaUsage: 1
  alphaIsTransparency: 1
  textureType: 8
  textureShape: 1
  platformSettings:
  - serializedVersion: 3
    buildTarget: DefaultTexturePlatform
    maxTextureSize: {size_limit}
    textureFormat: -1
    textureCompression: {0 if sheet.is_pixel_art else 1}
  spriteSheet:
    serializedVersion: 2
    sprites:
{"".join(slices)}\
    nameFileIdTable:
{"".join(ids_by_name)}"""
