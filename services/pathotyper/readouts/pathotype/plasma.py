"""The true share of plasma cells, from the share that a classifier expects and its record.

The expected share is the soft count of plasma cells among all. Among patients with the same
expected share, the true one follows a beta distribution, which `training.cells.share_curve` fits.
"""

import math
from typing import NamedTuple

import numpy as np

from pathotyper.core.arrays import Floats
from pathotyper.models.bundles import ShareCurve

PLASMA = "plasma"
"""The rare type whose share is reported. A model need not have it."""

_PIVOT = math.log(0.03 / 0.97)
"""Log odds near the middle of the shares that are met, which keeps the coefficients apart."""
_EDGE = 1e-6
_DRAWS = 40_000
_COVERAGE = 0.95


class Share(NamedTuple):
    percent: float
    """As likely to be too high as too low."""
    interval: tuple[float, float]
    """95%: counting error, and the variation of the classifier's error between patients."""


def beta_shapes(expected: Floats, coefficients: Floats) -> tuple[Floats, Floats]:
    """Return the two parameters of the true share's beta distribution.

    With the first two `coefficients` at 0, its mean is the expected share. The last two set how
    closely patients keep to that mean.
    """
    bias, log_slope, log_closeness, closeness_slope = coefficients
    expected = expected.clip(_EDGE, 1 - _EDGE)
    away = np.log(expected / (1 - expected)) - _PIVOT
    odds = np.exp((_PIVOT + bias + np.exp(log_slope) * away).clip(-30, 30))
    first = np.exp((log_closeness + closeness_slope * away).clip(-30, 30)) * (1 + odds)
    return first, first / odds


def estimate_share(expected_cells: float, cells: int, curve: ShareCurve) -> Share:
    """Estimate the plasma percentage from the soft count of plasma cells among at least one cell.

    Here the odds of a plasma cell were half of what the classifier expected, in every patient:

    >>> curve = ShareCurve(coefficients=(math.log(0.5), 0, 20, 0), doubt=((0,) * 4,) * 4)
    >>> round(estimate_share(2000, 10_000, curve).percent, 1)
    11.1
    """
    rng = np.random.default_rng(0)
    coefficients = curve.coefficients + rng.standard_normal((_DRAWS, 4)) @ curve.doubt
    shares = rng.beta(*beta_shapes(np.array(expected_cells / cells), coefficients.T))
    estimate = float(np.median(shares))
    counted = rng.binomial(cells, shares) / cells
    low = float(np.quantile(counted, (1 - _COVERAGE) / 2))
    # No share lies below a lower limit of 0, so the upper one may then leave out the whole 5%.
    high = float(np.quantile(counted, _COVERAGE + np.mean(counted < low)))
    unseen = 3 / (3 + cells)  # the rule of three, so that a count of 0 leaves some width
    low, high = min(low, estimate, 1 - unseen), max(high, estimate, unseen)
    return Share(100 * estimate, (100 * low, 100 * high))
