"""Intraclass correlations, in the forms of Shrout and Fleiss."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from pathotyper.core.arrays import Floats

FORMS = {
    "ICC(2,1)": "absolute agreement, one rater",
    "ICC(2,k)": "absolute agreement, the raters’ mean",
    "ICC(3,1)": "consistency, one rater",
}


class Icc(NamedTuple):
    value: float
    interval: tuple[float, float]
    """By McGraw and Wong's formulae, for independent rows."""


def intraclass_correlations(ratings: Floats) -> dict[str, Icc]:
    """Return each of `FORMS`, given a row for each thing rated and a column for each rater."""
    n, k = ratings.shape
    rows, columns = ratings.mean(axis=1, keepdims=True), ratings.mean(axis=0)
    between, raters = k * rows.var(ddof=1), n * columns.var(ddof=1)
    error = np.sum((ratings - rows - columns + ratings.mean()) ** 2) / ((n - 1) * (k - 1))
    error = max(error, 1e-15 * ratings.var(), 1e-150)  # so that perfect agreement has an interval

    def absolute(f: float) -> float:
        spread = f * (k * raters + (k * n - k - n) * error)
        return float(n * (between - f * error) / (spread + n * between))

    def consistent(f: float) -> float:
        return float((between - f * error) / (between + (k - 1) * f * error))

    def averaged(f: float) -> float:
        return float(k * absolute(f) / (1 + (k - 1) * absolute(f)))

    rho = absolute(1)
    a, b = k * rho * raters, (n * (1 + (k - 1) * rho) - k * rho) * error
    satterthwaite = (a + b) ** 2 / (a**2 / (k - 1) + b**2 / ((n - 1) * (k - 1)))
    degrees = satterthwaite, satterthwaite, (n - 1) * (k - 1)
    return {
        name: Icc(
            form(1), (form(stats.f.ppf(0.975, n - 1, df)), form(stats.f.ppf(0.025, n - 1, df)))
        )
        for name, form, df in zip(FORMS, (absolute, averaged, consistent), degrees, strict=True)
    }
