import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.metrics import f1_score

from pathotyper.cli import main
from pathotyper.features import CONTEXT_NAMES, MEASURE_NAMES
from pathotyper.models.bundles.selection import STARTERS
from pathotyper.training.cells.feature_kinds import shares_by_kind
from pathotyper.training.cells.scorecard import Assessment, Comparison, TypeScores
from pathotyper.training.cells.verdict import judge

TYPES = ("lymphocyte", "plasma", "lining")
GOOD = [[45, 2, 3], [2, 16, 2], [3, 2, 95]]
NO_LYMPHOCYTE = [[0, 5, 45], [0, 18, 2], [0, 0, 100]]
FEW_PLASMA = [[48, 0, 2], [14, 3, 3], [3, 2, 95]]


def assessed(counts, current=None, interval=None, types=TYPES):
    """An assessment as the first release stored it, of random cells with this confusion matrix."""
    labels, called = np.divmod(np.repeat(np.arange(9), np.ravel(counts)), 3)
    f1 = dict(zip(types, f1_score(labels, called, average=None), strict=True))
    rest = {"f1_sd": None, "precision": 0, "recall": 0, "auroc": 0, "roc": ()}
    scores = [
        TypeScores(name=t, labels=n, f1=f1[t], random_labels=n, random_f1=f1[t], **rest)
        for t, n in zip(types, np.bincount(labels), strict=True)
    ]
    words = {"name": "cells", "version": "1", "verdict": "Compared.", "grounds": "So."}
    theirs = dict(zip(types, current or (), strict=False))
    mean = np.mean(list(f1.values()))
    return Assessment(
        **dict.fromkeys(("subjects", "folds", "settings_tried"), 3),
        **dict.fromkeys(("macro_f1", "random_macro_f1", "weighted_f1"), mean),
        ablation={},
        importance={},
        parameters={},
        unlabelled_types=(),
        learning_curve=(),
        types=scores,
        confusion=counts,
        comparison=current
        and Comparison(**words, f1=f1, current_f1=theirs, gain_interval=interval),
    )


@pytest.mark.parametrize(
    ("counts", "current", "interval", "advice"),
    [
        (GOOD, (0.7, 0.5, 0.8), (0.1, 0.3), "use"),
        (GOOD, None, None, "use"),
        (GOOD, (0.9, 0.8, 0.9), (-0.1, 0.1), "unproven"),
        (GOOD, (1, 0.9, 1), (-0.2, -0.01), "avoid"),
        (NO_LYMPHOCYTE, (0.6, 0.2, 0.5), (-0.3, 0.3), "avoid"),
        (NO_LYMPHOCYTE, (0, 0.2, 0.5), (0.1, 0.5), "avoid"),
        (FEW_PLASMA, (0.5, 0.1, 0.5), (0.1, 0.5), "use"),
        (FEW_PLASMA, (0.8, 0.1, 0.9), (-0.1, 0.2), "avoid"),
        ([[25, 0, 25], [0, 20, 0], [0, 0, 100]], (1, 0.6, 0.9), (-0.2, 0.2), "avoid"),
    ],
)
def test_advice_heeds_each_type_of_the_pathotype_and_not_only_the_mean(
    counts, current, interval, advice
):
    assert judge(assessed(counts, current, interval)).advice == advice


def test_model_that_calls_all_cells_the_commonest_type_is_no_better_than_guessing():
    verdict = judge(assessed([[0, 0, 5], [0, 0, 5], [0, 0, 90]], types="abc"))
    assert (verdict.advice, verdict.reason) == ("avoid", "It does little better than guessing.")


def test_verdict_names_the_types_that_are_often_wrong():
    assert judge(assessed(FEW_PLASMA)).mistakes == [
        "Of the 20 labelled plasma, it gets 3 right and takes 14 for lymphocyte. "
        "It also takes 2 of the other cells for plasma."
    ]


def test_every_feature_has_plain_words():
    kinds = shares_by_kind(dict.fromkeys((*MEASURE_NAMES, *CONTEXT_NAMES, "activation_7"), 1))
    assert not [kind for kind in kinds if "_" in kind or "rightness" in kind]


def test_pinning_by_command_warns_of_a_bad_model_and_of_no_other(tmp_path):
    def run(*words):
        done = CliRunner().invoke(main, [*map(str, words), "--data", tmp_path / "data"])
        assert done.exit_code == 0, done.output
        return done.stderr

    run("keys", "create", "--study", "trial", "--role", "admin", "--user", "ada")
    bundle = shutil.copytree(STARTERS / "cells", tmp_path / "ours")
    for counts, is_warned in ((NO_LYMPHOCYTE, True), (GOOD, False)):
        (bundle / "assessment.json").write_text(assessed(counts).model_dump_json())
        said = run("studies", "pin", "trial", "--reason", "Ours", "--model", bundle)
        assert ("Do not use this model" in said) == is_warned
