"""Pathologists' blind reads as columns."""

import pandas as pd

from pathotyper.cohort.table.sources import ResultSource
from pathotyper.errors import InputRejected
from pathotyper.readouts.pathotype.blind_read import find_contradiction

_KRENN = ["krenn_lining", "krenn_stroma", "krenn_infiltrate"]
_SCORES = [*_KRENN, "krenn_total", "aggregate_grade"]


def with_reads(source: ResultSource, results: pd.DataFrame) -> pd.DataFrame:
    """Add the pathotype of over half of the readers, each score's mean and mode, and every read."""
    if source.reads is None:
        raise InputRejected("Blind reads are kept in a study. Pass --study or --url.")
    if not (reads := source.reads()):
        raise InputRejected(f"The study {source.name} has no blind reads.")
    frame = pd.DataFrame(reads).astype(dict.fromkeys(_KRENN, float))
    frame["krenn_total"] = frame[_KRENN].sum(axis=1, skipna=False)
    frame["aggregate_grade"] = [max(read["aggregate_grades"], default=None) for read in reads]
    frame = frame.astype({"aggregate_grade": float})
    biopsies = frame.groupby("biopsy_id")
    votes = frame.groupby(["biopsy_id", "pathotype"])["reader"].transform("size")
    majority = frame[2 * votes > biopsies["reader"].transform("size")]
    each = frame.set_index(["biopsy_id", "reader"])
    columns: list[pd.Series | pd.DataFrame] = [
        majority.groupby("biopsy_id")["pathotype"].first().rename("read_pathotype"),
        biopsies.size().rename("readers"),
        biopsies[_SCORES].mean().add_prefix("read_"),
        *(_mode(frame, score).rename(f"read_{score}_mode") for score in _SCORES),
        each["pathotype"].unstack().add_prefix("read_by_"),
        *(each[score].unstack().add_prefix(f"read_{score}_by_") for score in _SCORES),
        _queries(frame).rename("read_query"),
    ]
    return results.join(pd.concat(columns, axis=1).convert_dtypes(), on="biopsy")


def _mode(reads: pd.DataFrame, score: str) -> pd.Series:
    """The score that more readers gave than any other. A tie has none."""
    votes = reads.groupby(["biopsy_id", score]).size().rename("votes").reset_index()
    best = votes[votes["votes"] == votes.groupby("biopsy_id")["votes"].transform("max")]
    return best.drop_duplicates("biopsy_id", keep=False).set_index("biopsy_id")[score]


def _queries(reads: pd.DataFrame) -> pd.Series:
    """What is contradictory in each biopsy's reads, be they confirmed or from before the check."""
    said = reads[["pathotype", "aggregate_grades", "krenn_infiltrate"]].itertuples(index=False)
    faults = pd.Series([find_contradiction(*read) for read in said], dtype="string")
    sentences = (reads["reader"] + " says " + faults + ".").dropna()
    return sentences.groupby(reads["biopsy_id"]).agg(" ".join)
