"""Whatever leaves the workbench says whose it is, and every biopsy can be found."""

import io
from datetime import UTC, datetime

from playwright.sync_api import expect
from pypdf import PdfReader

from tests.support.analyses import run
from tests.support.legibility import illegible


def downloaded(page, link):
    with page.expect_download() as download:
        page.get_by_role("link", name=link, exact=True).click()
    return download.value


def test_downloads_and_every_page_of_the_pdf_name_the_biopsy(tabs, user):
    path = user.reported(subject="北京\u202e12", visit="week/0")
    page = tabs.open(user.key)
    expect(page.locator("tbody td:first-child")).to_have_text(["北京12 · week/0"])
    assert illegible(page) == []
    pdf = downloaded(page, "PDF")
    assert pdf.suggested_filename == "北京12_week-0_v1_report.pdf"
    pages = [each.extract_text().replace(" ", "") for each in PdfReader(pdf.path()).pages]
    assert len(pages) > 1
    assert all("北京12·week/0" in text for text in pages)
    state = user.get(path)
    assert user.study in pages[0]
    assert state["id"] in pages[0]
    assert any(state[moment][:10] in pages[0] for moment in ("created_at", "updated_at"))
    page.get_by_role("link", name="北京12").click()
    page.get_by_text("Downloads").click()
    assert downloaded(page, "cells.geojson").suggested_filename == "北京12_week-0_v1_cells.geojson"


def test_biopsy_with_only_a_code_has_that_name_everywhere(tabs, user):
    biopsy = user.ended(user.accepted(extra=[("name", "B-17")]))["id"]
    page = tabs.open(user.key)
    expect(page.locator("tbody td:first-child")).to_have_text(["B-17"])
    assert downloaded(page, "PDF").suggested_filename == "B-17_v1_report.pdf"
    for section, table in (("Cohort", "Biopsies not shown"), ("Audit trail", "Audit trail")):
        page.get_by_role("link", name=section).click()
        expect(page.get_by_role("table", name=table).get_by_role("link").first).to_have_text("B-17")
    page.goto(f"/v1/biopsies/{biopsy}/report.html")
    assert page.title().startswith("B-17 · ")


def test_trail_gives_a_pins_reason_and_folds_its_record(tabs, user):
    entry = tabs.open(user.key, "/audit").get_by_role("row").filter(has_text="Small slides")
    expect(entry.get_by_text("Reason: Small slides", exact=True)).to_be_visible()
    assert "Min cells" not in entry.inner_text()
    entry.get_by_text("The whole record").press("Enter")
    assert "Min cells: 10 " in entry.inner_text()


def test_local_report_gives_its_date_and_prints_the_subject_on_every_page(tabs, slide, tmp_path):
    days = {datetime.now(UTC).date().isoformat()}
    done = run("analyze", slide, "--mpp=0.5", "--subject=S-42", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    days.add(datetime.now(UTC).date().isoformat())
    page, (report,) = tabs.open(route=None), tmp_path.rglob("report.html")
    page.goto(report.as_uri())
    pages = [each.extract_text() for each in PdfReader(io.BytesIO(page.pdf())).pages]
    assert len(pages) > 1
    assert all("S-42" in text for text in pages)
    assert any(day in pages[0] for day in days)


def test_signed_out_link_leads_to_sign_in_and_then_to_the_report(tabs, analysed):
    user, biopsy = analysed
    page, path = tabs.open(route=None), f"/v1/biopsies/{biopsy}/report.html?version=1"
    page.goto(path)
    page.get_by_label("Key").fill(user.key)
    page.keyboard.press("Enter")
    page.wait_for_url(path)
    assert page.title().startswith("S01 · week 0")
    assert user.call("GET", path, {"Authorization": None, "Accept": "text/html"}).status == 401


def test_link_carries_hidden_overlays(tabs, analysed):
    user, biopsy = analysed
    page = tabs.open(user.key, f"/biopsies/{biopsy}")
    page.get_by_role("button", name="Hide overlays").click()
    other = tabs.open(user.key, page.url.partition("#")[2])
    expect(other.get_by_role("button", name="Hide overlays", pressed=True)).to_be_visible()
    expect(other.locator(".overlay")).to_be_hidden()


def test_cancelled_biopsy_needs_a_look_and_is_named_on_the_cohort_page(tabs, user, slide):
    path = user.accepted(slide.read_bytes(), subject="S9")
    assert user.call("POST", f"{path}/cancel").status == 200
    page = tabs.open(user.key, "/?needs=any")
    expect(page.locator("tbody td:first-child")).to_have_text(["S9"])
    page.get_by_role("link", name="Cohort").click()
    cells = page.get_by_role("table", name="Biopsies not shown").locator("td")
    expect(cells).to_have_text(["S9", "No report: cancelled"])


def test_page_recovers_from_failed_polls(tabs, user, slide):
    path = user.accepted(slide.read_bytes())
    user.call("POST", f"{path}/cancel")
    page = tabs.open(user.key, "/")
    expect(page.get_by_role("button", name="Retry")).to_be_visible()
    page.route("**/v1/biopsies?*", lambda route: route.fulfill(status=503), times=1)
    page.get_by_role("button", name="Retry").click()
    warning = page.get_by_text("The server does not answer")
    expect(warning).to_be_visible()
    expect(page.get_by_role("link", name="PDF")).to_be_visible()
    expect(warning).to_have_count(0)
    tabs.expect_refusal(503)
