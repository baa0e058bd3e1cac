"""Adjusting and measuring a classifier on cells that its trees did not learn from."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from pathotyper.analysis.cells import Types
from pathotyper.core.arrays import Floats, Ints
from pathotyper.readouts.pathotype.plasma import PLASMA
from pathotyper.stages.classification.classifier import call_types
from pathotyper.training.metrics.scores import f1_score

_CALL_WEIGHTS = np.geomspace(1 / 4, 8, 21)


class Calibration(NamedTuple):
    temperature: float
    call_weights: tuple[float, ...]

    def apply(self, scores: Floats) -> Types:
        return call_types(scores, self.temperature, self.call_weights)


def calibrate(scores: Floats, labels: Ints, weights: Floats, types: Sequence[str]) -> Calibration:
    temperature = fit_temperature(scores, labels, weights)
    if PLASMA not in types:
        return Calibration(temperature, (1.0,) * len(types))
    rare = types.index(PLASMA)
    return Calibration(temperature, fit_call_weights(scores, labels, weights, temperature, rare))


def confusion(labels: Ints, called: Ints, classes: int, weights: Floats | None = None) -> Floats:
    """Cells by [labelled][called]."""
    pairs = labels.astype(np.int64) * classes + called
    return np.bincount(pairs, weights, classes**2).reshape(classes, classes).astype(float)


def confusion_by_patient(labels: Ints, called: Ints, patients: Ints, classes: int) -> Ints:
    of_each = (patients == patient for patient in np.unique(patients))
    return np.array([confusion(labels[own], called[own], classes) for own in of_each], dtype=int)


def f1_scores(counts: Floats) -> Floats:
    """F1 of each class, from a `confusion`."""
    return f1_score(np.diag(counts), counts.sum(axis=0), counts.sum(axis=1))


def surprise(scores: Floats, labels: Ints, weights: Floats) -> float:
    """The labels' negative log likelihood."""
    return -float(weights @ log_softmax(scores, axis=1)[np.arange(len(labels)), labels])


def fit_temperature(scores: Floats, labels: Ints, weights: Floats) -> float:
    """The divisor of `scores` under which the labels are most likely (Guo et al., 2017)."""
    best = minimize_scalar(
        lambda temperature: surprise(scores / temperature, labels, weights),
        bounds=(0.2, 5),
        method="bounded",
    )
    return round(float(best.x), 3)


def fit_call_weights(
    scores: Floats, labels: Ints, weights: Floats, temperature: float, rare: int
) -> tuple[float, ...]:
    """Weights of 1, but for the `rare` class, whose weight gives the best mean F1.

    The likeliest class is seldom a rare one, so calling that alone would miss most of its cells.
    """
    classes = scores.shape[1]

    def mean_f1(call_weights: tuple[float, ...]) -> float:
        called = call_types(scores, temperature, call_weights).called
        return float(f1_scores(confusion(labels, called, classes, weights)).mean())

    candidates = [
        tuple(round(float(weight), 3) if index == rare else 1.0 for index in range(classes))
        for weight in _CALL_WEIGHTS
    ]
    # Of equally good weights, the one nearest to 1.
    return max(candidates, key=lambda each: (mean_f1(each), -abs(np.log(each[rare]))))
