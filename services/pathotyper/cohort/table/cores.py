"""Marrow's samples: each core of a tissue microarray, and each other biopsy."""

from dataclasses import replace

import pandas as pd

from pathotyper.analysis.report import CellCounts, report_content
from pathotyper.cohort.table.sources import ResultSource
from pathotyper.readouts.marrow.form import Marrow
from pathotyper.stages.reporting.summary import cell_columns

_OF_SCAN = ("tiles", "area_")
"""How the columns start that a core has no value for."""


def has_cores(source: ResultSource) -> bool:
    return "cores" in source.results and bool(source.results["cores"].any())


def by_core(source: ResultSource) -> ResultSource:
    """Return the results with a row for each core in place of its scan's.

    They gain the columns `core` and `sample`.
    """
    rows = []
    for _, row in source.results.iterrows():
        whole = {"biopsy": None, "core": None, "sample": str(row["biopsy"])} | row.to_dict()
        if pd.isna(row["cores"]) or not row["cores"]:
            rows.append(whole)
            continue
        with source.file(row, "report.json") as path:
            content = report_content(path.read_bytes())
        found, cells = Marrow.model_validate(content["marrow"]), CellCounts(**content["cells"])
        of_scan = dict.fromkeys(name for name in row.index if str(name).startswith(_OF_SCAN))
        of_scan |= dict.fromkeys(cell_columns(cells))
        for core in found.cores:
            named = {"core": core.name, "sample": f"{row['biopsy']}/{core.name}"}
            sizes = {"cells": core.nuclei, "tissue_area_mm2": core.area_mm2}
            sizes["distinct_fragments"] = len(core.fragments)
            rows.append(whole | of_scan | named | core.columns() | sizes)
    frame = pd.DataFrame(rows, range(2, len(rows) + 2)).drop(columns="cores")
    return replace(source, results=frame.convert_dtypes())
