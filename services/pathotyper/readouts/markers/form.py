"""Markers in `report.json` and `summary.csv`."""

from statistics import fmean
from typing import Literal

from pathotyper.analysis.artefacts import GateSource
from pathotyper.analysis.parts import Part
from pathotyper.analysis.report import Report
from pathotyper.core.schema import Record
from pathotyper.core.tables import Value
from pathotyper.errors import InputRejected
from pathotyper.models.assays import Assay
from pathotyper.models.bundles import Models


class Marker(Record):
    """One marker on one slide."""

    slide: int
    marker: str
    channel: int
    """From 1."""
    colour: str | None
    """In the composite."""
    gate: float | None
    """Null without cells, and for the nuclear stain unless a type or a gate names it."""
    gate_source: GateSource | None
    positive_cells: int | None

    @property
    def is_automatic(self) -> bool:
        return self.gate_source in ("one_population", "two_populations")


class MarkerReport(Report):
    types_from: Literal["gates", "model"] | None
    markers: tuple[Marker, ...]

    @property
    def automatic_gates(self) -> list[str]:
        return list(dict.fromkeys(each.marker for each in self.markers if each.is_automatic))


def _columns(report: MarkerReport) -> dict[str, Value]:
    columns: dict[str, Value] = {}
    for name in dict.fromkeys(each.marker for each in report.markers if each.gate_source):
        own = [each for each in report.markers if each.marker == name]
        positive = sum(each.positive_cells or 0 for each in own)
        columns[f"percent_{name}_positive"] = round(100 * positive / (report.cells.total or 1), 3)
        columns[f"gate_{name}"] = fmean(each.gate for each in own if each.gate is not None)
    return columns | {"automatic_gates": "; ".join(report.automatic_gates)}


def _line(report: MarkerReport) -> str:
    counts = ", ".join(f"{count:,} {name}" for name, count in report.cells.by_type.items())
    line = f"{report.cells.total:,} cells" + (f": {counts}" if report.types_from else "")
    automatic = ", ".join(report.automatic_gates)
    return line + (f" (automatic gates: {automatic})" if automatic else "")


def _check(assay: Assay, models: Models) -> None:
    if not assay.image_kind.has_markers:
        raise InputRejected("The markers read-out is for a fluorescence assay.")


PART = Part(MarkerReport, _columns, _line, _check)
