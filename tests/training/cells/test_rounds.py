import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.linear_model import LogisticRegression

from pathotyper.training.cells.batches import choose_batch
from pathotyper.training.cells.embedding import MAP_CELLS, embed_cells, sample_for_map
from pathotyper.training.cells.rounds import fit_quick_model, uncertainty


def clusters(labels, apart=3.0):
    noise = np.random.default_rng(0).normal(size=(len(labels), 8))
    return (noise + apart * np.eye(8)[labels]).astype(np.float32)


def test_quick_model_agrees_with_scikit_learn():
    labels = np.arange(3000) % 3
    values = clusters(labels, apart=1.5)
    scores = ((values - values.mean(axis=0)) / values.std(axis=0)).clip(-4, 4)
    expected = LogisticRegression(C=0.1).fit(scores, labels).predict_proba(scores)
    found = fit_quick_model(values, labels, 3).probabilities(values)
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize("labels", [[1], [0, 1], [0] * 30 + [2]])
def test_few_labels_and_missing_values_still_give_probabilities(labels):
    labels = np.array(labels)
    values = clusters(labels)
    values[:, 5], values[0, 6], values[0, 7] = np.nan, np.nan, np.inf
    found = fit_quick_model(values, labels, 4).probabilities(values.astype(np.float16))
    np.testing.assert_allclose(found.sum(axis=1), 1, rtol=1e-5)
    assert np.flatnonzero(found.any(axis=0)).tolist() == sorted(set(labels))
    assert found[-1].argmax() == labels[-1]


def test_uncertainties_follow_their_definitions():
    shares = np.random.default_rng(0).dirichlet(np.ones(4), 50)
    second, first = np.sort(shares, axis=1)[:, -2:].T
    assert uncertainty(shares, "entropy") == pytest.approx(entropy(shares, base=4, axis=1), 1e-5)
    assert uncertainty(shares, "margin") == pytest.approx(1 - (first - second), 1e-5)
    assert uncertainty(shares, "least_confidence") == pytest.approx((1 - first) / 0.75, 1e-5)


def test_a_batch_is_uncertain_yet_spread_over_slides():
    rng = np.random.default_rng(0)
    slides, values = np.arange(8000) % 4, rng.normal(size=(8000, 8))
    doubt = rng.random(8000) * np.where(slides == 0, 1, 0.8)
    available = rng.random(8000) < 0.5
    batch = choose_batch(doubt, slides, values, available, 20)
    assert len(set(batch)) == 20
    assert available[batch].all()
    assert doubt[batch].min() > 0.7
    assert np.bincount(slides[batch], minlength=4).min() >= 3


def test_a_batch_takes_one_of_many_near_duplicates():
    values = np.random.default_rng(0).normal(size=(200, 8))
    values[:20] = values[0] + values[:20] / 100
    doubt = np.where(np.arange(200) < 20, 1, 0.7)
    assert (choose_batch(doubt, np.zeros(200, int), values, doubt > 0, 10) < 20).sum() == 1


@pytest.mark.parametrize("left", [0, 1, 3])
def test_the_last_batch_is_whatever_is_left(left):
    batch = choose_batch(np.zeros(9), np.arange(9) % 2, np.ones((9, 2)), np.arange(9) < left, 5)
    assert sorted(batch) == list(range(left))


def test_the_map_samples_labelled_cells_first():
    labelled = np.arange(50_000) < 100
    rows = sample_for_map(labelled)
    assert (len(set(rows)), labelled[rows].sum()) == (MAP_CELLS, 100)


@pytest.mark.parametrize("cells", [4, 120])
def test_the_map_keeps_types_apart(cells):
    labels = np.arange(cells) % 2
    places = embed_cells(clusters(labels) + 5 * labels[:, None])
    assert (places.min(), places.max()) == (0, 1)
    apart = np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(cells)
    assert (labels[apart.argmin(axis=1)] == labels).all()
