"""Paint one image of an atlas page."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..errors import UnreadableImageError
from ..images.pictures import Picture
from ..layout.placement import Placement
from ..ndarrays import Pixels
from ..shading.grids import TexelGrid
from ..shading.terms import Terms, is_constant, samplers_of
from ..threads import WORTH_A_THREAD_TEXELS, in_batches, in_parallel, in_parallel_where_large, worker_count
from .averaging import paint_averages
from .footprint import Footprint
from .gutters import fill_around
from .light import Encoding
from .resample import resample
from .sampling import Window
from .spans import Span
from .texels import Loaded, is_srgb_channel, paint_window, stored_constant

_BATCH_TEXELS_PER_WORKER = 1 << 23  # Bounds the decoded images that are held at once, and the wait for Esc.


class Blit(NamedTuple):
    """What to paint into one region of an image: a term for each channel."""

    terms: Terms
    grid: TexelGrid | None
    placement: Placement
    footprint: Footprint | None = None  # If it is stored smaller for having little detail there.


class UnreadablePicturesError(Exception):
    def __init__(self, problems: dict[Picture, UnreadableImageError]) -> None:
        self.problems = problems


_Task = tuple[tuple[Picture, ...], list[Blit]]  # Sources, and all the blits that need just those.


def paint_blits(blits: Sequence[Blit], encoding: Encoding, reduction: int, canvas: Pixels) -> Iterator[float]:
    """Yields the share done. Each source is decoded once and dropped as soon as its regions are painted."""
    tasks: dict[tuple[Picture, ...], list[Blit]] = {}
    for blit in blits:
        tasks.setdefault(tuple({s.picture: None for s in samplers_of(blit.terms)}), []).append(blit)
    problems: dict[Picture, UnreadableImageError] = {}
    preloaded: dict[Picture, Pixels] = {}

    def load(pictures: Iterable[Picture]) -> dict[Picture, Pixels]:
        loaded = {}
        for picture in (picture for picture in pictures if picture not in problems):
            try:
                loaded[picture] = preloaded[picture] if picture in preloaded else picture.load()
            except UnreadableImageError as problem:
                problems[picture] = problem
        return loaded

    def work(task: _Task) -> None:
        loaded = load(task[0])
        for blit in () if problems else task[1]:
            _paint(blit, loaded, encoding, reduction, canvas)

    done, workers, ordered = 0, worker_count(), sorted(tasks.items(), key=_texels, reverse=True)
    for batch in in_batches(ordered, _cost, _BATCH_TEXELS_PER_WORKER * workers, workers):
        preloaded = load({p: None for pictures, _ in batch for p in pictures if not p.is_thread_safe})
        # Small regions are painted in one thread, but decoding is mostly outside Python even then.
        small = [picture for task in batch if _texels(task) <= WORTH_A_THREAD_TEXELS for picture in task[0]]
        for loaded in in_parallel(load, [small[first::workers] for first in range(workers)] if len(small) > 16 else []):
            preloaded |= loaded
        in_parallel_where_large(work, batch, _texels)
        done += len(batch)
        yield done / len(tasks)
    if problems:
        raise UnreadablePicturesError(problems)
    fill_around(canvas, [_reduced(part, reduction) for blit in blits for part in blit.placement.parts])


def _texels(task: _Task) -> int:
    return sum([picture.width * picture.height for picture in task[0]])


def _cost(task: _Task) -> int:
    return max(_texels(task), WORTH_A_THREAD_TEXELS)


def _reduced(window: Window, reduction: int) -> Window:
    return window if reduction == 1 else Window(*(value // reduction for value in window))


def _paint(blit: Blit, loaded: Loaded, encoding: Encoding, reduction: int, canvas: Pixels) -> None:
    x, y, width, height = _reduced(blit.placement.outer, reduction)
    out = canvas[y : y + height, x : x + width]
    if blit.placement.outline is None:
        _paint_rectangle(blit, loaded, encoding, reduction, out)
        return
    _paint_rectangle(blit, loaded, encoding, reduction, whole := np.empty_like(out))
    for left, bottom, across, up in (_reduced(part, reduction) for part in blit.placement.parts):
        part = np.s_[bottom - y : bottom - y + up, left - x : left - x + across]
        out[part] = whole[part]


def _paint_rectangle(blit: Blit, loaded: Loaded, encoding: Encoding, reduction: int, out: Pixels) -> None:
    terms, grid, (window, inner, outer, *_), footprint = blit
    height, width = out.shape[:2]
    if grid is None or is_constant(terms):
        out[0] = [stored_constant(t, is_srgb_channel(encoding, i), encoding.bits) for i, t in enumerate(terms)]
        out[1:] = out[0]
        return
    grid_size = grid.width // reduction, grid.height // reduction
    step_x, step_y = window.width / inner.width, window.height / inner.height
    left, bottom = (
        (window.x - (inner.x - outer.x) * step_x) / reduction,
        (window.y - (inner.y - outer.y) * step_y) / reduction,
    )
    if footprint:
        spans = Span(left * reduction, step_x * reduction, width), Span(bottom * reduction, step_y * reduction, height)
        paint_averages(terms, grid.size, footprint, spans, loaded, encoding, out)
        return
    if step_x == step_y == 1 and left % 1 == 0 == bottom % 1:
        paint_window(terms, grid_size, Window(round(left), round(bottom), width, height), loaded, encoding, out)
        return
    source = Window(
        math.floor(left) - 2, math.floor(bottom) - 2, math.ceil(width * step_x) + 5, math.ceil(height * step_y) + 5
    )
    full = np.empty((source.height, source.width, len(terms)), out.dtype)
    paint_window(terms, grid_size, source, loaded, encoding, full)
    across, up = Span(left - source.x, step_x, width), Span(bottom - source.y, step_y, height)
    resample(full, across, up, encoding, grid.is_crisp, out)
