"""Intervals for a coefficient where a subject may give several observations."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from pathotyper.arrays import Bools

_MOST_BLOCKS = 100
_NEARLY_ONE = 1 - 1e-9


class Coefficient(NamedTuple):
    value: float
    interval: tuple[float, float]
    p: float
    """Against a coefficient of 0."""


def jackknife(coefficient: Callable[[Bools], float], subjects: pd.Series) -> Coefficient:
    """Leave out whole subjects in turn. `coefficient` lies in [-1, 1], and gets the rows to keep.

    The spread is taken on Fisher's z scale. Many subjects are left out in blocks.
    """
    blocks = subjects.factorize()[0] % _MOST_BLOCKS
    count = blocks.max() + 1
    value = coefficient(np.ones(len(blocks), bool))
    others = [coefficient(blocks != block) for block in range(count)]
    z, *zs = np.arctanh(np.clip([value, *others], -_NEARLY_ONE, _NEARLY_ONE))
    error = np.sqrt((count - 1) * np.var(zs))
    low, high = np.tanh(z + error * stats.t.ppf([0.025, 0.975], count - 1))
    p = 2 * stats.t.sf(abs(z) / max(error, 1e-300), count - 1)
    return Coefficient(float(value), (float(low), float(high)), float(p))
