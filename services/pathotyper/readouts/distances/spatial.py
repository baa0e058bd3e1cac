"""How cells of one type lie among each other and among another type, and how swollen they are.

Positions are (n, 2), in micrometres, and all from one scene.
"""

import numpy as np
from numpy.polynomial import polynomial
from scipy.spatial import KDTree

from pathotyper.core.arrays import Floats

CLUSTERING_RADIUS_UM = 50.0
LEAST_NUCLEI = 20
"""Fewer give no hypertrophy index: the skew of so few says nothing."""

_CURVE_POINTS = 500
_LEAST_SPREAD = 0.02


def nearest_distances_um(sources_um: Floats, targets_um: Floats | None = None) -> Floats:
    """Return the distance from each source to the nearest target.

    Without targets, it is to the nearest other source. It is infinite where there is none.

    >>> nearest_distances_um(np.array([[0, 0], [3, 4], [3, 5]]))
    array([5., 1., 1.])
    """
    tree = _tree(sources_um if targets_um is None else targets_um)
    distances, _ = tree.query(sources_um, k=[2 if targets_um is None else 1])
    return np.asarray(distances, dtype=float)[:, 0]


def clustering_index(xy_um: Floats, radius_um: float = CLUSTERING_RADIUS_UM) -> float:
    """Return HistomicsML's index: the mean number of other cells within the radius of a cell.

    It is Ripley's K without the division by density and without an edge correction, so random
    cells give density × π × radius².
    """
    tree = _tree(xy_um)
    return float(tree.count_neighbors(tree, radius_um) / len(xy_um) - 1)


def hypertrophy_index(areas_um2: Floats, eccentricities: Floats, perimeters_um: Floats) -> float:
    """Return HistomicsML's index: the negative skew of nuclei's places along a principal curve.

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
    # One round of Hastie and Stuetzle's smoothing and projecting, with a parabola as the smoother.
    # Further rounds bend the curve into the scatter of eccentricity, and the skew drifts.
    coefficients, _ = polynomial.polyfit(sizes, shapes, 2, full=True)
    curve = polynomial.polyval(np.linspace(sizes.min(), sizes.max(), _CURVE_POINTS), coefficients).T
    lengths = np.r_[0, np.linalg.norm(np.diff(curve, axis=0), axis=1).cumsum()]
    places = lengths[KDTree(curve).query(shapes)[1]]
    return -float(np.mean((places - places.mean()) ** 3) / places.std() ** 3)


def _tree(xy: Floats) -> KDTree:
    # Splitting at midpoints builds in half the time, and cells are spread evenly enough for it.
    return KDTree(xy, leafsize=16, compact_nodes=False, balanced_tree=False)
