"""Declare a setting once. The sidebar, operator keywords, flags and settings files derive from it."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from difflib import get_close_matches
from typing import Any, TypeVar

from .errors import UsageError

Value = TypeVar("Value")
Choices = Mapping[str, tuple[str, str]]  # Identifier to label and tooltip.

MAX_PAGE_SIDE = 16384  # The largest texture that Direct3D 11, Metal and Unity take.
OVERWRITE_TIP = "Replace outputs that Atlas did not write, or that were changed since"
_TYPE_WORDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Option:
    default: Any  # Its type is the setting's. A frozenset takes any number of the choices.
    label: str
    tip: str
    choices: Choices | None = None
    limits: tuple[float, float] | None = None
    path: str = ""  # FILE or DIR.

    def checked(self, name: str, value: Any) -> Any:
        """The value in its declared type, or an error that names the setting."""
        kind = type(self.default)
        if kind is frozenset:
            many = value if isinstance(value, list | tuple | set | frozenset) else [value]
            return frozenset(self._choice(name, one) for one in many)
        if self.choices:
            return self._choice(name, value)
        if type(value) is int and (kind is float or name.endswith("size")):
            value = kind(value)
        if type(value) is not kind:
            raise UsageError(f"{name} must be {_TYPE_WORDS[kind]}, not {value!r}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            raise UsageError(f"{name} must be from {self.limits[0]:g} to {self.limits[1]:g}, not {value!r}")
        return value

    def _choice(self, name: str, value: object) -> str:
        choice = str(value).strip().upper().replace("-", "_")
        if choice not in (choices := self.choices or {}):
            raise UsageError(f"{name} must be one of {', '.join(choices).lower()}, not {value!r}")
        return choice


def option(default: Value, label: str, tip: str, **details: Any) -> Value:
    declared: Value = field(default=default, metadata={"option": Option(default, label, tip, **details)})
    return declared


def options_of(settings_type: type) -> dict[str, Option]:
    return {f.name: f.metadata["option"] for f in fields(settings_type) if "option" in f.metadata}


def plain_values(settings: Any) -> dict[str, Any]:
    """For JSON, and equal from run to run: a set becomes a sorted list."""
    return {name: sorted(value) if isinstance(value, frozenset) else value for name, value in asdict(settings).items()}


def checked_values(settings_type: type, values: Mapping[str, object]) -> dict[str, Any]:
    options, checked = options_of(settings_type), {}
    for key, value in values.items():
        name = key.replace("-", "_")
        if name not in options:
            close = get_close_matches(name.lower(), options, 1)
            hint = f'Did you mean "{close[0]}"?' if close else f"Use one of: {', '.join(options)}"
            raise UsageError(f'There is no setting "{key}". {hint}')
        checked[name] = options[name].checked(name, value)
    return checked


def parse_size(text: str, name: str = "max_size") -> tuple[int, int] | None:
    """Read "N" or "WxH". Empty text means that no size is set."""
    if not text.strip():
        return None
    match = re.fullmatch(r"\s*(\d{1,9})\s*(?:[xX\u00d7*]\s*(\d{1,9})\s*)?", text)
    if not match:
        raise UsageError(f'{name} must look like 2048 or 2048x1024, not "{text}"')
    size = int(match[1]), int(match[2] or match[1])
    if min(size) < 4 or max(size) > MAX_PAGE_SIDE:
        raise UsageError(f'{name} must be from 4 to {MAX_PAGE_SIDE} a side, not "{text}"')
    return size


PACKERS: Choices = {
    "AUTO": ("Automatic", "Shelves, or MaxRects where that gives fewer or smaller pages"),
    "SHELF": ("Shelf", "Rows of similar height"),
    "MAXRECTS": ("MaxRects", "Denser with mixed sizes, and slower"),
}
