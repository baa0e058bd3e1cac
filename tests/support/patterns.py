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


def modulated(area_um, per_mm2_at, most_per_mm2, seed):
    """Poisson centres whose density at each point is `per_mm2_at(points)`."""
    points = scatter(area_um, most_per_mm2, seed)
    chance = np.random.default_rng([seed, 1]).random(len(points))
    return points[chance * most_per_mm2 < per_mm2_at(points)]


def landscape(seed, scale_um):
    """A smooth random function of position, of mean 0 and SD 1, with hills of σ `scale_um`."""
    rng = np.random.default_rng([seed, 2])
    waves, phases = rng.normal(0, 1 / (2**0.5 * scale_um), (2, 40)), rng.uniform(0, 2 * np.pi, 40)
    return lambda points: np.cos(points @ waves + phases).sum(axis=1) / 20**0.5


def disc(radius_um, x_um=0, y_um=0):
    return shapely.Point(x_um, y_um).buffer(radius_um)
