"""How well raters agree: observers with each other, and a model with them."""

from collections.abc import Sequence
from itertools import combinations

import pandas as pd

from pathotyper.cohort.agreement.grades import agree_on_categories
from pathotyper.cohort.agreement.measures import agree_on_measures
from pathotyper.cohort.data import Dataset
from pathotyper.cohort.data.categories import (
    PATHOTYPES,
    categories,
    category_key,
    is_call,
    list_some,
)
from pathotyper.cohort.data.dataset import is_categorical
from pathotyper.cohort.output.findings import CohortReport
from pathotyper.errors import InputRejected

_LEAST_SUBJECTS = 5
_MOST_GRADES = 10


def agreement(data: Dataset, raters: Sequence[str], model: str | None = None) -> CohortReport:
    """Measure how well the raters agree.

    Each column is one rater's. The `model` is set against the raters, and is not among them.
    """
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
            f"Only {count} subjects have all of {list_some(names)}; {_LEAST_SUBJECTS} are needed."
        )
    if not subjects.is_unique:
        data.remarks.note(
            f"The {len(frame):,} rows are from {count:,} subjects, so intervals come from a "
            "jackknife over subjects, and a paired test takes each subject’s mean."
        )
    values = pd.unique(frame.to_numpy().ravel())
    if len(values) == 1:
        raise InputRejected(
            f"Every rating in {list_some(names)} is {values[0]}, so agreement cannot be told from "
            "chance."
        )
    if undecided := [v for v in values if isinstance(v, str) and not is_call(v)]:
        data.remarks.note(
            f"A rating of {' or '.join(undecided)} counts as a category of its own, since leaving "
            "out the hard cases would flatter the raters. --where can leave them out."
        )
    parts = []
    if measured := not is_categorical(columns[0]):
        parts.append(agree_on_measures(frame, observers, judged, subjects))
    else:
        _check_words(frame)
    if not measured or (len(values) <= _MOST_GRADES and all(map(float.is_integer, values))):
        parts.append(agree_on_categories(frame, observers, subjects, ordered=measured))
    numbers = {"n": len(frame), "subjects": count, "raters": observers, "model": judged}
    return CohortReport(
        "Agreement",
        [sentence for part in parts for sentence in part.summary],
        numbers | {key: value for part in parts for key, value in part.numbers.items()},
        [section for part in parts for section in part.sections],
        data.remarks,
    )


def _on_one_scale(columns: list[pd.Series]) -> list[pd.Series]:
    """So that one rater's Lymphoid is another's lymphoid, or lympho-myeloid."""
    texts = (text for column in columns for text in column)
    shared = categories([PATHOTYPES.get(category_key(text), text) for text in texts])
    size = len(columns[0])
    return [
        pd.Series(shared[i * size : (i + 1) * size], column.index, name=column.name)
        for i, column in enumerate(columns)
    ]


def _check_words(frame: pd.DataFrame) -> None:
    """Raters with two codes for one thing, such as 1 and yes, would seem never to agree."""
    words = {name: sorted(filter(is_call, frame[name].unique())) for name in frame}
    for (first, ours), (second, theirs) in combinations(words.items(), 2):
        if ours and theirs and set(ours).isdisjoint(theirs):
            raise InputRejected(
                f"{first} holds {list_some(ours)}, and {second} {list_some(theirs)}. Give "
                "each category one name in both."
            )
