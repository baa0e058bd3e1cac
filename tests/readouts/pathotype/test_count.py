import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pathotyper.analysis.count_result import Answer, is_decisive
from pathotyper.readouts.pathotype.count.effort import cells_to_decide, likely_effort
from pathotyper.readouts.pathotype.count.estimate import estimate_count
from pathotyper.readouts.pathotype.count.sampling import draw_cells, draw_strata, stratify
from tests.support.counts import THRESHOLD_PERCENT, counts_of, misleading, simulated


def biopsy(percent, cells=20_000, false_detections=0):
    plasma = round(cells * percent / 100)
    kinds = [Answer.PLASMA, Answer.OTHER, Answer.NOT_A_CELL]
    return np.repeat(kinds, [plasma, cells - plasma, false_detections])


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@given(st.lists(st.tuples(st.floats(0, 1), st.sampled_from(list(Answer)[:3])), min_size=1))
def test_count_of_every_cell_shows_each_once_and_is_exact(cells):
    probabilities, truth = map(np.array, zip(*cells, strict=True))
    rng = np.random.default_rng(0)
    strata, stratum_of_cell = stratify(probabilities)
    draws = draw_strata(strata, rng)
    order = draw_cells(draws, stratum_of_cell, rng)
    assert sorted(order) == list(range(len(cells)))
    if true_cells := np.sum(truth != Answer.NOT_A_CELL):
        share = estimate_count(draws, truth[order], THRESHOLD_PERCENT)
        exact = 100 * np.sum(truth == Answer.PLASMA) / true_cells
        assert [share.percent, *share.interval] == pytest.approx([exact] * 3, abs=1e-3)


def test_each_weighted_draw_is_fair_even_as_strata_run_out(rng):
    truth = np.repeat([1, 0, 1, 0, 1], [4, 2, 3, 40, 1])
    probabilities = np.repeat([0.9, 0.9, 0.2, 0.01, 0.01], [4, 2, 3, 40, 1])
    guesses = [
        draws.weights * answers + (answers.cumsum() - answers) / 50
        for draws, answers in counts_of(truth, probabilities, 3000, rng)
    ]
    assert np.mean(guesses, axis=0)[3:] == pytest.approx(8 / 50, abs=0.015)


@pytest.mark.parametrize("model", ["good", "misleading"])
def test_share_is_unbiased_whatever_the_model_and_false_detections(model, rng):
    truth = biopsy(5, 4000, false_detections=1000)
    probabilities = simulated(truth, 0.8, rng) if model == "good" else misleading(truth, rng)
    shares = [
        estimate_count(draws, answers[:400], THRESHOLD_PERCENT).percent
        for draws, answers in counts_of(truth, probabilities, 300, rng)
    ]
    assert np.mean(shares) == pytest.approx(5, abs=3 * np.std(shares) / np.sqrt(300))


def test_stopping_at_the_first_decisive_look_does_not_inflate_the_share(rng):
    truth, shares, plain = biopsy(2.5), [], []
    for draws, answers in counts_of(truth, np.zeros(len(truth)), 300, rng):
        given = answers[: cells_to_decide(draws, answers, THRESHOLD_PERCENT)]
        shares.append(estimate_count(draws, given, THRESHOLD_PERCENT).percent)
        plain.append(100 * given.mean())
    assert np.mean(plain) > 2.9
    assert np.mean(shares) == pytest.approx(2.5, abs=0.2)


@pytest.mark.parametrize("model", ["good", "misleading"])
def test_stopping_at_the_first_decisive_look_keeps_the_interval_true(model, rng):
    truth = biopsy(0.8, false_detections=2000)
    probabilities = simulated(truth, 0.8, rng) if model == "good" else misleading(truth, rng)
    held = []
    for draws, answers in counts_of(truth, probabilities, 150, rng):
        stop = cells_to_decide(draws, answers[:1500], THRESHOLD_PERCENT) or 1500
        low, high = estimate_count(draws, answers[:stop], THRESHOLD_PERCENT).interval
        held.append(low <= 0.8 <= high)
    assert np.mean(held) >= 0.93


@pytest.mark.parametrize(("percent", "most"), [(2, 250), (0.3, 1800)])
def test_good_model_decides_within_the_promised_effort(percent, most, rng):
    truth = biopsy(percent, 50_000)
    counts = list(counts_of(truth, simulated(truth, 0.8, rng), 41, rng))
    stops = [cells_to_decide(*count, THRESHOLD_PERCENT) or np.inf for count in counts]
    assert np.median(stops) <= most
    draws, answers = counts[np.argsort(stops)[20]]
    stop = int(np.median(stops))
    assert is_decisive(
        estimate_count(draws, answers[:stop], THRESHOLD_PERCENT).interval, THRESHOLD_PERCENT
    )
    if stop > 100:
        sooner = estimate_count(draws, answers[: stop - 20], THRESHOLD_PERCENT)
        assert not is_decisive(sooner.interval, THRESHOLD_PERCENT)


def test_plain_count_of_no_plasma_cell_is_a_little_wider_than_the_exact_binomial(rng):
    ((draws, answers),) = counts_of(biopsy(0, 10**6), np.zeros(10**6), 1, rng)
    low, high = estimate_count(draws, answers[:600], THRESHOLD_PERCENT).interval
    exact = 100 * (1 - 0.025 ** (1 / 600))
    assert low == 0
    assert exact < high < 1.5 * exact


def test_reader_who_cannot_tell_any_plasma_cell_is_not_led_to_diffuse(rng):
    truth = biopsy(2)
    given = np.where(truth == Answer.PLASMA, Answer.CANNOT_TELL, truth)
    for draws, answers in counts_of(given, simulated(truth, 0.8, rng), 10, rng):
        low, high = estimate_count(draws, answers[:2000], THRESHOLD_PERCENT).interval
        assert low == 0
        assert high >= 2


def test_foretold_effort_is_near_what_counts_take(rng):
    truth = biopsy(0.31, 50_000)
    probabilities = simulated(truth, 0.8, rng)
    foretold = {e.percent: e.cells for e in likely_effort(stratify(probabilities)[0], 0.82)}
    stops = [cells_to_decide(*c, 0.82) or np.inf for c in counts_of(truth, probabilities, 41, rng)]
    assert foretold[0.31] == pytest.approx(np.median(stops), rel=0.3)
    assert foretold[4.9] == 100
