"""The rows that an analysis may use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any, TypeAlias

import pandas as pd

from pathotyper.cohort.data.categories import (
    NO,
    categories,
    category_key,
    find_level,
    is_call,
    list_some,
)
from pathotyper.cohort.data.files import open_table, stores_numbers
from pathotyper.cohort.data.origins import ORIGINS, check_one_origin
from pathotyper.cohort.data.subjects import find_subject, identities, row_namer, specimen_columns
from pathotyper.cohort.output.findings import Remarks
from pathotyper.core.tables import TextTable, is_missing, is_number
from pathotyper.errors import InputRejected

_SAMPLED_CELLS = 200

Column: TypeAlias = pd.Series
"""Floats or categories, indexed by the table's line and named as its header has it."""


@dataclass(frozen=True)
class Selection:
    """What the user says about the rows."""

    subject: Sequence[str] = ()
    """The columns that together name a subject. Without any, the usual names are looked for."""
    independent: bool = False
    """Each row is another subject."""
    where: Sequence[tuple[str, Sequence[str]]] = ()
    """Only rows with one of these values in each of these columns."""
    pool: bool = False
    """Results of different models may be pooled."""


class Dataset:
    """A table's chosen rows. `used` names the columns to be analysed; `*` matches any text."""

    def __init__(self, table: TextTable, used: Sequence[str], selection: Selection) -> None:
        self.table, self.remarks = table, Remarks()
        self.lines = self._all_lines = pd.Index(list(table.lines))
        for name, wanted in selection.where:
            labels = self.categories(name)
            levels = [find_level(labels.cat.categories, value, name) for value in wanted]
            self.lines = self.lines[labels.isin(levels)]
            self.remarks.note(f"Only rows whose {labels.name} is {' or '.join(levels)} are used.")
        measured = {table.column(name) for name in self.expand(used)}
        origins = (n for i, n in enumerate(table.header) if n in ORIGINS and i not in measured)
        columns, choice = map(self.categories, origins), "--where takes only some."
        check_one_origin(columns, row_namer(table), selection.pool, self.remarks, choice)
        self.subjects = self._subjects(selection, measured)
        self.specimen_columns = specimen_columns(table)
        chosen = {table.column(name) for name, _ in selection.where}
        verdict = table.find("evaluable")
        self._readouts = [] if verdict is None or verdict in chosen else table.header[:verdict]
        """They stand before `evaluable`. Clinical columns, which hold either way, follow it."""

    def expand(self, patterns: Iterable[str]) -> list[str]:
        """Return the headers that the names and patterns stand for, each once."""
        names = []
        for pattern in patterns:
            wild = pattern.casefold().replace("[", "[[]")
            headers = self.table.header if "*" in pattern else ()
            found = [name for name in headers if fnmatchcase(name.casefold(), wild)]
            names += found or [self.name(pattern)]
        return list(dict.fromkeys(filter(None, names)))

    def varying(self, patterns: Iterable[str]) -> list[str]:
        """Return the headers as `expand` does, but skip empty or constant ones among several.

        Those that are skipped are named in the remarks.
        """
        names = self.expand(patterns)
        flat = [name for name in names if len(names) > 1 and self.values(name).nunique() < 2]
        if not flat or flat == names:
            return names
        self.remarks.note(f"Skipped, as empty or the same in every row: {list_some(flat, 200)}.")
        return [name for name in names if name not in flat]

    def name(self, name: str) -> str:
        return self.table.header[self.table.column(name)]

    def texts(self, name: str) -> Column:
        return self._chosen(self.table.texts(self.table.column(name)), name)

    def numbers(self, name: str) -> Column:
        column = self.table.column(name)
        if not self._holds_numbers(column):
            words = list_some(list(self.categories(name).cat.categories), 3)
            raise InputRejected(f"{self.name(name)} holds words ({words}), and numbers are needed.")
        return self._chosen(self.table.numbers(column), name)

    def categories(self, name: str) -> Column:
        return self._chosen(categories(self.table.texts(self.table.column(name))), name)

    def values(self, name: str) -> Column:
        """Return a column as numbers if most of its cells or values are, and else as categories."""
        numeric = self._holds_numbers(self.table.column(name))
        return self.numbers(name) if numeric else self.categories(name)

    def complete(self, *columns: Column, calls_only: bool = True, task: str = "") -> pd.DataFrame:
        """Return the rows that have a value in every column.

        The others are named in the remarks.
        """
        frame = pd.concat(columns, axis=1, join="inner")
        if frame.columns.has_duplicates:
            twice = frame.columns[frame.columns.duplicated()][0]
            raise InputRejected(f"{twice} is given in two roles. Choose another column for one.")
        scope = f" (for {task} only)" if task else ""
        frame = self.evaluable(frame, scope)
        for name in frame:
            frame = self.without(frame, frame[name].isna(), f"no {name}{scope}")
            if calls_only and is_categorical(frame[name]):
                for level in (lv for lv in frame[name].cat.categories if not is_call(lv)):
                    frame = self.without(frame, frame[name] == level, f"{name} is {level}")
        if frame.empty:
            causes = (f"{len(at):,} × {why}" for why, at in self.remarks.left_out.items())
            raise InputRejected(f"No row can be used: {'; '.join(causes)}.")
        return frame

    def evaluable(self, frame: pd.DataFrame, scope: str = "") -> pd.DataFrame:
        """Leave out the biopsies that are not evaluable, if the frame has any of their figures."""
        figures = frame.select_dtypes("number").columns.isin(self._readouts)
        if not figures.any() or self.name("evaluable") in frame:
            return frame
        verdicts = self.texts("evaluable").loc[frame.index].map(category_key)
        return self.without(frame, verdicts.isin(NO), f"the biopsy is not evaluable{scope}")

    def without(self, frame: pd.DataFrame, unfit: Column, reason: str) -> pd.DataFrame:
        lines = frame.index[unfit]
        subjects = self.subjects.loc[lines].tolist() if self.subject_columns else []
        self.remarks.leave_out(reason, lines.tolist(), subjects)
        kept = frame[~unfit]
        for name in kept.select_dtypes("category").columns:
            kept[name] = kept[name].cat.remove_unused_categories()
        return kept

    def _holds_numbers(self, column: int) -> bool:
        if stores_numbers(self.table, column):
            return True
        given = (text for text in self.table.texts(column) if not is_missing(text))
        sample = list(islice(given, _SAMPLED_CELLS))
        numbers = list(filter(is_number, sample))
        # Most of a laboratory's values may be one text, such as <5.
        return 2 * len(numbers) >= len(sample) or 2 * len(set(numbers)) > len(set(sample))

    def _chosen(self, values: Any, name: str) -> Column:
        whole = pd.Series(values, self._all_lines, name=self.name(name))
        column: Column = whole.loc[self.lines]
        return column.cat.remove_unused_categories() if is_categorical(column) else column

    def _subjects(self, selection: Selection, measured: set[int]) -> Column:
        table, lines = self.table, self._all_lines
        columns = [table.column(name) for name in selection.subject]
        if not columns and not selection.independent:
            columns = [] if (found := find_subject(table, measured)) is None else [found]
        self.subject_columns = [table.header[column] for column in columns]
        if not columns:
            self.remarks.note("No column names the subject, so each row counts as another one.")
            return pd.Series([f"line {line}" for line in self.lines], self.lines)
        parts = zip(*(identities(table, column) for column in columns), strict=True)
        keys = pd.Series(["\n".join(part) if all(part) else None for part in parts], lines)
        spelt = zip(*(table.texts(column) for column in columns), strict=True)
        names = pd.Series(list(map(" / ".join, spelt)), lines)
        subjects: Column = names.groupby(keys.factorize()[0]).transform("first")[keys.notna()]
        label = " and ".join(self.subject_columns)
        self.remarks.note(f"Each subject is named in the column {label}.")
        self.remarks.leave_out(f"no {label}", self.lines.difference(subjects.index).tolist())
        self.lines = self.lines.intersection(subjects.index)
        return subjects.loc[self.lines]


def is_categorical(column: Column) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)


def open_dataset(path: Path, used: Sequence[str], selection: Selection) -> Dataset:
    expected = [*used, *selection.subject, *(name for name, _ in selection.where)]
    return Dataset(open_table(path, expected), used, selection)
