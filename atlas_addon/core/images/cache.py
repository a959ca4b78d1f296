"""Keep sources from being stored or decoded twice."""

import hashlib
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager, nullcontext
from threading import Lock

from ..ndarrays import Pixels
from .pictures import Picture

CACHE_BYTES = 128 << 20  # Two 4096 px images: planning seldom reads more, and any machine can spare it.
_SMALL_TEXELS = 128 * 128  # Opening such a file takes longer than decoding it, and thousands fit.


class TexelCache:
    """Holds small pictures, and within `keeping_all` large ones too, until it is full."""

    def __init__(self) -> None:
        self._texels: dict[object, Pixels] = {}
        self._locks: dict[object, Lock] = {}
        self._bytes, self._keeps_all = 0, False

    @contextmanager
    def keeping_all(self) -> Iterator[None]:
        """For planning, so that painting does not decode the same file again."""
        self._keeps_all = True
        try:
            yield
        finally:
            self._keeps_all = False

    def get(self, load: Callable[[], Pixels]) -> Pixels:
        # While all are kept, a second thread waits for the first one's texels.
        with self._locks.setdefault(load, Lock()) if self._keeps_all else nullcontext():
            return self._get(load)

    def _get(self, load: Callable[[], Pixels]) -> Pixels:
        if (pixels := self._texels.get(load)) is None:
            pixels = load()
            is_wanted = self._keeps_all or pixels.shape[0] * pixels.shape[1] <= _SMALL_TEXELS
            if is_wanted and self._bytes + pixels.nbytes <= CACHE_BYTES:
                self._texels[load] = pixels
                self._bytes += pixels.nbytes
        return pixels

    def clear(self) -> None:
        self._texels.clear()
        self._locks.clear()


class Duplicates:
    """Finds pictures with equal content. Content is read only once a second picture of the same kind turns up."""

    def __init__(self) -> None:
        self._unread: dict[tuple[Hashable, ...], tuple[Picture, Callable[[], bytes]] | None] = {}
        self._by_digest: dict[tuple[Hashable, ...], Picture] = {}

    def first_like(self, picture: Picture, kind: tuple[Hashable, ...], content: Callable[[], bytes]) -> Picture:
        kind = (*kind, picture.width, picture.height, picture.has_alpha)
        if kind not in self._unread:
            self._unread[kind] = picture, content
            return picture
        if first := self._unread[kind]:
            self._by_digest[kind, hashlib.sha1(first[1]()).digest()] = first[0]
            self._unread[kind] = None
        return self._by_digest.setdefault((kind, hashlib.sha1(content()).digest()), picture)
