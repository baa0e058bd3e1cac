"""From tallies to scores, pooled over cells, with intervals from resampling whole subjects."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pathotyper.arrays import Floats

Draws: TypeAlias = Mapping[str, "Floats | Draws"]
"""Nested scores. Each is its value on the data, then its value in each resampling."""

_RESAMPLES = 1000


def draw_scores(tallies: pd.DataFrame, classes: Sequence[str], seed: int = 0) -> Draws:
    """`tallies` has a row for each subject."""
    count = len(tallies)
    times = np.random.default_rng(seed).multinomial(count, [1 / count] * count, _RESAMPLES)
    # One subject says nothing of the spread between subjects.
    weights = np.vstack([np.ones(count), times if count > 1 else times * np.nan])
    sums = {str(name): weights @ column.to_numpy(float) for name, column in tallies.items()}
    with np.errstate(invalid="ignore", divide="ignore"):
        both = sums["found"] + sums["labelled"]
        missed = sums["labelled"] - sums["covered"]
        return {
            "detection_f1": 2 * sums["matched"] / both,
            "panoptic_quality": 2 * sums["iou_sum"] / both,
            "cover_rule": {
                "precision": sums["covering"] / sums["found"],
                "recall": sums["covering"] / (sums["covering"] + missed),
                "f1": 2 * sums["covering"] / (sums["covering"] + sums["found"] + missed),
                "iou": sums["iou_um2"] / sums["labelled_um2"],
            },
            "at_iou_0.25": _class_scores(sums, classes),
            "mean_area_um2": {
                side: sums[f"{side}_um2"] / sums[side] for side in ("labelled", "found")
            },
        }


def summarised(draws: Draws) -> dict[str, Any]:
    """Each score with its 95% interval. One that has no cells behind it is None."""
    return {
        name: summarised(values) if isinstance(values, Mapping) else _summary(values)
        for name, values in draws.items()
    }


def difference(first: Draws, second: Draws) -> Draws:
    def subtracted(a: Any, b: Any) -> Any:
        return difference(a, b) if isinstance(a, Mapping) else a - b

    return {name: subtracted(first[name], second[name]) for name in first}


def rounded(value: float) -> float | None:
    return round(float(value), 3) if np.isfinite(value) else None


def _class_scores(sums: Mapping[str, Floats], classes: Sequence[str]) -> Draws:
    def of_class(number: int) -> dict[str, Floats]:
        right, drawn, called = (sums[f"{name} {number}"] for name in ("right", "drawn", "called"))
        scores = {"sensitivity": right / drawn, "precision": right / called}
        if classes:
            scores["specificity"] = 1 - (called - right) / (sums["objects"] - drawn)
        return scores | {"iou": sums[f"iou {number}"] / right}

    if not classes:
        return of_class(0)
    each = {name: of_class(number) for number, name in enumerate(classes)}
    with warnings.catch_warnings(action="ignore"):  # of a mean of no values
        mean = {key: np.nanmean([s[key] for s in each.values()], axis=0) for key in of_class(0)}
    return {"classes": each, "mean": mean}


def _summary(values: Floats) -> dict[str, Any]:
    spread = values[1:][np.isfinite(values[1:])]
    interval = np.percentile(spread, [2.5, 97.5]).round(3).tolist() if len(spread) else None
    return {"value": rounded(values[0]), "interval": interval}
