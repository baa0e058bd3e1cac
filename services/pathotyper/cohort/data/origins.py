"""Results that were made in different ways are not pooled unawares."""

from collections.abc import Iterable

import pandas as pd

from pathotyper.cohort.data.categories import list_some
from pathotyper.cohort.output.findings import Remarks
from pathotyper.errors import InputRejected

ORIGINS = (
    "assay",
    "model_sha256",
    "tissue_sha256",
    "method_sha256",
    "device",
    "threshold_percent",
    "infiltrate_cutoff_per_mm2",
    "criterion",
)
"""The columns in which a summary says how each result was made."""


def check_one_origin(
    origins: Iterable[pd.Series], pool: bool, remarks: Remarks, choice: str
) -> None:
    for origin in origins:
        if len(counts := origin.value_counts()) > 1:
            kinds = list_some([f"{str(kind)[:12]} in {count:,}" for kind, count in counts.items()])
            fact = f"The results differ in {origin.name}: {kinds}."
            if not pool:
                raise InputRejected(f"{fact} Analyse them all in one way, or pass --pool. {choice}")
            remarks.note(f"{fact} They are pooled, as was asked.")
