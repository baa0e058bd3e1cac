import numpy as np
import pandas as pd
import pytest
import shapely
from scipy import stats

from pathotyper.geometry import Box
from pathotyper.training.nuclei.outlines.agreement import intraclass_correlation
from pathotyper.training.nuclei.outlines.drawings import paint
from pathotyper.training.nuclei.outlines.measures import draw_scores, summarised
from pathotyper.training.nuclei.outlines.patches import Cells
from pathotyper.training.nuclei.outlines.tallies import tally


def bars(*cells):
    """Cells 10 px high, each given as its left, its right and its class."""
    shapes = np.array([shapely.box(left, 0, right, 10) for left, right, _ in cells], dtype=object)
    return Cells(paint(shapes, Box(0, 0, 200, 10)), [name for *_, name in cells])


def values(scores):
    return scores["value"] if "value" in scores else {k: values(v) for k, v in scores.items()}


def scored(found, labelled, classes=()):
    counts = pd.DataFrame([tally(found, labelled, classes, mpp=0.5)])
    return values(summarised(draw_scores(counts, classes)))


def test_cover_rule_needs_more_than_two_fifths_of_the_outlined_cell():
    labelled = bars((0, 10, None), (20, 30, None), (40, 60, None), (80, 90, None))
    # Half of one, two fifths of the next, all of the third and as much again, and nothing.
    found = bars((0, 5, None), (20, 24, None), (35, 75, None), (100, 110, None), (120, 130, None))
    scores = scored(found, labelled)
    iou = (100 * 0.5 + 100 * 0.4 + 200 * 0.5) / 500
    assert scores["cover_rule"] == {"precision": 0.4, "recall": 0.5, "f1": 0.444, "iou": iou}
    assert scores["detection_f1"] == 0
    assert scores["mean_area_um2"]["labelled"] == 125 / 4


def test_each_class_is_scored_against_the_rest_at_an_iou_of_a_quarter():
    labelled = bars((0, 20, "T"), (30, 50, "t"), (60, 80, "DC"), (90, 110, "DC"), (150, 160, None))
    found = bars((0, 5, "T"), (30, 50, "DC"), (60, 80, "DC"), (90, 94, "T"), (150, 160, "T"))
    # Five objects: T as T, T as DC, DC as DC, a missed DC, and a T that matches nothing.
    scores = scored(found, labelled, ["T", "DC"])["at_iou_0.25"]
    usual = {"sensitivity": 0.5, "precision": 0.5, "specificity": 0.667}
    assert scores["classes"] == {"T": usual | {"iou": 0.25}, "DC": usual | {"iou": 1}}
    assert scores["mean"]["iou"] == 0.625


def test_an_image_without_cells_has_no_scores():
    assert scored(bars(), bars())["cover_rule"]["f1"] is None


def test_intervals_of_equal_subjects_are_students_and_welchs():
    def group(misses):
        cells = [(20 * i, 20 * i + 10, None) for i in range(10)]
        rows = [tally(bars(*cells[missed:]), bars(*cells), (), 0.5) for missed in misses]
        return draw_scores(pd.DataFrame(rows), ())

    def interval(*groups):
        return summarised(*map(group, groups))["at_iou_0.25"]["sensitivity"]["interval"]

    good, poor = np.array([2, 1, 2, 3]), np.array([5, 7, 4])
    alone = stats.ttest_1samp(1 - good / 10, 0).confidence_interval()
    apart = stats.ttest_ind(1 - good / 10, 1 - poor / 10, equal_var=False).confidence_interval()
    assert interval(good) == pytest.approx(alone, abs=0.001)
    assert interval(good, poor) == pytest.approx(apart, abs=0.001)
    assert interval([2]) is interval(good, [2]) is None


def test_intraclass_correlation_of_shrout_and_fleiss_s_example():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    assert intraclass_correlation(np.array(ratings)) == pytest.approx(0.29, abs=0.005)
