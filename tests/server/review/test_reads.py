import pytest

from pathotyper.client import Client
from pathotyper.server.biopsies import changes
from pathotyper.server.db import Conflict, Forbidden
from pathotyper.server.db.audit import read_trail
from pathotyper.server.review.reads import (
    ContradictoryRead,
    Findings,
    list_reads,
    reading_queue,
    record_read,
)
from tests.support.calls import User, problem
from tests.support.records import finish, new_caller, noise_slide, records, submit

__all__ = ["records"]

LYMPHOID = Findings(pathotype="lymphoid", aggregate_grades=(2, 0), krenn_infiltrate=3)


def test_each_reader_has_one_read_sees_no_other_and_changes_it_only_on_record(records, tmp_path):
    admin = new_caller(records)
    first, second = (new_caller(records, "reader", user=f"Reader {n}") for n in "AB")
    biopsy = submit(records, admin, noise_slide(tmp_path), site="leeds").id
    assert reading_queue(records, first).biopsy_ids == []
    finish(records)

    read = record_read(records, first, biopsy, LYMPHOID)
    assert record_read(records, first, biopsy, LYMPHOID) == read
    assert [reading_queue(records, r).biopsy_ids for r in (first, second)] == [[], [biopsy]]
    with pytest.raises(Forbidden):
        list_reads(records, second)

    with pytest.raises(Conflict, match="reason"):
        record_read(records, first, biopsy, Findings(pathotype="diffuse"))
    assert record_read(records, first, biopsy, Findings(pathotype="diffuse"), "Slip").amended_at
    assert all(text in [*read_trail(records)][-1].details for text in ("lymphoid", "Slip"))
    assert [read.pathotype for read in list_reads(records, admin)] == ["diffuse"]
    assert list_reads(records, new_caller(records, site="york")) == []
    changes.delete_biopsy(records, admin, biopsy)
    assert list_reads(records, admin) == []


def test_read_that_contradicts_itself_is_recorded_only_once_it_is_confirmed(records, tmp_path):
    admin, reader = new_caller(records), new_caller(records, "reader", user="Reader A")
    biopsy = submit(records, admin, noise_slide(tmp_path)).id
    for pathotype, grades, infiltrate, cause in (
        ("pauci_immune", (0, 3), 0, "pauci-immune, but a grade 3 aggregate"),
        ("diffuse", (2,), 1, "a grade 2 aggregate"),
        ("diffuse", (1, 0, 1), 1, "in two fragments make"),
        ("lymphoid", (1, 0), 2, "lymphoid, but that takes"),
        ("pauci_immune", (), 3, "highest Krenn score"),
    ):
        odd = Findings(pathotype=pathotype, aggregate_grades=grades, krenn_infiltrate=infiltrate)
        with pytest.raises(ContradictoryRead, match=cause):
            record_read(records, reader, biopsy, odd, "A reason is no confirmation")
    assert list_reads(records, admin) == []

    read = record_read(records, reader, biopsy, odd, confirmed=True)
    assert "highest Krenn score" in [*read_trail(records)][-1].details
    assert record_read(records, reader, biopsy, odd) == read
    for pathotype, grades in ("diffuse", (1, 0)), ("lymphoid", ()), ("not_evaluable", (3,)):
        sound = Findings(pathotype=pathotype, aggregate_grades=grades)
        assert record_read(records, reader, biopsy, sound, "Slip").pathotype == pathotype


def test_client_lists_reads_with_their_biopsies_fields(embedded):
    user = User(embedded, user="Reviewer A")
    reader = user.colleague("reader", user="Reader A")
    path = user.reported(subject="S01", visit="week 0")
    for score in (4, True, 1.5):
        bad = {"pathotype": "diffuse", "krenn_lining": score}
        assert "krenn_lining" in problem(reader.call("POST", f"{path}/read", json=bad), 422)
    assert reader.call("POST", f"{path}/read", json=LYMPHOID.model_dump()).status == 200
    unread = {"version": 1, "scenes": [{"slide": 0, "scene": 0}], "read": None}
    assert user.colleague("reader", user="Reader B").get(f"{path}/read") == unread
    (read,) = Client(embedded.url, user.key).reads()
    assert (read.subject, read.visit, read.reader) == ("S01", "week 0", "Reader A")
    assert (read.aggregate_grades, read.krenn_infiltrate, read.krenn_lining) == ((2, 0), 3, None)
