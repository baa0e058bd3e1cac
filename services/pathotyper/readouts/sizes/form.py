"""Sizes in `report.json` and `summary.csv`."""

from typing import Literal

from pathotyper.analysis.parts import Part, needing
from pathotyper.analysis.report import Report
from pathotyper.core.schema import Record
from pathotyper.core.tables import Value
from pathotyper.stages.reporting.spread import Spread


class Sizes(Record):
    """The cells' sizes by type. A type without cells has null."""

    outlines: Literal["nucleus", "cell"]
    """What was measured."""
    area_um2: dict[str, Spread | None]
    perimeter_um: dict[str, Spread | None]

    @property
    def adjective(self) -> str:
        return "nuclear" if self.outlines == "nucleus" else "cell"


class SizeReport(Report):
    sizes: Sizes


def _columns(report: SizeReport) -> dict[str, Value]:
    sizes = report.sizes
    measures = ("area", "um2", sizes.area_um2), ("perimeter", "um", sizes.perimeter_um)
    return {
        f"median_{sizes.adjective}_{measure}_{name}_{unit}": spread.median if spread else None
        for measure, unit, by_type in measures
        for name, spread in by_type.items()
    }


PART = Part(SizeReport, _columns, None, needing("nuclei", "sizes"))
