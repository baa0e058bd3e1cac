"""The tables of guided counts and blind reads."""

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    select,
)

from pathotyper.records.columns import Moment
from pathotyper.records.tables import metadata
from pathotyper.workspace.counts import Count


def _biopsy() -> Column[str]:
    key = ForeignKey("biopsies.id", ondelete="CASCADE")
    return Column("biopsy_id", Text, key, primary_key=True)


counts = Table(
    "counts",
    metadata,
    _biopsy(),
    Column("number", Integer, primary_key=True),
    Column("cells_sha256", Text, nullable=False),
    Column("reason", Text),
    # The draws themselves, since a seed would give others after an upgrade of NumPy.
    Column("sample", LargeBinary, nullable=False),
    Column("answers", LargeBinary, nullable=False),
    Column("counted_by", JSON, nullable=False),
    Column("result", JSON),
    Column("finished_at", Moment),
)

reads = Table(
    "reads",
    metadata,
    _biopsy(),
    Column("reader", Text, primary_key=True),
    Column("findings", JSON, nullable=False),
    Column("read_at", Moment, nullable=False),
    Column("amended_at", Moment),
)


def begun_counts(connection: Connection, biopsy_id: str) -> tuple[Count, ...]:
    """Every count that has an answer, the oldest first."""
    names = Count.model_fields.keys() - {"answered"}
    query = select(counts.c.answers, *(counts.c[name] for name in names))
    rows = connection.execute(query.filter_by(biopsy_id=biopsy_id).order_by(counts.c.number))
    return tuple(
        Count(answered=len(row.answers), **{name: getattr(row, name) for name in names})
        for row in rows
        if row.answers
    )
