import numpy as np
import pytest

from pathotyper.cohort.compare import compare
from pathotyper.cohort.data import Selection
from pathotyper.errors import InputRejected
from tests.support.cohort_runs import dataset

VALUES = np.random.default_rng(0).normal(size=12)
ARMS = np.tile(["a", "b"], 6)
IDS = [f"P{i}" for i in range(12)]


def result(selection=None, **columns):
    (found,) = compare(dataset(selection, **columns), ["value"], "arm").numbers["comparisons"]
    return found


def twice(*columns):
    return [np.tile(column, 2) for column in columns]


@pytest.mark.parametrize("name", ["subject", "case_id", "Patient ID", "USUBJID", "mouse"])
def test_repeating_every_row_changes_nothing(name):
    values, arms = twice(VALUES, ARMS)
    repeated = result(value=values, arm=arms, **{name: IDS + [i.lower() for i in IDS]})
    assert (repeated["subjects"], repeated["p"]) == (12, result(value=VALUES, arm=ARMS)["p"])


def test_leading_zeros_make_another_subject():
    subjects = ["007", "7", *IDS[2:]]
    assert result(value=VALUES, arm=ARMS, subject=subjects)["subjects"] == 12


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"donor_uid": IDS * 2}, "'P0' is in several rows of donor_uid"),
        ({"id": [*range(12)] * 2}, "'0' is in several rows of id"),
        ({"patient": IDS * 2, "case_id": range(24)}, "patient and case_id could each"),
        ({"subject": IDS * 2, "site": np.repeat([1, 2], 12)}, "at two sites"),
        ({"subject": IDS * 2, "joint": np.repeat(["L", "R"], 12)}, "never averaged"),
        ({"subject": ["P1", *IDS[1:], *(f"Q{i}" for i in range(12))]}, "P1 have several"),
        ({"model_sha256": np.repeat(["a", "b"], 12)}, "differ in model_sha256"),
    ],
)
def test_rows_whose_independence_or_origin_is_in_doubt_are_refused(columns, cause):
    with pytest.raises(InputRejected, match=cause):
        result(value=np.r_[VALUES, VALUES + 1], arm=np.tile(ARMS, 2), **columns)


def test_the_user_can_settle_the_doubt():
    values, arms, ids = twice(VALUES, ARMS, IDS)
    columns = {"value": values, "arm": arms, "id": ids, "site": np.repeat([1, 2], 12)}
    assert result(Selection(["id"]), **columns)["subjects"] == 12
    assert result(Selection(["site", "id"]), **columns)["subjects"] == 24
    assert result(Selection(independent=True), **columns)["subjects"] == 24


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"joint": "knee", "side": np.repeat(["L", "R"], 12)}, "differ in side"),
        ({"visit": "", "Day": np.repeat([0, 7], 12)}, "differ in Day"),
        ({"redcap_event_name": np.repeat(["baseline_arm_1", "end_arm_1"], 12)}, "differ in redcap"),
        ({"Biopsy date": np.repeat(["2024-01-08", "2024-05-02"], 12)}, "differ in Biopsy date"),
        ({"time": np.repeat(["pre", "post"], 12)}, "differ in time"),
        ({"joint": np.repeat(["L", ""], 12)}, "differ in joint"),
        ({"visit": np.repeat(["Day -7", "Day 7"], 12)}, "differ in visit"),
        ({"biopsy": [f"{i}_{side}" for side in "LR" for i in IDS]}, "column called joint"),
        ({"biopsy": range(24), "assay": "mouse-knee", "joint": ""}, "column called joint"),
        ({"specimen": range(24)}, "column called joint"),
    ],
)
def test_specimens_are_never_averaged_however_they_are_told_apart(columns, cause):
    with pytest.raises(InputRejected, match=cause):
        result(value=np.r_[VALUES, VALUES + 1], arm=np.tile(ARMS, 2), subject=IDS * 2, **columns)


def test_pathotype_that_changes_between_visits_is_no_repeated_factor():
    visits, arms = np.repeat([1, 2], 12), np.r_[ARMS, ARMS[::-1]]
    with pytest.raises(InputRejected, match="Each subject has one value"):
        result(value=["good", "good", "poor"] * 8, arm=arms, visit=visits, subject=IDS * 2)
