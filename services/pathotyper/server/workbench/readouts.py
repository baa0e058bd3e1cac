"""A report's headlines, gauge and tables as data, worded as on its page."""

from collections.abc import Sequence

from pathotyper.analysis.parts import read_report
from pathotyper.core.schema import Record
from pathotyper.server.workbench.scenes import ReportedScene
from pathotyper.stages.reporting.figures.gauge import Gauge
from pathotyper.stages.reporting.wording.opening import Opening
from pathotyper.stages.reporting.wording.readouts import Wording, word_readouts
from pathotyper.stages.reporting.wording.tables import Table


class ShownHeadline(Record):
    name: str
    value: str
    note: str | None


class ShownRow(Record):
    name: str
    colour: str | None
    values: tuple[str, ...]


class ShownTable(Record):
    title: str
    columns: tuple[str, ...]
    """The first is that of the rows' names."""
    rows: tuple[ShownRow, ...]
    note: str | None
    is_finding: bool
    """The page shows these first, and the others after its pictures."""


class ShownReadout(Record):
    name: str
    headlines: tuple[ShownHeadline, ...]
    remarks: tuple[str, ...]
    gauge: Gauge | None
    tables: tuple[ShownTable, ...]


class ShownReadouts(Record):
    """What a report's read-outs show.

    The words may change from one release to the next, so take numbers from the report itself.
    """

    items: tuple[ShownReadout, ...]


def show_readouts(reported: ReportedScene) -> ShownReadouts:
    said = word_readouts(read_report(reported.report), reported.workspace())
    return ShownReadouts(items=tuple(_shown(name, wording) for name, wording in said.items()))


def _shown(name: str, wording: Wording) -> ShownReadout:
    opening = wording.opening or Opening(headlines=())
    return ShownReadout(
        name=name,
        headlines=tuple(ShownHeadline(**each._asdict()) for each in opening.headlines),
        remarks=tuple(filter(None, (*opening.lead, opening.note))),
        gauge=wording.gauge,
        tables=(*_tables(wording.findings, True), *_tables(wording.tables, False)),
    )


def _tables(tables: Sequence[Table], is_finding: bool) -> list[ShownTable]:
    return [
        ShownTable(
            title=table.title,
            columns=tuple(table.columns),
            rows=tuple(ShownRow(**row.head._asdict(), values=row.values) for row in table.rows),
            note=table.note,
            is_finding=is_finding,
        )
        for table in tables
        if table.rows
    ]
