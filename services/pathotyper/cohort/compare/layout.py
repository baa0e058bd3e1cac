"""Which factors vary within a subject, and which only between subjects."""

import math
from dataclasses import dataclass

import pandas as pd

from pathotyper.cohort.data import Dataset, merge_repeats
from pathotyper.cohort.data.categories import list_some
from pathotyper.errors import InputRejected

_REMEDY = ", or compare them with --by {0}"


@dataclass(frozen=True)
class Layout:
    """One value for each subject and each combination of the `within` factors."""

    values: pd.Series
    factors: pd.DataFrame
    """The group comes first."""
    subjects: pd.Series
    within: list[str]

    @property
    def groups(self) -> pd.Series:
        return self.factors.iloc[:, 0]

    def by_subject(self) -> pd.DataFrame:
        """Return a row for each subject, and a column for each combination of `within` factors."""
        cells = [self.factors[name] for name in self.within]
        return self.values.set_axis([self.subjects, *cells]).unstack(self.within).sort_index(axis=1)


def lay_out(data: Dataset, frame: pd.DataFrame) -> Layout:
    """Find which factors vary within a subject. `frame` holds the values and then the factors."""
    value, *factors = frame.columns
    frame = merge_repeats(data, frame, factors, remedy=_REMEDY if len(factors) == 1 else "")
    subjects = data.subjects.loc[frame.index]
    within = []
    for name in factors:
        if frame[name].nunique() < 2:
            raise InputRejected(
                f"All rows with {value} have one {name}, {frame[name].iloc[0]}, so nothing is "
                "compared."
            )
        several = frame[name].groupby(subjects).nunique() > 1
        if several.any() and name not in data.specimen_columns:
            _check_repeated(frame[value], subjects, name, several)
        within += [name] * bool(several.any())
    return Layout(frame[value], frame[factors], subjects, within)


def _check_repeated(values: pd.Series, subjects: pd.Series, name: str, several: pd.Series) -> None:
    """A pathotype that changes between visits is no treatment that each subject gets in turn."""
    if several.mean() < 0.5:
        fact = f"Most subjects have one {name}"
    elif values.groupby(subjects).nunique().max() == 1:
        fact = f"Each subject has one {values.name}"
    else:
        return
    raise InputRejected(
        f"{fact}, but {list_some(list(several.index[several]), 3)} have several values of {name}. "
        "Correct them, or choose rows with --where, such as one visit."
    )


def balanced(data: Dataset, layout: Layout) -> Layout:
    """Return the layout without the subjects that miss a repeated measure.

    Too small a cell is refused.
    """
    frame = layout.values.to_frame().join(layout.factors)
    if layout.within:
        measures = math.prod(frame[name].nunique() for name in layout.within)
        partial = layout.subjects.groupby(layout.subjects).transform("size") < measures
        lack = f"the subject lacks {layout.values.name} for some {' or '.join(layout.within)}"
        if (complete := layout.subjects[~partial].nunique()) < 3:
            raise InputRejected(
                f"Only {complete} subjects have {layout.values.name} for every "
                f"{' and '.join(layout.within)}. Choose fewer with --where {layout.within[0]}=A,B."
            )
        frame = data.without(frame, partial, lack)
    factors = frame[layout.factors.columns]
    sizes = factors.groupby(list(factors.columns), observed=False).size()
    # One group of a single subject can still be ranked among the others.
    if sizes.min() < (1 if factors.shape[1] == 1 else 2) or (sizes > 1).sum() < 2:
        levels = sizes.index.to_frame().iloc[sizes.argmin()]
        members = list(layout.subjects[frame.index][(factors == levels).all(axis=1)])
        raise InputRejected(
            f"Where {' and '.join(f'{name} is {level}' for name, level in levels.items())}, "
            f"{f'only {members[0]}' if members else 'no subject'} has {layout.values.name}, which "
            "is too few to compare. Leave that group out with --where."
        )
    if sizes.min() == 1:
        alone = factors.iloc[:, 0][~factors.duplicated(keep=False)]
        lone = list_some([f"{layout.subjects[line]} in {alone[line]}" for line in alone.index])
        data.remarks.note(f"One subject is alone in its {alone.name}: {lone}. Check the spelling.")
    return Layout(frame.iloc[:, 0], factors, layout.subjects.loc[frame.index], layout.within)
