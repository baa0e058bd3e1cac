import hashlib
import json
import re
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest
import shapely

from pathotyper.analysis import Biopsy, Task, TissueMap
from pathotyper.analysis.analysis import Original
from pathotyper.analysis.review import Review, Signature
from pathotyper.errors import ObjectDamaged
from pathotyper.models.assays import Step
from pathotyper.stages.reporting import stage
from tests.stages.reporting.test_stage import piece_with_aggregate
from tests.support.synthetic import Scene, build_workspace

SIGNATURE = Signature(signed_by="Reviewer A", signed_at=datetime(2026, 1, 2, tzinfo=UTC), version=1)


def reported(workspace, folder, **changes):
    analysis = workspace.analysis.model_copy(update=changes)
    stage.report(Task(Step.REPORT), replace(workspace, analysis=analysis, report_folder=folder))
    read = workspace.store.within(folder).read
    return json.loads(read("report.json")), read("report.html").decode()


def copied(workspace, folder="copy", of="first", **signed):
    keys = {"cells.geojson": "first/cells.geojson", "report.json": f"{of}/report.json"}
    sha256 = hashlib.sha256(workspace.store.read(keys["report.json"])).hexdigest()
    return reported(
        workspace,
        folder,
        original=Original(version=1, keys=keys, report_sha256=sha256),
        version=2,
        biopsy=Biopsy(subject="S02"),
        review=Review(signature=SIGNATURE.model_copy(update=signed)),
    )


@pytest.fixture
def first(tmp_path):
    """A workspace, and its report and page: two fragments with an aggregate, one excluded."""
    outline, centres, called = piece_with_aggregate([(50, 50), (650, 90), (500, 450), (90, 500)], 0)
    shift = np.array([800, 0])
    outlines = [outline, shapely.transform(outline, lambda xy: xy + shift)]
    scene = Scene(outlines, np.r_[centres, centres + shift], np.tile(called, 2), (1600, 600))
    workspace = build_workspace(tmp_path, [[scene]])
    review = Review().deciding(0, [(workspace.load(TissueMap, 0).fragments[0], "excluded")])
    return workspace, *reported(workspace, "first", review=review)


def test_copy_decides_nothing_and_shows_the_same_pictures(first, monkeypatch):
    workspace, report, page = first
    monkeypatch.delattr(stage, "compose_report")
    copy, copied_page = copied(workspace, comment="Fit <to> sign")
    changed = {name for name in copy if copy[name] != report[name]}
    assert changed == {"version", "biopsy", "review", "next_step"}
    assert copy["next_step"] == "Nothing more is needed, since the result is signed."
    assert copy["review"] | {"signature": None} == report["review"]
    assert workspace.store.within("copy").keys() == {"report.json", "report.html"}
    pictures = re.compile(r'src="data:[^"]+"|<b style[^>]+>G?\d</b>')
    assert len(pictures.findall(page)) > 5
    assert len(pictures.findall(copied_page)) == len(pictures.findall(page))
    images = re.compile(r'src="data:[^"]+"')
    assert images.findall(copied_page) == images.findall(page)
    for text in ("Signed by Reviewer A", "Fit &lt;to&gt; sign", "S02", ">G1</b>"):
        assert text in copied_page


def test_overruling_as_not_evaluable_keeps_the_numbers_and_is_applied_once(first):
    workspace, report, _ = first
    assert report["evaluable"]
    ruling = {"pathotype": "not_evaluable", "reason": "Not synovium"}
    overruled, _ = copied(workspace, **ruling)
    assert (overruled["pathotype"], overruled["evaluable"]) == ("not_evaluable", False)
    assert overruled["plasma"] == report["plasma"]
    assert overruled["next_step"].startswith("Ask for a new section or biopsy")
    corrected, _ = copied(workspace, "corrected", of="copy", **ruling, corrected_by="Reviewer B")
    assert corrected["reasons"] == overruled["reasons"]


def test_report_that_has_changed_in_the_store_is_not_copied(first):
    original = Original(version=1, keys={"report.json": "first/report.json"}, report_sha256="0")
    with pytest.raises(ObjectDamaged, match="version 1"):
        reported(first[0], "copy", original=original)
