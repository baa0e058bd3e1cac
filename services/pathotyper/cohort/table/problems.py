"""The rows of a cohort table that someone should look at."""

import pandas as pd

from pathotyper.cohort.data.categories import list_some
from pathotyper.cohort.output.findings import Row
from pathotyper.cohort.table.joining import problem

SPECIMEN_FIELDS = ["subject", "visit", "joint"]


def find_problems(frame: pd.DataFrame) -> list[Row]:
    """Return the repeated specimens and scans, missing reports and contradictory reads."""
    problems = _repeated(frame) + _same_scans(frame)
    problems += _marked(frame, frame["evaluable"].isna(), "has no report")
    if "read_query" in frame:
        fault = "has a blind read that contradicts itself (see read_query)"
        problems += _marked(frame, frame["read_query"].notna(), fault)
    return problems


def _repeated(frame: pd.DataFrame) -> list[Row]:
    keys = (
        frame[SPECIMEN_FIELDS].astype("string").fillna("").apply(lambda texts: texts.str.casefold())
    )
    twins = keys[keys.duplicated(keep=False) & (keys["subject"] != "")]
    fault = "is one of several biopsies of a specimen, which all stay"
    return [
        problem("cohort", list(rows.index), SPECIMEN_FIELDS, tuple(map(str, key)), fault)
        for key, rows in twins.groupby(SPECIMEN_FIELDS)
    ]


def _same_scans(frame: pd.DataFrame) -> list[Row]:
    if "slides_sha256" not in frame:
        return []
    scans = frame.drop_duplicates(["biopsy", "slides_sha256"])["slides_sha256"].dropna()
    each = scans.astype("string").str.split("; ").explode()
    shared = each[each.duplicated(keep=False)]
    groups = dict.fromkeys(tuple(rows.index.unique()) for _, rows in shared.groupby(shared))
    keys = frame[SPECIMEN_FIELDS].astype("string").fillna("")
    fault = "has the same scan as another biopsy, and both stay"
    return [
        problem("cohort", list(lines), SPECIMEN_FIELDS, tuple(keys.loc[lines[0]]), fault)
        for lines in groups
        if len(lines) > 1
    ]


def _marked(frame: pd.DataFrame, marks: pd.Series, fault: str) -> list[Row]:
    rows = frame.loc[marks, SPECIMEN_FIELDS].astype("string").fillna("").itertuples()
    return [problem("cohort", [index], SPECIMEN_FIELDS, tuple(key), fault) for index, *key in rows]


def summarise_problems(problems: list[Row]) -> list[str]:
    """Return a sentence for each kind of problem, which names the first rows that have it."""
    names: dict[str, list[str]] = {}
    for row in problems:
        given = [part for part in row["row"].split(", ") if part and not part.endswith(" –")]
        name = " ".join(given) or f"line {row['lines']}"
        names.setdefault(f"{row['table']} row {row['problem']}", []).append(name)
    return [f"{len(rows):,} × a {kind}: {list_some(rows, 5)}." for kind, rows in names.items()]
