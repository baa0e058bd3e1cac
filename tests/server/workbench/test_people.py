"""People in a browser, on a server with a real provider."""

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from pathotyper.server.biopsies.hiding import hide_unsigned
from pathotyper.server.db.columns import now
from pathotyper.server.db.tables import sign_ins
from pathotyper.server.studies.people import add_person
from tests.support.calls import User
from tests.support.deployments import EmbeddedServer
from tests.support.servers import HOST


@pytest.fixture(scope="module")
def embedded(provider, tmp_path_factory):
    settings = provider.settings(f"http://{HOST}:{provider.workbench_port}")
    folder = tmp_path_factory.mktemp("people")
    with EmbeddedServer(folder, 1, port=provider.workbench_port, **settings) as server:
        yield server


def log_in(page, account):
    page.get_by_label("Login").fill(f"subject-{account} {account}")
    page.keyboard.press("Enter")


def sign_in(page, account):
    page.get_by_role("link", name="Sign in with your organisation").click()
    log_in(page, account)


def test_site_sees_the_result_once_a_freshly_signed_in_reviewer_has_signed(tabs, embedded):
    system, records = User(embedded, "submitter"), embedded.records
    route = system.reported(subject="S01", site="leeds").removeprefix("/v1")
    hide_unsigned(records, system.study, "Central reading")
    add_person(records, "a@example.org", system.study, "reviewer", "Reviewer A")
    add_person(records, "a@example.org", "trial", "viewer", "Reviewer A")
    add_person(records, "b@example.org", system.study, "viewer", "Monitor B", "leeds")

    site = tabs.open(route=route)
    sign_in(site, "nobody@example.org")
    expect(site.get_by_role("alert")).to_contain_text("no role")
    sign_in(site, "b@example.org")
    expect(site.get_by_text("once that is signed")).to_be_visible()
    expect(site.get_by_text("Manage")).to_have_count(0)

    page = tabs.open(route=f"{route}/sign")
    sign_in(page, "a@example.org")
    page.get_by_label("Comment").fill("Typed before")
    with records.database.writing() as connection:
        connection.execute(update(sign_ins).values(authenticated_at=now(-301)))
    page.get_by_role("button", name="as Reviewer A").click()
    with page.expect_popup() as opened:
        page.get_by_role("button", name="Sign in again").click()
    log_in(opened.value, "a@example.org")
    expect(page.get_by_text("You can sign now")).to_be_visible()
    page.get_by_role("button", name="as Reviewer A").click()
    expect(page.get_by_text("Signed by Reviewer A").first).to_be_visible()
    assert system.get(f"/v1{route}/report")["review"]["signature"]["comment"] == "Typed before"
    tabs.expect_refusal(403)

    site.reload()
    expect(site.get_by_text("Signed by Reviewer A").first).to_be_visible()
    page.get_by_label("Study").select_option("trial")
    expect(page.get_by_text("Reviewer A, viewer")).to_be_visible()
    expect(page.get_by_text("No biopsies yet")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    page.get_by_role("link", name="Sign in with your organisation").click()
    expect(page.get_by_label("Login")).to_be_visible()  # the next user is not taken for her
