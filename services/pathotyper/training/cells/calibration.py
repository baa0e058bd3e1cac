"""Adjusting and measuring a classifier on cells that its trees did not learn from."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from pathotyper.core.arrays import Floats, Ints
from pathotyper.training.metrics.scores import f1_score


def confusion(labels: Ints, called: Ints, classes: int, weights: Floats | None = None) -> Floats:
    """Return the confusion matrix, with a row for each label and a column for each call."""
    pairs = labels.astype(np.int64) * classes + called
    return np.bincount(pairs, weights, classes**2).reshape(classes, classes).astype(float)


def confusion_by_patient(labels: Ints, called: Ints, patients: Ints, classes: int) -> Ints:
    of_each = (patients == patient for patient in np.unique(patients))
    return np.array([confusion(labels[own], called[own], classes) for own in of_each], dtype=int)


def f1_scores(counts: Floats) -> Floats:
    """Return the F1 of each class, from a `confusion`."""
    return f1_score(np.diag(counts), counts.sum(axis=0), counts.sum(axis=1))


def surprise(scores: Floats, labels: Ints, weights: Floats) -> float:
    """Return the labels' negative log likelihood."""
    return -float(weights @ log_softmax(scores, axis=1)[np.arange(len(labels)), labels])


def fit_temperature(scores: Floats, labels: Ints, weights: Floats) -> float:
    """Return the divisor of `scores` under which the labels are most likely (Guo et al., 2017)."""
    best = minimize_scalar(
        lambda temperature: surprise(scores / temperature, labels, weights),
        bounds=(0.2, 5),
        method="bounded",
    )
    return round(float(best.x), 3)
