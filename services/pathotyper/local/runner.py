"""Driving analyses on all the cores of one machine."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import closing

from pathotyper.analysis import Task
from pathotyper.core.memory import available_bytes
from pathotyper.errors import PathotyperError
from pathotyper.local.run import Run
from pathotyper.stages.gpu_processes import GpuProcesses, SharingProcess

_WORKER_BYTES = 700 * 2**20


def default_workers() -> int:
    """Return one for each usable core, or as many as the free memory holds if that is fewer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min(cores or 1, available_bytes() // _WORKER_BYTES))


def run_analyses(
    runs: Iterable[Run], workers: int | None, on_progress: Callable[[Run], None] = lambda run: None
) -> Iterator[Run]:
    """Yield each run when it has succeeded or failed.

    The next run is drawn only when those in hand cannot keep every worker busy.
    """
    workers = workers or default_workers()
    waiting = iter(runs)
    active: list[Run] = []
    gpus = GpuProcesses()
    processes = [SharingProcess(gpus) for _ in range(workers)]
    idle = list(processes)  # a stack: the last to work has the libraries loaded already
    busy: dict[Future[None], tuple[Run, Task, SharingProcess]] = {}
    with closing(gpus), ThreadPoolExecutor(workers) as threads:
        try:
            while True:
                for run in active:
                    while idle and (task := run.take()) is not None:
                        process = idle.pop()
                        busy[threads.submit(process.run, task, run.workspace)] = run, task, process
                for run in [run for run in active if run.ended]:
                    active.remove(run)
                    yield run
                if idle and (admitted := next(waiting, None)) is not None:
                    active.append(admitted)
                    continue
                if not busy:
                    return
                for future in wait(busy, return_when=FIRST_COMPLETED).done:
                    run, task, process = busy.pop(future)
                    idle.append(process)
                    try:
                        future.result()
                    except PathotyperError as error:
                        run.fail(task, error)
                    else:
                        run.finish(task)
                    on_progress(run)
        finally:
            for process in processes:
                process.close()
