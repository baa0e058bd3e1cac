"""How a cohort's calls would change under new cuts."""

from collections import Counter

import numpy as np
import pandas as pd

from pathotyper.cohort.calibrate.biopsies import (
    CELLULARITY,
    CUTOFF,
    INFILTRATE,
    PLASMA,
    optional_numbers,
)
from pathotyper.cohort.data import Dataset
from pathotyper.cohort.output.findings import Section, Subanalysis
from pathotyper.models.bundles import CellsManifest
from pathotyper.readouts.pathotype.criteria import PlasmaCheck, judge_share
from pathotyper.readouts.pathotype.infiltrate import PROVISIONAL_CUTOFF_PER_MM2, infiltrate_score
from pathotyper.readouts.pathotype.reasons import RESULTS
from pathotyper.readouts.pathotype.verdict import Pathotype, combine

_LOW, _HIGH, _THRESHOLD = "plasma_low_percent", "plasma_high_percent", "threshold_percent"
_RULE = "aggregates_call"
_MOST_LISTED = 200


def describe_changes(
    data: Dataset, reads: pd.Series, present: CellsManifest, new: CellsManifest
) -> Subanalysis:
    """Call every result that has a percentage, read or not, with its own cuts and the new ones."""
    results = _results(data)
    before = _calls(results.fillna(_cuts(present)))
    after = _calls(results.assign(**_cuts(new)))
    changed = before != after
    moves = Counter(zip(before, after, strict=True))
    transitions = [
        {"before": old, "after": call, "biopsies": count}
        for (old, call), count in sorted(moves.items())
    ]
    read = reads.astype(str).reindex(results.index)
    # The plasma check alone cannot tell diffuse from pauci-immune.
    fair = read.mask((results["criterion"] == "plasma") & (read == "pauci_immune"), "diffuse")
    totals = {
        name: {
            **{call: int((calls == call).sum()) for call in RESULTS if call != "not_evaluable"},
            "as_read": int((calls == fair).sum()),
        }
        for name, calls in (("before", before), ("after", after))
    }
    names = data.subjects if data.table.find("biopsy") is None else data.texts("biopsy")
    listed = [
        {"line": line, "biopsy": names[line], "before": before[line], "after": after[line]}
        | {"read": read[line] if pd.notna(read[line]) else None}
        for line in results.index[changed].tolist()
    ]
    old, now = totals.values()
    summary = (
        f"{len(listed):,} of {len(results):,} calls would change. Of the {read.count():,} with a "
        f"read, {now['as_read']:,} would match it, against {old['as_read']:,} now. "
        f"{now['indeterminate']:,} would be indeterminate, against {old['indeterminate']:,} now."
    )
    text = (
        "Each result is called with the cuts that it was made with, and then with the new ones. "
        "Signatures play no part, and no report changes. The matches flatter the new cuts, which "
        "were fitted to these reads."
    )
    if len(listed) > _MOST_LISTED:
        text += f" The first {_MOST_LISTED} changes are listed here, and all in the JSON."
    tables = {
        "Calls": [{"cuts": name, **counts} for name, counts in totals.items()],
        "From and to": transitions,
        "Biopsies whose call changes": listed[:_MOST_LISTED],
    }
    section = Section("How the calls would change", text, {k: v for k, v in tables.items() if v})
    numbers = {"biopsies": len(results), **totals, "transitions": transitions, "changed": listed}
    return Subanalysis([summary], numbers, [section])


def _cuts(manifest: CellsManifest) -> dict[str, float]:
    cutoff = manifest.infiltrate_cutoff_per_mm2 or PROVISIONAL_CUTOFF_PER_MM2
    return {_THRESHOLD: manifest.threshold_percent, CUTOFF: cutoff}


def _results(data: Dataset) -> pd.DataFrame:
    measures = PLASMA, _LOW, _HIGH, INFILTRATE, CELLULARITY, _THRESHOLD, CUTOFF
    results = pd.DataFrame({name: optional_numbers(data, name) for name in measures})
    for name in _RULE, "criterion":
        results[name] = "" if data.table.find(name) is None else data.texts(name)
    results = results[results[PLASMA].notna()]
    partial = results[[_LOW, _HIGH, INFILTRATE]].isna().any(axis=1) | (results[_RULE] == "")
    if partial.any():
        data.remarks.note(
            f"{partial.sum():,} results lack {_RULE}, {INFILTRATE} or the plasma interval, so "
            "their calls are those of the plasma check alone."
        )
    return results.assign(
        criterion=results["criterion"].replace("", "both").mask(partial, "plasma")
    )


def _calls(results: pd.DataFrame) -> pd.Series:
    scores = infiltrate_score(results[INFILTRATE].to_numpy(), results[CELLULARITY].to_numpy())
    scant = np.where(scores < results[CUTOFF], "pauci_immune", "diffuse")
    rule_calls = np.where(results[_RULE] == "lymphoid", "lymphoid", scant)
    calls: list[Pathotype] = []
    for row, rule_call in zip(results.to_dict("records"), rule_calls.tolist(), strict=True):
        check = PlasmaCheck(threshold_percent=row[_THRESHOLD], threshold_provisional=False)
        plasma = judge_share(check, row[PLASMA], (row[_LOW], row[_HIGH]), "model")
        calls.append(combine(plasma, rule_call, row["criterion"]))
    return pd.Series(calls, results.index)
