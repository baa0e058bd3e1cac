"""`summary.csv`: one row for each biopsy."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pathotyper.reporting.schema import Report
from pathotyper.tables import Value, write_csv
from pathotyper.workspace import Biopsy

_BEFORE_TYPES = (
    "biopsy",
    "plasma_percent",
    "threshold_percent",
    "pathotype",
    "plasma_low_percent",
    "plasma_high_percent",
    "plasma_counted_percent",
    "plasma_call",
    "plasma_decisive",
    "aggregates_call",
    "aggregates",
    "low_infiltrate",
    "cells",
)
_AFTER_TYPES = (
    "tissue_area_mm2",
    "distinct_fragments",
    *Biopsy.model_fields,
    "slides",
    "status",
    "reasons",
    "error",
    "model_sha256",
)


def summary_row(
    name: str, slide_files: Sequence[str], report: Report | None, error: str | None
) -> dict[str, Value]:
    """A biopsy's row. One that failed has an `error` and no `report`."""
    row: dict[str, Value] = {
        "biopsy": name,
        "slides": "; ".join(slide_files),
        "status": "failed" if report is None else "succeeded",
        "error": error,
    }
    if report is None:
        return row
    plasma, aggregates = report.plasma, report.aggregates
    low, high = plasma.interval or (None, None)
    return row | {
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
        "low_infiltrate": aggregates.low_infiltrate,
        "cells": report.cells.total,
        **{f"cells_{kind}": count for kind, count in report.cells.by_type.items()},
        "tissue_area_mm2": report.tissue_area_mm2,
        "distinct_fragments": report.quality.distinct_fragments,
        **report.biopsy.model_dump(),
        "reasons": " ".join(report.reasons),
        "model_sha256": report.provenance.bundles["cells"].sha256,
    }


def write_summary(path: Path, rows: Iterable[Mapping[str, Value]]) -> None:
    rows = list(rows)
    fixed = {*_BEFORE_TYPES, *_AFTER_TYPES}
    types = dict.fromkeys(column for row in rows for column in row if column not in fixed)
    write_csv(path, [*_BEFORE_TYPES, *types, *_AFTER_TYPES], rows)
