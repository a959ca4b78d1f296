"""Progress on the terminal, without Blender's own chatter."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from ..jobs.progress import Progress, Result, Steps, run

_BAR_WIDTH = 24


class ProgressBar:
    """A bar on a terminal, and a line for each new stage in a log."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._label = stream, ""

    def __call__(self, progress: Progress) -> None:
        if self._stream.isatty():
            bar = "#" * round(progress.share * _BAR_WIDTH)
            print(f"\r[{bar:<{_BAR_WIDTH}}] {progress.label[:50]}\x1b[K", end="", file=self._stream, flush=True)
        elif progress.label != self._label:
            print(f"{progress.share:4.0%} {progress.label}", file=self._stream, flush=True)
        self._label = progress.label

    def clear(self) -> None:
        if self._stream.isatty():
            print("\r\x1b[K", end="", file=self._stream, flush=True)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    if os.name == "posix":
        ctypes.CDLL(None).fflush(None)  # Blender prints through C's buffers.


@contextmanager
def quiet() -> Iterator[TextIO]:
    """Discard what Blender and its importers print. Gives the real standard output."""
    _flush()
    saved = {descriptor: os.dup(descriptor) for descriptor in (1, 2)}
    try:
        with open(os.devnull, "w") as nowhere, open(saved[1], "w", closefd=False, errors="replace") as real:  # noqa: PTH123
            for descriptor in () if os.environ.get("ATLAS_DEBUG") else saved:
                os.dup2(nowhere.fileno(), descriptor)
            yield real
    finally:
        _flush()
        for descriptor, copy in saved.items():
            os.dup2(copy, descriptor)
            os.close(copy)


def run_with_progress(steps: Steps[Result]) -> Result:
    with quiet() as stream:
        bar = ProgressBar(stream)
        try:
            return run(steps, bar)
        finally:
            bar.clear()
