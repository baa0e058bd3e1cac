"""The pathotype in `report.json` and `summary.csv`."""

from pathotyper.analysis.evidence import immune_types
from pathotyper.analysis.parts import Part
from pathotyper.analysis.report import FragmentItem, Report
from pathotyper.core.schema import Record
from pathotyper.core.tables import Value
from pathotyper.errors import InputRejected
from pathotyper.models.assays import Assay
from pathotyper.models.bundles import Models
from pathotyper.readouts.pathotype.advice import advise
from pathotyper.readouts.pathotype.criteria import Aggregates, PlasmaCheck
from pathotyper.readouts.pathotype.verdict import Pathotype


class GradedFragment(FragmentItem):
    aggregate_grade: int = 0
    """The highest in the fragment, or 0."""


class _Call(Record):
    """A base of its own, so that these fields come first."""

    plasma: PlasmaCheck
    pathotype: Pathotype
    model_pathotype: Pathotype
    """The result without any guided count or overruling, on the tissue that is not excluded."""
    aggregates: Aggregates


class PathotypeReport(Report, _Call):
    fragments: tuple[GradedFragment, ...]
    synovium_confirmed: bool
    """Whether a reviewer has confirmed every fragment that is not excluded."""


def _columns(report: PathotypeReport) -> dict[str, Value]:
    plasma, aggregates = report.plasma, report.aggregates
    low, high = plasma.interval or (None, None)
    grade = max((item.grade for item in aggregates.items), default=0)
    return {
        "plasma_percent": plasma.percent,
        "threshold_percent": plasma.threshold_percent,
        "pathotype": report.pathotype,
        "plasma_low_percent": low,
        "plasma_high_percent": high,
        "plasma_counted_percent": plasma.counted_percent,
        "plasma_call": plasma.call,
        "plasma_decisive": plasma.decisive,
        "aggregates_call": aggregates.call,
        "aggregates": len(aggregates.items) if aggregates.call else None,
        "aggregate_grade": grade if aggregates.call else None,
        "low_infiltrate": aggregates.low_infiltrate,
        "infiltrate_per_mm2": aggregates.infiltrate_per_mm2,
        "infiltrate_cutoff_per_mm2": aggregates.infiltrate_cutoff_per_mm2,
        "cellularity_per_mm2": aggregates.cellularity_per_mm2,
        "plasma_basis": plasma.basis,
        "plasma_model_percent": plasma.model_percent,
        "criterion": report.provenance.settings.criterion,
        "model_pathotype": report.model_pathotype,
        "synovium_confirmed": report.synovium_confirmed,
    }


def _line(report: PathotypeReport) -> str:
    plasma = report.plasma
    assert plasma.interval is not None
    low, high = plasma.interval
    return (
        f"plasma cells {plasma.percent:.2f}% ({low:.2f} to {high:.2f}) of {report.cells.total:,}, "
        f"threshold {plasma.threshold_percent:g}%: {report.pathotype.replace('_', '-')}"
    )


def _next_step(report: PathotypeReport) -> str:
    criterion = report.provenance.settings.criterion
    if report.pathotype == "indeterminate" and not report.plasma.decisive:
        # Only a report of format 1 is so.
        return "Have a pathologist sign a pathotype, or analyse the biopsy again with this release."
    return advise(report.plasma, report.aggregates, criterion, report.synovium_confirmed)


def _check(assay: Assay, models: Models) -> None:
    if "cells" not in models.by_kind:
        raise InputRejected("The pathotype needs a cells model, and the recipe gives none.")
    immune_types(models.cells.manifest)


PART = Part(
    PathotypeReport,
    _columns,
    _line,
    _check,
    ("plasma_percent", "threshold_percent", "pathotype"),
    next_step=_next_step,
)
