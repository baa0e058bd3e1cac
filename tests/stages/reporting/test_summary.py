import subprocess
import sys

import pandas as pd
import pytest
import shapely

from pathotyper.analysis.parts import read_report
from pathotyper.stages.reporting.summary import summary_row, write_summary
from tests.support.synthetic import Scene, run_report, scatter


def test_table_leads_with_the_result_and_leaves_unknown_figures_empty(tmp_path):
    tissue = shapely.box(0, 0, 500, 400)
    scene = Scene([tissue], *scatter(tissue.bounds, {"plasma": 2, "stromal": 998}))
    good = read_report(run_report(tmp_path / "good", [[scene]])[0])
    blank = read_report(run_report(tmp_path / "blank", [[Scene()]])[0])
    rows = [
        summary_row("broken", ["broken.svs"], None, "The file is damaged."),
        summary_row('Knée, "left"', ["a.svs", "b.svs"], good, None),
        summary_row("blank", ["blank.svs"], blank, None),
    ]
    write_summary(tmp_path / "summary.csv", rows)
    table = pd.read_csv(tmp_path / "summary.csv")
    assert list(table)[:4] == ["biopsy", "plasma_percent", "threshold_percent", "pathotype"]
    assert table.iloc[1, :4].tolist() == ['Knée, "left"', 0.2, 0.82, "diffuse"]
    assert table.plasma_percent.isna().tolist() == [True, False, True]
    assert table.status.tolist() == ["failed", "succeeded", "succeeded"]
    assert (table.error[0], table.reasons[2]) == ("The file is damaged.", "No tissue was found.")
    assert (table.cells_stromal[1], table.slides[1]) == (998, "a.svs; b.svs")
    shares = ["stromal_percent", "stromal_per_mm2", "plasma_per_mm2", "aggregate_grade"]
    assert table.loc[1, shares].tolist() == pytest.approx([99.8, 998 / 0.2, 2 / 0.2, 0])
    assert table.loc[2, shares].isna().all()
    assert (tmp_path / "summary.csv").read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " =1"])
def test_formula_stays_text(tmp_path, name):
    write_summary(tmp_path / "summary.csv", [summary_row(name, [name], None, name)])
    row = pd.read_csv(tmp_path / "summary.csv").iloc[0]
    assert row.biopsy == row.slides == row.error == f"'{name}"


def test_summary_is_light_to_import():
    script = (
        "import sys, pathotyper.stages.reporting.summary;"
        "sys.exit(bool({'pyarrow', 'cv2', 'jinja2', 'numba'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
