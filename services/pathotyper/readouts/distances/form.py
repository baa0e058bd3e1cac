"""Distances in `report.json` and `summary.csv`."""

from pathotyper.analysis.parts import Part, needing
from pathotyper.analysis.report import Report
from pathotyper.core.tables import Value
from pathotyper.stages.reporting.spread import Spread


class DistanceReport(Report):
    distances_um: dict[str, dict[str, Spread | None]]
    """From the cells of one type to the nearest other cell of a type, centre to centre. Null where
    no scene holds both."""


def _columns(report: DistanceReport) -> dict[str, Value]:
    return {
        f"median_distance_{source}_to_{target}_um": spread.median if spread else None
        for source, targets in report.distances_um.items()
        for target, spread in targets.items()
    }


PART = Part(DistanceReport, _columns, None, needing("nuclei", "distances"))
