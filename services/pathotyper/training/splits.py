"""Splits and folds that never part a subject. `subjects.py` says which specimens are one's."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from pathotyper.core.arrays import Floats, Ints
from pathotyper.errors import InputRejected

Split = Literal["train", "validation", "test"]

FOLDS = 5
HELD_OUT_SHARE = 0.15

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


def hold_out(
    splits: dict[str, Split],
    split: Split,
    count: int,
    batch_of: Mapping[str, str | None] | None = None,
    can_be_spared: Callable[[str], bool] = lambda _: True,
) -> None:
    """Move up to `count` subjects from training to `split`, in the order of `splits`.

    Each batch gives about the same share of its subjects.
    """
    batch_of = batch_of or dict.fromkeys(splits)
    sizes = Counter(batch_of.values())
    for _ in range(count):
        here = Counter(batch_of[s] for s in splits if splits[s] == split)
        left = Counter(batch_of[s] for s in splits if splits[s] == "train")
        # The batch that lacks most of its share goes first, unless it would have none left.
        need = {b: (left[b] > 1, HELD_OUT_SHARE * sizes[b] - here[b]) for b in sizes}
        free = [subject for subject in splits if splits[subject] == "train"]
        free.sort(key=lambda subject: need[batch_of[subject]], reverse=True)
        if (chosen := next(filter(can_be_spared, free), None)) is not None:
            splits[chosen] = split


def cell_folds(labels: Ints, patients: Ints) -> Ints:
    """Return each cell's fold, so that the folds have about as many cells of each type.

    >>> cell_folds(np.array([0, 1, 0, 1, 0]), np.array([7, 7, 7, 2, 4]))
    array([0, 0, 0, 1, 2])
    """
    patient = np.unique_inverse(patients).inverse_indices
    shares = np.zeros((patient.max() + 1, labels.max() + 1))
    np.add.at(shares, (patient, labels), 1 / np.bincount(labels)[labels])
    return _deal(shares, np.argsort(-shares.sum(axis=1), kind="stable"), FOLDS)[patient]


def subject_folds(classes: Ints, subjects: Ints, count: int = FOLDS, seed: int = 0) -> Ints:
    """Return each row's fold at random, so that the folds have as many subjects of each class.

    A subject counts once, for its rarest class. scikit-learn's `StratifiedGroupKFold` balances
    rows and not subjects, and is slow for thousands.
    """
    rarity = np.argsort(np.argsort(np.bincount(classes)))[classes]
    subject = np.unique_inverse(subjects).inverse_indices
    strata = pd.Series(rarity).groupby(subject).min()
    order = strata.sample(frac=1, random_state=seed).sort_values(kind="stable").index
    return _deal(pd.get_dummies(strata).to_numpy(float), order, count)[subject]


def _deal(holdings: Floats, order: Iterable[int], count: int) -> Ints:
    """Put each subject in turn in the fold that has least of what it holds, or else the emptiest.

    `holdings` has a row for each subject and a column for each class.
    """
    held = np.zeros((count, holdings.shape[1]))
    fold = np.empty(len(holdings), np.int64)
    for each in order:
        fold[each] = np.lexsort([held.sum(axis=1), held @ holdings[each]])[0]
        held[fold[each]] += holdings[each]
    return fold
