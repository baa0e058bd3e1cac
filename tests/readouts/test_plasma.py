import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pathotyper.readouts.plasma import estimate_share

PLASMA = 1
TYPICAL = np.array(
    [
        [0.78, 0.06, 0.10, 0.06],
        [0.30, 0.50, 0.10, 0.10],
        [0.06, 0.008, 0.75, 0.182],
        [0.03, 0.008, 0.10, 0.862],
    ]
)


def patient_rates(rng):
    """Logistic-normal, with a leaning towards plasma calls that all types share: not the model
    that the estimator fits."""
    logits = np.log(TYPICAL) + rng.normal(0, 0.45, (4, 4))
    logits[:, PLASMA] += rng.normal(0, 0.45)
    return np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)


def validation_patients(rng, patients=40):
    """Of 50 to 1,500 cells, half of them with no plasma cell."""
    confusions = []
    for _ in range(patients):
        shares = rng.dirichlet([2, 0.6, 2, 4]) * [1, rng.integers(2), 1, 1]
        cells = rng.multinomial(int(50 * 30 ** rng.random()), shares / shares.sum())
        confusions.append(rng.multinomial(cells, patient_rates(rng)))
    return np.array(confusions)


def true_shares(plasma, lymphocytes):
    rest = 1 - plasma - lymphocytes
    return np.array([lymphocytes, plasma, 0.7 * rest, 0.3 * rest])


def known_upper_limit(plasma, lymphocytes):
    """For a typical patient, by plain inversion, if the rates' distribution were known exactly."""
    rng = np.random.default_rng(3)
    called = true_shares(plasma, lymphocytes) @ TYPICAL
    shares = [np.linalg.solve(patient_rates(rng).T, called)[PLASMA] for _ in range(2000)]
    return 100 * np.quantile(shares, 0.975)


def simulate(plasma, lymphocytes, cells, trials):
    """Intervals for new patients, each with a fresh validation set."""
    rng = np.random.default_rng(1)
    truth = true_shares(plasma, lymphocytes)
    for _ in range(trials):
        counts = rng.multinomial(cells, truth @ patient_rates(rng))
        yield estimate_share(counts, validation_patients(rng), PLASMA).interval


@pytest.mark.parametrize(
    ("plasma", "lymphocytes", "cells"), [(0.003, 0.05, 1000), (0.01, 0.3, 50000), (0.1, 0.3, 50000)]
)
def test_interval_covers_the_true_share_of_new_patients(plasma, lymphocytes, cells):
    low, high = np.array(list(simulate(plasma, lymphocytes, cells, trials=100))).T
    assert np.mean((low <= 100 * plasma) & (100 * plasma <= high)) >= 0.89
    assert np.median(high) < 2 * known_upper_limit(plasma, lymphocytes)


def test_estimate_undoes_the_confusion_between_all_types():
    truth = np.array([0.3, 0.04, 0.5, 0.16])
    confusions = np.array([1000 * TYPICAL] * 20).round().astype(int)
    share = estimate_share((1e6 * truth @ TYPICAL).round().astype(int), confusions, PLASMA)
    assert share.percent == pytest.approx(4, abs=0.05)
    assert share.counted_percent == pytest.approx(100 * (truth @ TYPICAL)[PLASMA], abs=0.001)


def test_one_large_patient_does_not_set_the_rates():
    usual, large = [[196, 4], [20, 20]], [[40000, 10000], [20, 20]]
    share = estimate_share(np.array([9320, 680]), np.array([usual] * 39 + [large]), PLASMA)
    # The usual patient's rates give 10%. Pooled, 17% of other cells are false calls, giving 0%.
    assert share.percent == pytest.approx(10, abs=1.5)


def test_few_lymphocytes_and_few_calls_are_decisively_below_the_threshold():
    confusions = validation_patients(np.random.default_rng(2))
    share = estimate_share(np.array([1500, 75, 40000, 8425]), confusions, PLASMA)
    assert 0 == share.interval[0] == share.percent < share.interval[1] < 0.82


def test_faultless_classifier_leaves_only_the_counting_error():
    confusions = np.array([10**6 * np.eye(2, dtype=int)] * 40)
    share = estimate_share(np.array([980, 20]), confusions, PLASMA)
    # scipy.stats.beta(20.5, 980.5).ppf([0.025, 0.975]), the Jeffreys interval
    assert share.interval == pytest.approx((1.265, 3.010), abs=0.06)


@given(
    arrays(np.int64, 3, elements=st.integers(0, 10**6)).filter(np.any),
    arrays(np.int64, st.tuples(st.integers(1, 4), *[st.just(3)] * 2), elements=st.integers(0, 999)),
)
@pytest.mark.filterwarnings("error")
def test_any_counts_give_a_repeatable_percentage_inside_an_interval_of_some_width(counts, errors):
    share = estimate_share(counts, errors, PLASMA)
    low, high = share.interval
    assert 0 <= low <= share.percent <= high <= 100
    assert high - low > 1e-5
    assert estimate_share(counts, errors, PLASMA) == share


def test_few_lymphocyte_calls_bound_the_share_though_some_patients_plasma_cells_go_unseen():
    others = [[0, 0, 300, 0], [0, 0, 0, 300]]
    seen, unseen = [[95, 5, 0, 0], [20, 30, 0, 0], *others], [[99, 1, 0, 0], [50, 0, 0, 0], *others]
    share = estimate_share(np.array([1000, 60, 6000, 2940]), np.array([seen, unseen] * 20), PLASMA)
    # Plasma cells are only ever called plasma or lymphocyte, and those calls are 10.6% of all.
    assert share.interval[1] < 12


def test_estimate_does_not_overshoot_where_the_average_rates_hardly_tell_types_apart():
    keen, blind = [[70, 30, 0], [10, 40, 0], [0, 0, 300]], [[95, 5, 0], [49, 1, 0], [0, 0, 300]]
    share = estimate_share(np.array([1500, 1500, 7000]), np.array([keen, blind] * 20), PLASMA)
    # Only the 30% that were called lymphocyte or plasma can be plasma cells.
    assert 0 < share.percent <= 30
