import json

import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.figure import Figure
from sklearn.metrics import roc_auc_score

from pathotyper.cohort.calibrate.cutoff import Split
from pathotyper.cohort.figures.groups import draw_cut
from pathotyper.models.bundles import open_bundle
from pathotyper.models.bundles.selection import STARTERS
from tests.support.cohort_runs import invoke, refusal, run, saved
from tests.support.evidence import cells_manifest
from tests.support.synthetic import Scene, run_report, scatter

STARTER = open_bundle(STARTERS / "cells")


def study(**changes):
    """19 of 24 lymphoid biopsies lie above 0.82%, and 25 of 29 diffuse ones below."""
    lymphoid = np.r_[np.linspace(0.1, 0.5, 5), np.linspace(0.84, 4, 19)]
    diffuse = np.r_[np.linspace(0, 0.8, 25), np.linspace(1.5, 3, 4)]
    return {
        "subject": [f"ZQ{i}" for i in range(53)],
        "plasma_percent": np.r_[lymphoid, diffuse],
        "pathologist": np.repeat(["Lymphoid", "diffuse"], [24, 29]),
        "model_sha256": STARTER.sha256,
    } | changes


def test_the_studys_counts_come_back_and_reports_say_what_the_threshold_rests_on(tmp_path):
    rows = pd.concat([pd.DataFrame(study())] * 2)
    plasma = run(f"calibrate {saved(tmp_path, **rows)}", tmp_path)["plasma"]
    assert list(plasma["fitted"].values()) == [0.82, 19, 24, 25, 29]
    truth = rows.pathologist == "Lymphoid"
    assert plasma["auroc"] == pytest.approx(roc_auc_score(truth, rows.plasma_percent))
    new = open_bundle(tmp_path / "cells").manifest
    assert (new.sha256, new.threshold_provisional) == (STARTER.manifest.sha256, False)
    assert new.calibration.biopsies == {"diffuse": 29, "lymphoid": 24}
    assert not any(b"ZQ1" in file.read_bytes() for file in (tmp_path / "cells").iterdir())
    assert "never replaced" in refusal(f"calibrate {tmp_path}/t.csv", tmp_path)

    fitted = {name: getattr(new, name) for name in ("threshold_provisional", "calibration")}
    tissue = shapely.box(0, 0, 500, 400)
    scene = Scene([tissue], *scatter(tissue.bounds, {"plasma": 2, "stromal": 998}))
    manifest = cells_manifest().model_copy(update=fitted)
    report, folder = run_report(tmp_path / "report", [[scene]], manifest=manifest)
    assert "not provisional" in report["reasons"][1]
    assert "53 biopsies from 53 subjects" in report["reasons"][1]
    assert "Calibrated on 53 subjects" in (folder / "report.html").read_text()


def test_infiltrate_cut_off_parts_pauci_immune_from_diffuse(tmp_path):
    reads = np.repeat(["Lympho-myeloid", "Pauci-immune", "diffuse myeloid"], [24, 14, 15])
    infiltrate = np.r_[np.full(24, 3000), np.linspace(50, 400, 14), np.linspace(600, 2000, 15)]
    infiltrate[-1] = np.nan
    table = saved(tmp_path, **study(pathologist=reads, infiltrate_per_mm2=infiltrate))
    found = run(f"calibrate {table}", tmp_path)
    assert found["left_out"] == {"no infiltrate_per_mm2 (for its cut-off only)": [54]}
    assert open_bundle(tmp_path / "cells").manifest.infiltrate_cutoff_per_mm2 == 500


def results():
    """The study's 58, with five pauci-immune subjects and a diffuse one rich in macrophages."""
    reads = np.repeat(["lymphoid", "diffuse", "pauci-immune"], [26, 27, 5])
    plasma = np.r_[np.linspace(4, 9, 26), np.full(3, 2.0), np.full(29, 0.2)]
    return {
        "biopsy": [f"B{i}" for i in range(58)],
        "subject": range(58),
        "pathologist": reads,
        "plasma_percent": plasma,
        "plasma_low_percent": 0.8 * plasma,
        "plasma_high_percent": 1.2 * plasma,
        "aggregates_call": np.where(reads == "lymphoid", "lymphoid", "diffuse"),
        "infiltrate_per_mm2": np.r_[np.full(48, 2000), 700, 800, 900, 950, 100, 100:500:5j],
        "cellularity_per_mm2": np.r_[np.full(52, 3000), 6000, np.full(5, 2000)],
    }


def test_five_pauci_immune_subjects_give_a_cutoff_and_the_changed_calls_are_named(tmp_path):
    calls = run(f"calibrate {saved(tmp_path, **results())}", tmp_path)["calls"]
    new = open_bundle(tmp_path / "cells").manifest
    assert (new.threshold_percent, new.infiltrate_cutoff_per_mm2) == (3, 600)
    assert [(row["biopsy"], row["before"], row["after"]) for row in calls["changed"]] == [
        *((f"B{i}", "indeterminate", "diffuse") for i in (26, 27, 28)),
        *((f"B{i}", "pauci_immune", "diffuse") for i in (48, 49, 50, 51)),
    ]
    assert (calls["before"]["as_read"], calls["after"]["as_read"]) == (51, 58)
    assert "7 of 58 calls would change" in (tmp_path / "calibrate.html").read_text()


def test_four_pauci_immune_subjects_leave_the_cutoff_and_an_unread_result_is_called(tmp_path):
    rows = results()
    rows["pathologist"] = [*rows["pathologist"][:-1], ""]
    found = run(f"calibrate {saved(tmp_path, **rows)}", tmp_path)
    assert open_bundle(tmp_path / "cells").manifest.infiltrate_cutoff_per_mm2 is None
    assert (found["infiltrate"], found["biopsies"], found["calls"]["biopsies"]) == (None, 57, 58)


def test_shuffled_reads_score_as_chance_and_give_no_bundle(tmp_path):
    rng, rows = np.random.default_rng(0), study()
    shuffles = [rng.permutation(rows["pathologist"]) for _ in range(20)]
    splits = [
        Split(rows["plasma_percent"], s == "Lymphoid", pd.Series(range(53))) for s in shuffles
    ]
    assert np.mean([split.area.value for split in splits]) == pytest.approx(0.5, abs=0.05)
    sums = [sum(rate["value"] for rate in s.cross_validated.values()) for s in splits[:5]]
    assert np.mean(sums) == pytest.approx(1, abs=0.12)
    result = invoke(f"calibrate {saved(tmp_path, **study(pathologist=shuffles[0]))}", tmp_path)
    assert (result.exit_code, (tmp_path / "cells").exists()) == (1, False)
    plasma = json.loads((tmp_path / "calibrate.json").read_bytes())["plasma"]
    assert (plasma["adopted"], plasma["auroc"]) == (False, splits[0].area.value)
    assert "interval reaches 0.5" in result.output.splitlines()[-1]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"subject": [f"S{i // 3}" for i in range(53)]}, "8 subjects are lymphoid and 10 are not"),
        ({"model_sha256": ["f" * 64] + [STARTER.sha256] * 52}, "1 of 53 results (ZQ0 is one)"),
        ({"plasma_basis": ["count"] + ["model"] * 52}, "1 of 53 percentages come from a guided"),
        ({"pathologist": ["myeloid"] * 53}, "holds myeloid"),
    ],
)
def test_unfit_cohort_is_refused(tmp_path, changes, cause):
    assert cause in refusal(f"calibrate {saved(tmp_path, **study(**changes))}", tmp_path)


def test_pathotypers_own_calls_are_never_taken_for_reads(tmp_path):
    rows = study(plasma_call="diffuse")
    rows["pathotype"] = rows.pop("pathologist")
    results = saved(tmp_path, **rows)
    assert "No column holds the pathologists' pathotypes" in refusal(
        f"calibrate {results}", tmp_path
    )
    reads = saved(tmp_path, "reads.csv", Nr=rows["subject"], Pathotype=rows["pathotype"])
    assert run(f"calibrate {results} --reads {reads} --subject nr", tmp_path)["subjects"] == 53


@pytest.mark.parametrize(("most", "ticks"), [(5, [0, 1, 3]), (30, [0, 1, 3, 10, 30])])
def test_ticks_show_that_the_axis_above_the_threshold_is_not_linear(most, ticks):
    values, groups = pd.Series([0, 0.3, 1, most]), pd.Series(pd.Categorical(list("aabb")))
    draw_cut(figure := Figure(), values, groups, 0.42)
    (axes,) = figure.axes
    assert [tick for tick in axes.get_yticks() if 0 <= tick <= axes.get_ylim()[1]] == ticks
