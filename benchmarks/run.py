"""Time whole analyses beside the peers, and print Markdown tables.

    PYTHONPATH=/tmp/peers python benchmarks/run.py --data DATA [--large]

`peers.py` says how to fill /tmp/peers. Slides are built once and kept in `--folder`. Run it on an
idle machine with at least two cores.
"""

import argparse
import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import psutil
from slide import FIELD_MPP, add_data_option, build_slide, field_paths

SAMPLE_S = 0.1
COMMAND = Path(sys.executable).with_name("pathotyper")
FROM_PYTHON = "import sys, pathotyper; pathotyper.analyze(sys.argv[1], out=sys.argv[2])"


class Cost(NamedTuple):
    wall_s: float
    cpu_s: float
    peak_gb: float
    """The greatest sum of resident sets, which counts shared libraries once per process."""


class Run(NamedTuple):
    cost: Cost
    area_mm2: float
    cells: int

    @property
    def cpu_s_per_mm2(self) -> float:
        return self.cost.cpu_s / self.area_mm2


def watch(*command: object) -> Cost:
    """Run a command, and measure it together with every process that it starts."""
    # The peers' folder is no part of what a user installs.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    before, start = _children_cpu_s(), time.perf_counter()
    child = subprocess.Popen([str(part) for part in command], env=environment, stdout=sys.stderr)
    root = psutil.Process(child.pid)
    cpu_s: dict[psutil.Process, float] = {}
    peak = 0
    while child.poll() is None:
        resident = 0
        for process in [root, *root.children(recursive=True)]:
            with contextlib.suppress(psutil.NoSuchProcess):
                cpu_s[process] = sum(process.cpu_times()[:2])
                resident += process.memory_info().rss
        peak = max(peak, resident)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(SAMPLE_S)
    if child.returncode:
        raise SystemExit(f"The analysis ended with status {child.returncode}.")
    wall_s = time.perf_counter() - start
    # The system's total misses a process that nobody waited for, and samples miss last moments.
    return Cost(wall_s, max(_children_cpu_s() - before, sum(cpu_s.values())), peak / 1e9)


def _children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def from_command(slide: Path, *options: object) -> Run:
    with tempfile.TemporaryDirectory() as out:
        cost = watch(COMMAND, "analyze", slide, "--out", out, *options)
        return _with_report(cost, out, slide)


def from_python(slide: Path) -> Run:
    with tempfile.TemporaryDirectory() as out:
        return _with_report(watch(sys.executable, "-c", FROM_PYTHON, slide, out), out, slide)


def _with_report(cost: Cost, out: str, slide: Path) -> Run:
    report = json.loads(Path(out, slide.stem, "report.json").read_bytes())
    return Run(cost, report["tissue_area_mm2"], report["cells"]["total"])


def print_tables(runs: dict[str, Run], peers: dict[str, float], one: Run, two: Run) -> None:
    print("| Run | Tissue, mm² | Cells | Wall, s | CPU, s | Core-s per mm² | Peak memory, GB |")
    print("| --- |" + " ---: |" * 6)
    for name, run in runs.items():
        print(
            f"| {name} | {run.area_mm2:.2f} | {run.cells:,} | {run.cost.wall_s:.1f} "
            f"| {run.cost.cpu_s:.1f} | {run.cpu_s_per_mm2:.2f} | {run.cost.peak_gb:.2f} |"
        )
    print(f"\nTwo workers are {one.cost.wall_s / two.cost.wall_s:.2f} times as fast as one.\n")
    print("| Peer | Core-s per mm² | ÷ whole analysis, 1 worker | ÷ whole analysis, 2 workers |")
    print("| --- |" + " ---: |" * 3)
    for name, seconds in peers.items():
        ratios = " | ".join(f"{seconds / run.cpu_s_per_mm2:,.1f}" for run in (one, two))
        print(f"| {name} | {seconds:,.1f} | {ratios} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir(), "bench"))
    parser.add_argument("--large", action="store_true", help="also analyse 100 mm²")
    add_data_option(parser)
    options = parser.parse_args()

    def slide(area_mm2: int) -> Path:
        path = options.folder / f"{area_mm2}mm2.svs"
        if not path.exists():
            build_slide(path, options.data, area_mm2)
        return path

    timing = [sys.executable, Path(__file__).with_name("peers.py"), "--data", options.data]
    peers = json.loads(subprocess.check_output(timing).splitlines()[-1])  # the peers log above it
    image = field_paths(options.data)[0]
    from_command(image, "--mpp", FIELD_MPP)  # Fills the cache of compiled kernels.
    one, two = (from_command(slide(10), "--workers", workers) for workers in (1, 2))
    runs = {
        "1,000 px image, cold process": from_command(image, "--mpp", FIELD_MPP),
        "10 mm², 1 worker": one,
        "10 mm², 2 workers": two,
        "10 mm², `pathotyper.analyze`": from_python(slide(10)),
    }
    if options.large:
        runs["100 mm², 2 workers"] = from_command(slide(100), "--workers", 2)
    print_tables(runs, peers, one, two)


if __name__ == "__main__":
    main()
