"""Compartments in `report.json` and `summary.csv`."""

from pathotyper.analysis.parts import Part, needing
from pathotyper.analysis.report import Report
from pathotyper.core.tables import Value
from pathotyper.readouts.compartments.measures import Compartment

_NAMED_IN_LINE = 3


class CompartmentReport(Report):
    compartments: dict[str, Compartment]
    """By tissue class. Background and artefact are left out."""


def _columns(report: CompartmentReport) -> dict[str, Value]:
    found = report.compartments.items()
    columns: dict[str, Value] = {f"area_{name}_mm2": each.area_mm2 for name, each in found}
    for name, each in found if report.cells.by_type else ():
        columns[f"cells_in_{name}"] = each.cells
        columns |= {f"cells_{kind}_in_{name}": count for kind, count in each.by_type.items()}
        for kind in each.by_type:
            columns[f"{kind}_per_mm2_in_{name}"] = each.per_mm2[kind] if each.per_mm2 else None
    return columns


def _line(report: CompartmentReport) -> str:
    largest = sorted(report.compartments.items(), key=lambda item: -item[1].area_mm2)
    return ", ".join(f"{name} {each.area_mm2:.3g} mm²" for name, each in largest[:_NAMED_IN_LINE])


PART = Part(CompartmentReport, _columns, _line, needing("tissue", "compartments"))
