"""How large each difference between two groups is, with its interval."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep

from pathotyper.cohort.compare.layout import Layout
from pathotyper.cohort.compare.one_factor import FactorTest, group_samples
from pathotyper.cohort.compare.scale import Scale
from pathotyper.cohort.compare.shifts import shift_between, shift_within
from pathotyper.cohort.output.findings import Row
from pathotyper.cohort.output.wording import cell_text, number_text
from pathotyper.core.arrays import Floats

Interval = tuple[float, float]

ABOUT_INTERVALS = {
    "linear": "Intervals are the test’s own, and allow for the number of pairs.",
    "log": "The ratio is of geometric means, and its interval is the test’s own. That of the mean "
    "difference is a plain t interval, and need not agree with p.",
    "rank": "The shift is Hodges and Lehmann’s median difference. Its interval, like the t "
    "interval of the mean difference, makes no allowance for the number of pairs.",
}


def pair_differences(layout: Layout, tested: FactorTest, scale: Scale) -> list[Row]:
    """Return a row for each pair of groups: the second less the first.

    The first's SD is the unit of Glass's delta.
    """
    samples, paired = group_samples(layout), bool(layout.within)
    adjusted = [tested.result["p"]] if tested.pair_p is None else tested.pair_p
    rows = []
    for i, (name, other) in enumerate(combinations(samples, 2)):
        first, second = samples[name], samples[other]
        difference = second.mean() - first.mean()
        row: Row = {"first": name, "second": other, "mean_difference": difference}
        joint = None if tested.pair_intervals is None else tuple(tested.pair_intervals[i])
        row["interval"] = (scale == "linear" and joint) or _t_interval(first, second, paired)
        if scale == "log":
            logs = np.log10(first), np.log10(second)
            row["ratio"] = 10 ** (logs[1].mean() - logs[0].mean())
            row["ratio_interval"] = tuple(10**end for end in joint or _t_interval(*logs, paired))
        elif scale == "rank":
            shift = shift_within(second - first) if paired else shift_between(first, second)
            row["shift"], row["shift_interval"] = shift
        row |= {"glass_delta": difference / (pd.Series(first).std() or np.nan), "p": adjusted[i]}
        if not paired:
            # Where ties defeat the exact p-value, SciPy says so and gives the asymptotic one.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                test = stats.ks_2samp(first, second)
            row |= {"ks_d": test.statistic, "ks_p": test.pvalue}
        rows.append(row)
    return rows


def difference_text(pair: Row) -> str:
    """Return a sentence that gives a pair's difference, on the scale that was tested."""
    measure = next(m for m in ("odds_ratio", "ratio", "shift", "mean_difference") if m in pair)
    interval = pair.get(f"{measure}_interval") or pair["interval"]
    reach = f"95% interval {cell_text('interval', interval)}"
    if np.isnan(interval[0]):
        reach = "the subjects are too few, or too alike, for an interval"
    return (
        f"For {pair['second']} against {pair['first']}, the {measure.replace('_', ' ')} is "
        f"{number_text(pair[measure])} ({reach})."
    )


def mean_interval(sample: Floats) -> Interval:
    """Return Student's interval for a mean."""
    if len(sample) < 2:
        return np.nan, np.nan
    reach = stats.t.ppf(0.975, len(sample) - 1) * sample.std(ddof=1) / np.sqrt(len(sample))
    return float(sample.mean() - reach), float(sample.mean() + reach)


def _t_interval(first: Floats, second: Floats, paired: bool) -> Interval:
    if paired:
        return mean_interval(second - first)
    # SciPy warns of a group that has no spread, as grades may.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        low, high = stats.ttest_ind(second, first, equal_var=False).confidence_interval()
    return float(low), float(high)


def share_differences(counts: pd.DataFrame) -> list[Row]:
    """Return each group's share of each category less the first group's, with Newcombe's interval.

    The groups are the rows of `counts`.
    """
    totals, (first, *others), rows = counts.sum(axis=1), counts.index, []
    for category, found in counts.items():
        for other in others:
            given = found[other], totals[other], found[first], totals[first]
            low, high = confint_proportions_2indep(*given, method="newcomb")
            difference = found[other] / totals[other] - found[first] / totals[first]
            names = {"category": category, "first": first, "second": other}
            rows.append(names | _in_points(difference, low, high))
    return rows


def share_changes(counts: pd.DataFrame) -> list[Row]:
    """Return the change in each category's share, with Bonett and Price's interval.

    `counts` has the earlier categories as its rows, and the later ones as its columns.
    """
    moves, rows = counts.to_numpy(), []
    for i, category in enumerate(counts.index):
        gained, lost = moves[:, i].sum() - moves[i, i], moves[i].sum() - moves[i, i]
        up, down = (np.array([gained, lost]) + 1) / (size := moves.sum() + 2)
        reach = stats.norm.ppf(0.975) * np.sqrt((up + down - (up - down) ** 2) / size)
        ends = np.clip([up - down - reach, up - down + reach], -1, 1)
        rows.append({"category": category} | _in_points((gained - lost) / moves.sum(), *ends))
    return rows


def _in_points(difference: float, low: float, high: float) -> Row:
    return {"percentage_points": 100 * difference, "interval": (100 * low, 100 * high)}
