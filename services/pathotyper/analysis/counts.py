"""A biopsy's guided counts, and which of them a report on some cells rests on."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from pathotyper.analysis.count_result import CountedShare
from pathotyper.core.schema import Record

Standing = Literal["used", "unfinished", "replaced", "void"]


class Count(Record):
    """A guided count that has an answer."""

    number: int
    """From 1 within the biopsy."""
    cells_sha256: str
    """Of the cells that it was drawn from."""
    reason: str | None
    """Why it was begun again."""
    counted_by: tuple[str, ...]
    answered: int
    result: CountedShare | None
    """As it stood when it was last finished. Null if it never was."""
    finished_at: datetime | None


class CountSummary(Count):
    status: Standing
    """`void` if the cells have changed, and `replaced` if a later count of them was finished."""


def standing_count(counts: Sequence[Count], cells_sha256: str) -> Count | None:
    """Return the last count that was finished on these very cells, if there is one."""
    valid = [count for count in counts if count.cells_sha256 == cells_sha256 and count.result]
    return valid[-1] if valid else None


def summarise_counts(counts: Sequence[Count], cells_sha256: str) -> tuple[CountSummary, ...]:
    standing = standing_count(counts, cells_sha256)

    def status(count: Count) -> Standing:
        if count.cells_sha256 != cells_sha256:
            return "void"
        if standing is None or count.number > standing.number:
            return "unfinished"
        return "used" if count is standing else "replaced"

    return tuple(CountSummary(**dict(count), status=status(count)) for count in counts)
