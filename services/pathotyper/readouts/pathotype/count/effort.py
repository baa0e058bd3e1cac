"""How long a count takes to become decisive."""

import numpy as np

from pathotyper.analysis.count_result import Answer
from pathotyper.core.arrays import Floats, Ints
from pathotyper.core.schema import Record
from pathotyper.readouts.pathotype.count.betting import BEATEN, log_growth
from pathotyper.readouts.pathotype.count.sampling import (
    LEAST_CELLS,
    SCREEN_CELLS,
    Draws,
    Strata,
    draw_strata,
)

_TIMES_THRESHOLD = (0.125, 0.375, 1.5, 2.5, 6)
_TRIALS = 41


class Effort(Record):
    percent: float
    """A true share of plasma cells."""
    cells: int | None
    """The median count to a decisive check. Null if the longest count would not do."""


def cells_to_decide(draws: Draws, answers: Ints, threshold_percent: float) -> int | None:
    """Return the end of the first screen at which a count may finish and is decisive, if any."""
    claim = threshold_percent / 100
    growth = np.maximum(
        log_growth(draws, answers, claim, "above", SCREEN_CELLS),
        log_growth(draws, answers, claim, "below", SCREEN_CELLS),
    )
    ends = np.minimum(SCREEN_CELLS * np.arange(1, len(growth) + 1), len(answers))
    decisive = ends[(growth >= BEATEN) & (ends >= min(LEAST_CELLS, len(draws)))]
    return int(decisive[0]) if len(decisive) else None


def likely_effort(strata: Strata, threshold_percent: float) -> tuple[Effort, ...]:
    """Estimate by simulation how many cells a count takes, at shares around the threshold.

    It trusts the classifier as to where the plasma cells lie, though not as to how many there are.
    """
    rng = np.random.default_rng(0)
    percents = [float(f"{times * threshold_percent:.2g}") for times in _TIMES_THRESHOLD]
    percents = [percent for percent in percents if percent < 100]
    counts = np.empty((len(percents), _TRIALS))
    for trial in range(_TRIALS):
        draws = draw_strata(strata, rng)
        for row, percent in enumerate(percents):
            plasma = rng.random(len(draws)) < _rates(strata, percent / 100)[draws.strata]
            answers = np.where(plasma, Answer.PLASMA, Answer.OTHER)
            counts[row, trial] = cells_to_decide(draws, answers, threshold_percent) or np.inf
    return tuple(
        Effort(percent=percent, cells=int(median) if np.isfinite(median) else None)
        for percent, median in zip(percents, np.median(counts, axis=1), strict=True)
    )


def _rates(strata: Strata, share: float) -> Floats:
    """Each stratum's rate, with all their odds scaled alike until they add up to `share`."""
    odds = np.geomspace(1e-9, 1e9, 2000)[:, None] * strata.rates / (1 - strata.rates)
    rates = odds / (1 + odds)
    return np.asarray(rates[np.abs(rates @ strata.sizes / strata.sizes.sum() - share).argmin()])
