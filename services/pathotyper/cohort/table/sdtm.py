"""Results shaped as SDTM's Microscopic Findings: a row for each biopsy and read-out."""

import re
import zlib

import pandas as pd

from pathotyper.errors import InputRejected

_UNITS = {"_percent": "%", "_per_mm2": "/mm2", "_mm2": "mm2", "_um2": "um2", "_um": "um"}


def microscopic_findings(frame: pd.DataFrame, readouts: list[str], study: str) -> pd.DataFrame:
    """A read-out that a biopsy lacks is NOT DONE, with the reason."""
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
        unit = next((unit for end, unit in _UNITS.items() if name.endswith(end)), None)
        columns = {
            "STUDYID": study,
            "DOMAIN": "MI",
            "USUBJID": frame["subject"],
            "MISEQ": 0,
            "MIREFID": frame["biopsy"],
            "MITESTCD": _test_code(name),
            "MITEST": name.replace("_", " ").capitalize()[:40],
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

    >>> _test_code("cells"), _test_code("plasma_percent")[:4]
    ('CELLS', 'PLAS')
    """
    if re.fullmatch("[a-z]{1,8}", name):
        return name.upper()
    return f"{re.sub('[^A-Z]', '', name.upper())[:4] or 'X'}{zlib.crc32(name.encode()) % 2**16:04X}"
