"""A reviewer's answers, and what they come to."""

from enum import IntEnum

from pathotyper.core.schema import Record


class Answer(IntEnum):
    OTHER = 0
    PLASMA = 1
    NOT_A_CELL = 2
    """Leaves the denominator too."""
    CANNOT_TELL = 3
    """The interval allows for its being anything."""


class CountedShare(Record):
    percent: float
    """Plasma cells among all true cells."""
    interval: tuple[float, float]
    """95%, however often it was looked at before the count was stopped."""
    plasma: int
    other: int
    not_a_cell: int
    cannot_tell: int

    @property
    def answered(self) -> int:
        return self.plasma + self.other + self.not_a_cell + self.cannot_tell


def is_decisive(interval: tuple[float, float], threshold_percent: float) -> bool:
    """Return whether the whole interval lies on one side of the threshold."""
    return interval[0] >= threshold_percent or interval[1] < threshold_percent
