"""The check that decides between a parametric test and one on ranks."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

ALPHA = 0.05
_MOST_VALUES = 5000
"""SciPy's p-value holds up to here."""


def shapiro_p(values: ArrayLike) -> float:
    """Return the Shapiro–Wilk p-value.

    It is NaN for values that are too few or all alike, which are then not taken for normal.
    """
    sample = np.ravel(values)
    if len(sample) < 3 or not np.ptp(sample):
        return np.nan
    if len(sample) > _MOST_VALUES:
        sample = np.random.default_rng(0).choice(np.sort(sample), _MOST_VALUES, replace=False)
    return float(stats.shapiro(sample).pvalue)
