"""How well raters agree: observers with each other, and a model with them."""

from collections.abc import Sequence

import pandas as pd

from pathotyper.cohort.agreement.grades import agree_on_categories
from pathotyper.cohort.agreement.measures import agree_on_measures
from pathotyper.cohort.data import Dataset
from pathotyper.cohort.data.dataset import is_categorical
from pathotyper.cohort.data.labels import categories, is_call
from pathotyper.cohort.output.findings import Findings
from pathotyper.errors import InputRejected

_LEAST_SUBJECTS = 5
_MOST_GRADES = 10


def agreement(data: Dataset, raters: Sequence[str], model: str | None = None) -> Findings:
    """Each column is one rater's. The `model` is set against the raters, and is not among them."""
    judged = None if model is None else data.name(model)
    observers = [name for name in data.expand(raters) if name != judged]
    names = observers if judged is None else [*observers, judged]
    if len(names) < 2:
        raise InputRejected("Agreement needs two columns or more. Pass --raters a,b.")
    columns = [data.values(name) for name in names]
    if any(map(is_categorical, columns)):
        columns = _on_one_scale([data.texts(name) for name in names])
    frame = data.complete(*columns, calls_only=False)
    subjects = data.subjects.loc[frame.index]
    if (count := subjects.nunique()) < _LEAST_SUBJECTS:
        raise InputRejected(
            f"Only {count} subjects have every rating; {_LEAST_SUBJECTS} are needed."
        )
    if not subjects.is_unique:
        data.remarks.note(
            f"The {len(frame):,} rows are from {count:,} subjects, so intervals come from a "
            "jackknife over subjects, and a paired test takes each subject’s mean."
        )
    values = pd.unique(frame.to_numpy().ravel())
    if len(values) == 1:
        raise InputRejected("Every rating is the same, so agreement cannot be told from chance.")
    if undecided := [v for v in values if isinstance(v, str) and not is_call(v)]:
        data.remarks.note(
            f"A rating of {' or '.join(undecided)} counts as a category of its own, since leaving "
            "out the hard cases would flatter the raters. --where can leave them out."
        )
    parts = []
    if measured := not is_categorical(columns[0]):
        parts.append(agree_on_measures(frame, observers, judged, subjects))
    if not measured or (len(values) <= _MOST_GRADES and all(map(float.is_integer, values))):
        parts.append(agree_on_categories(frame, observers, subjects, ordered=measured))
    numbers = {"n": len(frame), "subjects": count, "raters": observers, "model": judged}
    return Findings(
        "Agreement",
        [sentence for part in parts for sentence in part.summary],
        numbers | {key: value for part in parts for key, value in part.numbers.items()},
        [section for part in parts for section in part.sections],
        data.remarks,
    )


def _on_one_scale(columns: list[pd.Series]) -> list[pd.Series]:
    """So that one rater's Lymphoid is another's lymphoid."""
    shared = categories([text for column in columns for text in column])
    size = len(columns[0])
    return [
        pd.Series(shared[i * size : (i + 1) * size], column.index, name=column.name)
        for i, column in enumerate(columns)
    ]
