import numpy as np
import pandas as pd
import pytest
from lifelines.datasets import load_rossi
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight, survdiff

from pathotyper.cohort.survival import Status, survival
from tests.support.cohort_runs import dataset, refusal, run, saved

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning:lifelines", "ignore::PendingDeprecationWarning:lifelines"
)


def test_glioma_matches_statsmodels(data, tmp_path):
    path = data / "tables/glioma.csv"
    line = f"cohort survival {path} --time survival_days --group subtype --covariates age"
    found = run(f"{line} --censored censored", tmp_path)
    rows = pd.read_csv(path).dropna(subset="subtype").query("survival_days >= 0")
    time, event = rows.survival_days, rows.event
    assert found["log_rank"]["chi_squared"] == pytest.approx(survdiff(time, event, rows.subtype)[0])
    medians = [
        SurvfuncRight(g.survival_days, g.event).quantile(0.5) for _, g in rows.groupby("subtype")
    ]
    assert [group["median"] for group in found["groups"]] == medians
    terms = pd.get_dummies(rows.subtype, drop_first=True, dtype=float).assign(age=rows.age)
    cox = PHReg(time, terms, event, ties="efron").fit()
    ours = [(term["hazard_ratio"], *term["interval"]) for term in found["cox"]["terms"]]
    assert ours == pytest.approx(np.exp(np.c_[cox.params, cox.conf_int()]), rel=1e-4)
    assert {reason: len(lines) for reason, lines in found["left_out"].items()} == {
        "no subtype": 3,
        "survival_days is negative": 1,
    }


def test_proportional_hazards_are_tested_as_by_cox_zph():
    """R 4.5: cox.zph(coxph(Surv(week, arrest) ~ fin + age + prio, rossi))."""
    rossi = dataset(**load_rossi())
    cox = survival(rossi, "week", Status("arrest", True), "fin", ["age", "prio"]).numbers["cox"]
    found = [row["proportional_hazards_p"] for row in (*cox["terms"], cox)]
    assert found == pytest.approx([0.800524, 0.0119016, 0.471392, 0.0676648], rel=1e-4)


def test_slides_of_one_patient_count_once(data, tmp_path):
    line = "--time survival_months --censored censorship --group oncotree_code"
    found = run(f"cohort survival {data / 'tables/ucec.csv'} {line}", tmp_path)
    assert (found["subjects"], found["events"]) == (480, 75)


def test_what_one_means_is_never_guessed(tmp_path):
    table = saved(tmp_path, t=range(1, 9), status=[1, 2, 2, 2] * 2, arm=list("aaaabbbb"))
    line = f"cohort survival {table} --time t --group arm"
    assert "either --event COLUMN or --censored COLUMN" in refusal(line, tmp_path)
    assert "as in --event status=VALUE" in refusal(f"{line} --event status", tmp_path)
    assert run(f"{line} --censored status=1", tmp_path)["events"] == 6


def test_noise_fits_the_cohort_but_does_not_rank_held_out_subjects():
    rng = np.random.default_rng(0)
    noise = {f"x{i}": rng.normal(size=150) for i in range(15)}
    rows = dataset(t=rng.exponential(size=150), died=rng.random(150) < 0.7, **noise)
    cox = survival(rows, "t", Status("died", True), "x0", ["x*"]).numbers["cox"]
    assert cox["cross_validated_concordance"] < 0.56 < cox["concordance"]


def test_group_without_events_has_no_hazard_ratio():
    rows = dataset(t=range(1, 21), died=[1, 0] * 10, arm=list("ab") * 10)
    (term,) = survival(rows, "t", Status("died", True), "arm").numbers["cox"]["terms"]
    assert np.isnan(term["hazard_ratio"])


def test_unknown_status_is_neither_event_nor_censored():
    rows = dataset(t=range(1, 9), s=["alive", "dead", "dead", "Unknown"] * 2, arm=list("aaaabbbb"))
    findings = survival(rows, "t", Status("s", False, ["alive"]), "arm")
    assert (findings.numbers["events"], findings.remarks.left_out) == (4, {"no s": [5, 9]})
    assert findings.remarks.notes[-1].endswith("So dead means an event.")


def test_measure_of_a_few_animals_is_split_at_its_median():
    rows = dataset(t=range(1, 9), died=[1, 0] * 4, area=np.arange(8) / 7)
    groups = survival(rows, "t", Status("died", True), "area").numbers["groups"]
    assert [group["n"] for group in groups] == [4, 4]


@pytest.mark.parametrize(("time", "arm", "fault"), [(1, 1, "arm"), (5, 0, "time")])
def test_rows_that_disagree_on_a_coded_arm_or_a_time_are_not_averaged(tmp_path, time, arm, fault):
    table = saved(tmp_path, subject=[*"aabc"], time=[1, time, 2, 3], died=1, arm=[0, arm, 0, 1])
    line = f"cohort survival {table} --time time --event died --group arm"
    assert f"disagree on {fault}" in refusal(line, tmp_path)


def test_covariate_counts_in_whichever_of_a_subjects_rows_it_stands():
    ages = [None] * 8 + [50, 61, 38, 44, 70, 57, 49, 66]
    twice = {"subject": [*"ABCDEFGH"] * 2, "t": [*range(1, 9)] * 2, "arm": list("ab") * 8}
    found = survival(dataset(**twice, died=1, age=ages), "t", Status("died", True), "arm", ["age"])
    assert (found.numbers["cox"]["subjects"], found.remarks.left_out) == (8, {})
