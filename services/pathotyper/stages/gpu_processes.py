"""The few processes that may open a GPU, which all the others hand such tasks to."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from pathotyper.analysis import Task, Workspace
from pathotyper.analysis.devices import working_gpus
from pathotyper.errors import DeviceUnavailable
from pathotyper.models.assays import Step
from pathotyper.stages.process import TaskProcess


class GpuProcesses:
    """A few processes for each GPU. None starts, and no GPU is tried, until a task needs one."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._idle: list[TaskProcess] = []
        self._busy: Counter[object] = Counter()

    @contextmanager
    def borrow(self) -> Iterator[TaskProcess]:
        """Wait for a process, and yield the last to have worked on the least busy GPU."""
        with self._changed:
            if not (self._idle or self._busy.total()):
                self._idle = _new_processes()
            self._changed.wait_for(lambda: self._idle)
            process = min(reversed(self._idle), key=lambda each: self._busy[each.gpu])
            self._idle.remove(process)
            self._busy[process.gpu] += 1
        try:
            yield process
        finally:
            with self._changed:
                self._busy[process.gpu] -= 1
                self._idle.append(TaskProcess(process.gpu) if process.closed else process)
                self._changed.notify()

    def close(self) -> None:
        with self._changed:
            while self._idle:
                self._idle.pop().close()


class SharingProcess(TaskProcess):
    """A task process that has one of `gpus` run each task that needs a GPU."""

    def __init__(self, gpus: GpuProcesses) -> None:
        super().__init__()
        self._gpus, self._lock = gpus, threading.Lock()
        self._borrowed: TaskProcess | None = None

    def run(self, task: Task, workspace: Workspace) -> None:
        if not _needs_gpu(task.step, workspace):
            return super().run(task, workspace)
        with self._gpus.borrow() as process:
            self._hold(process)
            try:
                return process.run(task, workspace)
            finally:
                self._hold(None)

    def close(self) -> None:
        super().close()
        with self._lock:
            if self._borrowed is not None:
                self._borrowed.close()

    def _hold(self, process: TaskProcess | None) -> None:
        with self._lock:
            self._borrowed = process
        if self.closed:  # perhaps while it waited
            self.close()


def _new_processes() -> list[TaskProcess]:
    try:
        return [TaskProcess(gpu) for gpu in working_gpus() for _ in range(gpu.processes)]
    except DeviceUnavailable as error:
        raise DeviceUnavailable(
            f"CUDA was asked for but cannot be used. {error} "
            "To do without, pass --device cpu to `analyze` or `studies pin`."
        ) from None


def _needs_gpu(step: Step, workspace: Workspace) -> bool:
    if step is Step.DETECT:
        return workspace.nucleus_device == "cuda"
    return step in (Step.LABEL, Step.EMBED) and workspace.device == "cuda"
