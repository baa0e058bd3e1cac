"""Grambsch and Therneau's score test of proportional hazards, as in R's `cox.zph`.

lifelines has the approximation that R gave up in survival 3.0. It gives no overall test, and where
terms are correlated, as a group's levels are, it can miss a change that is beyond doubt.
"""

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter
from scipy import stats

from pathotyper.core.arrays import Bools, Floats


def proportional_hazards_p(
    terms: Floats, coefficients: Floats, times: Floats, events: Bools
) -> tuple[Floats, float]:
    """Return p-values for whether effects change along the Kaplan–Meier curve.

    There is one for each term, and one for all together.
    """
    order = np.argsort(times)
    x, times, events = (terms - terms.mean(axis=0))[order], times[order], events[order]
    risks, moments = np.exp(x @ coefficients), times[events]
    weighted = risks[:, None] * np.column_stack([np.ones(len(x)), x])
    # By Efron's method, those who die at one time leave the risk set by equal steps.
    tied = pd.DataFrame(weighted[events]).groupby(moments)
    gone = (tied.cumcount() / tied.transform("size")).to_numpy()
    sums = weighted[::-1].cumsum(axis=0)[::-1][times.searchsorted(moments)]
    sums -= gone[:, None] * tied.transform("sum").to_numpy()
    means = sums[:, 1:] / sums[:, :1]

    def information(weights: Floats) -> Floats:
        """Return the risk sets' covariances, added up with these weights."""
        shares = weights / sums[:, 0]
        exposure = np.append(0, shares.cumsum())[moments.searchsorted(times, "right")]
        exposure[events] -= pd.Series(gone * shares).groupby(moments).transform("sum")
        return np.asarray((x.T * risks * exposure) @ x - (means.T * weights) @ means)

    curve = KaplanMeierFitter().fit(times, events).survival_function_.iloc[:, 0]
    clock = curve.shift(fill_value=1).loc[moments].to_numpy()
    clock = clock - clock.mean()
    score, shared = clock @ (x[events] - means), information(clock)
    variance = information(clock**2) - shared @ np.linalg.solve(information(clock**0), shared)
    overall = score @ np.linalg.solve(variance, score)
    each = stats.chi2.sf(score**2 / variance.diagonal(), 1)
    return each, float(stats.chi2.sf(overall, len(score)))
