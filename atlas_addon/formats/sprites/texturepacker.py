"""TexturePacker's JSON hash, as PixiJS and Phaser read it."""

from ...core.sprites.sheet import Frame, Rect, Sheet, SheetPage
from .common import Description, animation_data, json_text, number, quoted

_ENDING = ".texturepacker.json"


def describe(sheet: Sheet) -> Description:
    files, notes = {}, []
    for page in sheet.pages:
        meta, whole = _meta(page), {}
        if animations := sheet.animations_from(page):
            meta["animations"] = {name: animation_data(animation) for name, animation in animations.items()}
        for name, animation in animations.items():
            # PixiJS looks an animation's frames up on one page, and would play `undefined` for the others.
            if all(sheet.page_of[frame] is page for frame in animation.frames):
                whole[name] = animation.frames
            else:
                notes.append(f"The animation {quoted(name)} spans pages, so PixiJS has it only in meta.animations")
        if page is sheet.pages[0] and len(sheet.pages) > 1:
            meta["related_multi_packs"] = [other.file(_ENDING) for other in sheet.pages[1:]]
        frames = {frame.name: _frame(frame) for frame in page.frames}
        files[page.file(_ENDING)] = json_text({"frames": frames, "animations": whole, "meta": meta})
    if len(sheet.pages) > 1:  # Phaser follows no links between pages, and has a shape of its own for them.
        textures = [
            _meta(page) | {"frames": [{"filename": frame.name} | _frame(frame) for frame in page.frames]}
            for page in sheet.pages
        ]
        played = {name: animation_data(animation) for name, animation in sheet.animations.items()}
        files[f"{sheet.name}.multiatlas.json"] = json_text({"textures": textures, "meta": {"animations": played}}, 4)
    return Description(files, notes)


def _meta(page: SheetPage) -> dict[str, object]:
    return {"image": page.image, "format": "RGBA8888", "size": {"w": page.width, "h": page.height}, "scale": "1"}


def _frame(frame: Frame) -> dict[str, object]:
    (width, height), marks = frame.source_size, frame.marks
    data = {
        "frame": frame.rect._asdict(),
        "rotated": False,
        "trimmed": frame.is_trimmed,
        "spriteSourceSize": Rect(*frame.offset, frame.rect.w, frame.rect.h)._asdict(),
        "sourceSize": {"w": width, "h": height},
    }
    if marks.origin:  # PixiJS ignores `pivot`.
        data["anchor"] = {"x": number(marks.origin[0] / width), "y": number(marks.origin[1] / height)}
    if marks.borders:
        left, top, right, bottom = marks.borders
        data["borders"] = marks.borders._asdict()  # For PixiJS.
        data["scale9Borders"] = Rect(left, top, width - left - right, height - top - bottom)._asdict()  # For Phaser.
    if marks.boxes:
        data["boxes"] = {name: box._asdict() for name, box in marks.boxes.items()}
    return data
