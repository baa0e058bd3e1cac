"""From tallies to scores, pooled over cells, with intervals over whole subjects."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from pathotyper.core.arrays import Floats
from pathotyper.training.metrics.intervals import jackknife, leaving_each_out
from pathotyper.training.metrics.scores import f1_score

Draws: TypeAlias = Mapping[str, "Floats | Draws"]
"""Nested scores. Each is its value on all the subjects, then its value without each one."""

_AREAS = "mean_area_um2"
"""Every other score is a share."""


def draw_scores(tallies: pd.DataFrame, classes: Sequence[str]) -> Draws:
    """Return each score over all subjects, and then without each.

    `tallies` has a row for each subject.
    """
    sums = {str(name): leaving_each_out(column.to_numpy(float)) for name, column in tallies.items()}
    with np.errstate(invalid="ignore", divide="ignore"):
        counts = sums["found"], sums["labelled"]
        sought = sums["covering"] + (sums["labelled"] - sums["covered"])
        return {
            "detection_f1": f1_score(sums["matched"], *counts, empty=np.nan),
            "panoptic_quality": f1_score(sums["iou_sum"], *counts, empty=np.nan),
            "cover_rule": {
                "precision": sums["covering"] / sums["found"],
                "recall": sums["covering"] / sought,
                "f1": f1_score(sums["covering"], sums["found"], sought, empty=np.nan),
                "iou": sums["iou_um2"] / sums["labelled_um2"],
            },
            "at_iou_0.25": _class_scores(sums, classes),
            _AREAS: {side: sums[f"{side}_um2"] / sums[side] for side in ("labelled", "found")},
        }


def summarised(draws: Draws, less: Draws | None = None) -> dict[str, Any]:
    """Return each score with its 95% interval, or its difference from that of other subjects.

    One that has no cells behind it is None.
    """

    def summary(first: Any, second: Any, most: float) -> dict[str, Any]:
        if isinstance(first, Mapping):
            return {name: summary(first[name], less and second[name], most) for name in first}
        with np.errstate(invalid="ignore"):
            estimate = jackknife(first).less(jackknife(second)) if less else jackknife(first)
        ends = np.clip(estimate.interval, -most if less else 0, most).round(3)
        interval = ends.tolist() if np.isfinite(ends).all() else None
        return {"value": rounded(estimate.value), "interval": interval}

    return {
        name: summary(draws[name], less and less[name], np.inf if name == _AREAS else 1)
        for name in draws
    }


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
