import io

import pypdf
import pytest

from pathotyper.server.studies.studies import repin_study
from tests.support.calls import problem
from tests.support.reviewed import Reviewed


def left_is_plasma(cell):
    return "plasma" if cell["x"] < 200 else "not_a_cell" if cell["x"] > 600 else "other"


def test_report_rests_on_a_finished_count_until_its_cells_change(deployment):
    biopsy = Reviewed(deployment)
    first, cells = biopsy.latest(), biopsy.cells(1)
    assert biopsy.user.get(f"{biopsy.path}/count")["effort"]
    state = biopsy.count(left_is_plasma)
    assert (state["answered"], state["decisive"]) == (len(cells), True)

    report = biopsy.changed("count/finish", number=1)
    plasma, exact = report["plasma"], 100 * (cells.x < 200).sum() / (cells.x <= 600).sum()
    assert [plasma["percent"], *plasma["interval"]] == pytest.approx([exact] * 3, abs=1e-3)
    assert (plasma["basis"], plasma["call"], plasma["decisive"]) == ("count", "lymphoid", True)
    assert plasma["model_percent"] == first["plasma"]["percent"]
    assert report["model_pathotype"] == first["pathotype"]
    agreed = "lymphoid" if report["aggregates"]["call"] == "lymphoid" else "indeterminate"
    assert report["pathotype"] == agreed
    pdf = pypdf.PdfReader(io.BytesIO(biopsy.file("report.pdf", 2))).pages[0].extract_text()
    for text in (pdf, biopsy.file("report.html", 2).decode()):
        assert "guided count" in text
        assert "Reviewer A" in text
    assert biopsy.user.get(f"{biopsy.path}/count")["reported"]

    repin_study(deployment.records, biopsy.user.study, "Amendment", threshold_percent=90)
    raised = biopsy.changed("reanalyse")["plasma"]
    assert (raised["percent"], raised["call"]) == (plasma["percent"], "diffuse")

    fewer = biopsy.decide(excluded=[2])
    assert (fewer["plasma"]["basis"], fewer["review"]["counts"][0]["status"]) == ("model", "void")
    assert b"void" in biopsy.file("report.html", 4)
    assert "cells have changed" in problem(biopsy.post("count/finish", number=1), 409)
    assert biopsy.decide(confirmed=[2])["plasma"]["basis"] == "count"


def test_cells_are_drawn_once_and_no_count_goes_unseen(biopsy):
    opening = biopsy.post("count").json()["screen"]
    assert set(opening["cells"][0]) == {"slide", "scene", "x", "y"}
    biopsy.count(lambda cell: "plasma", screens=2)
    colleague = biopsy.user.colleague("reviewer", user="Reviewer B")
    assert biopsy.post("count", colleague).json()["screen"]["start"] == 40
    assert "at least 100" in problem(biopsy.post("count/finish", number=1), 409)

    again = biopsy.post("count", reason="Wrong key").json()
    assert (again["number"], again["screen"]) == (2, opening)
    biopsy.count(lambda cell: "other", screens=5)
    listed = biopsy.changed("count/finish", number=2)["review"]["counts"]
    assert [(c["status"], c["answered"], c["reason"]) for c in listed] == [
        ("replaced", 40, None),
        ("used", 100, "Wrong key"),
    ]
    assert len(biopsy.audited("count.begun")) == 2
    uncounted = biopsy.changed(
        "versions/1/overrule", pathotype="not_evaluable", reason="Seen", latest_version=2
    )
    assert uncounted["review"]["signature"]["later_counts"] == [1, 2]


def test_only_the_last_screen_can_be_changed_and_only_on_purpose(biopsy):
    biopsy.count(lambda cell: "other", screens=2)

    def answer(start, name, cells=20, **options):
        return biopsy.post(
            "count/answers", number=1, start=start, answers=[name] * cells, **options
        )

    assert answer(20, "other").json()["answered"] == 40
    problem(answer(20, "plasma"), 409)
    problem(answer(0, "plasma", revise=True), 409)
    problem(answer(60, "plasma"), 409)
    problem(answer(40, "plasma", cells=19), 422)
    share = answer(20, "cannot_tell", revise=True).json()["share"]
    assert (share["other"], share["cannot_tell"]) == (20, 20)
    assert len(biopsy.audited("count.revised")) == 1


def test_biopsy_that_is_not_evaluable_cannot_be_counted(biopsy):
    glass = biopsy.user.reported()
    assert "not evaluable" in problem(biopsy.user.call("POST", f"{glass}/count"), 409)
