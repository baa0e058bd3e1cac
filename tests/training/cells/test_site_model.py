import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from pathotyper.analysis.cells import Measures
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.errors import InputRejected
from pathotyper.models.bundles import open_bundle
from pathotyper.stages.classification.classifier import classify
from pathotyper.training.cells.assessment import roc_curve
from pathotyper.training.cells.comparison import compare
from pathotyper.training.cells.grid import GRID_POINTS, candidates
from pathotyper.training.cells.manifest import Origin
from pathotyper.training.cells.site_model import train_site_model
from pathotyper.training.cells.trees import LabelledCells
from pathotyper.training.splits import cell_folds

NAMES = ("area_um2", "solidity", "within26um_count")
TYPES = ("lymphocyte", "plasma", "lining")


def train(values, labels, patients, types=TYPES, at_random=None, slides="abcd", **options):
    cells = LabelledCells(Measures(NAMES, values.astype(np.float32)), labels, patients)
    origin = Origin("ours", "1", choose_protocol().models.nuclei.manifest, 0.9, slides=slides)
    at_random = np.zeros(len(labels), bool) if at_random is None else at_random
    return train_site_model(cells, types, at_random, origin, grid_points=1, **options)


def study():
    """Area tells plasma cells from the rest, and only the neighbourhood tells those two apart."""
    labels, patients = np.arange(480) % 3, np.arange(480) % 4
    signal = np.column_stack([labels == 1, 0 * labels, labels == 2])
    return 6 * signal + np.random.default_rng(0).normal(size=(480, 3)), labels, patients


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The first 240 cells are random. The others were chosen, and half of those are mislabelled."""
    values, labels, patients = study()
    labels[360:] = (labels[360:] + 1) % 3
    progress, folder = [], tmp_path_factory.mktemp("ours")
    at_random = np.arange(480) < 240
    model = train(values, labels, patients, at_random=at_random, on_progress=progress.append)
    model.write(folder)
    return model, open_bundle(folder), progress


def test_the_bundle_types_new_cells(trained):
    cells = Measures(NAMES, np.array([[0, 0, 0], [6, 0, 0], [0, 0, 6]], np.float32))
    assert classify(trained[1], cells).called.tolist() == [0, 1, 2]


def test_error_rates_come_from_the_random_cells_alone(trained):
    counts = np.array(trained[0].manifest.confusion)
    assert counts.sum(axis=1).tolist() == [80] * 3
    assert np.trace(counts) > 0.9 * 240
    assert trained[0].assessment.random_macro_f1 > 0.9
    assert trained[0].assessment.macro_f1 == pytest.approx(0.75, abs=0.06)


def test_the_verdict_gives_the_plasma_share_of_the_random_cells(trained):
    effect = trained[0].assessment.plasma
    assert effect.labelled_percent == pytest.approx(100 / 3)
    assert effect.called_percent == pytest.approx(100 / 3, abs=2)
    assert effect.reported_percent == pytest.approx(100 / 3, abs=5)
    assert effect.reported_interval[0] < 100 / 3 < effect.reported_interval[1]
    assert "Plasma cells are 33.3% of the random cells" in trained[0].documents["README.md"]


def test_the_ablation_shows_what_the_neighbourhood_adds(trained):
    assessment = trained[0].assessment
    assert assessment.ablation["All features"] > assessment.ablation["Shape and stain"] + 0.1
    assert list(assessment.importance)[-1] == "solidity"
    assert [labels for labels, _ in assessment.learning_curve] == [45, 90, 180, 360]


def test_progress_rises_evenly_to_one(trained):
    assert trained[2] == pytest.approx(np.linspace(0, 1, len(trained[2]) + 1)[1:])


def compared(current, called, types=TYPES):
    """With the calls of a new model on `study`, of which the first 240 cells are random."""
    values, labels, patients = study()
    cells = LabelledCells(Measures(NAMES, values.astype(np.float32)), labels, patients)
    return compare(cells, types, called, np.arange(480) < 240, np.zeros(480, bool), current)


def test_chosen_cells_have_no_say_in_the_comparison(trained):
    right = study()[1]
    comparison = compared(trained[1], np.where(np.arange(480) < 240, right, 0))
    assert comparison.f1 == dict.fromkeys(TYPES, 1)
    assert compared(trained[1], np.where(np.arange(480) < 240, 0, right)).verdict[:5] == "Worse"


def test_among_other_types_only_those_of_the_pathotype_are_compared(trained):
    comparison = compared(trained[1], study()[1], (*TYPES, "fibroblast"))
    assert set(comparison.f1) == {"lymphocyte", "plasma"}


@pytest.mark.parametrize(("slides", "subjects"), [("abcd", None), ("axyz", 3)])
def test_the_current_model_is_not_scored_on_subjects_that_it_learnt_from(trained, slides, subjects):
    model = train(*study(), at_random=np.ones(480, bool), slides=slides, current=trained[1])
    comparison = model.assessment.comparison
    assert (comparison.gain is None) == (subjects is None)
    assert (f"of {subjects} subjects," if subjects else "would flatter") in comparison.grounds


def test_what_only_identifies_a_subject_earns_no_score():
    rng = np.random.default_rng(0)
    patients = np.arange(400) % 40
    values = rng.normal(size=(40, 3))[patients] + rng.normal(0, 0.01, (400, 3))
    assert train(values, patients % 2, patients, ("a", "b")).assessment.macro_f1 < 0.7


def test_a_model_without_plasma_needs_no_random_cells_and_bears_rare_types():
    values, labels, patients = (each[:60] for each in study())
    labels = np.append(labels[:-1] % 2, 3)
    model = train(values, labels, patients % 3, ("a", "b", "never", "once"))
    assert model.manifest.classes == ("a", "b", "once")
    assert "no labels: never" in model.documents["assessment.html"]
    assert model.assessment.types[2].f1 == 0


def test_too_few_random_cells_are_refused_with_the_number_needed():
    with pytest.raises(InputRejected, match="191 more cells drawn at random and 2 more plasma"):
        train(*study(), at_random=np.arange(480) < 9)


def test_folds_keep_subjects_whole_and_share_out_a_rare_type():
    patients = np.repeat(np.arange(20), 10)
    labels = (np.arange(200) % 10 == 0) & (patients % 4 == 0)
    fold = cell_folds(labels.astype(int), patients)
    assert (fold.reshape(20, 10) == fold[::10, None]).all()
    assert np.bincount(fold[labels]).tolist() == [1] * 5


def test_the_default_search_tries_every_value_of_the_studys_grid():
    tried = candidates(GRID_POINTS)[:-1]
    assert [len({each[name] for each in tried}) for name in tried[0]] == [3, 3, 2, 2, 3, 3]
    assert len({tuple(each.values()) for each in candidates(324)[:-1]}) == 324


def test_roc_agrees_with_scikit_learn_despite_ties():
    rng = np.random.default_rng(0)
    is_type = rng.random(300) < 0.3
    probabilities = (0.3 * is_type + 0.7 * rng.random(300)).round(1)
    false, true = roc_curve(probabilities, is_type).T
    assert np.trapezoid(true, false) == pytest.approx(roc_auc_score(is_type, probabilities))
