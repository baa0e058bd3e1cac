import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

from pathotyper.cohort.compare import compare
from pathotyper.cohort.data import Selection
from pathotyper.errors import InputRejected
from tests.support.cohort_runs import dataset, invoke, refusal, run, saved

NORMAL = stats.norm.ppf((np.arange(20) + 0.5) / 20)


def compared(group="arm", by=None, scale=None, **columns):
    findings = compare(dataset(**columns), ["value"], group, by, scale=scale)
    return findings.numbers["comparisons"][0]


@pytest.mark.parametrize(
    ("samples", "name", "reference"),
    [
        (
            [NORMAL, 2 * NORMAL + 1],
            "Welch’s t-test",
            lambda a, b: stats.ttest_ind(a, b, equal_var=False),
        ),
        ([NORMAL**3, NORMAL**3 + 1], "Mann–Whitney test", stats.mannwhitneyu),
        ([NORMAL, NORMAL + 1, NORMAL], "One-way ANOVA", stats.f_oneway),
        (
            [NORMAL, 5 * NORMAL, NORMAL + 1],
            "Welch’s ANOVA",
            lambda *s: stats.f_oneway(*s, equal_var=False),
        ),
        ([NORMAL**3, NORMAL**3 + 1, NORMAL], "Kruskal–Wallis test", stats.kruskal),
        (
            np.exp([NORMAL, NORMAL + 1]),
            "Welch’s t-test of logarithms",
            lambda *s: stats.ttest_ind(*np.log(s)),
        ),
    ],
)
def test_the_test_follows_from_the_data(samples, name, reference):
    found = compared(value=np.concatenate(samples), arm=np.repeat(list("abc")[: len(samples)], 20))
    assert (found["test"], found["p"]) == (name, pytest.approx(reference(*samples).pvalue))
    assert "Shapiro–Wilk" in found["why"]


def test_nothing_left_to_compare_is_answered_with_what_took_the_rows():
    with pytest.raises(InputRejected, match="4 × the biopsy is not evaluable"):
        compared(value=range(4), evaluable=False, arm=list("aabb"))


def test_glass_delta_is_in_the_controls_standard_deviations():
    found = compared(value=np.r_[3 * NORMAL + 2, NORMAL], arm=np.repeat(["drug", "Placebo"], 20))
    (pair,) = found["pairs"]
    assert (pair["first"], pair["glass_delta"]) == (
        "Placebo",
        pytest.approx(2 / NORMAL.std(ddof=1)),
    )


@pytest.fixture
def trial():
    rng = np.random.default_rng(0)
    cells = pd.MultiIndex.from_product(
        [range(2, 12), list("xyz"), list("LR")], names=["subject", "visit", "joint"]
    )
    frame = cells.to_frame(index=False)
    return frame.assign(value=rng.normal(size=60) + frame.subject + (frame.visit == "z"))


@pytest.mark.parametrize("within", [["visit"], ["visit", "joint"]])
def test_repeated_measures_match_statsmodels(trial, within):
    trial = trial if "joint" in within else trial[trial.joint == "L"]
    expected = AnovaRM(trial, "value", "subject", within).fit().anova_table
    effects = compared(*within, scale="linear", **trial)["effects"]
    assert [e["statistic"] for e in effects] == pytest.approx(list(expected["F Value"]))
    assert [e["p_uncorrected"] for e in effects] == pytest.approx(list(expected["Pr > F"]))


def test_mixed_anova_of_two_knees_matches_t_tests_of_their_means_and_differences(trial):
    knees = trial[trial.visit == "x"].assign(arm=lambda rows: rows.subject < 6)
    left, right = knees.value.to_numpy().reshape(-1, 2).T
    arm, _, interaction = compared("arm", "joint", "linear", **knees)["effects"]
    for effect, values in (arm, left + right), (interaction, left - right):
        assert effect["p"] == pytest.approx(stats.ttest_ind(values[:4], values[4:]).pvalue)


def test_unbalanced_mixed_anova_is_corrected_as_in_r():
    """R 4.5: `anova` of multivariate models with sum contrasts, and test = "Spherical"."""
    rng, arms = np.random.default_rng(3), np.repeat(list("abc"), (7, 10, 14))
    levels = rng.normal(0, 1, 31) + 10
    effects = (0, 0.3), (0.5 * (arms == "b"), 0.6), (0.4 + (arms == "c"), 1.3)
    values = np.round([levels + rng.normal(mean, sd, 31) for mean, sd in effects], 2).ravel()
    columns = {"subject": [*range(2, 33)] * 3, "visit": np.repeat([1, 2, 3], 31)}
    found = compared(by="visit", scale="linear", value=values, arm=np.tile(arms, 3), **columns)
    assert [e["p"] for e in found["effects"]] == pytest.approx([0.1849, 0.0065385, 0.32303], 1e-3)


def test_value_that_never_changes_within_a_subject_has_no_effect_of_visit():
    subjects = np.repeat(np.arange(2, 14), 3)
    columns = {"subject": subjects, "arm": subjects % 2, "visit": [1, 2, 3] * 12}
    for scale in ("linear", "rank"):
        arm, *within = compared(by="visit", scale=scale, value=subjects**1.5, **columns)["effects"]
        assert arm["p"] > 0.05
        assert np.isnan([effect["p"] for effect in within]).all()


def test_smallest_table_of_three_groups_is_tested():
    assert compared(arm=list("abc"), value=["yes", "no", "yes"])["p"] == 1


def test_stuarts_eyes_give_his_chi_squared():
    counts = [1520, 266, 124, 66, 234, 1512, 432, 78, 117, 362, 1772, 205, 36, 82, 179, 492]
    right, left = np.divmod(np.repeat(range(16), counts), 4)
    eyes = {"subject": np.tile(range(7477), 2), "side": np.repeat(["right", "left"], 7477)}
    found = compared("side", value=np.array(list("abcd"))[np.r_[right, left]], **eyes)
    assert stats.chi2.isf(found["p"], 3) == pytest.approx(11.96, abs=0.005)


def test_unbalanced_two_way_anova_has_type_three_sums(trial):
    rows = trial.drop(columns="subject")[3:]
    expected = anova_lm(ols("value ~ C(visit, Sum) * C(joint, Sum)", rows).fit(), typ=3)
    effects = compared("visit", "joint", "linear", **rows)["effects"]
    assert [e["p"] for e in effects] == pytest.approx(list(expected["PR(>F)"][1:4]))


def test_shuffled_labels_are_rejected_one_time_in_twenty_despite_repeated_slides():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(2, 32), 4)
    values = rng.lognormal(size=32)[subjects] + rng.uniform(0, 0.1, 120)
    arms = (rng.permutation(np.arange(32) % 2)[subjects] for _ in range(150))
    p_values = [compared(subject=subjects, value=values, arm=arm)["p"] for arm in arms]
    assert 0.015 < np.mean(np.array(p_values) < 0.05) < 0.09


def test_unevaluable_biopsies_are_counted_but_not_tested():
    pathotypes = ["lymphoid"] * 10 + ["Diffuse"] * 4 + ["diffuse"] * 6 + ["not_evaluable"] * 3
    responses = ["good"] * 8 + ["none"] * 2 + ["good"] + ["None"] * 9 + ["good"] * 3
    found = compared(value=responses, arm=pathotypes)
    assert found["counts"]["not_evaluable"] == {"none": 0, "good": 3}
    assert found["test"] == "Fisher’s exact test"
    assert found["p"] == pytest.approx(stats.fisher_exact([[8, 2], [1, 9]]).pvalue)
    assert found["odds_ratio"]["of"] == "good, lymphoid against Diffuse"
    assert found["odds_ratio"]["value"] > 1


def test_odds_ratio_beside_a_chi_squared_test_has_woolfs_interval():
    response = ["no"] * 14 + ["yes"] * 6 + ["no"] * 9 + ["yes"] * 14
    found = compared(arm=["a"] * 20 + ["b"] * 23, value=response)
    reach = 1.959964 * np.sqrt(1 / 14 + 1 / 6 + 1 / 9 + 1 / 14)
    expected = 14 * 14 / (6 * 9) * np.exp([-reach, reach])
    assert found["odds_ratio"]["interval"] == pytest.approx(expected)


def test_changes_between_visits_count_missing_and_unevaluable_biopsies():
    before = ["lymphoid"] * 10 + ["diffuse"] * 2
    after = ["diffuse"] * 7 + ["lymphoid", "not_evaluable", "", "lymphoid", "diffuse"]
    visits = np.repeat(["Week 2", "Week 12"], 12)
    found = compared("visit", subject=[*range(2, 14)] * 2, visit=visits, value=before + after)
    assert found["counts"]["lymphoid"] == {
        "diffuse": 7,
        "lymphoid": 1,
        "not_evaluable": 1,
        "no result": 1,
    }
    assert (found["changed"], found["p"]) == (8, pytest.approx(stats.binomtest(1, 8).pvalue))


def test_report_is_the_same_however_the_table_was_saved_and_keeps_text_as_text(tmp_path):
    group = "<script>$x$"
    table = saved(
        tmp_path,
        a=np.r_[NORMAL, NORMAL + 1],
        b=np.r_[NORMAL, NORMAL + 0.1],
        arm=np.repeat([group, "z"], 20),
    )
    clean = run(f"cohort compare {table} --value a,b --group arm", tmp_path / "clean")
    text = table.read_text().replace(",", ";").replace(".", ",").replace("arm", "ARM")
    table.write_text(f"\ufeffTrial 7;;\n\n{text};;\n")
    messy = run(f"cohort compare {table} --value a,b --group arm", tmp_path / "messy")
    (first, second), (again, _) = clean["comparisons"], messy["comparisons"]
    assert (again["groups"], again["p"]) == (first["groups"], first["p"])
    assert (first["q"], second["q"]) == pytest.approx((2 * first["p"], second["p"]))
    page = (tmp_path / "clean/compare.html").read_text()
    assert (page.count("<svg"), "<script" in page, "&lt;script&gt;$x$" in page) == (2, False, True)


def test_only_earlier_outputs_are_replaced(tmp_path):
    line = f"cohort compare {saved(tmp_path, a=NORMAL, arm=['x', 'y'] * 10)} --value a --group arm"
    (tmp_path / "compare.html").write_text("mine")
    assert "compare.html would be replaced" in refusal(line, tmp_path)
    (tmp_path / "compare.html").unlink()
    assert [invoke(line, tmp_path).exit_code for _ in range(2)] == [0, 0]
    (figure,) = tmp_path.glob("*.svg")
    figure.write_text("edited for a journal")
    assert f"{figure.name} would be replaced" in refusal(line, tmp_path)


def test_figures_of_unevaluable_biopsies_are_left_out_unless_asked_for():
    columns = {"area": NORMAL, "evaluable": NORMAL > -1, "age": NORMAL, "arm": ["x", "y"] * 10}
    findings = compare(dataset(**columns), ["area", "age"], "arm")
    assert [found["subjects"] for found in findings.numbers["comparisons"]] == [17, 20]
    assert findings.remarks.left_out == {"the biopsy is not evaluable": [2, 3, 4]}
    asked = dataset(Selection(where=[("evaluable", ["true", "false"])]), **columns)
    assert compare(asked, ["area"], "arm").numbers["comparisons"][0]["subjects"] == 20


def test_empty_and_constant_columns_among_several_are_named_and_skipped():
    rows = dataset(cells_a=NORMAL, cells_b=0, cells_c=np.nan, arm=["x", "y"] * 10)
    findings = compare(rows, ["cells_*"], "arm")
    assert [found["value"] for found in findings.numbers["comparisons"]] == ["cells_a"]
    assert "cells_b, cells_c" in findings.remarks.notes[-1]


def test_days_before_dosing_are_other_visits_and_come_first():
    days = ["Day 7", "Day -7", "day -14", "Day 0"] * 5
    groups = compared(value=NORMAL, arm=days)["groups"]
    assert [group["group"] for group in groups] == ["day -14", "Day -7", "Day 0", "Day 7"]


def test_group_of_one_is_ranked_and_never_given_an_anova():
    columns = {"value": NORMAL[:9], "arm": list("aaaabbbbc")}
    assert compared(**columns)["test"] == "Kruskal–Wallis test"
    with pytest.raises(InputRejected, match="c has one subject"):
        compared(scale="linear", **columns)


def test_tied_grades_of_three_against_three_get_the_exact_p():
    rows = dataset(grade=[0, 0, 0, 2, 2, 2], arm=list("aaabbb"))
    (found,) = compare(rows, ["grade"], "arm").numbers["comparisons"]
    assert found["p"] == pytest.approx(2 / 20)


def test_changes_within_separate_pairs_of_categories_add_up_their_chi_squares():
    calls = [*"aaaaacccc", *"bbbbbdddd"]
    rows = dataset(subject=[*"ABCDEFGHI"] * 2, visit=np.repeat([1, 2], 9), call=calls)
    (found,) = compare(rows, ["call"], "visit").numbers["comparisons"]
    assert found["p"] == pytest.approx(stats.chi2.sf(5 + 4, 2))


def test_measure_that_is_mostly_below_a_limit_is_not_taken_for_categories(tmp_path):
    table = saved(tmp_path, crp=["<5"] * 7 + [6.1, 12, 40], arm=list("ab") * 5)
    line = f"cohort compare {table} --value crp --group arm"
    assert "Line 2 gives crp as '<5'" in refusal(line, tmp_path)
