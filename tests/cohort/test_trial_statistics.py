"""Expected values are R 4.5.3's, with emmeans 2.0.4, on the same simulated trial."""

import numpy as np
import pandas as pd
import pytest

from pathotyper.cohort.compare import compare
from pathotyper.cohort.compare.differences import share_changes
from pathotyper.cohort.compare.question import Baseline
from pathotyper.cohort.compare.shifts import shift_between, shift_within
from pathotyper.cohort.correlate import correlate
from pathotyper.cohort.data import Dataset, Selection
from pathotyper.cohort.data.files import table_of
from pathotyper.cohort.predict import predict
from pathotyper.errors import InputRejected
from tests.support.cohort_runs import dataset
from tests.support.trials import simulated_trial

TRIAL = simulated_trial()
ENDS = TRIAL.query("visit != 'week 8'")
LAST = TRIAL.query("visit == 'week 16'")
TWO = "arm != 'low'"
START, ADJUSTED = Baseline("visit", "Baseline"), Baseline("visit", "baseline", adjusted=True)


def compared(rows, group="arm", value="value", **options):
    table = table_of(rows.set_axis(range(2, len(rows) + 2)))
    return compare(Dataset(table, [value], Selection(["subject"])), [value], group, **options)


def first(rows, *arguments, **options):
    return compared(rows, *arguments, **options).numbers["comparisons"][0]


def figures(pairs, measure):
    return [x for p in pairs for x in (p[measure], *p.get(f"{measure}_interval", p["interval"]))]


def near(*expected):
    return pytest.approx(expected, rel=1e-4, abs=1e-6)


@pytest.mark.parametrize(
    ("rows", "group", "scale", "measure", "expected"),
    [
        # t.test and wilcox.test(conf.int = TRUE), then the same with paired = TRUE
        (LAST.query(TWO), "arm", "linear", "mean_difference", (-2.61898, -4.89905, -0.338919)),
        (LAST.query(TWO), "arm", "log", "ratio", (0.558512, 0.338751, 0.920841)),
        (LAST.query(TWO), "arm", "rank", "shift", (-1.9715, -4.1803, -0.3652)),
        (ENDS, "visit", "linear", "mean_difference", (-1.41197, -1.98669, -0.837245)),
        (ENDS, "visit", "log", "ratio", (0.677258, 0.592721, 0.773853)),
        (ENDS, "visit", "rank", "shift", (-1.3447, -1.9372, -0.75605)),
        # The first pair of TukeyHSD, and of emmeans on a multivariate model
        (LAST, "arm", "log", "ratio", (0.733684, 0.43311, 1.242854)),
        (TRIAL, "visit", "linear", "mean_difference", (-0.481557, -1.15996, 0.196846)),
    ],
)
def test_each_difference_has_the_interval_of_its_test(rows, group, scale, measure, expected):
    assert figures(first(rows, group, scale=scale)["pairs"][:1], measure) == near(*expected)


def test_shifts_are_the_medians_of_all_pairs_with_ties_too():
    rng = np.random.default_rng(0)
    for size in (2, 3, 9, 60):
        a, b = rng.integers(0, 4, size) * 1.0, rng.normal(size=size + 1).round(1)
        assert shift_between(a, b).value == pytest.approx(np.median(b[:, None] - a))
        means = np.add.outer(b, b)[np.triu_indices(size + 1)] / 2
        assert shift_within(b).value == pytest.approx(np.median(means))
        assert np.isnan(shift_between(a, b).interval).all() == (size < 4)


def test_change_from_baseline_is_paired_by_subject_in_any_order():
    rows = TRIAL.query(TWO).sample(frac=1, random_state=0)
    early, late = compared(rows, baseline=START, scale="linear").numbers["comparisons"]
    assert early["value"] == "value from baseline to week 8"
    found = *figures(late["pairs"], "mean_difference"), late["p"], *late["groups"][0]["interval"]
    assert found == near(-2.3712, -3.7704, -0.972002, 0.0019357, -1.13898, 1.1556)


def test_groups_are_those_at_baseline_and_whoever_lacks_a_visit_is_named():
    rows = ENDS.assign(arm=ENDS.arm.where(ENDS.visit == "baseline", "low")).drop([0, 85])
    findings = compared(rows, baseline=START)
    assert [group["n"] for group in findings.numbers["comparisons"][0]["groups"]] == [9, 14, 17]
    assert findings.remarks.left_out_subjects == {
        "the subject has no value at baseline": ["P0"],
        "the subject has no value at week 16": ["P1"],
    }


def test_one_joint_is_no_baseline_for_another():
    moved = (ENDS.visit == "week 16") & (ENDS.subject == "P3")
    findings = compared(ENDS.assign(joint=np.where(moved, "wrist", "knee")), baseline=START)
    assert findings.numbers["comparisons"][0]["subjects"] == 41


def test_adjusted_differences_are_those_of_lm_and_emmeans():
    found = first(ENDS, baseline=ADJUSTED, covariates=["age", "site"], scale="linear")
    assert figures(found["pairs"][1:], "mean_difference") == near(
        -2.35279, -3.69548, -1.0101, -0.970137, -2.25263, 0.312362
    )
    assert [pair["p"] for pair in found["pairs"]] == near(0.0500313, 0.000387107, 0.168144)
    age = figures(found["covariates"][:1], "mean_difference")
    assert (found["p"], *age) == near(0.00061659, 0.0198864, -0.0104167, 0.0501895)

    logs = first(ENDS.query(TWO), baseline=ADJUSTED, scale="log")
    assert (*figures(logs["pairs"], "ratio"), logs["p"]) == near(
        0.53165, 0.408004, 0.692767, 4.63939e-5
    )


def test_adjusted_odds_ratio_is_that_of_glm():
    found = first(LAST.query(TWO), value="response", covariates=["age"])
    assert (*figures(found["pairs"], "odds_ratio"), found["p"]) == near(
        5.4036, 0.936056, 31.1936, 0.0592831
    )


def test_difference_of_shares_has_the_interval_in_newcombes_paper():
    """Statistics in Medicine 17, 873: 56 of 70 against 48 of 80, by his method 10."""
    responses = np.repeat(["yes", "no", "yes", "no"], [48, 32, 56, 14])
    rows = dataset(response=responses, arm=np.repeat(["placebo", "drug"], [80, 70]))
    _, yes = compare(rows, ["response"], "arm").numbers["comparisons"][0]["differences"]
    assert figures([yes], "percentage_points") == pytest.approx([20, 5.24, 33.39], abs=0.005)


def test_interval_for_a_changed_share_holds_the_truth_nineteen_times_in_twenty():
    tables = np.random.default_rng(0).multinomial(60, [0.3, 0.25, 0.1, 0.35], 1000)
    ends = [share_changes(pd.DataFrame(t.reshape(2, 2)))[1]["interval"] for t in tables]
    assert 0.935 < np.mean([low < 15 < high for low, high in ends]) < 0.975


@pytest.mark.parametrize(
    ("rows", "options", "cause"),
    [
        (ENDS, {"covariates": ["age"]}, "rows of P0 .* differ in visit"),
        (ENDS, {"group": "visit", "covariates": ["age"]}, "P0 has several values of visit"),
        (ENDS, {"value": "response", "baseline": START}, "--group visit --by arm"),
        (
            ENDS.assign(value=ENDS.value * (ENDS.subject != "P7")),
            {"baseline": START, "scale": "log"},
            "0 or less for P7",
        ),
        (LAST.assign(months=12 * LAST.age), {"covariates": ["age", "months"]}, "months never"),
        (LAST, {"covariates": ["age"], "scale": "rank"}, "linear or log"),
        (
            LAST.assign(cured=LAST.arm == "high"),
            {"value": "cured", "covariates": ["age"]},
            "without fail",
        ),
        (
            ENDS.query("arm == 'low' or subject == 'P2'"),
            {"by": "visit"},
            "Where arm is placebo and visit is baseline, only P2",
        ),
    ],
)
def test_question_that_has_no_answer_is_refused_by_name(rows, options, cause):
    with pytest.raises(InputRejected, match=cause):
        compared(rows, **options)


def test_signed_result_is_not_averaged_with_an_unsigned_one():
    signed = LAST.assign(signed_by="Reviewer A")
    rows = signed.iloc[[0, *range(42)]].reset_index(drop=True)
    rows.loc[0, ["value", "signed_by"]] = 1000, None
    findings = compared(rows)
    assert findings.numbers["comparisons"][0]["groups"] == first(signed)["groups"]
    assert list(findings.remarks.left_out_subjects.values()) == [["P0"]]
    assert predict(dataset(**rows), "response", ["value"]).numbers["rows"] == 42
    rows.loc[0, "visit"] = "baseline"
    with pytest.raises(InputRejected, match="differ in visit"):
        compared(rows)


@pytest.mark.parametrize(
    ("name", "step", "chosen"),
    [("mean", 1 / 3, "spearman"), ("OARSI", 0.73, "spearman"), ("crp", 0.73, "pearson")],
)
def test_graded_scores_lead_with_spearman_also_as_the_readers_mean(name, step, chosen):
    grades = np.repeat(np.arange(7), [1, 2, 3, 4, 3, 2, 1])
    x = grades + np.random.default_rng(0).normal(0, 0.3, 16)
    findings = correlate(dataset(x=x, **{name: (step * grades).round(2)}), ["x"], [name])
    assert findings.numbers["pairs"][0]["chosen"] == chosen
