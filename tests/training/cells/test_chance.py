import numpy as np
import pytest
from scipy.stats.qmc import PoissonDisk

from pathotyper.training.cells.site.chance import fits_by_chance


def packed_nuclei(seed):
    """As close as an aggregate's lymphocytes, so that every point is near one."""
    return 150 * PoissonDisk(2, radius=6 / 150, rng=seed).fill_space()


@pytest.mark.parametrize("seed", range(5))
def test_careless_clicks_fit_their_own_slide_and_exact_ones_fit_no_other(seed):
    rng, own, other = np.random.default_rng(seed), packed_nuclei(seed), packed_nuclei(seed + 5)
    marks = rng.permutation(own[(np.abs(own - 75) < 55).all(axis=1)])[:40]
    assert not fits_by_chance(marks + rng.normal(0, 1.2, marks.shape), own)
    assert fits_by_chance(marks, other)
