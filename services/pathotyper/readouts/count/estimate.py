"""From the answers so far to the plasma share."""

import numpy as np

from pathotyper.arrays import Ints
from pathotyper.readouts.count.betting import BEATEN, Side, log_growth
from pathotyper.readouts.count.result import Answer, CountedShare
from pathotyper.readouts.count.sampling import Draws

_HALVINGS = 22


def estimate_count(draws: Draws, answers: Ints) -> CountedShare:
    """`answers` holds an `Answer` for each of the first draws, the opening's at least."""
    share = stratified_share(draws, answers)
    limits = _limit(draws, answers, share, "above"), _limit(draws, answers, share, "below")
    percent, low, high = (round(100 * value, 4) for value in (share, *limits))
    counts = {answer.name.lower(): int(np.sum(answers == answer)) for answer in Answer}
    return CountedShare(percent=percent, interval=(low, high), **counts)


def stratified_share(draws: Draws, answers: Ints) -> float:
    """Each stratum's answers, scaled up to its size.

    Cells that could not be told are taken to be like the others of their stratum, or of all
    strata if it has no others.
    """
    tallies = np.zeros((len(draws.sizes), len(Answer)))
    np.add.at(tallies, (draws.strata[: len(answers)], answers), 1)
    told = tallies[:, : Answer.CANNOT_TELL]
    told = np.where(told.any(axis=1, keepdims=True), told, told.sum(axis=0))
    totals = draws.sizes @ (told / np.maximum(told.sum(axis=1, keepdims=True), 1))
    return float(totals[Answer.PLASMA] / max(totals[Answer.PLASMA] + totals[Answer.OTHER], 1))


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
