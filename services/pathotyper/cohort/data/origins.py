"""Results that were made in different ways are not pooled unawares."""

from collections.abc import Callable, Iterable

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
_MOST_KINDS = 5
_REMEDY = (
    "Analyse the outdated ones again: with `analyze`, or in a study with POST /v1/study/reanalyse, "
    "after which a signed biopsy must be signed again. Or pass --pool."
)


def check_one_origin(
    origins: Iterable[pd.Series],
    name_of: Callable[[int], str],
    pool: bool,
    remarks: Remarks,
    choice: str,
) -> None:
    """Refuse mixed results, unless they may be pooled. `name_of` names the biopsy on a line."""
    for origin in origins:
        if len(counts := origin.value_counts()) < 2:
            continue
        kinds = {kind: f"{str(kind)[:12]} in {count:,}" for kind, count in counts.items()}
        fact = f"The results differ in {origin.name}"
        if pool:
            remarks.note(f"{fact}: {list_some([*kinds.values()])}. They are pooled, as was asked.")
            continue
        named = (
            f"{text} ({list_some([*map(name_of, origin.index[origin.isin([kind])])])})"
            for kind, text in list(kinds.items())[:_MOST_KINDS]
        )
        more = f"; and {len(kinds) - _MOST_KINDS:,} more" * (len(kinds) > _MOST_KINDS)
        remedy = "Pass --pool to use them together." if origin.name == "assay" else _REMEDY
        raise InputRejected(f"{fact}: {'; '.join(named)}{more}. {remedy} {choice}".strip())
