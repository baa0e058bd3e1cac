"""A worker: threads that consume, one that keeps their leases, and one that sweeps."""

import functools
import logging
import threading
import time
from collections.abc import Callable, Sequence

from pathotyper.errors import DatabaseUnavailable, DeviceUnavailable, PathotyperError
from pathotyper.server.biopsies.progress import statuses
from pathotyper.server.biopsies.slide_copies import SLIDE
from pathotyper.server.db import Records
from pathotyper.server.db.schema import check_schema
from pathotyper.server.labelling import FEATURES
from pathotyper.server.tasks.broker import Broker
from pathotyper.server.tasks.queues import CHORES, ROUNDS, SLOW, TRAINING
from pathotyper.server.worker import metrics
from pathotyper.server.worker.attempts import Attempts
from pathotyper.server.worker.lanes import Lane
from pathotyper.server.worker.pool import Pool
from pathotyper.server.worker.resources import TaskResources
from pathotyper.server.worker.sweeping import reclaim, republish, sweep

SIDE_QUEUES = {
    "tiling": {SLOW: 1},
    "classification": {ROUNDS: 1, TRAINING: 1},
    "reporting": {CHORES: 4},
}
"""The queues that a service consumes beside its own, with the threads for each."""
_GIVE_BACK_SECONDS = 5

_log = logging.getLogger(__name__)


def side_lanes(service: str) -> list[Lane]:
    return [Lane(name, (name,), threads) for name, threads in SIDE_QUEUES.get(service, {}).items()]


def service_lanes(service: str, processes: int) -> list[Lane]:
    return [Lane(service, (service,), processes), *side_lanes(service)]


class Worker:
    def __init__(self, records: Records, broker: Broker, lanes: Sequence[Lane]) -> None:
        self._records, self._broker, self._lanes = records, broker, lanes
        self._resources, self._pool = TaskResources(records), Pool()
        self._attempts = Attempts(records, self._resources, self._pool, self._lose_gpu)
        self._has_lost_gpu = False
        self._stopping, self._stopped = threading.Event(), threading.Event()
        self._leases_count_from = 0.0
        settings = records.settings
        self._consumers = [
            _thread(self._consume, lane) for lane in lanes for _ in range(lane.consumers)
        ]
        self._keepers = [
            _thread(self._repeat, self._attempts.keep_leases, settings.lease_seconds / 4),
            _thread(self._repeat, self._sweep, settings.sweep_seconds),
        ]

    def start(self) -> None:
        for thread in (*self._consumers, *self._keepers):
            thread.start()

    def stop(self) -> None:
        """Take no more tasks. Those in hand get `stop_seconds` to end, and are then given back."""
        self._stopping.set()
        _join(self._consumers, self._records.settings.stop_seconds)
        self._attempts.abandon()
        _join(self._consumers, _GIVE_BACK_SECONDS)
        self._stopped.set()
        _join(self._keepers, _GIVE_BACK_SECONDS)
        self._pool.close()

    def check_gpu(self) -> None:
        if self._has_lost_gpu:
            raise DeviceUnavailable("A GPU has stopped working. Restart the worker, or its node.")

    def check_alive(self) -> None:
        self.check_gpu()
        threads = self._keepers if self._stopping.is_set() else self._keepers + self._consumers
        if not all(thread.is_alive() for thread in threads):
            raise PathotyperError("A thread of the worker has ended. Restart it.")

    def check_ready(self) -> None:
        if self._stopping.is_set():
            raise PathotyperError("The worker is stopping.")
        self.check_alive()
        check_schema(self._records)
        self._records.store.check()
        self._broker.check()

    def _lose_gpu(self) -> None:
        self._has_lost_gpu = True
        self._stopping.set()

    def _consume(self, lane: Lane) -> None:
        while not self._stopping.is_set():
            try:
                check_schema(self._records)
            except DatabaseUnavailable as error:
                _log.warning("Waiting for the database. %s", error)
                self._stopping.wait(self._records.settings.sweep_seconds)
            else:
                handle = functools.partial(lane.take, self._attempts.handle)
                self._broker.consume(lane.name, handle, self._stopping)

    def _repeat(self, duty: Callable[[], None], seconds: float) -> None:
        while not self._stopped.wait(seconds):
            try:
                duty()
            except DatabaseUnavailable as error:
                _log.warning("%s", error)
                # Nobody could renew a lease meanwhile, so let all do so before any is reclaimed.
                self._leases_count_from = time.monotonic() + self._records.settings.lease_seconds
            except Exception:
                _log.exception("A duty of the worker failed.")

    def _sweep(self) -> None:
        records = self._records
        sweep(records)
        for lease in reclaim(records) if time.monotonic() > self._leases_count_from else ():
            metrics.RECOVERED.labels("lease").inc()
            _log.warning("A lease ran out.", extra={"biopsy": lease.biopsy_id, "task": lease.id})
        for lane in () if self._stopping.is_set() else self._lanes:
            if reached := lane.reached(records.settings.sweep_seconds):
                metrics.RECOVERED.labels("message").inc(republish(records, lane.carries, reached))
        self._forget_copies()

    def _forget_copies(self) -> None:
        """A cached slide goes with its analysis; an open one, and features, with the biopsy."""
        slides, features = self._resources.cached(SLIDE), self._resources.cached(FEATURES)
        cached, opened = slides | features, self._pool.open_biopsies()
        if cached or opened:
            status = statuses(self._records, {*cached.values(), *opened})
            self._pool.close(holding=opened - status.keys())
            for name, biopsy_id in cached.items():
                ended = name in slides and status.get(biopsy_id) not in ("queued", "running")
                if ended or biopsy_id not in status:
                    self._resources.evict(name)


def _thread(target: Callable[..., None], *arguments: object) -> threading.Thread:
    return threading.Thread(target=target, args=arguments, daemon=True)


def _join(threads: Sequence[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
