"""Several rows of one subject become one observation."""

from collections.abc import Collection, Sequence

import pandas as pd

from pathotyper.cohort.data.dataset import Dataset, is_categorical
from pathotyper.cohort.data.subjects import SPECIMEN
from pathotyper.core.tables import header_key, is_missing
from pathotyper.errors import InputRejected


def merge_repeats(
    data: Dataset,
    frame: pd.DataFrame,
    apart: Sequence[str] = (),
    *,
    exact: Collection[str] = (),
    remedy: str = "",
) -> pd.DataFrame:
    """Merge the rows to one for each subject and each combination of the columns `apart`.

    Each keeps the number of its first line. Numbers are averaged, but never across visits or
    joints. Categories and the columns `exact` must agree. A gap in one row is filled from another.
    A signed result stands alone.
    """
    frame = prefer_signed(data, frame, apart)
    units = unit_codes(data, frame.index, apart)
    if units.is_unique:
        return frame
    varying = frame.groupby(units).nunique() > 1
    # A column such as `time` may be what is measured.
    for name in (name for name in data.specimen_columns if name not in frame):
        specimens = data.categories(name).loc[frame.index].groupby(units).nunique(dropna=False) > 1
        if (mixed := specimens & varying.any(axis=1)).any():
            advice = f"Choose one with --where {name}=VALUE{remedy.format(name)}"
            if header_key(name) in map(header_key, SPECIMEN):
                advice = "Say which each is in a column called joint or visit"
            raise InputRejected(
                f"{_whose(data, units, mixed)} differ in {name}, and specimens are never averaged. "
                f"{advice}."
            )
    merged = frame.groupby(units).transform("first")[~units.duplicated()]
    for name in frame.columns[varying.any()]:
        if name in exact or is_categorical(frame[name]):
            raise InputRejected(
                f"{_whose(data, units, varying[name])} disagree on {name}. "
                "Correct them, or choose rows with --where."
            )
        merged[name] = frame[name].groupby(units).transform("mean")
    how = "Their numbers were averaged" if varying.any(axis=None) else "They agree"
    data.remarks.note(
        f"{units[units.duplicated()].nunique():,} observations have several rows, which count "
        f"once: {len(frame):,} rows became {len(merged):,}. {how}."
    )
    return merged


def prefer_signed(data: Dataset, frame: pd.DataFrame, apart: Sequence[str] = ()) -> pd.DataFrame:
    """Leave out the unsigned results of each specimen that has a signed one."""
    if data.table.find("signed_by") is None:
        return frame
    signed = data.texts("signed_by").loc[frame.index].map(lambda name: not is_missing(name))
    specimens = unit_codes(data, frame.index, [*apart, *data.specimen_columns])
    outranked = ~signed & signed.groupby(specimens).transform("any")
    return data.without(frame, outranked, "it is unsigned, and the specimen has a signed result")


def unit_codes(data: Dataset, lines: pd.Index, apart: Sequence[str]) -> pd.Series:
    """Give each line a number that it shares with the subject's rows that agree in `apart`."""
    keys = [data.subjects.loc[lines], *(data.categories(name).loc[lines] for name in apart)]
    return keys[0].groupby(keys, sort=False, dropna=False).ngroup()


def _whose(data: Dataset, units: pd.Series, faulty: pd.Series) -> str:
    lines = units.index[units == faulty.idxmax()]
    return f"The rows of {data.subjects[lines[0]]} (lines {', '.join(map(str, lines[:4]))})"
