"""Lay cutouts on pages, and paint the pages."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..grouping import grouped
from ..layout.padding import BLOCK_PX
from ..layout.pages import PageRules, paginate
from ..ndarrays import Pixels, components
from ..paint.gutters import bleed, fill_around
from ..paint.sampling import Window, crop
from ..threads import in_batches, in_parallel_where_large
from .cutouts import Cutout, as_words, visible_rect
from .limits import check_area, check_fits
from .settings import SpriteSettings
from .sheet import Animation, Frame, Rect, Sheet, SheetPage

_TEXELS_PER_STEP = 1 << 20  # Short enough for the window to answer in between.
_EXTEND = ("EXTEND", "EXTEND")


class PackedCutout(NamedTuple):
    """Where some texels go on a page, from its bottom left. Their edges repeat out to `outer`."""

    content: bytes
    inner: Window
    outer: Window


def page_rules(settings: SpriteSettings) -> PageRules:
    width, height = settings.page_limit
    multiple = 1 if width % BLOCK_PX or height % BLOCK_PX else BLOCK_PX  # An odd limit is usable to its last pixel.
    shape = "POWER_OF_TWO" if settings.power_of_two else "TIGHT"
    # An animation on one page is worth a page more: PixiJS plays no other kind as it is.
    return PageRules(width, height, shape, settings.packer, multiple, splits_bundles=False)


def lay_out(
    name: str, cutouts: Sequence[Cutout], animations: Mapping[str, Animation], settings: SpriteSettings
) -> tuple[Sheet, list[list[PackedCutout]]]:
    """The sheet, and the slots of each of its pages. Cutouts with equal content share a slot."""
    rules, distinct = page_rules(settings), list({cutout.content: cutout for cutout in cutouts}.values())
    for cutout in distinct:
        check_fits(cutout.source, cutout.kept[2:], rules)
    # A sprite that spans a page has no neighbors that way, so it may do with less padding.
    (max_width, max_height), both_sides = rules.largest, 2 * settings.padding
    sizes = [(min(c.kept.w + both_sides, max_width), min(c.kept.h + both_sides, max_height)) for c in distinct]
    check_area(sizes, rules)
    index_of = {cutout.content: index for index, cutout in enumerate(distinct)}
    bundles = _bundles(len(distinct), {cutout.name: index_of[cutout.content] for cutout in cutouts}, animations)

    pages: list[SheetPage] = []
    slots: list[list[PackedCutout]] = []
    places: dict[bytes, tuple[SheetPage, Rect]] = {}
    for number, packed in enumerate(paginate(sizes, rules, bundles)):
        page = SheetPage(f"{name}_{number}.png" if number else f"{name}.png", packed.width, packed.height, [])
        pages.append(page)
        slots.append([])
        for index, (left, top) in packed.spots.items():
            (width, height), (_, _, w, h), content = sizes[index], distinct[index].kept, distinct[index].content
            rect = Rect(left + (width - w) // 2, top + (height - h) // 2, w, h)
            inner = Window(rect.x, page.height - rect.y - h, w, h)
            slots[-1].append(PackedCutout(content, inner, Window(left, page.height - top - height, width, height)))
            places[content] = page, rect
    for cutout in cutouts:
        page, rect = places[cutout.content]
        page.frames.append(Frame(cutout.name, rect, cutout.kept[:2], cutout.source_size, cutout.marks))
    return Sheet(name, pages, animations, settings.pixel_art, settings.pixels_per_unit), slots


def _bundles(count: int, index_of: Mapping[str, int], animations: Mapping[str, Animation]) -> list[list[int]]:
    """Slots that should share a page, because an animation runs through them."""
    links = [(index_of[found.frames[0]], index_of[frame]) for found in animations.values() for frame in found.frames]
    first, second = np.array(links, np.intp).reshape(-1, 2).T
    return list(grouped(zip(components(count, first, second).tolist(), range(count))).values())


def paint_page(slots: Sequence[PackedCutout], texels: Mapping[bytes, Pixels], canvas: Pixels) -> Iterator[float]:
    """Yields the share done. Every invisible texel gets a nearby color, so that filtering finds no black."""
    words, alpha, done = as_words(canvas), np.zeros(canvas.shape[:2], np.uint8), 0

    def paint(slot: PackedCutout) -> None:
        content, inner, (x, y, width, height) = slot
        rgba, area = texels[content], (slice(y, y + height), slice(x, x + width))
        alpha[area] = crop(rgba[..., 3], Window(x - inner.x, y - inner.y, width, height), _EXTEND)
        # Bleeding is the slow part. Around the visible rectangle, repeating its edges does as well.
        is_visible = rgba[..., 3] > 0
        left, bottom, across, up = visible_rect(is_visible)
        core = slice(bottom, bottom + up), slice(left, left + across)
        bleed(colors := as_words(rgba)[core].copy(), is_visible[core])
        words[area] = crop(colors, Window(x - inner.x - left, y - inner.y - bottom, width, height), _EXTEND)

    for batch in in_batches(slots, _texels, _TEXELS_PER_STEP):
        in_parallel_where_large(paint, batch, _texels)
        done += len(batch)
        yield done / len(slots)
    fill_around(words, [slot.outer for slot in slots])
    canvas[..., 3] = alpha


def _texels(slot: PackedCutout) -> int:
    return slot.outer.width * slot.outer.height
