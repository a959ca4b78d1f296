"""A finished sheet, as every format's writer sees it. Positions are in pixels from the top left."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple


class Rect(NamedTuple):
    x: int
    y: int
    w: int
    h: int


class Borders(NamedTuple):
    """The widths of a nine-slice's rim."""

    left: int
    top: int
    right: int
    bottom: int


@dataclass(frozen=True)
class Marks:
    """What the artist says about a sprite, measured on the untrimmed image."""

    origin: tuple[float, float] | None = None
    boxes: Mapping[str, Rect] = field(default_factory=dict)
    borders: Borders | None = None

    def scaled(self, across: float, down: float) -> "Marks":
        def box(rect: Rect) -> Rect:  # By its edges, so that boxes which touch still do.
            x, y = round(rect.x * across), round(rect.y * down)
            return Rect(x, y, round((rect.x + rect.w) * across) - x, round((rect.y + rect.h) * down) - y)

        return Marks(
            self.origin and (self.origin[0] * across, self.origin[1] * down),
            {name: box(rect) for name, rect in self.boxes.items()},
            # Rounded down, so that opposite borders never overlap. The 1e-6 makes up for float error.
            self.borders and Borders(*(int(side * by + 1e-6) for side, by in zip(self.borders, (across, down) * 2))),
        )


class Tag(NamedTuple):
    start: int
    end: int  # Included.
    loop: bool | None = None


@dataclass(frozen=True)
class Animation:
    frames: tuple[str, ...]
    fps: float
    loop: bool = True
    tags: Mapping[str, Tag] = field(default_factory=dict)


@dataclass(frozen=True)
class Frame:
    name: str
    rect: Rect  # On its page.
    offset: tuple[int, int]  # What trimming took from the left and the top.
    source_size: tuple[int, int]
    marks: Marks = field(default_factory=Marks)

    @property
    def is_trimmed(self) -> bool:
        return self.source_size != (self.rect.w, self.rect.h)

    @property
    def bottom_trim(self) -> int:
        return self.source_size[1] - self.offset[1] - self.rect.h


@dataclass(frozen=True)
class SheetPage:
    image: str  # The name of its file.
    width: int
    height: int
    frames: list[Frame]

    def file(self, ending: str) -> str:
        """The name of a file that describes this page alone."""
        return self.image.removesuffix(".png") + ending


@dataclass(frozen=True)
class Sheet:
    name: str
    pages: list[SheetPage]
    animations: Mapping[str, Animation]
    is_pixel_art: bool
    pixels_per_unit: float

    @cached_property
    def frames(self) -> dict[str, Frame]:
        return {frame.name: frame for page in self.pages for frame in page.frames}

    @cached_property
    def page_of(self) -> dict[str, SheetPage]:
        return {frame.name: page for page in self.pages for frame in page.frames}

    def animations_from(self, page: SheetPage) -> dict[str, Animation]:
        """Those that start on this page."""
        return {name: found for name, found in self.animations.items() if self.page_of[found.frames[0]] is page}
