"""`summary.csv`: one row for each biopsy."""

import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from pathotyper.analysis import Biopsy
from pathotyper.analysis.parts import load_parts
from pathotyper.analysis.report import CellCounts, Report
from pathotyper.core.tables import Value, write_csv

NO_METHOD = "unrecorded"
_LAST_COLUMNS = (
    "tissue_area_mm2",
    "distinct_fragments",
    *Biopsy.model_fields,
    "blocks",
    "slides",
    "same_scan_as",
    "assay",
    "status",
    "signed_by",
    "evaluable",
    "reasons",
    "main_reason",
    "doubt",
    "next_step",
    "error",
    "slides_sha256",
    "tissue_sha256",
    "model_sha256",
    "method_sha256",
    "device",
)


def summary_row(
    name: str,
    slide_files: Sequence[str],
    report: Report | None,
    error: str | None,
    readouts: Sequence[str] = (),
) -> dict[str, Value]:
    """Return a biopsy's row.

    One that failed has an `error`, and `readouts` in place of a `report`.
    """
    row: dict[str, Value] = {
        "biopsy": name,
        "slides": "; ".join(slide_files),
        "status": "failed" if report is None else "succeeded",
        "error": error,
    }
    if report is None:
        return row | {column: None for p in load_parts(readouts) for column in p.leading_columns}
    return row | result_columns(report)


def result_columns(report: Report) -> dict[str, Value]:
    """Return the columns that a report fills."""
    row: dict[str, Value] = {}
    assay, bundles = report.provenance.assay, report.provenance.bundles
    for part in load_parts(assay.readouts):
        row |= part.columns(report)
    device = report.provenance.settings.device
    signature = report.review.signature if report.review else None
    last_model = next((bundles[k] for k in ("cells", "nuclei", "tissue") if k in bundles), None)
    # A read-out's own figure keeps its name: `plasma_percent` is the corrected share.
    counted = {name: n for name, n in cell_columns(report.cells).items() if name not in row}
    return row | {
        **counted,
        "tissue_area_mm2": report.tissue_area_mm2,
        "distinct_fragments": report.quality.distinct_fragments,
        **report.biopsy.model_dump(),
        **slide_columns((slide.sha256, slide.block) for slide in report.provenance.slides),
        "assay": assay.name,
        "signed_by": signature.signed_by if signature else None,
        "evaluable": report.evaluable and not _is_ruled_out(row),
        "reasons": " ".join(report.reasons),
        "main_reason": next(iter(report.reasons), None),
        "doubt": report.doubt,
        "next_step": report.next_step,
        "tissue_sha256": bundles["tissue"].sha256 if "tissue" in bundles else None,
        "model_sha256": last_model.sha256 if last_model else None,
        "method_sha256": _method_sha256(report.provenance.steps),
        "device": report.provenance.device if device == "auto" else device,
    }


def cell_columns(cells: CellCounts) -> dict[str, Value]:
    """Return the number of cells, and each type's number, percentage and density as called."""
    counts, total = cells.by_type, cells.total
    typed = counts if len(counts) > 1 else {}  # without a classifier, all are of one type
    return {
        "cells": total if counts else None,
        **{f"cells_{kind}": n for kind, n in counts.items()},
        **{f"{k}_percent": round(100 * n / total, 6) if total else None for k, n in typed.items()},
        **{f"{kind}_per_mm2": cells.per_mm2[kind] if cells.per_mm2 else None for kind in typed},
    }


def slide_columns(slides: Iterable[tuple[str, str | None]]) -> dict[str, Value]:
    """Return the columns that list a biopsy's slides, from each one's hash and block."""
    hashes, blocks = zip(*slides, strict=True)
    named = "; ".join(dict.fromkeys(filter(None, blocks)))
    return {"blocks": named or None, "slides_sha256": "; ".join(hashes)}


def with_method(row: Mapping[str, Value]) -> dict[str, Value]:
    """Return a result's row, whichever release made it, with a method that is never blank."""
    verdict = {"evaluable": False} if _is_ruled_out(row) else {}
    return {**row, **verdict, "method_sha256": row.get("method_sha256") or _method_sha256({})}


def _is_ruled_out(row: Mapping[str, Value]) -> bool:
    """A report of format 1 says that it is evaluable even if it was overruled as not."""
    return row.get("pathotype") == "not_evaluable"


def _method_sha256(steps: Mapping[str, int]) -> str:
    """A report of format 1 names no steps, and a blank would be pooled with any method."""
    text = json.dumps(steps, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest() if steps else NO_METHOD


def column_names(rows: Iterable[Mapping[str, Value]]) -> list[str]:
    """Return the names of all the rows' columns, starting with `biopsy`."""
    # The fullest row goes first, so that its read-outs' columns keep their order.
    given = (column for row in sorted(rows, key=len, reverse=True) for column in row)
    return list(dict.fromkeys(["biopsy", *given]))


def write_summary(path: Path, rows: Iterable[Mapping[str, Value]]) -> None:
    rows = list(rows)
    first = [column for column in column_names(rows) if column not in _LAST_COLUMNS]
    write_csv(path, [*first, *_LAST_COLUMNS], rows)
