"""The quick model of the labelling rounds, and how unsure it is of each cell.

A round is `fit_quick_model`, `QuickModel.probabilities`, `uncertainty`, then
`batches.choose_batch`. All take features as rows of the `round_columns`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from pathotyper.core.arrays import Floats, Ints
from pathotyper.features import CONTEXT_NAMES, MEASURE_NAMES, MODEL_MEASURE_NAMES
from pathotyper.training.cells.scaling import Scaling

Strategy = Literal["entropy", "margin", "least_confidence"]

_PENALTY = 10.0
_ITERATIONS = 60
_CHUNK_CELLS = 2048
"""Few enough for each pass over them to stay in the processor's cache."""


def round_columns(names: Sequence[str]) -> tuple[str, ...]:
    """Return those of `names` that the rounds read: the cell's own, which every analysis stores."""
    unread = {*CONTEXT_NAMES, *MEASURE_NAMES} - {*MODEL_MEASURE_NAMES}
    return tuple(name for name in names if name not in unread)


@dataclass(frozen=True)
class QuickModel:
    """Multinomial logistic regression."""

    scaling: Scaling
    slopes: Floats
    """(types, columns)"""
    intercepts: Floats
    """(types,), with minus infinity for a type that has no label."""

    def probabilities(self, values: Floats) -> Floats:
        """Return the (cells, types) probabilities, as float32.

        `values` may be mapped from disk, and of any float type.
        """
        # Types are rows here, because NumPy is slow to reduce along a short last axis.
        by_type = np.empty((len(self.intercepts), len(values)), np.float32)
        for start in range(0, len(values), _CHUNK_CELLS):
            chunk = slice(start, start + _CHUNK_CELLS)
            scores = self.slopes @ self.scaling.apply(values[chunk]).T + self.intercepts[:, None]
            odds = np.exp(scores - scores.max(axis=0))
            by_type[:, chunk] = odds / odds.sum(axis=0)
        return by_type.T


def fit_quick_model(values: Floats, labels: Ints, types: int) -> QuickModel:
    """Learn from at least one cell. `labels` are below `types`; a type with none is never called.

    The same labels give the same model, so it need not be stored.

    >>> model = fit_quick_model(np.array([[0.0], [1.0]]), np.array([0, 2]), types=3)
    >>> model.probabilities(np.array([[-1.0], [2.0]])).argmax(axis=1)
    array([0, 2])
    """
    scaling = Scaling.of(values)
    present, labels, counts = np.unique(labels, return_inverse=True, return_counts=True)
    # A rare type weighs more, or the model would never be in doubt about it.
    weights = counts[labels] ** -0.5
    fitted = np.zeros((types, values.shape[1] + 1), np.float32)
    fitted[:, -1] = -np.inf
    fitted[present] = _regress(scaling.apply(values), labels, weights / weights.mean())
    return QuickModel(scaling, fitted[:, :-1], fitted[:, -1])


def uncertainty(probabilities: Floats, strategy: Strategy = "margin") -> Floats:
    """Return each cell's uncertainty: 0 where one type is certain, and 1 where all are alike.

    There must be two or more types.

    >>> torn = np.array([[0.5, 0.5, 0, 0]])
    >>> [round(float(uncertainty(torn, s)[0]), 2) for s in ("entropy", "margin")]
    [0.5, 1.0]
    """
    cells, types = probabilities.shape
    if strategy == "entropy":
        nats = -sum(share * np.log(share.clip(min=1e-30)) for share in probabilities.T)
        return np.asarray(nats / np.log(types), np.float32)
    first, second = np.zeros((2, cells), np.float32)
    for share in probabilities.T:
        np.maximum(second, np.minimum(first, share), out=second)
        np.maximum(first, share, out=first)
    return np.asarray(
        1 - (first - second) if strategy == "margin" else (1 - first) * (types / (types - 1))
    )


def _regress(scores: Floats, labels: Ints, weights: Floats) -> Floats:
    """(types, columns + 1) slopes, then the intercept, under a ridge penalty."""
    inputs = np.column_stack([scores, np.ones(len(scores), np.float32)])
    wanted = (np.arange(labels.max() + 1)[:, None] == labels) * weights
    # The columns are strongly correlated. On these axes the search needs far fewer steps.
    curvature, axes = np.linalg.eigh(0.1 * inputs.T.astype(float) @ inputs)
    stretch = (curvature + _PENALTY) ** -0.5
    turned = inputs @ (axes * stretch).astype(np.float32)

    def cost(flat: Floats) -> tuple[float, Floats]:
        slopes = flat.reshape(len(wanted), -1)
        logs = log_softmax(slopes.astype(np.float32) @ turned.T, axis=0)
        pull = _PENALTY * stretch**2 * slopes
        gradient = (np.exp(logs) * weights - wanted).astype(np.float32) @ turned + pull
        return float((pull * slopes).sum() / 2 - (wanted * logs).sum()), gradient.ravel()

    start = np.zeros(len(wanted) * inputs.shape[1])
    options = {"maxiter": _ITERATIONS, "ftol": 1e-6}
    best = minimize(cost, start, jac=True, method="L-BFGS-B", options=options)  # type: ignore[call-overload]
    return np.asarray(best.x.reshape(len(wanted), -1) @ (axes * stretch).T)
