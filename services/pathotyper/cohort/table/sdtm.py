"""Results shaped as SDTM's Microscopic Findings: a row for each biopsy and read-out."""

import pandas as pd

from pathotyper.cohort.data.categories import list_some
from pathotyper.cohort.output.findings import Remarks
from pathotyper.cohort.table.sdtm_codes import sdtm_codes
from pathotyper.cohort.table.sdtm_timing import is_untreated, supplied, visit_numbers
from pathotyper.errors import InputRejected

_UNITS = {"percent": "%", "per_mm2": "/mm2", "mm2": "mm2", "um2": "um2", "um": "um"}
_MOST_LETTERS = 40


def microscopic_findings(
    frame: pd.DataFrame, readouts: list[str], study: str, remarks: Remarks
) -> pd.DataFrame:
    """Return a row of Microscopic Findings for each biopsy and read-out.

    A read-out that a biopsy lacks is NOT DONE, with the reason.
    """
    if unnamed := list(frame["biopsy"][frame["subject"].isna()]):
        raise InputRejected(f"SDTM needs subjects, and there is none for {list_some(unnamed)}.")
    frame = frame.assign(collected=frame.get("collected"))
    codes, visits = sdtm_codes(readouts), visit_numbers(frame, remarks)
    untreated = frame.assign(number=visits)[is_untreated(frame, remarks)]
    untreated = untreated.sort_values(["number", "collected"], kind="stable")[["subject", "joint"]]
    why = frame["error"].astype("string").fillna(frame["reasons"].astype("string"))
    why = why.where(~frame["evaluable"].fillna(False).astype(bool)).fillna("Not measured")
    parts = []
    for name in readouts:
        values = frame[name]
        if pd.api.types.is_bool_dtype(values):
            values = values.map({True: "Y", False: "N"})
        values = values.mask(values.astype("string").fillna("") == "not_evaluable")
        texts, done = values.astype("string"), values.notna()
        unit = next((unit for word, unit in _UNITS.items() if f"_{word}_" in f"_{name}_"), None)
        last = untreated[done[untreated.index]].drop_duplicates(keep="last")
        columns = {
            "STUDYID": study,
            "DOMAIN": "MI",
            "USUBJID": frame["subject"],
            "MISEQ": 0,
            "MIREFID": frame["biopsy"],
            "MITESTCD": codes[name],
            "MITEST": _test_name(name, codes[name]),
            "MIORRES": texts,
            "MIORRESU": pd.Series(unit, frame.index).where(done),
            "MISTRESC": texts.str.upper(),
            "MISTRESN": values.astype("Float64") if pd.api.types.is_numeric_dtype(values) else None,
            "MISTRESU": pd.Series(unit, frame.index).where(done),
            "MISTAT": done.map({False: "NOT DONE"}),
            "MIREASND": why.str[:200].mask(done),
            "MISPEC": "TISSUE",
            "MISPCCND": supplied(frame, "MISPCCND"),
            "MILOC": frame["joint"],
            "MIMETHOD": "IMAGE ANALYSIS",
            "MILOBXFL": pd.Series("Y", last.index),
            "VISITNUM": visits,
            "VISIT": frame["visit"],
            "MIDTC": frame["collected"],
        }
        parts.append(pd.DataFrame(columns, frame.index))
    rows = pd.concat(parts).sort_index(kind="stable").sort_values("USUBJID", kind="stable")
    rows = rows.reset_index(drop=True)
    return rows.assign(MISEQ=rows.groupby("USUBJID").cumcount() + 1)


def _test_name(name: str, code: str) -> str:
    """One that must be cut short ends in its code, so that no two tests share a name."""
    words = name[:1].upper() + name[1:].replace("_", " ")
    if len(words) <= _MOST_LETTERS:
        return words
    return f"{words[: _MOST_LETTERS - 9]} {code}"
