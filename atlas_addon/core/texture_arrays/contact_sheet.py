"""A picture of an array: for each slice, its index and name beside its maps."""

import numpy as np

from ..ndarrays import Pixels
from ..paint.light import Encoding
from ..paint.resample import resize
from .catalog import TextureArray

THUMB_PX, LABEL_PX, GAP_PX, HEADER_PX = 64, 168, 4, 20
_ROWS, _BACKGROUND, _NAME_LINE = 16, 32, 20
# Three dots by five. Each octal digit is a row, from the top.
_GLYPHS = dict(
    zip(
        "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ _-.()?",
        "75557 26227 71747 71717 55711 74717 74757 71122 75757 75717 25755 65656 34443 65556 74647 74644 34553 55755 "  # noqa: SIM905
        "72227 11152 55655 44447 57755 65555 25552 65644 25573 65655 34216 72222 55557 55552 55775 55255 55222 71247 "
        "00000 00007 00700 00002 12221 42224 61202".split(),
    )
)


class ContactSheet:
    def __init__(self, array: TextureArray) -> None:
        maps = array.catalog.maps
        self._block_px = LABEL_PX + len(maps) * (THUMB_PX + GAP_PX)
        blocks, rows = -(-array.layer_count // _ROWS), min(array.layer_count, _ROWS)
        shape = HEADER_PX + rows * (THUMB_PX + GAP_PX), blocks * self._block_px, 3
        self._top_down = np.full(shape, _BACKGROUND, np.uint8)
        for index, held in enumerate(array.layers):
            x, y = self._corner(index)
            name = held.name or ("(reserved)" if index else "(fallback)")
            self._write(str(index), x + GAP_PX, y + GAP_PX, 4)
            for line in range(3):
                self._write(name[line * _NAME_LINE :][:_NAME_LINE], x + GAP_PX, y + 28 + 12 * line, 2)
            for column, array_map in enumerate(maps if index % _ROWS == 0 else ()):
                self._write(array_map.name.removesuffix("color")[:8], self._thumb_x(x, column), GAP_PX, 2)

    @property
    def pixels(self) -> Pixels:
        return self._top_down[::-1]

    def show(self, index: int, column: int, levels: list[Pixels], encoding: Encoding) -> None:
        level = next((level for level in reversed(levels) if min(level.shape[:2]) >= THUMB_PX), levels[0])
        thumb = resize(level, THUMB_PX, THUMB_PX, encoding, is_crisp=max(level.shape[:2]) <= THUMB_PX)[::-1]
        squares = 96 + 64 * ((np.indices((THUMB_PX, THUMB_PX, 1)) // 8).sum(axis=0) % 2)
        alpha = thumb[..., 3:] / 255
        x, y = self._corner(index)
        x = self._thumb_x(x, column)
        self._top_down[y : y + THUMB_PX, x : x + THUMB_PX] = thumb[..., :3] * alpha + squares * (1 - alpha)

    def _corner(self, index: int) -> tuple[int, int]:
        block, row = divmod(index, _ROWS)
        return block * self._block_px, HEADER_PX + row * (THUMB_PX + GAP_PX)

    def _thumb_x(self, left: int, column: int) -> int:
        return left + LABEL_PX + column * (THUMB_PX + GAP_PX)

    def _write(self, text: str, x: int, y: int, scale: int) -> None:
        if text:
            rows = np.array([[*map(int, _GLYPHS.get(letter.upper(), _GLYPHS["?"]))] for letter in text]).T
            dots = (rows[..., None] & (4, 2, 1, 0)).reshape(5, -1).repeat(scale, 0).repeat(scale, 1)
            self._top_down[y : y + len(dots), x : x + dots.shape[1]][dots > 0] = 255
