"""Agreement on categories and grades."""

from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from statsmodels.stats.inter_rater import cohens_kappa, fleiss_kappa

from pathotyper.cohort.data.categories import categories, list_some
from pathotyper.cohort.figures.groups import draw_matrix
from pathotyper.cohort.jackknife import jackknife
from pathotyper.cohort.output.findings import Drawing, Row, Section, Subanalysis
from pathotyper.cohort.output.wording import estimate_text
from pathotyper.core.arrays import Bools, Ints
from pathotyper.errors import InputRejected

_MOST_CATEGORIES = 30
_MOST_DRAWN = 6
_kappa = partial(cohens_kappa, return_results=False)


def agree_on_categories(
    frame: pd.DataFrame, raters: list[str], subjects: pd.Series, *, ordered: bool
) -> Subanalysis:
    """Measure agreement on categories, by kappa.

    Grades that are `ordered` also get a weighted kappa, which forgives near misses.
    """
    shared = categories([f"{v:g}" if ordered else v for v in frame.to_numpy().ravel()])
    levels = list(shared.categories)
    if len(levels) > _MOST_CATEGORIES:
        raise InputRejected(
            f"{list_some(list(frame))} hold {len(levels)} different words, too many to be ratings."
        )
    codes = pd.DataFrame(shared.codes.reshape(frame.shape), columns=frame.columns, dtype=int)
    part = Subanalysis([], {}, [])
    if len(raters) > 2:
        votes = np.eye(len(levels), dtype=int)[codes[raters]].sum(axis=1)
        kappa = jackknife(lambda kept: fleiss_kappa(votes[kept]), subjects)
        part.numbers["fleiss_kappa"] = {"kappa": kappa.value, "interval": kappa.interval}
        part.summary.append(f"Fleiss’s kappa is {estimate_text(kappa.value, kappa.interval)}.")

    rows, drawings = [], []
    grades = np.array(levels, float) if ordered else None
    for first, second in combinations(frame.columns, 2):
        cells = (codes[first] * len(levels) + codes[second]).to_numpy()
        counts = partial(_counts, cells, len(levels))
        kappa = jackknife(lambda kept: _kappa(counts(kept)), subjects)  # noqa: B023
        whole = counts(np.ones(len(cells), bool))
        row: Row = {"first": first, "second": second, "agreement": whole.trace() / whole.sum()}
        row |= {"kappa": kappa.value, "interval": kappa.interval}
        if grades is not None:
            row["quadratic_kappa"] = _kappa(whole, grades, wt="quadratic")
        rows.append(row)
        matrix = pd.DataFrame(whole, pd.Index(levels, name=first), pd.Index(levels, name=second))
        draw = partial(draw_matrix, counts=matrix)
        drawings.append(Drawing("counts", f"{first} against {second}.", draw))
    part.numbers["kappa"] = rows
    part.summary.extend(
        f"Cohen’s kappa of {row['first']} and {row['second']} is "
        f"{estimate_text(row['kappa'], row['interval'])}; they agree on {row['agreement']:.0%}."
        for row in rows
        if len(raters) <= 2 or row["second"] not in raters
    )
    text = "Intervals come from a jackknife over subjects."
    part.sections.append(Section("Kappa", text, {"Cohen’s kappa": rows}, drawings[-_MOST_DRAWN:]))
    return part


def _counts(cells: Ints, size: int, kept: Bools) -> Ints:
    return np.bincount(cells[kept], minlength=size**2).reshape(size, size)
