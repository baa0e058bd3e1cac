"""One try of one task, from its message to its record."""

import contextlib
import logging
import threading
import time
import uuid
from collections.abc import Callable, Collection
from typing import TypeVar

from pathotyper.analysis.devices import has_lost_a_gpu
from pathotyper.errors import DatabaseUnavailable, DeviceUnavailable, PathotyperError, TaskCrashed
from pathotyper.server.db import Records
from pathotyper.server.tasks.leases import (
    Lease,
    LeaseLost,
    claim,
    give_back,
    renew,
    set_aside,
    tidy_after,
)
from pathotyper.server.tasks.queues import JOBS, SLOW
from pathotyper.server.telemetry import log_context
from pathotyper.server.worker import metrics
from pathotyper.server.worker.chores import do_chore
from pathotyper.server.worker.jobs import do_job
from pathotyper.server.worker.pool import Pool, Slot
from pathotyper.server.worker.resources import TaskResources
from pathotyper.server.worker.retries import settle_failure
from pathotyper.server.worker.steps import Settle, do_step

_T = TypeVar("_T")
_log = logging.getLogger(__name__)


class _Stopping(Exception):
    """The worker is stopping, and cannot wait for the task."""


class _SlowRead(Exception):
    """A slide is slow to read, and other biopsies may be waiting."""


class _RunningTask:
    """A running task, which another thread may interrupt."""

    def __init__(self, lease: Lease) -> None:
        self.lease, self.started = lease, time.monotonic()
        self.interruption: Exception | None = None
        self._slot: Slot | None = None
        self._lock = threading.Lock()  # so that a slot is never closed once another task has it

    def use(self, slot: Slot | None) -> None:
        with self._lock:
            self._slot = slot

    def reading_seconds(self) -> float:
        with self._lock:
            since = self._slot.reading_since if self._slot else None
        return 0 if since is None else time.monotonic() - since

    def interrupt(self, cause: Exception) -> None:
        with self._lock:
            self.interruption = cause
            if self._slot is not None:
                self._slot.close()


class Attempts:
    """The tasks that a worker is running.

    Any number of threads may `handle` messages, while another keeps their leases.
    """

    def __init__(
        self,
        records: Records,
        resources: TaskResources,
        pool: Pool,
        on_gpu_lost: Callable[[], None] = lambda: None,
    ) -> None:
        self._on_gpu_lost = on_gpu_lost
        self._records, self._resources, self._pool = records, resources, pool
        self._in_hand: dict[str, _RunningTask] = {}
        self._abandoned = threading.Event()

    def handle(self, queues: Collection[str], task_id: int) -> Lease | None:
        """Run the task if it is queued. If not, the message is a copy or is late."""
        token = uuid.uuid4().hex
        if (lease := self._wait_for_database(lambda: claim(self._records, task_id, token))) is None:
            return None
        if lease.queue not in queues:  # it was set aside after its message was sent
            with contextlib.suppress(LeaseLost):
                self._wait_for_database(lambda: give_back(self._records, lease))
            return None
        task = self._in_hand[token] = _RunningTask(lease)
        with log_context(biopsy=lease.biopsy_id or None, task=task_id, step=lease.kind):
            try:
                with metrics.IN_HAND.track_inprogress():
                    outcome = self._attempt(task)
            except LeaseLost:
                outcome = "superseded"
                self._wait_for_database(lambda: tidy_after(self._records, lease))
            finally:
                del self._in_hand[token]
            seconds = time.monotonic() - task.started
            metrics.TASKS.labels(lease.kind, outcome).inc()
            metrics.SECONDS.labels(lease.kind).observe(seconds)
            _log.info("A task ended.", extra={"outcome": outcome, "seconds": round(seconds, 3)})
        return lease

    def keep_leases(self) -> None:
        """Renew each lease, and end the work that is no longer wanted or has run too long."""
        settings = self._records.settings
        for task in list(self._in_hand.values()):
            lease, seconds = task.lease, time.monotonic() - task.started
            if seconds > settings.task_seconds:
                limit = f"{settings.task_seconds:g} seconds"
                task.interrupt(TaskCrashed(f"The {lease.kind} step took over {limit}."))
            elif lease.queue != SLOW and task.reading_seconds() > settings.examine_seconds:
                task.interrupt(_SlowRead())
            try:
                renew(self._records, lease)
            except LeaseLost as lost:
                task.interrupt(lost)

    def abandon(self) -> None:
        """End the work in hand, and give its tasks back."""
        self._abandoned.set()
        for task in list(self._in_hand.values()):
            task.interrupt(_Stopping())

    def _attempt(self, task: _RunningTask) -> str:
        records, lease = self._records, task.lease
        try:
            self._wait_for_database(self._work(task))
        except Exception as raised:
            cause = task.interruption or raised
            if isinstance(cause, LeaseLost):
                raise cause from None
            if isinstance(cause, _Stopping):
                give_back(records, lease)
                return "returned"
            if isinstance(cause, _SlowRead):
                self._wait_for_database(lambda: set_aside(records, lease))
                return "returned"
            _log.warning("A task failed.", exc_info=cause)
            suspects_gpu = isinstance(cause, DeviceUnavailable | TaskCrashed)
            if suspects_gpu and records.settings.require_cuda and has_lost_a_gpu():
                self._on_gpu_lost()  # The fault is not the biopsy's, so another worker gets it.
                self._wait_for_database(lambda: give_back(records, lease))
                return "returned"
            error = _presentable(cause, lease)
            return self._wait_for_database(lambda: settle_failure(records, lease, error))
        return "succeeded"

    def _work(self, task: _RunningTask) -> Settle:
        if task.lease.is_chore:
            return do_chore(self._records, task.lease)
        with self._pool.borrow(task.lease.kind if task.lease.kind in JOBS else None) as slot:
            task.use(slot)
            try:
                if task.lease.kind in JOBS:
                    return do_job(self._records, task.lease, slot)
                return do_step(self._records, self._resources, task.lease, slot)
            finally:
                task.use(None)

    def _wait_for_database(self, transaction: Callable[[], _T]) -> _T:
        """Nothing can go on without the database, so wait for it as long as it takes."""
        while True:
            try:
                return transaction()
            except DatabaseUnavailable:
                if self._abandoned.wait(self._records.settings.retry_seconds):
                    raise


def _presentable(error: Exception, lease: Lease) -> PathotyperError:
    if isinstance(error, PathotyperError):
        return error
    return PathotyperError(f"The {lease.kind} step failed unexpectedly ({type(error).__name__}).")
