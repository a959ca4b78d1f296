"""Progress on the terminal, without Blender's own chatter."""

import ctypes
import io
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout
from typing import TextIO

from ..jobs.progress import Progress, Result, Steps, run

_BAR_WIDTH, _LABEL_WIDTH = 24, 50  # Together they fit 80 columns.
_UNPRINTABLE = "backslashreplace"


def print_any_name() -> None:
    """A pipe on Windows has a code page, which lacks most of the world's letters. Those are printed as escapes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors=_UNPRINTABLE)


class ProgressBar:
    """A bar on a terminal, and a line for each new stage in a log."""

    def __init__(self, stream: TextIO) -> None:
        self._stream, self._label = stream, ""

    def __call__(self, progress: Progress) -> None:
        if self._stream.isatty():
            bar = "#" * round(progress.share * _BAR_WIDTH)
            self._draw(f"[{bar:<{_BAR_WIDTH}}] {progress.label[:_LABEL_WIDTH]}")
        elif progress.label != self._label:
            print(f"{progress.share:4.0%} {progress.label}", file=self._stream, flush=True)
        self._label = progress.label

    def clear(self) -> None:
        if self._stream.isatty():
            self._draw("")

    def _draw(self, line: str) -> None:
        """Spaces wipe the last line, as the Windows console takes no escape codes unless it is told to."""
        print(f"\r{'':{_BAR_WIDTH + 3 + _LABEL_WIDTH}}\r{line}", end="", file=self._stream, flush=True)


def _flush() -> None:
    sys.stdout.flush()
    sys.stderr.flush()
    ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None).fflush(None)  # Blender prints through C's buffers.


@contextmanager
def quiet() -> Iterator[TextIO]:
    """Discard what Blender and its importers print. Gives the real standard output."""
    if os.environ.get("ATLAS_DEBUG"):
        yield sys.stdout
        return
    _flush()
    with ExitStack() as stack:
        real = stack.enter_context(os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors=_UNPRINTABLE))
        nowhere = os.open(os.devnull, os.O_WRONLY)
        stack.callback(os.close, nowhere)
        for descriptor in (1, 2):
            copy = os.dup(descriptor)
            stack.callback(os.close, copy)
            stack.callback(os.dup2, copy, descriptor)
            os.dup2(nowhere, descriptor)
        # In a Windows console, Python's own streams fail once their descriptors lead anywhere else.
        stack.enter_context(redirect_stdout(io.StringIO()))
        stack.enter_context(redirect_stderr(io.StringIO()))
        stack.callback(_flush)
        yield real


def run_with_progress(steps: Steps[Result]) -> Result:
    with quiet() as stream:
        bar = ProgressBar(stream)
        try:
            return run(steps, bar)
        finally:
            bar.clear()
