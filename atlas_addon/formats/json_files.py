"""JSON that people edit."""

import json
from collections import Counter
from typing import Any


def parse_json(text: str | bytes) -> Any:
    """Raises ValueError for a key that is given twice, of which the last would otherwise win unseen."""
    return json.loads(text, object_pairs_hook=_without_repeats)


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(table := dict(pairs)) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"{json.dumps(repeated, ensure_ascii=False)} is given twice")
    return table
