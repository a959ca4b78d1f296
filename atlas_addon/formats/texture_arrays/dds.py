"""Write an uncompressed RGBA8 array with mips as DDS, with the DX10 header."""

import struct
from itertools import accumulate
from typing import BinaryIO

from ...core.layout.packers import Size
from ...core.texture_arrays.catalog import mip_sizes

_DXGI_UNORM, _DXGI_SRGB = 28, 29
_FLAGS = 0x2100F  # Caps, height, width, pitch, pixel format and mip count are set.
_CAPS = 0x401008  # Complex, texture, mipmap.
_HAS_FOURCC, _TEXTURE_2D, _STRAIGHT_ALPHA = 4, 3, 1


class DdsWriter:
    """The file goes layer by layer, each with its whole mip chain."""

    def __init__(self, file: BinaryIO, size: Size, layer_count: int, is_srgb: bool) -> None:
        (width, height), levels = size, mip_sizes(size)
        file.write(struct.pack("<4s7I44x", b"DDS ", 124, _FLAGS, height, width, 4 * width, 0, len(levels)))
        file.write(struct.pack("<2I4s20xI16x", 32, _HAS_FOURCC, b"DX10", _CAPS))
        dxgi_format = _DXGI_SRGB if is_srgb else _DXGI_UNORM
        file.write(struct.pack("<5I", dxgi_format, _TEXTURE_2D, 0, layer_count, _STRAIGHT_ALPHA))
        self._file, self._start = file, file.tell()
        *self._offsets, self._layer_bytes = accumulate((4 * across * up for across, up in levels), initial=0)

    def add(self, layer: int, level: int, texels: memoryview) -> None:
        """`texels` has the top row first."""
        self._file.seek(self._start + layer * self._layer_bytes + self._offsets[level])
        self._file.write(texels)
