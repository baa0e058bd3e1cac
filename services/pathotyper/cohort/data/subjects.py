"""Which rows come from one subject, and which from one specimen."""

import functools
import re
from collections.abc import Callable, Collection

import pandas as pd

from pathotyper.core.tables import TextTable, header_key, is_missing
from pathotyper.errors import InputRejected

_SUBJECT = re.compile(
    r"(subject|subj|patient|pat|pt|participant|person|individual|case|donor|animal|mouse|rat)"
    r"(id|no|nr|num|number|code|name|barcode|identifier)?|usubjid|pid|mrn|bcrpatientbarcode"
)
_MAYBE_SUBJECT = re.compile(
    r"(record|study|sample|specimen|biopsy|slide|image)?(id|name|code)|sample|specimen|biopsy"
    r"|slide|image|.*(subject|patient|donor|animal|mouse|case).*(id|nummer|number)"
)
_NO_SUBJECT = re.compile(
    r"(site|cent(er|re)|visit|batch|arm|group|cohort|plate|run|scanner|rater)(id|code|name)?"
    r"|.*(sha256|date|version)"
)
_CODE = re.compile(r"(?=.*\d)(?=.*[^\W\d_])[\w.-]+")
VISIT = (
    *("visit", "visit id", "visit no", "visit number", "visit name", "visitnum", "avisit"),
    *("timepoint", "week"),
)
JOINT = ("joint", "side", "knee", "knee side", "limb", "leg", "paw", "laterality")
SITE = ("site", "site id", "centre", "center")
SPECIMEN = ("sample", "sample id", "biopsy", "biopsy id", "specimen", "specimen id")
_TIMES = (
    *("time", "period", "day", "days", "study day", "weeks", "month", "months"),
    *("visit date", "biopsy date", "collection date", "collected"),
    *("event name", "redcap event name"),
)
"""They tell visits apart too, but seldom hold the names that results have for them."""
_SIDE = re.compile(r"(?<![a-z])(?:l(?:eft)?|r(?:ight)?)(?![a-z])")


def specimen_columns(table: TextTable) -> list[str]:
    """Return the headers of the columns that tell one specimen of a subject from another."""
    joints = _filled(table, JOINT)
    names = [] if joints else _filled(table, SPECIMEN)
    knees = any("mouse-knee" in table.texts(column) for column in _filled(table, ["assay"]))
    names = [i for i in names if knees or _names_specimens(table, i)]
    return [table.header[i] for i in (*_filled(table, (*VISIT, *_TIMES)), *joints, *names)]


def joint_columns(table: TextTable) -> list[str]:
    return [table.header[i] for i in _filled(table, JOINT)]


def _filled(table: TextTable, names: Collection[str]) -> list[int]:
    keys = set(map(header_key, names))
    bare = (header_key(name.removeprefix("clinical_")) for name in table.header)
    return [i for i, key in enumerate(bare) if key in keys and any(identities(table, i))]


def _names_specimens(table: TextTable, column: int) -> bool:
    """By its header, or by names such as m1-left and m1-right."""
    sides = {side[0] for side in _SIDE.findall(" ".join(identities(table, column)))}
    return len(sides) == 2 or header_key(table.header[column]).startswith("specimen")


def subject_columns(table: TextTable) -> list[int]:
    """Return the columns with a usual name for the subject, unless empty or only yes and no."""
    named = (i for i, name in enumerate(table.header) if _SUBJECT.fullmatch(header_key(name)))
    flags = {"", "0", "1", "yes", "no", "true", "false", "case", "control"}
    return [i for i in named if not set(identities(table, i)) <= flags]


def row_namer(table: TextTable) -> Callable[[int], str]:
    """Return what names a line's biopsy: by subject, visit and joint, or else by its own name."""

    @functools.cache
    def names() -> dict[int, str]:
        subjects, biopsies = subject_columns(table)[:1], _filled(table, ["biopsy"])[:1]
        specimens = [*subjects, *_filled(table, VISIT)[:1], *_filled(table, JOINT)[:1]]
        known: dict[int, str] = {}
        for columns in biopsies, specimens * bool(subjects):
            rows = zip(table.lines, *map(table.texts, columns), strict=True)
            known |= {line: " ".join(filter(None, row)) for line, *row in rows if any(row[:1])}
        return known

    return lambda line: names().get(line, f"line {line}")


def identities(table: TextTable, column: int) -> list[str]:
    """Return a column's ids for comparing.

    Letter case makes no other subject, but leading zeros do.
    """
    return ["" if is_missing(text) else text.casefold() for text in table.texts(column)]


def find_subject(table: TextTable, measured: Collection[int]) -> int | None:
    """Return the subject's column, or None if nothing suggests that rows share a subject.

    Where that is in doubt, it refuses. `measured` columns are not suspected of being ids.
    """
    if not (found := subject_columns(table)):
        for column in range(len(table.header)):
            if column not in measured and (repeated := _repeated_id(table, column)):
                raise InputRejected(
                    f"{repeated!r} is in several rows of {table.header[column]}, which may name "
                    "subjects. Pass --subject COLUMN, or --independent if each row is another one."
                )
        return None
    first, subjects = table.header[found[0]], identities(table, found[0])
    for other in found[1:]:
        others = identities(table, other)
        if odd := subdivided(subjects, others) or subdivided(others, subjects):
            raise InputRejected(
                f"{first} and {table.header[other]} could each name the subject, and they "
                f"disagree on {odd}. Pass --subject COLUMN."
            )
    site = table.find(*SITE)
    if site is not None and (odd := subdivided(subjects, identities(table, site))):
        raise InputRejected(
            f"{first} {table.texts(found[0])[subjects.index(odd)]} is at two sites. Pass "
            f"--subject {first!r} if that is one subject, or "
            f"--subject '{table.header[site]},{first}' if each site numbers its own."
        )
    return found[0]


def subdivided(wholes: list[str], parts: list[str]) -> str | None:
    """Return the first of the wholes that goes with two parts, if any does."""
    seen: dict[str, str] = {}
    pairs = filter(all, zip(wholes, parts, strict=True))
    return next((whole for whole, part in pairs if seen.setdefault(whole, part) != part), None)


def _repeated_id(table: TextTable, column: int) -> str | None:
    """A value that repeats in a column that looks like ids, by its name or by codes such as P01."""
    name = table.header[column]
    if _NO_SUBJECT.fullmatch(key := header_key(name)):
        return None
    texts = pd.Series(table.texts(column))
    named = _MAYBE_SUBJECT.fullmatch(key) or re.search(r"(?i:[\W_]id)$|[a-z]I[dD]$", name)
    if not named and not all(_CODE.fullmatch(text) for text in texts[:50] if text):
        return None
    counts = texts[~texts.map(is_missing)].value_counts()
    plenty = len(counts) >= (2 if named else 6)
    return str(counts.index[0]) if plenty and counts.iloc[0] > 1 else None
