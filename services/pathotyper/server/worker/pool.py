"""The processes that run a worker's steps."""

import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from pathotyper.stages.gpu_processes import GpuProcesses, SharingProcess
from pathotyper.stages.process import TaskProcess


@dataclass
class Slot:
    process: TaskProcess
    job: str | None = None
    """The only kind of job that it runs, so that a round finds it ready; None for steps."""
    slide_of: str | None = None
    """The biopsy whose slide the process still has open."""
    reading_since: float | None = None
    """When the task in hand began to read its slide, which had been fetched by then."""
    device: str | None = None
    """What runs its nucleus network, once that is known."""
    closed: bool = False

    def close(self) -> None:
        self.closed = True
        self.process.close()


class Pool:
    """A pool of task processes, which grows to the number of threads that borrow at once."""

    def __init__(self) -> None:
        self._lock, self._gpus = threading.Lock(), GpuProcesses()
        self._idle: list[Slot] = []  # a stack: the last to work has the libraries loaded already

    @contextmanager
    def borrow(self, job: str | None = None) -> Iterator[Slot]:
        with self._lock:
            fit = [place for place, idle in enumerate(self._idle) if idle.job == job]
            slot = self._idle.pop(fit[-1]) if fit else Slot(SharingProcess(self._gpus), job)
        try:
            yield slot
        finally:
            with self._lock:
                if slot.closed:
                    slot.close()  # the process may have started just as it was closed
                else:
                    slot.reading_since = None
                    self._idle.append(slot)

    def open_biopsies(self) -> set[str]:
        with self._lock:
            return {slot.slide_of for slot in self._idle if slot.slide_of}

    def close(self, holding: Collection[str] | None = None) -> None:
        """End the idle processes, or only those with a slide of these biopsies open."""
        with self._lock:
            for slot in self._idle:
                if holding is None or slot.slide_of in holding:
                    slot.close()
            self._idle = [slot for slot in self._idle if not slot.closed]
        if holding is None:
            self._gpus.close()
