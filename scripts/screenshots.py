"""Take the manual's screenshots, into docs/images: `python -m scripts.screenshots [NAME...]`.

The slide is the demo's: skin, from CMU-1 (Carnegie Mellon University, CC0). For another screenshot,
add a function that returns the page as it should look.
"""

import io
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tifffile
from PIL import Image
from playwright.sync_api import Page

from pathotyper.server.studies.studies import repin_study
from scripts.demo import SAMPLE, fetch_sample
from tests.support.browsing import Tabs, chromium
from tests.support.calls import User
from tests.support.classroom import Model, cells_of, row_at
from tests.support.deployments import EmbeddedServer

IMAGES = Path("docs/images")
MPP = "0.499"
LOADED = """() => [...document.images].every((image) => image.complete)
    && !document.querySelector(".stage[aria-busy=true]")"""


@dataclass(frozen=True)
class Stage:
    tabs: Tabs
    user: User
    biopsy: str
    """The page of the whole sample slide, as in `/biopsies/ID`."""

    def open(self, route: str) -> Page:
        return self.tabs.open(self.user.key, route, reduced_motion="reduce")

    @cached_property
    def parts(self) -> list[str]:
        """The paths of parts of the sample, which stand in for other biopsies."""
        whole, paths = tifffile.imread(SAMPLE), []
        parts = [whole[700:1600, 800:1500], whole[2000:2900, 900:1900], whole[:300, 1700:]]
        for number, part in enumerate(parts, start=2):
            Image.fromarray(part).save(file := io.BytesIO(), "JPEG", quality=95)
            fields = {"subject": f"S0{number}", "visit": "week 0", "joint": "knee"}
            paths.append(self.user.reported(file.getvalue(), mpp=MPP, **fields))
        return paths

    @cached_property
    def model(self) -> Model:
        """The starter's calls are its labels, with the likeliest twentieth of cells as plasma."""
        ids = [path.rpartition("/")[2] for path in (self.biopsy, *self.parts[:2])]
        cells = cells_of(self.user, *ids)
        cells.loc[cells.probability_plasma.rank(pct=True) > 0.95, "cell_type"] = "plasma"
        types = self.user.get(f"/v1{self.biopsy}/report")["cells"]["by_type"]
        model = Model.new(self.user, types, name="Our cells")
        for _ in range(3):
            model.label(model.batch("random", 96), lambda c: row_at(cells, c).cell_type, "random")
        model.finished()
        return model

    def teach(self, view: str) -> Page:
        return self.open(f"{self.model.path.removeprefix('/v1')}/{view}")


SHOTS: dict[str, Callable[[Stage], Page]] = {}


def shot(take: Callable[[Stage], Page]) -> Callable[[Stage], Page]:
    SHOTS[take.__name__.replace("_", "-")] = take
    return take


@shot
def viewer(stage: Stage) -> Page:
    cells = cells_of(stage.user, stage.biopsy.rpartition("/")[2])
    nearest = cells.cell_id[((cells.x - 1040) ** 2 + (cells.y - 1130) ** 2).idxmin()]
    page = stage.open(f"{stage.biopsy}?x=1040&y=1130&mpp=0.3&cell={nearest}")
    page.locator("[data-cells=outlines]").wait_for()
    page.locator(".probability").first.wait_for()
    return page


@shot
def heat(stage: Stage) -> Page:
    page = stage.open(f"{stage.biopsy}?heat=density")
    page.get_by_role("button", name="Synovium: fragment 1").click()
    page.locator(".heat-key").wait_for()
    return page


@shot
def biopsies(stage: Stage) -> Page:
    ruling, path = {"pathotype": "pauci_immune", "reason": "A demonstration"}, stage.parts[1]
    assert stage.user.call("POST", f"{path}/versions/1/overrule", json=ruling).status == 202
    stage.user.ended(path)
    page = stage.open("/")
    page.set_viewport_size({"width": 1440, "height": 460})
    page.get_by_role("table").wait_for()
    return page


@shot
def upload(stage: Stage) -> Page:
    page = stage.open("/")
    page.set_viewport_size({"width": 900, "height": 620})
    files = [
        {"name": f"level-{n}.svs", "mimeType": "", "buffer": SAMPLE.read_bytes()} for n in (1, 2)
    ]
    page.locator("input[multiple]").set_input_files(files)
    page.get_by_label("Levels of one biopsy").check()
    page.get_by_label("Subject", exact=True).fill("S05")
    return page


@shot
def count(stage: Stage) -> Page:
    page = stage.open(f"{stage.biopsy}/count")
    page.get_by_role("button", name="Begin the count").click()
    for first, keys in ((1, "21\n"), (21, "\n"), (41, "2122324")):
        page.get_by_role("img", name=f"Cell {first}", exact=True).wait_for()
        page.wait_for_function(LOADED)
        page.keyboard.type(keys)
    return page


@shot
def blind(stage: Stage) -> Page:
    reader = stage.user.colleague("reader", user="Reader A")
    page = stage.tabs.open(reader.key, f"{stage.biopsy}/blind")
    page.get_by_label("Magnification").wait_for()
    return page


@shot
def teaching_batch(stage: Stage) -> Page:
    page = stage.teach("uncertain")
    page.get_by_text("0 of 16 labelled").wait_for()
    page.keyboard.type("      ")
    return page


@shot
def teaching_slide(stage: Stage) -> Page:
    page = stage.teach("slides")
    page.get_by_label("Heat map").check()
    page.locator(".heat-key").wait_for()
    return page


@shot
def teaching_map(stage: Stage) -> Page:
    stage.model.run("map")
    page = stage.teach("map")
    page.locator(".surroundings img").wait_for()
    return page


@shot
def teaching_publish(stage: Stage) -> Page:
    stage.model.run("publish")
    page = stage.teach("publish")
    page.set_viewport_size({"width": 1440, "height": 800})
    page.get_by_role("article").wait_for()
    return page


def main(names: list[str]) -> None:
    if not SAMPLE.exists():
        fetch_sample()
    IMAGES.mkdir(exist_ok=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        EmbeddedServer(folder) as server,
        chromium() as browser,
    ):
        user = User(server, study="Demonstration", user="Reviewer A")
        repin_study(server.records, user.study, "Small slides", min_cells=100)
        path = user.reported(
            SAMPLE.read_bytes(), mpp=None, subject="S01", visit="week 0", joint="knee"
        )
        stage = Stage(Tabs(browser, server.url), user, path.removeprefix("/v1"))
        for name in names or SHOTS:
            page = SHOTS[name](stage)
            page.mouse.move(0, 0)
            page.wait_for_function(LOADED)
            page.wait_for_timeout(1000)
            Image.open(io.BytesIO(page.screenshot())).save(IMAGES / f"{name}.webp", quality=72)
            page.close()
    sys.exit("\n".join(stage.tabs.errors) or None)


if __name__ == "__main__":
    main(sys.argv[1:])
