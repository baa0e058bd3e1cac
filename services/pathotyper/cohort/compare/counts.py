"""Comparing categories: between groups of subjects, and from one visit to another."""

from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar

from pathotyper.cohort.compare.differences import share_changes, share_differences
from pathotyper.cohort.compare.layout import Layout, lay_out
from pathotyper.cohort.data import Dataset
from pathotyper.cohort.data.categories import is_call
from pathotyper.cohort.figures.groups import draw_matrix, draw_shares
from pathotyper.cohort.output.findings import Drawing, Row, Section, Subanalysis
from pathotyper.cohort.output.wording import estimate_text, p_text

_LEAST_EXPECTED = 5
_NO_RESULT = "no result"


def compare_categories(
    data: Dataset, column: pd.Series, groups: pd.Series, strata: pd.Series | None = None
) -> list[Subanalysis]:
    """Compare a column's categories between groups, once for each of the `strata`.

    A repeated design gives a comparison for each later visit.
    """
    frame = data.complete(column, groups, *([] if strata is None else [strata]), calls_only=False)
    parts = []
    for stratum, rows in [(None, frame)] if strata is None else frame.groupby(str(strata.name)):
        layout = lay_out(data, rows.iloc[:, :2].apply(lambda c: c.cat.remove_unused_categories()))
        where = "" if strata is None else f", where {strata.name} is {stratum!s}"
        parts += _changes(layout, where) if layout.within else [_association(layout, where)]
    return parts


def _association(layout: Layout, where: str) -> Subanalysis:
    counts = pd.crosstab(layout.groups, layout.values)
    called = counts.loc[counts.index.map(is_call).to_list(), counts.columns.map(is_call).to_list()]
    called = called.loc[called.any(axis=1), called.any()]
    tested = called.to_numpy(int)
    heading = f"{layout.values.name} by {layout.groups.name}{where}"
    numbers: Row = {"value": heading, "subjects": len(layout.values), "tested": tested.sum()}
    tests: list[Row] = []
    extra = ""
    if min(tested.shape) < 2:
        numbers |= {"test": "No test", "why": "Only one category or group is left.", "p": np.nan}
    else:
        chi = stats.chi2_contingency(tested, correction=False)
        # SciPy enumerates a 2 × 2 table, and samples larger ones.
        sampling = stats.MonteCarloMethod(rng=np.random.default_rng(0))
        fisher = stats.fisher_exact(tested, method=None if tested.shape == (2, 2) else sampling)
        fisher_p = np.asarray(fisher.pvalue).item()  # for the smallest tables it is an array
        tests = [
            {
                "test": "Chi-squared test",
                "statistic": chi.statistic,
                "df": chi.dof,
                "p": chi.pvalue,
            },
            {"test": "Fisher’s exact test", "statistic": None, "df": None, "p": fisher_p},
        ]
        sparse = chi.expected_freq.min() < _LEAST_EXPECTED
        chosen = tests[int(sparse)]
        why = f"{'A' if sparse else 'No'} cell expects fewer than {_LEAST_EXPECTED} subjects."
        if tested.shape != (2, 2):
            why += f" Fisher’s p is estimated from {sampling.n_resamples:,} random tables."
        numbers |= {"test": chosen["test"], "why": why, "p": chosen["p"], "tests": tests}
        numbers["differences"] = share_differences(called)
        if tested.shape == (2, 2):
            # The exact interval is wider, and would span 1 beside a significant chi-squared test.
            exact = sparse or not tested.all()
            odds = stats.contingency.odds_ratio(tested, kind="conditional" if exact else "sample")
            interval = odds.confidence_interval().low, odds.confidence_interval().high
            of = f"{called.columns[1]}, {called.index[1]} against {called.index[0]}"
            numbers["odds_ratio"] = {"of": of, "value": odds.statistic, "interval": interval}
            extra = f" The odds ratio of {of}, is {estimate_text(odds.statistic, interval)}."
    title = f"{numbers['test']}, {p_text(numbers['p'])}" + where.replace(" ", "\n", 1)
    draw = partial(draw_shares, counts=counts, title=title)
    drawing = Drawing("shares", "The numbers in the bars are subjects.", draw)
    return _part(numbers, counts, extra, drawing, tests)


def _changes(layout: Layout, where: str) -> list[Subanalysis]:
    """From the first level to each later one."""
    visits = layout.by_subject().astype(object).fillna(_NO_RESULT)
    levels = list(layout.values.cat.categories)
    calls = list(filter(is_call, levels))
    first, *later = visits.columns
    parts = []
    for visit in later:
        pairs = visits[[first, visit]][(visits[[first, visit]] != _NO_RESULT).any(axis=1)]
        shown = levels + [_NO_RESULT] * bool((pairs == _NO_RESULT).any(axis=None))
        counts = pd.crosstab(pairs[first], pairs[visit])
        counts = counts.reindex(index=shown, columns=shown, fill_value=0).rename_axis(
            index=f"{layout.groups.name} {first}", columns=f"{layout.groups.name} {visit}"
        )
        tested = counts.loc[calls, calls].to_numpy()
        changed = tested.sum() - tested.trace()
        heading = f"{layout.values.name} from {counts.index.name} to {visit}{where}"
        numbers = {"value": heading, "subjects": len(pairs), "tested": tested.sum()}
        numbers |= {"changed": changed, **_test_of_change(tested)}
        numbers["differences"] = share_changes(counts.loc[calls, calls]) if tested.any() else []
        draw = partial(draw_matrix, counts=counts, title=f"{layout.values.name}{where}")
        drawing = Drawing("changes", "Subjects on the diagonal did not change.", draw)
        parts.append(_part(numbers, counts, f" {changed:,} changed.", drawing, []))
    return parts


def _test_of_change(counts: np.ndarray) -> Row:
    if not counts.any():
        return {"test": "No test", "why": "No subject has a call both times.", "p": np.nan}
    moves = counts - np.diag(counts.diagonal())
    moved = (moves + moves.T).any(axis=0)
    why = f"Each subject is seen twice, and changes involve {moved.sum()} categories."
    if moved.sum() <= 2:
        p = mcnemar(moves[np.ix_(moved, moved)]).pvalue if moved.any() else 1.0
        return {"test": "McNemar’s exact test", "why": why, "p": p}
    # statsmodels gives no p where the categories fall into sets that nobody moves between.
    gains, swaps = (moves - moves.T).sum(axis=0), moves + moves.T
    covariance = np.diag(swaps.sum(axis=0)) - swaps
    solved, _, degrees, _ = np.linalg.lstsq(covariance, gains, rcond=1e-10)
    return {"test": "Stuart–Maxwell test", "why": why, "p": stats.chi2.sf(gains @ solved, degrees)}


def _part(
    numbers: Row, counts: pd.DataFrame, extra: str, drawing: Drawing, tests: list[Row]
) -> Subanalysis:
    numbers["counts"] = counts.to_dict("index")
    sentence = f"{numbers['value']}: {p_text(numbers['p'])} ({numbers['test']}, "
    sentence += f"{numbers['tested']:,} subjects).{extra}"
    if untested := numbers["subjects"] - numbers["tested"]:
        sentence += f" {untested:,} more lack a call, and are counted but not tested."
    rows: list[Row] = [
        {f" {counts.index.name}": level} | {f" {name}": n for name, n in row.items()}
        for level, row in counts.iterrows()
    ]
    tables = {"Subjects": rows, "Tests": tests, "Differences": numbers.get("differences", [])}
    return Subanalysis(
        [sentence], numbers, [Section(numbers["value"], numbers["why"], tables, [drawing])]
    )
