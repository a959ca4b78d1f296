"""Whose an array is, so that two models with one name do not take each other's slices away.

It is noted in the manifest's receipt, as the manifest is the same wherever its sources lie.
"""

import json
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ..real_paths import is_same_file
from ..staged_files import Receipt


class Owner(NamedTuple):
    sources: frozenset[Path]  # Models, or a folder of sets. None for a file that was never saved.
    identity: str = ""  # Also stored in the .blend file, if the array was built in one.

    def text(self, receipt: Receipt) -> str:
        return json.dumps({"identity": self.identity, "sources": sorted(map(receipt.name_of, self.sources))})

    def is_at(self, sources: frozenset[Path]) -> bool:
        return any(is_same_file(own, source) for own in self.sources for source in sources)

    def present_source(self) -> Path | None:
        """None once the owner has been renamed, moved or deleted."""
        return next((source for source in sorted(self.sources) if source.exists()), None)


def owner_in(receipt: Receipt) -> Owner | None:
    """None if the receipt is missing, or of version 1."""
    with suppress(ValueError, KeyError, TypeError):
        stored = json.loads(receipt.inputs_key)
        return Owner(frozenset(map(receipt.path_of, stored["sources"])), str(stored["identity"]))
    return None
