"""Two-way, repeated-measures and mixed analysis of variance, with type III sums of squares."""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from scipy import linalg, stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

from pathotyper.cohort.compare.layout import Layout
from pathotyper.cohort.output.findings import Row

_ROUNDING = 1e-24


def analyse_variance(layout: Layout) -> list[Row]:
    """Return an ANOVA row for each effect, the group's first.

    Repeated ones get Greenhouse–Geisser's correction. statsmodels' `AnovaRM` takes no factor
    between subjects, and builds a column for each subject. So each contrast within subjects gets an
    ordinary ANOVA, and their sums of squares are added.
    """
    names = list(layout.factors.columns)
    between = [name for name in names if name not in layout.within]
    measures = layout.by_subject() if layout.within else layout.values.to_frame()
    design = layout.factors[between].apply(lambda factor: factor.cat.codes)
    if layout.within:
        design = design.groupby(layout.subjects).first().reindex(measures.index)
    # Users' column names never enter a formula, which is evaluated as Python.
    design = design.set_axis([f"f{i}" for i in range(len(between))], axis=1)
    terms = {f"C({code}, Sum)": name for code, name in zip(design, between, strict=True)}
    formula = f"y ~ {' * '.join(terms) or 1}"

    effects = []
    for varied in itertools.product((False, True), repeat=len(layout.within)):
        counts = (layout.factors[name].nunique() for name in layout.within)
        bases = (linalg.helmert(count, full=True) for count in counts)
        parts = (basis[1:] if v else basis[:1] for basis, v in zip(bases, varied, strict=True))
        weights: Any = np.eye(1)
        for part in parts:
            weights = np.kron(weights, part)
        contrasts = measures.to_numpy() @ weights.T
        fits = [ols(formula, design.assign(y=contrast)).fit() for contrast in contrasts.T]
        sums: Any = sum(anova_lm(fit, typ=3)[["sum_sq", "df"]] for fit in fits)
        # Or a value that never changes within subjects would be tested on its rounding errors.
        sums.loc[sums["sum_sq"] < _ROUNDING * np.sum(layout.values**2), "sum_sq"] = 0
        spread = np.atleast_2d(np.cov([fit.resid for fit in fits]))
        epsilon = spread.trace() ** 2 / (len(fits) * np.sum(spread**2))
        for term, row in sums.drop("Residual").iterrows():
            factors = {terms[code] for code in term.split(":") if code in terms}
            if factors := factors.union(itertools.compress(layout.within, varied)):
                effect = [name for name in names if name in factors]
                effects.append((effect, _test(row, sums.loc["Residual"], epsilon)))
    effects.sort(key=lambda item: (len(item[0]), names.index(item[0][0])))
    return [{"effect": " × ".join(effect), **test} for effect, test in effects]


def _test(effect: pd.Series, error: pd.Series, epsilon: float) -> Row:
    degrees = effect["df"], error["df"]
    f = (effect["sum_sq"] / degrees[0]) / (error["sum_sq"] / degrees[1] or np.nan)
    return {
        "statistic": f,
        "df": degrees,
        "epsilon": epsilon,
        "p_uncorrected": stats.f.sf(f, *degrees),
        "p": stats.f.sf(f, *np.multiply(degrees, epsilon)),
    }
