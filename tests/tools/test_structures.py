import numpy as np
import pandas as pd

from tools.starters.structures import score_aggregates

CIRCLES = pd.DataFrame(
    {"x": [0, 100, 200], "y": 0, "radius": 10, "kind": ["large", "large", "doubtful"]}
)


def test_aggregate_is_right_in_a_large_circle_and_wrong_outside_every_circle():
    found = np.array([[6.0, 6], [200, 5], [108, 8]])
    scores = score_aggregates(found, CIRCLES)
    assert scores == {"labelled": 2, "recalled": 1, "right": 1, "wrong": 1}


def test_case_without_labels_has_only_wrong_aggregates():
    assert score_aggregates(np.zeros((2, 2)), CIRCLES[:0])["wrong"] == 2
