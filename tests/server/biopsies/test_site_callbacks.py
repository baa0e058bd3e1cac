import json

import pytest
from sqlalchemy import select

from pathotyper.server.biopsies.deliveries import list_deliveries
from pathotyper.server.biopsies.hiding import hide_unsigned
from pathotyper.server.biopsies.withdrawing import withdraw_biopsy
from pathotyper.server.db.biopsies import get_biopsy, list_biopsies
from pathotyper.server.db.tables import deliveries
from pathotyper.server.review.signing import sign_version
from tests.support.records import finish, new_caller, submit, tuned

HOOK = "http://127.0.0.1/hook?token=secret"


@pytest.fixture
def post(records, slide):
    """No worker runs, so nothing is sent."""
    allowing = tuned(records, webhook_hosts=("127.0.0.1",))
    return lambda caller: submit(allowing, caller, slide, callback_url=HOOK, site="leeds").id


def owed(records):
    with records.database.reading() as connection:
        bodies = map(json.loads, connection.scalars(select(deliveries.c.body)))
        return sorted((body["data"]["version"], body["type"]) for body in bodies)


@pytest.mark.parametrize("poster", [None, "leeds"])
def test_callback_is_seen_by_its_own_site_and_the_whole_study(records, admin, post, poster):
    biopsy_id = post(new_caller(records, "submitter", site=poster))
    finish(records)
    site, viewer = new_caller(records, site="leeds"), new_caller(records, "viewer")
    for caller, sees in ((admin, True), (site, poster == "leeds"), (viewer, False)):
        (listed,) = list_biopsies(records, caller, {}).items
        urls = {listed.callback_url, get_biopsy(records, caller, biopsy_id).callback_url}
        assert urls == {HOOK if sees else None}
        assert len(list_deliveries(records, caller, biopsy_id)) == sees


@pytest.mark.parametrize("poster", [None, "leeds"])
@pytest.mark.parametrize("hidden", ["before the report", "while its webhook is owed"])
def test_only_a_sites_callback_waits_for_the_signature(records, admin, post, poster, hidden):
    biopsy_id = post(new_caller(records, "submitter", site=poster))
    if hidden == "before the report":
        hide_unsigned(records, "trial", "Central reading")
    finish(records)
    sign_version(records, admin, biopsy_id, 1)
    finish(records)
    if hidden != "before the report":
        hide_unsigned(records, "trial", "Central reading")
    signed = [(2, "report.created"), (2, "report.signed")]
    assert owed(records) == (signed if poster else [(1, "report.created"), *signed])


def test_callback_hears_of_an_act_by_a_site_that_cannot_see_it(records, admin, post):
    biopsy_id = post(admin)
    withdraw_biopsy(records, new_caller(records, site="leeds"), biopsy_id, "Wrong scan")
    assert [each.event for each in list_deliveries(records, admin, biopsy_id)] == [
        "biopsy.withdrawn"
    ]
