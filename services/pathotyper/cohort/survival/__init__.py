"""Time to an event: Kaplan–Meier curves, the log-rank test and Cox's model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from lifelines import KaplanMeierFitter
from lifelines.statistics import multivariate_logrank_test
from lifelines.utils import median_survival_times

from pathotyper.cohort.data import Dataset, merge_repeats
from pathotyper.cohort.data.categories import (
    NO,
    YES,
    category_key,
    find_level,
    is_call,
    list_some,
    with_reference,
)
from pathotyper.cohort.data.dataset import is_categorical
from pathotyper.cohort.figures.curves import MOST_BANDS, draw_survival
from pathotyper.cohort.multiplicity import benjamini_hochberg
from pathotyper.cohort.output.findings import CohortReport, Drawing, Row, Section
from pathotyper.cohort.output.wording import number_text, p_text
from pathotyper.cohort.survival.cox import cox_model
from pathotyper.errors import InputRejected

_MOST_GROUPS = 10


@dataclass(frozen=True)
class Status:
    """The column that says how each follow-up ended, and what the user says that it means."""

    column: str
    marks_event: bool
    """Otherwise it marks censoring."""
    marks: Sequence[str] = ()
    """The values that do the marking, where they are not 1, yes or true."""


def survival(
    data: Dataset,
    time: str,
    status: Status,
    group: str,
    covariates: Sequence[str] = (),
    control: str | None = None,
) -> CohortReport:
    columns = data.numbers(time), _events(data, status), data.values(group)
    time, event, group = (str(column.name) for column in columns)
    frame = data.complete(*columns)
    frame = data.without(frame, frame[time] < 0, f"{time} is negative")
    others = [name for name in data.expand(covariates) if name not in frame]
    frame = frame.join([data.values(name) for name in others]) if others else frame
    codes = list(frame.columns[frame.nunique() == 2])  # no subject is half treated
    frame = merge_repeats(data, frame, exact=(time, event, *codes))
    frame[group] = with_reference(_groups(data, frame[group]), control)
    if not frame[event].any():
        raise InputRejected(f"No subject had the event. Check what {event} means.")

    fits = {
        str(level): KaplanMeierFitter().fit(rows[time], rows[event])
        for level, rows in frame.groupby(group)
    }
    groups = [_describe(level, fit) for level, fit in fits.items()]
    test = _log_rank(frame, time, event, group)
    pairs = [
        {"first": a, "second": b, **_log_rank(frame[frame[group].isin([a, b])], time, event, group)}
        for a, b in combinations(fits, 2)
        if len(fits) > 2
    ]
    for pair, adjusted in zip(pairs, benjamini_hochberg([p["p"] for p in pairs]), strict=True):
        pair["p_adjusted"] = adjusted
    cox = cox_model(data, frame, time, event)
    events = int(frame[event].sum())
    sentence = (
        f"{len(frame):,} subjects had {events:,} events. Log-rank test by {group}: "
        f"χ² = {number_text(test['chi_squared'])} on {test['df']} df, {p_text(test['p'])}."
    )
    title = f"Log-rank {p_text(test['p'])}"
    draw = partial(draw_survival, fits=fits, time=time, group=group, title=title)
    caption = "Ticks mark censoring." + " Bands are 95% intervals." * (len(fits) <= MOST_BANDS)
    curves = Section(
        "Kaplan–Meier",
        "A dash stands for a median or a limit that was not reached.",
        {"Groups": groups, "Log-rank test of each pair, with Benjamini–Hochberg": pairs},
        [Drawing("kaplan-meier", caption, draw)],
    )
    numbers = {"subjects": len(frame), "events": events, "groups": groups, "log_rank": test}
    numbers |= {"pairs": pairs, **cox.numbers}
    summary, sections = [sentence, *cox.summary], [curves, *cox.sections]
    return CohortReport(f"Survival by {group}", summary, numbers, sections, data.remarks)


def _events(data: Dataset, status: Status) -> pd.Series:
    """1 for an event and 0 for censoring."""
    labels = data.categories(status.column)
    marks = [find_level(labels.cat.categories, mark, status.column) for mark in status.marks]
    levels = [level for level in labels.cat.categories if is_call(level) or level in marks]
    if not marks and not set(map(category_key, levels)) <= YES | NO:
        option, means = ("event", "the event") if status.marks_event else ("censored", "censored")
        raise InputRejected(
            f"{labels.name} holds {list_some(levels)}, and not just 0 and 1. Say which means "
            f"{means}, as in --{option} {labels.name}=VALUE."
        )
    marks = marks or [level for level in levels if category_key(level) in YES]
    meaning, other = ("an event", "censored") if status.marks_event else ("censored", "an event")
    rest = list_some([level for level in levels if level not in marks])
    data.remarks.note(
        f"As was stated, {list_some(marks) or 1} in {labels.name} means {meaning}."
        + f" So {rest} means {other}." * bool(rest)
    )
    if status.marks_event and not status.marks and "censor" in str(labels.name).casefold():
        data.remarks.note("By its name, that column may mark censoring. If so, pass --censored.")
    return (labels.isin(marks) == status.marks_event).astype(float).where(labels.isin(levels))


def _groups(data: Dataset, values: pd.Series) -> pd.Series:
    if is_categorical(values):
        groups = values
    elif values.nunique() <= min(_MOST_GROUPS, max(2, len(values) // 2)):
        groups = values.astype("category").cat.rename_categories("{:g}".format)
    else:
        median = values.median()
        data.remarks.note(f"{values.name} is split at its median, {number_text(median)}.")
        names = [f"{side} {number_text(median)}" for side in "≤>"]
        groups = pd.cut(values, [-np.inf, median, np.inf], labels=names)
    if not 2 <= (count := groups.nunique()) <= _MOST_GROUPS:
        raise InputRejected(f"{values.name} makes {count} groups; 2 to {_MOST_GROUPS} are needed.")
    return groups


def _describe(level: str, fit: KaplanMeierFitter) -> Row:
    return {
        "group": level,
        "n": len(fit.durations),
        "events": int(fit.event_observed.sum()),
        "median": fit.median_survival_time_,
        "interval": tuple(median_survival_times(fit.confidence_interval_).iloc[0]),
    }


def _log_rank(frame: pd.DataFrame, time: str, event: str, group: str) -> Row:
    test = multivariate_logrank_test(frame[time], frame[group].cat.codes, frame[event])
    return {"chi_squared": test.test_statistic, "df": test.degrees_of_freedom, "p": test.p_value}
