"""Pearson's and Spearman's correlation."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from pathotyper.cohort.data import Dataset, merge_repeats
from pathotyper.cohort.figures.pairs import draw_scatter
from pathotyper.cohort.jackknife import Coefficient, jackknife
from pathotyper.cohort.multiplicity import benjamini_hochberg
from pathotyper.cohort.normality import ALPHA, shapiro_p
from pathotyper.cohort.output.findings import CohortReport, Drawing, Row, Section
from pathotyper.cohort.output.wording import estimate_text, number_text, p_text
from pathotyper.errors import InputRejected

_LEAST_SUBJECTS = 5
_MOST_GRADES = 10
_MOST_EXACT = 8
"""Subjects. For five in the same order, the usual approximation gives p = 0 in place of 1 in 60."""


def correlate(data: Dataset, xs: Sequence[str], ys: Sequence[str]) -> CohortReport:
    """Correlate every column of `xs` with every column of `ys`."""
    named = [(x, y) for x, y in product(data.varying(xs), data.varying(ys)) if x != y]
    pairs = [(x, y) for i, (x, y) in enumerate(named) if (y, x) not in named[:i]]
    if not pairs:
        raise InputRejected("--x and --y name the same column.")
    results, sections = zip(*(_pair(data, x, y) for x, y in pairs), strict=True)
    summary = []
    for result, q in zip(results, benjamini_hochberg([r["p"] for r in results]), strict=True):
        result["q"] = q
        best = result[result["chosen"]]
        adjusted = f"; {p_text(q)} after Benjamini–Hochberg" if len(pairs) > 1 else ""
        summary.append(
            f"{result['y']} against {result['x']}: {result['chosen'].title()}’s r is "
            f"{estimate_text(best['r'], best['interval'])}, {p_text(best['p'])}{adjusted}, in "
            f"{result['subjects']:,} subjects."
        )
    return CohortReport("Correlation", summary, {"pairs": results}, sections, data.remarks)


def pearson(x: pd.Series, y: pd.Series, subjects: pd.Series) -> Coefficient:
    if not subjects.is_unique:
        return jackknife(lambda kept: np.corrcoef(x[kept], y[kept])[0, 1], subjects)
    test = stats.pearsonr(x.to_numpy(), y.to_numpy())
    low, high = test.confidence_interval()
    return Coefficient(float(test.statistic), (float(low), float(high)), float(test.pvalue))


def _spearman(x: pd.Series, y: pd.Series, subjects: pd.Series) -> Coefficient:
    found = jackknife(lambda kept: stats.spearmanr(x[kept], y[kept]).statistic, subjects)
    if not subjects.is_unique:
        return found
    every_order = stats.PermutationMethod(math.factorial(_MOST_EXACT))
    method = every_order if len(x) <= _MOST_EXACT else None
    ranks = stats.rankdata([x, y], axis=1)
    return found._replace(p=float(stats.pearsonr(*ranks, method=method).pvalue))


def _pair(data: Dataset, x_name: str, y_name: str) -> tuple[Row, Section]:
    frame = data.complete(data.numbers(x_name), data.numbers(y_name))
    frame = merge_repeats(data, frame, data.specimen_columns)
    x, y, subjects = frame[x_name], frame[y_name], data.subjects.loc[frame.index]
    if subjects.nunique() < _LEAST_SUBJECTS:
        raise InputRejected(
            f"Only {subjects.nunique()} subjects have both {x_name} and {y_name}. "
            f"A correlation needs {_LEAST_SUBJECTS}."
        )
    for column in x, y:
        if column.nunique() == 1:
            raise InputRejected(f"{column.name} is the same in every row, so nothing follows it.")
    found = {"pearson": pearson(x, y, subjects), "spearman": _spearman(x, y, subjects)}
    chosen, why = _choose(x, y)
    if not subjects.is_unique:
        why += (
            " Some subjects gave several specimens, so the intervals and p-values come from a "
            "jackknife over subjects."
        )
    rows = {name: {"r": c.value, "interval": c.interval, "p": c.p} for name, c in found.items()}
    result = {"x": x_name, "y": y_name, "n": len(frame), "subjects": subjects.nunique()}
    result |= {"chosen": chosen, "why": why, "p": found[chosen].p, **rows}
    title = f"{chosen.title()}’s r = {number_text(found[chosen].value)}, {p_text(found[chosen].p)}"
    caption = f"{len(frame):,} specimens, with the least-squares line."
    return result, Section(
        f"{y_name} against {x_name}",
        why,
        {"Correlation": [{"method": name.title(), **row} for name, row in rows.items()]},
        [Drawing("scatter", caption, partial(draw_scatter, x=x, y=y, title=title))],
    )


def _choose(*columns: pd.Series) -> tuple[str, str]:
    for column in columns:
        if (column == column.round()).all() and np.ptp(column) < _MOST_GRADES:
            return "spearman", f"Spearman’s r is chosen, since {column.name} is a graded score."
        if (p := shapiro_p(column)) < ALPHA:
            return "spearman", (
                f"Spearman’s r is chosen, since {column.name} is not normal (Shapiro–Wilk "
                f"{p_text(p)})."
            )
    return "pearson", "Pearson’s r is chosen, since both columns pass the Shapiro–Wilk test."
