"""Intervals for a coefficient where a subject may give several observations."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from pathotyper.core.arrays import Bools
from pathotyper.training.metrics import intervals

_MOST_BLOCKS = 100
_ROUNDING = 1e-9


class Coefficient(NamedTuple):
    value: float
    interval: tuple[float, float]
    p: float
    """Against a coefficient of 0."""


def jackknife(coefficient: Callable[[Bools], float], subjects: pd.Series) -> Coefficient:
    """Leave out whole subjects in turn. `coefficient` lies in [-1, 1], and gets the rows to keep.

    Many subjects are left out in blocks. Where that never changes the coefficient, as in perfect
    agreement, its spread is unknown, and the interval and p are NaN.
    """
    blocks = subjects.factorize()[0] % _MOST_BLOCKS
    count = blocks.max() + 1
    # Without one subject a column may be constant, and its coefficient is then NaN.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        value = float(coefficient(np.ones(len(blocks), bool)))
        others = [coefficient(blocks != block) for block in range(count)]
    variance = intervals.jackknife(np.array([value, *others])).variance
    if not (np.sqrt(variance) > _ROUNDING and abs(value) < 1):
        return Coefficient(value, (np.nan, np.nan), np.nan)
    # The spread goes to Fisher's z by its slope. Taken there, it is endless if one of them is 1.
    z = intervals.Estimate(np.arctanh(value), variance / (1 - value**2) ** 2, count - 1)
    low, high = np.tanh(z.interval)
    p = 2 * stats.t.sf(abs(z.value) / np.sqrt(z.variance), count - 1)
    return Coefficient(value, (float(low), float(high)), float(p))
