"""Time the workbench's viewer on a slide of 500,000 cells, and print a Markdown table.

    python -m benchmarks.viewer /tmp/bench/100mm2.svs

`slide.py` builds the slide. To save ten minutes, only 0.25 mm² of it is analysed, and those cells
are repeated over the whole scene. Run it on an idle machine. The exit status is non-zero if a
target is missed.
"""

import argparse
import itertools
import math
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import shapely

from benchmarks.slide import lay_fragments
from pathotyper.client import Client, Slide
from pathotyper.slides import open_slide
from pathotyper.stages.reporting.parquet import TableWriter
from tests.support.browsing import Tabs, chromium
from tests.support.deployments import EmbeddedServer

CELLS = 500_000
ANALYSED_UM = 500
VIEWS = 16
FIRST_VIEW_SECONDS = 1.5
P95_MS = 150

DRAWN = """() => new Promise((resolve) => {
    const look = () => document.querySelector("[data-cells=dots]") && resolve(performance.now());
    new MutationObserver(look).observe(document, { subtree: true, attributes: true });
    look();
})"""
TOUR = """async ([biopsy, views]) => {
    const { createViewer } = await import("/workbench/viewer/viewer.js");
    const main = Object.assign(document.querySelector("main"), { className: "full" });
    const place = { biopsy, version: 1, slide: 0, scene: 0 };
    const viewer = await createViewer(main, { ...place, signal: new AbortController().signal });
    const timings = [];
    const observer = new PerformanceObserver((list) => timings.push(...list.getEntries()));
    observer.observe({ type: "resource" });
    for (const view of views) {
        viewer.goTo(view, true);
        for (let seen = -1; seen < timings.length; ) {
            seen = timings.length;
            await new Promise((resolve) => setTimeout(resolve, 700));
        }
    }
    observer.disconnect();
    const measured = [];
    for (const { name, duration } of timings) {
        const start = performance.now();
        await (await fetch(name, { cache: "no-store" })).arrayBuffer();
        measured.push([name.split("?")[0].split("/").pop(), duration, performance.now() - start]);
    }
    return measured;
}"""


def analyse_a_corner(
    server: EmbeddedServer, slide: Path, corner_px: np.ndarray, side_px: float
) -> str:
    region = server.folder / "region.geojson"
    region.write_text(shapely.to_geojson(shapely.box(*corner_px, *(corner_px + side_px))))
    client = Client(server.url, server.key)
    biopsy = client.wait(client.submit(Slide(slide, roi=region)).id)
    assert biopsy.status == "succeeded", biopsy.error
    return biopsy.id


def repeat_cells(
    file: Path, corner_px: np.ndarray, side_px: float, scene_px: np.ndarray
) -> np.ndarray:
    """Returns the centre of each copy."""
    cells = pq.read_table(file).combine_chunks()
    outlines = shapely.from_wkb(cells["outline"].to_numpy())
    copies = math.ceil(CELLS / len(cells))
    steps = np.linspace(0, 1, math.ceil(math.sqrt(copies)))
    corners = [(scene_px - side_px) * (x, y) for y, x in itertools.product(steps, steps)][:copies]
    with file.open("wb") as stream, closing(TableWriter(stream, cells.schema)) as table:
        for number, corner in enumerate(corners):
            shift = corner - corner_px
            moved = {
                "cell_id": cells["cell_id"].to_numpy() + number * len(cells),
                "x": cells["x"].to_numpy() + shift[0],
                "y": cells["y"].to_numpy() + shift[1],
                "outline": shapely.to_wkb(shapely.transform(outlines, shift.__add__)),
            }
            columns = [moved.get(name, cells[name].chunk(0)) for name in cells.column_names]
            table.add(pa.record_batch(columns, schema=cells.schema))
    return np.array(corners) + side_px / 2


def cpu_seconds(server: EmbeddedServer) -> np.ndarray:
    """Used so far by the server's processes, and by the browser's."""
    serving = psutil.Process(server.processes["serve"].pid).children(recursive=True)
    browsing = [p for p in psutil.Process().children(recursive=True) if "chrom" in p.name()]
    return np.array([sum(sum(p.cpu_times()[:4]) for p in group) for group in (serving, browsing)])


def first_view(tabs: Tabs, server: EmbeddedServer, biopsy: str) -> tuple[float, np.ndarray]:
    """From a navigation, with the browser's cache empty, until the slide and its cells show."""
    page = tabs.open(server.key, route=None)
    time.sleep(2)  # or the start of the tab's own processes would be timed too
    before = cpu_seconds(server)
    page.goto(f"/#/biopsies/{biopsy}")
    seconds, used = page.evaluate(DRAWN) / 1000, cpu_seconds(server) - before
    time.sleep(3)  # as a reader looks, before zooming in
    page.wait_for_load_state("networkidle")
    page.close()
    return seconds, used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("slide", type=Path, help="of 100 mm²")
    slide = parser.parse_args().slide
    with open_slide(slide) as opened:
        extent = opened.scenes[0].extent
    mpp, tissue = extent.pixel_size.mpp, lay_fragments(100)
    corner_px = (np.array(tissue.geoms[0].centroid.coords[0]) / mpp).round()
    with tempfile.TemporaryDirectory() as folder, EmbeddedServer(folder) as server:
        biopsy = analyse_a_corner(server, slide, corner_px, ANALYSED_UM / mpp)
        (file,) = Path(folder).rglob("cells.parquet")
        centres = repeat_cells(file, corner_px, ANALYSED_UM / mpp, np.array(extent[:2]))
        count = pq.read_metadata(file).num_rows
        print(f"{count:,} cells on {extent.width_px:,} × {extent.height_px:,} px.\n")
        on_tissue = centres[shapely.contains_xy(tissue, centres * mpp)]
        places = np.random.default_rng(0).permutation(on_tissue)[:VIEWS].tolist()
        views = [{"x": x, "y": y, "mpp": 0.25 * 2 ** (n % 4)} for n, (x, y) in enumerate(places)]
        with chromium() as browser:
            tabs = Tabs(browser, server.url)
            firsts = {name: first_view(tabs, server, biopsy) for name in ("empty", "filled")}
            page = tabs.open(server.key)
            page.get_by_role("table").wait_for()
            before = cpu_seconds(server)
            timings = page.evaluate(TOUR, [biopsy, views])
            mean_ms = 1000 * (cpu_seconds(server) - before)[0] / (2 * len(timings))
    assert not tabs.errors, tabs.errors

    print("| Measure | Result | Target |\n| --- | --- | --- |")
    met = [seconds < FIRST_VIEW_SECONDS for seconds, _ in firsts.values()]
    for cache, (seconds, (serving, browsing)) in firsts.items():
        result = f"{seconds:.2f} s (CPU: server {serving:.2f} s, browser {browsing:.2f} s)"
        print(f"| First view, server's cache {cache} | {result} | {FIRST_VIEW_SECONDS} s |")
    for kind in ("tile", "outlines"):
        both_ms = np.array([times for name, *times in timings if name == kind]).T
        for way, times_ms in zip(("a view's at once", "one at a time"), both_ms, strict=True):
            median, p95 = np.percentile(times_ms, (50, 95))
            met.append(p95 < P95_MS)
            result = f"median {median:.0f} ms, p95 {p95:.0f} ms"
            print(f"| `{kind}`, {len(times_ms)} requests, {way} | {result} | p95 {P95_MS} ms |")
    print(f"| The server's CPU for each of those | mean {mean_ms:.0f} ms | |")
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
