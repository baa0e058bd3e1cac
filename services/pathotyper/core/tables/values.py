"""How people write a number, or the lack of one."""

import re
from collections.abc import Iterable, Iterator

_MISSING = frozenset({"", "na", "n/a", "#n/a", "n.a.", "nan", "null", "none", "-", "–", "—", "."})
_DRESS = str.maketrans({"−": "-"} | dict.fromkeys("\u00a0\u202f\u2009’'", " "))
_SHAPES = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(\d*|[1-9]\d{{0,2}}([ {group}]\d{{3}})+)"
        rf"([{mark}]\d*)?([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in (".,", ",.")
}


def is_missing(text: str) -> bool:
    """Return whether R, SAS, pandas or a person would mean an empty cell by this."""
    return text.casefold() in _MISSING


def parse_number(text: str, decimal_mark: str) -> float | None:
    """Return the number in a text, or None. The other mark than `decimal_mark` may group thousands.

    >>> parse_number("1.234,5", ","), parse_number("−0.82 %", "."), parse_number("1,5", ".")
    (1234.5, -0.82, None)
    """
    bare = text.translate(_DRESS).removesuffix("%").strip()
    if not _SHAPES[decimal_mark].fullmatch(bare):
        return None
    return float(re.sub(rf"[^\deE+\-{decimal_mark}]", "", bare).replace(",", "."))


def is_number(text: str) -> bool:
    return any(parse_number(text, mark) is not None for mark in _SHAPES)


def proven_marks(texts: Iterable[str]) -> Iterator[str]:
    """Yield the decimal mark of each number that can be read in only one way.

    >>> list(proven_marks(["12", "1,234", "0,5"]))
    [',']
    """
    for text in texts:
        if "." in text or "," in text:
            marks = [mark for mark in _SHAPES if parse_number(text, mark) is not None]
            if len(marks) == 1:
                yield marks[0]
