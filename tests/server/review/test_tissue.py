import json

import pytest
import shapely

from pathotyper.analysis import Fragment
from pathotyper.analysis.review import Review
from tests.support.calls import problem
from tests.support.reviewed import GAP_PX, Reviewed


def box(*bounds):
    return json.loads(shapely.to_geojson(shapely.box(*bounds)))


def fragment(*bounds, scene=0):
    return Fragment(number=1, scene=scene, area_mm2=0, outline_wkb=shapely.box(*bounds).wkb)


def test_decision_follows_the_tissue_and_not_what_has_joined_it():
    left, right = fragment(0, 0, 100, 100), fragment(120, 0, 220, 100)
    review = Review().deciding(0, [(left, "confirmed"), (right, "excluded")])
    assert review.decision(0, fragment(4, -4, 104, 96)) == "confirmed"
    assert review.decision(0, fragment(150, 0, 200, 30)) == "excluded"
    assert review.decision(0, fragment(0, 0, 220, 100)) == "undecided"
    assert review.decision(1, left) == "undecided"
    assert review.decision(0, fragment(0, 0, 100, 100, scene=1)) == "undecided"
    review = review.deciding(0, [(right, "confirmed"), (left, "undecided")])
    assert [review.decision(0, each) for each in (left, right)] == ["undecided", "confirmed"]


def test_excluded_fragment_counts_for_nothing_and_only_the_report_is_made_again(biopsy, embedded):
    first, cells = biopsy.latest(), biopsy.cells(1)
    objects = embedded.records.store.within(f"biopsies/{biopsy.id}")
    stored = objects.keys()
    report = biopsy.decide(excluded=[2])
    assert all(key.startswith("reports/") for key in objects.keys() - stored)

    above = cells[cells.y < GAP_PX.stop - 50]
    assert 0 < len(above) < len(cells)
    assert biopsy.cells(2).equals(above.reset_index(drop=True))
    assert report["cells"]["total"] == len(above)
    assert report["tissue_area_mm2"] == pytest.approx(320 * 190 / 1e6, rel=0.05)
    assert [f["number"] for f in report["fragments"]] == [1]
    (excluded,) = report["review"]["excluded_fragments"]
    assert (excluded["number"], excluded["area_mm2"]) == (2, first["fragments"][1]["area_mm2"])
    assert shapely.from_geojson(biopsy.file("cells.geojson", 2)).bounds[3] < GAP_PX.stop - 50
    assert b"Excluded" in biopsy.file("report.html", 2)
    assert not report["synovium_confirmed"]

    assert biopsy.decide(version=2, confirmed=[1])["synovium_confirmed"]
    again = biopsy.changed("reanalyse")
    assert (again["synovium_confirmed"], again["cells"]) == (True, report["cells"])
    assert biopsy.decide(version=4, undecided=[2])["cells"] == first["cells"]
    assert biopsy.audited("tissue.decided")[0]["details"]["fragments"] == [
        {"slide": 0, "number": 2, "decision": "excluded"}
    ]


def test_gates_see_only_what_is_left(embedded):
    biopsy = Reviewed(embedded, min_cells=150)
    assert biopsy.latest()["pathotype"] != "not_evaluable"
    assert "Too few cells" in biopsy.decide(excluded=[1])["reasons"][0]
    nothing = biopsy.decide(excluded=[2])
    assert (nothing["cells"]["total"], nothing["synovium_confirmed"]) == (0, False)
    assert "excluded" in nothing["reasons"][0]


def test_numbers_and_decisions_outlast_a_region(biopsy):
    first = biopsy.latest()
    report = biopsy.decide(confirmed=[2], regions=[{"region": box(0, 430, 400, 640)}])
    assert [(f["number"], f["confirmed"]) for f in report["fragments"]] == [(2, True)]
    assert biopsy.cells(2).x.max() < 405
    cleared = biopsy.decide(version=2, regions=[{"region": None}])
    assert cleared["cells"] == first["cells"]
    assert [(f["number"], f["confirmed"]) for f in cleared["fragments"]] == [(1, False), (2, True)]


def test_bad_decisions_are_refused_and_make_no_version(biopsy):
    twice = [{"number": 1, "decision": "excluded"}, {"number": 1, "decision": "confirmed"}]
    for body, cause in [
        ({}, "Decide on a fragment"),
        ({"fragments": twice}, "once"),
        ({"fragments": [{"number": 3, "decision": "excluded"}]}, "no fragment 3"),
        ({"regions": [{"slide": -1, "region": None}]}, "no slide -1"),
        ({"regions": [{"region": box(900, 900, 999, 999)}]}, "outside"),
        ({"regions": [{"region": {"type": "Point", "coordinates": [5, 5]}}]}, "area"),
    ]:
        assert cause in problem(biopsy.post("tissue-decisions", version=1, **body), 422)
    problem(biopsy.post("tissue-decisions", version=2, fragments=twice[:1]), 404)
    assert biopsy.latest()["version"] == 1
