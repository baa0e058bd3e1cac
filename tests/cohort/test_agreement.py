import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from pathotyper.cohort.agreement import agreement
from pathotyper.cohort.correlate import correlate
from pathotyper.errors import InputRejected
from pathotyper.training.metrics.icc import intraclass_correlations
from tests.support.cohort_runs import dataset, run, saved


def test_icc_gives_the_values_of_shrout_and_fleiss():
    ratings = [[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]
    found = [(i.value, *i.interval) for i in intraclass_correlations(np.array(ratings)).values()]
    assert np.round(found, 2).tolist() == [
        [0.29, 0.02, 0.76],
        [0.62, 0.07, 0.93],
        [0.71, 0.34, 0.95],
    ]


def test_chondrocyte_counts_give_the_papers_figures(data, tmp_path):
    table = data / "tables/chondrocyte_counts.csv"
    found = run(f"cohort agreement {table} --raters observer_* --model unet", tmp_path)
    (model,) = found["against_the_others"]
    assert round(found["icc"][0]["icc"], 3) == 0.868
    assert (round(model["mean_percent"]), round(model["sd_percent"])) == (-24, 15)
    (pair,) = run(f"cohort agreement {table} --raters unet,trainer", tmp_path)["pairs"]
    assert (round(pair["r"], 2), round(pair["p"], 3)) == (0.92, 0.361)


def test_kappa_matches_scikit_learn_for_words_in_any_case_and_for_grades(tmp_path):
    first = np.random.default_rng(0).integers(0, 4, 40)
    second = np.clip(first + np.random.default_rng(1).integers(-1, 2, 40), 0, 3)
    words = np.array(["nil", "few", "some", "many"])
    table = saved(tmp_path, a=words[first], b=np.char.upper(words[second]))
    (named,) = run(f"cohort agreement {table} --raters a,b", tmp_path)["kappa"]
    (graded,) = agreement(dataset(a=first, b=second), ["a", "b"]).numbers["kappa"]
    assert [named["kappa"], graded["kappa"]] == pytest.approx(
        [cohen_kappa_score(first, second)] * 2
    )
    weighted = cohen_kappa_score(first, second, weights="quadratic")
    assert graded["quadratic_kappa"] == pytest.approx(weighted)


def test_copies_of_a_subjects_rows_narrow_no_interval():
    a, noise = np.random.default_rng(0).normal(size=(2, 80))
    once = {"subject": np.arange(2, 82), "a": a, "b": a + noise + 0.3}
    copies = {name: np.tile(column, 9) for name, column in once.items()}
    copies["visit"] = np.repeat(range(9), 80)
    single, repeated = (agreement(dataset(**rows), ["a", "b"]).numbers for rows in (once, copies))
    assert repeated["icc"][0]["interval"] == pytest.approx(single["icc"][0]["interval"], abs=0.05)
    assert repeated["pairs"][0]["p"] == pytest.approx(single["pairs"][0]["p"])
    single, repeated = (
        correlate(dataset(**r), ["a"], ["b"]).numbers["pairs"][0] for r in (once, copies)
    )
    assert repeated["pearson"]["interval"] == pytest.approx(single["pearson"]["interval"], abs=0.05)


def test_a_graded_score_is_correlated_by_spearman(tmp_path):
    share = np.random.default_rng(0).normal(size=30)
    krenn = np.round(share + np.random.default_rng(1).normal(4, 1, 30))
    table = saved(tmp_path, share=share, krenn=krenn)
    (pair,) = run(f"cohort correlate {table} --x krenn --y share", tmp_path)["pairs"]
    assert (pair["chosen"], pair["p"]) == (
        "spearman",
        pytest.approx(stats.spearmanr(share, krenn).pvalue),
    )
    assert pair["pearson"]["r"] == pytest.approx(np.corrcoef(share, krenn)[0, 1])


def test_kappa_near_one_has_a_usable_interval_and_at_one_has_none():
    calls = ["lymphoid", "diffuse"] * 20
    (near,) = agreement(dataset(a=calls, b=["diffuse", *calls[1:]]), ["a", "b"]).numbers["kappa"]
    # One miss in 40 puts the rate of misses at up to 13%, by Clopper and Pearson.
    misses = stats.binomtest(1, 40).proportion_ci()
    assert near["interval"] == pytest.approx((1 - 2 * misses.high, 1 - 2 * misses.low), abs=0.1)
    (perfect,) = agreement(dataset(a=calls, b=calls), ["a", "b"]).numbers["kappa"]
    assert (perfect["kappa"], np.isnan(perfect["interval"]).all()) == (1, True)


@pytest.mark.parametrize(("y", "orders"), [([1, 2, 3, 4, 5], 2), ([2, 1, 3, 4, 5], 10)])
def test_spearmans_p_of_five_subjects_counts_the_orders_as_extreme(y, orders):
    (pair,) = correlate(dataset(x=range(5), y=y), ["x"], ["y"]).numbers["pairs"]
    assert pair["p"] == pytest.approx(orders / 120)


def test_pathotypes_agree_under_their_other_names_and_unknown_codes_are_refused():
    read = ["Lympho-myeloid", "Diffuse-myeloid", "Fibroid"] * 2
    rows = dataset(read=read, ours=["lymphoid", "diffuse", "pauci_immune"] * 2, code=[1, 2, 3] * 2)
    assert agreement(rows, ["read"], "ours").numbers["kappa"][0]["kappa"] == 1
    with pytest.raises(InputRejected, match="code holds 1, 2, 3, and ours diffuse"):
        agreement(rows, ["code"], "ours")
