"""How cells of one type lie among each other and among another type, and how swollen they are.

Positions are (n, 2), in micrometres, and all from one scene.
"""

import numpy as np
from numpy.polynomial import polynomial
from scipy.spatial import KDTree

from pathotyper.arrays import Floats

CLUSTERING_RADIUS_UM = 50.0
LEAST_NUCLEI = 20
"""Fewer give no hypertrophy index: the skew of so few says nothing."""

_CURVE_ROUNDS = 10
_CURVE_POINTS = 1000
_CURVE_SAMPLE = 5000
_LEAST_SPREAD = 0.02


def nearest_distances_um(sources_um: Floats, targets_um: Floats | None = None) -> Floats:
    """From each source to the nearest target or, without targets, to the nearest other source.

    It is infinite where there is none.

    >>> nearest_distances_um(np.array([[0, 0], [3, 4], [3, 5]]))
    array([5., 1., 1.])
    """
    tree = _tree(sources_um if targets_um is None else targets_um)
    distances, _ = tree.query(sources_um, k=[2 if targets_um is None else 1])
    return np.asarray(distances, dtype=float)[:, 0]


def clustering_index(xy_um: Floats, radius_um: float = CLUSTERING_RADIUS_UM) -> float:
    """HistomicsML's index: the mean number of other cells within the radius of a cell.

    It is Ripley's K without the division by density and without an edge correction, so random
    cells give density × π × radius².
    """
    tree = _tree(xy_um)
    return float(tree.count_neighbors(tree, radius_um) / len(xy_um) - 1)


def hypertrophy_index(areas_um2: Floats, eccentricities: Floats, perimeters_um: Floats) -> float:
    """HistomicsML's index: the negative skew of the nuclei's places along a principal curve.

    The curve runs through the three measures from small nuclei to large ones. The index is high
    where most nuclei are large and a tail is small. NaN if they are too few, or all alike.
    """
    if len(areas_um2) < LEAST_NUCLEI:
        return np.nan
    shapes = np.column_stack([areas_um2, perimeters_um, eccentricities])
    # The floor keeps a measure that hardly varies from being blown up into a direction.
    floor = _LEAST_SPREAD * np.array([areas_um2.mean(), perimeters_um.mean(), 1])
    shapes = (shapes - shapes.mean(axis=0)) / np.maximum(shapes.std(axis=0), floor)
    sizes = shapes[:, 0] + shapes[:, 1]
    if sizes.std() < 1e-3:
        return np.nan
    # The extremes are in the sample, so that the curve reaches both tails.
    step = -(-len(shapes) // _CURVE_SAMPLE)
    sample = np.r_[np.arange(0, len(shapes), step), sizes.argmin(), sizes.argmax()]
    places = _places(shapes, _principal_curve(shapes[sample], sizes[sample]))
    return -float(np.mean((places - places.mean()) ** 3) / places.std() ** 3)


def _principal_curve(points: Floats, places: Floats) -> Floats:
    """Hastie and Stuetzle's rounds of smoothing and projecting, with a parabola as the smoother."""
    for _ in range(_CURVE_ROUNDS):
        coefficients, _ = polynomial.polyfit(places, points, 2, full=True)
        along = np.linspace(places.min(), places.max(), _CURVE_POINTS)
        curve: Floats = polynomial.polyval(along, coefficients).T
        places = _places(points, curve)
    return curve


def _places(points: Floats, curve: Floats) -> Floats:
    """The length of the curve up to where it is nearest to each point."""
    lengths = np.r_[0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()]
    return np.asarray(lengths[KDTree(curve).query(points)[1]])


def _tree(xy: Floats) -> KDTree:
    # Splitting at midpoints builds in half the time, and cells are spread evenly enough for it.
    return KDTree(xy, balanced_tree=False)
