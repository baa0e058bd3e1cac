"""Names for the biopsies' folders that are safe and distinct on any file system."""

import re
import sys
import unicodedata
from collections.abc import Sequence
from itertools import count

_MAX_BYTES = 200
_UNSAFE = re.compile(r'[<>:"/\\|?*\x00-\x1f\x7f\ud800-\udfff]')
_WINDOWS_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)
_RESERVED = "summary.csv"


def folder_names(wishes: Sequence[str]) -> list[str]:
    """Return a safe name for each wish.

    A repeat gets a number, but never one that another has wished for.

    >>> folder_names(["knee", "Knee", "knee-2", "../hip"])
    ['knee', 'Knee-3', 'knee-2', '_hip']
    """
    safe = [_safe(wish) for wish in wishes]
    wished = {_folded(name) for name in safe}
    numbers = {key: count(2) for key in wished}
    taken = {_RESERVED}
    names = []
    for name in safe:
        if _folded(name) in taken:
            numbered = (f"{name}-{number}" for number in numbers[_folded(name)])
            name = next(other for other in numbered if _folded(other) not in wished)
        taken.add(_folded(name))
        names.append(name)
    return names


def _safe(wish: str) -> str:
    # Under an ASCII locale, a path can hold no accent.
    encoding = sys.getfilesystemencoding()
    wish = wish.encode(encoding, errors="replace").decode(encoding)
    short = _UNSAFE.sub("_", wish).encode()[:_MAX_BYTES].decode(errors="ignore")
    name = short.strip(". ") or "biopsy"
    return f"_{name}" if _WINDOWS_DEVICE.match(name) else name


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
