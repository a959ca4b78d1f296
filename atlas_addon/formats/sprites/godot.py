"""Godot 4 text resources. Paths are relative, so the files work anywhere in a project."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from ...core.names import DistinctStems
from ...core.sprites.sequences import UNNAMED_ANIMATION
from ...core.sprites.settings import SpriteSettings
from ...core.sprites.sheet import Animation, Frame, Sheet
from .common import Description, number, tags_entry

_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def describe(sheet: Sheet) -> Description:
    files = {f"{sheet.name}.tres": _sprite_frames(sheet)}
    for name, path in _paths(sheet.frames, f"{sheet.name}_frames"):
        page = _page_reference("../" * path.count("/") + sheet.page_of[name].image, 1)
        files[path] = _resource("AtlasTexture", [page], _atlas_texture(sheet.frames[name], 1))
    return Description(files)


def _paths(names: Iterable[str], root: str) -> Iterator[tuple[str, str]]:
    """Each frame's file, in folders like those of its sprite."""
    folders: dict[tuple[str, str], str] = {}
    stems: defaultdict[tuple[str, str], DistinctStems] = defaultdict(DistinctStems)
    for name in names:
        folder, (*parents, last) = root, name.split("/")
        for part in parents:
            if (folder, part) not in folders:
                folders[folder, part] = f"{folder}/{stems[folder, 'folders'].claim(part)}"
            folder = folders[folder, part]
        yield name, f"{folder}/{stems[folder, 'files'].claim(last)}.tres"


def _string(text: str) -> str:
    """Letters stay raw UTF-8: Godot decodes a string after unescaping it, which corrupts JSON's escapes."""
    return f'"{text.translate(_ESCAPES)}"'


def _literal(value: object) -> str:
    """Text is taken as written already."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_string(key)}: {_literal(own)}" for key, own in value.items()) + "}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _made(kind: str, *values: float) -> str:
    return f"{kind}({', '.join(str(number(value)) for value in values)})"


def _resource(kind: str, parts: list[str], properties: str) -> str:
    header = f'[gd_resource type="{kind}" load_steps={len(parts) + 1} format=3]'
    return "\n\n".join([header, *parts, f"[resource]\n{properties}\n"])


def _page_reference(path: str, page_id: int) -> str:
    return f'[ext_resource type="Texture2D" path={_string(path)} id="{page_id}"]'


def _atlas_texture(frame: Frame, page_id: int) -> str:
    (width, height), marks = frame.source_size, frame.marks
    lines = [f"resource_name = {_string(frame.name)}", f'atlas = ExtResource("{page_id}")']
    lines.append(f"region = {_made('Rect2', *frame.rect)}")
    if frame.is_trimmed:  # A margin's size is that of both sides together.
        lines.append(f"margin = {_made('Rect2', *frame.offset, width - frame.rect.w, height - frame.rect.h)}")
    if marks.origin:
        lines.append(f"metadata/origin = {_made('Vector2', *marks.origin)}")
    if marks.boxes:
        boxes = {name: _made("Rect2", *box) for name, box in marks.boxes.items()}
        lines.append(f"metadata/boxes = {_literal(boxes)}")
    if marks.borders:
        lines.append(f"metadata/borders = {_literal(marks.borders._asdict())}")
    return "\n".join(lines)


def _sprite_frames(sheet: Sheet) -> str:
    animations = sheet.animations or {UNNAMED_ANIMATION: Animation(tuple(sheet.frames), SpriteSettings.fps)}
    page_ids = {page.image: page_id for page_id, page in enumerate(sheet.pages, 1)}
    used = dict.fromkeys(name for animation in animations.values() for name in animation.frames)
    ids = {name: f"frame_{index}" for index, name in enumerate(used)}
    parts = [_page_reference(image, page_id) for image, page_id in page_ids.items()]
    for name, frame_id in ids.items():
        texture = _atlas_texture(sheet.frames[name], page_ids[sheet.page_of[name].image])
        parts.append(f'[sub_resource type="AtlasTexture" id="{frame_id}"]\n{texture}')
    entries = ",\n".join(_animation(name, animation, ids) for name, animation in animations.items())
    tags = {name: tags_entry(animation)["tags"] for name, animation in animations.items() if animation.tags}
    properties = f"animations = [{entries}]" + (f"\nmetadata/tags = {_literal(tags)}" if tags else "")
    return _resource("SpriteFrames", parts, properties)


def _animation(name: str, animation: Animation, ids: Mapping[str, str]) -> str:
    frames = (_literal({"duration": 1.0, "texture": f'SubResource("{ids[frame]}")'}) for frame in animation.frames)
    played = {"frames": f"[{', '.join(frames)}]", "loop": animation.loop}
    return _literal(played | {"name": f"&{_string(name)}", "speed": float(number(animation.fps))})
