"""A slide reaches the right patient, or nobody."""

import io

import numpy as np
import tifffile
from PIL import Image
from playwright.sync_api import expect

from tests.server.workbench.test_biopsies import drop, glass_tiff, open_list
from tests.server.workbench.test_unsaved_work import reply
from tests.support.calls import picture
from tests.support.legibility import illegible
from tests.support.samples import until
from tests.support.slide_files import per_cm


def subjects(user):
    return sorted(biopsy["subject"] for biopsy in user.get("/v1/biopsies")["items"])


def test_slides_of_one_name_show_their_folders_and_pictures_and_keep_the_subject(
    tabs, user, tmp_path
):
    shades = {"P1": 250, "P2": 240, "P10": 230}
    for folder, shade in shades.items():
        (tmp_path / "scans" / folder).mkdir(parents=True)
        pixels = np.full((64, 64, 3), shade, np.uint8)
        tifffile.imwrite(tmp_path / "scans" / folder / "HE.tif", pixels, **per_cm(0.5))
    page = open_list(tabs, user)
    page.locator("input[webkitdirectory]").set_input_files(tmp_path / "scans")
    expect(page.locator(".slide-list b")).to_have_text([f"scans/{n}/HE.tif" for n in shades])
    for folder, shade in shades.items():
        source = page.get_by_role("img", name=f"{folder}/HE.tif").get_attribute("src")
        assert np.median(Image.open(io.BytesIO(page.request.get(source).body()))) == shade

    form = page.get_by_role("dialog")
    expect(form).to_contain_text("There is no subject")
    page.get_by_label("Subject", exact=True).fill("S1")
    page.get_by_label("A biopsy each").check()
    expect(form).to_contain_text("3 biopsies have the subject S1")
    page.get_by_label("Subject of scans/P2/").fill("")
    expect(form).to_contain_text("There is no subject for scans/P2/HE.tif")
    assert illegible(page) == []
    page.keyboard.press("Escape")
    reply(page, "Keep working")
    expect(page.get_by_label("Subject of scans/P1/")).to_have_value("S1")
    page.get_by_role("button", name="Remove scans/P10/").click()
    page.get_by_label("Subject of scans/P2/").fill("S2")
    page.keyboard.press("Enter")
    expect(page.get_by_role("link", name="S2")).to_be_visible()
    assert subjects(user) == ["S1", "S2"]


def test_upload_discarded_while_it_is_checked_leaves_no_biopsy(tabs, user):
    page, held = open_list(tabs, user), []
    page.route("**/v1/biopsies", lambda route: held.append(route))

    def check(side_px):
        drop(page, {"a.tif": glass_tiff(side_px, 0.5)})
        page.get_by_role("button", name="Upload", exact=True).click()
        until(lambda: page.get_by_text("Checking the slides").count() and held)
        return held.pop()

    request = check(64)
    with page.expect_response(lambda response: response.request.method == "DELETE"):
        page.get_by_role("button", name="Discard").click()
    with page.expect_response("**/v1/biopsies") as answer:
        request.continue_()
    assert answer.value.status == 404

    request = check(65)
    accepted = request.fetch()
    assert accepted.status == 202
    page.get_by_role("button", name="Discard").click()
    with page.expect_response("**/v1/biopsies/*?reason=*"):
        request.fulfill(response=accepted)
    assert subjects(user) == []
    tabs.expect_refusal(404)


def test_refusal_is_announced_on_another_page_and_its_file_can_be_removed_alone(tabs, user):
    page, held = open_list(tabs, user), []
    page.route("**/v1/biopsies", lambda route: held.append(route), times=1)
    drop(page, {"a.tif": glass_tiff(64, 0.5), "b.tif": b"This is no slide."})
    page.get_by_label("Levels of one biopsy").check()
    page.get_by_label("Subject", exact=True).fill("S1")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Cohort").click()
    until(lambda: page.get_by_role("heading", name="Cohort").count() and held)
    held.pop().continue_()
    expect(page.get_by_text("The upload of b.tif was refused")).to_be_visible()
    page.get_by_role("link", name="See why").click()
    expect(page.get_by_role("alert")).to_contain_text("b.tif: ")
    page.get_by_role("button", name="Remove b.tif").click()
    page.get_by_role("link", name="S1").click()
    expect(page.get_by_role("region", name="Result")).to_be_visible()
    expect(page.get_by_text("was refused")).to_have_count(0)
    tabs.expect_refusal(422)


def test_wrong_pixel_size_is_corrected_from_the_page(tabs, user):
    path = user.accepted(picture(), mpp="25")
    page = tabs.open(user.key, path.removeprefix("/v1"))
    expect(page.get_by_role("alert")).to_contain_text("too coarse")
    assert "--mpp" not in user.get(path)["error"]
    page.get_by_role("button", name="Correct pixel size").click()
    expect(page.get_by_label("Pixel size, in µm")).to_have_value("25")
    page.get_by_label("Pixel size, in µm").fill("0.25")
    page.get_by_label("Reason").fill("The point was left out")
    page.keyboard.press("Enter")
    expect(page.get_by_role("region", name="Result")).to_be_visible()
    assert user.get(f"{path}/report")["provenance"]["mpp"] == 0.25
