"""The true share of a cell type, from a classifier's calls and its measured errors."""

from typing import NamedTuple

import numpy as np

from pathotyper.arrays import Floats, Ints
from pathotyper.readouts.confusion import confusion_rates

_DRAWS = 3000
_SWEEPS = 25
_TAIL = 0.025
_LEAST_RECALL = 1e-3
_MISFIT = 0.01
_LEAST_KEPT = 0.1


class Share(NamedTuple):
    percent: float
    """Corrected for the confusion between all types."""
    interval: tuple[float, float]
    """95%: counting error, and the variation of the classifier's error between patients."""
    counted_percent: float


def estimate_share(called_counts: Ints, confusions: Ints, target: int) -> Share:
    """The share of type `target` among at least one cell, in percent.

    `confusions` holds counts by [patient][labelled type][called type]. Here the classifier finds
    half of the plasma cells (type 1) and gives that name to 2% of the rest:

    >>> confusions = np.array([[[980, 20], [50, 50]]] * 10)
    >>> share = estimate_share(np.array([9320, 680]), confusions, target=1)
    >>> round(share.counted_percent, 1), round(share.percent)
    (6.8, 10)
    """
    rng = np.random.default_rng(0)
    rates = confusion_rates(confusions, target, _DRAWS, rng)
    counted = called_counts / called_counts.sum()
    as_counted = np.repeat(counted[:, None], _DRAWS, axis=1)
    estimate = _median(_fitting(_unmix(as_counted, rates.draws), target))

    called = rng.dirichlet(called_counts + 0.5, _DRAWS).T
    shares = _fitting(_unmix(called, rates.draws), target)
    low, high = np.quantile(shares, [_TAIL, 1 - _TAIL])
    possible = shares[shares > 0]
    # A draw of 0 predicts more false calls than there are calls, and many such draws would pull
    # the upper limit down to nothing. So it stays above the median of the others. If hardly any
    # are left, the measured errors do not describe this biopsy, and each call may be true.
    recall = max(rates.average[target, target], _LEAST_RECALL)
    plausible = np.median(possible) if len(possible) >= 1 / _TAIL else counted[target] / recall
    unseen = 3 / (3 + recall * called_counts.sum())  # the rule of three, for a count of 0
    low = min(low, estimate, 1 - unseen)
    high = min(max(high, estimate, plausible, unseen), 1)
    return Share(
        100 * estimate, (100 * float(low), 100 * float(high)), 100 * float(counted[target])
    )


def _median(fitting: Floats) -> float:
    """The median of all draws, where those that did not fit count as positive but give no size.

    Undoing the average rates instead overshoots wildly where they hardly tell the types apart.
    """
    nil, positive = np.count_nonzero(fitting == 0) / _DRAWS, fitting[fitting > 0]
    if nil >= 0.5 or not len(positive):
        return 0.0
    return float(np.quantile(positive, (0.5 - nil) / (1 - nil)))


def _fitting(shares: Floats, target: int) -> Floats:
    """The target's share in the draws whose error rates could have given this biopsy's calls.

    A draw that finds hardly any of the target puts its share near 100%, which leaves no room for
    the cells called something else: its shares add up to more than 1.
    """
    excess = shares.sum(axis=0) - 1
    fits = excess <= max(_MISFIT, float(np.quantile(excess, _LEAST_KEPT)))
    return np.asarray(shares[target, fits | (shares[target] == 0)])


def _unmix(called: Floats, rates: Floats) -> Floats:
    """True shares (k, n) that give the `called` shares (k, n) under `rates` (k, k, n).

    Each type's share is its calls, less the other types' false calls, over its recall. Repeating
    that inverts the rates, yet keeps every share within [0, 1] however poor they are.
    """
    shares = called.copy()
    for _ in range(_SWEEPS):
        for kind in range(len(shares)):
            shares[kind] = 0
            false_calls = np.einsum("kn,kn->n", shares, rates[:, kind])
            recall = np.maximum(rates[kind, kind], _LEAST_RECALL)
            shares[kind] = np.clip((called[kind] - false_calls) / recall, 0, 1)
    return shares
