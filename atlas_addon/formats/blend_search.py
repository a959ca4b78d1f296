"""Find which image files another .blend names, by searching its bytes.

Blender could link its images and tell, but that can crash, and would take the user's open work with it.
"""

import importlib
import os
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

from ..core.names import folded

_ZSTANDARD_MAGIC = b"\x28\xb5\x2f\xfd"
_MAX_PATH_BYTES = 1024  # Blender's limit.
_CHUNK_BYTES = 1 << 20  # A .blend can be larger than the free memory.
_PATH_START = re.compile(r"(?=/|[A-Za-z]:/)")


def may_show(blend: Path, file: Path) -> bool:
    """One that cannot be read may show anything."""
    try:
        status = blend.stat()
        texts = _texts_ending_in(file.suffix, blend, (status.st_mtime_ns, status.st_size))
    except Exception:  # Zstandard has an error class of its own, and some builds of Blender lack it.
        return True
    # Whatever lies before a path in the file may look like text too, so each place where one could start is tried.
    own = (text for text in texts if folded(text).endswith(folded(f"/{file.name}")))
    stored = {text[found.start() :] for text in own for found in _PATH_START.finditer(text)}
    paths = (os.path.normpath(blend.parent / path.removeprefix("//")) for path in stored)
    return any(folded(os.path.realpath(path)) == folded(str(file)) for path in paths)


@lru_cache(maxsize=256)
def _texts_ending_in(suffix: str, blend: Path, stamp: tuple[int, int]) -> frozenset[str]:
    texts, tail, ending = set(), b"", suffix.encode() + b"\0"
    for chunk in _chunks(blend):
        data, end = tail + chunk, 0
        while (end := data.find(ending, end + 1)) >= 0:
            text = data[max(end - _MAX_PATH_BYTES, 0) : end].rpartition(b"\0")[2]
            texts.add(text.decode(errors="replace").replace("\\", "/") + suffix)
        tail = data[-_MAX_PATH_BYTES:]
    return frozenset(texts)


def _chunks(blend: Path) -> Iterator[bytes]:
    with blend.open("rb") as file:
        is_compressed = file.read(4) == _ZSTANDARD_MAGIC
        file.seek(0)
        with importlib.import_module("zstandard").open(file) if is_compressed else file as plain:
            while chunk := plain.read(_CHUNK_BYTES):
                yield chunk
