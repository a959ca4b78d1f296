"""What the writers share."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from ...core.sprites.sheet import Animation, Tag


class Description(NamedTuple):
    files: dict[str, str]  # Text, by path from the sheet's folder.
    notes: Sequence[str] = ()  # What the format could not hold as it was.


def json_text(data: Any) -> str:
    return json.dumps(data, indent=1, ensure_ascii=False) + "\n"


def quoted(name: str) -> str:
    """For a message, which stays on one line whatever the name holds."""
    return json.dumps(name, ensure_ascii=False)


def number(value: float) -> float:
    """Whole numbers lose their point, for readers that expect integers."""
    value = round(value, 6)
    return int(value) if value == int(value) else value


def tag_data(tag: Tag) -> dict[str, Any]:
    return {key: value for key, value in tag._asdict().items() if value is not None}


def tags_entry(animation: Animation) -> dict[str, Any]:
    return {"tags": {name: tag_data(tag) for name, tag in animation.tags.items()}} if animation.tags else {}


def animation_data(animation: Animation) -> dict[str, Any]:
    return {"frames": animation.frames, "fps": number(animation.fps), "loop": animation.loop} | tags_entry(animation)
