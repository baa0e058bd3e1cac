"""Tests of a plasma share that stay valid however often the count is looked at.

A gambler bets, draw by draw, that the share is above (or below) a claimed one. If the claim is
true the game is fair, and by Ville's inequality the chance that the stake ever grows 40-fold is
at most 2.5%. The claims that neither gambler has beaten make a 95% confidence sequence.
"""

from typing import Literal

import numpy as np

from pathotyper.analysis.count_result import Answer
from pathotyper.core.arrays import Floats, Ints
from pathotyper.readouts.pathotype.count.sampling import Draws

Side = Literal["above", "below"]

BEATEN = float(np.log(40))
"""The log of the growth at which a claim is rejected."""

_FRACTIONS: dict[Side, Floats] = {
    "above": np.array([0.5, 0.25, 0.12, 0.06, 0.03, 0.012, 0.005, 0.002]),
    "below": np.array([0.97, 0.9, 0.75, 0.55, 0.35, 0.2, 0.1]),
}
"""The stake is split evenly between players, who each risk one of these on every draw."""
_TINY = 1e-12


def log_growth(draws: Draws, answers: Ints, claim: float, side: Side, step: int = 0) -> Floats:
    """Return the log of how far a bet that the share is on `side` of `claim` has paid.

    It is taken after the last answer or, with a `step`, after each run of that many.
    """
    draws = draws.first(len(answers))
    # Scored so, the mean over all detections is on the same side of the claim as the share is.
    scores = np.zeros(len(Answer))
    scores[[Answer.PLASMA, Answer.NOT_A_CELL, Answer.CANNOT_TELL]] = 1, claim, side == "below"
    scored = scores[answers]
    seen = scored.cumsum() / draws.sizes.sum()
    due, paid = claim - seen + scored / draws.sizes.sum(), draws.weights * scored
    if side == "below":
        due, paid = draws.heaviest - due, draws.heaviest - paid
    returns = paid / np.maximum(due, _TINY) - 1
    returns[: len(draws.sizes)] = 0  # the opening's strata were not left to chance

    starts = np.arange(0, len(answers), step or len(answers))
    logs = np.log1p(_FRACTIONS[side][:, None] * returns)
    players = np.add.reduceat(logs, starts, axis=1).cumsum(axis=1)
    growth = np.logaddexp.reduce(players, axis=0) - np.log(len(players))

    last = np.append(starts[1:], len(answers)) - 1
    unseen = 1 - (last + 1) / draws.sizes.sum()
    impossible = seen[last] > claim if side == "above" else seen[last] + unseen < claim
    return np.where(impossible, np.inf, growth)
