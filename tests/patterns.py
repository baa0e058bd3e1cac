"""Simulated patterns of cell centres, in micrometres."""

import numpy as np
import shapely
from scipy.spatial import KDTree


def scatter(area_um, per_mm2, seed, gap_um=0.0):
    """Random centres in a polygon: a Poisson pattern or, with `gap_um`, a hard-core one."""
    rng = np.random.default_rng(seed)
    low, high = np.reshape(area_um.bounds, (2, 2))
    count = rng.poisson(per_mm2 * np.prod(high - low) / 1e6)
    points = np.empty((0, 2))
    while len(points) < count:
        points = np.r_[points, rng.uniform(low, high, (count, 2))]
        if gap_um:
            later = KDTree(points).query_pairs(gap_um, output_type="ndarray")[:, 1]
            points = np.delete(points, later, axis=0)
    return points[:count][shapely.contains_xy(area_um, *points[:count].T)]
