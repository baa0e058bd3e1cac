import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist

from pathotyper.readouts.distances.spatial import (
    clustering_index,
    hypertrophy_index,
    nearest_distances_um,
)

SIDE_UM = 10_000


def test_random_cells_give_the_poisson_values():
    cells, others = np.random.default_rng(0).uniform(0, SIDE_UM, (2, 50_000, 2))
    density = len(cells) / SIDE_UM**2
    assert clustering_index(cells) == pytest.approx(density * np.pi * 50**2, rel=0.02)
    for distances in nearest_distances_um(cells), nearest_distances_um(cells, others):
        assert distances.mean() == pytest.approx(0.5 / np.sqrt(density), rel=0.01)


def test_clustered_cells_give_the_value_of_a_thomas_process():
    rng = np.random.default_rng(0)
    parents, size, sigma_um = rng.uniform(0, SIDE_UM, (2000, 2)), 20, 15
    cells = rng.normal(np.repeat(parents, rng.poisson(size, len(parents)), axis=0), sigma_um)
    by_chance = len(cells) / SIDE_UM**2 * np.pi * 50**2
    siblings = size * (1 - np.exp(-(50**2) / (4 * sigma_um**2)))
    assert clustering_index(cells) == pytest.approx(by_chance + siblings, rel=0.02)


def test_a_lattice_gives_its_spacing_and_its_count_of_neighbours():
    lattice = 30.0 * np.indices((100, 100)).reshape(2, -1).T
    assert nearest_distances_um(lattice) == pytest.approx(30)
    sides, diagonals = 4 * 100 * 99, 4 * 99 * 99
    assert clustering_index(lattice) == pytest.approx((sides + diagonals) / 100**2)
    assert clustering_index(2 * lattice) == 0


def test_distances_between_types_match_brute_force_and_are_infinite_without_targets():
    sources, targets = np.random.default_rng(0).uniform(0, 100, (2, 40, 2))
    assert nearest_distances_um(sources, targets) == pytest.approx(cdist(sources, targets).min(1))
    assert np.isinf(nearest_distances_um(sources, targets[:0])).all()
    assert np.isinf(nearest_distances_um(sources[:1])).all()


@pytest.mark.parametrize("shape", [(2, 8), (5, 5), (8, 2)])
def test_hypertrophy_is_the_negative_skew_of_nuclei_that_lie_on_one_line(shape):
    places = np.random.default_rng(0).beta(*shape, 20_000)
    index = hypertrophy_index(20 + 60 * places, 0.9 - 0.5 * places, 15 + 20 * places)
    assert index == pytest.approx(-stats.skew(places), abs=0.02)


def test_hypertrophy_follows_size_when_eccentricity_is_noise():
    rng = np.random.default_rng(0)
    radii = 2 + 3 * rng.beta(8, 2, 5000)
    index = hypertrophy_index(np.pi * radii**2, rng.uniform(0.3, 0.9, 5000), 2 * np.pi * radii)
    assert -stats.skew(radii**2) < index < -stats.skew(radii)


@pytest.mark.parametrize("areas", [np.full(100, 30.0), np.arange(1.0, 6)])
def test_nuclei_that_are_alike_or_few_have_no_hypertrophy_index(areas):
    assert np.isnan(hypertrophy_index(areas, np.zeros(len(areas)), np.sqrt(areas)))
