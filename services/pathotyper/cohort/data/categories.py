"""Categories, however they were spelt."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

import pandas as pd

from pathotyper.core.tables import is_missing
from pathotyper.errors import InputRejected

_NO_CALL = frozenset(
    {"not_evaluable", "non_evaluable", "nonevaluable", "unevaluable", "ungraded", "ungradable"}
    | {"indeterminate", "unknown", "missing", "not_done", "?"}
)
"""Results that are counted and shown, but are no group to test."""

YES, NO = {"1", "yes", "y", "true"}, {"0", "no", "n", "false"}

PATHOTYPES = (
    dict.fromkeys(("lymphoid", "lympho_myeloid", "lymphomyeloid"), "lymphoid")
    | dict.fromkeys(("diffuse", "diffuse_myeloid"), "diffuse")
    | dict.fromkeys(("pauci_immune", "pauciimmune", "pauci", "fibroid"), "pauci_immune")
)
"""Ours, by the `category_key` of what pathologists call them."""

_FIRST = (
    *("screening", "baseline", "bl", "pre", "before", "control", "ctrl", "placebo", "vehicle"),
    *("sham", "naive", "healthy", "normal", "wt", "wild_type", "wildtype", "untreated", "none"),
    *("no", "false", "negative", "non_responder", "nonresponder", "poor", "low", "mild"),
    *("low_dose", "medium", "moderate"),
)
"""The usual names of a reference level, and of the lower steps of a scale."""


def category_key(text: str) -> str:
    """Return a key that is the same for all spellings of one category.

    >>> category_key("Pauci-immune"), category_key("1.0"), category_key("RF-")
    ('pauci_immune', '1', 'rf-')
    >>> category_key("Day -7"), category_key("1,000")
    ('day_-7', '1,000')
    >>> category_key("Placebo."), category_key("Re\u0301mission") == category_key("rémission")
    ('placebo', True)
    """
    plain = unicodedata.normalize("NFKC", text).casefold().replace("−", "-")
    bare = re.sub(r"^(\d+)[.,](?!000$)0+$|(?<=\w)\.$", r"\1", plain)
    return re.sub(r"(?<=\w)(?:[\s_]+(?=-\d)|[\s_-]+(?=\w))", "_", bare)


def categories(texts: Sequence[str]) -> pd.Categorical:
    """Turn texts into categories, each under its first spelling.

    A reference comes first, and Week 2 comes before Week 12.
    """
    keys = {text: category_key(text) for text in dict.fromkeys(texts)}
    # As a category, "none" is a response or a treatment, and "-" is the opposite of "+".
    meant = {"none", "-"} if "+" in keys else {"none"}
    spellings: dict[str, str] = {}
    for text, key in keys.items():
        if key in meant or not is_missing(text):
            spellings.setdefault(key, text)
    levels = [spellings[key] for key in sorted(spellings, key=_place)]
    return pd.Categorical([spellings.get(keys[text]) for text in texts], levels)


def is_call(level: str) -> bool:
    return category_key(level) not in _NO_CALL


def find_level(levels: Iterable[str], wanted: str, column: str) -> str:
    by_key = {category_key(level): level for level in levels}
    if (found := by_key.get(category_key(wanted.strip()))) is None:
        known = list_some(list(by_key.values()), 20)
        raise InputRejected(f"There is no {wanted!r} in {column}. Choose from: {known}.")
    return found


def with_reference(labels: pd.Series, level: str | None) -> pd.Series:
    """Return the same column with `level` as its first category, which is the reference."""
    if level is None:
        return labels
    first = find_level(labels.cat.categories, level, str(labels.name))
    return labels.cat.reorder_categories(sorted(labels.cat.categories, key=lambda c: c != first))


def list_some(items: Sequence[object], most: int = 8) -> str:
    """List the first `most` items in words, and say how many more there are.

    >>> list_some(["a", "b", "c"], most=2)
    'a, b and 1 more'
    """
    listed = ", ".join(str(item)[:60] for item in items[:most])
    return f"{listed} and {len(items) - most:,} more" if len(items) > most else listed


def _place(key: str) -> tuple[bool, int, list[str | float]]:
    parts = re.split(r"((?:(?<![^_])-)?\d+(?:\.\d+)?)", key)
    natural = [float(part) if i % 2 else part for i, part in enumerate(parts)]
    return key in _NO_CALL, _FIRST.index(key) if key in _FIRST else len(_FIRST), natural
