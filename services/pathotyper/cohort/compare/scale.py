"""Whether to test the values, their logarithms or their ranks."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
import pandas as pd

from pathotyper.cohort.compare.layout import Layout
from pathotyper.cohort.data.categories import list_some
from pathotyper.cohort.normality import ALPHA, shapiro_p
from pathotyper.cohort.output.wording import p_text
from pathotyper.errors import InputRejected

Scale = Literal["linear", "log", "rank"]


def choose_scale(layout: Layout, asked: Scale | None, *, logs: bool = True) -> tuple[Scale, str]:
    """Return the first scale on which the values pass the Shapiro–Wilk test, and the reason.

    A scale that was `asked` for comes first.
    """
    positive = (layout.values > 0).all()
    if asked == "log":
        require_positive(layout.values, layout.subjects)
    if asked in ("linear", "log") and (sizes := layout.groups.value_counts()).min() == 1:
        raise InputRejected(
            f"{layout.groups.name} {sizes.idxmin()} has one subject, "
            f"{layout.subjects[layout.groups == sizes.idxmin()].iloc[0]}, and so no spread. Leave "
            "it out with --where, or pass --scale rank."
        )
    if asked:
        return asked, f"The {asked} scale was asked for."
    if (fault := _fault(layout, layout.values)) is None:
        return "linear", "The values pass the Shapiro–Wilk test of normality."
    if not logs:
        return "rank", f"{fault}, so ranks are compared."
    if positive and _fault(layout, layout.values.apply(np.log10)) is None:
        return "log", f"{fault}. Their logarithms pass the test, so those are compared."
    excuse = "Their logarithms do no better" if positive else "Some are 0 or less, and have no log"
    return "rank", f"{fault}. {excuse}, so ranks are compared."


def require_positive(values: pd.Series, subjects: pd.Series) -> None:
    """Refuse values that have no logarithm, naming their subjects."""
    if len(lines := values.index[values <= 0]):
        raise InputRejected(
            f"{values.name} is 0 or less for {list_some(list(subjects[lines].unique()))}, and so "
            "has no log. Choose another --scale."
        )


def _fault(layout: Layout, values: pd.Series) -> str | None:
    for what, sample in _samples(layout, values):
        if np.isnan(p := shapiro_p(sample)):
            return f"The {what} are too few, or too alike, to test for normality"
        if p < ALPHA:
            return f"The {what} are not normal (Shapiro–Wilk {p_text(p)})"
    return None


def _samples(layout: Layout, values: pd.Series) -> Iterator[tuple[str, pd.Series]]:
    """What the parametric test takes to be normal."""
    cells = [layout.factors[name] for name in layout.factors]
    if len(cells) == 1 and not layout.within:
        for level, sample in values.groupby(layout.groups):
            yield f"values of {level}", sample
    elif len(cells) == 1 and layout.groups.nunique() == 2:
        signs = 2 * layout.groups.cat.codes - 1
        yield "paired differences", (values * signs).groupby(layout.subjects).sum()
    else:
        residuals = values - values.groupby(cells).transform("mean")
        if layout.within:
            residuals -= residuals.groupby(layout.subjects).transform("mean")
        yield "residuals", residuals
