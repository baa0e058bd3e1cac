"""Which tasks can run. These are pure functions, so that any driver gives the same result."""

from collections.abc import Callable, Set

from pathotyper.analysis import Task
from pathotyper.analysis.plan import Plan
from pathotyper.geometry import Block
from pathotyper.models.assays import Step

_RANK = {step: -index for index, step in enumerate((*Step, Step.LABEL, Step.MERGE))}
"""`merge` is long and has one task, so it should run beside the last blocks and not after them."""


def ready_tasks(plan: Plan, finished: Set[Task], after: Task | None = None) -> list[Task]:
    """Return the unfinished tasks that wait for nothing, or only those that `after` released."""
    return [
        task
        for task in (plan.needs if after is None else plan.feeds[after])
        # A join's last input tends to finish last, so looking from the end finds it at once.
        if task not in finished and all(need in finished for need in reversed(plan.needs[task]))
    ]


def settled_tasks(plan: Plan, is_stored: Callable[[Task], bool]) -> set[Task]:
    """Return the tasks that need not run: their output is stored, or no task to run reads it."""
    settled: set[Task] = set()
    for task in reversed(list(plan.needs)):
        readers = plan.feeds[task]
        if is_stored(task) or (readers and all(reader in settled for reader in readers)):
            settled.add(task)
    return settled


def urgency(task: Task) -> tuple[int, int, tuple[Block, ...]]:
    """Return a sort key that puts downstream tasks first, so that few blocks' pixels are stored."""
    return _RANK[task.step], task.slide, task.blocks
