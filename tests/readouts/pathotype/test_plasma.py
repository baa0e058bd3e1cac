import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit
from scipy.stats import binom

from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.readouts.pathotype.plasma import estimate_share
from pathotyper.training.cells.share_curve import fit_share_curve
from tests.support.evidence import FAULTLESS

POOR, GOOD = 1.5, 4.0


def patient(rng, cells, separation):
    """Cells, plasma cells and their expected number, by a rule that the curve does not assume:
    normal scores for both types, a shift for the whole patient, and a classifier that takes 5%
    of cells to be plasma cells."""
    plasma = rng.random(cells) < expit(rng.normal(logit(0.015), 1.5))
    scores = rng.normal(separation * plasma + rng.normal(0, 0.3))
    chances = expit(logit(0.05) + separation * (scores - separation / 2))
    return cells, plasma.sum(), chances.sum()


def fitted(rng, patients, separation):
    seen = [patient(rng, int(50 * 30 ** rng.random()), separation) for _ in range(patients)]
    return fit_share_curve(*np.array(seen).T)


def simulate(patients, separation, trials):
    """Each new biopsy's true share, estimate and limits, each with a fresh validation set."""
    rng = np.random.default_rng(1)
    for _ in range(trials):
        cells, plasma, expected = patient(rng, 20_000, separation)
        share = estimate_share(expected, cells, fitted(rng, patients, separation))
        yield 100 * plasma / cells, share.percent, *share.interval


@pytest.mark.parametrize(("patients", "separation"), [(40, POOR), (40, GOOD), (3, GOOD)])
def test_interval_covers_the_true_share_of_new_patients(patients, separation):
    truth, _, low, high = np.array(list(simulate(patients, separation, trials=60))).T
    assert np.mean((low <= truth) & (truth <= high)) >= 0.88


def test_better_classifier_and_more_patients_narrow_the_interval():
    def width(patients, separation):
        curve = fitted(np.random.default_rng(0), patients, separation)
        return np.ptp(estimate_share(2000, 50_000, curve).interval)

    assert width(40, GOOD) < 0.7 * min(width(40, POOR), width(3, GOOD))


def test_estimate_undoes_a_steady_overcount():
    cells, labelled = np.full(30, 20_000), np.linspace(40, 1200, 30).round()
    curve = fit_share_curve(cells, labelled, expected=3 * labelled)
    assert estimate_share(1500, 50_000, curve).percent == pytest.approx(1, rel=0.1)


def test_one_large_patient_does_not_set_the_correction():
    cells, labelled = np.array([500] * 39 + [10**6]), np.array([20] * 39 + [5000])
    curve = fit_share_curve(cells, labelled, expected=0.04 * cells)
    # The usual patient gives 4%, and all cells pooled 0.6%.
    assert estimate_share(2000, 50_000, curve).percent == pytest.approx(4, abs=0.5)


def test_faultless_classifier_leaves_only_the_counting_error():
    share = estimate_share(20, 1000, FAULTLESS)
    assert share.percent == pytest.approx(2)
    assert share.interval == pytest.approx(
        np.divide(binom(1000, 0.02).interval(0.95), 10), abs=0.11
    )


def test_estimate_rises_with_the_expected_share():
    curve = fitted(np.random.default_rng(0), 40, POOR)
    percents = [estimate_share(n, 50_000, curve).percent for n in (500, 1000, 2000, 4000, 20_000)]
    assert (np.diff(percents) > 0).all()


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.integers(1, 10**5), st.floats(0, 1), st.floats(0, 1)), min_size=1, max_size=5
    ),
    st.integers(1, 10**7),
    st.floats(0, 1),
)
@pytest.mark.filterwarnings("error")
def test_any_record_gives_a_repeatable_percentage_inside_an_interval_of_some_width(
    seen, cells, mean
):
    counts, labelled, expected = np.array(seen).T
    curve = fit_share_curve(counts, (counts * labelled).round(), counts * expected)
    share = estimate_share(mean * cells, cells, curve)
    low, high = share.interval
    assert 0 <= low <= share.percent <= high <= 100
    assert high - low > 1e-5
    assert estimate_share(mean * cells, cells, curve) == share


@pytest.mark.parametrize("plasma_cells", [0, 5, 3000, 10_000, 30_000])
def test_the_starter_decides_a_slide_with_almost_no_plasma_cells_or_with_thousands(plasma_cells):
    starter = open_bundle(STARTERS / "cells").manifest
    low, high = estimate_share(plasma_cells, 50_000, starter.plasma_curve).interval
    assert low > 0.82 if plasma_cells > 1000 else high < 0.82
