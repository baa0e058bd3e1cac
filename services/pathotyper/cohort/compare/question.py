"""What one comparison is of: a column as it is, or its change from each subject's baseline."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd

from pathotyper.cohort.compare.scale import require_positive
from pathotyper.cohort.data import Dataset, merge_repeats
from pathotyper.cohort.data.categories import find_level, list_some
from pathotyper.cohort.data.dataset import is_categorical
from pathotyper.cohort.data.repeats import unit_codes
from pathotyper.cohort.data.subjects import joint_columns
from pathotyper.errors import InputRejected

BASELINE = "baseline"
"""As a covariate, the subject's own value at baseline."""


@dataclass(frozen=True)
class Baseline:
    column: str
    level: str
    adjusted: bool = False
    """Whether the value there is a covariate."""


@dataclass(frozen=True)
class Question:
    heading: str
    values: pd.Series
    factors: list[pd.Series]
    """The group comes first."""
    covariates: list[pd.Series]
    of_change: bool = False

    def by_stratum(self, data: Dataset) -> Iterator["Question"]:
        """Yield the question for each level of the second factor, or as it is if there is none."""
        group, *strata = self.factors
        if not strata:
            yield self
            return
        frame = data.complete(self.values, *strata)
        for level, values in frame.iloc[:, 0].groupby(frame.iloc[:, 1]):
            heading = f"{self.heading}, where {strata[0].name} is {level!s}"
            yield replace(self, heading=heading, values=values, factors=[group])


def changes_from(
    data: Dataset, question: Question, baseline: Baseline, *, ratio: bool
) -> Iterator[Question]:
    """Yield a question for the change from the baseline visit to each other one.

    Groups and covariates are those of the baseline's row, since the treatment may change them.
    """
    name, visits = str(question.values.name), data.categories(baseline.column)
    _check_roles(question, str(visits.name))
    data.remarks.note("Each subject’s group and covariates are those of its row at the baseline.")
    start = find_level(visits.cat.categories, baseline.level, str(visits.name))
    joints = [other for other in joint_columns(data.table) if other != visits.name]
    frame = data.complete(question.values, visits)
    frame = merge_repeats(data, frame, [str(visits.name), *joints])
    if ratio:
        require_positive(frame[name], data.subjects)
    specimens, first = unit_codes(data, frame.index, joints), frame[visits.name] == start
    origins = specimens.map(pd.Series(frame.index[first], specimens[first].to_numpy()))
    lack = f"the subject{'’s joint' * bool(joints)} has no {name} at"
    later = data.without(frame[~first], origins[~first].isna(), f"{lack} {start}")
    if later.empty:
        raise InputRejected(f"No subject has {name} at {start} and at another {visits.name}.")
    for visit, rows in later.groupby(str(visits.name)):
        starts = origins[rows.index].astype(int)
        lost = ~frame.index[first].isin(starts)
        data.without(frame[first], pd.Series(lost, frame.index[first]), f"{lack} {visit!s}")
        before, *carried = (
            pd.Series(given[starts].array, rows.index, name=given.name)
            for given in (frame[name], *question.factors, *question.covariates)
        )
        values = rows[name] / before if ratio else rows[name] - before
        factors, covariates = carried[: len(question.factors)], carried[len(question.factors) :]
        label = f"{name}, as a ratio to {start}" if ratio else f"change in {name}"
        yield Question(
            f"{name} from {start} to {visit!s}",
            values.round(12).rename(label),  # or rounding error would break the ties
            [factor for factor in factors if factor.name != visits.name],
            covariates + [before.rename(BASELINE)] * baseline.adjusted,
            of_change=True,
        )


def _check_roles(question: Question, visit: str) -> None:
    name, group = question.values.name, question.factors[0].name
    if group == visit:
        raise InputRejected(
            "--baseline compares changes between groups, such as arms. To compare the levels of "
            f"{visit}, leave it out."
        )
    if is_categorical(question.values):
        raise InputRejected(
            f"{name} holds words ({list_some(list(question.values.cat.categories), 3)}), which "
            f"cannot be subtracted. For their changes, pass --group {visit} --by {group} in place "
            "of --baseline."
        )
