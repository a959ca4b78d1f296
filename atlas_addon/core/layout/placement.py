"""Where a region lies on its page."""

from typing import NamedTuple

from ..geometry.outlines import Outline, windows_of
from ..paint.sampling import Window
from .packers import Shape


class Placement(NamedTuple):
    """`window` of a source's grid goes to `inner`, and its surroundings fill the rest of `outer`.

    Painting, remapping, the report and the stored layout all read this one value.
    """

    window: Window
    inner: Window
    outer: Window
    outline: Outline | None = None  # The part of `outer` that is its own, if not all. Others may lie in the rest.
    used: Outline | None = None  # The part of `window` that its faces touch, if not all.

    @property
    def parts(self) -> list[Window]:
        """What it takes of the page."""
        return windows_of(self.outer, self.outline)

    @property
    def area(self) -> int:
        return Shape(*self.outer[2:], self.outline).area

    @property
    def padding(self) -> int:
        return self.inner.x - self.outer.x

    def to_uvs(self, page_width: int, page_height: int) -> tuple[float, float, float, float]:
        """The scales and then the offsets that take the grid's texels to the page's UVs."""
        window, inner = self.window, self.inner
        across, up = inner.width / window.width, inner.height / window.height
        left, bottom = inner.x - window.x * across, inner.y - window.y * up
        return across / page_width, up / page_height, left / page_width, bottom / page_height
