"""The linear and logistic models that adjust a comparison."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.genmod.families import Binomial
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.regression.linear_model import OLS
from statsmodels.tools.sm_exceptions import PerfectSeparationWarning

from pathotyper.cohort.compare.layout import Layout
from pathotyper.cohort.compare.scale import Scale, require_positive
from pathotyper.cohort.data.categories import list_some
from pathotyper.cohort.normality import ALPHA, shapiro_p
from pathotyper.cohort.output.findings import Row
from pathotyper.cohort.output.wording import p_text
from pathotyper.core.arrays import Floats
from pathotyper.errors import InputRejected

_MOST_LOG_ODDS_ERROR = 100


def fit_means(
    layout: Layout, inputs: Floats, asked: Scale | None, *, logs: bool
) -> tuple[str, Any, str]:
    """Return the scale, the least-squares fit on it, and the reason for that scale.

    Ranks would give no adjusted difference, so the more normal of the other two scales serves.
    """
    values = layout.values.to_numpy()
    if asked == "log":
        require_positive(layout.values, layout.subjects)
    scales: Sequence[str] = (
        [asked] if asked else ["linear", "log"][: 1 + (logs and values.min() > 0)]
    )
    fits = {s: OLS(np.log(values) if s == "log" else values, inputs).fit() for s in scales}
    if (first := fits[scales[0]]).ssr <= 1e-20 * first.centered_tss:
        raise InputRejected(
            f"{layout.values.name} follows exactly from the group and --covariates."
        )
    normal = {scale: shapiro_p(pd.Series(fit.resid)) for scale, fit in fits.items()}
    scale = max(scales, key=lambda each: min(normal[each], ALPHA))
    why = f"The {scale} scale was asked for. " * bool(asked)
    why += f"The residuals{' of the logarithms' * (scale == 'log')} "
    if normal[scale] < ALPHA:
        why += f"are not normal (Shapiro–Wilk {p_text(normal[scale])}), so p is approximate."
    else:
        why += "pass the Shapiro–Wilk test of normality."
    return scale, fits[scale], why


def fit_odds(layout: Layout, inputs: Floats) -> tuple[Any, str]:
    """Return the logistic fit of two categories, and what its odds mean."""
    values, levels = layout.values, list(layout.values.cat.categories)
    if len(levels) > 2:
        raise InputRejected(
            f"--covariates needs numbers or two categories, and {values.name} holds "
            f"{list_some(levels)}. Choose two with --where {values.name}=A,B."
        )
    with warnings.catch_warnings(action="ignore", category=PerfectSeparationWarning):
        warnings.simplefilter("ignore", RuntimeWarning)
        fit = GLM(values.cat.codes.to_numpy(float), inputs, Binomial()).fit()
    if not fit.bse[1 : layout.groups.nunique()].max() < _MOST_LOG_ODDS_ERROR:
        raise InputRejected(
            f"{layout.groups.name} and the covariates predict some subjects’ {values.name} without "
            "fail, so there is no adjusted odds ratio. Pass fewer --covariates, or none."
        )
    return fit, f"The odds are those of {levels[1]} against {levels[0]}, and the tests are Wald’s."


def contrast(fit: Any, weights: Floats, measure: str, groups: int = 2) -> Row:
    """Return a weighted sum of coefficients, with Tukey's allowance for more than two `groups`."""
    estimate, error = weights @ fit.params, np.sqrt(weights @ fit.cov_params() @ weights)
    degrees = fit.df_resid if fit.use_t else np.inf
    if groups == 2:
        reach, p = stats.t.ppf(0.975, degrees), 2 * stats.t.sf(abs(estimate) / error, degrees)
    else:
        reach = stats.studentized_range.ppf(0.95, groups, degrees) / np.sqrt(2)
        p = stats.studentized_range.sf(np.sqrt(2) * abs(estimate) / error, groups, degrees)
    found = estimate + error * reach * np.array([0, -1, 1])
    with np.errstate(over="ignore"):  # a site in which nobody responds has no finite bound
        value, low, high = found if measure == "mean_difference" else np.exp(found)
    return {measure: value, "interval": (low, high), "p": p}
