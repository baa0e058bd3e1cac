"""How well a site's model types the cells of subjects that it has not seen."""

from collections.abc import Sequence

import numpy as np
import xgboost

from pathotyper.core.arrays import Bools, Floats, Ints
from pathotyper.training.cells.calibration import confusion, f1_scores
from pathotyper.training.cells.scorecard import Assessment, Comparison, PlasmaEffect, TypeScores
from pathotyper.training.cells.trees import LabelledCells
from pathotyper.training.cells.validation import Validation

_ROC_POINTS = 80
_FEATURES_SHOWN = 15


def assess(
    cells: LabelledCells,
    types: Sequence[str],
    at_random: Bools,
    validation: Validation,
    trees: xgboost.Booster,
    comparison: Comparison | None,
    unlabelled_types: Sequence[str],
    plasma: PlasmaEffect | None,
) -> Assessment:
    def macro_f1(called: Ints) -> float:
        return float(f1_scores(confusion(cells.labels, called, len(types))).mean())

    scores = [_type_scores(i, name, cells, at_random, validation) for i, name in enumerate(types)]
    called = validation.held_out.called
    drawn = [each.random_f1 for each in scores if each.random_f1 is not None]
    of_random = confusion(cells.labels[at_random], called[at_random], len(types))
    return Assessment(
        subjects=len(np.unique(cells.patients)),
        folds=validation.fold.max() + 1,
        types=tuple(scores),
        unlabelled_types=tuple(unlabelled_types),
        macro_f1=macro_f1(called),
        random_macro_f1=float(np.mean(drawn)) if drawn else None,
        weighted_f1=sum(each.f1 * each.labels for each in scores) / len(called),
        confusion=confusion(cells.labels, called, len(types)).astype(int).tolist(),
        learning_curve=tuple((n, macro_f1(c)) for n, c in validation.called_by_labels.items()),
        ablation={name: macro_f1(c) for name, c in validation.called_by_features.items()},
        importance=_importance(trees),
        parameters={**validation.tuning.parameters, "rounds": validation.tuning.rounds},
        settings_tried=validation.settings_tried,
        comparison=comparison,
        random_confusion=of_random.astype(int).tolist(),
        plasma=plasma,
    )


def roc_curve(probabilities: Floats, is_type: Bools) -> Floats:
    """Return the ROC curve as (points, 2) false and true positive rates, from (0, 0) to (1, 1)."""
    rank = np.unique_inverse(-probabilities).inverse_indices
    passed = np.array([np.bincount(rank, own).cumsum() / own.sum() for own in (~is_type, is_type)])
    return np.vstack([[0, 0], passed.T])


def _type_scores(
    index: int, name: str, cells: LabelledCells, at_random: Bools, validation: Validation
) -> TypeScores:
    labelled, called = cells.labels == index, validation.held_out.called == index

    def f1(rows: Bools) -> float:
        return float(f1_scores(confusion(labelled[rows] * 1, called[rows] * 1, 2))[1])

    by_fold = [f1(validation.fold == fold) for fold in np.unique(validation.fold[labelled])]
    roc = roc_curve(validation.held_out.probabilities[:, index], labelled)
    along = roc.sum(axis=1)
    shown = np.unique(np.searchsorted(along, np.linspace(0, along[-1], _ROC_POINTS)))
    return TypeScores(
        name=name,
        labels=labelled.sum(),
        f1=f1(labelled | called),
        f1_sd=float(np.std(by_fold, ddof=1)) if len(by_fold) > 1 else None,
        precision=(labelled & called).sum() / max(called.sum(), 1),
        recall=called[labelled].mean(),
        auroc=float(np.trapezoid(roc[:, 1], roc[:, 0])),
        roc=roc[shown].round(4).tolist(),
        random_labels=labelled[at_random].sum(),
        random_f1=f1(at_random) if labelled[at_random].any() else None,
    )


def _importance(trees: xgboost.Booster) -> dict[str, float]:
    gains = {n: float(np.sum(g)) for n, g in trees.get_score(importance_type="total_gain").items()}
    leading = sorted(gains, key=lambda name: -gains[name])[:_FEATURES_SHOWN]
    return {name: gains[name] / sum(gains.values()) for name in leading}
