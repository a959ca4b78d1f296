"""What the writers share."""

import json
from collections.abc import Sequence
from typing import NamedTuple

from ...core.sprites.sheet import Animation

_on_one_line = json.JSONEncoder(ensure_ascii=False).encode


class Description(NamedTuple):
    files: dict[str, str]  # Text, by path from the sheet's folder.
    notes: Sequence[str] = ()  # What the format could not hold as it was.


def json_text(data: object, levels: int = 2) -> str:
    """Below `levels`, a value stays on one line. That gives a line for each frame, and is several times faster."""

    def spread(value: object, level: int) -> str:
        if level == levels or not value or not isinstance(value, dict | list):
            return _on_one_line(value)
        keys = [f"{_on_one_line(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
        items, brackets = (value.values(), "{}") if isinstance(value, dict) else (value, "[]")
        lines = ",\n".join(f"{'  ' * (level + 1)}{key}{spread(item, level + 1)}" for key, item in zip(keys, items))
        return f"{brackets[0]}\n{lines}\n{'  ' * level}{brackets[1]}"

    return spread(data, 0) + "\n"


def quoted(name: str) -> str:
    """For a message, which stays on one line whatever the name holds."""
    return _on_one_line(name)


def number(value: float) -> float:
    """Whole numbers lose their point, for readers that expect integers."""
    value = round(value, 6)
    return int(value) if value == int(value) else value


def tags_entry(animation: Animation) -> dict[str, object]:
    tags = {name: {k: v for k, v in tag._asdict().items() if v is not None} for name, tag in animation.tags.items()}
    return {"tags": tags} if tags else {}


def animation_data(animation: Animation) -> dict[str, object]:
    return {"frames": animation.frames, "fps": number(animation.fps), "loop": animation.loop} | tags_entry(animation)
