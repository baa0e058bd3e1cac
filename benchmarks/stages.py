"""Time each step of one analysis in this process, and print a Markdown table.

    python -m benchmarks.stages SLIDE

Each step runs once before it is timed, so that loading its libraries and models is left out. To
profile the steps, put `-m cProfile -s tottime` before `-m`.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import cv2
from threadpoolctl import threadpool_limits

from benchmarks.timing import print_table
from pathotyper.analysis import TissueMap
from pathotyper.analysis.inputs import collect_biopsies
from pathotyper.analysis.protocol import choose_protocol
from pathotyper.core.store import FolderStore
from pathotyper.local.run import Run
from pathotyper.models.assays import Step
from pathotyper.stages.execution import execute


def print_stages(slide: Path) -> None:
    protocol = choose_protocol()
    (request,) = collect_biopsies([slide], mpp=None, roi=None, exclude=None)
    spent_s: dict[Step, list[float]] = defaultdict(list)
    cv2.setNumThreads(1)
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1):
        run = Run(protocol.workspace(request, protocol.freeze(request), FolderStore(Path(folder))))
        while task := run.take():
            if task.step not in spent_s:
                execute(task, run.workspace)
            start = time.process_time()
            execute(task, run.workspace)
            spent_s[task.step].append(time.process_time() - start)
            run.finish(task)
        area_mm2 = sum(piece.area_mm2 for piece in run.workspace.load(TissueMap, 0).fragments)
    steps = {f"`{step}`": spent_s[step] for step in Step if step in spent_s}
    steps["All"] = [seconds for tasks in steps.values() for seconds in tasks]
    rows = (
        (name, str(len(s)), f"{sum(s) / area_mm2:.2f}", f"{sum(s) / sum(steps['All']):.0%}")
        for name, s in steps.items()
    )
    print_table(("Step", "Tasks", "Core-s per mm²", "Share"), rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("slide", type=Path)
    print_stages(parser.parse_args().slide)
