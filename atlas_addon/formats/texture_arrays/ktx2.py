"""Write an uncompressed RGBA8 array with mips as KTX 2."""

import struct
from itertools import accumulate
from typing import BinaryIO

from ...core.layout.packers import Size
from ...core.texture_arrays.catalog import mip_sizes

_IDENTIFIER = b"\xabKTX 20\xbb\r\n\x1a\n"
_VK_UNORM, _VK_SRGB = 37, 43
_HEADER_BYTES, _LEVEL_ENTRY_BYTES = 80, 24
_ALPHA, _LINEAR_QUALIFIER = 15, 0x10
_KEY_VALUES = (b"KTXorientation\0rd\0", b"KTXwriter\0Atlas\0")


class Ktx2Writer:
    """The file goes level by level, smallest first. Layers can still come one at a time, as each has a known place."""

    def __init__(self, file: BinaryIO, size: Size, layer_count: int, is_srgb: bool) -> None:
        self._file = file
        lengths = [4 * width * height * layer_count for width, height in mip_sizes(size)]
        descriptor = _descriptor(is_srgb)
        pairs = b"".join(struct.pack("<I", len(pair)) + pair + bytes(-len(pair) % 4) for pair in _KEY_VALUES)
        descriptor_at = _HEADER_BYTES + _LEVEL_ENTRY_BYTES * len(lengths)
        pairs_at = descriptor_at + len(descriptor)
        self._offsets = list(accumulate(lengths[:0:-1], initial=pairs_at + len(pairs)))[::-1]
        file.write(_IDENTIFIER)
        file.write(struct.pack("<9I", _VK_SRGB if is_srgb else _VK_UNORM, 1, *size, 0, layer_count, 1, len(lengths), 0))
        file.write(struct.pack("<4I2Q", descriptor_at, len(descriptor), pairs_at, len(pairs), 0, 0))
        file.writelines(struct.pack("<3Q", offset, length, length) for offset, length in zip(self._offsets, lengths))
        file.write(descriptor + pairs)

    def add(self, layer: int, level: int, texels: memoryview) -> None:
        """`texels` has the top row first."""
        self._file.seek(self._offsets[level] + layer * len(texels))
        self._file.write(texels)


def _descriptor(is_srgb: bool) -> bytes:
    channels = (0, 1, 2, _ALPHA | _LINEAR_QUALIFIER * is_srgb)
    samples = b"".join(struct.pack("<HBB4x2I", 8 * n, 7, channel, 0, 255) for n, channel in enumerate(channels))
    block = struct.pack("<I2H4B4xB7x", 0, 2, 24 + len(samples), 1, 1, 2 if is_srgb else 1, 0, 4) + samples
    return struct.pack("<I", 4 + len(block)) + block
