import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from pathotyper.cohort.genes import rank_genes
from pathotyper.cohort.predict import predict
from pathotyper.cohort.roc import area_under_roc, compare_areas
from tests.support.cohort_runs import dataset, refusal, run, saved


def test_auroc_and_its_error_on_hanley_and_mcneils_ratings():
    ratings = np.repeat(np.tile(range(5), 2), [33, 6, 6, 11, 2, 3, 2, 2, 11, 33])
    truth, subjects = np.arange(109) >= 58, pd.Series(range(109))
    area = area_under_roc(truth, ratings, subjects)
    assert (round(area.value, 4), round(np.linalg.norm(area.influences), 4)) == (0.8932, 0.0307)
    copies = area_under_roc(np.tile(truth, 5), np.tile(ratings, 5), pd.concat([subjects] * 5))
    assert copies.interval == pytest.approx(area.interval)


def test_delongs_test_matches_its_definition():
    rng = np.random.default_rng(0)
    truth = np.arange(50) < 20
    scores = rng.normal(size=(2, 50)) + rng.normal(size=50) + [[1.5], [0.3]] * truth
    wins = (scores[:, truth, None] > scores[:, None, ~truth]).astype(float)
    gains = wins[0] - wins[1]
    error = np.sqrt(gains.mean(1).var(ddof=1) / 20 + gains.mean(0).var(ddof=1) / 30)
    test = compare_areas(*(area_under_roc(truth, s, pd.Series(range(50))) for s in scores))
    assert test["p"] == pytest.approx(2 * stats.norm.sf(abs(gains.mean()) / error))


def test_a_subjects_fingerprint_does_not_predict_a_shuffled_outcome():
    rng = np.random.default_rng(0)
    subjects = np.repeat(np.arange(2, 42), 5)
    tiles = rng.normal(size=(42, 40))[subjects] + rng.normal(0, 0.1, (200, 40))
    features = {f"f{i}": column for i, column in enumerate(tiles.T)}
    outcomes = (rng.permutation(np.arange(42) % 2)[subjects] for _ in range(3))
    found = [predict(dataset(subject=subjects, y=y, **features), "y", ["f*"]) for y in outcomes]
    # Chance gives this mean a standard deviation of 0.07, and a leak would bring it near 1.
    assert np.mean([each.numbers["auroc"] for each in found]) == pytest.approx(0.5, abs=0.2)


def test_tiles_are_split_by_subject_scored_by_sample_and_explained(tmp_path):
    rng = np.random.default_rng(0)
    samples = np.repeat(range(60), 6)
    kinds = samples // 2 % 3
    tiles = rng.normal(size=(360, 20)) + 1.5 * np.eye(3, 20)[kinds]
    columns = {f"e{i}": column for i, column in enumerate(tiles.T)}
    ids = {"subject": [f"={s // 2}" for s in samples], "biopsy": samples}
    pd.DataFrame(ids | columns | {"y": np.array(list("abc"))[kinds]}).to_parquet(
        tmp_path / "t.parquet"
    )
    line = f"cohort predict {tmp_path}/t.parquet --outcome y --features * --against e18,e19"
    found = run(line, tmp_path)
    rows, scored = (pd.read_csv(tmp_path / f"predict-{name}.csv") for name in ("rows", "samples"))
    assert (found["rows"], found["samples"], found["subjects"]) == (360, 60, 30)
    assert (rows.groupby("subject").fold.nunique() == 1).all()
    assert {row["feature"] for row in found["features"]} == set(columns)
    assert rows.subject[0] == "'=0"
    assert list(scored.score_a) == pytest.approx(
        list(rows.groupby("biopsy").score_a.mean()), abs=1e-5
    )
    areas = [roc_auc_score(scored.y == kind, scored[f"score_{kind}"]) for kind in "abc"]
    assert found["auroc"] == pytest.approx(np.mean(areas))
    fixed = area_under_roc((scored.y == "a").to_numpy(), scored.score_a.to_numpy(), scored.subject)
    reach = fixed.value - found["by_class"][0]["interval"][0]
    assert reach == pytest.approx(2**0.5 * (fixed.value - fixed.interval[0]), abs=1e-4)
    assert (found["auroc"] > 0.95, found["delong"]["p"] < 0.001) == (True, True)
    assert rows[rows.predicted == "b"].explained_by_1.mode()[0] == "e1"


@pytest.mark.parametrize("genes_in_rows", [True, False])
def test_genes_are_ranked_by_spearmans_r_whichever_way_the_table_lies(tmp_path, genes_in_rows):
    rng = np.random.default_rng(0)
    value, ids = rng.normal(size=12), [f"{i:03}" for i in range(2, 14)]
    levels = pd.DataFrame(rng.normal(size=(12, 4)), ids, ["A", "B", "1-Mar", "=C"]).assign(
        UP=value, FLAT=1
    )
    levels.loc["002", "B"] = np.nan
    (levels.T if genes_in_rows else levels[::-1]).to_csv(tmp_path / "e.csv")
    table = saved(tmp_path, subject=ids, value=value)
    run(f"cohort genes {table} --value value --expression {tmp_path}/e.csv", tmp_path)
    ranking = pd.read_csv(tmp_path / "genes.rnk", sep="\t", header=None, index_col=0)[1]
    expected = {
        g: stats.spearmanr(levels[g], value, nan_policy="omit")[0] for g in ("UP", "A", "B")
    }
    assert (ranking.to_dict(), ranking.is_monotonic_decreasing) == (pytest.approx(expected), True)


def test_among_random_genes_of_six_subjects_none_is_discovered(tmp_path):
    ids, levels = list("abcdef"), np.random.default_rng(0).normal(size=(6, 2000))
    expression = saved(tmp_path, "e.csv", gene=range(2000), **dict(zip(ids, levels, strict=True)))
    findings = rank_genes(dataset(subject=ids, value=range(6)), "value", expression)
    best = findings.numbers["ends"][0]
    assert (best["r"], best["p"]) == pytest.approx((1, 2 / 720), rel=0.05)
    assert findings.numbers["significant"] == 0


def test_genes_are_named_by_their_symbols_and_never_by_a_samples_values(tmp_path):
    ids = list("abcdef")
    levels = {name: [i, -i] for i, name in enumerate(ids)}
    line = f"cohort genes {saved(tmp_path, subject=ids, value=range(6))} --value value --expression"
    named = saved(tmp_path, "e.csv", gene_id=["ENSG1", "ENSG2"], **levels, Symbol=["UP", "DOWN"])
    assert [row["gene"] for row in run(f"{line} {named}", tmp_path)["ends"]] == ["UP", "DOWN"]
    assert "names no genes" in refusal(f"{line} {saved(tmp_path, 'e.csv', **levels)}", tmp_path)


def test_unevaluable_biopsies_are_no_samples():
    rows = dataset(x=np.arange(14.0), evaluable=np.arange(14) > 1, y=list("ab") * 7)
    findings = predict(rows, "y", ["x"])
    assert findings.numbers["samples"] == 12
    assert findings.remarks.left_out == {"the biopsy is not evaluable": [2, 3]}


def test_biopsy_without_any_feature_is_not_made_up_from_the_means():
    findings = predict(dataset(x=[None, None, *range(12)], y=list("ab") * 7), "y", ["x"])
    assert (findings.numbers["samples"], findings.remarks.left_out) == (12, {"no x": [2, 3]})
