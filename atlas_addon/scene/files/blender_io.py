"""Run one of Blender's importers or exporters, and learn what really went wrong."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ...core.errors import AtlasError
from ...core.interrupts import interruptible


@contextmanager
def explained(path: Path, failure: str) -> Iterator[None]:
    try:
        with interruptible():
            yield
    except (RuntimeError, OSError) as error:
        lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith(("Location", " "))]
        raise AtlasError(f'"{path}" {failure}: {lines[-1].removeprefix("Error: ").rstrip(".")}') from error


@contextmanager
def written_whole(final: Path, *paths: Path) -> Iterator[None]:
    """On a full disk Blender leaves a short file without a word, or names a wrong cause.

    Such a file cannot grow by one more byte, and the system then says why.
    """
    try:
        with explained(final, "cannot be written"):
            yield
    finally:
        for path in filter(Path.is_file, paths):
            try:
                with path.open("ab", buffering=0) as file:
                    file.write(b"\n")
                    file.truncate(file.tell() - 1)
            except OSError as error:
                message = f'"{final}" cannot be written: {error.strerror}. Make room, or choose another output'
                raise AtlasError(message) from error
