"""Agreement on numbers."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import stats

from pathotyper.cohort.correlate import pearson
from pathotyper.cohort.figures.pairs import draw_bland_altman, draw_scatter
from pathotyper.cohort.jackknife import jackknife
from pathotyper.cohort.output.findings import Drawing, Row, Section, Subanalysis
from pathotyper.cohort.output.wording import cell_text, estimate_text, number_text, p_text
from pathotyper.core.arrays import Bools
from pathotyper.training.metrics.icc import FORMS, intraclass_correlations


def agree_on_measures(
    frame: pd.DataFrame, raters: list[str], model: str | None, subjects: pd.Series
) -> Subanalysis:
    among = raters if len(raters) > 1 else list(frame.columns)
    iccs = _iccs(frame[among], subjects)
    icc = estimate_text(iccs[0]["icc"], iccs[0]["interval"])
    text = "Raters count as a sample of all raters. A steady offset lowers absolute agreement."
    part = Subanalysis(
        [f"ICC(2,1) of {', '.join(among)} is {icc}, over {len(frame):,} rows."],
        {"icc": iccs},
        [Section("Intraclass correlation", text, {"Two-way models": iccs})],
    )
    pairs = [_pair(frame[a], frame[b], subjects) for a, b in combinations(frame.columns, 2)]
    part.numbers["pairs"] = pairs
    # Each of three or more raters is drawn against the rest; a model, or one of two, alone is.
    judged = [model] if model else raters[:1] if len(raters) == 2 else raters
    part.numbers["against_the_others"] = []
    for name in judged:
        others = [rater for rater in raters if rater != name]
        label = others[0] if len(others) == 1 else "mean of the others"
        reference = frame[others].mean(axis=1).rename(label)
        row = _pair(frame[name], reference, subjects)
        part.numbers["against_the_others"].append(row)
        part.sections.append(_section(frame[name], reference, row))
        if len(judged) == 1:
            part.summary.append(part.sections[-1].text)
    if len(pairs) > 1:
        text = "Differences are the first less the second, and p is that of a paired t-test."
        part.sections.append(Section("Each pair", text, {"Pairs": list(map(_brief, pairs))}))
    return part


def _iccs(frame: pd.DataFrame, subjects: pd.Series) -> list[Row]:
    ratings = frame.to_numpy()

    def of_rows(form: str, kept: Bools) -> float:
        return intraclass_correlations(ratings[kept])[form].value

    rows = []
    for form, (value, interval) in intraclass_correlations(ratings).items():
        if not subjects.is_unique:
            interval = jackknife(partial(of_rows, form), subjects).interval
        rows.append({"form": form, "measures": FORMS[form], "icc": value, "interval": interval})
    return rows


def _pair(first: pd.Series, second: pd.Series, subjects: pd.Series) -> Row:
    differences = first - second
    percents = 100 * differences / second if (second > 0).all() else differences * np.nan
    test = stats.ttest_rel(first.groupby(subjects).mean(), second.groupby(subjects).mean())
    correlation = pearson(first, second, subjects)
    mean, sd = differences.mean(), differences.std()
    return {
        "first": first.name,
        "second": second.name,
        "r": correlation.value,
        "r_interval": correlation.interval,
        "mean_difference": mean,
        "sd": sd,
        "limits_of_agreement": (mean - 1.96 * sd, mean + 1.96 * sd),
        "mean_percent": percents.mean(),
        "sd_percent": percents.std(),
        "t": test.statistic,
        "df": test.df,
        "p": test.pvalue,
    }


def _brief(pair: Row) -> Row:
    return {key: value for key, value in pair.items() if key not in ("r_interval", "t", "df", "sd")}


def _section(first: pd.Series, second: pd.Series, row: Row) -> Section:
    relative = f", or {row['mean_percent']:.0f}% (SD {row['sd_percent']:.0f}%)".replace("-", "−")
    text = (
        f"{first.name} against {second.name}: r = {number_text(row['r'])}; the mean difference is "
        f"{number_text(row['mean_difference'])}{relative if np.isfinite(row['sd_percent']) else ''}"
        f", paired t-test {p_text(row['p'])}; the limits of agreement are "
        f"{cell_text('', row['limits_of_agreement'])}."
    )
    title = f"r = {number_text(row['r'])}"
    scatter = partial(draw_scatter, x=second, y=first, title=title, line="equality")
    limits = row["limits_of_agreement"]
    differences = partial(draw_bland_altman, first=first, second=second, limits=limits)
    drawings = [
        Drawing("scatter", "The dashed line is equality.", scatter),
        Drawing("bland-altman", "Bland–Altman plot, with the limits of agreement.", differences),
    ]
    return Section(f"{first.name} against {second.name}", text, drawings=drawings)
