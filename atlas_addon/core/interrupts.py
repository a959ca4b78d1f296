"""Ctrl+C, while Python that Blender started is running."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def interruptible(at_once: bool = True) -> Iterator[None]:
    """Blender takes Ctrl+C in one of its scripts for a fault of that script, and some scripts swallow it and go on."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    presses = []

    def interrupt(number: int, _: object) -> None:
        presses.append(number)
        if at_once:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if presses:
            raise KeyboardInterrupt
