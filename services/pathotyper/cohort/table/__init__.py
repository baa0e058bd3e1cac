"""The cohort table: a row for each biopsy, with its read-outs and the user's clinical columns."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import pandas as pd

from pathotyper.analysis import Biopsy
from pathotyper.cohort.data.categories import find_level, list_some
from pathotyper.cohort.data.origins import ORIGINS, check_one_origin
from pathotyper.cohort.output.findings import CohortReport, Remarks, Row, Section
from pathotyper.cohort.output.frames import write_frame
from pathotyper.cohort.table.cores import by_core, has_cores
from pathotyper.cohort.table.joining import join_clinical, problem
from pathotyper.cohort.table.reads import with_reads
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
_SPECIMEN = ["subject", "visit", "joint"]
_MOST_SHOWN = 500


def cohort_table(
    source: ResultSource,
    *,
    clinical: Path | None = None,
    subject: str | None = None,
    spatial: Sequence[str] = (),
    reads: bool = False,
    assay: str | None = None,
    pool: bool = False,
    formats: Sequence[str] = ("csv",),
) -> CohortReport:
    """Make the cohort table from the results.

    No row is merged or dropped. `spatial` names the cell types that get spatial read-outs.
    """
    frame, remarks = (by_core(source) if has_cores(source) else source).results, Remarks()
    if missing := {"biopsy", "assay", "evaluable", *_SPECIMEN}.difference(frame.columns):
        raise InputRejected(f"These are not Pathotyper's results: they have no {min(missing)}.")
    if assay is not None:
        frame = _of_assay(frame, assay)
    frame = frame.set_axis(range(2, len(frame) + 2))  # the lines of the file that is written
    origins = (frame[name] for name in ORIGINS if name in frame)
    check_one_origin(origins, pool, remarks, "--assay takes only one assay's.")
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
    problems += _repeated(frame) + _same_scans(frame) + _unreported(frame)
    kinds = pd.Series([f"{row['table']} row {row['problem']}" for row in problems], dtype=str)
    summary += [f"{count:,} × a {kind}." for kind, count in kinds.value_counts().items()]

    files = {f"cohort.{f}": partial(write_frame, frame=frame) for f in formats if f != "sdtm"}
    if "sdtm" in formats:
        findings = microscopic_findings(frame, readouts, source.name)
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


def _repeated(frame: pd.DataFrame) -> list[Row]:
    keys = frame[_SPECIMEN].astype("string").fillna("").apply(lambda texts: texts.str.casefold())
    twins = keys[keys.duplicated(keep=False) & (keys["subject"] != "")]
    fault = "is one of several biopsies of a specimen, which all stay"
    return [
        problem("cohort", list(rows.index), _SPECIMEN, tuple(map(str, key)), fault)
        for key, rows in twins.groupby(_SPECIMEN)
    ]


def _same_scans(frame: pd.DataFrame) -> list[Row]:
    if "slides_sha256" not in frame:
        return []
    scans = frame.drop_duplicates(["biopsy", "slides_sha256"])["slides_sha256"].dropna()
    each = scans.astype("string").str.split("; ").explode()
    shared = each[each.duplicated(keep=False)]
    groups = dict.fromkeys(tuple(rows.index.unique()) for _, rows in shared.groupby(shared))
    keys = frame[_SPECIMEN].astype("string").fillna("")
    fault = "has the same scan as another biopsy, and both stay"
    return [
        problem("cohort", list(lines), _SPECIMEN, tuple(keys.loc[lines[0]]), fault)
        for lines in groups
        if len(lines) > 1
    ]


def _unreported(frame: pd.DataFrame) -> list[Row]:
    failed = frame.loc[frame["evaluable"].isna(), _SPECIMEN].astype("string").fillna("")
    return [
        problem("cohort", [index], _SPECIMEN, tuple(key), "has no report")
        for index, *key in failed.itertuples()
    ]
