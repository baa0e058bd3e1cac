"""The tissues and findings in a stored GeoJSON file, without reading its cells."""

import json
from typing import Any

from pathotyper.core.store import Store

_FIRST_READ_BYTES = 2**18
_CELL = b'"objectType":"detection"'


def read_annotations(store: Store, key: str) -> list[dict[str, Any]]:
    """Return those of our own GeoJSON, which has a feature on each line and its cells first."""
    size_bytes, length = store.size(key), _FIRST_READ_BYTES
    while True:
        with store.reader(key, max(0, size_bytes - length)) as stream:
            tail = stream.read()
        if _CELL in tail or length >= size_bytes:
            lines = tail.rpartition(_CELL)[2].splitlines()[1:-1]
            return [json.loads(line.removesuffix(b",")) for line in lines]
        length *= 4
