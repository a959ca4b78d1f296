"""Write PNG, and read its header. Encoding is most of a merge's time, so strips are deflated on several threads."""

import os
import struct
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from ..core.ndarrays import Pixels
from ..core.threads import stream_in_parallel

# Fixed, so that the bytes do not depend on the number of threads.
_STRIP_BYTES = 1 << 20
# A sample costs a sixty-fourth of its strip. The buffer is just under the 64 KB at which zlib slides its window.
_SAMPLE_BYTES, _ZLIB_BUFFER = 1 << 14, 65_000
_TIGHT_SAMPLE_BYTES = 1 << 16  # Twice zlib's window, so that matching shows what it can do.
_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_FILTER_NONE, _FILTER_UP, _FILTER_PAETH = 0, 2, 4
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


def write_png(path: Path, pixels: Pixels, is_download: bool = False) -> None:
    """`pixels` are uint8 or uint16, bottom row first, with 1 to 4 channels.

    A download is about a fifth smaller, and takes two to four times as long.
    """
    with path.open("wb") as file:
        PngWriter(file, len(pixels), is_download).add(pixels)


class PngWriter:
    """Takes an image in bands, from the top one down, so that it never has to be in memory whole."""

    def __init__(self, file: BinaryIO, height: int, is_download: bool = False) -> None:
        self._file, self._rows_left, self._checksum = file, height, 1
        self._is_download = is_download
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
        deflate = partial(_deflated_tightly, channels * band.itemsize) if self._is_download else _deflated_quickly

        def strip(first: int) -> _Strip:
            above = rows[first - 1] if first else np.zeros_like(rows[0])
            lines, data = deflate(rows[first : first + step], above)
            return _Strip(_chunk(b"IDAT", data if first else b"\x78\x01" + data), zlib.adler32(lines.data), lines.size)

        stream_in_parallel(strip, firsts, self._write)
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


def _up_filtered(rows: Pixels, above: Pixels) -> Pixels:
    lines = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    lines[:, 0] = _FILTER_UP
    lines[0, 1:] = rows[0] - above
    np.subtract(rows[1:], rows[:-1], out=lines[1:, 1:])
    return lines


def _paeth_filtered(rows: Pixels, above: Pixels, pixel_bytes: int) -> Pixels:
    """Each byte less whichever of three neighbors is nearest to left + up - corner."""
    padded = np.pad(np.vstack([above, rows]), ((0, 0), (pixel_bytes, 0)))
    left, up, corner = padded[1:, :-pixel_bytes], padded[:-1, pixel_bytes:], padded[:-1, :-pixel_bytes]
    across, down = np.subtract(up, corner, dtype=np.int16), np.subtract(left, corner, dtype=np.int16)
    to_corner, to_left, to_up = np.abs(across + down), np.abs(across), np.abs(down)
    # Products are several times as quick as np.where, whose branches cannot be predicted here.
    guess = corner + (up - corner) * (to_up <= to_corner)
    guess += (left - guess) * (to_left <= np.minimum(to_up, to_corner))
    return _lines(_FILTER_PAETH, rows - guess)


def _lines(kind: int, rows: Pixels) -> Pixels:
    return np.pad(rows, ((0, 0), (1, 0)), constant_values=kind)


def _deflated(lines: Pixels, strategy: int, level: int) -> bytes:
    deflater = zlib.compressobj(level, zlib.DEFLATED, -15, 9, strategy)
    return deflater.compress(lines.data) + deflater.flush(zlib.Z_SYNC_FLUSH)


def _by_runs(lines: Pixels) -> bytes:
    """Runs need no history. Starting afresh before zlib's buffer is full spares it moving its unused hash tables."""
    flat = lines.reshape(-1)
    pieces = (flat[start : start + _ZLIB_BUFFER] for start in range(0, flat.size, _ZLIB_BUFFER))
    return b"".join([_deflated(piece, zlib.Z_RLE, 1) for piece in pieces])


def _deflated_quickly(rows: Pixels, above: Pixels) -> tuple[Pixels, bytes]:
    lines = _up_filtered(rows, above)
    return lines, _by_runs(lines) if _suits_runs(lines) else _deflated(lines, zlib.Z_DEFAULT_STRATEGY, 4)


def _deflated_tightly(pixel_bytes: int, rows: Pixels, above: Pixels) -> tuple[Pixels, bytes]:
    """Photographs do best by runs, drawn art by matching, and art with few colors with no filter at all."""
    paeth, plain = _paeth_filtered(rows, above, pixel_bytes), _lines(_FILTER_NONE, rows)
    by_matches = partial(_deflated, strategy=zlib.Z_DEFAULT_STRATEGY, level=6)
    middle = slice(len(rows) // 2, len(rows) // 2 + max(1, _TIGHT_SAMPLE_BYTES // rows.shape[1]))
    ways: list[tuple[Pixels, Callable[[Pixels], bytes]]] = [(paeth, _by_runs), (paeth, by_matches), (plain, by_matches)]
    lines, deflate = min(ways, key=lambda way: len(way[1](way[0][middle])))
    return lines, deflate(lines)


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
