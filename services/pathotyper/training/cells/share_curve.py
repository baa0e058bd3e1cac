"""Fitting how patients' labelled plasma shares follow the shares that a classifier expects."""

import numpy as np
from scipy.differentiate import hessian
from scipy.optimize import minimize
from scipy.special import betaln

from pathotyper.core.arrays import Floats, Ints
from pathotyper.models.bundles import ShareCurve
from pathotyper.readouts.pathotype.plasma import beta_shapes

# Before any patient is seen: the soft count is about right on average, and a patient's share
# may well be several times more or less. A few patients therefore give a wide interval.
_PRIOR_MEAN = np.array([0, 0, 0, 0.5])
_PRIOR_SD = np.array([1, 0.35, 1.5, 0.5])


def fit_share_curve(cells: Ints, labelled: Ints, expected: Floats) -> ShareCurve:
    """Fit a beta-binomial regression, with a normal approximation to its posterior.

    Each array has an entry for each patient: the cells that were drawn without bias, those of
    them labelled plasma, and their soft count of plasma cells.
    """

    def surprise(coefficients: Floats) -> Floats:
        first, second = beta_shapes(expected / cells, coefficients[..., None])
        fit = betaln(labelled + first, cells - labelled + second) - betaln(first, second)
        prior = ((coefficients.T - _PRIOR_MEAN) / _PRIOR_SD).T
        return np.asarray((prior**2).sum(axis=0) / 2 - fit.sum(axis=-1))

    def loss(coefficients: Floats) -> float:
        return float(surprise(coefficients))

    best = minimize(loss, _PRIOR_MEAN).x
    curvature = hessian(surprise, best, initial_step=0.05, maxiter=1).ddf
    precisions, directions = np.linalg.eigh(curvature)
    doubt = (directions / np.sqrt(precisions.clip(min=_PRIOR_SD.max() ** -2))).T
    return ShareCurve(coefficients=best.round(4).tolist(), doubt=doubt.round(4).tolist())
