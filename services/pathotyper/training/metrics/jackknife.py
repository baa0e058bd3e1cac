"""Intervals for scores that are pooled over subjects.

There are often only three to ten, for which a percentile bootstrap is far too narrow.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from pathotyper.core.arrays import Floats


class Estimate(NamedTuple):
    value: float
    variance: float
    """NaN if the value rests on one subject."""
    degrees_of_freedom: float

    @property
    def interval(self) -> tuple[float, float]:
        """95%, by Student's t."""
        reach = float(np.sqrt(self.variance) * stdtrit(self.degrees_of_freedom, 0.975))
        return self.value - reach, self.value + reach

    def less(self, other: "Estimate") -> "Estimate":
        """The difference from an estimate on other subjects, by Welch's rule."""
        variance = self.variance + other.variance
        if not variance > 0:
            return Estimate(self.value - other.value, variance, 1)
        spread = sum(each.variance**2 / each.degrees_of_freedom for each in (self, other))
        return Estimate(self.value - other.value, variance, variance**2 / spread)


def leaving_each_out(tallies: Floats) -> Floats:
    """From a row for each subject: their sum, and then the sum without each."""
    total = tallies.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - tallies])


def jackknife(scores: Floats) -> Estimate:
    """From the score of each row of `leaving_each_out`."""
    others = len(scores) - 2
    return Estimate(
        float(scores[0]), float(others * scores[1:].var() if others else np.nan), others
    )
