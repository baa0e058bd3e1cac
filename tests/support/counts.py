"""Simulated classifiers, and guided counts of cells whose answers are known."""

import numpy as np
from scipy.special import expit, logit
from scipy.stats import norm

from pathotyper.analysis.count_result import Answer
from pathotyper.readouts.pathotype.count.sampling import draw_cells, draw_strata, stratify

THRESHOLD_PERCENT = 0.82


def simulated(truth, f1, rng):
    """Calibrated probabilities from a normal score, whose precision and recall both reach `f1`."""
    plasma = truth == Answer.PLASMA
    share = plasma.mean()
    gap = norm.ppf(f1) + norm.isf(share * (1 - f1) / (1 - share))
    scores = rng.normal(gap * plasma)
    return expit(logit(share) + gap * scores - gap**2 / 2)


def misleading(truth, rng):
    """Sure that no plasma cell is one, and that 2% of the other cells are."""
    return np.where((truth != Answer.PLASMA) & (rng.random(len(truth)) < 0.02), 0.95, 0.0001)


def counts_of(answers, probabilities, trials, rng):
    """Each count's draws, and the answers at them."""
    strata, stratum_of_cell = stratify(probabilities)
    for _ in range(trials):
        draws = draw_strata(strata, rng)
        yield draws, answers[draw_cells(draws, stratum_of_cell, rng)]
