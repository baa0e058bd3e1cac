"""Comparing numbers between groups."""

import warnings
from dataclasses import replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from pathotyper.cohort.compare.anova import analyse_variance
from pathotyper.cohort.compare.layout import Layout, balanced, lay_out
from pathotyper.cohort.compare.one_factor import FactorTest, assess
from pathotyper.cohort.compare.scale import Scale, choose_scale
from pathotyper.cohort.data import Dataset
from pathotyper.cohort.figures.groups import draw_groups
from pathotyper.cohort.normality import shapiro_p
from pathotyper.cohort.output.findings import Drawing, Row, Section, Subanalysis
from pathotyper.cohort.output.wording import p_text
from pathotyper.errors import InputRejected

_KINDS = ("Two-way ANOVA", "Two-way mixed ANOVA", "Two-way repeated-measures ANOVA")
"""By the number of factors that vary within subjects."""
_ON = {"linear": "", "log": " of logarithms", "rank": " of ranks"}


def compare_measures(
    data: Dataset, column: pd.Series, factors: list[pd.Series], asked: Scale | None
) -> Subanalysis:
    whole = lay_out(data, data.complete(column, *factors))
    layout = balanced(data, whole)
    if layout.values.nunique() == 1:
        raise InputRejected(f"{column.name} is the same in every row, so nothing is compared.")
    scale, why = choose_scale(layout, asked)
    scaled = replace(layout, values=layout.values.apply(np.log10)) if scale == "log" else layout
    if len(factors) == 1:
        tested = assess(scaled, ranks=scale == "rank")
        effects = [{"effect": layout.groups.name, **tested.result}]
        pairs = _pairs(layout, tested)
        name = tested.name + _ON[scale] * (scale == "log")
    else:
        tested, effects, pairs = _two_factors(layout, scaled, scale)
        name = tested.name + _ON[scale]
    groups, count = _describe(layout), layout.subjects.nunique()
    answers = ", ".join(f"{effect['effect']} {p_text(effect['p'])}" for effect in effects)
    numbers: Row = {
        "value": column.name,
        "subjects": count,
        "test": name,
        "why": f"{tested.why} {why}",
    }
    numbers |= {"scale": scale, "p": effects[0]["p"], "effects": effects, "groups": groups}
    numbers |= {"post_hoc": tested.post_hoc, "pairs": pairs}
    spread = np.ptp(layout.values.apply(np.log10)) if (layout.values > 0).all() else 0
    draw = partial(
        draw_groups,
        values=layout.values,
        groups=layout.groups,
        by=layout.factors.iloc[:, 1] if len(factors) > 1 else None,
        subjects=layout.subjects if layout.within else None,
        log=scale == "log" or (scale == "rank" and spread > 2),
        title=answers if len(factors) > 1 else f"{name}, {p_text(effects[0]['p'])}",
    )
    caption = "Boxes span the quartiles, around the median. Whiskers reach up to 1.5 boxes further."
    tables = {name: effects, "Groups": groups, tested.post_hoc or "Effect size": pairs}
    text = f"{numbers['why']} Differences are the second less the first, on the values’ own scale."
    if "ks_p" in pairs[0]:
        text += " KS is the Kolmogorov–Smirnov test of the two distributions, without adjustment."
    section = Section(str(column.name), text, tables, [Drawing("groups", caption, draw)])
    sentence = f"{column.name}: {answers} ({name}, {count:,} subjects)."
    if lost := whole.subjects.nunique() - count:
        sentence += f" Left out for missing some {' or '.join(layout.within)}: {lost:,} more."
    return Subanalysis([sentence], numbers, [section])


def _two_factors(
    layout: Layout, scaled: Layout, scale: Scale
) -> tuple[FactorTest, list[Row], list[Row]]:
    """The groups are then compared in pairs at each level of the second factor."""
    ranked = replace(layout, values=layout.values.rank())
    effects = analyse_variance(ranked if scale == "rank" else scaled)
    group, second = layout.factors.columns
    pairs = []
    for level, lines in layout.factors.groupby(second).groups.items():
        within = [group] * (group in layout.within)
        part = Layout(
            layout.values[lines], layout.factors.loc[lines, [group]], layout.subjects[lines], within
        )
        tested = assess(replace(part, values=scaled.values[lines]), ranks=scale == "rank")
        test = tested.post_hoc or tested.name
        pairs += [{"at": level, **pair, "test": test} for pair in _pairs(part, tested)]
    why = "There are two factors"
    if layout.within:
        why += (
            f", and each subject is measured at every {' and '.join(layout.within)}. Repeated "
            "effects have Greenhouse–Geisser’s correction"
        )
    else:
        effects = [{key: e[key] for key in ("effect", "statistic", "df", "p")} for e in effects]
    if scale == "rank":
        why += ". An interaction of ranks is no more than a hint of one in the values"
    post_hoc = f"Pairs at each {second}, adjusted within it"
    return FactorTest(_KINDS[len(layout.within)], f"{why}.", effects[0], post_hoc), effects, pairs


def _pairs(layout: Layout, tested: FactorTest) -> list[Row]:
    """Differences are the second less the first, whose SD is the unit of Glass's delta."""
    samples = list(combinations(layout.values.groupby(layout.groups), 2))
    adjusted = [tested.result["p"]] if tested.pair_p is None else tested.pair_p
    rows = []
    for ((name, first), (other, second)), p in zip(samples, adjusted, strict=True):
        difference = second.mean() - first.mean()
        row = {"first": name, "second": other, "mean_difference": difference}
        row |= {"glass_delta": difference / (first.std() or np.nan), "p": p}
        if not layout.within:
            # Where ties defeat the exact p-value, SciPy says so and gives the asymptotic one.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                test = stats.ks_2samp(first, second)
            row |= {"ks_d": test.statistic, "ks_p": test.pvalue}
        rows.append(row)
    return rows


def _describe(layout: Layout) -> list[Row]:
    cells = layout.values.groupby([layout.factors[name] for name in layout.factors])
    return [
        dict(zip(("group", "at"), levels, strict=False))
        | {"n": len(sample), "mean": sample.mean(), "sd": sample.std(), "median": sample.median()}
        | {"quartiles": tuple(sample.quantile([0.25, 0.75])), "shapiro_p": shapiro_p(sample)}
        for levels, sample in cells
    ]
