import numpy as np
import pytest
import shapely

from pathotyper.training.metrics.scores import intersections, match_to_boxes, rasterise
from pathotyper.training.public.datasets import list_fields


def test_panoptic_quality_of_a_worked_example():
    labelled = np.zeros((20, 60), dtype=int)
    labelled[:10, :10], labelled[:10, 20:30], labelled[:10, 40:50] = 1, 2, 5
    # An IoU of 0.8, an IoU of exactly one half (no match), and a miss.
    found = rasterise(np.array([shapely.box(0, 0, 10, 8), shapely.box(20, 0, 25, 10)]), (20, 60))
    result = intersections(found, labelled).overlap()
    assert result.f1 == pytest.approx(1 / (1 + 0.5 * 1 + 0.5 * 2))
    assert result.panoptic_quality == pytest.approx(0.8 * result.f1)


def test_a_box_takes_only_its_most_central_nucleus():
    boxes = np.array([[0, 0, 10, 10], [8, 0, 18, 10]], dtype=float)
    centres = np.array([[1, 1], [5, 5], [9, 5], [30, 5]], dtype=float)
    assert match_to_boxes(centres, boxes).tolist() == [-1, 0, 1, -1]


def test_no_patient_or_hospital_is_in_two_splits(data):
    splits = {}
    for field in list_fields(data, "train", "validation", "test"):
        group = field.patient[:7] if field.patient.startswith("TCGA") else field.patient
        assert splits.setdefault(group, field.split) == field.split
    assert {splits[f"test_{number:02}"] for number in range(1, 15)} == {"test"}
