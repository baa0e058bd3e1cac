"""When each biopsy was taken, in SDTM's terms."""

import re

import pandas as pd

from pathotyper.cohort.data.categories import categories, category_key, list_some
from pathotyper.cohort.output.findings import Remarks
from pathotyper.errors import InputRejected

_UNTREATED = re.compile(
    r"screening|baseline|bl|pre(_?(treatment|dose))?|before|(week|day)_?(0+|-\d+)|0"
)
_DAY = r"\d{4}-\d\d-\d\d"


def supplied(frame: pd.DataFrame, variable: str) -> pd.Series | None:
    """Return the clinical table's column for an SDTM variable, if it has one."""
    return next((frame[name] for name in frame.columns if name.upper() == variable), None)


def visit_numbers(frame: pd.DataFrame, remarks: Remarks) -> pd.Series:
    """Return the clinical table's VISITNUM, or visits that are numbers, or else their order."""
    if (given := supplied(frame, "VISITNUM")) is not None:
        return given
    visits = frame["visit"].astype("string").fillna("")
    if all(re.fullmatch(r"\d+(\.\d+)?", visit) for visit in visits.unique() if visit):
        return pd.to_numeric(visits.mask(visits == "")).convert_dtypes()
    ordered = categories(list(visits))
    numbered = [f"{number} for {visit}" for number, visit in enumerate(ordered.categories, 1)]
    remarks.note(
        f"VISITNUM is {list_some(numbered, 30)}. To use the protocol’s numbers, give the clinical "
        "table a column VISITNUM."
    )
    return pd.Series(ordered.codes + 1, frame.index, "Int64").where(ordered.codes >= 0)


def is_untreated(frame: pd.DataFrame, remarks: Remarks) -> pd.Series:
    """Say which biopsies precede the first dose: by their dates, or else by the visit's name."""
    visits = frame["visit"].astype("string").fillna("")
    early = [visit for visit in visits.unique() if _UNTREATED.fullmatch(category_key(visit))]
    by_name = visits.isin(early).astype(bool)
    if (given := supplied(frame, "RFXSTDTC")) is None:
        remarks.note(
            f"For MILOBXFL, these visits are before the first dose: {list_some(early) or 'none'}. "
            "To go by dates, give the clinical table a column RFXSTDTC."
        )
        return by_name
    texts = given.astype("string").groupby(frame["subject"]).transform("first")
    if (odd := texts.notna() & ~texts.str.match(_DAY)).any():
        raise InputRejected(
            f"RFXSTDTC of {frame['subject'][odd].iloc[0]} is {texts[odd].iloc[0]!r}. Write it as "
            "YYYY-MM-DD."
        )
    dosed, taken = texts.str[:10], frame["collected"].astype("string")
    # On the day of the dose, only the visit's name can tell which came first.
    return (taken < dosed).mask((taken == dosed).fillna(True), by_name).astype(bool)
