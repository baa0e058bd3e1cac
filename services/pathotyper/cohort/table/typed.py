"""A table's text as typed columns, for formats that tell numbers from words."""

import re

import pandas as pd

from pathotyper.analysis import Biopsy
from pathotyper.cohort.data.subjects import subject_columns
from pathotyper.core.tables import TextTable, is_missing, is_number
from pathotyper.errors import InputRejected

_NAMES = {"biopsy", "blocks", "same_scan_as", *Biopsy.model_fields}
_CODE = re.compile(r"0\d+|\+\d+|\d{16,}")
"""Digits that a number would lose."""


def typed_frame(table: TextTable) -> pd.DataFrame:
    """Return a table as typed columns, indexed by line.

    Names and ids stay text, whatever they look like.
    """
    subjects = subject_columns(table)
    columns: dict[str, pd.Series] = {}
    for i, name in enumerate(table.header):
        texts = pd.Series(table.texts(i), dtype="string")
        given = [text for text in texts.unique() if not is_missing(text)]
        if not name and not given:
            continue
        if (name := name or f"column_{i + 1}") in columns:
            raise InputRejected(f"Line {table.header_line} has two columns for {name}. Rename one.")
        columns[name] = texts.mask(texts == "")
        if not given or i in subjects or name.casefold() in _NAMES:
            continue
        if all(text.casefold() in ("true", "false") for text in given):
            columns[name] = (texts.str.casefold() == "true").where(texts.isin(given))
        elif all(is_number(text) and not _CODE.fullmatch(text) for text in given):
            columns[name] = pd.Series(table.numbers(i)).convert_dtypes()
    return pd.DataFrame(columns).set_axis(list(table.lines))
