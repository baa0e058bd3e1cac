"""Comparing numbers between groups."""

from dataclasses import replace
from functools import partial

import numpy as np

from pathotyper.cohort.compare.anova import analyse_variance
from pathotyper.cohort.compare.differences import (
    ABOUT_INTERVALS,
    difference_text,
    mean_interval,
    pair_differences,
)
from pathotyper.cohort.compare.layout import Layout, balanced, lay_out
from pathotyper.cohort.compare.one_factor import FactorTest, assess
from pathotyper.cohort.compare.question import Question
from pathotyper.cohort.compare.scale import Scale, choose_scale
from pathotyper.cohort.data import Dataset
from pathotyper.cohort.data.categories import list_some
from pathotyper.cohort.figures.groups import BOXES, draw_groups
from pathotyper.cohort.normality import shapiro_p
from pathotyper.cohort.output.findings import Drawing, Row, Section, Subanalysis
from pathotyper.cohort.output.wording import p_text
from pathotyper.errors import InputRejected

_KINDS = ("Two-way ANOVA", "Two-way mixed ANOVA", "Two-way repeated-measures ANOVA")
"""By the number of factors that vary within subjects."""
_ON = {"linear": "", "log": " of logarithms", "rank": " of ranks"}


def compare_measures(data: Dataset, question: Question, asked: Scale | None) -> Subanalysis:
    column, factors = question.values, question.factors
    whole = lay_out(data, data.complete(column, *factors))
    layout = balanced(data, whole)
    if layout.values.nunique() == 1:
        raise InputRejected(f"{column.name} is the same in every row, so nothing is compared.")
    scale, why = choose_scale(layout, asked, logs=not question.of_change)
    scaled = replace(layout, values=layout.values.apply(np.log10)) if scale == "log" else layout
    if len(factors) == 1:
        tested = assess(scaled, ranks=scale == "rank")
        effects = [{"effect": layout.groups.name, **tested.result}]
        pairs = pair_differences(layout, tested, scale)
        name = tested.name + _ON[scale] * (scale == "log")
    else:
        tested, effects, pairs = _two_factors(layout, scaled, scale)
        name = tested.name + _ON[scale]
    groups, count = describe_groups(layout, scale), layout.subjects.nunique()
    answers = ", ".join(f"{effect['effect']} {p_text(effect['p'])}" for effect in effects)
    numbers: Row = {
        "value": question.heading,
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
        pair_p=[pair["p"] for pair in pairs] if len(factors) == 1 and len(pairs) > 1 else (),
    )
    tables = {name: effects, "Groups": groups, tested.post_hoc or "Effect size": pairs}
    text = f"{numbers['why']} Differences are the second less the first. {ABOUT_INTERVALS[scale]}"
    if "ks_p" in pairs[0]:
        text += " KS is the Kolmogorov–Smirnov test of the two distributions, without adjustment."
    section = Section(question.heading, text, tables, [Drawing("groups", BOXES, draw)])
    sentence = f"{question.heading}: {answers} ({name}, {count:,} subjects)."
    if len(pairs) == 1:
        sentence += f" {difference_text(pairs[0])}"
    if lost := sorted(set(whole.subjects) - set(layout.subjects)):
        sentence += f" Left out for missing some {' or '.join(layout.within)}: {list_some(lost)}."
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
        pairs += [
            {"at": level, **pair, "test": test} for pair in pair_differences(part, tested, scale)
        ]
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


def describe_groups(layout: Layout, scale: Scale) -> list[Row]:
    rows = []
    for levels, sample in layout.values.groupby([layout.factors[name] for name in layout.factors]):
        row: Row = dict(zip(("group", "at"), levels, strict=False))
        row |= {"n": len(sample), "mean": sample.mean()}
        row |= {"interval": mean_interval(sample.to_numpy()), "sd": sample.std()}
        if scale == "log":
            logs = np.log(sample.to_numpy())
            row["geometric_mean"] = np.exp(logs.mean())
            row["geometric_interval"] = tuple(np.exp(mean_interval(logs)))
        row |= {"median": sample.median(), "quartiles": tuple(sample.quantile([0.25, 0.75]))}
        rows.append(row | {"shapiro_p": shapiro_p(sample)})
    return rows
