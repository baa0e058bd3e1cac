"""Joining the user's clinical table to the results, and naming every row that does not fit."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pathotyper.cohort.data.categories import category_key
from pathotyper.cohort.data.files import open_table, table_of
from pathotyper.cohort.data.subjects import (
    JOINT,
    SITE,
    VISIT,
    identities,
    subdivided,
    subject_columns,
)
from pathotyper.cohort.output.findings import Row
from pathotyper.cohort.table.typed import typed_frame
from pathotyper.core.tables import TextTable
from pathotyper.errors import InputRejected

_BIOPSY = ("biopsy", "biopsy id", "biopsy name")
_OTHERS = {"visit": VISIT, "joint": JOINT, "site": SITE}
Key = tuple[str, ...]


class Joined(NamedTuple):
    frame: pd.DataFrame
    """The results' rows, all of them and in their order."""
    by: list[str]
    problems: list[Row]


def join_clinical(results: pd.DataFrame, path: Path, subject: str | None = None) -> Joined:
    """Join the clinical table by subject, and by visit and joint where both tables have them.

    Failing that, it is joined by biopsy.
    """
    expected = ["subject", *_BIOPSY, *VISIT, *([subject] if subject else [])]
    table = open_table(path, expected, "clinical table")
    clinical, own = typed_frame(table), table_of(results)
    columns = _shared_columns(table, subject, "core" in results and results["core"].count() > 0)
    if "biopsy" in columns and "name" in results:
        own = _by_known_name(results, set(identities(table, columns["biopsy"])))
    by = _choose_keys(own, table, columns)
    wanted = _keys(own, {field: own.column(field) for field in by})
    lines: dict[Key, list[int]] = {}
    for line, key in zip(table.lines, _keys(table, {f: columns[f] for f in by}), strict=True):
        lines.setdefault(key, []).append(line)

    details = clinical.drop(columns=[table.header[columns[field]] for field in by])
    problems, usable, present = [], {}, set(wanted)
    loose = {_without_zeros(key) for key in present}
    for key, same in lines.items():
        faults = []
        if not key[0]:
            faults.append(f"names no {by[0]}")
        elif len(same) > 1 and len(details.loc[same].drop_duplicates()) > 1:
            faults.append("is repeated with other values, so none of them was joined")
        else:
            usable[key] = same[0]
            faults += ["is repeated, and was joined once"] * (len(same) > 1)
        if key[0] and key not in present:
            hint = ", but for leading zeros" if _without_zeros(key) in loose else ""
            faults.append(f"has no biopsy{hint}")
        problems += [problem("clinical", same, by, key, fault) for fault in faults]
    if not present & set(lines):
        raise InputRejected(_nothing_matches(by, wanted, list(lines)))
    problems += [
        problem("cohort", [line], by, key, "has no clinical row")
        for line, key in zip(own.lines, wanted, strict=True)
        if key not in lines or not key[0]
    ]

    if "subject" in columns and "subject" in own.header:
        theirs = dict(zip(table.lines, identities(table, columns["subject"]), strict=True))
        ours = identities(own, own.column("subject"))
        problems += [
            problem("cohort", [line], by, key, "has another subject in its clinical row")
            for line, key, name in zip(own.lines, wanted, ours, strict=True)
            if name and key in usable and theirs[usable[key]] not in ("", name)
        ]

    fields = {table.header[column]: field for field, column in columns.items()}
    added = details.rename(columns=fields).reindex([usable.get(key, 0) for key in wanted])
    return Joined(_beside(results, added.set_axis(results.index)), by, problems)


def problem(table: str, lines: list[int], by: list[str], key: Key, fault: str) -> Row:
    """Describe rows that do not fit. A biopsy's name may be a file's, and so is not shown."""
    shown = [f"{field} {value or '–'}" for field, value in zip(by, key, strict=True)]
    who = ", ".join(shown[by[0] == "biopsy" :])
    return {"table": table, "lines": ", ".join(map(str, lines)), "row": who, "problem": fault}


def _shared_columns(table: TextTable, subject: str | None, has_cores: bool) -> dict[str, int]:
    """The clinical table's columns for the results' own fields."""
    subjects = [table.column(subject)] if subject else subject_columns(table)
    if len(subjects) > 1 and (named := table.find("subject", "subject id")) is not None:
        subjects = [named]
    if len(subjects) > 1:
        names = " and ".join(table.header[column] for column in subjects)
        raise InputRejected(f"{names} could each name the subject. Pass --subject COLUMN.")
    found = {field: table.find(*names) for field, names in (_OTHERS | {"biopsy": _BIOPSY}).items()}
    found["subject"] = subjects[0] if subjects else None
    found["core"] = table.find("core", "core id", "spot") if has_cores else None
    return {field: column for field, column in found.items() if column is not None}


def _by_known_name(results: pd.DataFrame, known: set[str]) -> TextTable:
    """A server's `biopsy` is its id, where the laboratory may know only the `name` that it gave."""
    ids, names = (results[column].astype("string") for column in ("biopsy", "name"))
    by_name = names.str.casefold().isin(known) & ~ids.str.casefold().isin(known)
    return table_of(results.assign(biopsy=ids.mask(by_name, names)))


def _choose_keys(own: TextTable, clinical: TextTable, columns: dict[str, int]) -> list[str]:
    filled = {f for f in columns if f in own.header and any(own.texts(own.column(f)))}
    if "core" in filled:
        if "biopsy" not in filled and len(set(own.texts(own.column("biopsy")))) > 1:
            raise InputRejected(
                "Every array has a core A1. Give the clinical table a column called biopsy, with "
                "the names in summary.csv."
            )
        return ["biopsy", "core"] if "biopsy" in filled else ["core"]
    if "biopsy" in filled:
        names = set(identities(own, own.column("biopsy")))
        if "subject" not in filled or not names.isdisjoint(identities(clinical, columns["biopsy"])):
            return ["biopsy"]
    if "subject" not in columns:
        raise InputRejected(
            "The clinical table has no column for the subject or the biopsy. Pass --subject COLUMN."
        )
    if "subject" not in filled:
        raise InputRejected(
            "The results name no subjects. Give the clinical table a column called biopsy, with "
            "the names in summary.csv, or analyse from a manifest that has subjects."
        )
    by: list[str] = [field for field in ("subject", "visit", "joint") if field in filled]
    if "site" in filled:  # it is part of the key only where sites number their own subjects
        ours = subdivided(*(identities(own, own.column(f)) for f in ("subject", "site")))
        theirs = subdivided(*(identities(clinical, columns[f]) for f in ("subject", "site")))
        by += ["site"] * bool(ours or theirs)
    return by


def _keys(table: TextTable, columns: dict[str, int]) -> list[Key]:
    parts = []
    for field, column in columns.items():
        texts = identities(table, column)
        if field not in ("subject", "biopsy"):
            forms = {text: _without_zeros((category_key(text),))[0] for text in set(texts)}
            texts = [re.sub(r"(?<=\D)_|_(?=\D)", "", forms[text]) for text in texts]
        parts.append(texts)
    return list(zip(*parts, strict=True))


def _without_zeros(key: Key) -> Key:
    return tuple(re.sub(r"(?<![\d.])0+(?=\d)", "", part) for part in key)


def _nothing_matches(by: list[str], results: list[Key], clinical: list[Key]) -> str:
    zeros = set(map(_without_zeros, results)) & set(map(_without_zeros, clinical))
    return (
        f"No clinical row matches a biopsy by {' and '.join(by)}: the results have "
        f"{' / '.join(results[0])}, and the clinical table {' / '.join(clinical[0])}."
        + " They differ in leading zeros, which a spreadsheet drops from numbers."
        * bool(zeros)
    )


def _beside(results: pd.DataFrame, added: pd.DataFrame) -> pd.DataFrame:
    """A clinical column fills a field that the results leave empty. It replaces nothing."""
    empty = [n for n in ("subject", *_OTHERS, "batch") if n in results and results[n].isna().all()]
    filled = results.assign(**{name: added[name] for name in empty if name in added})
    taken = {name.casefold() for name in results.columns}
    added = added.drop(columns=empty, errors="ignore")
    return filled.join(
        added.rename(columns=lambda n: f"clinical_{n}" if str(n).casefold() in taken else n)
    )
