"""Find animations in numbered names."""

import re
from collections.abc import Iterable

UNNAMED_ANIMATION = "default"
_NUMBERED = re.compile(r"(.*?)[ _./-]*(?:(\d+)|\((\d+)\))", re.DOTALL)


def natural_key(name: str) -> tuple[list[str | int], str]:
    """Sorts walk_2 before walk_10."""
    return [int(part) if place % 2 else part for place, part in enumerate(re.split(r"(\d+)", name))], name


def numbered_sequences(names: Iterable[str]) -> dict[str, tuple[str, ...]]:
    """Two or more names that differ only in a last number, under the part that they share."""
    found: dict[str, list[tuple[int, str]]] = {}
    for name in names:
        if match := _NUMBERED.fullmatch(name):
            found.setdefault(match[1] or UNNAMED_ANIMATION, []).append((int(match[2] or match[3]), name))
    return {stem: tuple(name for _, name in sorted(frames)) for stem, frames in found.items() if len(frames) > 1}
