"""The area under a ROC curve with DeLong's variance, in Obuchowski's form for clustered data.

With one observation for each subject, it is DeLong's own.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.metrics import roc_curve

from pathotyper.cohort.output.findings import Row
from pathotyper.core.arrays import Bools, Floats

_Z = float(stats.norm.ppf(0.975))


class RocArea(NamedTuple):
    value: float
    influences: Floats
    """Each subject's. Their squares add up to the variance."""

    @property
    def interval(self) -> tuple[float, float]:
        reach = _Z * float(np.linalg.norm(self.influences))
        return max(self.value - reach, 0.0), min(self.value + reach, 1.0)


def area_under_roc(truth: Bools, scores: Floats, subjects: pd.Series) -> RocArea:
    owners, names = subjects.factorize()
    ranks, influences = stats.rankdata(scores), np.zeros(len(names))
    for side, sign in (~truth, -1), (truth, 1):
        # The share of the other class that scores lower, with ties as halves.
        places = (ranks[side] - stats.rankdata(scores[side])) / np.count_nonzero(~side)
        count = len(np.unique(owners[side]))
        parts = sign * (places - places.mean()) / len(places) * np.sqrt(count / (count - 1))
        influences += np.bincount(owners[side], parts, len(names))
    return RocArea(float(places.mean()), influences)


def mean_area(areas: list[RocArea]) -> RocArea:
    """Return the mean of areas that were measured on the same subjects."""
    values, influences = zip(*areas, strict=True)
    return RocArea(float(np.mean(values)), np.mean(influences, axis=0))


def compare_areas(first: RocArea, second: RocArea) -> Row:
    """Compare two scores' areas on the same subjects, by DeLong's test."""
    difference = first.value - second.value
    error = float(np.linalg.norm(first.influences - second.influences))
    z = difference / max(error, 1e-300)
    interval = difference - _Z * error, difference + _Z * error
    return {"difference": difference, "interval": interval, "p": 2 * stats.norm.sf(abs(z))}


def roc_points(truth: Bools, scores: Floats) -> tuple[Floats, Floats]:
    false_rates, true_rates, _ = roc_curve(truth, scores)
    return false_rates, true_rates
