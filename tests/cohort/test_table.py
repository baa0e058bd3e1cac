import numpy as np
import openpyxl
import pandas as pd
import pytest
import shapely
from scipy import stats

from pathotyper.cohort.output.findings import Remarks
from pathotyper.cohort.table.reads import with_reads
from pathotyper.cohort.table.sdtm import microscopic_findings
from pathotyper.cohort.table.sources import ResultSource, folder_source
from pathotyper.cohort.table.spatial import spatial_columns
from pathotyper.stages.reporting.summary import write_summary
from tests.server.workbench.conftest import new_reviewer, slide
from tests.support.calls import User
from tests.support.cohort_runs import invoke, refusal, run
from tests.support.evidence import CLASSES
from tests.support.synthetic import Scene, run_report

__all__ = ["slide"]


def results(folder, *specimens, **changes):
    rows = [
        dict(zip(("subject", "visit", "joint"), specimen, strict=False))
        | {"biopsy": f"b{i}", "plasma_percent": i + 0.5, "assay": "synovium", "evaluable": True}
        | {name: values[i] for name, values in changes.items()}
        for i, specimen in enumerate(specimens)
    ]
    write_summary(folder / "summary.csv", rows)


def joined(folder, clinical, options=""):
    (folder / "c.csv").write_text(clinical)
    found = run(f"cohort table {folder} --clinical {folder}/c.csv {options}", folder / "out")
    problems = [(row["table"], row["lines"], row["problem"]) for row in found["problems"]]
    return pd.read_csv(folder / "out/cohort.csv", dtype=str).fillna(""), problems


def test_knees_stay_apart_and_every_misfit_is_named(tmp_path):
    results(
        tmp_path,
        ("007", "Week 1", "L"),
        ("007", "Week 1", "R"),
        ("008", "Week 1"),
        ("009", "Week 1"),
    )
    clinical = "Mice\nMouse ID;Visit;Score\n007;week1;1,5\n8;week1;2\n009;week1;3\n009;WEEK 1;4\n"
    table, problems = joined(tmp_path, clinical)
    assert table[["subject", "joint", "plasma_percent", "Score"]].to_numpy().tolist() == [
        ["007", "L", "0.5", "1.5"],
        ["007", "R", "1.5", "1.5"],
        ["008", "", "2.5", ""],
        ["009", "", "3.5", ""],
    ]
    assert problems == [
        ("clinical", "4", "has no biopsy, but for leading zeros"),
        ("clinical", "5, 6", "is repeated with other values, so none of them was joined"),
        ("cohort", "4", "has no clinical row"),
    ]


def test_results_without_subjects_are_joined_by_biopsy_and_get_them(tmp_path):
    results(tmp_path, (), ())
    table, problems = joined(tmp_path, "patient,biopsy,plasma_percent\n01,B1,9\n02,b0,8\n")
    assert (list(table.subject), list(table.clinical_plasma_percent)) == (["02", "01"], ["8", "9"])
    assert (list(table.plasma_percent), problems) == (["0.5", "1.5"], [])


def test_biopsy_whose_clinical_row_is_of_another_subject_is_named(tmp_path):
    results(tmp_path, ("P1",), ("P2",))
    _, problems = joined(tmp_path, "biopsy,patient,age\nb0,p1,50\nb1,P3,60\n")
    assert problems == [("cohort", "3", "has another subject in its clinical row")]


def test_every_format_keeps_ids_and_runs_no_formula(tmp_path):
    results(
        tmp_path,
        ("007", "1"),
        ("=1+1", "1"),
        plasma_percent=[0.5, None],
        evaluable=[True, False],
        reasons=["", "Too few cells."],
    )
    formats = "--format csv --format xlsx --format parquet --format sdtm"
    table, _ = joined(tmp_path, "subject,note,change\n007,@A1,-2\n=1+1,,1\n", formats)
    assert (list(table.subject), table.note[0], table.change[0]) == (["007", "'=1+1"], "'@A1", "-2")
    sheet = openpyxl.load_workbook(tmp_path / "out/cohort.xlsx").active
    assert {cell.data_type for row in sheet for cell in row} <= set("snb")
    typed = pd.read_parquet(tmp_path / "out/cohort.parquet")
    assert (list(typed.subject), typed.change.sum()) == (["007", "=1+1"], -1)
    findings = pd.read_csv(tmp_path / "out/mi.csv", dtype=str).query("MITEST == 'Plasma percent'")
    shown = findings[["USUBJID", "MISTRESN", "MISTRESU", "MISTAT", "MIREASND"]].fillna("")
    assert shown.to_numpy().tolist() == [
        ["007", "0.5", "%", "", ""],
        ["'=1+1", "", "", "NOT DONE", "Too few cells."],
    ]


def test_results_of_two_models_are_pooled_only_when_asked(tmp_path):
    results(tmp_path, ("a",), ("b",), model_sha256=["aa", "bb"])
    assert "differ in model_sha256" in refusal(f"cohort table {tmp_path}", tmp_path)
    assert run(f"cohort table {tmp_path} --pool", tmp_path)["biopsies"] == 2


def test_clinical_row_of_one_site_is_not_given_to_the_same_number_at_another(tmp_path):
    results(tmp_path, ("01",), ("01",), site=["north", "south"])
    table, _ = joined(tmp_path, "subject,site,age\n01,North,50\n")
    assert list(table.age) == ["50", ""]


def test_earlier_table_is_not_replaced_when_it_is_the_input(tmp_path):
    results(tmp_path, ("a",), ("b",))
    run(f"cohort table {tmp_path}", tmp_path)
    line = f"cohort table {tmp_path} --clinical {tmp_path}/cohort.csv"
    assert "cohort.csv would be replaced" in refusal(line, tmp_path)


def test_sdtm_gives_each_of_many_like_read_outs_its_own_code_name_and_unit():
    names = [f"cytotoxic_lymphocyte_per_mm2_in_compartment_{i}" for i in range(400)]
    fields = dict.fromkeys(["biopsy", "subject", "visit", "joint", "error", "reasons"], "a")
    frame = pd.DataFrame([fields | {"evaluable": True} | dict.fromkeys(names, 1.5)])
    findings = microscopic_findings(frame, names, "study", Remarks())
    assert (findings.MITESTCD.is_unique, findings.MITEST.is_unique) == (True, True)
    assert (findings.MITESTCD.str.len().max(), findings.MITEST.str.len().max()) == (8, 40)
    assert set(findings.MISTRESU) == {"/mm2"}


def test_negative_number_in_a_column_of_text_stays_a_number(tmp_path):
    results(tmp_path, ("a",), ("b",), ("c",))
    table, _ = joined(tmp_path, "subject,change\na,-0.50\nb,<5\nc,-1+A1\n")
    assert list(table.change) == ["-0.50", "<5", "'-1+A1"]


def test_summary_that_a_spreadsheet_saved_keeps_its_verdicts(tmp_path):
    results(tmp_path, ("a",), ("b",), evaluable=["TRUE", "FALSE"])
    assert folder_source(tmp_path).results["evaluable"].tolist() == [True, False]


def test_compartment_is_no_cell_type(tmp_path):
    results(tmp_path, ("a",), cells_in_fat=[1], cells_vessel_in_fat=[1], cells_vessel=[1])
    assert refusal(f"cohort table {tmp_path} --spatial in_fat", tmp_path).endswith("from: vessel.")


def test_readers_need_a_majority():
    calls = [
        ("a", "lymphoid"),
        ("a", "lymphoid"),
        ("a", "diffuse"),
        ("b", "lymphoid"),
        ("b", "diffuse"),
    ]
    scores = dict.fromkeys(["krenn_lining", "krenn_stroma", "krenn_infiltrate"], 1)
    reads = [
        {"biopsy_id": b, "reader": str(i), "pathotype": p, "aggregate_grades": ()} | scores
        for i, (b, p) in enumerate(calls)
    ]
    frame = pd.DataFrame({"biopsy": ["a", "b", "c"]})
    found = with_reads(ResultSource("study", frame, None, lambda: reads), frame)
    assert list(found.read_pathotype.fillna("")) == ["lymphoid", "", ""]


def test_spatial_columns_are_in_micrometres_and_stay_within_a_scene(tmp_path):
    lattice = 20 + 40.0 * np.indices((10, 10)).reshape(2, -1).T
    centres = np.r_[lattice, lattice + np.array([9, 12])]
    radii = 2 + 3 * np.random.default_rng(0).beta(8, 2, 200)
    circle = np.array(shapely.Point(0, 0).buffer(1, quad_segs=12).exterior.coords)[:-1]
    called = np.repeat([CLASSES.index("plasma"), CLASSES.index("stromal")], 100).astype(np.uint8)
    outlines = list(centres[:, None] + radii[:, None, None] * circle)
    scene = Scene(
        [shapely.box(0, 0, 500, 450)], centres, called, pixel_size=(0.25, 0.4), outlines=outlines
    )
    _, folder = run_report(tmp_path, [[scene], [scene]])
    types = ["plasma", "stromal", "lymphocyte"]
    found = spatial_columns(folder / "report.json", folder / "cells.parquet", types)
    assert (found["plasma_to_plasma_um"], found["plasma_to_stromal_um"]) == pytest.approx(
        (40, 15), abs=0.01
    )
    assert found["plasma_clustering_index"] == 4 * 10 * 9 / 100
    by_area = -stats.skew(radii[:100] ** 2)
    assert found["plasma_hypertrophy_index"] == pytest.approx(by_area, abs=0.1)
    assert np.isnan([value for name, value in found.items() if "lymphocyte" in name]).all()


def test_a_study_gives_one_table_from_its_records_and_over_rest(embedded, slide, tmp_path):
    user = new_reviewer(embedded)
    path = user.reported(slide.read_bytes(), subject="007", site="north")
    reader = user.colleague("reader", user="Reviewer A")
    assert reader.call("POST", f"{path}/read", json={"pathotype": "diffuse"}).status == 200
    line = "cohort table --blind-reads --fragments --spatial lymphocyte"
    run(f"{line} --url {embedded.url}", tmp_path / "rest", env={"PATHOTYPER_KEY": user.key})
    embedded.run(*line.split(), "--study", user.study, "--out", str(tmp_path / "local"))
    rest, local = ((tmp_path / name / "cohort.csv").read_text() for name in ("rest", "local"))
    assert rest == local
    row = pd.read_csv(tmp_path / "rest/cohort.csv", dtype={"subject": str}).iloc[0]
    assert (row.subject, row.read_pathotype) == ("007", "diffuse")
    assert row.plasma_percent == user.get(f"{path}/report")["plasma"]["percent"]
    assert "lymphocyte_clustering_index" in row
    key = {"PATHOTYPER_KEY": user.key}
    fitted = invoke(f"calibrate --url {embedded.url}", tmp_path / "fitted", env=key)
    assert "0 subjects are lymphoid and 1 are not" in fitted.output
    for outsider in User(embedded), user.colleague(site="south"):
        assert outsider.get("/v1/results")["items"] == []
