"""What the reports found, as daily totals, so that a scrape reads few rows however many slides."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Connection, insert, update

from pathotyper.server.db.database import hold_lock
from pathotyper.server.db.tables import tallies

PATHOTYPE = "pathotype"
OBSTACLE = "obstacle"


class TalliedValue(NamedTuple):
    measure: str
    label: str
    """A pathotype, a finding's code or a slide's format: our own word, never a file's."""
    value: float = 0


def readings(report: Mapping[str, Any]) -> Iterator[TalliedValue]:
    """Yield the values to tally from the content of a `report.json`."""
    if "pathotype" not in report:  # another assay's slides would pass for drift
        return
    yield TalliedValue(PATHOTYPE, report["pathotype"])
    codes = {finding["code"] for finding in report["quality"]["findings"] if finding["blocking"]}
    yield from (TalliedValue(OBSTACLE, code) for code in codes)
    for slide in report["provenance"]["slides"]:
        if slide["appearance"] and slide["tissue_area_mm2"]:
            density = {"cells_per_mm2": slide["cells"] / slide["tissue_area_mm2"]}
            for measure, value in (slide["appearance"] | density).items():
                yield TalliedValue(measure, slide["format"], value)


def tally(connection: Connection, study: str, day: date, found: Iterable[TalliedValue]) -> None:
    """Add the values to a study's totals for the day.

    It takes a lock, which must be the transaction's last.
    """
    hold_lock(connection, "tallies")
    for measure, label, value in found:
        key = {"study": study, "day": day, "measure": measure, "label": label}
        sums = {"number": 1, "total": value, "squares": value**2}
        row = update(tallies).filter_by(**key)
        if not connection.execute(row.values({n: tallies.c[n] + sums[n] for n in sums})).rowcount:
            connection.execute(insert(tallies), key | sums)
