"""Pearson's and Spearman's correlation."""

import math
import re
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
_MOST_READERS = 4
_SCORE = re.compile(r"(?<![a-z])(krenn|oarsi|mankin|scores?|grades?|stage)(?![a-z])", re.IGNORECASE)
_MOST_EXACT = 8
"""Subjects. For five in the same order, the usual approximation gives p = 0 in place of 1 in 60."""


def correlate(
    data: Dataset, xs: Sequence[str], ys: Sequence[str], log_x: bool = False
) -> CohortReport:
    """Correlate every column of `xs` with every column of `ys`."""
    named = [(x, y) for x, y in product(data.varying(xs), data.varying(ys)) if x != y]
    pairs = [(x, y) for i, (x, y) in enumerate(named) if (y, x) not in named[:i]]
    if not pairs:
        raise InputRejected(f"--x and --y both name {data.expand(xs)[0]}, and nothing else.")
    results, sections = zip(*(_pair(data, x, y, log_x) for x, y in pairs), strict=True)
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


def _pair(data: Dataset, x_name: str, y_name: str, log_x: bool) -> tuple[Row, Section]:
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
    fitted = chosen == "pearson" and not log_x
    caption = f"{len(frame):,} specimens{', with the least-squares line' * fitted}."
    draw = partial(draw_scatter, x=x, y=y, title=title, line="fit" if fitted else None, log_x=log_x)
    methods = sorted(rows, key=lambda name: name != chosen)
    return result, Section(
        f"{y_name} against {x_name}",
        why,
        {"Correlation": [{"method": name.title(), **rows[name]} for name in methods]},
        [Drawing("scatter", caption, draw)],
    )


def _is_graded(column: pd.Series) -> bool:
    """By its name, or by holding a few whole numbers, or means of several readers' such numbers."""
    readers = np.arange(1, _MOST_READERS + 1)
    sums = np.outer(column, readers)
    means = (np.abs(sums - sums.round()) / readers < 0.005).any(axis=1).all()  # as 1.33 is
    return bool(_SCORE.search(str(column.name)) or (means and 1 <= np.ptp(column) < _MOST_GRADES))


def _choose(*columns: pd.Series) -> tuple[str, str]:
    for column in columns:
        if _is_graded(column):
            return "spearman", f"Spearman’s r is chosen, since {column.name} is a graded score."
    for column in columns:
        if (p := shapiro_p(column)) < ALPHA:
            return "spearman", (
                f"Spearman’s r is chosen, since {column.name} is not normal (Shapiro–Wilk "
                f"{p_text(p)})."
            )
    return "pearson", "Pearson’s r is chosen, since both columns pass the Shapiro–Wilk test."
