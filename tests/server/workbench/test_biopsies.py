import base64
import hashlib
import io

import numpy as np
import tifffile
from playwright.sync_api import expect

from tests.support.calls import picture
from tests.support.legibility import illegible
from tests.support.slide_files import flat, per_cm, write_mrxs

DROP = """(files) => {
    const dataTransfer = new DataTransfer();
    for (const [name, text] of Object.entries(files)) {
        const bytes = Uint8Array.from(atob(text), (character) => character.charCodeAt());
        dataTransfer.items.add(new File([bytes], name));
    }
    document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def open_list(tabs, user):
    page = tabs.open(user.key)
    expect(page.get_by_text("No biopsies yet")).to_be_visible()
    return page


def drop(page, files):
    page.evaluate(DROP, {name: base64.b64encode(data).decode() for name, data in files.items()})


def glass_tiff(side_px, mpp):
    pixels = np.random.default_rng(side_px).integers(243, 247, (side_px, side_px, 3), np.uint8)
    tifffile.imwrite(file := io.BytesIO(), pixels, **per_cm(mpp))
    return file.getvalue()


def slides_of(user, page):
    """Of the one biopsy, once the list shows its result."""
    expect(page.get_by_role("cell", name="Not evaluable")).to_be_visible()
    (biopsy,) = user.get("/v1/biopsies")["items"]
    return user.get(f"/v1/biopsies/{biopsy['id']}/report")["provenance"]["slides"]


def test_list_and_result_give_the_reports_reason_and_doubt(tabs, analysed):
    user, biopsy = analysed
    report = user.get(f"/v1/biopsies/{biopsy}/report")
    said = [report["reasons"][0], report["doubt"]]
    page = tabs.open(user.key)
    for text in said:
        expect(page.get_by_role("row").filter(has_text="S01")).to_contain_text(text)
    page.get_by_role("link", name="S01").click()
    for text in [*said, report["next_step"]]:
        expect(page.get_by_role("region", name="Result")).to_contain_text(text)


def test_list_breaks_no_word_of_a_name_beside_long_reasons(tabs, user, slide):
    user.reported(slide.read_bytes(), subject="S01", visit="screening")
    page = tabs.open(user.key)
    expect(page.get_by_role("link", name="S01 · screening")).to_be_visible()
    assert illegible(page) == []


def test_pixel_size_is_asked_for_just_the_slide_that_lacks_one(tabs, user):
    page, sent = open_list(tabs, user), []
    page.on("request", lambda request: sent.append((request.method, request.post_data_buffer)))
    drop(page, {"Jane 10.png": picture(), "Jane 9.tif": glass_tiff(64, 0.3)})
    page.get_by_label("Levels of one biopsy").check()
    page.get_by_label("Subject", exact=True).fill("S07")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Jane 10.png states no pixel size")).to_be_visible()
    page.get_by_label("Pixel size, in µm").fill("0.5")
    page.keyboard.press("Enter")
    assert [(s["mpp"], s["mpp_source"]) for s in slides_of(user, page)] == [
        (0.3, "file"),
        (0.5, "user"),
    ]
    assert [method for method, _ in sent].count("PATCH") == 2
    assert "Jane" not in str(sent)
    tabs.expect_refusal(422)


def test_slides_become_a_biopsy_each_and_the_list_filters_them(tabs, user):
    page = open_list(tabs, user)
    drop(page, {"a.tif": glass_tiff(64, 0.5), "b.tif": glass_tiff(65, 0.5)})
    page.get_by_label("A biopsy each").check()
    for name in "ab":
        page.get_by_label(f"Subject of {name}.tif").fill(f"S-{name}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="Not evaluable")).to_have_count(2)
    page.get_by_role("link", name="Needs a look").click()
    expect(page.get_by_label("Cause")).to_be_visible()
    page.keyboard.press("/")
    page.keyboard.type("s-B")
    expect(page.locator("tbody td:first-child")).to_have_text(["S-b"])
    with page.expect_download() as download:
        page.get_by_role("link", name="PDF").click()
    assert download.value.path().read_bytes().startswith(b"%PDF")
    page.get_by_label("Cause").select_option("failed")
    expect(page.get_by_text("No biopsy matches")).to_be_visible()


def test_folder_of_a_multi_file_slide_goes_as_one_zip_without_its_name(
    tabs, user, tmp_path, embedded
):
    page = open_list(tabs, user)
    (folder := tmp_path / "scans").mkdir()
    write_mrxs(index := folder / "Jane Doe.mrxs", {(0, 0): flat((244, 244, 244), 64, 64)})
    (folder / "notes.txt").write_text("Not a slide")
    page.locator("input[multiple]").set_input_files(index)
    expect(page.get_by_text("needs its folder")).to_be_visible()
    page.locator("input[webkitdirectory]").set_input_files(folder)
    page.get_by_role("button", name="Upload", exact=True).click()
    assert [slide["format"] for slide in slides_of(user, page)] == ["MRXS"]
    (biopsy,) = user.get("/v1/biopsies")["items"]
    stored = embedded.settings["data"] / "objects/biopsies" / biopsy["id"] / "slides/0"
    assert b"Jane" not in stored.read_bytes()


def test_upload_goes_on_after_the_answer_to_a_chunk_is_lost(tabs, user, tmp_path):
    page, content = open_list(tabs, user), glass_tiff(1800, 0.25)
    page.evaluate("""() => {
        const send = fetch;
        window.offsets = [];
        window.fetch = async (path, options) => {
            const response = await send(path, options);
            if (options.method !== "PATCH") return response;
            offsets.push(options.headers["Upload-Offset"]);
            if (offsets.length === 1) throw new TypeError("Failed to fetch");
            return response;
        };
    }""")
    (file := tmp_path / "a.tif").write_bytes(content)
    page.locator("input[multiple]").set_input_files(file)
    page.get_by_role("button", name="Upload", exact=True).click()
    assert slides_of(user, page)[0]["sha256"] == hashlib.sha256(content).hexdigest()
    assert page.evaluate("offsets") == [0, 8 * 2**20]


def test_cancelled_analysis_is_taken_up_from_its_page(tabs, user, slide):
    path = user.accepted(slide.read_bytes())
    assert user.call("POST", f"{path}/cancel").status == 200
    page = tabs.open(user.key, path.removeprefix("/v1"))
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("region", name="Result")).to_contain_text("Plasma cells")


def test_correction_from_a_page_left_open_undoes_no_other(tabs, user):
    path = user.reported(subject="0O1", visit="1")
    page = tabs.open(user.key, path.removeprefix("/v1"))
    page.get_by_text("Manage").click()
    page.get_by_role("button", name="Correct details").click()
    assert user.call("PATCH", path, json={"subject": "001", "reason": "Typo"}).status == 200
    page.get_by_label("Visit").fill("")
    page.get_by_label("Reason").fill("Unknown")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.keyboard.press("Enter")
    state = user.ended(path)
    assert (state["subject"], state["visit"]) == ("001", None)


def test_blocks_are_corrected_and_a_biopsy_withdrawn_from_its_page(tabs, user):
    fields = {"subject": "S1", "accession": "H24-007", "collected": "2024-03-25"}
    path = user.reported(picture(), picture(), **fields)
    page = tabs.open(user.key, path.removeprefix("/v1"))
    page.get_by_text("Manage").click()
    page.get_by_role("button", name="Correct blocks").click()
    for label, text in {"slide 1": "A", "slide 2": "B", "Reason": "Two blocks"}.items():
        page.get_by_role("dialog").get_by_label(label).fill(text)
    page.keyboard.press("Enter")
    expect(page.get_by_text("H24-007 · 2024-03-25 · Version 2")).to_be_visible()
    assert [slide["block"] for slide in user.get(f"{path}/slides")["items"]] == ["A", "B"]
    if not (withdraw := page.get_by_role("button", name="Withdraw")).is_visible():
        page.get_by_text("Manage").click()
    withdraw.click()
    page.get_by_label("Reason").fill("Skin only")
    page.keyboard.press("Enter")
    expect(page.get_by_text("left out of the results: Skin only")).to_be_visible()
    expect(page.get_by_role("link", name="Sign…")).to_have_count(0)
    expect(page.locator(".places")).to_be_attached()
    expect(page.get_by_role("button", name="Draw a region")).to_have_count(0)
    page.get_by_role("link", name="Biopsies").click()
    expect(page.get_by_role("cell", name="Withdrawn")).to_be_visible()
    page.get_by_role("link", name="Audit trail").click()
    expect(page.get_by_role("row", name="Skin only").get_by_role("link")).to_have_text("S1")


def test_older_biopsies_are_a_page_away(tabs, user):
    for subject in ("first", "second"):
        user.accepted(subject=subject)
    page = tabs.open(user.key, route=None)
    page.route(
        "**/v1/biopsies?*",
        lambda route: route.continue_(url=route.request.url.replace("limit=50", "limit=1")),
    )
    page.goto("/")
    for link, subject in (("Older", "first"), ("Newest", "second")):
        page.get_by_role("link", name=link).click()
        expect(page.locator("tbody td:first-child")).to_have_text([subject])
