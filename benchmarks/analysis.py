"""Time whole analyses beside the peers, and print the Markdown of docs/benchmarks.md.

    PYTHONPATH=/tmp/peers python -m benchmarks.analysis --data DATA
    PYTHONPATH=/tmp/peers python -m benchmarks.analysis --data DATA --real SLIDE...
    python -m benchmarks.analysis --data DATA --large

`peers.py` says how to fill /tmp/peers. Run it on an idle machine with at least two cores.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.fields import FIELD_MPP, add_data_option, field_paths
from benchmarks.inputs import SHEET_PER_MM2, SMALL_IMAGES, SMALL_PX, WIDE_GAP_UM, Inputs
from benchmarks.stages import print_stages
from benchmarks.timing import (
    COMMAND,
    Run,
    analyze,
    command_cost,
    cost_of,
    print_runs,
    print_table,
    summed,
    writing_reports,
)
from pathotyper.geometry import UM2_PER_MM2
from pathotyper.slides import open_slide
from tests.support.deployments import EmbeddedServer

TWO = "--workers", 2
LARGE_MM2 = 100
FROM_PYTHON = "import sys, pathotyper; pathotyper.analyze(sys.argv[1], out=sys.argv[2], workers=2)"
DOWNLOADS = "report.html", "report.pdf", "cells.parquet", "cells.geojson"
RIVALS = {"× torch": "InstanSeg network, torch", "× ONNX": "InstanSeg network, ONNX Runtime"}


def time_peers(data: Path) -> dict[str, float]:
    analyze(field_paths(data)[0], "--mpp", FIELD_MPP)  # Fills the cache of compiled kernels.
    timing = [sys.executable, "-m", "benchmarks.peers", "--data", data]
    return json.loads(subprocess.check_output(timing).splitlines()[-1])  # the peers log above it


def print_real(slides: list[Path], data: Path) -> None:
    peers = time_peers(data)
    runs = ((f"`{slide.stem}`", analyze(slide, *TWO)) for slide in slides)
    print_runs("Slide", runs, {heading: peers[name] for heading, name in RIVALS.items()})


def print_usual(inputs: Inputs, data: Path) -> None:
    field, slide, peers = field_paths(data)[0], inputs.slide(), time_peers(data)
    rivals = {heading: peers[name] for heading, name in RIVALS.items()}
    usual = analyze(slide, *TWO)

    print("### Peers\n")
    rows = ((name, f"{s:,.1f}", f"{s / usual.cpu_s_per_mm2:,.1f}") for name, s in peers.items())
    print_table(("Peer", "Core-s per mm²", "÷ the whole analysis"), rows)

    print("### Interfaces\n")
    print_runs("Interface", interfaces(slide, usual, field), rivals)
    helps = sorted(command_cost(COMMAND, "--help").wall_s for _ in range(3))
    print(f"`pathotyper --help` answers in {helps[1]:.2f} s.\n")

    print("### Inputs\n")
    wide = inputs.slide(gap_um=WIDE_GAP_UM)
    on_glass = analyze(wide, *TWO)
    print_runs("Input", other_inputs(inputs, on_glass, field), rivals)
    glass_mm2 = scanned_mm2(wide) - scanned_mm2(slide)
    glass_s = (on_glass.cost.cpu_s - usual.cost.cpu_s) / glass_mm2
    print(
        f"The wide slide has {glass_mm2:.0f} mm² more glass, each of which costs "
        f"{glass_s / usual.cpu_s_per_mm2:.2%} of a mm² of tissue.\n"
    )

    print("### Steps\n")
    print_stages(slide)


def interfaces(slide: Path, usual: Run, field: Path) -> Iterator[tuple[str, Run]]:
    yield "`analyze`", usual
    yield "`analyze --workers 1`", analyze(slide, "--workers", 1)
    yield "`pathotyper.analyze`", writing_reports(sys.executable, "-c", FROM_PYTHON, slide)
    yield "REST, on a running `serve`", through_rest(slide, field)


def through_rest(slide: Path, field: Path) -> Run:
    """From the post to the last download, once the workers have loaded their libraries."""
    with tempfile.TemporaryDirectory() as folder, EmbeddedServer(folder, workers=2) as server:
        for warming in [server.post(field, mpp=FIELD_MPP) for _ in range(4)]:
            server.ended(warming)
        reports = []

        def work() -> None:
            path = f"/v1/biopsies/{server.ended(server.post(slide, mpp=None))['id']}"
            reports.append(server.request("GET", f"{path}/report").json())
            for name in DOWNLOADS:
                server.request("GET", f"{path}/{name}")

        return summed(cost_of(work), reports)


def other_inputs(inputs: Inputs, on_glass: Run, field: Path) -> Iterator[tuple[str, Run]]:
    yield "JPEG 2000", analyze(inputs.slide(codec="aperio_jp2000_rgb"), *TWO)
    for mpp in (0.17, 0.5):
        yield f"{mpp} µm/px", analyze(inputs.slide(mpp=mpp), *TWO)
    yield "Spread over a slide 100,000 px wide", on_glass
    yield f"A sheet of {SHEET_PER_MM2:,} lymphocytes per mm²", analyze(inputs.sheet(), *TWO)
    small = analyze(inputs.small_images(), "--mpp", FIELD_MPP, *TWO)
    yield f"{SMALL_IMAGES} images of {SMALL_PX} px, in one call", small
    yield "One image of 1,000 px", analyze(field, "--mpp", FIELD_MPP, *TWO)


def scanned_mm2(path: Path) -> float:
    with open_slide(path) as slide:
        extent = slide.scenes[0].extent
    return extent.width_um * extent.height_um / UM2_PER_MM2


def print_large(inputs: Inputs) -> None:
    one, two = (analyze(inputs.slide(LARGE_MM2), "--workers", workers) for workers in (1, 2))
    print_runs("Workers", [("1", one), ("2", two)], {})
    print(f"Two workers are {one.cost.wall_s / two.cost.wall_s:.2f} times as fast as one.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "--folder",
        type=Path,
        default=Path(tempfile.gettempdir(), "bench"),
        help="where the inputs are kept",
    )
    parser.add_argument("--large", action="store_true", help=f"time only {LARGE_MM2} mm²")
    parser.add_argument("--real", type=Path, nargs="+", help="time only these slides")
    add_data_option(parser)
    options = parser.parse_args()
    inputs = Inputs(options.data, options.folder)
    if options.real:
        print_real(options.real, options.data)
    elif options.large:
        print_large(inputs)
    else:
        print_usual(inputs, options.data)


if __name__ == "__main__":
    main()
