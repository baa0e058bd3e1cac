"""How people write a date."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date

from pathotyper.errors import InputRejected

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
_TIME = re.compile(r"(t|,? +|:)\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m|z|[+-]\d\d:?\d\d)?$")
_ORDINAL = re.compile(r"(?<=\d)(st|nd|rd|th)\b")
_SHAPE = re.compile(r"(\d{4})(\d\d)(\d\d)|(\d++|[a-z]++)[-/., ]*+(\d++|[a-z]++)[-/., ]*+(\d++)")
_LONGEST = 50


def proven_orders(texts: Iterable[str]) -> set[str]:
    """Return the order of day and month in each date that shows it, as 25/03/2024 does."""
    found = (_readings(text) for text in texts if re.match(r"\d\d?[-/]\d", text))
    return {order for readings in found if len(readings) == 1 for order in readings}


def parse_date(text: str, orders: Iterable[str] = ()) -> str:
    """Return a date as ISO 8601 has it. `orders` are the `proven_orders` of its column.

    The message of `InputRejected` is a clause that follows the text or its name.

    >>> parse_date("1 Mar 2024"), parse_date("01/03/2024", proven_orders(["25/03/2024"]))
    ('2024-03-01', '2024-03-01')
    """
    if not (readings := _readings(text)):
        raise InputRejected("is not a date. Write it as year-month-day, such as 2024-03-25.")
    dates = {readings[order] for order in orders if order in readings} or set(readings.values())
    if len(dates) > 1:
        either = " or ".join(sorted(map(str, dates)))
        raise InputRejected(f"could be {either}. Write it in that form.")
    return str(dates.pop())


def _readings(text: str) -> dict[str, date]:
    """Return the date that the text gives in each order of year, month and day that fits it."""
    bare = _ORDINAL.sub("", _TIME.sub("", text[:_LONGEST].strip().lower()))
    if len(text) > _LONGEST or not bare.isascii() or not (shape := _SHAPE.fullmatch(bare)):
        return {}
    parts, readings = [part for part in shape.groups() if part], {}
    for order in _usual_orders(bare, parts):
        year, month, day = (parts[order.index(letter)] for letter in "ymd")
        named = [n for n, name in enumerate(_MONTHS, 1) if name.startswith(month) and month[2:]]
        if re.fullmatch(r"(19|20)?\d\d", year) and len(day) <= 2:
            with suppress(ValueError, OverflowError):
                number = named[0] if named else int(month)
                readings[order] = date(_full_year(int(year)), number, int(day))
    return readings


def _usual_orders(text: str, parts: list[str]) -> tuple[str, ...]:
    if parts[0].isdigit() and len(parts[0]) == 4:
        return ("ymd",)
    if parts[1].isalpha() or re.match(r"\d+\.", text):
        return ("dmy",)
    return ("dmy", "mdy", "ymd") if "-" in text else ("dmy", "mdy")


def _full_year(year: int) -> int:
    """Two digits stand for 1969 to 2068, as in POSIX."""
    return year if year > 99 else 1969 + (year - 69) % 100
