"""Scoring whole-slide analyses against each atlas case's random sample of cells."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from pathotyper.training.cells.calibration import confusion, f1_scores
from pathotyper.training.public.cell_labels import CLASSES
from tools.starters.atlas import Case, list_cases
from tools.starters.cells.labels import classes_of, labelled_nuclei, likelihood, random_labels

_PLASMA = CLASSES.index("plasma")


def evaluate_cells(results: Path, split: str) -> str:
    """Return a table of the cases and its totals. `results` is the folder that `analyze` wrote."""
    cases = list_cases(split)
    table = pd.DataFrame(_score_share(case, results / case.name) for case in cases)
    counts = sum(_confusion(case, results / case.name) for case in cases)
    clear = table[table["truth"] != "unsure"]
    lines = [
        table.to_string(index=False),
        f"On the sample's side of the threshold: {table['right'].sum()} of {len(table)}",
        f"Decisive: {table['decisive'].sum()} of {len(table)}",
        f"Decisive against the sample: {(table['decisive'] & ~table['right']).sum()}",
        f"The interval holds the sampled share: {table['holds'].sum()} of {len(table)}",
        f"The interval meets the sample's own: {table['meets'].sum()} of {len(table)}",
        f"Of {len(clear)} cases whose sample is itself decisive: {clear['right'].sum()} right, "
        f"{clear['decisive'].sum()} decisive, "
        f"{(clear['decisive'] & ~clear['right']).sum()} of them wrongly",
        *(
            f"F1 of {c}: {f1:.2f}"
            for c, f1 in zip(CLASSES, f1_scores(np.array(counts)), strict=True)
        ),
    ]
    return "\n".join(lines)


def _score_share(case: Case, folder: Path) -> dict[str, Any]:
    plasma, sample = _report(folder)["plasma"], _classes(random_labels(case.name))
    labelled = int((sample == _PLASMA).sum())
    sampled, threshold = 100 * labelled / len(sample), plasma["threshold_percent"]
    least, most = 100 * np.array(binomtest(labelled, len(sample)).proportion_ci())
    low, high = plasma["interval"] or (np.nan, np.nan)
    return {
        "case": case.name,
        "sample": f"{labelled}/{len(sample)}",
        "sampled": round(sampled, 2),
        "truth": "rich" if least > threshold else "poor" if most < threshold else "unsure",
        "estimate": plasma["percent"],
        "low": low,
        "high": high,
        "decisive": bool(plasma["decisive"]),
        "right": plasma["call"] == ("lymphoid" if sampled >= threshold else "diffuse"),
        # A sample without plasma cells stands for any share too small for it to show.
        "holds": low <= max(sampled, 100 / len(sample)) and sampled <= high,
        "meets": low <= most and least <= high,
    }


def _confusion(case: Case, folder: Path) -> np.ndarray:
    cells = pd.read_parquet(folder / "cells.parquet", columns=["x", "y", "cell_type"])
    scale = _report(folder)["provenance"]["mpp"] / case.mpp
    places = cells[["x", "y"]].to_numpy() * scale + case.box[:2]
    labels = labelled_nuclei(case.name, places, case.mpp).query("draw == 'random'")
    called = cells["cell_type"].iloc[labels["nucleus"].to_numpy()].map(CLASSES.index).to_numpy(int)
    return confusion(_classes(labels), called, len(CLASSES))


def _report(folder: Path) -> Any:
    return json.loads((folder / "report.json").read_bytes())


def _classes(labels: pd.DataFrame) -> np.ndarray:
    return classes_of(np.array([likelihood(label) for label in labels["label"]]))
