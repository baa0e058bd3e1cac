"""Intervals for scores that are pooled over subjects.

A lab often has only three to ten subjects, for which a percentile bootstrap is far too narrow. So
its scores get a jackknife, and only those on the large public sets get a bootstrap.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from pathotyper.core.arrays import Floats

_RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    variance: float
    """NaN if the value rests on one subject."""
    degrees_of_freedom: float

    @property
    def interval(self) -> tuple[float, float]:
        """Return the 95% interval, by Student's t."""
        reach = float(np.sqrt(self.variance) * stdtrit(self.degrees_of_freedom, 0.975))
        return self.value - reach, self.value + reach

    def less(self, other: "Estimate") -> "Estimate":
        """Return the difference from an estimate on other subjects, by Welch's rule."""
        variance = self.variance + other.variance
        if not variance > 0:
            return Estimate(self.value - other.value, variance, 1)
        spread = sum(each.variance**2 / each.degrees_of_freedom for each in (self, other))
        return Estimate(self.value - other.value, variance, variance**2 / spread)


def leaving_each_out(tallies: Floats) -> Floats:
    """Return the sum of the subjects' rows, and then the sum without each in turn."""
    total = tallies.sum(axis=0, keepdims=True)
    return np.concatenate([total, total - tallies])


def jackknife(scores: Floats) -> Estimate:
    """Estimate a score from its value on all subjects, followed by its value without each."""
    others = len(scores) - 2
    return Estimate(
        float(scores[0]), float(others * scores[1:].var() if others else np.nan), others
    )


def with_interval(statistic: Callable[[Floats], Any], units: NDArray[Any]) -> dict[str, Any]:
    """Return a statistic of the rows of `units`, with a 95% bootstrap interval over those rows."""
    draws = np.random.default_rng(0).integers(len(units), size=(_RESAMPLES, len(units)))
    interval = np.nanpercentile([statistic(units[draw]) for draw in draws], [2.5, 97.5])
    return {"value": round(float(statistic(units)), 3), "interval": interval.round(3).tolist()}
