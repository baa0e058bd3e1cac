"""How a classifier would confuse the cell types of a new patient.

A labelled type's cells are dealt out to the called types one at a time, and each step is a
beta-binomial with a spread of its own. A single Dirichlet per type would not do: the large
variation between, say, stromal and other calls would set the spread of the rare plasma calls.
"""

import math
from typing import NamedTuple

import numpy as np

from pathotyper.arrays import Floats, Ints

_CORRELATIONS = np.geomspace(1e-5, 0.4, 24)
"""Candidates for the correlation between the calls of two cells of one patient."""

_SHARED_LEANING = 0.5
"""A stain that makes one type look like the target does so for others too. Too few patients have
every type for this correlation to be measured, and leaving it out makes intervals too narrow."""

_TINY = 1e-12

# Importing scipy.special would take several times as long as the whole fit.
_log_gamma = np.frompyfunc(math.lgamma, 1, 1)


class Rates(NamedTuple):
    """Shares of each labelled type (rows) that are called each type (columns)."""

    average: Floats
    """(k, k), for the average patient."""
    draws: Floats
    """(k, k, n), for n simulated new patients."""


def confusion_rates(confusions: Ints, target: int, n: int, rng: np.random.Generator) -> Rates:
    """Fit counts by [patient][labelled][called]. Calls of `target` are modelled most directly."""
    types = confusions.shape[1]
    rates = np.zeros((types, types, 1 + n))
    for labelled in range(types):
        counts = confusions[:, labelled]
        if not counts.any():
            # One right call stands in for a type that nobody labelled: no correction, much doubt.
            counts = np.eye(types, dtype=np.int64)[[labelled]]
        *order, last = dict.fromkeys([target, labelled, *range(types)])
        cells_left, share_left = counts.sum(axis=1), np.ones(1 + n)
        for called in order:
            if not cells_left.any():
                last = labelled
                break
            rates[labelled, called] = share_left * _rate(counts[:, called], cells_left, n, rng)
            share_left -= rates[labelled, called]
            cells_left = cells_left - counts[:, called]
        rates[labelled, last] += share_left
    return Rates(rates[..., 0], _lean_together(rates[..., 1:], target, rng))


def _lean_together(draws: Floats, target: int, rng: np.random.Generator) -> Floats:
    """Pair up the labelled types' draws so that their rates of `target` calls are correlated."""
    types, _, n = draws.shape
    shared, own = rng.standard_normal(n), rng.standard_normal((types, n))
    leaning = math.sqrt(_SHARED_LEANING) * shared + math.sqrt(1 - _SHARED_LEANING) * own
    ranks = leaning.argsort(axis=1).argsort(axis=1)
    order = np.take_along_axis(draws[:, target].argsort(axis=1), ranks, axis=1)
    return np.take_along_axis(draws, order[:, None], axis=2)


def _rate(hits: Ints, cells: Ints, n: int, rng: np.random.Generator) -> Floats:
    """The average patient's rate, then the rates of `n` new patients.

    Each new patient has a correlation and a mean drawn afresh, since both are uncertain.
    """
    hits, cells = hits[cells > 0], cells[cells > 0]
    # However many cells a patient has, they weigh at most 1 / correlation.
    weights = cells / (1 + (cells - 1) * _CORRELATIONS[:, None])
    totals = weights.sum(axis=1)
    means = np.clip(weights @ (hits / cells) / totals, _TINY, 1 - _TINY)
    concentrations = 1 / _CORRELATIONS - 1
    likelihood = (
        _log_rising(concentrations * means, hits)
        + _log_rising(concentrations * (1 - means), cells - hits)
        - _log_rising(concentrations, cells)
    )
    # The prior is flat in the standard deviation between patients. `totals` allows for the mean
    # having been fitted to the same patients.
    posterior = np.exp(likelihood - likelihood.max()) * np.sqrt(_CORRELATIONS / totals)
    posterior /= posterior.sum()
    drawn = rng.choice(len(posterior), n, p=posterior)
    prior = 0.5 / cells.sum()  # half a cell each way, so that an error never seen is still possible
    mean = rng.beta((totals * (means + prior))[drawn], (totals * (1 - means + prior))[drawn])
    mean = np.clip(mean, _TINY, 1 - _TINY)
    rates = rng.beta(mean * concentrations[drawn], (1 - mean) * concentrations[drawn])
    return np.append(posterior @ means, rates)


def _log_rising(bases: Floats, counts: Ints) -> Floats:
    """For each base a, the sum over the counts k of log(a (a + 1) ... (a + k - 1))."""
    distinct, times = np.unique(np.append(counts, 0), return_counts=True)
    logs = _log_gamma(bases[:, None] + distinct).astype(float)
    return np.asarray((logs - logs[:, :1]) @ times)
