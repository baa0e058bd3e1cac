from pathotyper.server.biopsies.changes import correct_biopsy
from pathotyper.server.biopsies.results import list_results
from pathotyper.server.review.signing import sign_version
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


def test_row_names_the_blocks_that_its_numbers_rest_on(records, admin, slide):
    biopsy_id = submit(records, admin, slide).id
    finish(records)
    sign_version(records, admin, biopsy_id, 1)
    finish(records)
    correct_biopsy(records, admin, biopsy_id, {}, "Forgotten", block=["A"])
    finish(records, summary={"blocks": "A"})
    assert [(row["version"], row["blocks"]) for row in list_results(records, admin)] == [(2, None)]
    sign_version(records, admin, biopsy_id, 3)
    finish(records, summary={"blocks": "A"})
    assert [(row["version"], row["blocks"]) for row in list_results(records, admin)] == [(4, "A")]
