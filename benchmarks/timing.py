"""What a whole analysis costs, over all its processes, and how the figures are printed."""

import contextlib
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import NamedTuple

import psutil

COMMAND = Path(sys.executable).with_name("pathotyper")
SAMPLE_S = 0.5
"""Between readings of memory. Each takes a few milliseconds from the work that is timed."""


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


def cost_of(work: Callable[[], object]) -> Cost:
    """The cost to this process's descendants, whether `work` starts them or finds them running."""
    before_s, start, peak = _descendants_cpu_s(), time.perf_counter(), 0.0
    with ThreadPoolExecutor(1) as thread:
        working = thread.submit(work)
        while wait([working], SAMPLE_S).not_done:
            peak = max(peak, over_tree(psutil.Process().children(), lambda p: p.memory_info().rss))
        working.result()
    return Cost(time.perf_counter() - start, _descendants_cpu_s() - before_s, peak / 1e9)


def over_tree(roots: Iterable[psutil.Process], measure: Callable[[psutil.Process], float]) -> float:
    """The sum of a measure over some processes and their descendants."""
    total = 0.0
    for root in roots:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += measure(root) + over_tree(root.children(), measure)
    return total


def tree_cpu_s(roots: Iterable[psutil.Process]) -> float:
    """With that of their descendants, both living and ended."""
    return over_tree(roots, lambda process: sum(process.cpu_times()[:4]))


def _descendants_cpu_s() -> float:
    ended_s = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return ended_s + tree_cpu_s(psutil.Process().children())


def command_cost(*command: object) -> Cost:
    # The peers' folder is no part of what a user installs.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    words = [str(word) for word in command]
    return cost_of(
        lambda: subprocess.run(words, env=environment, stdout=subprocess.DEVNULL, check=True)
    )


def analyze(*arguments: object) -> Run:
    """One call of `pathotyper analyze`."""
    return writing_reports(COMMAND, "analyze", *arguments, "--out")


def writing_reports(*command: object) -> Run:
    """A command that takes one more argument, the folder for its results."""
    with tempfile.TemporaryDirectory() as out:
        cost = command_cost(*command, out)
        paths = Path(out).glob("*/report.json")
        return summed(cost, [json.loads(path.read_bytes()) for path in paths])


def summed(cost: Cost, reports: Sequence[dict]) -> Run:
    area_mm2 = sum(report["tissue_area_mm2"] for report in reports)
    return Run(cost, area_mm2, sum(report["cells"]["total"] for report in reports))


def print_table(heads: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """As Markdown, each row as soon as it comes. All columns but the first hold numbers."""
    print("|", " | ".join(heads), "|\n| --- |" + " ---: |" * (len(heads) - 1))
    for row in rows:
        print("|", " | ".join(row), "|", flush=True)
    print()


def print_runs(subject: str, runs: Iterable[tuple[str, Run]], peers: dict[str, float]) -> None:
    """`peers` are core-seconds per mm², by the heading of the column that compares with each."""
    heads = "Tissue, mm²", "Cells", "Wall, s", "CPU, s", "Peak GB", "Core-s per mm²"
    rows = (
        (
            name,
            f"{run.area_mm2:.2f}",
            f"{run.cells:,}",
            f"{run.cost.wall_s:.1f}",
            f"{run.cost.cpu_s:.1f}",
            f"{run.cost.peak_gb:.2f}",
            f"{run.cpu_s_per_mm2:.2f}",
            *(f"{peer / run.cpu_s_per_mm2:.1f}" for peer in peers.values()),
        )
        for name, run in runs
    )
    print_table((subject, *heads, *peers), rows)
