"""The cohort table: a row for each biopsy, with its read-outs and the user's clinical columns."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from pathotyper.analysis import Biopsy
from pathotyper.cohort.data.categories import find_level, list_some
from pathotyper.cohort.data.files import table_of
from pathotyper.cohort.data.origins import ORIGINS, check_one_origin
from pathotyper.cohort.data.subjects import row_namer
from pathotyper.cohort.output.findings import CohortReport, Remarks, Row, Section
from pathotyper.cohort.output.frames import write_frame
from pathotyper.cohort.table.cores import by_core, has_cores
from pathotyper.cohort.table.joining import join_clinical
from pathotyper.cohort.table.problems import SPECIMEN_FIELDS, find_problems, summarise_problems
from pathotyper.cohort.table.reads import with_reads
from pathotyper.cohort.table.reports import by_fragment, with_later_columns
from pathotyper.cohort.table.sdtm import microscopic_findings
from pathotyper.cohort.table.sources import ResultSource
from pathotyper.errors import InputRejected

_ADMINISTRATIVE = {
    "biopsy",
    "core",
    "sample",
    "version",
    "status",
    "signed_by",
    "received_at",
    "reported_at",
    "signed_at",
    "evaluable",
    "reasons",
    "main_reason",
    "doubt",
    "next_step",
    "error",
    "blocks",
    "same_scan_as",
    "slides_sha256",
}
_MOST_SHOWN = 500


def cohort_table(
    source: ResultSource,
    *,
    clinical: Path | None = None,
    subject: str | None = None,
    spatial: Sequence[str] = (),
    reads: bool = False,
    fragments: bool = False,
    assay: str | None = None,
    pool: bool = False,
    formats: Sequence[str] = ("csv",),
) -> CohortReport:
    """Make the cohort table from the results.

    No row is merged or dropped. `spatial` names the cell types that get spatial read-outs.
    """
    frame, remarks = (by_core(source) if has_cores(source) else source).results, Remarks()
    if missing := {"biopsy", "assay", "evaluable", *SPECIMEN_FIELDS}.difference(frame.columns):
        raise InputRejected(f"These are not Pathotyper's results: they have no {min(missing)}.")
    if assay is not None:
        frame = _of_assay(frame, assay)
    frame = frame.set_axis(range(2, len(frame) + 2))  # the lines of the file that is written
    origins = (frame[name] for name in ORIGINS if name in frame)
    choice = "--assay takes only one." * (frame["assay"].nunique() > 1)
    check_one_origin(origins, row_namer(table_of(frame)), pool, remarks, choice)
    if fragments and "core" in frame:
        raise InputRejected("These results have a row for each core, so leave out --fragments.")
    if "core" not in frame:
        frame = with_later_columns(source, frame, remarks)
    if spatial and "core" in frame:
        raise InputRejected("Spatial read-outs are of a whole scan, and these results have cores.")
    if spatial:
        place = list(frame.columns).index("subject")  # among the other read-outs
        parts = frame.iloc[:, :place], _spatial(source, frame, spatial), frame.iloc[:, place:]
        frame = pd.concat(parts, axis=1)
    others = _ADMINISTRATIVE | {*Biopsy.model_fields, *ORIGINS}
    readouts = [name for name in frame.columns if name not in others]
    if reads:
        frame = with_reads(source, frame)
    one, several = ("sample", "samples") if "core" in frame else ("biopsy", "biopsies")
    summary = [f"The table has {len(frame):,} {one if len(frame) == 1 else several}."]
    problems: list[Row] = []
    if clinical is not None:
        frame, by, problems = join_clinical(frame, clinical, subject)
        summary.append(f"The clinical table is joined by {' and '.join(by)}.")
    problems += find_problems(frame)
    summary += summarise_problems(problems)

    files = {f"cohort.{f}": partial(write_frame, frame=frame) for f in formats if f != "sdtm"}
    if fragments:
        pieces = by_fragment(source, frame, readouts)
        summary.append(f"The table by fragment has {len(pieces):,} rows.")
        suffixes = [Path(name).suffix for name in files] or [".csv"]
        files |= {f"fragments{suffix}": partial(write_frame, frame=pieces) for suffix in suffixes}
    if "sdtm" in formats:
        findings = microscopic_findings(frame, readouts, source.name, remarks)
        files["mi.csv"] = partial(write_frame, frame=findings)
    text = "Lines of the cohort table count its header as 1." if problems else "There are none."
    if len(problems) > _MOST_SHOWN:
        text += f" These are the first {_MOST_SHOWN}; the JSON file has all."
    section = Section("Rows to look at", text, {"Unmatched and repeated": problems[:_MOST_SHOWN]})
    numbers = {"biopsies": len(frame), "problems": problems}
    return CohortReport("Cohort table", summary, numbers, [section], remarks, files)


def _of_assay(frame: pd.DataFrame, assay: str) -> pd.DataFrame:
    chosen = frame[frame["assay"].fillna(assay) == assay]
    if chosen["assay"].isna().all():
        raise InputRejected(
            f"No result is of {assay}. There is "
            f"{list_some(list(frame['assay'].dropna().unique()))}."
        )
    fixed = _ADMINISTRATIVE | {*Biopsy.model_fields}
    return chosen.loc[:, chosen.notna().any() | chosen.columns.isin(fixed)]


def _spatial(source: ResultSource, frame: pd.DataFrame, wanted: Sequence[str]) -> pd.DataFrame:
    from tqdm import tqdm

    from pathotyper.cohort.table.spatial import spatial_columns  # it brings in Numba

    counts = [name for name in frame.columns if name.startswith("cells_")]
    within = tuple(name.removeprefix("cells") for name in counts if name.startswith("cells_in_"))
    known = [name.removeprefix("cells_") for name in counts if not name.endswith(within)]
    types = [find_level(known, name, "the cell types") for name in dict.fromkeys(wanted)]
    typed = frame[frame[[f"cells_{name}" for name in types]].notna().all(axis=1)]
    rows = {}
    for index, row in tqdm(typed.iterrows(), "Spatial read-outs", len(typed), disable=None):
        with source.file(row, "report.json") as report, source.file(row, "cells.parquet") as cells:
            rows[index] = spatial_columns(report, cells, types)
    return pd.DataFrame.from_dict(rows, orient="index")
