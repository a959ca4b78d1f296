"""JSON for any engine: a file for each page."""

from ...core.sprites.sheet import Frame, Rect, Sheet, SheetPage
from .common import Description, animation_data, json_text, number


def describe(sheet: Sheet) -> Description:
    files = {}
    for page in sheet.pages:
        data: dict[str, object] = {"image": page.image, "size": [page.width, page.height]}
        data["filter"] = "nearest" if sheet.is_pixel_art else "linear"
        if len(sheet.pages) > 1:
            data["pages"] = [other.file(".json") for other in sheet.pages]
        data["frames"] = {frame.name: _frame(frame, page) for frame in page.frames}
        if animations := sheet.animations_from(page):
            data["animations"] = {name: animation_data(animation) for name, animation in animations.items()}
        files[page.file(".json")] = json_text(data)
    return Description(files)


def _frame(frame: Frame, page: SheetPage) -> dict[str, object]:
    """Marks are measured from the stored rectangle, so that a reader which knows nothing of trimming is right."""
    (x, y, w, h), (left, top), marks = frame.rect, frame.offset, frame.marks
    data: dict[str, object] = frame.rect._asdict()
    bottom_left = {"u0": x / page.width, "v0": 1 - (y + h) / page.height}
    data["uv"] = bottom_left | {"u1": (x + w) / page.width, "v1": 1 - y / page.height}
    if frame.is_trimmed:
        data |= {"offset": frame.offset, "source_size": frame.source_size}
    if marks.origin:
        data["origin"] = [number(marks.origin[0] - left), number(marks.origin[1] - top)]
    if marks.boxes:
        data["boxes"] = {name: Rect(b.x - left, b.y - top, b.w, b.h)._asdict() for name, b in marks.boxes.items()}
    if marks.borders:
        data["borders"] = marks.borders._asdict()
    return data
