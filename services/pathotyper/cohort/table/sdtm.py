"""Results shaped as SDTM's Microscopic Findings: a row for each biopsy and read-out."""

import re
import zlib

import numpy as np
import pandas as pd

from pathotyper.errors import InputRejected

_UNITS = {"percent": "%", "per_mm2": "/mm2", "mm2": "mm2", "um2": "um2", "um": "um"}
_MOST_LETTERS = 40


def microscopic_findings(frame: pd.DataFrame, readouts: list[str], study: str) -> pd.DataFrame:
    """Return a row of Microscopic Findings for each biopsy and read-out.

    A read-out that a biopsy lacks is NOT DONE, with the reason.
    """
    if unnamed := int(frame["subject"].isna().sum()):
        raise InputRejected(f"SDTM needs every biopsy's subject, and {unnamed:,} have none.")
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
        columns = {
            "STUDYID": study,
            "DOMAIN": "MI",
            "USUBJID": frame["subject"],
            "MISEQ": 0,
            "MIREFID": frame["biopsy"],
            "MITESTCD": _test_code(name),
            "MITEST": _test_name(name),
            "MIORRES": texts,
            "MIORRESU": pd.Series(unit, frame.index).where(done),
            "MISTRESC": texts.str.upper(),
            "MISTRESN": values.astype("Float64") if pd.api.types.is_numeric_dtype(values) else None,
            "MISTRESU": pd.Series(unit, frame.index).where(done),
            "MISTAT": done.map({False: "NOT DONE"}),
            "MIREASND": why.str[:200].mask(done),
            "MISPEC": "TISSUE",
            "MILOC": frame["joint"],
            "MIMETHOD": "IMAGE ANALYSIS",
            "VISIT": frame["visit"],
        }
        parts.append(pd.DataFrame(columns))
    rows = pd.concat(parts).sort_index(kind="stable").sort_values("USUBJID", kind="stable")
    rows = rows.reset_index(drop=True)
    return rows.assign(MISEQ=rows.groupby("USUBJID").cumcount() + 1)


def _test_code(name: str) -> str:
    """Eight characters at most, from a letter, and the same in every export.

    >>> _test_code("cells"), _test_code("plasma_percent")[:2]
    ('CELLS', 'PL')
    """
    if re.fullmatch("[a-z]{1,8}", name):
        return name.upper()
    # A knee has some hundred read-outs that start alike, so the checksum gets most of the room.
    checksum = np.base_repr(zlib.crc32(name.encode()) % 36**6, 36)
    return f"{re.sub('[^A-Z]', '', name.upper())[:2] or 'X'}{checksum}"


def _test_name(name: str) -> str:
    """One that must be cut short ends in its code, so that no two tests share a name."""
    words = name[:1].upper() + name[1:].replace("_", " ")
    if len(words) <= _MOST_LETTERS:
        return words
    return f"{words[: _MOST_LETTERS - 9]} {_test_code(name)}"
