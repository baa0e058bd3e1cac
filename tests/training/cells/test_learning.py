import numpy as np
import pytest
from scipy.special import softmax

from pathotyper.analysis.cells import Measures
from pathotyper.features import CONTEXT_NAMES
from pathotyper.stages.classification.classifier import call_types, margins
from pathotyper.training.cells import calibration
from pathotyper.training.cells.trees import CONTEXT_COLUMNS_KEPT, LabelledCells, fit_trees


def drawn_labels(scores, rng):
    return (softmax(scores, axis=1).cumsum(axis=1) < rng.random((len(scores), 1))).sum(axis=1)


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 3))
    fitted = calibration.fit_temperature(2.5 * scores, drawn_labels(scores, rng), np.ones(20_000))
    assert fitted == pytest.approx(2.5, rel=0.05)
    np.testing.assert_allclose(
        call_types(2.5 * scores, 2.5).probabilities, softmax(scores, axis=1), rtol=1e-5
    )


def test_confusions_and_f1_of_a_worked_example():
    labels, called = np.array([0, 0, 0, 1, 1]), np.array([0, 0, 1, 1, 0])
    tables = calibration.confusion_by_patient(labels, called, np.array([4, 4, 9, 9, 9]), 2)
    assert tables.tolist() == [[[2, 0], [0, 0]], [[0, 1], [1, 1]]]
    assert calibration.f1_scores(tables.sum(axis=0)) == pytest.approx([2 / 3, 1 / 2])


def test_trees_keep_the_telling_neighbourhood_column_and_never_read_the_angle():
    rng = np.random.default_rng(0)
    means = [name for name in CONTEXT_NAMES if name.endswith("_mean")][:40]
    names = ("feret_angle_deg", "area_um2", *means)
    values = rng.normal(size=(1500, len(names))).astype(np.float32)
    labels = (values[:, -1] > 0).astype(int)
    values[:, 0] = labels
    cells = LabelledCells(Measures(names, values), labels, rng.integers(5, size=1500))
    booster = fit_trees(cells, classes=2)
    assert means[-1] in booster.feature_names
    assert "feret_angle_deg" not in booster.feature_names
    assert len(booster.feature_names) <= 1 + CONTEXT_COLUMNS_KEPT
    assert (margins(booster, cells.features).argmax(axis=1) == labels).mean() > 0.95
