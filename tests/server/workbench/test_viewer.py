import base64
import re

import cv2
import numpy as np
import pytest
import shapely
import tifffile
from playwright.sync_api import expect
from scipy import ndimage
from scipy.spatial import KDTree

from pathotyper.analysis.protocol import choose_protocol
from pathotyper.models.bundles import write_bundle
from pathotyper.server.studies.studies import repin_study
from tests.acceptance.test_rule import RADII_UM, fragment
from tests.support.calls import picture
from tests.support.classroom import cells_of
from tests.support.samples import until
from tests.support.stained import write_tiff

SCRIPT = "<script>alert(1)</script>"


def open_biopsy(tabs, user, path, query=""):
    return tabs.open(user.key, path.removeprefix("/v1") + query, reduced_motion="reduce")


def decoded(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)


def overlay(page):
    url = page.locator(".overlay").evaluate("canvas => canvas.toDataURL()")
    return decoded(base64.b64decode(url.partition(",")[2]))


def centres(mask):
    labels, count = ndimage.label(mask)
    return np.array(ndimage.center_of_mass(mask, labels, range(1, count + 1))).reshape(-1, 2)


@pytest.mark.parametrize("mpp", [0.25, 0.5])
def test_outlines_lie_on_their_nuclei(tabs, user, slide, tmp_path, mpp):
    image = cv2.resize(tifffile.imread(slide)[:600], None, fx=0.5 / mpp, fy=0.5 / mpp)
    path = user.reported(write_tiff(tmp_path / "a.tif", image).read_bytes(), mpp=str(mpp))
    # Five screen pixels to a micrometre, over the last tiles, which are cut short.
    page = open_biopsy(tabs, user, path, f"?x={235 / mpp}&y={210 / mpp}&mpp=0.2&switched=Fragments")
    expect(page.locator("[data-cells=outlines]")).to_be_attached()
    outlined = centres(ndimage.binary_fill_holes(overlay(page)[..., 3] > 100))
    page.keyboard.press("H")
    expect(page.locator(".stage")).not_to_have_attribute("aria-busy", "true")
    dark = decoded(page.locator(".stage").screenshot())[..., 2] < 150
    nuclei = centres(ndimage.binary_opening(dark, iterations=4))
    distances, nearest = KDTree(nuclei).query(outlined)
    assert len(outlined) > 60
    assert np.median(distances) * 0.2 < 0.5
    assert abs(np.median(outlined - nuclei[nearest], axis=0) * 0.2).max() < 0.25


def test_keyboard_picks_a_cell_and_the_address_brings_the_view_back(tabs, analysed):
    user, biopsy = analysed
    scene = f"/v1/biopsies/{biopsy}/versions/1/slides/0/scenes/0"
    cell = user.get(f"{scene}/cells/200")
    page = open_biopsy(tabs, user, f"/biopsies/{biopsy}", f"?x={cell['x']}&y={cell['y']}&mpp=0.25")
    expect(page.locator("[data-cells=outlines]")).to_be_attached()
    expect(page.locator(".scale-bar")).to_have_text("20 µm")
    assert page.locator(".scale-bar").bounding_box()["width"] == pytest.approx(80, abs=0.1)
    for key in ("v", "Enter", "2", "ArrowLeft"):
        page.keyboard.press(key)
    expect(page.locator(".probability").first).to_contain_text(
        f"{max(cell['probabilities'].values()):.1%}"
    )
    page.get_by_label("Heat map").select_option("uncertainty")
    page.get_by_role("checkbox", name="tissue").check()
    expect(page.locator(".heat-key")).to_contain_text("entropy")
    expect(page).not_to_have_url(re.compile(f"x={cell['x']}&"))

    other = tabs.open(user.key, page.url.partition("#")[2])
    expect(other.get_by_role("checkbox", name="plasma")).not_to_be_checked()
    until(lambda: abs(overlay(other).astype(int) - overlay(page)).mean() < 1, pause=0.5)


def test_zero_shows_what_fit_shows(tabs, analysed):
    user, biopsy = analysed
    page = open_biopsy(tabs, user, f"/biopsies/{biopsy}", "?x=100&y=100&mpp=0.1")
    expect(page.locator("[data-cells=outlines]")).to_be_attached()
    page.keyboard.type("v0")
    expect(page).to_have_url(re.compile(r"x=320\.0&y=320\.0"))
    box, mpp = (
        page.locator(".stage").bounding_box(),
        float(re.findall(r"mpp=([\d.]+)", page.url)[0]),
    )
    assert mpp * min(box["width"], box["height"]) == pytest.approx(320 * 1.06, rel=0.01)


def test_no_count_or_signature_is_offered_while_a_version_is_made(tabs, analysed):
    user, biopsy = analysed
    page, path = tabs.open(user.key, route=None), f"/v1/biopsies/{biopsy}"
    running = user.get(path) | {"status": "running"}
    page.route(f"**{path}", lambda route: route.fulfill(json=running))
    page.goto(f"/#/biopsies/{biopsy}")
    expect(page.get_by_text("A new version is being made")).to_be_visible()
    expect(page.locator("[inert] a")).to_have_text(["Guided count", "Sign…"])
    page.unroute(f"**{path}")
    page.get_by_role("link", name="Sign…").click()
    expect(page.get_by_role("heading", name="Sign S01")).to_be_visible()


def test_click_inside_an_outline_picks_it_though_another_centre_is_nearer(tabs, analysed):
    user, biopsy = analysed
    cells = cells_of(user, biopsy)
    outlines = shapely.buffer(shapely.from_wkb(cells.outline), -0.5)
    points, owners = shapely.get_coordinates(outlines, return_index=True)
    nearest_px = KDTree(cells[["x", "y"]]).query(points)[0]
    at = np.argmax(lead_px := np.hypot(*(points - cells[["x", "y"]].values[owners]).T) - nearest_px)
    assert lead_px[at] > 0.5
    (x, y), meant = points[at], cells.cell_id[owners[at]]
    page = open_biopsy(tabs, user, f"/biopsies/{biopsy}", f"?x={x}&y={y}&mpp=0.25")
    expect(page.locator("[data-cells=outlines]")).to_be_attached()
    page.keyboard.type("v\n")
    expect(page).to_have_url(re.compile(f"cell={meant}(&|$)"))


def test_type_named_like_a_script_stays_text(tabs, user, slide, embedded, tmp_path):
    starter, bundle = choose_protocol().models.cells, tmp_path / "cells"
    renamed = {"classes": (*starter.manifest.classes[:-1], SCRIPT)}
    write_bundle(
        bundle, starter.manifest.model_copy(update=renamed), starter.model_path.read_bytes()
    )
    repin_study(embedded.records, user.study, "An odd name", models=[bundle])
    page = open_biopsy(tabs, user, user.reported(slide.read_bytes(), subject=SCRIPT), "?cell=0")
    expect(page.get_by_role("heading", name=SCRIPT)).to_be_visible()
    expect(page.get_by_role("checkbox", name=SCRIPT)).to_be_checked()
    expect(page.locator(".probability", has_text=SCRIPT)).to_be_visible()
    page.get_by_label("Heat map").select_option(label=f"Density of {SCRIPT}")
    expect(page.locator(".heat-key")).to_contain_text(SCRIPT)
    assert page.locator("body script").count() == 0


def test_fragments_and_a_drawn_region_give_new_versions(tabs, user, slide):
    path = user.reported(picture(), slide.read_bytes())
    page = open_biopsy(tabs, user, path)
    page.get_by_label("Slide", exact=True).select_option(label="Slide 2")

    def apply(version):
        page.get_by_role("button", name="Apply").click()
        page.keyboard.press("Enter")
        expect(page.locator("aside header")).to_contain_text(f"Version {version}")
        return user.get(f"{path}/report")

    page.get_by_role("button", name="Draw a region").click()
    box = page.locator(".stage").bounding_box()
    pixels_per_um = box["width"] / 320 / 1.06
    for x_um, y_um in ((-100, -100), (100, -100), (100, 100), (-100, 100)):
        page.mouse.click(
            box["x"] + box["width"] / 2 + x_um * pixels_per_um,
            box["y"] + box["height"] / 2 + y_um * pixels_per_um,
        )
    page.keyboard.press("f")
    assert apply(2)["provenance"]["slides"][1]["tissue_area_mm2"] == pytest.approx(0.04, rel=0.06)

    page.get_by_role("button", name="Synovium: fragment 1").click()
    assert apply(3)["synovium_confirmed"]
    assert user.get(path)["synovium_confirmed"]
    page.get_by_role("button", name="Exclude: fragment 1").click()
    expect(page.locator("[inert]")).to_contain_text("Sign…")
    assert apply(4)["cells"]["total"] == 0
    expect(page.get_by_role("region", name="Result")).to_contain_text("Not evaluable")
    expect(page.get_by_role("button", name="Exclude: fragment 1", pressed=True)).to_be_visible()


def test_submitter_sees_the_evidence_and_none_of_a_reviewers_tools(tabs, analysed):
    user, biopsy = analysed
    page = open_biopsy(tabs, user.colleague("submitter"), f"/biopsies/{biopsy}")
    expect(page.get_by_role("button", name="Fragment 1")).to_have_count(1)
    assert page.get_by_text(re.compile("^(Sign…|Guided count|Draw a region|Delete…)$")).count() == 0


@pytest.mark.parametrize(("nuclei", "types"), [("", []), ('nuclei = "nuclei"', ["untyped"])])
def test_page_shows_what_a_report_of_another_assay_has(
    tabs, user, slide, embedded, tmp_path, nuclei, types
):
    (recipe := tmp_path / "areas.toml").write_text(
        'name = "areas"\nstain = "H&E"\nreadouts = ["compartments"]\n'
        f'[models]\ntissue = "tissue"\n{nuclei}'
    )
    repin_study(embedded.records, user.study, "Another assay", assay=str(recipe))
    path = user.reported(slide.read_bytes())
    areas = {
        name: own["area_mm2"] for name, own in user.get(f"{path}/report")["compartments"].items()
    }
    assert round(max(areas.values()), 3) == 0.102
    page = open_biopsy(tabs, user, path)
    expect(page.get_by_role("checkbox", name="Fragments")).to_be_checked()
    table = page.get_by_role("table", name="Compartments")
    row = table.get_by_role("row", name=max(areas, key=areas.get))
    expect(row.get_by_role("cell", name="0.10", exact=True)).to_be_visible()
    expect(page.locator(".switches:not(.areas) .type")).to_have_text(types)
    assert not re.search("Plasma|Uncertainty|Synovium|undefined|null", page.inner_text("main"))


def test_aggregate_is_outlined_and_one_click_away(tabs, user, data, tmp_path):
    image = fragment(data, RADII_UM[1], seed=4, centre_px=(400, 500))[250:850, 150:750]
    path = user.reported(write_tiff(tmp_path / "a.tif", image).read_bytes())
    (aggregate,) = user.get(f"{path}/report")["aggregates"]["items"]
    page = open_biopsy(tabs, user, path, "?hide=0,1,2,3,4,5&switched=Fragments")
    expect(page.get_by_role("checkbox", name="Aggregates")).to_be_checked()
    page.get_by_role("button", name=f"Grade {aggregate['grade']}").click()
    expect(page).to_have_url(re.compile(f"x={aggregate['x']:.1f}"))
    enclosed = ndimage.binary_fill_holes(overlay(page)[..., 3] > 100)
    assert enclosed[enclosed.shape[0] // 2, enclosed.shape[1] // 2]
