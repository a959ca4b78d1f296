"""libGDX's TextureAtlas file. Keys keep the order that readers before 1.9.13 depend on."""

import re
from collections.abc import Iterable, Iterator

from ...core.names import first_free
from ...core.sprites.sheet import Frame, Sheet
from .common import Description, quoted

# The format has no escapes: a colon makes a line a property, and the ends of a line are trimmed.
_UNWRITABLE = re.compile(r"[:\x00-\x1f]|^ | \Z")


def describe(sheet: Sheet) -> Description:
    stills = _region_names(sheet.frames, set())
    # findRegions would take a sprite for one more frame of the animation that has its name. Where the animation
    # starts with that sprite, one region serves both.
    led = {name for name, animation in sheet.animations.items() if animation.frames[0] == name}
    played = _region_names(sheet.animations, {written for name, written in stills.items() if name not in led})
    regions: dict[str, list[tuple[str, int]]] = {name: [] if name in led else [(stills[name], -1)] for name in stills}
    for name, animation in sheet.animations.items():
        for index, frame_name in enumerate(animation.frames):
            regions[frame_name].append((played[name], index))

    lines, sampling = [], "Nearest" if sheet.is_pixel_art else "Linear"
    for page in sheet.pages:
        lines += [page.image, f"size: {page.width}, {page.height}", "format: RGBA8888"]
        lines += [f"filter: {sampling}, {sampling}", "repeat: none"]
        for frame in page.frames:
            for name, index in regions[frame.name]:
                lines += [name, *(f"  {line}" for line in _properties(frame, index))]
        lines.append("")
    notes = [
        f"In libGDX, the {kind} {quoted(name)} is called {quoted(written)}"
        for kind, names in (("sprite", stills), ("animation", played))
        for name, written in names.items()
        if written != name
    ]
    return Description({f"{sheet.name}.atlas": "\n".join(lines)}, notes)


def _writable(name: str) -> str:
    return _UNWRITABLE.sub(lambda match: f"%{ord(match[0]):02X}", name)


def _region_names(names: Iterable[str], taken: set[str]) -> dict[str, str]:
    """Names that can stay as they are come first, so that no changed one takes their place."""
    written = {}
    for name in sorted(names, key=lambda name: _writable(name) != name or name in taken):
        written[name] = first_free(_writable(name), taken.__contains__)
        taken.add(written[name])
    return written


def _properties(frame: Frame, index: int) -> Iterator[str]:
    """The region's corner counts from the top of the page, and all else from the bottom of the untrimmed sprite."""
    (x, y, w, h), (width, height), marks = frame.rect, frame.source_size, frame.marks
    yield from ("rotate: false", f"xy: {x}, {y}", f"size: {w}, {h}")
    if borders := marks.borders:
        yield f"split: {borders.left}, {borders.right}, {borders.top}, {borders.bottom}"
    yield from (f"orig: {width}, {height}", f"offset: {frame.offset[0]}, {frame.bottom_trim}", f"index: {index}")
    if marks.origin:
        yield f"origin: {round(marks.origin[0])}, {round(height - marks.origin[1])}"
    for name, box in marks.boxes.items():
        yield f"box_{_writable(name)}: {box.x}, {height - box.y - box.h}, {box.w}, {box.h}"
