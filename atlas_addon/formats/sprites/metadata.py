"""Read the artist's JSON or TOML file of origins, boxes, borders and animations."""

import fnmatch
import json
import re
import tomllib
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from ...core.errors import AtlasError
from ...core.sprites.sequences import numbered_sequences
from ...core.sprites.sheet import Animation, Borders, Marks, Rect, Tag
from ..json_files import parse_json
from .common import quoted

_LARGEST_NUMBER = 1_000_000  # Far past any page, and still exact in an engine's float32.
# Keys by which a sheet's own description is known, should one be called sprites.json.
_SHEET_KEYS = {"image", "meta", "texture", "textures"}


class Metadata:
    """Starts with what the sprites' names imply. Each file that is read adds to that."""

    def __init__(self, names: Sequence[str], fps: float) -> None:
        self.marks = dict.fromkeys(names, Marks())
        self.animations = {name: Animation(frames, fps) for name, frames in numbered_sequences(names).items()}
        self._fps = fps

    def read(self, path: Path, folder: str = "", was_named: bool = True) -> None:
        """`folder` goes before each name in the file."""
        is_toml = path.suffix.lower() == ".toml"
        try:
            text = path.read_text("utf-8-sig")
            data = tomllib.loads(text) if is_toml else parse_json(text)
            if was_named or not (isinstance(data, dict) and _SHEET_KEYS & data.keys()):
                self._apply(_table(data, "the file", ("frames", "animations")), folder)
        except OSError as error:
            raise AtlasError(f'The metadata file "{path}" cannot be read: {error.strerror}') from error
        except UnicodeDecodeError as error:
            raise AtlasError(f'The metadata file "{path}" is not UTF-8. Save it as UTF-8') from error
        except (tomllib.TOMLDecodeError, json.JSONDecodeError) as error:
            raise AtlasError(f'"{path}" is not valid {"TOML" if is_toml else "JSON"}: {error}') from error
        except (ValueError, RecursionError) as error:
            raise AtlasError(f'In "{path}": {error}') from error

    def _apply(self, data: Mapping[str, object], folder: str) -> None:
        frames = _named(data.get("frames", {}), "frames")
        # Patterns come first, so that an entry for one sprite wins over them.
        for key in sorted(frames, key=lambda key: folder + key in self.marks):
            given = _marks(frames[key], f"the frame {quoted(key)}")
            for name in self._matching(folder, key, "frames"):
                old = self.marks[name]
                boxes = {**old.boxes, **given.boxes}
                self.marks[name] = Marks(given.origin or old.origin, boxes, given.borders or old.borders)
        for key, entry in _named(data.get("animations", {}), "animations").items():
            self.animations[folder + key] = self._animation(entry, folder, key)

    def _matching(self, folder: str, key: str, where: str) -> list[str]:
        """The sprite of this very name, or else all that match it, with `*` for any text."""
        if folder + key in self.marks:
            return [folder + key]
        pattern = re.compile(fnmatch.translate(re.sub(r"[?\[]", r"[\g<0>]", key)))
        inside = [name.removeprefix(folder) for name in self.marks if name.startswith(folder)]
        if found := [folder + name for name in inside if pattern.match(name)]:
            return found
        raise ValueError(f"{where} names {quoted(key)}, and there is no such sprite{_hint(key, inside)}")

    def _animation(self, value: object, folder: str, key: str) -> Animation:
        where = f"the animation {quoted(key)}"
        entry = _table(value, where, ("frames", "fps", "duration", "loop", "tags"))
        if "frames" in entry:
            listed = entry["frames"]
            if not isinstance(listed, list) or not listed or not all(isinstance(name, str) for name in listed):
                raise ValueError(f"frames of {where} must be a list of one or more names in quotes")
            names = (unicodedata.normalize("NFC", name) for name in listed)
            animation = Animation(tuple(n for name in names for n in self._matching(folder, name, where)), self._fps)
        elif folder + key in self.animations:
            animation = self.animations[folder + key]
        else:
            raise ValueError(f"{where} needs frames, as no numbered sprites have its name{_hint(key, self.animations)}")
        if "fps" in entry and "duration" in entry:
            raise ValueError(f"{where} has both fps and duration. Keep one")
        if "duration" in entry:
            fps = 1000 / _number(entry["duration"], f"duration of {where}, in milliseconds a frame,", 1)
        else:
            # The least is that of the fps setting: engines divide by it.
            fps = _number(entry["fps"], f"fps of {where}", 0.001) if "fps" in entry else animation.fps
        tags = {
            name: _tag(tag, f"the tag {quoted(name)} of {where}", len(animation.frames))
            for name, tag in _named(entry.get("tags", {}), f"tags of {where}").items()
        }
        loop = _flag(entry.get("loop", animation.loop), f"loop of {where}")
        return replace(animation, fps=fps, loop=loop, tags={**animation.tags, **tags})


def _hint(word: str, known: Collection[str]) -> str:
    close = get_close_matches(word, known, 1)
    return f". Did you mean {quoted(close[0])}?" if close else ""


def _table(value: object, where: str, keys: Sequence[str], required: Sequence[str] = ()) -> dict[str, object]:
    if not isinstance(value, dict):
        raise ValueError(f"{where} must be a table of {', '.join(keys)}")
    if unknown := [key for key in value if key not in keys]:
        hint = _hint(unknown[0].lower(), keys) or f". Use {', '.join(keys)}"
        raise ValueError(f"{where} has the unknown key {quoted(unknown[0])}{hint}")
    if missing := [key for key in required if key not in value]:
        raise ValueError(f"{where} needs {', '.join(missing)}")
    return value


def _named(value: object, where: str) -> dict[str, object]:
    if not isinstance(value, dict) or "" in value:
        raise ValueError(f"{where} must be a table with a name for each entry")
    "".join(value).encode()  # JSON can spell half a character, which no file could be written with.
    return {unicodedata.normalize("NFC", name): entry for name, entry in value.items()}


def _number(value: Any, where: str, least: float = -_LARGEST_NUMBER, most: float = _LARGEST_NUMBER) -> float:
    if type(value) not in (int, float) or not least <= value <= most:
        raise ValueError(f"{where} must be a number from {least:,} to {most:,}, not {value!r}")
    return float(value)


def _whole(value: object, where: str, least: int = -_LARGEST_NUMBER, most: int = _LARGEST_NUMBER) -> int:
    if not (number := _number(value, where, least, most)).is_integer():
        raise ValueError(f"{where} must be a whole number, not {value!r}")
    return int(number)


def _flag(value: object, where: str) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"{where} must be true or false, not {value!r}")
    return value


def _marks(value: object, where: str) -> Marks:
    entry, origin, borders = _table(value, where, ("origin", "boxes", "borders")), None, None
    if "origin" in entry:
        if not isinstance(point := entry["origin"], list) or len(point) != 2:
            raise ValueError(f"origin of {where} must be [x, y], not {point!r}")
        origin = _number(point[0], f"origin of {where}"), _number(point[1], f"origin of {where}")
    if "borders" in entry:
        sides = _table(entry["borders"], f"borders of {where}", Borders._fields)
        borders = Borders(*(_whole(sides.get(side, 0), f"the {side} border of {where}", 0) for side in Borders._fields))
    boxes = _named(entry.get("boxes", {}), f"boxes of {where}")
    rects = {name: _box(box, f"the box {quoted(name)} of {where}") for name, box in boxes.items()}
    return Marks(origin, rects, borders)


def _box(value: object, where: str) -> Rect:
    box = _table(value, where, Rect._fields, required=Rect._fields)
    corner = (_whole(box[key], f"{key} of {where}") for key in "xy")
    return Rect(*corner, *(_whole(box[key], f"{key} of {where}", 0) for key in "wh"))


def _tag(value: object, where: str, frame_count: int) -> Tag:
    tag = _table(value, where, Tag._fields, required=("start", "end"))
    start = _whole(tag["start"], f"start of {where}", 0, frame_count - 1)
    end = _whole(tag["end"], f"end of {where}", start, frame_count - 1)
    return Tag(start, end, _flag(tag["loop"], f"loop of {where}") if "loop" in tag else None)
