import json

import pandas as pd
import pytest
import shapely

from pathotyper.errors import InputRejected
from pathotyper.local.results import ResultsFolder

REGION = shapely.box(0, 0, 10.1, 10)


def deliver(root, requested, region=None):
    """One call that analyses the slide whose hash is "a"."""
    results = ResultsFolder(root, [requested])
    name = results.claim(requested, [("a", region)])
    slide = {"sha256": "a", "region": region and shapely.geometry.mapping(region)}
    with results.store(name).writer("report/report.json") as stream:
        stream.write(json.dumps({"provenance": {"slides": [slide]}}).encode())
    results.deliver(name)
    results.add_row(requested, {"biopsy": name, "status": "succeeded"})
    results.close()
    return name


def rows(root):
    return pd.read_csv(root / "summary.csv")[["biopsy", "status"]].to_numpy().tolist()


def test_a_rerun_removes_its_stale_outputs_and_none_of_the_users(tmp_path):
    deliver(tmp_path, "x")
    for name in ("cells-2.geojson", "cells_reviewed.geojson"):
        (tmp_path / "x" / name).touch()
    assert deliver(tmp_path, "x") == "x"
    assert [path.name for path in (tmp_path / "x").glob("cells*")] == ["cells_reviewed.geojson"]


def test_a_folder_of_the_users_files_is_left_alone(tmp_path):
    (tmp_path / "x").mkdir()
    (tmp_path / "x" / "report.html").touch()
    assert deliver(tmp_path, "x") == "x-2"


def test_another_region_of_a_slide_is_another_biopsy(tmp_path):
    regions = [REGION, shapely.box(20, 0, 30, 10), None, REGION]
    assert [deliver(tmp_path, "x", region) for region in regions] == ["x", "x-2", "x-3", "x"]


def test_the_users_own_summary_is_not_replaced(tmp_path):
    (tmp_path / "summary.csv").write_text("patient,score\n1,2\n")
    with pytest.raises(InputRejected, match="would be replaced"):
        ResultsFolder(tmp_path, [])
    (tmp_path / "summary.csv").unlink()
    assert deliver(tmp_path, "x") == "x"


def test_a_second_call_at_the_same_time_is_refused(tmp_path):
    first = ResultsFolder(tmp_path, [])
    with pytest.raises(InputRejected, match="Another call"):
        ResultsFolder(tmp_path, [])
    first.close()


def test_a_reports_row_outlasts_later_calls_and_a_failed_rerun(tmp_path):
    deliver(tmp_path, "-a")
    deliver(tmp_path, "b")
    failing = ResultsFolder(tmp_path, ["b"])
    failing.add_row("b", {"biopsy": "b", "status": "failed"})
    failing.close()
    assert rows(tmp_path) == [["'-a", "succeeded"], ["b", "succeeded"], ["b", "failed"]]
    deliver(tmp_path, "b")
    assert rows(tmp_path) == [["'-a", "succeeded"], ["b", "succeeded"]]


def test_no_row_of_a_replaced_report_is_left_should_the_call_be_killed(tmp_path):
    deliver(tmp_path, "a")
    deliver(tmp_path, "b")
    results = ResultsFolder(tmp_path, ["b"])
    with results.store("b").writer("report/report.json") as stream:
        stream.write(b'{"pathotype": "lymphoid"}')
    results.deliver("b")
    assert rows(tmp_path) == [["a", "succeeded"]]
    results.add_row("b", {"biopsy": "b", "status": "succeeded"})
    results.close()
    assert rows(tmp_path) == [["a", "succeeded"], ["b", "succeeded"]]
    assert {path.name for path in tmp_path.iterdir() if path.is_file()} == {"summary.csv"}
