"""The cut that best parts two pathotypes, and how well it parts subjects that it has not seen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.metrics import roc_curve
from statsmodels.stats.proportion import proportion_confint

from pathotyper.cohort.output.findings import Row
from pathotyper.cohort.roc import RocArea, area_under_roc
from pathotyper.core.arrays import Bools, Floats
from pathotyper.training.splits import FOLDS, subject_folds

LEAST_SUBJECTS = 10
"""On each side. With fewer, a sensitivity of 80% has an interval from under 50% to over 95%."""
LEAST_FOR_INFILTRATE = 5
"""On each side, one for each fold. Pauci-immune biopsies are rare: the study had 5 in 58."""
REPEATS = 20


@dataclass(frozen=True)
class Split:
    """Biopsies, of which those marked `high` should have values at or above the cut."""

    values: Floats
    high: Bools
    subjects: pd.Series

    @property
    def subject_counts(self) -> tuple[int, int]:
        """Return the number of subjects with a high biopsy, and then the number with a low one."""
        return self.subjects[self.high].nunique(), self.subjects[~self.high].nunique()

    @cached_property
    def area(self) -> RocArea:
        return area_under_roc(self.high, self.values, self.subjects)

    @property
    def separates(self) -> bool:
        return self.area.interval[0] > 0.5

    @cached_property
    def cut(self) -> float:
        return _best_cut(self.values, self.high, self._weights)

    def counts(self, cut: float) -> Row:
        called = self.values >= cut
        return {
            "true_positives": np.sum(called & self.high),
            "positives": np.sum(self.high),
            "true_negatives": np.sum(~called & ~self.high),
            "negatives": np.sum(~self.high),
        }

    @cached_property
    def cross_validated(self) -> dict[str, Row]:
        """Return held-out rates.

        Each fold's subjects are called by a cut that was fitted without them.
        """
        right = np.zeros(len(self.values))
        for seed in range(REPEATS):
            folds = subject_folds(self.high.astype(int), self.subjects.factorize()[0], FOLDS, seed)
            for held in (folds == fold for fold in range(FOLDS)):
                cut = _best_cut(self.values[~held], self.high[~held], self._weights[~held])
                right[held] += (self.values[held] >= cut) == self.high[held]
        rates = {}
        sides = {"sensitivity": self.high, "specificity": ~self.high}
        for (name, side), count in zip(sides.items(), self.subject_counts, strict=True):
            rate = float(np.average(right[side] / REPEATS, weights=self._weights[side]))
            interval = proportion_confint(rate * count, count, method="wilson")
            rates[name] = {"value": rate, "interval": tuple(map(float, interval))}
        return rates

    @cached_property
    def _weights(self) -> Floats:
        """A subject's biopsies on one side share a weight of 1."""
        sizes = self.subjects.groupby([self.subjects, self.high]).transform("size")
        return np.asarray(1 / sizes)


def _best_cut(values: Floats, high: Bools, weights: Floats) -> float:
    """Youden's: the greatest sensitivity plus specificity. It lies midway between two values."""
    false_rates, true_rates, levels = roc_curve(
        high, values, sample_weight=weights, drop_intermediate=False
    )
    if not len(merits := (true_rates - false_rates)[1:-1].round(9)):
        return float(values[0])
    best = np.flatnonzero(merits == merits.max())
    above, below = levels[best[len(best) // 2] + 1 :][:2]
    shortened = (float(f"{(above + below) / 2:.{digits}g}") for digits in range(3, 18))
    return next((cut for cut in shortened if below < cut <= above), float(above))
