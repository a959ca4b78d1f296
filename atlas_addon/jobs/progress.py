"""A job is a generator: it yields its progress, returns its result, and cleans up if it is closed early."""

import errno
import gc
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

from ..core.errors import AtlasError, CannotMergeError

Result = TypeVar("Result")


class Progress(NamedTuple):
    share: float
    label: str


Steps = Generator[Progress, None, Result]


@contextmanager
def without_garbage_collection() -> Iterator[None]:
    """A large plan is a million objects that all stay alive, so collecting while it is made only takes time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@without_garbage_collection()
def run(steps: Steps[Result], on_progress: Callable[[Progress], object] = lambda _: None) -> Result:
    try:
        while True:
            on_progress(next(steps))
    except StopIteration as end:
        result: Result = end.value
        return result
    finally:
        steps.close()


def within(shares: Iterable[float], start: float, end: float, label: str) -> Steps[None]:
    """Report a step's own 0..1 as a part of the whole job."""
    for share in shares:
        yield Progress(start + (end - start) * share, label)


def explain(error: BaseException) -> str:
    """One sentence for a user, whatever went wrong. Only the caller knows what had been written by then."""
    if isinstance(error, AtlasError | CannotMergeError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough memory. Set a smaller max_size, or work on fewer objects at a time"
    if isinstance(error, OSError):
        where = f' at "{error.filename}"' if error.filename else ""
        remedy = ". Make room, or choose another output" * (error.errno in (errno.ENOSPC, errno.EFBIG, errno.EDQUOT))
        return f"A file could not be read or written{where}: {error.strerror or error}{remedy}"
    detail = (str(error).strip().splitlines() or [""])[-1]
    return f"Atlas stopped on an unexpected {type(error).__name__}: {detail}"
