"""Comparing groups at equal covariates: by ANCOVA, or for two categories by logistic regression."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from pathotyper.cohort.compare.differences import difference_text
from pathotyper.cohort.compare.layout import Layout, balanced, lay_out
from pathotyper.cohort.compare.measures import describe_groups
from pathotyper.cohort.compare.question import BASELINE, Question
from pathotyper.cohort.compare.regression import contrast, fit_means, fit_odds
from pathotyper.cohort.compare.scale import Scale
from pathotyper.cohort.data import Dataset, merge_repeats
from pathotyper.cohort.data.categories import list_some
from pathotyper.cohort.data.dataset import is_categorical
from pathotyper.cohort.data.design import check_terms, design_matrix
from pathotyper.cohort.figures.groups import BOXES, draw_groups, draw_shares
from pathotyper.cohort.output.findings import Drawing, Row, Section, Subanalysis
from pathotyper.cohort.output.wording import p_text
from pathotyper.errors import InputRejected

_LEAST_SPARE_SUBJECTS = 3
_MODELS = {
    "linear": ("ANCOVA", "mean_difference"),
    "log": ("ANCOVA of logarithms", "ratio"),
    "logit": ("Logistic regression", "odds_ratio"),
}


def compare_adjusted(data: Dataset, question: Question, asked: Scale | None) -> Subanalysis:
    """Compare the groups of a question that has one factor, allowing for its covariates."""
    layout, covariates = _subjects(data, question)
    values, groups = layout.values, layout.groups
    if asked == "log" and question.of_change and BASELINE in covariates:
        covariates[BASELINE] = np.log(covariates[BASELINE])
    terms = design_matrix(pd.concat([groups, covariates], axis=1))
    if len(terms) - terms.shape[1] - 1 < _LEAST_SPARE_SUBJECTS:
        raise InputRejected(
            f"{len(terms)} subjects have {values.name}, too few to adjust for "
            f"{list_some(list(covariates))}. Pass fewer --covariates."
        )
    check_terms(terms)
    # Centred and scaled, each term is as well conditioned as any other.
    spreads = terms.std().to_numpy()
    inputs = np.c_[np.ones(len(terms)), (terms - terms.mean()) / spreads]
    if is_categorical(values):
        scale, fit, why = "logit", *fit_odds(layout, inputs)
    else:
        scale, fit, why = fit_means(layout, inputs, asked, logs=not question.of_change)
    levels, (name, measure) = list(groups.cat.categories), _MODELS[scale]
    slopes = np.eye(inputs.shape[1])[1:] / spreads[:, None]
    offsets = np.r_[np.zeros_like(slopes[:1]), slopes[: len(levels) - 1]]
    pairs = [
        {"first": levels[i], "second": levels[j]}
        | contrast(fit, offsets[j] - offsets[i], measure, len(levels))
        for i, j in combinations(range(len(levels)), 2)
    ]
    test = fit.wald_test(offsets[1:], scalar=True)
    p, adjusted = float(test.pvalue), f"adjusted for {list_some(list(covariates))}"
    degrees = (len(levels) - 1, fit.df_resid) if fit.use_t else len(levels) - 1
    effects = [{"effect": groups.name, "statistic": float(test.statistic), "df": degrees, "p": p}]
    others = zip(terms.columns[len(levels) - 1 :], slopes[len(levels) - 1 :], strict=True)
    coefficients = [{"term": term} | contrast(fit, slope, measure) for term, slope in others]
    numbers: Row = {"value": question.heading, "subjects": len(values), "test": name, "why": why}
    numbers |= {"scale": scale, "p": p, "effects": effects, "pairs": pairs}
    numbers |= {"covariates": coefficients}
    title = f"{name}, {p_text(p)}"
    if is_categorical(values):
        bars = partial(draw_shares, counts=pd.crosstab(groups, values), title=title)
        drawing = Drawing("shares", "The numbers in the bars are subjects.", bars)
    else:
        numbers["groups"] = describe_groups(layout, "log" if scale == "log" else "linear")
        draw = partial(draw_groups, values=values, groups=groups, log=scale == "log", title=title)
        drawing = Drawing("groups", f"{BOXES} The values are not adjusted.", draw)
    tables = {name: effects, f"Pairs, {adjusted}": pairs, "Covariates, by the unit": coefficients}
    tables["Groups, not adjusted"] = numbers.get("groups", [])
    text = why + " Pairs have Tukey and Kramer’s allowance for their number." * (len(pairs) > 1)
    sentence = f"{question.heading}: {groups.name} {p_text(p)} ({name}, {adjusted}, "
    sentence += f"{len(values):,} subjects)." + f" {difference_text(pairs[0])}" * (len(pairs) == 1)
    return Subanalysis([sentence], numbers, [Section(question.heading, text, tables, [drawing])])


def _subjects(data: Dataset, question: Question) -> tuple[Layout, pd.DataFrame]:
    """One row for each subject."""
    (group,) = question.factors
    frame = data.complete(question.values, group, *question.covariates)
    frame = merge_repeats(data, frame, [str(group.name)], remedy=", or pass --by {0}")
    if (layout := lay_out(data, frame.iloc[:, :2])).within:
        raise InputRejected(
            f"{layout.subjects[layout.subjects.duplicated()].iloc[0]} has several values of "
            f"{group.name}, and --covariates is for groups of different subjects. To compare "
            "their changes, pass --baseline."
        )
    if layout.values.nunique() == 1:
        raise InputRejected(f"{question.heading} is the same in every row, so nothing is compared.")
    return balanced(data, layout), frame.iloc[:, 2:]
