"""Results and the pathologists' pathotypes in one table."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from pathotyper.cohort.data import Selection
from pathotyper.cohort.data.files import table_of
from pathotyper.cohort.table.joining import join_clinical
from pathotyper.cohort.table.reads import with_reads
from pathotyper.cohort.table.sources import ResultSource
from pathotyper.core.tables import TextTable


class Gathered(NamedTuple):
    """Results and reads in one table.

    `column` and `selection` name the columns as `table` has them.
    """

    table: TextTable
    column: str | None
    selection: Selection
    notes: list[str]
    """One for each of the pathologists' rows that found no partner."""


def gather(
    source: ResultSource, reads: Path | None, column: str | None, selection: Selection
) -> Gathered:
    if reads is None:
        frame = source.results if source.reads is None else with_reads(source, source.results)
        return Gathered(table_of(frame), column, selection, [])
    subject = selection.subject[0] if len(selection.subject) == 1 else None
    joined = join_clinical(source.results, reads, subject)
    table = table_of(joined.frame)
    if column and table.find(f"clinical_{column}") is not None:
        column = f"clinical_{column}"
    notes = [
        f"Line {row['lines']} of the pathologists’ table"
        + f" ({row['row']})" * bool(row["row"])
        + f" {row['problem']}."
        for row in joined.problems
        if row["table"] == "clinical"
    ]
    if subject and table.find(subject) is None:
        selection = replace(selection, subject=["subject"])
    return Gathered(table, column, selection, notes)
