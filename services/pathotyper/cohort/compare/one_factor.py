"""The tests of one factor: over all its levels, and of each pair."""

import math
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import stats

from pathotyper.cohort.compare.anova import analyse_variance
from pathotyper.cohort.compare.layout import Layout
from pathotyper.cohort.multiplicity import benjamini_hochberg
from pathotyper.cohort.normality import ALPHA
from pathotyper.cohort.output.findings import Row
from pathotyper.cohort.output.wording import p_text
from pathotyper.core.arrays import Floats

_MOST_SPLITS = 20_000
"""Up to so many ways to split the subjects into two groups, each is tried."""


class FactorTest(NamedTuple):
    name: str
    why: str
    result: Row
    post_hoc: str | None = None
    pair_p: Floats | None = None
    """Adjusted, for each pair in the order of `combinations`."""
    pair_intervals: Floats | None = None
    """Simultaneous ones for the same pairs, of the second less the first."""


def group_samples(layout: Layout) -> dict[Any, Floats]:
    """Return each group's values. In a repeated design, all have their subjects in one order."""
    groups = layout.by_subject().items() if layout.within else layout.values.groupby(layout.groups)
    return {name: sample.to_numpy() for name, sample in groups}


def assess(layout: Layout, *, ranks: bool) -> FactorTest:
    """Test whether the levels of the first factor differ, on the values or on their ranks."""
    samples = list(group_samples(layout).values())
    if layout.within:
        return _repeated(layout, samples, ranks)
    return _two(*samples, ranks=ranks) if len(samples) == 2 else _several(samples, ranks)


def _result(test: Any, df: object = None) -> Row:
    return {"statistic": test.statistic, "df": df, "p": test.pvalue}


def _two(first: Floats, second: Floats, *, ranks: bool) -> FactorTest:
    why = "There are two groups of different subjects."
    if ranks:
        # With ties SciPy approximates, and finds p < 0.05 in three against three.
        few = math.comb(len(first) + len(second), len(first)) <= _MOST_SPLITS
        method: Any = stats.PermutationMethod(_MOST_SPLITS) if few else "auto"
        result = _result(stats.mannwhitneyu(first, second, method=method))
        return FactorTest("Mann–Whitney test", why, result)
    test = stats.ttest_ind(second, first, equal_var=False)
    return FactorTest("Welch’s t-test", why, _result(test, test.df))


def _several(samples: list[Floats], ranks: bool) -> FactorTest:
    count, pairs = len(samples), np.triu_indices(len(samples), 1)
    why = f"There are {count} groups of different subjects"
    if ranks:
        from scikit_posthocs import posthoc_dunn  # it imports seaborn, which takes a second

        result = _result(stats.kruskal(*samples), count - 1)
        dunn = benjamini_hochberg(posthoc_dunn(samples).to_numpy()[pairs])
        post_hoc = "Dunn’s test, with Benjamini–Hochberg"
        return FactorTest("Kruskal–Wallis test", f"{why}.", result, post_hoc, dunn)
    spreads_p = float(stats.levene(*samples).pvalue)
    alike = not spreads_p < ALPHA
    why += f", with {'like' if alike else 'unlike'} spreads (Brown–Forsythe {p_text(spreads_p)})."
    degrees = (count - 1, sum(map(len, samples)) - count) if alike else None
    result = _result(stats.f_oneway(*samples, equal_var=alike), degrees)
    test = stats.tukey_hsd(*samples, equal_var=alike)
    ends: Any = test.confidence_interval()  # of the first less the second
    tukey = test.pvalue[pairs], -np.c_[ends.high[pairs], ends.low[pairs]]
    if alike:
        return FactorTest("One-way ANOVA", why, result, "Tukey’s test", *tukey)
    return FactorTest("Welch’s ANOVA", why, result, "Games–Howell test", *tukey)


def _repeated(layout: Layout, samples: list[Floats], ranks: bool) -> FactorTest:
    count, pairs = len(samples), list(combinations(samples, 2))
    why = f"Each subject is measured {count} times."
    if ranks:
        signed = [_signed_rank(*pair) for pair in pairs]
        if count == 2:
            return FactorTest("Wilcoxon signed-rank test", why, signed[0])
        result = _result(stats.friedmanchisquare(*samples), count - 1)
        adjusted = benjamini_hochberg([test["p"] for test in signed])
        return FactorTest(
            "Friedman test", why, result, "Wilcoxon, with Benjamini–Hochberg", adjusted
        )
    paired = [stats.ttest_rel(second, first) for first, second in pairs]
    if count == 2:
        return FactorTest("Paired t-test", why, _result(paired[0], paired[0].df))
    # Each pair has its own error, so that Tukey's test needs no sphericity either.
    ranges = np.sqrt(2) * np.abs([test.statistic for test in paired])
    tukey = stats.studentized_range.sf(ranges, count, paired[0].df)
    why += " The p-value has Greenhouse–Geisser’s correction."
    changes = np.array([second - first for first, second in pairs])
    errors = changes.std(axis=1, ddof=1) / np.sqrt(changes.shape[1])
    reach = stats.studentized_range.ppf(0.95, count, paired[0].df) / np.sqrt(2) * errors
    intervals = changes.mean(axis=1)[:, None] + np.c_[-reach, reach]
    result = analyse_variance(layout)[0]
    return FactorTest("Repeated-measures ANOVA", why, result, "Tukey’s test", tukey, intervals)


def _signed_rank(first: Floats, second: Floats) -> Row:
    differences = np.round(second - first, 12)  # or rounding error would break the ties
    if not differences.any():
        return {"statistic": 0.0, "df": None, "p": 1.0}
    return _result(stats.wilcoxon(differences))
