"""Splits and folds that never part a subject. `subjects.py` says which specimens are one's."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from pathotyper.core.arrays import Ints
from pathotyper.errors import InputRejected

Split = Literal["train", "validation", "test"]

FOLDS = 5

_SPLITS: dict[str, Split] = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("validation", "val", "valid"), "validation"),
    **dict.fromkeys(("test", "testing"), "test"),
}


def stated_split(text: str | None) -> Split | None:
    """Read the split that a manifest's cell names."""
    if text is not None and text.casefold() not in _SPLITS:
        raise InputRejected(f"Its split is {text!r}. Write train, validation or test.")
    return None if text is None else _SPLITS[text.casefold()]


def agreed_splits(claims: Iterable[tuple[str, Split | None, Path]]) -> dict[str, Split]:
    """Return the split of each subject that has one, given the subject and split of each slide."""
    first: dict[str, tuple[Split, Path]] = {}
    for subject, split, slide in claims:
        if split is not None and (claim := first.setdefault(subject, (split, slide)))[0] != split:
            raise InputRejected(
                f"The {subject} is in both splits: {claim[1]} in {claim[0]}, and "
                f"{slide} in {split}. Keep a specimen's slides and their copies in one."
            )
    return {subject: split for subject, (split, _) in first.items()}


def deal_folds(labels: Ints, patients: Ints) -> Ints:
    """Return each cell's fold. A patient's cells stay together, and each type is spread evenly.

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


def subject_folds(classes: Ints, subjects: Ints, count: int, seed: int = 0) -> Ints:
    """Return each row's fold.

    Subjects are dealt out by their rarest class, so every fold gets its share. scikit-learn's
    `StratifiedGroupKFold` balances rows and not subjects, and is slow for thousands.
    """
    rarity = np.argsort(np.argsort(np.bincount(classes)))[classes]
    strata = pd.Series(rarity).groupby(subjects).min()
    dealt = strata.sample(frac=1, random_state=seed).sort_values(kind="stable")
    return np.asarray(dealt.index.get_indexer(pd.Index(subjects)) % count)
