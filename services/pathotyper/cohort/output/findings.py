"""What every analysis hands to the report."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Row = dict[str, Any]
"""A row of a table in the page, and an object in the JSON. `interval` is always one of 95%."""


@dataclass(frozen=True)
class Drawing:
    name: str
    caption: str
    draw: Callable[["Figure"], object]


@dataclass(frozen=True)
class Section:
    heading: str
    text: str = ""
    tables: Mapping[str, Sequence[Row]] = field(default_factory=dict)
    """By caption."""
    drawings: Sequence[Drawing] = ()


@dataclass
class Remarks:
    """What was assumed or left out on the way."""

    notes: list[str] = field(default_factory=list)
    left_out: dict[str, list[int]] = field(default_factory=dict)
    """The table's lines, by reason."""
    left_out_subjects: dict[str, list[str]] = field(default_factory=dict)
    """Whose those lines are, by the same reasons, where the table says."""

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def leave_out(self, reason: str, lines: Sequence[int], subjects: Sequence[str] = ()) -> None:
        if lines:
            self.left_out[reason] = sorted({*self.left_out.get(reason, ()), *lines})
        if subjects:
            known = self.left_out_subjects.get(reason, ())
            self.left_out_subjects[reason] = list(dict.fromkeys([*known, *subjects]))


@dataclass(frozen=True)
class CohortReport:
    title: str
    summary: Sequence[str]
    """The answer, in a few sentences."""
    numbers: Mapping[str, Any]
    sections: Sequence[Section]
    remarks: Remarks
    files: Mapping[str, Callable[[Path], object]] = field(default_factory=dict)
    """What writes each further file, by its name."""


class Subanalysis(NamedTuple):
    """One analysis among several in a report."""

    summary: list[str]
    numbers: Row
    sections: list[Section]
