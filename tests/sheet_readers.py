"""Read each format back, by its engine's conventions and with none of the writers' code."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import support as s
from PIL import Image

from atlas_addon.core.sprites.settings import SHEET_FORMATS, sprite_settings
from atlas_addon.formats.sprites.output import output_prefix
from atlas_addon.jobs.progress import run
from atlas_addon.jobs.sprites import SpriteInputs, pack_sprites

EVERY_FORMAT = list(SHEET_FORMATS)


def packing(*paths, output="out/sheet", overwrite=False, **values):
    inputs = SpriteInputs([Path(path) for path in paths or ["art"]])
    return pack_sprites(inputs, output_prefix(output), sprite_settings(values), overwrite)


def pack(*paths, **values):
    return run(packing(*paths, **values))


def rgba(path):
    """Top row first, like everything in this file."""
    with Image.open(path) as image:
        return np.array(image.convert("RGBA"))


def visible(pixels):
    return pixels * (pixels[..., 3:] > 0)


def draw(name, width=9, height=7, margins=(0, 0, 0, 0), seed=0, folder="art"):
    """Save noise inside left, top, right and bottom margins, whose hidden color is noise too."""
    (left, top, right, bottom), pixels = margins, s.noise(width, height, seed, 4)
    alpha = np.zeros((height, width), np.uint8)
    alpha[top : height - bottom, left : width - right] = 255
    pixels[..., 3] = (pixels[..., 3] | 1) & alpha
    s.save_pixels(Path(folder, f"{name}.png"), pixels[::-1])
    return pixels


@dataclass
class Seen:
    """A frame. All but `rect` is measured from the top left of the untrimmed sprite."""

    image: Path
    rect: list
    offset: list
    size: list
    origin: list | None = None
    borders: list | None = None  # Left, top, right, bottom.
    boxes: dict = field(default_factory=dict)

    def rebuilt(self):
        (x, y, w, h), (left, top) = self.rect, self.offset
        whole = np.zeros((self.size[1], self.size[0], 4), np.uint8)
        whole[top : top + h, left : left + w] = rgba(self.image)[y : y + h, x : x + w]
        return visible(whole)


def _xywh(box):
    return [box[key] for key in "xywh"]


def _json(path):
    return json.loads(Path(path).read_bytes())


def generic(prefix):
    frames, animations, first = {}, {}, _json(f"{prefix}.json")
    for data in [_json(prefix.parent / name) for name in first["pages"]] if "pages" in first else [first]:
        for name, frame in data["frames"].items():
            left, top = frame.get("offset", (0, 0))
            frames[name] = Seen(
                prefix.parent / data["image"],
                _xywh(frame),
                [left, top],
                frame.get("source_size", _xywh(frame)[2:]),
                [frame["origin"][0] + left, frame["origin"][1] + top] if "origin" in frame else None,
                [frame["borders"][side] for side in ("left", "top", "right", "bottom")] if "borders" in frame else None,
                {key: [b["x"] + left, b["y"] + top, b["w"], b["h"]] for key, b in frame.get("boxes", {}).items()},
            )
        animations |= {name: animation["frames"] for name, animation in data.get("animations", {}).items()}
    return frames, animations


def unity(prefix):
    frames, animations = {}, {}
    for data in map(_json, prefix.parent.glob(f"{prefix.name}*.unity.json")):
        for sprite in data["sprites"]:
            (x, y, w, h), offset = _xywh(sprite["rect"]), sprite.get("offset", {"x": 0, "y": 0})
            size, border = sprite.get("sourceSize", sprite["rect"]), [sprite["border"][key] for key in "xwzy"]
            left, floor = offset["x"], size["h"] - offset["y"]
            frames[sprite["name"]] = Seen(
                prefix.parent / data["texture"],
                [x, data["textureSize"]["h"] - y - h, w, h],
                [left, floor - h],
                [size["w"], size["h"]],
                [left + sprite["pivot"]["x"] * w, floor - sprite["pivot"]["y"] * h],
                border if any(border) else None,
                {b["name"]: [left + b["x"], floor - b["y"] - b["h"], b["w"], b["h"]] for b in sprite.get("boxes", [])},
            )
        animations |= {animation["name"]: animation["sprites"] for animation in data["animations"]}
    return frames, animations


def libgdx_regions(prefix):
    """Name, index and frame of each region. As in the engine, any line with a colon is a property."""
    regions, page, entry = [], None, None
    for line in re.split(r"\r\n?|\n", Path(f"{prefix}.atlas").read_bytes().decode()):
        line = line.strip("".join(map(chr, range(33))))
        if not line:
            page = None
        elif page is None:
            page, entry = line, {}
        elif ":" in line:
            key, _, values = line.partition(":")
            entry[key] = [int(value) for value in re.findall(r"-?\d+", values)]
        else:
            regions.append((line, page, entry := {}))
    found = []
    for name, page, entry in regions:
        height, boxes = entry["orig"][1], {key[4:]: box for key, box in entry.items() if key.startswith("box_")}
        seen = Seen(
            prefix.parent / page,
            entry["xy"] + entry["size"],
            [entry["offset"][0], height - entry["offset"][1] - entry["size"][1]],
            entry["orig"],
            [entry["origin"][0], height - entry["origin"][1]] if "origin" in entry else None,
            [entry["split"][side] for side in (0, 2, 1, 3)] if "split" in entry else None,
            {key: [x, height - y - h, w, h] for key, (x, y, w, h) in boxes.items()},
        )
        found.append((name, entry["index"][0], seen))
    return found


def libgdx(prefix):
    regions = sorted(libgdx_regions(prefix), key=lambda region: region[1])
    frames, animations = {name: seen for name, index, seen in regions if index == -1}, {}
    for name, _, seen in (region for region in regions if region[1] >= 0):
        animations.setdefault(name, []).append(next(key for key in frames if frames[key] == seen))
    return frames, animations


_GODOT_STRING = r'&?"((?:[^"\\]|\\.)*)"'


def _godot_value(text):
    """By way of JSON, with constructors as lists. Godot knows no \\u escapes that survive, so they stay text."""

    def as_json(match):
        if match[1] is None:
            return "]" if match[0] == ")" else "["
        return json.dumps(re.sub(r"\\(.)", lambda escape: {"n": "\n", "r": "\r"}.get(escape[1], escape[1]), match[1]))

    return json.loads(re.sub(rf"{_GODOT_STRING}|(?:Rect2|Vector2|ExtResource|SubResource)\(|\)", as_json, text))


def godot_resource(path):
    """The properties of the resource, and each AtlasTexture in the file by its id."""
    sections = re.split(r"(?m)^\[(gd_resource|ext_resource|sub_resource|resource)(.*)\]\n", path.read_bytes().decode())
    pages, textures = {}, {}
    for kind, header, body in zip(sections[1::3], sections[2::3], sections[3::3]):
        fields = dict(re.findall(rf"(\w+)={_GODOT_STRING}", header))
        parts = re.split(r"(?m)^([\w/]+) = ", body)
        values = {key: _godot_value(value) for key, value in zip(parts[1::2], parts[2::2])}
        if kind == "ext_resource":
            pages[fields["id"]] = (path.parent / fields["path"]).resolve()
        elif "atlas" in values:
            region, margin = values["region"], values.get("margin", [0] * 4)
            seen = Seen(
                pages[values["atlas"][0]],
                region,
                margin[:2],
                [region[2] + margin[2], region[3] + margin[3]],
                values.get("metadata/origin"),
                list(values.get("metadata/borders", {}).values()) or None,
                values.get("metadata/boxes", {}),
            )
            textures[fields.get("id")] = values["resource_name"], seen
    return values, textures


def godot(prefix):
    frames = dict(godot_resource(path)[1][None] for path in Path(f"{prefix}_frames").rglob("*.tres"))
    values, textures = godot_resource(Path(f"{prefix}.tres"))
    assert all(frames[name] == seen for name, seen in textures.values())
    return frames, {a["name"]: [textures[f["texture"][0]][0] for f in a["frames"]] for a in values["animations"]}


def _in_node(script, path):
    loaded = s.node_script(script, path)
    return {name: Seen(**frame) for name, frame in loaded["frames"].items()}, loaded["animations"]


def pixi(prefix):
    return _in_node("load_pixi.mjs", f"{prefix}.texturepacker.json")


def phaser(prefix):
    many = Path(f"{prefix}.multiatlas.json")
    return _in_node("load_phaser.mjs", many if many.exists() else f"{prefix}.texturepacker.json")


READERS = (generic, unity, libgdx, godot, pixi, phaser)


def read(reader=generic, prefix="out/sheet"):
    """Frames and animations, each by name."""
    return reader(Path(prefix).resolve())


def assert_rebuilds(sprites, reader=generic, prefix="out/sheet"):
    frames, _ = read(reader, prefix)
    assert sorted(frames) == sorted(sprites)
    for name, pixels in sprites.items():
        assert np.array_equal(frames[name].rebuilt(), visible(pixels)), name
    return frames
