"""Write PNG. Encoding is most of a merge's time, so strips are deflated on several threads."""

import struct
import zlib
from pathlib import Path

import numpy as np

from ..core.arrays import Pixels
from ..core.threads import in_parallel

# Fixed, so that the bytes do not depend on the number of threads.
_STRIP_BYTES = 1 << 20
_COLOUR_TYPES = {1: 0, 2: 4, 3: 2, 4: 6}
_FILTER_UP = 2
_ADLER_BASE = 65521


def write_png(path: Path, pixels: Pixels) -> None:
    """`pixels` are uint8 or uint16, bottom row first, with 1 to 4 channels."""
    height, width, channels = pixels.shape
    stored = np.ascontiguousarray(pixels.astype(">u2")) if pixels.itemsize == 2 else pixels
    rows = stored.reshape(height, -1).view(np.uint8)[::-1]
    step = max(1, _STRIP_BYTES // rows.shape[1])
    strips = in_parallel(lambda first: _strip(rows, first, min(first + step, height)), range(0, height, step))
    checksum = 1
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        header = struct.pack(">2I5B", width, height, pixels.itemsize * 8, _COLOUR_TYPES[channels], 0, 0, 0)
        file.write(_chunk(b"IHDR", header))
        for chunk, strip_checksum, length in strips:
            file.write(chunk)
            checksum = _joined_adler(checksum, strip_checksum, length)
        file.write(_chunk(b"IDAT", b"\x03\x00" + struct.pack(">I", checksum)))  # An empty last block.
        file.write(_chunk(b"IEND", b""))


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


def _strip(rows: Pixels, first: int, end: int) -> tuple[bytes, int, int]:
    """Run lengths alone are quick and suit photographs. Art that repeats needs real matching, so try a few rows."""
    lines = _filtered(rows, first, end)
    sample = lines[len(lines) // 2 :][: max(2, len(lines) // 48)]
    by_runs, by_matches = len(_deflated(sample, zlib.Z_RLE, 1)), len(_deflated(sample, zlib.Z_DEFAULT_STRATEGY, 1))
    is_photographic = by_matches > 0.85 * by_runs and by_runs > sample.size / 12
    data = _deflated(lines, zlib.Z_RLE, 1) if is_photographic else _deflated(lines, zlib.Z_DEFAULT_STRATEGY, 4)
    return _chunk(b"IDAT", data if first else b"\x78\x01" + data), zlib.adler32(lines.data), lines.size


def _joined_adler(head: int, tail: int, tail_length: int) -> int:
    low = (head & 0xFFFF) + (tail & 0xFFFF) - 1
    high = (head >> 16) + (tail >> 16) + tail_length * ((head & 0xFFFF) - 1)
    return high % _ADLER_BASE << 16 | low % _ADLER_BASE
