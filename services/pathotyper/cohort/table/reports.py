"""What only the reports themselves hold: fragments, and columns that a first release lacked."""

import contextlib
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
from tqdm import tqdm

from pathotyper.analysis.parts import read_report
from pathotyper.analysis.report import CellCounts, Report, report_content
from pathotyper.cohort.output.findings import Remarks, Row
from pathotyper.cohort.table.sources import ResultSource
from pathotyper.errors import InputRejected
from pathotyper.readouts.pathotype.form import PathotypeReport
from pathotyper.stages.reporting.summary import NO_METHOD, cell_columns, result_columns

_AS_CALLED = {"plasma_percent": "plasma_counted_percent"}


def with_later_columns(source: ResultSource, frame: pd.DataFrame, remarks: Remarks) -> pd.DataFrame:
    """Give results of report format 1 the shares, densities and grade that their rows lack."""
    counts = [name for name in frame.columns if name.startswith("cells_")]
    methods = frame.get("method_sha256", pd.Series(index=frame.index)).astype("string")
    unrecorded = methods.fillna(NO_METHOD) == NO_METHOD
    early = frame[unrecorded & (frame[counts].count(axis=1) > 1)]
    found: dict[Any, Row] = {}
    for line, row in _shown(early):
        with contextlib.suppress(InputRejected):  # a summary may have come without its reports
            report = _report(source, row)
            names = {*cell_columns(report.cells), "aggregate_grade"}
            found[line] = {name: v for name, v in result_columns(report).items() if name in names}
    if lost := len(early) - len(found):
        remarks.note(f"Without their report.json, {lost:,} early results get no types’ shares.")
    later = pd.DataFrame.from_dict(found, orient="index").reindex(frame.index)
    filled = {n: later[n].fillna(frame[n]) if n in frame else later[n] for n in later.columns}
    place, own = list(frame).index("subject"), list(frame)
    order = [*own[:place], *(name for name in later if name not in own), *own[place:]]
    return frame.assign(**{n: column.convert_dtypes() for n, column in filled.items()})[order]


def by_fragment(source: ResultSource, frame: pd.DataFrame, readouts: list[str]) -> pd.DataFrame:
    """Return a row for each fragment, with those of its biopsy's columns that are no read-outs.

    The biopsy's pathotype stays, for grouping.
    """
    reported = frame[frame["evaluable"].notna()]
    found = [
        (line, part) for line, row in _shown(reported) for part in _parts(_report(source, row))
    ]
    if not found:
        raise InputRejected("No biopsy has a fragment yet, so leave out --fragments.")
    lines, rows = zip(*found, strict=True)
    own = pd.DataFrame(list(rows)).convert_dtypes()
    shared = frame.drop(columns=[name for name in readouts if name != "pathotype"]).loc[list(lines)]
    shared = shared.reset_index(drop=True).rename(columns={n: f"clinical_{n}" for n in own})
    return pd.concat([shared.iloc[:, :1], own, shared.iloc[:, 1:]], axis=1)


def _parts(report: Report) -> Iterator[Row]:
    graded = isinstance(report, PathotypeReport) and report.aggregates
    aggregates = Counter((item.slide, item.fragment) for item in graded.items) if graded else None
    for item in report.fragments:
        area = item.area_mm2
        densities = {kind: round(n / area, 1) for kind, n in item.by_type.items() if area}
        counts = cell_columns(CellCounts(total=item.cells, by_type=item.by_type, per_mm2=densities))
        row = {"slide": item.slide, "scene": item.scene, "fragment": item.number}
        rest = item.model_dump(exclude={"slide", "scene", "number", "cells", "by_type"})
        if aggregates is not None:
            # In a biopsy's row, `plasma_percent` is a corrected share.
            counts = {_AS_CALLED.get(name, name): value for name, value in counts.items()}
            rest["aggregates"] = aggregates[item.slide, item.number]
        yield row | rest | counts


def _report(source: ResultSource, row: pd.Series) -> Report:
    with source.file(row, "report.json") as path:
        try:
            return read_report(report_content(path.read_bytes()))
        except (ValueError, LookupError, TypeError):
            raise InputRejected(f"{path} is damaged. Analyse that biopsy again.") from None


def _shown(frame: pd.DataFrame) -> Iterable[tuple[Any, pd.Series]]:
    return tqdm(frame.iterrows(), "Reading reports", len(frame), disable=None, delay=1)
