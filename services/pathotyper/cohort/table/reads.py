"""Pathologists' blind reads as columns."""

import pandas as pd

from pathotyper.cohort.table.sources import ResultSource
from pathotyper.errors import InputRejected

_SCORES = ["krenn_lining", "krenn_stroma", "krenn_infiltrate"]


def with_reads(source: ResultSource, results: pd.DataFrame) -> pd.DataFrame:
    """Add the pathotype of over half of the readers, mean Krenn scores, and each one's call."""
    if source.reads is None:
        raise InputRejected("Blind reads are kept in a study. Pass --study or --url.")
    if not (reads := source.reads()):
        raise InputRejected("The study has no blind reads.")
    frame = pd.DataFrame(reads).astype(dict.fromkeys(_SCORES, float))
    frame["krenn_total"] = frame[_SCORES].sum(axis=1, skipna=False)
    biopsies = frame.groupby("biopsy_id")
    votes = frame.groupby(["biopsy_id", "pathotype"])["reader"].transform("size")
    majority = frame[2 * votes > biopsies["reader"].transform("size")]
    columns: list[pd.Series | pd.DataFrame] = [
        majority.groupby("biopsy_id")["pathotype"].first().rename("read_pathotype"),
        biopsies.size().rename("readers"),
        biopsies[[*_SCORES, "krenn_total"]].mean().add_prefix("read_"),
        frame.pivot(index="biopsy_id", columns="reader", values="pathotype").add_prefix("read_by_"),
    ]
    return results.join(pd.concat(columns, axis=1).convert_dtypes(), on="biopsy")
