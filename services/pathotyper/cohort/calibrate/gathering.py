"""Results and the pathologists' pathotypes in one table."""

from pathlib import Path

from pathotyper.cohort.data.files import table_of
from pathotyper.cohort.table.joining import join_clinical
from pathotyper.cohort.table.reads import with_reads
from pathotyper.cohort.table.sources import Source
from pathotyper.tables import Table


def gather(
    source: Source, reads: Path | None, column: str | None
) -> tuple[Table, str | None, list[str]]:
    """The table, what `column` is called in it, and a note for each row that found no partner."""
    results = source.results
    if reads is None:
        return (
            table_of(results if source.reads is None else with_reads(source, results)),
            column,
            [],
        )
    joined = join_clinical(results, reads)
    table = table_of(joined.frame)
    if column and table.find(f"clinical_{column}") is not None:
        column = f"clinical_{column}"
    notes = [
        f"Line {row['lines']} of the pathologists’ table {row['problem']}."
        for row in joined.problems
        if row["table"] == "clinical"
    ]
    return table, column, notes
