from pathotyper.server.biopsies.results import list_results
from tests.support.records import finish, submit


def test_results_come_in_pages_and_include_biopsies_without_a_report(records, admin, slide):
    done = submit(records, admin, slide, subject="007")
    finish(records, summary={"subject": "as reported", "plasma_percent": 1.5})
    waiting = submit(records, admin, slide, subject="007", visit="2")
    (first,) = list_results(records, admin, limit=1)
    rows = [first, *list_results(records, admin, after=first["biopsy"])]
    assert {row["biopsy"]: (row["subject"], row.get("plasma_percent")) for row in rows} == {
        done.id: ("007", 1.5),
        waiting.id: ("007", None),
    }
