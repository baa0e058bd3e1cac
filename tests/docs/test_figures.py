"""The commands for the study's figures, on a simulated study with three readers."""

import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

from pathotyper.cli import main
from pathotyper.cohort.table import sources
from tests.support.manual import commands

CALLS = np.repeat(["pauci_immune", "diffuse", "lymphoid"], (5, 27, 26))


def test_one_command_each_makes_the_studys_figures(tmp_path, monkeypatch):
    rng, level = np.random.default_rng(0), np.repeat([0, 1, 2], (5, 27, 26))
    krenn = level + (rng.random(58) < 0.4)
    shares = {
        "plasma_percent": rng.lognormal(level - 1.7, 0.8),
        "lymphocyte_percent": rng.lognormal(krenn, 0.35),
        "stromal_percent": rng.normal(60 - 12 * level, 8),
    }
    rows = [
        {"biopsy": f"b{i}"}
        | {name: values[i] for name, values in shares.items()}
        | {
            "subject": f"P{i:02}",
            "visit": None,
            "joint": None,
            "assay": "synovium",
            "evaluable": True,
        }
        for i in range(58)
    ]
    reads = [
        {"biopsy_id": f"b{i}", "reader": reader, "pathotype": CALLS[i], "aggregate_grades": ()}
        | {"krenn_lining": 1, "krenn_stroma": 1, "krenn_infiltrate": krenn[i] * (reader != "C")}
        for i in range(58)
        for reader in "ABC"
    ]
    study = sources._served("trial", rows, None, lambda: reads)
    monkeypatch.setattr(sources, "study_source", lambda *_: study)
    monkeypatch.setattr("pathotyper.cli.operator_options.connect", lambda _: None)
    monkeypatch.chdir(tmp_path)
    for words in commands("papers.md"):
        done = CliRunner().invoke(main, words, catch_exceptions=False)
        assert done.exit_code == 0, done.output

    (pair,) = json.loads(Path("5E/correlate.json").read_bytes())["pairs"]
    rho = stats.spearmanr(shares["lymphocyte_percent"], krenn).statistic
    assert (pair["chosen"], pair["spearman"]["r"]) == ("spearman", pytest.approx(rho))
    panels = json.loads(Path("6A/compare.json").read_bytes())["comparisons"]
    for panel, svg in zip(panels, sorted(Path("6A").glob("*.svg")), strict=True):
        groups = (shares[panel["value"]][level == each] for each in range(3))
        assert panel["p"] == pytest.approx(stats.kruskal(*groups).pvalue)
        assert [group["n"] for group in panel["groups"]] == [5, 27, 26]
        assert svg.read_text(encoding="utf-8").count(">p ") == 3
    plasma = json.loads(Path("6B/calibrate.json").read_bytes())["plasma"]
    wins = stats.mannwhitneyu(*(shares["plasma_percent"][level == each] for each in (2, 1)))
    assert plasma["auroc"] == pytest.approx(wins.statistic / (26 * 27))
    (roc,) = Path("6B").glob("*-roc.svg")
    assert "n = 53" in roc.read_text(encoding="utf-8")
