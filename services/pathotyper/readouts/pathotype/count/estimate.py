"""From the answers so far to the plasma share."""

import numpy as np

from pathotyper.analysis.count_result import Answer, CountedShare
from pathotyper.core.arrays import Floats, Ints
from pathotyper.readouts.pathotype.count.betting import BEATEN, Side, log_growth
from pathotyper.readouts.pathotype.count.effort import cells_to_decide
from pathotyper.readouts.pathotype.count.sampling import LEAST_CELLS, Draws

_HALVINGS = 22


def estimate_count(draws: Draws, answers: Ints, threshold_percent: float) -> CountedShare:
    """Estimate the plasma share and its interval.

    `answers` holds an `Answer` for each of the first draws, the opening's at least.
    """
    share, variance = _stratified_share(draws, answers)
    limits = _limit(draws, answers, share, "above"), _limit(draws, answers, share, "below")
    if variance and LEAST_CELLS < len(answers) == cells_to_decide(
        draws, answers, threshold_percent
    ):
        share = np.clip(share - _stopping_bias(share, variance, threshold_percent / 100), *limits)
    percent, low, high = (round(100 * value, 4) for value in (share, *limits))
    counts = {answer.name.lower(): int(np.sum(answers == answer)) for answer in Answer}
    return CountedShare(percent=percent, interval=(low, high), **counts)


def _stratified_share(draws: Draws, answers: Ints) -> tuple[float, float]:
    """Each stratum's answers, scaled up to its size, and the variance of that share.

    Cells that could not be told are taken to be like the others of their stratum, or of all
    strata if it has no others.
    """
    tallies = np.zeros((len(draws.sizes), len(Answer)))
    np.add.at(tallies, (draws.strata[: len(answers)], answers), 1)
    told = tallies[:, : Answer.CANNOT_TELL]
    told = np.where(told.any(axis=1, keepdims=True), told, told.sum(axis=0))
    rates: Floats = told / np.maximum(told.sum(axis=1, keepdims=True), 1)
    plasma, other = rates[:, Answer.PLASMA], rates[:, Answer.OTHER]
    cells = max(float(draws.sizes @ (plasma + other)), 1)
    unseen_per_draw = draws.sizes / np.maximum(tallies.sum(axis=1), 1) - 1
    variance = draws.sizes @ (unseen_per_draw * plasma * (1 - plasma))
    return float(draws.sizes @ plasma / cells), float(variance / cells**2)


def _stopping_bias(share: float, variance: float, threshold: float) -> float:
    """How far a share tends to overshoot in a count that ends as soon as it is decisive.

    Such a count's length is inversely as the share's Poisson divergence from the threshold. The
    bias is then, to first order, the variance times the slope of that divergence's logarithm.
    """
    log_ratio = np.log(share / threshold)
    return float(variance * log_ratio / (share * log_ratio - share + threshold))


def _limit(draws: Draws, answers: Ints, share: float, side: Side) -> float:
    """Where the claims that a bet on `side` has beaten end, between the estimate and 0 or 1."""
    beaten, standing = float(side == "below"), share
    for _ in range(_HALVINGS):
        claim = (beaten + standing) / 2
        if log_growth(draws, answers, claim, side)[0] >= BEATEN:
            beaten = claim
        else:
            standing = claim
    return beaten
