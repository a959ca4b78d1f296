"""Write PNG, and read its header. Encoding is most of a merge's time, so strips are deflated on several threads."""

import os
import struct
import zlib
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..core.ndarrays import Pixels
from ..core.threads import stream_in_parallel

# Fixed, so that the bytes do not depend on the number of threads.
_STRIP_BYTES = 1 << 20
# A sample costs a sixty-fourth of its strip. The buffer is just under the 64 KB at which zlib slides its window.
_SAMPLE_BYTES, _ZLIB_BUFFER = 1 << 14, 65_000
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_FILTER_UP = 2
_ADLER_BASE = 65521
_EMPTY_LAST_BLOCK, _ENDING_BYTES = b"\x03\x00", 30


class PngHeader(NamedTuple):
    width: int
    height: int
    bits: int
    has_alpha: bool
    states_linear: bool  # Only a gamma of 1 counts. Editors tag everything as sRGB, normal maps too.


def read_png_header(path: Path | str) -> PngHeader | None:
    """None for any other file. This takes a fifth of the time that an image library needs to open one."""
    chunks = {}
    with open(path, "rb") as file:  # noqa: PTH123  A Path takes as long to make as the header takes to read.
        is_png = file.read(8) == _SIGNATURE
        while is_png and len(head := file.read(8)) == 8 and head[4:] != b"IDAT":
            length = int.from_bytes(head[:4])
            chunks[head[4:]] = start = file.read(min(length, 10))
            file.seek(length - len(start) + 4, os.SEEK_CUR)
    if len(chunks.get(b"IHDR", b"")) < 10:
        return None
    width, height, bits, color_type = struct.unpack(">2I2B", chunks[b"IHDR"])
    has_alpha = color_type in (4, 6) or b"tRNS" in chunks
    return PngHeader(width, height, bits, has_alpha, int.from_bytes(chunks.get(b"gAMA", b"")) == 100_000)


def is_as_written(file: BinaryIO) -> bool:
    """For version 1 records, which have no digests. No image editor ends its data with a chunk of six bytes."""
    file.seek(max(file.seek(0, os.SEEK_END) - _ENDING_BYTES, 0))
    return file.read().startswith(struct.pack(">I", 6) + b"IDAT" + _EMPTY_LAST_BLOCK)


def write_png(path: Path, pixels: Pixels) -> None:
    """`pixels` are uint8 or uint16, bottom row first, with 1 to 4 channels."""
    with path.open("wb") as file:
        PngWriter(file, len(pixels)).add(pixels)


class PngWriter:
    """Takes an image in bands, from the top one down, so that it never has to be in memory whole."""

    def __init__(self, file: BinaryIO, height: int) -> None:
        self._file, self._rows_left, self._checksum = file, height, 1
        self._row_above: Pixels | None = None

    def add(self, band: Pixels) -> None:
        height, width, channels = band.shape
        stored = np.ascontiguousarray(band.astype(">u2")) if band.itemsize == 2 else band
        rows = stored.reshape(height, -1).view(np.uint8)[::-1]
        if self._row_above is None:
            header = struct.pack(">2I5B", width, self._rows_left, band.itemsize * 8, _COLOR_TYPES[channels], 0, 0, 0)
            self._file.write(_SIGNATURE + _chunk(b"IHDR", header))
        else:
            rows = np.vstack([self._row_above, rows])
        step = max(1, _STRIP_BYTES // rows.shape[1])
        firsts = range(len(rows) - height, len(rows), step)
        stream_in_parallel(lambda first: _strip(rows, first, min(first + step, len(rows))), firsts, self._write)
        self._row_above, self._rows_left = rows[-1].copy(), self._rows_left - height
        if not self._rows_left:
            self._file.write(_chunk(b"IDAT", _EMPTY_LAST_BLOCK + struct.pack(">I", self._checksum)))
            self._file.write(_chunk(b"IEND", b""))

    def _write(self, strip: "_Strip") -> None:
        self._file.write(strip.chunk)
        self._checksum = _joined_adler(self._checksum, strip.checksum, strip.length)


class _Strip(NamedTuple):
    chunk: bytes
    checksum: int  # Of its bytes before deflating.
    length: int


def _chunk(kind: bytes, data: bytes) -> bytes:
    return b"".join((struct.pack(">I", len(data)), kind, data, struct.pack(">I", zlib.crc32(data, zlib.crc32(kind)))))


def _filtered(rows: Pixels, first: int, end: int) -> Pixels:
    lines = np.empty((end - first, rows.shape[1] + 1), np.uint8)
    lines[:, 0] = _FILTER_UP
    lines[0, 1:] = rows[first] - rows[first - 1] if first else rows[0]
    np.subtract(rows[first + 1 : end], rows[first : end - 1], out=lines[1:, 1:])
    return lines


def _deflated(lines: Pixels, strategy: int, level: int) -> bytes:
    deflater = zlib.compressobj(level, zlib.DEFLATED, -15, 9, strategy)
    return deflater.compress(lines.data) + deflater.flush(zlib.Z_SYNC_FLUSH)


def _by_runs(lines: Pixels) -> bytes:
    """Runs need no history. Starting afresh before zlib's buffer is full spares it moving its unused hash tables."""
    flat = lines.reshape(-1)
    pieces = (flat[start : start + _ZLIB_BUFFER] for start in range(0, flat.size, _ZLIB_BUFFER))
    return b"".join([_deflated(piece, zlib.Z_RLE, 1) for piece in pieces])


def _strip(rows: Pixels, first: int, end: int) -> _Strip:
    lines = _filtered(rows, first, end)
    data = _by_runs(lines) if _suits_runs(lines) else _deflated(lines, zlib.Z_DEFAULT_STRATEGY, 4)
    return _Strip(_chunk(b"IDAT", data if first else b"\x78\x01" + data), zlib.adler32(lines.data), lines.size)


def _suits_runs(lines: Pixels) -> bool:
    """Run lengths alone are quick, and suit photographs and empty space. Art that repeats needs real matching."""
    sample = lines[len(lines) // 2 :][: max(1, _SAMPLE_BYTES // lines.shape[1])]
    by_runs = len(_by_runs(sample))
    if by_runs < sample.size / 12:  # Flat art, where matching is quick and gains most.
        return np.count_nonzero(lines) == len(lines)  # Nothing but the filter's number.
    # Matching is several times slower, so it has to save 15%.
    return len(_deflated(sample, zlib.Z_DEFAULT_STRATEGY, 1)) > 0.85 * by_runs


def _joined_adler(head: int, tail: int, tail_length: int) -> int:
    low = (head & 0xFFFF) + (tail & 0xFFFF) - 1
    high = (head >> 16) + (tail >> 16) + tail_length * ((head & 0xFFFF) - 1)
    return high % _ADLER_BASE << 16 | low % _ADLER_BASE
