"""Logistic regression with an elastic net, scored on subjects that it has not seen."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pathotyper.core.arrays import Floats, Ints
from pathotyper.training.splits import FOLDS, subject_folds

_INNER_FOLDS = 3
_PENALTIES = np.geomspace(0.3, 0.003, 5)
"""As glmnet's λ, strongest first, so that each fit starts from the one before."""
_MOST_TUNING_ROWS = 3000
_EXPLAINING = 3


class Rows(NamedTuple):
    """What each row is, as codes from 0."""

    classes: Ints
    samples: Ints
    subjects: Ints

    def take(self, which: np.ndarray) -> "Rows":
        return Rows(*(codes[which] for codes in self))

    @property
    def weights(self) -> Floats:
        """Return a weight for each row.

        Each class weighs the same, and within it each subject, and within that each sample. Were
        the classes not level, a fold's intercept would lean against the subjects held out, and
        useless features would score under 0.5.
        """
        codes = pd.DataFrame(self._asdict())
        rows = codes.groupby("samples")["samples"].transform("size")
        samples = codes.groupby(["classes", "subjects"])["samples"].transform("nunique")
        subjects = codes.groupby("classes")["subjects"].transform("nunique")
        weights = 1 / (rows * samples * subjects).to_numpy(float)
        return np.asarray(weights / weights.mean())


class HeldOut(NamedTuple):
    folds: Ints
    scores: Floats
    """(rows, classes), each from the model that had not seen the row's subject."""
    coefficients: Floats
    """(folds, classes, features): log-odds for one standard deviation. Two classes have one row."""
    explaining: Ints
    """(rows, 3): the features that push each row most towards its highest score, or -1."""


def cross_predict(features: Floats, rows: Rows) -> HeldOut:
    """Score every row with a model that did not learn from its subject.

    Gaps are filled, features scaled and the penalty chosen within each fold's training rows.
    """
    folds = subject_folds(rows.classes, rows.subjects)
    scores = np.zeros((len(features), rows.classes.max() + 1))
    explaining = np.full((len(features), _EXPLAINING), -1)
    coefficients = []
    for fold in range(FOLDS):
        held = folds == fold
        scaling = make_pipeline(SimpleImputer(keep_empty_features=True), StandardScaler())
        seen, known = scaling.fit_transform(features[~held]), rows.take(~held)
        model = _model()
        _fit(model, seen, known, _choose_penalty(seen, known))
        unseen = scaling.transform(features[held])
        scores[held] = model.predict_proba(unseen)
        coefficients.append(model.coef_)
        towards = model.coef_ if len(model.coef_) > 1 else np.vstack([-model.coef_, model.coef_])
        pushes = unseen * towards[scores[held].argmax(axis=1)]
        best = np.argsort(-pushes, axis=1)[:, :_EXPLAINING]
        pushing = np.take_along_axis(pushes, best, axis=1) > 0
        explaining[held, : best.shape[1]] = np.where(pushing, best, -1)
    return HeldOut(folds, scores, np.array(coefficients), explaining)


def _choose_penalty(features: Floats, rows: Rows) -> float:
    if len(features) > _MOST_TUNING_ROWS:
        turns = pd.Series(rows.samples).sample(frac=1, random_state=0)
        turns = turns.groupby(turns).cumcount().sort_index()
        kept = (turns < max(1, _MOST_TUNING_ROWS // len(np.unique(rows.samples)))).to_numpy()
        features, rows = features[kept], rows.take(kept)
    folds = subject_folds(rows.classes, rows.subjects, _INNER_FOLDS)
    scores = np.zeros((len(_PENALTIES), len(features), rows.classes.max() + 1))
    for fold in range(_INNER_FOLDS):
        held, model = folds == fold, _model()
        for i, penalty in enumerate(_PENALTIES):
            _fit(model, features[~held], rows.take(~held), penalty)
            scores[i][np.ix_(held, model.classes_)] = model.predict_proba(features[held])
    # A sample is judged by the mean of its rows, so that is what the penalty is chosen for.
    means = (pd.DataFrame(s).groupby(rows.samples).transform("mean").to_numpy() for s in scores)
    weights = rows.weights
    losses = [
        log_loss(rows.classes, mean / mean.sum(1, keepdims=True), sample_weight=weights)
        for mean in means
    ]
    return float(_PENALTIES[np.argmin(losses)])


def _model() -> LogisticRegression:
    return LogisticRegression(
        solver="saga", l1_ratio=0.5, tol=1e-2, max_iter=100, warm_start=True, random_state=0
    )


def _fit(model: LogisticRegression, features: Floats, rows: Rows, penalty: float) -> None:
    # Stopping early only shrinks the model a little more, and it is judged on held-out rows.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model.set_params(C=1 / (penalty * len(features))).fit(features, rows.classes, rows.weights)
    if not model.coef_.any():
        model.intercept_[:] = 0  # the solver stops as soon as no weight moves, with this adrift
