"""Notes in a hidden folder beside the sidebar's atlas files: what Atlas wrote there, and for which .blend files."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

FOLDER = ".made-by-atlas"
_VERSION = 1


@dataclass
class AtlasReceipt:
    """The .blend files are named as seen from the atlas's folder, so that the project can be moved."""

    digest: str
    identity: str  # Of its layout. See ImageRecord.
    maker: str
    users: list[str] = field(default_factory=list)  # Those that were saved while they showed it.
    previous: str = ""  # The identity of the file that `previous_path` holds.

    def text(self) -> str:
        return json.dumps({"version": _VERSION} | asdict(self))


def receipt_path(file: Path) -> Path:
    return file.parent / FOLDER / f"{file.name}.json"


def previous_path(file: Path) -> Path:
    return file.parent / FOLDER / f"{file.name}.previous"


def read_receipt(file: Path) -> AtlasReceipt | None:
    """A note that cannot be read vouches for nothing, and its file then counts as somebody else's."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads(receipt_path(file).read_bytes())
        if stored.pop("version") == _VERSION:
            return AtlasReceipt(**stored)
    return None
