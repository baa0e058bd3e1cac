"""Dealing subjects into the folds of a cross-validation."""

import numpy as np

from pathotyper.core.arrays import Ints

FOLDS = 5


def deal_folds(labels: Ints, patients: Ints) -> Ints:
    """Each cell's fold. A patient's cells stay together, and each type is spread evenly.

    >>> deal_folds(np.array([0, 1, 0, 1, 0]), np.array([7, 7, 7, 2, 4]))
    array([0, 0, 0, 1, 2])
    """
    patient = np.unique_inverse(patients).inverse_indices
    shares = np.zeros((patient.max() + 1, labels.max() + 1))
    np.add.at(shares, (patient, labels), 1 / np.bincount(labels)[labels])
    held = np.zeros((min(FOLDS, len(shares)), shares.shape[1]))
    fold = np.empty(len(shares), np.int64)
    for each in np.argsort(-shares.sum(axis=1), kind="stable"):
        fold[each] = np.lexsort([held.sum(axis=1), held @ shares[each]])[0]
        held[fold[each]] += shares[each]
    return fold[patient]
