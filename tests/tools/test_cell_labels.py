"""The labels that the cell starter learns from, and the code that reads them."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from pathotyper.training.public.cell_labels import CLASSES
from tools.starters.atlas import LABELS, list_cases
from tools.starters.cells.labels import classes_of, labelled_nuclei, likelihood, measured_share

CELLS = pd.read_csv(LABELS / "cells.csv")


def test_a_third_of_the_cases_are_left_out_of_training_and_each_has_an_unbiased_sample():
    test, validation = ([case.name for case in list_cases(s)] for s in ("test", "validation"))
    held_out = test + validation
    assert len(test) >= 25
    assert 3 * len(held_out) >= len(list_cases())
    assert set(CELLS.query("image in @held_out")["draw"]) == {"random"}
    assert CELLS["image"].value_counts()[test].min() >= 250
    assert pd.read_csv(LABELS / "shares.csv")["image"].value_counts()[validation].min() >= 250
    assert not pd.read_csv(LABELS / "regions.csv")["image"].isin(held_out).any()


@pytest.mark.parametrize(
    ("label", "expected"),
    [
        ("plasma", "plasma"),
        ("probable_plasma", "plasma"),
        ("lymphocyte", "lymphocyte"),
        ("endothelial", "stromal"),
        ("macrophage", "other"),
        ("unclear", "other"),
    ],
)
def test_each_label_has_its_class(label, expected):
    assert CLASSES[classes_of(likelihood(label)[None])[0]] == expected


def test_the_enriched_sample_agrees_with_the_random_one():
    case, sample = "crohn-colonoscopic-biopsy", pd.read_csv(LABELS / "shares.csv")
    nuclei = round((1 / sample.query("image == @case")["chance"]).sum())
    random = CELLS.query("image == @case")["label"].str.endswith("plasma")
    low, high = binomtest(random.sum(), len(random)).proportion_ci()
    share, size = measured_share(case, nuclei)
    assert low < share < high
    assert len(random) < size < nuclei


def test_every_label_is_known():
    labels = {*CELLS["label"], *pd.read_csv(LABELS / "regions.csv")["label"]}
    assert all(likelihood(label).max() == 1 for label in labels)


def test_a_label_goes_to_a_nucleus_within_two_micrometres_only():
    x, y = CELLS.query("image == 'BS5'")[["x", "y"]].iloc[0]
    near, far = ([[-1e3, -1e3], [x + offset_px, y]] for offset_px in (7, 9))
    assert labelled_nuclei("BS5", np.array(near), 0.25)["nucleus"].tolist() == [1]
    assert labelled_nuclei("BS5", np.array(far), 0.25).empty
