import numpy as np
import pandas as pd
import pytest
import shapely

from pathotyper.analysis import Biopsy
from pathotyper.analysis.parts import read_report
from pathotyper.cohort.table.reads import with_reads
from pathotyper.cohort.table.sources import ResultSource
from pathotyper.stages.reporting.summary import summary_row, write_summary
from tests.cohort.test_table import joined, results
from tests.support.cohort_runs import refusal, run
from tests.support.synthetic import Scene, run_report, scatter


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    pieces = shapely.box(0, 0, 200, 400), shapely.box(350, 0, 500, 200)
    counts = {"lymphocyte": 100, "stromal": 700}, {"plasma": 30, "stromal": 270}
    cells = (scatter(piece.bounds, n) for piece, n in zip(pieces, counts, strict=True))
    scene = Scene(list(pieces), *map(np.concatenate, zip(*cells, strict=True)))
    content, _ = run_report(folder, [[scene]], biopsy=Biopsy(subject="007", visit="baseline"))
    return folder, summary_row("report", [], read_report(content), None)


def test_fragments_have_their_own_counts_and_their_biopsys_clinical_columns(reported, tmp_path):
    folder, row = reported
    write_summary(folder / "summary.csv", [row, summary_row("broken", [], None, "Damaged.")])
    (tmp_path / "c.csv").write_text("subject,arm\n007,drug\n")
    run(f"cohort table {folder} --fragments --clinical {tmp_path}/c.csv", tmp_path)
    table = pd.read_csv(tmp_path / "fragments.csv", dtype={"subject": str})
    names = [
        "fragment",
        "area_mm2",
        "lymphocyte_percent",
        "plasma_counted_percent",
        "plasma_per_mm2",
    ]
    assert table[names].to_numpy().tolist() == [[1, 0.08, 12.5, 0, 0], [2, 0.03, 0, 10, 1000]]
    assert table[["subject", "arm", "aggregate_grade"]].iloc[1].tolist() == ["007", "drug", 0]
    assert "plasma_percent" not in table


def test_row_of_the_first_release_gets_its_shares_from_its_report(reported, tmp_path):
    folder, row = reported
    later = ["lymphocyte_percent", "plasma_per_mm2", "aggregate_grade"]
    early = {name: value for name, value in row.items() if name not in later}
    write_summary(folder / "summary.csv", [early | {"method_sha256": None}])
    run(f"cohort table {folder}", tmp_path)
    found = pd.read_csv(tmp_path / "cohort.csv").loc[0, later].tolist()
    assert found == pytest.approx([100 / 11, 30 / 0.11, 0], abs=0.05)


def test_every_synovial_read_out_has_a_code_that_can_be_read(reported, tmp_path):
    folder, row = reported
    write_summary(folder / "summary.csv", [row])
    run(f"cohort table {folder} --format sdtm", tmp_path)
    codes = pd.read_csv(tmp_path / "mi.csv").set_index("MITEST").MITESTCD
    assert codes[["Pathotype", "Lymphocyte percent"]].tolist() == ["PATHTYPE", "LYMPHPCT"]
    assert (codes.is_unique, codes.str.fullmatch("[A-Z]{3,8}").all()) == (True, True)


def findings(folder, clinical):
    joined(folder, clinical, "--format csv --format sdtm")
    rows = pd.read_csv(folder / "out/mi.csv", dtype=str).query("MITESTCD == 'PLASMPCT'")
    return rows[["VISITNUM", "MILOBXFL", "MIDTC", "MISPCCND"]].fillna("").to_numpy().tolist()


def test_sdtm_flags_the_last_value_before_the_first_dose(tmp_path):
    days = ["2026-01-05", "2026-02-02", "2026-06-01"]
    visits = ("a", "Screening"), ("a", "Baseline"), ("a", "Week 16")
    results(tmp_path, *visits, collected=days)
    assert findings(tmp_path, "subject,arm\na,x\n") == [
        ["1", "", days[0], ""],
        ["2", "Y", days[1], ""],
        ["3", "", days[2], ""],
    ]
    clinical = "subject,visit,VISITNUM,RFXSTDTC,MISPCCND\na,screening,10,2026-02-01T09:00,FIXED\n"
    assert findings(tmp_path, clinical + "a,baseline,20,,\na,week 16,50,,\n") == [
        ["10", "Y", days[0], "FIXED"],
        ["20", "", days[1], ""],
        ["50", "", days[2], ""],
    ]
    results(tmp_path, *visits, plasma_percent=[1, None, 2])
    assert [row[1] for row in findings(tmp_path, "subject,arm\na,x\n")] == ["Y", "", ""]


def test_mixed_pins_are_refused_with_the_biopsies_and_the_remedy(tmp_path):
    results(tmp_path, ("P1", "week 0"), ("P2", "week 0"), (), model_sha256=["aa", "aa", "bb"])
    for line in f"table {tmp_path}", f"correlate {tmp_path} --x plasma_percent --y visit":
        said = refusal(f"cohort {line}", tmp_path)
        assert "aa in 2 (P1 week 0, P2 week 0); bb in 1 (b2)" in said
        assert "/v1/study/reanalyse" in said


def test_clinical_table_may_know_a_biopsy_by_the_name_that_it_was_given(tmp_path):
    results(tmp_path, (), (), name=["left", "right"])
    table, problems = joined(tmp_path, "biopsy,age\nRight,50\nb0,60\n")
    assert (list(table.biopsy), list(table.age), problems) == (["b0", "b1"], ["60", "50"], [])


def test_each_readers_scores_their_mode_and_their_contradictions_are_columns():
    given = {"a": [(3, (0, 2)), (3, (2,)), (1, ())], "b": [(0, (0,)), (1, (3,)), (None, ())]}
    reads = [
        {"biopsy_id": biopsy, "reader": reader, "aggregate_grades": grades, "krenn_infiltrate": n}
        | {"pathotype": "lymphoid" if biopsy == "a" else "pauci_immune"}
        | dict.fromkeys(["krenn_lining", "krenn_stroma"])
        for biopsy, scores in given.items()
        for reader, (n, grades) in zip("ABC", scores, strict=True)
    ]
    frame = pd.DataFrame({"biopsy": ["a", "b"]})
    found = with_reads(ResultSource("study", frame, None, lambda: reads), frame)
    names = ["krenn_infiltrate_mode", "krenn_infiltrate_by_C", "aggregate_grade_mode"]
    scores = found[[f"read_{name}" for name in names]].fillna(-1).to_numpy().tolist()
    assert scores == [[3, 1, 2], [-1, -1, -1]]
    assert found.read_query.fillna("").tolist() == [
        "",
        "B says pauci-immune, but a grade 3 aggregate makes a biopsy lymphoid.",
    ]
