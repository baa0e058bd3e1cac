"""Cox's proportional hazards model, and how well it ranks subjects that it has not seen."""

import contextlib
import warnings
from functools import partial

import numpy as np
import pandas as pd
from lifelines import CoxPHFitter
from lifelines.exceptions import ConvergenceError, ConvergenceWarning
from lifelines.utils import concordance_index

from pathotyper.cohort.data import Dataset
from pathotyper.cohort.data.design import check_terms, design_matrix
from pathotyper.cohort.figures.curves import draw_hazard_ratios
from pathotyper.cohort.normality import ALPHA
from pathotyper.cohort.output.findings import Drawing, Row, Section, Subanalysis
from pathotyper.cohort.output.wording import number_text, p_text
from pathotyper.cohort.survival.proportionality import proportional_hazards_p
from pathotyper.training.splits import FOLDS, subject_folds

_EVENTS_PER_TERM = 10
_FOLD_PENALTY = 1e-3
"""Too slight to move a ranking, it keeps a fold going where a rare term has no events."""
_ENDLESS_ERROR = 10
"""A standard error of a log hazard ratio that only an infinite estimate has."""


def cox_model(data: Dataset, frame: pd.DataFrame, time: str, event: str) -> Subanalysis:
    """Fit a Cox model on every other column of `frame`, which has a row for each subject."""
    frame = data.complete(*(frame[name] for name in frame), task="Cox’s model")
    terms = design_matrix(frame.drop(columns=[time, event]))
    check_terms(terms)
    rows = terms.join(frame[[time, event]])
    events = int(frame[event].sum())
    enough = events >= FOLDS and _comparable(rows, time, event)
    if not enough or (model := _fit(rows, time, event)) is None:
        why = "its fit does not converge" if enough else "there are too few events"
        return Subanalysis([f"There is no Cox model: {why}."], {"cox": None}, [])

    table = [_term(str(name), row, terms) for name, row in model.summary.iterrows()]
    finite = [row for row in table if np.isfinite(row["hazard_ratio"])]
    each, overall = np.full(len(table), np.nan), np.nan
    if len(finite) == len(table):
        with contextlib.suppress(np.linalg.LinAlgError):  # as when all events are at one time
            fitted = terms.to_numpy(), model.params_.to_numpy(), frame[time].to_numpy()
            each, overall = proportional_hazards_p(*fitted, frame[event].to_numpy(bool))
    for row, p in zip(table, each, strict=True):
        row["proportional_hazards_p"] = p
    folds = _held_out_concordances(rows, time, event)
    held_out = float(np.mean(folds)) if folds else np.nan
    text = (
        f"{len(frame):,} subjects, {events:,} events, and Efron’s method for ties. A small "
        "proportional hazards p says that a term’s effect changes with time."
    )
    if events < _EVENTS_PER_TERM * len(table):
        text += f" With under {_EVENTS_PER_TERM} events for each term, the estimates are unsteady."
    if len(finite) < len(table):
        text += " A dash stands for a ratio with no finite estimate, as in a group without events."
    draw = partial(
        draw_hazard_ratios,
        names=[row["term"] for row in finite],
        ratios=np.array([row["hazard_ratio"] for row in finite]),
        intervals=np.array([row["interval"] for row in finite]),
    )
    drawings = [Drawing("cox", "Hazard ratios with 95% intervals.", draw)] if finite else []
    numbers = {
        "subjects": len(frame),
        "events": events,
        "terms": table,
        "likelihood_ratio_p": model.log_likelihood_ratio_test().p_value,
        "proportional_hazards_p": overall,
        "concordance": model.concordance_index_,
        "cross_validated_concordance": held_out,
        "fold_concordances": folds,
    }
    summary = [
        f"The Cox model’s concordance is {number_text(held_out)} in {FOLDS}-fold "
        f"cross-validation, and {number_text(model.concordance_index_)} on the subjects that it "
        "was fitted to."
    ]
    if overall < ALPHA:
        summary.append(
            f"Its hazards are not proportional ({p_text(overall)}), so each ratio is an average "
            "over the follow-up."
        )
    section = Section("Cox’s model", text, {"Hazard ratios": table}, drawings)
    return Subanalysis(summary, {"cox": numbers}, [section])


def _fit(rows: pd.DataFrame, time: str, event: str, penalty: float = 0) -> CoxPHFitter | None:
    try:
        # What these warn of shows as an endless standard error, which the report explains.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return CoxPHFitter(penalizer=penalty).fit(rows, time, event)
    except ConvergenceError:
        return None


def _term(name: str, row: pd.Series, terms: pd.DataFrame) -> Row:
    endless = not row["se(coef)"] * np.ptp(terms[name]) < _ENDLESS_ERROR
    row = row * np.nan if endless else row
    return {
        "term": name,
        "hazard_ratio": row["exp(coef)"],
        "interval": (row["exp(coef) lower 95%"], row["exp(coef) upper 95%"]),
        "p": row["p"],
    }


def _comparable(rows: pd.DataFrame, time: str, event: str) -> bool:
    """Whether anyone is known to have outlasted another."""
    return bool(rows[time][rows[event] == 1].min() < rows[time].max())


def _held_out_concordances(rows: pd.DataFrame, time: str, event: str) -> list[float]:
    found = []
    folds = subject_folds(rows[event].to_numpy(int), np.arange(len(rows)))
    for fold in range(FOLDS):
        train, test = rows[folds != fold], rows[folds == fold]
        varying = (train.nunique() > 1) | train.columns.isin([time, event])
        comparable = _comparable(test, time, event)
        if comparable and (model := _fit(train.loc[:, varying], time, event, _FOLD_PENALTY)):
            risks = model.predict_log_partial_hazard(test)
            found.append(float(concordance_index(test[time], -risks, test[event])))
    return found
