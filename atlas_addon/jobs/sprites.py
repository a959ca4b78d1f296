"""Pack a sprite sheet: find, read, lay out, paint, write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.errors import AtlasError
from ..core.ndarrays import Pixels
from ..core.sprites import limits
from ..core.sprites.cutouts import Cutout, Sprite, cut_out, is_trimmable, scaled_size
from ..core.sprites.packing import lay_out, page_rules, paint_page
from ..core.sprites.sequences import natural_key
from ..core.sprites.settings import SpriteSettings
from ..core.sprites.sheet import Marks, Sheet
from ..core.threads import in_batches, in_parallel_where_large, worker_count
from ..formats.png import write_png
from ..formats.sprites.metadata import Metadata
from ..formats.sprites.output import publish_sheet, sheet_pending, sheet_receipt
from ..formats.sprites.sources import IMAGE_SUFFIXES, Sources, find_sources
from ..formats.sprites.writers import stage_descriptions
from ..scene.images.sprite_images import add_images, open_sprite
from .progress import Progress, Steps, within

_TEXELS_PER_STEP = 1 << 20  # For each worker. Short enough for the window to answer in between.
_NOTES_SHOWN = 12


@dataclass(frozen=True)
class SpriteInputs:
    paths: Sequence[Path] = ()  # Files and folders.
    images: Sequence[str] = ()  # Names of images in the open .blend file.
    image_pattern: str = ""  # Takes every image there whose name matches.


@dataclass(frozen=True)
class SheetReport:
    sheet: Sheet
    stored: int  # Sprites that differ.
    files: list[Path]
    notes: list[str]

    def headline(self) -> str:
        sheet, repeats = self.sheet, len(self.sheet.frames) - self.stored
        sizes = list(dict.fromkeys(f"{page.width}x{page.height}" for page in sheet.pages))
        return (
            f"Packed {len(sheet.frames):,} sprite(s){f', {repeats:,} of them repeats,' * bool(repeats)} "
            f"and {len(sheet.animations):,} animation(s) "
            f"on {len(sheet.pages)} page(s) of {', '.join(sizes[:3])}{' and others' * (len(sizes) > 3)}"
        )

    def warnings(self) -> list[str]:
        more = len(self.notes) - _NOTES_SHOWN
        return self.notes[:_NOTES_SHOWN] + [f"And {more:,} more such notes"] * (more > 0)


def pack_sprites(
    inputs: SpriteInputs, prefix: Path, settings: SpriteSettings, overwrite: bool = False
) -> Steps[SheetReport]:
    yield Progress(0, "Finding sprites")
    sources = _sources(inputs, prefix, settings)
    metadata = Metadata(sorted(sources.sprites, key=natural_key), settings.fps)
    # Deeper files come later and so win.
    for path, folder in sorted(sources.metadata.items(), key=lambda item: item[1].count("/")):
        metadata.read(path, folder, was_named=bool(settings.metadata))
    with sheet_pending(prefix, sources.files(), overwrite) as pending:
        sprites = yield from _opened(sources, metadata.marks, settings)
        notes = [f'"{s.picture.name}" was reduced to 8 bits a channel' for s in sprites if s.picture.is_float]
        cutouts, texels = yield from _cut_out(sprites, settings)
        del sprites  # Some hold their whole image.
        yield Progress(0.5, "Packing")
        sheet, slots = lay_out(prefix.name, cutouts, metadata.animations, settings)
        for number, page in enumerate(sheet.pages):
            canvas, share = np.empty((page.height, page.width, 4), np.uint8), 0.4 / len(sheet.pages)
            start = 0.5 + share * number
            yield from within(paint_page(slots[number], texels, canvas), start, start + share, "Painting")
            write_png(pending.stage(page.image), canvas)
        yield Progress(0.9, "Writing")
        notes += stage_descriptions(sheet, settings.format, pending)
        return SheetReport(sheet, len(texels), publish_sheet(sheet, pending), notes)


def _sources(inputs: SpriteInputs, prefix: Path, settings: SpriteSettings) -> Sources:
    own_output = sheet_receipt(prefix).listed()
    sources = find_sources(inputs.paths, own_output)
    add_images(sources, inputs.images, inputs.image_pattern, own_output)
    if not sources.sprites:
        where = ", ".join(f'"{path}"' for path in inputs.paths[:3]) or "this file's images"
        raise AtlasError(f"There are no sprites in {where}. Atlas reads {', '.join(IMAGE_SUFFIXES)}")
    limits.check_packer(len(sources.sprites), settings.packer)
    if settings.metadata:
        sources.metadata = {Path(settings.metadata): ""}
    return sources


def _opened(sources: Sources, marks: Mapping[str, Marks], settings: SpriteSettings) -> Steps[list[Sprite]]:
    """All that sizes alone can tell is refused here, where most files have had only their header read."""
    sprites, rules, total = list[Sprite](), page_rules(settings), 0
    for name, own in marks.items():
        picture, is_light = open_sprite(sources.sprites[name])
        size = scaled_size(picture, settings.scale)
        total += max(picture.width * picture.height, size[0] * size[1])
        limits.check_texels(picture.name, size, total)
        if not is_trimmable(own, settings):
            limits.check_fits(picture.name, size, rules)
        if (rim := own.borders) and (rim.left + rim.right > picture.width or rim.top + rim.bottom > picture.height):
            raise AtlasError(
                f'The borders of "{picture.name}" overlap, as it is only {picture.width}x{picture.height}. Narrow them'
            )
        sprites.append(Sprite(name, picture, own, is_light))
        yield Progress(0.2 * len(sprites) / len(marks), "Reading")
    return sprites


def _cut_out(sprites: Sequence[Sprite], settings: SpriteSettings) -> Steps[tuple[list[Cutout], dict[bytes, Pixels]]]:
    """Also the texels of each distinct content. Whole images are dropped batch by batch."""
    cutouts, texels, workers = list[Cutout](), dict[bytes, Pixels](), worker_count()
    for batch in in_batches(sprites, _texels, _TEXELS_PER_STEP * workers, workers):
        for cutout, pixels in in_parallel_where_large(lambda sprite: cut_out(sprite, settings), batch, _texels):
            cutouts.append(cutout)
            texels.setdefault(cutout.content, pixels)
        yield Progress(0.2 + 0.3 * len(cutouts) / len(sprites), "Reading")
    return cutouts, texels


def _texels(sprite: Sprite) -> int:
    return sprite.picture.width * sprite.picture.height
